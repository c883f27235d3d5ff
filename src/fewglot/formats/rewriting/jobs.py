"""Selects the files that a translation reads and writes, and refuses what would lose text."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

lazy from usfmtc.reference import bookcodes  # type: ignore[import-untyped]

from fewglot.errors import UserError, format_option
from fewglot.formats.paratext import ProjectSettings, find_books
from fewglot.formats.recognition import Format, get_extension_format, recognise_format
from fewglot.formats.registry import select_format
from fewglot.formats.rewriting.delimited import rewrite_delimited
from fewglot.formats.rewriting.passages import Request, Rewrite
from fewglot.formats.rewriting.tmx import rewrite_tmx
from fewglot.formats.rewriting.usfm import list_book_codes, rewrite_usfm
from fewglot.formats.rewriting.xlsx import rewrite_xlsx
from fewglot.formats.sources import Source, get_extension
from fewglot.storage.exports import check_output_file

_BILINGUAL_REWRITERS = {
    Format.TMX: rewrite_tmx,
    Format.XLSX: rewrite_xlsx,
    Format.DELIMITED: rewrite_delimited,
}
SCRIPTURE_FORMATS = (Format.USFM, Format.PARATEXT)
_USFM_EXTENSIONS = (".usfm", ".sfm", ".ptx")


class Job(NamedTuple):
    output: Path
    rewrite: Rewrite
    known_translations: Mapping[str, str] = frozendict()
    """By source text, the translations that the input has. The output gets these, not drafts."""


def plan_jobs(
    source: Source, file_format: Format, output: Path, request: Request, *, is_directory: bool
) -> list[Job]:
    """Return what to write to `output`, a file or a directory of books, to translate `source`."""
    if file_format in SCRIPTURE_FORMATS and output.resolve() == source.path.resolve():
        raise _make_output_error(output, "the output is the input, whose text is never replaced")
    if file_format == Format.PARATEXT or is_directory:
        return _plan_books(source, output)
    if file_format != Format.USFM and file_format not in _BILINGUAL_REWRITERS:
        raise UserError(
            f"a translation cannot be written into {file_format}. For one line of plain text for "
            f"each unit, give {format_option('output', 'FILE.txt')}. For a table, convert the "
            "file to .xlsx first.",
            code="unsupported_format",
            path=source.name,
        )
    check_extension(source.path, file_format, output)
    existing = _open_existing(source, file_format, output)
    if file_format == Format.USFM:
        return [Job(output, rewrite_usfm(source, existing))]
    rewrite_file = _BILINGUAL_REWRITERS[file_format]
    rewrite = rewrite_file(source, request)
    if existing is None or existing is source:
        return [Job(output, rewrite)]
    try:
        existing_rewrite = rewrite_file(existing, request)
    except UserError as error:
        if error.code not in ("ambiguous_column", "empty_file", "wrong_language"):
            raise
        raise _make_output_error(output, "the output exists, without the source text") from error
    texts, existing_texts = (Counter(s for s, _ in r.pairs) for r in (rewrite, existing_rewrite))
    if missing := texts - existing_texts:
        raise _make_output_error(
            output,
            f"the output exists, and lacks {missing.total():,} of the texts of {source.name}, "
            f"such as “{next(iter(missing))[:60]}”. To fill it, give it as the input too",
        )
    return [
        Job(output, existing_rewrite, {text: target for text, target in rewrite.pairs if target})
    ]


def check_extension(path: Path | None, file_format: Format, output: Path) -> None:
    """Raise a UserError if the extension of `output` names another format than that of `path`."""
    extension, own_extension = get_extension(output), get_extension(path) if path else ""
    if file_format == Format.USFM and extension in _USFM_EXTENSIONS:
        return
    named_format = get_extension_format(extension)
    # The same reader takes `.csv` and `.tsv`, or `.xlsx` and `.xlsm`, but other programs do not.
    is_same = named_format == file_format and get_extension_format(own_extension) != file_format
    if named_format and extension != own_extension and not is_same:
        raise UserError(
            f"the translation keeps the input's format, {file_format}, but {extension} names "
            f"another. Give the output the extension {own_extension or '.txt'}, or convert the "
            "input first.",
            code="output_format_mismatch",
            parameter="output",
            path=output,
        )


def check_new_file(output: Path) -> None:
    """Raise a UserError unless `output` can be created, or is an empty file."""
    if _has_content(output):
        raise _make_output_error(output, "the output exists, and its text is never replaced")


def _plan_books(source: Source, output_directory: Path) -> list[Job]:
    if source.path.is_dir():
        books = find_books(source)[1]
    else:
        books = dict.fromkeys(list_book_codes(source)[:1], source)
    if not books:
        raise UserError(
            "this is a directory without USFM books.", code="is_directory", path=source.name
        )
    if output_directory.is_file() or get_extension_format(get_extension(output_directory)):
        raise _make_output_error(output_directory, "the output of a directory is a directory")
    settings, existing_books = ProjectSettings(), dict[str, Source]()
    if output_directory.is_dir():
        settings, existing_books = find_books(_create_output_source(source, output_directory))
    jobs = []
    for code, book in books.items():
        if existing := existing_books.get(code):
            _has_content(output := existing.path)
            if output.resolve() == book.path.resolve():
                raise _make_output_error(output, "the output is the input")
        else:
            check_new_file(
                output := output_directory / (_name_book(code, settings) or book.path.name)
            )
            if settings.encoding not in (None, "cp65001"):
                raise _make_output_error(
                    output_directory,
                    f"a new book is Unicode, but the project's encoding is {settings.encoding}. "
                    f"Create {code} in Paratext first",
                )
        jobs.append(Job(output, rewrite_usfm(book, existing)))
    return jobs


def _name_book(code: str, settings: ProjectSettings) -> str | None:
    """Return the file name under which Paratext looks for the book `code`, if `settings` say."""
    if not settings.file_suffix:
        return None
    parts = {"41": bookcodes.get(code, ""), "MAT": code}
    stem = re.sub("41|MAT", lambda match: parts[match[0]], settings.book_name_form or "41MAT")
    return Path(f"{settings.file_prefix}{stem}{settings.file_suffix}").name


def _open_existing(source: Source, file_format: Format, output: Path) -> Source | None:
    """Return `output` as a file to add to, or None if it is absent or empty."""
    if not _has_content(output):
        return None
    if output.resolve() == source.path.resolve():
        return source
    existing = _create_output_source(source, output)
    if select_format(existing, file_format == Format.DELIMITED) != file_format:
        problem = f"the output exists and is {recognise_format(existing)}, not {file_format}"
        raise _make_output_error(output, problem)
    return existing


def _create_output_source(source: Source, output: Path) -> Source:
    """An encoding for all files is meant for the input: an earlier draft of it is in UTF-8."""
    by_file = {} if isinstance(source.encoding, str) else source.encoding
    encodings = {file: name for file, name in by_file.items() if file is not None}
    return replace(source, path=output, name=str(output), encoding=encodings)


def _has_content(output: Path) -> bool:
    """Return whether `output` holds more than white space. Raise a UserError if not writable."""
    check_output_file(output, overwrite=True, inputs=())
    if not output.exists():
        return False
    if not os.access(output, os.W_OK):
        raise _make_output_error(output, "the output is read-only", "output_not_writable")
    with Source(output, str(output)).open_bytes() as stream:
        return stream.read(4).strip() not in (b"", b"\xef\xbb\xbf") or bool(stream.read().strip())


def _make_output_error(output: Path, problem: str, code: str = "output_exists") -> UserError:
    return UserError(
        f"{problem}. Choose another name with {format_option('output')}.",
        code=code,
        parameter="output",
        path=output,
    )
