"""The tokens and marker categories of USFM.

The categories come from usfmtc. Its parser is not used, because it is several times slower and
exceeds the time limit on a Bible with word attributes (see benchmarks/reading.py).
"""

import re
from enum import Enum, auto
from functools import cache

lazy from usfmtc.usfmparser import Grammar  # type: ignore[import-untyped]

TOKEN = re.compile(
    r"\\\+?([cv](?=\d)|[A-Za-z][A-Za-z0-9_]*(?:-[se1-9]\b)?|(?=\*))(\*?)"
    r"((?:[^\\]++|\\\\|\\(?!\+?[A-Za-z*]))*+)"
)
"""A marker's name, its closing asterisk, and the text up to the next marker."""
BOOK_CODE = re.compile(r"\s*([A-Za-z0-9]{3})(?![A-Za-z0-9])")
CHAPTER_NUMBER = re.compile(r"[\s\u200e\u200f]*(\d{1,3})(?!\d)")
VERSE_NUMBER = re.compile(
    r"[\s\u200e\u200f]*(?P<first>\d{1,3})(?!\d)(?P<segment>[a-z]\b)?"
    r"(?:[\u200e\u200f]?[-,\u2010-\u2013][\u200e\u200f]?(?P<last>\d{1,3})(?:[a-z]\b)?)*"
    r"[\u200e\u200f]?"
)
_NAMED_ATTRIBUTES = re.compile(r'(?<!\\)\|\s*[\w-]+\s*=\s*".*', re.DOTALL)
MILESTONE_ATTRIBUTES = re.compile(r'\s*\|(?:\s*[\w-]+\s*=\s*"[^"]*")*')
OPTIONAL_BREAK = re.compile(r"(?<![:\\])//")
_ESCAPE_OR_SPACE = re.compile(rf"\\([|\\~/])|~|{OPTIONAL_BREAK.pattern}")
_SPECIAL_CHARACTER = re.compile(r"[|\\~]|(?<=/)(?<!:/)/")
_ATTRIBUTES = re.compile(r"(?<!\\)\|.*", re.DOTALL)
_DEFAULT_ATTRIBUTE_MARKERS = frozenset({"w", "rb", "jmp", "ref", "k", "wg", "wh", "wa", "wl"})
"""In other spans a bar is text: some projects type it for the danda."""


class Category(Enum):
    BODY = auto()
    """A paragraph, poetry line, list item or table cell that holds verse text."""
    HEADING = auto()
    NOTE = auto()
    """A span that is not verse text."""
    CHARACTER = auto()
    MILESTONE = auto()
    COMMENT = auto()
    """The rest of the line is not verse text."""


def decode_text(text: str) -> str:
    """Return `text` without escapes, and with a space for each `~` and optional line break."""
    return _ESCAPE_OR_SPACE.sub(lambda match: match[1] or " ", text)


def encode_text(text: str) -> str:
    """Return `text` with an escape for each character that would be markup."""
    return _SPECIAL_CHARACTER.sub(r"\\\g<0>", text)


def strip_attributes(text: str, marker: str) -> str:
    """Return `text`, which precedes the closing `marker`, without its attributes."""
    if not marker or marker in _DEFAULT_ATTRIBUTE_MARKERS or marker.startswith("z"):
        return _ATTRIBUTES.sub("", text)
    return _NAMED_ATTRIBUTES.sub("", text)


@cache
def get_category(marker: str) -> Category:
    """Return the category of `marker`, a name without the backslash."""
    if marker.endswith(("-s", "-e")):
        return Category.MILESTONE
    stem = marker.rstrip("0123456789-")
    if stem in ("fig", "va", "vp", "ca", "cat", "rq", "fm", "efm", "pro", "ndx", "xt"):
        return Category.NOTE
    if stem in ("rem", "cp", "pb"):
        return Category.COMMENT
    if stem in ("d", "periph", "ipc", "ilit"):
        return Category.HEADING
    if stem in ("p", "tr"):
        return Category.BODY
    categories = Grammar.marker_categories
    match categories.get(marker) or categories.get(stem) or categories.get(f"{stem}1"):
        case "versepara" | "list" | "cell":
            return Category.BODY
        case "header" | "introduction" | "otherpara" | "sectionpara" | "title":
            return Category.HEADING
        case "footnote" | "crossreference":
            return Category.NOTE
        case "milestone":
            return Category.MILESTONE
    return Category.CHARACTER
