"""Conversion between the formats: selecting, aligning and concatenating the inputs."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fewglot.config import FilePath
from fewglot.data.documents import (
    GLOSS_SEPARATOR,
    Column,
    Document,
    DocumentKind,
    LexicalEntry,
    PlainText,
    Role,
    Unit,
)
from fewglot.errors import UserError
from fewglot.formats.columns import ColumnRequest, make_choice_error
from fewglot.formats.decoding import Encodings
from fewglot.formats.labels import PRIMARY_LABELS, is_generic_label, split_label
from fewglot.formats.pairing import Side, align_sides
from fewglot.formats.recognition import Format
from fewglot.formats.registry import CODECS, get_output_format, read_file
from fewglot.formats.selection import FileSpec, open_sides
from fewglot.storage.exports import check_output_file

log = logging.getLogger(__name__)

type Input = tuple[str | None, FilePath]
"""`LANG` or None, and `FILE` or `FILE#NAME`."""
type ConversionInputs = Mapping[str, FilePath] | Sequence[Input | FilePath] | FilePath


class ConversionResult(NamedTuple):
    """The file that was written, its languages, and its number of units or entries."""

    output: Path
    languages: list[str]
    unit_count: int


class _Part(NamedTuple):
    """Columns that are written side by side. The parts of a conversion are concatenated."""

    sides: list[Side]
    require_all: bool
    """Whether a unit is skipped unless every side has text."""


def convert_files(
    inputs: ConversionInputs,
    output: FilePath,
    *,
    encoding: Encodings = "utf-8",
    overwrite: bool = False,
) -> ConversionResult:
    """Write the text of `inputs` to `output`, in the format that its extension names.

    An input is a (language, file) pair, or a string `[LANG=]FILE[#NAME]`. Inputs of different
    languages are aligned; those of the same language are concatenated. An input with neither
    `LANG` nor `NAME` gives all of its language columns.
    """
    arguments = _normalize_inputs(inputs)
    path = Path(output)
    output_format = get_output_format(path)
    input_paths = [spec.path for _, file in arguments if (spec := FileSpec.parse(file)).path]
    check_output_file(path, overwrite, input_paths)
    parts = _open_parts(arguments, output_format, encoding)
    languages = list(dict.fromkeys(side.language for part in parts for side in part.sides))
    _check_language_count(languages, output_format, path)
    unit_count = 0

    def count_items[T](items: Iterable[T]) -> Iterator[T]:
        nonlocal unit_count
        for item in items:
            unit_count += 1
            yield item
        if not unit_count:  # raised while writing, so no output is left
            raise UserError(
                "there is no text to convert.",
                code="empty_file",
                path=parts[0].sides[0].content.name,
            )

    codec = CODECS[output_format]
    try:
        if codec.write_entries:
            entries = chain.from_iterable(_iterate_entries(part, languages[0]) for part in parts)
            codec.write_entries(path, languages, count_items(entries))
        elif codec.write_units:
            # Two .txt files that are written from one multilingual file stay aligned by line.
            keep_empty = output_format == Format.PLAIN_TEXT
            units = chain.from_iterable(_iterate_units(part, keep_empty) for part in parts)
            codec.write_units(path, languages, count_items(units))
    except OSError as error:
        raise UserError(
            f"{path} cannot be written ({error.strerror}).", code="unwritable_file"
        ) from error
    return ConversionResult(path, languages, unit_count)


def parse_input(argument: str) -> Input:
    """Split `[LANG=]FILE[#NAME]`. An existing file whose name contains `=` is not split."""
    language, separator, file = argument.partition("=")
    path = FileSpec.parse(argument).path
    if separator and language and not (path and path.exists()):
        return language, os.path.expanduser(file)  # noqa: PTH111 (Path would alter a #NAME)
    return None, argument


def _normalize_inputs(inputs: ConversionInputs) -> list[Input]:
    if isinstance(inputs, Mapping):
        return list(inputs.items())
    items = [inputs] if isinstance(inputs, str) or not isinstance(inputs, Sequence) else inputs
    if not items:
        raise UserError("Give at least one file to convert, such as: memory.tmx", code="no_input")
    return [
        item
        if isinstance(item, tuple)
        else parse_input(item)
        if isinstance(item, str)
        else (None, item)
        for item in items
    ]


def _open_parts(
    arguments: Sequence[Input], output_format: Format, encoding: Encodings
) -> list[_Part]:
    labels = [language or FileSpec.parse(file).column_name for language, file in arguments]
    if not any(labels):
        return _open_whole_files([file for _, file in arguments], output_format, encoding)
    if not all(labels):
        file = arguments[[bool(label) for label in labels].index(False)][1]
        raise UserError(
            f"{file} has no language, but other inputs have. Give it as LANG={file}.",
            code="missing_language",
        )
    groups: dict[str | None, list[Input]] = defaultdict(list)
    for label, argument in zip(labels, arguments, strict=True):
        groups[label].append(argument)
    if len({len(group) for group in groups.values()}) > 1:
        counts = ", ".join(f"{label} has {len(group)}" for label, group in groups.items())
        raise UserError(
            f"Give the same number of files for each language, but {counts}.",
            code="unequal_file_counts",
        )
    rounds = zip(*groups.values(), strict=True)
    return [_Part(open_sides(items, encoding), require_all=len(items) > 1) for items in rounds]


def _open_whole_files(
    files: Sequence[FilePath], output_format: Format, encoding: Encodings
) -> list[_Part]:
    if output_format == Format.PLAIN_TEXT:
        sides = [side for file in files for side in open_sides([(None, file)], encoding)]
        _check_distinct_books(sides)
        return [_Part([side._replace(language="text")], False) for side in sides]
    parts = []
    for file in files:
        is_word_list = output_format == Format.LIFT
        _, content = read_file(Path(file), encoding, expect_table=is_word_list)
        if isinstance(content, PlainText):
            if len(files) > 1 or output_format == Format.TMX:
                raise UserError(
                    f"{file} does not name its language. Give it as LANG={file}.",
                    code="missing_language",
                )
            parts.append(_Part([Side("text", content)], False))
            continue
        if not content.units.counts:
            raise UserError("the file holds no text.", code="empty_file", path=file)
        if not content.language_columns:
            raise make_choice_error(content, ColumnRequest(None), "no column holds a language")
        for note in content.notes:
            log.warning(f"{content.name}: {note}")
        sides = [Side(column.name, content, column.name) for column in content.language_columns]
        if output_format in (Format.LIFT, Format.TMX):
            sides = [_label_for_exchange(column, content) for column in content.language_columns]
        parts.append(_Part(_put_headwords_first(sides, content) if is_word_list else sides, False))
    _check_distinct_books([part.sides[0] for part in parts])
    return parts


def _label_for_exchange(column: Column, document: Document) -> Side:
    """LIFT and TMX need a language code, and a marker such as `lx` or `ft` would pass for one."""
    language = column.name
    if document.kind == DocumentKind.LEXICON and "en" in column.aliases:
        return Side("en", document, column.name)
    if document.kind != DocumentKind.SCRIPTURE and not column.names_language and len(language) <= 3:
        language = f"qaa-x-{language}"
        log.warning(
            f"{document.name}: #{column.name} names no language, so it is written as {language}. "
            f"To give its code: CODE={document.name}#{column.name}"
        )
    return Side(language, document, column.name)


def _check_distinct_books(sides: Sequence[Side]) -> None:
    """Refuse to concatenate two translations of one passage as if they were one language."""
    names: dict[str, str] = {}
    for side in sides if len(sides) > 1 else ():
        if isinstance(side.content, Document) and side.content.kind == DocumentKind.SCRIPTURE:
            name = side.content.name
            for unit in side.content.units:
                if (earlier_name := names.setdefault(unit.id, name)) != name:
                    raise UserError(
                        f"{earlier_name} and {name} both hold {unit.id}. To pair them by verse, "
                        f"give their languages: L1={earlier_name} L2={name}.",
                        code="duplicate_verse",
                    )


def _put_headwords_first(sides: list[Side], document: Document) -> list[Side]:
    """In a table, the headwords are in a column such as `form`, or else in the first column."""
    if document.kind != DocumentKind.TABLE:
        return sides
    labelled = [
        side
        for side in sides
        if is_generic_label(side.column_name)
        and not PRIMARY_LABELS.isdisjoint(split_label(side.column_name))
    ]
    if len(sides) > 2 and len(labelled) != 1:
        problem = "cannot tell which column holds the headwords, which must be the first input"
        raise make_choice_error(document, ColumnRequest("LANG"), problem)
    return sorted(sides, key=lambda side: side not in labelled[:1])


def _check_language_count(languages: Sequence[str], output_format: Format, path: Path) -> None:
    if output_format == Format.PLAIN_TEXT and len(languages) > 1:
        raise UserError(
            f"a .txt file holds one language, but the inputs have "
            f"{', '.join(languages)}. Write .tsv, .xlsx or .tmx, or give one language.",
            code="too_many_languages",
            path=path,
        )
    if output_format == Format.LIFT and len(languages) < 2:
        raise UserError(
            "LIFT needs a word list with headwords and glosses. "
            "Give both, the headwords first: L1=FILE#COLUMN L2=FILE#COLUMN.",
            code="too_few_languages",
            path=path,
        )


def _iterate_units(part: _Part, keep_empty: bool = False) -> Iterator[Unit]:
    content = part.sides[0].content
    if part.require_all:
        yield from align_sides(part.sides)
    elif isinstance(content, PlainText):
        [side] = part.sides
        yield from (Unit(key, {side.language: text}) for key, text in side.iterate_texts())
    else:
        for unit in content.units:
            texts = {
                s.language: text for s in part.sides if (text := unit.texts.get(s.column_name))
            }
            if texts or keep_empty:
                yield Unit(unit.id, texts)


def _iterate_entries(part: _Part, headword_language: str) -> Iterator[LexicalEntry]:
    content = part.sides[0].content
    sides = part.sides
    if isinstance(content, Document) and content.kind in (
        DocumentKind.TEXT,
        DocumentKind.SCRIPTURE,
    ):
        raise UserError(
            f"{content.name} holds running text, but LIFT is written from a word list. "
            "Write .tsv, .xlsx or .tmx instead.",
            code="expected_word_list",
        )
    part_of_speech_key = ""  # no language has an empty name
    if isinstance(content, Document) and all(side.content is content for side in sides):
        tag_columns = [c.name for c in content.columns if c.role == Role.PART_OF_SPEECH]
        tag_sides = [Side(part_of_speech_key, content, name) for name in tag_columns[:1]]
        part = _Part(sides + tag_sides, require_all=False)
    # A table repeats a headword for each translation; in a lexicon, those are homographs.
    is_lexicon = isinstance(content, Document) and content.kind == DocumentKind.LEXICON
    senses_by_entry: dict[tuple[str, str, int], list[dict[str, str]]] = {}
    skipped_ids = []
    for index, unit in enumerate(_iterate_units(part)):
        part_of_speech = unit.texts.get(part_of_speech_key, "")
        glosses = {
            side.language: text
            for side in sides
            if (text := unit.texts.get(side.language))
            and (is_lexicon or any(map(str.isalnum, text)))
        }
        headword = glosses.pop(headword_language, None)
        if not headword or not glosses:
            skipped_ids.append(unit.id)
            continue
        senses = senses_by_entry.setdefault((headword, part_of_speech, index * is_lexicon), [])
        senses += [sense for sense in _split_senses(glosses) if sense not in senses]
    if skipped_ids:
        log.warning(
            f"{content.name}: entries without a headword or a gloss are skipped: "
            f"{len(skipped_ids):,}, first at {skipped_ids[0]}."
        )
    for (headword, part_of_speech, _), senses in senses_by_entry.items():
        yield LexicalEntry(headword, senses, part_of_speech)


def _split_senses(glosses: dict[str, str]) -> list[dict[str, str]]:
    """With several gloss languages, nothing says which glosses belong to the same sense."""
    if len(glosses) > 1:
        return [glosses]
    [(language, text)] = glosses.items()
    return [{language: gloss} for gloss in text.split(GLOSS_SEPARATOR) if gloss]
