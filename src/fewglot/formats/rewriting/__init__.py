"""Writes translations into a copy of a document, and changes nothing else in it."""
