"""Reads what `LANG=FILE` or `LANG=FILE#NAME` selects: a corpus, aligned units or a word list."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self

from fewglot.config import FilePath
from fewglot.data.documents import Document, DocumentKind, PlainText, UnitStore
from fewglot.errors import UserError
from fewglot.formats.columns import ColumnRequest, LanguageScorer, match_name, select_columns
from fewglot.formats.decoding import Encodings
from fewglot.formats.file_arguments import split_column_name
from fewglot.formats.iterables import (
    TextInput,
    check_iterable,
    get_input_name,
    is_path,
    iterate_data_lines,
)
from fewglot.formats.labels import classify_label
from fewglot.formats.pairing import AlignedUnits, Side, align_sides
from fewglot.formats.recognition import Format, recognise_format
from fewglot.formats.registry import read_file
from fewglot.formats.review_marks import REJECTED_ROW_REASON, find_rejected_rows
from fewglot.formats.sources import Source

log = logging.getLogger(__name__)


class FileSpec(NamedTuple):
    """A file argument: the path, and the column name after `#`."""

    path: Path | None
    """None for standard input."""
    column_name: str | None = None

    @classmethod
    def parse(cls, file: FilePath | None) -> Self:
        """Split `file` at a `#`, unless a file of the full name exists."""
        return cls(None) if file is None else cls(*split_column_name(file))


def read_input_lines(
    file: TextInput | None,
    encoding: Encodings = "utf-8",
    language: str | None = None,
    *,
    accept_conllu: bool = False,
) -> Iterator[str]:
    """Yield the raw lines of a plain file, or one line for each unit of a structured file.

    `file` is `FILE`, `FILE#NAME`, data, or None for standard input. A unit that has no text in
    `language` gives an empty line. A CoNLL-U file is refused unless `accept_conllu`.
    """
    [side] = open_sides([(language, file)], encoding, accept_conllu=accept_conllu)
    return side.iterate_lines()


def read_units(
    file: TextInput | None, encoding: Encodings = "utf-8", language: str | None = None
) -> Iterator[tuple[str, str]]:
    """Yield the id and the normalized text of each unit. A plain line's id is its number."""
    [side] = open_sides([(language, file)], encoding)
    return side.iterate_texts()


def read_aligned_units(
    files: Mapping[str, TextInput], encoding: Encodings = "utf-8"
) -> AlignedUnits:
    """Return the units that have text in every language of `files`, keyed by those languages.

    The files may be one multilingual file. Scripture is aligned by verse reference. Skipped units
    are logged, and counted in the result, once it has been iterated.
    """
    return align_sides(open_sides(list(files.items()), encoding))


def read_word_pairs(
    file: FilePath,
    source_language: str,
    target_language: str,
    encoding: Encodings = "utf-8",
    score_language: LanguageScorer | None = None,
) -> list[tuple[str, str]]:
    """Return the distinct (word, translation) rows of a lexicon or table, phrases included.

    `FILE#NAME` names the column of the language that is not found by its own name, and
    `FILE#SOURCE,TARGET` names both. `score_language` decides between unnamed columns.
    """
    languages = [source_language, target_language]
    path, column_name = FileSpec.parse(file)
    hints = [*languages, column_name, *column_name.split(",")] if column_name else languages
    _, document = read_file(path, encoding, hints, expect_table=True)
    assert isinstance(document, Document)
    names = _assign_names(document, languages, column_name, score_language)
    requests = list(map(ColumnRequest, languages, names, strict=True))
    columns = select_columns(document, requests, score_language)
    for request, column in zip(requests, columns, strict=True):
        if request.name is None and classify_label(column.name) and not column.role.is_language:
            raise UserError(
                f"{document.name}: the column '{column.name}' holds annotations, not words. "
                f"To read it regardless, give {document.name}#{column.name}."
            )
    document = _remove_rejected_rows(document, [column.name for column in columns])
    sides = [Side(lang, document, c.name) for lang, c in zip(languages, columns, strict=True)]
    pairs = (
        pair
        for unit in align_sides(sides)
        for pair in product(
            split_alternatives(unit.texts[source_language]),
            split_alternatives(unit.texts[target_language]),
        )
    )
    return list(dict.fromkeys(pairs))


def is_free_form_word_list(
    file: FilePath, languages: Sequence[str], encoding: Encodings = "utf-8"
) -> bool:
    """Return whether `file` is a text file whose header does not name both `languages`.

    The columns of such a list can only be found with the languages' vocabularies.
    """
    path, column_name = FileSpec.parse(file)
    if path is None or column_name is not None or path.is_dir():
        return False
    if not path.is_file():
        return True
    if recognise_format(Source(path, str(path))) not in (Format.PLAIN_TEXT, Format.DELIMITED):
        return False
    try:
        _, document = read_file(path, encoding, languages, expect_table=True)
    except UserError:
        return True  # that reader is more tolerant of ragged rows
    assert isinstance(document, Document)
    return not all(match_name(language, document.language_columns) for language in languages)


def split_alternatives(cell: str) -> list[str]:
    """Split a cell of a word list at `;`, `|` and `/`, and at `,` between short items.

    Parenthesised remarks are removed, an underscore is a space, and a gap such as `?` is dropped.
    """
    text = re.sub(r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>", "", cell)
    alternatives: list[str] = []
    for part in re.split(r"[;|/]", text if any(map(str.isalnum, text)) else cell.strip("()[]<>")):
        items = part.split(",")
        is_list = all(len(item.split()) <= 3 for item in items) and part[-1:] not in ".!?"
        alternatives += items if is_list else [part]
    words = (" ".join(alternative.replace("_", " ").split()) for alternative in alternatives)
    return [word for word in words if any(map(str.isalnum, word))]


def open_inputs[Language: str | None](
    texts: Mapping[Language, TextInput], encoding: Encodings
) -> list[Side]:
    """Return `open_sides` for `texts` by language. Here None is an error, not standard input."""
    for language, text in texts.items():
        if not is_path(text):
            check_iterable(text, get_input_name(text, language))
    return open_sides(list(texts.items()), encoding)


def open_sides(
    arguments: Sequence[tuple[str | None, TextInput | None]],
    encoding: Encodings,
    *,
    accept_conllu: bool = False,
) -> list[Side]:
    """Return the selected column for each (language, file or data). Each file is read once."""
    specs: dict[int, FileSpec] = {}
    sides: dict[int, Side] = {}
    indices_by_path: dict[Path | None, list[int]] = defaultdict(list)
    for index, (language, text) in enumerate(arguments):
        if text is None or is_path(text):
            spec = specs[index] = FileSpec.parse(text)
            indices_by_path[spec.path and spec.path.resolve()].append(index)
        else:
            name = get_input_name(text, language)
            sides[index] = Side(language or "text", PlainText(name, iterate_data_lines(text, name)))
    for indices in indices_by_path.values():
        requests = [ColumnRequest(arguments[i][0], specs[i].column_name) for i in indices]
        hints = [hint for request in requests if (hint := request.name or request.language)]
        expect_table = len(requests) > 1 or requests[0].name is not None
        path = specs[indices[0]].path
        _, content = read_file(
            path, encoding, hints, expect_table=expect_table, accept_conllu=accept_conllu
        )
        if isinstance(content, PlainText):
            sides[indices[0]] = Side(requests[0].language or "text", content)
            continue
        if len(content.columns) == 1 < len(requests):
            raise UserError(
                f"{content.name} is given for {len(requests)} languages, which would hold the "
                "same text: it has one column. Give each language its own file."
            )
        columns = select_columns(content, requests)
        for note in content.notes:
            log.info(f"{content.name}: {note}")
        for index, request, column in zip(indices, requests, columns, strict=True):
            sides[index] = Side(request.language or column.name, content, column.name)
    return [sides[index] for index in range(len(arguments))]


def _remove_rejected_rows(document: Document, word_labels: Sequence[str]) -> Document:
    """Return a table without the rows that have a rejection outside the columns `word_labels`."""
    labels = [column.name for column in document.columns if column.name not in word_labels]
    if document.kind != DocumentKind.TABLE or not labels:
        return document
    units = list(document.units)
    rejected = {
        index
        for label in labels
        for index in find_rejected_rows(label, [unit.texts.get(label, "") for unit in units])
    }
    if not rejected:
        return document
    log.warning(
        f"{document.name}: rows {REJECTED_ROW_REASON} are skipped: {len(rejected):,}, "
        f"first at {units[min(rejected)].id}."
    )
    remaining_units = (unit for index, unit in enumerate(units) if index not in rejected)
    return replace(document, units=UnitStore(remaining_units))


def _assign_names(
    document: Document,
    languages: Sequence[str],
    column_name: str | None,
    score_language: LanguageScorer | None,
) -> list[str | None]:
    """Return the column name for the source and the target language, given the part after `#`."""
    if column_name is None:
        return [None, None]
    named = match_name(column_name, document.columns)
    if not named and column_name.count(",") == 1:
        return [name.strip() or None for name in column_name.split(",")]
    source_matches, target_matches = (match_name(x, document.language_columns) for x in languages)
    if source_matches or target_matches:
        is_source = source_matches == named if source_matches else target_matches != named
    elif named and score_language:
        sample = document.units.samples[named[0].name]
        is_source = score_language(languages[0], sample) >= score_language(languages[1], sample)
    else:
        raise UserError(
            f"{document.name}: cannot tell whether #{column_name} is '{languages[0]}' or "
            f"'{languages[1]}'. Name both columns, in that order: {document.name}#FIRST,SECOND."
        )
    return [column_name, None] if is_source else [None, column_name]
