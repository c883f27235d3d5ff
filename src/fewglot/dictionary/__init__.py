"""Dictionary induction and cross-lingual word vectors."""

DEFAULT_EXPORT_TOP = 3
DEFAULT_EXPORT_CONFIDENCE = 0.2
DEFAULT_GLOSS_WIDTH = 100
DICTIONARY_SUFFIXES = (".xlsx", ".lift", ".csv", ".ods", ".tsv", ".xls")
"""An export with one of these is meant as a dictionary file, even if that is not supported."""
