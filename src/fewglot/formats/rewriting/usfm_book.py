"""Parses USFM into sections, paragraphs and passages, with the offsets of each in the file."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from fewglot.formats.references import Reference
from fewglot.formats.rewriting.passages import Mark, Passage
from fewglot.formats.usfm_syntax import (
    BOOK_CODE,
    CHAPTER_NUMBER,
    MILESTONE_ATTRIBUTES,
    OPTIONAL_BREAK,
    TOKEN,
    VERSE_NUMBER,
    Category,
    decode_text,
    get_category,
    strip_attributes,
)

_VERBATIM_PARAGRAPHS = frozenset({"ide", "usfm", "sts", "restore", "periph", "toc3", "toca3"})
"""`toc3` is the abbreviation that references use, and those are not translated."""
_REFERENCE_PARAGRAPHS = frozenset({"r", "mr", "sr"})
_VERBATIM_SPANS = frozenset({"ref", "ior", "fv"})
_NOTES = frozenset({"f", "fe", "ef", "efe", "x", "ex"})
_TEXT_FIELDS = frozenset({"ft", "fq", "fqa", "fk", "fl", "fp", "xk", "xq", "xta"})
_VERBATIM_FIELDS = frozenset({"fr", "fw", "xo", "xop", "xt", "xot", "xnt", "xdc"})
_TABLE_MARKER = re.compile(r"tr|t[ch][cr]?[\d-]*")
_CALLER = re.compile(r"\s*[^\s\\]*")
_FIGURE_CAPTION = re.compile(r"(?:(?:[^|]*\|){5}(?=[^|]*\|))?((?:\\\||[^|])*)")
"""The first field in USFM 3, and the sixth of seven in USFM 2."""
_REFERENCES = regex.compile(
    r"\W*+(?:(?:\d ?)?[\p{L}\p{M}]++\.? \d++[:.]\d++(?:\W|\d(?! ?\p{L}))*+)++"
)
_LINE_WITH_DIGIT = re.compile(r"[^\n]*\d")


class Run(NamedTuple):
    start: int
    end: int
    text: str


@dataclass
class LocatedPassage:
    id: str
    runs: list[Run] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)

    def to_passage(self) -> Passage:
        return Passage(self.id, [run.text for run in self.runs], self.marks)


@dataclass
class Block:
    r"""A paragraph marker, `\v`, `\c` or `\id`, with all that precedes the next one."""

    marker: str
    is_body: bool
    start: int
    """The `end` of the previous block, so that the line break before the marker is included."""
    content_start: int
    """After the marker and its number."""
    end: int = 0
    """Before any trailing white space."""
    is_verbatim: bool = False
    runs: list[Run] = field(default_factory=list)
    """Those of its notes too."""

    @property
    def has_text(self) -> bool:
        has_content = self.is_verbatim and self.end > self.content_start
        return has_content or any(run.text.strip() for run in self.runs)


@dataclass
class Section:
    """The blocks from one verse, chapter or book marker to the next."""

    reference: Reference
    """The verse numbers are 0 for a chapter, and the chapter number too for a book."""
    segment: str = ""
    """The `a` of verse `3a`."""
    blocks: list[Block] = field(default_factory=list)

    @property
    def is_verse(self) -> bool:
        return self.blocks[0].marker == "v"

    @property
    def has_text(self) -> bool:
        return self.is_verse and any(block.is_body and block.has_text for block in self.blocks)

    def count_lines(self) -> int:
        """Return the number of blocks up to the verse's last text. The rest introduce the next."""
        lines = enumerate(self.blocks if self.is_verse else (), start=1)
        return max((n for n, block in lines if block.is_body and block.has_text), default=1)


class Book(NamedTuple):
    """A USFM file, which may hold several books."""

    content: str
    sections: list[Section]
    passages: list[LocatedPassage]
    """Those that have text to translate, in the order in which they start."""


def parse_book(content: str) -> Book:
    """Parse `content`, which `usfm.iterate_verses` must have accepted."""
    parser = _Parser(content)
    tokens = list(TOKEN.finditer(content))
    for token, next_token in zip(tokens, [*tokens[1:], None], strict=False):
        parser.read_token(token, next_token[1] if next_token and next_token[2] else None)
    parser.end_block(len(content))
    passages = [
        passage
        for passage in parser.passages
        if (text := "".join(run.text for run in passage.runs)).strip()
        and not _REFERENCES.fullmatch(text)
    ]
    return Book(content, parser.sections, passages)


class _Parser:
    """Adds the text after each marker to the passage that it continues, if it is translated."""

    def __init__(self, content: str) -> None:
        self.content = content
        self.sections: list[Section] = []
        self.passages: list[LocatedPassage] = []
        self.block = Block("", False, 0, 0)
        self.verse: LocatedPassage | None = None
        self.paragraph: LocatedPassage | None = None
        """`verse`, or a heading. None in a paragraph that is not translated."""
        self.in_sidebar = False
        self.note_marker: str | None = None
        self.note: LocatedPassage | None = None
        self.is_note_sentence = False
        r"""Whether `\ft` has occurred. A quotation before it is a catchword of its own."""
        self.is_verbatim_field = False
        self.verbatim_marker: str | None = None

    def read_token(self, token: re.Match[str], next_closing: str | None) -> None:
        """Read `token`. `next_closing` is the name of the next marker, if it is a closing one."""
        marker, is_closing, text = token.groups()
        start = token.start(3)
        end = start + len(text if next_closing is None else strip_attributes(text, next_closing))
        if marker in ("id", "c", "v") and not is_closing:
            self._start_section(token, end)
        elif not self.sections:
            return
        elif is_closing:
            self._read_closing(marker, start, end)
        elif marker in ("esb", "esbe"):
            self.in_sidebar = marker == "esb"
            self._start_block(token, start, is_body=False)
        elif (category := get_category(marker)) in (Category.BODY, Category.HEADING):
            self._start_paragraph(token, end, category is Category.BODY)
        elif category is Category.COMMENT:
            comment, line_break, rest = text.partition("\n")
            paragraph = self.paragraph
            self._start_block(token, start, is_body=self.block.is_body and bool(rest.strip()))
            self.paragraph, self.block.is_verbatim = paragraph, True
            if line_break:
                self._add_text(start + len(comment), end, Mark.POINT)
        elif marker in _NOTES and not self.note_marker:
            self.note_marker, self.verbatim_marker = marker, None
            self.note, self.is_note_sentence = self._start_passage(marker), False
            self.is_verbatim_field = marker in ("x", "ex")
            self._add_text(start + _count_matched(_CALLER, text), end, Mark.POINT)
        elif not self.verbatim_marker and next_closing != "":
            self._read_inline_marker(token, end, category)

    def end_block(self, offset: int) -> None:
        """End the current block before the white space that precedes `offset`."""
        start = self.block.content_start
        self.block.end = start + len(self.content[start:offset].rstrip())

    def _start_section(self, token: re.Match[str], end: int) -> None:
        marker = token[1]
        pattern = {"id": BOOK_CODE, "c": CHAPTER_NUMBER, "v": VERSE_NUMBER}[marker]
        argument = pattern.match(token[3])
        if not argument or (marker != "id" and not self.sections):
            return
        if marker == "id":
            section = Section(Reference(argument[1].upper(), 0, 0, 0))
        elif marker == "c":
            section = Section(Reference(self.sections[-1].reference.book, int(argument[1]), 0, 0))
        else:
            book, chapter, *_ = self.sections[-1].reference
            first, last = int(argument["first"]), int(argument["last"] or 0)
            reference = Reference(book, chapter or 1, first, max(first, last))
            section = Section(reference, argument["segment"] or "")
        self.sections.append(section)
        start = token.start(3) + argument.end()
        self._start_block(token, start, is_body=marker == "v")
        self.in_sidebar, self.verse = False, None
        if marker != "id":
            self.verse = self.paragraph = self._start_passage()
            self._add_text(start, end, Mark.POINT, is_separated=True)

    def _start_paragraph(self, token: re.Match[str], end: int, is_body: bool) -> None:
        marker, start = token[1], token.start(3)
        was_in_table = _TABLE_MARKER.fullmatch(self.block.marker)
        is_body = is_body and not self.in_sidebar
        self._start_block(token, start, is_body)
        if marker in _VERBATIM_PARAGRAPHS or (
            marker in _REFERENCE_PARAGRAPHS and _LINE_WITH_DIGIT.match(self.content, start)
        ):
            self.block.is_verbatim = True
        elif not (is_body and self.sections[-1].is_verse):
            self.paragraph = self._start_passage(marker)
        elif was_in_table or _TABLE_MARKER.fullmatch(marker):  # text must not move between cells
            self.paragraph = self.verse = self._start_passage()
        else:
            self.paragraph = self.verse
        self._add_text(start, end, Mark.POINT, is_separated=True)

    def _start_block(self, token: re.Match[str], content_start: int, is_body: bool) -> None:
        self.end_block(token.start())
        self.block = Block(token[1], is_body, self.block.end, content_start)
        self.sections[-1].blocks.append(self.block)
        self.paragraph = self.note_marker = self.verbatim_marker = None

    def _start_passage(self, marker: str = "") -> LocatedPassage:
        section = self.sections[-1]
        book, chapter, *_ = section.reference
        location = f"{book} {chapter}" if chapter else book
        location = f"{section.reference}{section.segment}" if section.is_verse else location
        self.passages.append(LocatedPassage(f"{location} \\{marker}" if marker else location))
        return self.passages[-1]

    def _read_closing(self, marker: str, start: int, end: int) -> None:
        mark = Mark.POINT
        if marker == self.note_marker:
            self.note_marker = self.verbatim_marker = None
        elif marker == self.verbatim_marker:
            self.verbatim_marker = None
        elif self.note_marker and marker in _VERBATIM_FIELDS:
            self.is_verbatim_field = self.note_marker in ("x", "ex")
        elif marker and marker not in _TEXT_FIELDS:
            mark = Mark.CLOSING
        self._add_text(start, end, mark)

    def _read_inline_marker(self, token: re.Match[str], end: int, category: Category) -> None:
        marker, _, text = token.groups()
        start = token.start(3)
        if self.note_marker and marker in _VERBATIM_FIELDS:
            self.is_verbatim_field = True
        elif self.note_marker and marker in _TEXT_FIELDS:
            if marker == "fp" or not self.is_note_sentence:
                self.note = self._start_passage(self.note_marker)
            self.is_note_sentence |= marker in ("ft", "fp")
            self.is_verbatim_field = False
            self._add_text(start, end, Mark.POINT, is_separated=True)
        elif category is Category.NOTE or marker in _VERBATIM_SPANS:
            self.verbatim_marker = marker
            if marker == "fig" and (caption := _FIGURE_CAPTION.match(text)):
                run = Run(start + caption.start(1), start + caption.end(1), decode_text(caption[1]))
                self._add_run(self._start_passage(marker), run, Mark.POINT)
        elif category is Category.MILESTONE:
            self._add_text(start + _count_matched(MILESTONE_ATTRIBUTES, text), end, Mark.POINT)
        else:
            self._add_text(token.end() - len(text.lstrip(" \t\r\n")), end, Mark.OPENING)

    def _add_text(self, start: int, end: int, mark: Mark, is_separated: bool = False) -> None:
        """Add the text from `start` to `end`. If `is_separated`, its marker implies a space."""
        passage = self.note if self.note_marker else self.paragraph
        if not passage or self.verbatim_marker or (self.note_marker and self.is_verbatim_field):
            return
        for part in OPTIONAL_BREAK.split(self.content[start:end]):
            text = decode_text(part)
            text = f" {text}" if is_separated and not text[:1].isspace() else text
            self._add_run(passage, Run(start, start + len(part), text), mark)
            start, mark, is_separated = start + len(part) + len("//"), Mark.POINT, True

    def _add_run(self, passage: LocatedPassage, run: Run, mark: Mark) -> None:
        if passage.runs:
            passage.marks.append(mark)
        passage.runs.append(run)
        self.block.runs.append(run)


def _count_matched(pattern: re.Pattern[str], text: str) -> int:
    return match.end() if (match := pattern.match(text)) else 0
