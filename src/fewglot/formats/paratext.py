"""Paratext project directories, and any other directory of USFM books."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

lazy from usfmtc.reference import allbooks  # type: ignore[import-untyped]

from fewglot.data.documents import Column, Document, DocumentKind, Role, UnitStore
from fewglot.errors import UserError
from fewglot.formats.decoding import Encodings
from fewglot.formats.file_arguments import split_column_name
from fewglot.formats.recognition import read_head
from fewglot.formats.sources import Source, get_extension, strip_compression
from fewglot.formats.usfm import DEFAULT_COLUMN, iterate_verses
from fewglot.formats.xml import iterate_elements

_BOOK_EXTENSIONS = (".sfm", ".usfm", ".ptx", ".txt")
_BOOK_CODE = re.compile(r"^\s*\\id\s+([A-Za-z0-9]{3})\b", re.MULTILINE)
_PERIPHERAL_BOOK = re.compile(r"FRT|INT|BAK|OTH|CNC|GLO|TDX|NDX|XX[A-G]")


@dataclass(frozen=True)
class ProjectSettings:
    """What `Settings.xml` declares. A directory without that file has the defaults."""

    language: str = ""
    encoding: str | None = None
    versification: str | None = None
    file_prefix: str = ""
    file_suffix: str = ""
    book_name_form: str = ""
    """The part of Matthew's file name between the prefix and the suffix: `41MAT`, `41` or `MAT`."""

    def matches_book(self, path: Path) -> bool:
        if not self.file_suffix:
            return get_extension(path) in _BOOK_EXTENSIONS
        name = strip_compression(path).name.lower()
        return name.startswith(self.file_prefix.lower()) and name.endswith(self.file_suffix.lower())


def read_project(source: Source) -> Document:
    """Read the verses of all books in the directory `source`, in canonical book order."""
    settings, books = find_books(source)
    if not books:
        raise UserError(
            "this is a directory without USFM books. "
            "Name a text file or a Paratext project directory.",
            code="is_directory",
            path=source.name,
        )
    column = Column(settings.language or DEFAULT_COLUMN, Role.PRIMARY)
    units = UnitStore(
        verse for book in books.values() for verse in iterate_verses(book, column.name)
    )
    return Document(
        source.name,
        DocumentKind.SCRIPTURE,
        [column],
        units,
        "verses",
        versification=settings.versification,
    )


def find_books(source: Source) -> tuple[ProjectSettings, dict[str, Source]]:
    """Return the settings of the directory `source`, and its books by code, in canonical order."""
    try:
        paths = sorted(p for p in source.path.iterdir() if p.is_file() and p.name[0] != ".")
    except OSError as error:
        raise UserError(
            f"cannot be read ({error}).", code="unreadable_file", path=source.name
        ) from error
    settings_path = next((path for path in paths if path.name.lower() == "settings.xml"), None)
    settings = _read_settings(settings_path) if settings_path else ProjectSettings()
    books = _identify_books(paths, settings) or _identify_books(
        paths, replace(settings, file_suffix="")
    )
    order = {code: index for index, code in enumerate(allbooks)}
    encodings = _assign_encodings(source, settings, books.values())
    codes = sorted(books, key=lambda code: order.get(code, len(order)))
    return settings, {code: Source(books[code], str(books[code]), encodings) for code in codes}


def _assign_encodings(
    source: Source, settings: ProjectSettings, books: Iterable[Path]
) -> Encodings:
    """An encoding for a book or for the directory overrides Settings.xml; a shared one does not."""
    by_file = {None: source.encoding} if isinstance(source.encoding, str) else source.encoding
    by_path = {
        split_column_name(key)[0].resolve(): name
        for key, name in by_file.items()
        if key is not None
    }
    name = by_path.get(source.path.resolve(), settings.encoding)
    return {**dict.fromkeys(books, name), **by_file} if name else by_file


def _identify_books(paths: list[Path], settings: ProjectSettings) -> dict[str, Path]:
    books: dict[str, Path] = {}
    for path in filter(settings.matches_book, paths):
        match = _BOOK_CODE.search(read_head(Source(path, str(path))).text)
        if match is None:
            if settings.file_suffix or get_extension(path) != ".txt":
                _check_no_verses(path)
        elif not _PERIPHERAL_BOOK.fullmatch(code := match[1].upper()):
            if code in books:
                raise UserError(
                    f"{books[code]} and {path} both hold the book {code}. "
                    "Keep one translation, with one file for each book, in a directory.",
                    code="duplicate_book",
                )
            books[code] = path
    return books


def _check_no_verses(path: Path) -> None:
    if re.search(r"\\v\s+\d", read_head(Source(path, str(path))).text):
        raise UserError(
            "the book code is missing. Add a line such as \\id MAT.",
            code="missing_book_code",
            path=path,
        )


def _read_settings(path: Path) -> ProjectSettings:
    values: dict[str, str] = {}
    for root in iterate_elements(Source(path, str(path)), "ScriptureText", "ScriptureText"):
        for child in root:
            values[child.tag] = (child.text or "").strip()
        for naming in root.iterfind("Naming"):  # Paratext 8 and later
            values |= {f"FileName{key}": value for key, value in naming.attrib.items()}
    code_page = values.get("Encoding", "")
    return ProjectSettings(
        language=values.get("LanguageIsoCode", "").partition(":")[0],
        encoding=f"cp{code_page}" if re.fullmatch(r"\d{3}|125\d|65001", code_page) else None,
        versification=values.get("Versification") or None,
        file_prefix=values.get("FileNamePrePart", ""),
        file_suffix=values.get("FileNamePostPart", ""),
        book_name_form=values.get("FileNameBookNameForm", ""),
    )
