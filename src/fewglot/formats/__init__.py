"""Readers and writers of file formats, to and from the types in `fewglot.data`."""
