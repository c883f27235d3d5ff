"""Character classes and pattern fragments that the modules of this package share."""

import re

from fewglot.text.tokenization import UNSPACED_SCRIPTS

PLAIN_APOSTROPHES = "'’ʼꞌꞋ´"
TURNED_APOSTROPHES = "ʻ‘`"
"""A separate letter in some orthographies, and a way of typing the apostrophe in others."""
APOSTROPHES = PLAIN_APOSTROPHES + TURNED_APOSTROPHES
QUOTES = "\"'‘’‚‛“”„‟«»‹›「」『』"
ZERO_WIDTH_SPACE = "\u200b"
ETHIOPIC_WORDSPACE = "\u1361"
TSHEGS = "\u0f0b\u0f0c"

# `re` scans for a plain set of characters several times as fast as `regex`.
IGNORABLE = re.compile(r"[\xad\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
"""The soft hyphen, bidi controls and the BOM. U+200C and U+200D are part of the spelling."""
SPACED_LETTER = rf"(?:(?![{UNSPACED_SCRIPTS}])[\p{{L}}\p{{M}}])"

_ADDRESS_START = r"[A-Za-z]{2,10}://|www\.|(?<![^ (])~?/(?=[\w.-]+/)"
_ADDRESS_PART = r"""[^\s<>"()]|\([^\s<>"()]{1,100}\)"""
_URL = rf"(?:{_ADDRESS_START})(?:{_ADDRESS_PART})+(?<![.,;:!?'\]\p{{Pf}}])"
ADDRESS = rf"{_URL}|[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+"
"""A URL, a file path or an email address."""


def build_class(characters: str) -> str:
    """Return a pattern that matches one of `characters`, or never matches if it is empty."""
    escaped = "".join(f"\\U{ord(character):08x}" for character in characters)
    return f"[{escaped}]" if characters else "(?!)"
