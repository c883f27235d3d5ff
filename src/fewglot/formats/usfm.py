"""USFM books: the text of each verse, without notes, headings or attributes."""

import re
from collections.abc import Iterator

from fewglot.data.documents import Column, Document, DocumentKind, Role, Unit, UnitStore
from fewglot.errors import UserError
from fewglot.formats.references import Reference
from fewglot.formats.sources import Source
from fewglot.formats.usfm_syntax import (
    BOOK_CODE,
    CHAPTER_NUMBER,
    MILESTONE_ATTRIBUTES,
    TOKEN,
    VERSE_NUMBER,
    Category,
    decode_text,
    get_category,
    strip_attributes,
)
from fewglot.text.tokenization import normalize_unit_text

DEFAULT_COLUMN = "text"


def read_usfm(source: Source) -> Document:
    """Read one unit for each verse or verse range of a file that holds one or more books."""
    units = UnitStore(iterate_verses(source, DEFAULT_COLUMN))
    columns = [Column(DEFAULT_COLUMN, Role.PRIMARY)]
    return Document(source.name, DocumentKind.SCRIPTURE, columns, units, "verses")


def iterate_verses(source: Source, column_name: str) -> Iterator[Unit]:
    """Yield the non-empty verses of `source`, with their text in the column `column_name`."""
    for reference, parts in _scan_verses("".join(source.read_lines()), source.name):
        if text := normalize_unit_text(decode_text("".join(parts))):
            yield Unit(str(reference), {column_name: text})


def _scan_verses(content: str, name: str) -> Iterator[tuple[Reference, list[str]]]:
    book, chapter = "", 1  # a book of one chapter may have no \c
    verses: list[tuple[Reference, list[str]]] = []  # of the current chapter
    parts: list[str] = []
    is_body = in_sidebar = False
    open_note = None

    def parse_argument(pattern: re.Pattern[str], token: re.Match[str], what: str) -> re.Match[str]:
        if match := pattern.match(token[3]):
            return match
        line_number = content.count("\n", 0, token.start()) + 1
        raise UserError(
            f"\\{token[1]} must be followed by {what}.",
            code="invalid_usfm",
            path=name,
            line=line_number,
        )

    for token in TOKEN.finditer(content):
        marker, is_closing, text = token.groups()
        if is_closing:
            if open_note:
                open_note = None if marker == open_note else open_note
            elif is_body and parts and "|" in parts[-1]:
                parts[-1] = strip_attributes(parts[-1], marker)
        elif marker in ("id", "c"):
            yield from verses
            verses, parts = [], []
            is_body, in_sidebar, open_note = False, False, None
            if marker == "id":
                book, chapter = parse_argument(BOOK_CODE, token, "a book code")[1].upper(), 1
            else:
                chapter = int(parse_argument(CHAPTER_NUMBER, token, "a chapter number")[1])
        elif marker == "v":
            if not book:
                raise UserError(
                    "the book code is missing. Add a line such as \\id MAT.",
                    code="missing_book_code",
                    path=name,
                )
            number = parse_argument(VERSE_NUMBER, token, "a verse number")
            first, last = int(number["first"]), int(number["last"] or 0)
            parts = _start_verse(verses, Reference(book, chapter, first, max(first, last)), number)
            text = " " + text[number.end() :]
            is_body, in_sidebar, open_note = True, False, None
        elif marker in ("esb", "esbe"):
            in_sidebar = marker == "esb"
        else:
            category = get_category(marker)
            if category is Category.CHARACTER:
                text = text.lstrip(" \t\r\n")
            elif category is Category.NOTE:
                open_note = open_note or marker
            elif category is Category.MILESTONE:
                if content.startswith("\\*", token.end()):
                    text = ""
                elif attributes := MILESTONE_ATTRIBUTES.match(text):
                    text = text[attributes.end() :]
            elif category is Category.COMMENT:
                text = " " + text.partition("\n")[2]
            else:  # a paragraph also ends a note whose closing marker is missing
                is_body, open_note, text = category is Category.BODY, None, " " + text
        if is_body and not open_note and not in_sidebar:
            parts.append(text)
    yield from verses


def _start_verse(
    verses: list[tuple[Reference, list[str]]], reference: Reference, number: re.Match[str]
) -> list[str]:
    """Return the list that collects the verse's text. Segments such as 3a and 3b share one."""
    if number["segment"]:
        for earlier_reference, parts in reversed(verses):
            if earlier_reference == reference:
                return parts
    verses.append((reference, []))
    return verses[-1][1]
