"""Cross-lingual dependency parsing."""

from pathlib import Path

UNNAMED_LANGUAGE = "_"
"""The language key of a file that is passed without a language."""
UNIVERSAL_PARSER_NAME = "universal"
"""The name of the parser that ships in the package."""
UNIVERSAL_PARSER_DIRECTORY = Path(__file__).with_name(UNIVERSAL_PARSER_NAME)
