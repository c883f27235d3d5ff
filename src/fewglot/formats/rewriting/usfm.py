"""Drafts a USFM book, as a new file or into a partly translated one."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from fewglot.errors import UserError, format_option
from fewglot.formats.rewriting.passages import Edit, PassageTranslation, Rewrite, apply_edits
from fewglot.formats.rewriting.text_files import TextFile
from fewglot.formats.rewriting.usfm_book import Book, LocatedPassage, parse_book
from fewglot.formats.rewriting.usfm_merge import Copy, plan_copies
from fewglot.formats.sources import Source
from fewglot.formats.usfm import DEFAULT_COLUMN, iterate_verses
from fewglot.formats.usfm_syntax import encode_text

_DECLARED_ENCODING = re.compile(r"(?<=\\ide )[^\r\n\\]+")
_LINE_END = re.compile(r"\r?\n")


def rewrite_usfm(source: Source, existing: Source | None) -> Rewrite:
    """Return the draft of the book `source`, or of what the translation `existing` lacks of it."""
    source_file, book = _read_book(source)
    if existing is None:
        output_file, base = source_file.convert_to_unicode(has_bom=False), Book("", [], [])
        copies = [Copy(0, 0, 0, len(book.content), starts_line=False)]
    else:
        output_file, base = _read_book(existing)
        _check_same_book(book, base, existing)
        copies = plan_copies(book, base)
    passages = _select_passages(book, copies)

    def render_file(translations: Sequence[PassageTranslation]) -> bytes:
        edits = sorted(
            Edit(run.start, run.end, _format_run(book.content, run.start, text))
            for passage, translation in zip(passages, translations, strict=True)
            for run, text in zip(passage.runs, translation.runs, strict=True)
            if text != run.text
        )
        insertions = []
        for copy in copies:
            text = _render_range(book.content, edits, copy)
            if source_file.encoding != output_file.encoding and output_file.encoding == "utf-8":
                text = _DECLARED_ENCODING.sub("UTF-8", text)
            if existing:
                text = ("\n" if copy.starts_line else " ") + text.lstrip()
                text = _LINE_END.sub(output_file.line_end, text)
            insertions.append(Edit(copy.start, copy.end, text))
        return output_file.encode(apply_edits(base.content, insertions))

    kept_count = sum(section.has_text for section in base.sections)
    return Rewrite([passage.to_passage() for passage in passages], render_file, kept_count)


def list_book_codes(source: Source) -> list[str]:
    """Return the codes of the books in the USFM file `source`."""
    return _list_codes(_read_book(source)[1])


def _read_book(source: Source) -> tuple[TextFile, Book]:
    list(iterate_verses(source, DEFAULT_COLUMN))  # raises for a missing code or number
    file = TextFile.from_source(source)
    book = parse_book(file.text)
    if not book.sections:
        raise UserError(
            "the book code is missing. Add a line such as \\id MAT.",
            code="missing_book_code",
            path=source.name,
        )
    return file, book


def _list_codes(book: Book) -> list[str]:
    return list(dict.fromkeys(section.reference.book for section in book.sections))


def _check_same_book(book: Book, existing_book: Book, existing: Source) -> None:
    codes, existing_codes = _list_codes(book), _list_codes(existing_book)
    if set(codes).isdisjoint(existing_codes):
        raise UserError(
            f"the output exists and holds {', '.join(existing_codes)}, not {', '.join(codes)}. "
            f"Choose another name with {format_option('output')}.",
            code="output_exists",
            parameter="output",
            path=existing.name,
        )


def _select_passages(book: Book, copies: Sequence[Copy]) -> list[LocatedPassage]:
    """Return the passages of `book` whose first text is in one of `copies`."""
    ranges = sorted((copy.source_start, copy.source_end) for copy in copies)

    def is_copied(passage: LocatedPassage) -> bool:
        offset = next(run.start for run in passage.runs if run.text.strip())
        index = bisect_right(ranges, offset, key=lambda bounds: bounds[0])
        return index > 0 and offset < ranges[index - 1][1]

    return list(filter(is_copied, book.passages))


def _format_run(content: str, start: int, text: str) -> str:
    """Return `text` as USFM that does not extend a marker or number that ends at `start`."""
    needs_space = content[start - 1].isalnum() and not text[:1].isspace()
    return " " * needs_space + encode_text(text)


def _render_range(content: str, edits: Sequence[Edit[str]], copy: Copy) -> str:
    """Return the source range of `copy`, with those of the sorted `edits` that start in it."""
    start, end = copy.source_start, copy.source_end
    first, last = (bisect_left(edits, o, key=lambda edit: edit.start) for o in (start, end + 1))
    shifted = [Edit(e.start - start, e.end - start, e.replacement) for e in edits[first:last]]
    text = apply_edits(content[start:end], shifted)
    return text if end == len(content) and not start else text.rstrip()
