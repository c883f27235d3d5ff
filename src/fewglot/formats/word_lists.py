"""Reading bilingual word lists: Python data, lexicons, workbooks and free-form text."""

import csv
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, permutations, product
from operator import mul
from typing import Any, NamedTuple

import regex

from fewglot.config import FilePath
from fewglot.data.vocabulary import Vocabulary
from fewglot.errors import UserError
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import is_missing_value, is_path
from fewglot.formats.recognition import Format, recognise_format
from fewglot.formats.review_marks import REJECTED_ROW_REASON, find_rejected_rows
from fewglot.formats.review_sheet import ReviewSheet
from fewglot.formats.selection import (
    FileSpec,
    is_free_form_word_list,
    read_word_pairs,
    split_alternatives,
)
from fewglot.formats.sources import Source
from fewglot.formats.text import log_skipped_rows, read_raw_lines
from fewglot.formats.word_list_columns import TableColumn, is_annotation_name, select_column
from fewglot.text.tokenization import fold_case, has_letter, normalize_line

log = logging.getLogger(__name__)

type _Delimiter = str | regex.Pattern[str]
_SYMBOL = r"(?:[-–—]{1,2}|=|[-=]>|<[-=]>|[→⇒↔⟶])"
_SPACED_SYMBOL = rf" {_SYMBOL} "
# A colon is a letter in many orthographies, so the patterns that take it come later, match once a
# row, and require a following space at first. The earlier of equally good delimiters wins.
_DELIMITERS: list[_Delimiter] = [
    "\t",
    regex.compile(rf"{_SPACED_SYMBOL}| : "),
    regex.compile(rf"{_SPACED_SYMBOL}|^(?:(?!{_SPACED_SYMBOL}).)+?\K(?:: (?!{_SYMBOL} |: )|：)"),
    *";, ",
    regex.compile(r"[-=]>|[=→⇒↔⟶–—]"),
    regex.compile(r"^[^:]+\K:(?=[^:]+$)"),
]
_DATA_NAME = "the word list"
_SAMPLE_ROW_COUNT = 1_000
_MAX_COLUMNS = 12
_MAX_ROW_CHARACTERS = 10_000
_MAX_HEADER_ROWS = 5
_MIN_IMPROVEMENT_RATIO = 1.1
_LOW_CARDINALITY_WEIGHT = 0.1
_BRACKETED_NOTE = regex.compile(r"\([^()]*\)|\[[^\[\]]*\]|[“”„]")
_FINAL_PUNCTUATION = regex.compile(r"(?<=^[^.]*[\p{L}\p{M}])[.!?]$")
_NUMBER_SUFFIX = regex.compile(r"(?<=[\p{L}\p{M}])[ _]?[1-9]$")
_ALTERNATIVE_SEPARATOR = regex.compile(r"[,;/|]")
_HEADER_LABELS = {"english", "gloss", "headword", "lemma", "meaning", "source", "src", "target"}
_HEADER_LABELS |= {"tgt", "translation", "word"}

type Words = str | Iterable[str] | None
"""A word or phrase, several of them, or a missing value."""
type WordList = FilePath | Mapping[str, Words] | Iterable[tuple[Words, Words]]
"""A file, the translations of each word, or (word, translations) pairs."""
type TableRow = list[list[str]]
"""Each cell's alternatives."""
type WordListPair = tuple[list[str], list[str]]
"""A row's words and their translations."""


class LanguageColumn(NamedTuple):
    """The language and vocabulary of one side of a word list."""

    language: str
    vocabulary: Vocabulary

    def compute_coverage(self, words: Sequence[str]) -> float:
        """Return the fraction of `words` that are in the vocabulary."""
        known_count = sum(self.vocabulary.find_index(word) is not None for word in words)
        return known_count / max(1, len(words))


def read_word_list(
    word_list: WordList,
    source: LanguageColumn,
    target: LanguageColumn,
    encoding: Encodings = "utf-8",
    *,
    keep_case: bool = False,
) -> list[tuple[str, str]]:
    """Return the distinct case-folded (source, target) pairs, with phrases and unknown words.

    Where `word_list` does not name the languages, the vocabularies of `source` and `target`
    identify its columns. With `keep_case`, the pairs are returned as they were typed.
    """
    if not is_path(word_list):
        pairs = _read_data(word_list, source, target)
    elif reviewed_pairs := _read_review_sheet(word_list, source, target, encoding):
        pairs = reviewed_pairs
    elif _is_free_form(word_list, [source.language, target.language], encoding):
        pairs = _read_free_form(word_list, source, target, encoding)
    else:
        pairs = _read_structured(word_list, source, target, encoding)
    if keep_case:
        return list(dict.fromkeys(pairs))
    fold_source, fold_target = source.vocabulary.fold_case, target.vocabulary.fold_case
    return list(dict.fromkeys((fold_source(first), fold_target(second)) for first, second in pairs))


def get_word_list_name(word_list: WordList) -> str:
    """Return the name of `word_list` in messages."""
    return str(word_list) if is_path(word_list) else _DATA_NAME


def _read_data(data: Any, source: LanguageColumn, target: LanguageColumn) -> list[tuple[str, str]]:
    """Return the pairs of a mapping, a pandas Series or DataFrame, or an iterable of pairs."""
    if hasattr(data, "itertuples"):
        rows = data.itertuples(index=False)
    else:
        rows = data.items() if hasattr(data, "items") else data
    if not isinstance(rows, Iterable):
        raise _make_data_error(rows, None)
    pairs: list[tuple[str, str]] = []
    skipped_count = 0
    for number, row in enumerate(rows, start=1):
        is_sequence = isinstance(row, Iterable) and not isinstance(row, str | bytes | Mapping)
        cells = list(row) if is_sequence else []
        if len(cells) != 2 and not is_missing_value(row):
            raise _make_data_error(row, number)
        sides = [list(_iterate_words(cell, number)) for cell in cells or (None, None)]
        pairs += product(sides[0], sides[1])
        skipped_count += not all(sides)
    if skipped_count:
        log.warning(f"{_DATA_NAME}: rows with a missing value are skipped: {skipped_count:,}.")
    if not pairs:
        raise UserError(
            "no row has a word and a translation.", code="no_word_pairs", path=_DATA_NAME
        )
    swapped_pairs = [(second, first) for first, second in pairs]
    known_count, swapped_count = (
        sum(source.compute_coverage([a]) * target.compute_coverage([b]) for a, b in candidate)
        for candidate in (pairs, swapped_pairs)
    )
    if swapped_count > known_count * _MIN_IMPROVEMENT_RATIO:  # as in a file, either order is read
        log.info(f"{_DATA_NAME}: {source.language} is read from the second item of each pair")
        return swapped_pairs
    return pairs


def _iterate_words(value: object, row_number: int) -> Iterator[str]:
    """Yield the words of `value`. A string is one word or phrase, whatever marks it contains."""
    if isinstance(value, str):
        yield from filter(None, [_normalize_word(value)])
    elif isinstance(value, Iterable) and not isinstance(value, bytes | Mapping):
        for item in value:
            yield from _iterate_words(item, row_number)
    elif not is_missing_value(value):
        raise _make_data_error(value, row_number)


def _make_data_error(value: object, row_number: int | None) -> UserError:
    return UserError(
        f"expected strings in (word, translation) pairs, such as ('dog', 'chien'), "
        f"but got {value!r:.60}.",
        code="invalid_word_list",
        path=_DATA_NAME,
        line=row_number,
    )


def _read_review_sheet(
    file: FilePath, source: LanguageColumn, target: LanguageColumn, encoding: Encodings
) -> list[tuple[str, str]]:
    """Return the pairs that a review sheet supports, or [] if `file` is another kind of list."""
    path, languages = FileSpec.parse(file).path, [source.language, target.language]
    if path is None or not (sheet := ReviewSheet.from_exported_file(path, languages, encoding)):
        return []
    if not (pairs := sheet.read_word_pairs(languages)):
        raise UserError("every row is rejected.", code="no_word_pairs", path=path)
    return pairs if sheet.find_direction(languages) else _read_data(pairs, source, target)


def _is_free_form(file: FilePath, languages: Sequence[str], encoding: Encodings) -> bool:
    """Return whether `file` is text whose columns `_TableLayout` selects."""
    if is_free_form_word_list(file, languages, encoding):
        return True
    path, column_name = FileSpec.parse(file)
    if column_name is not None or path is None or not path.is_file():
        return False
    if recognise_format(Source(path, str(path))) not in (Format.PLAIN_TEXT, Format.DELIMITED):
        return False
    # Only the layout reads further columns of translations, but it sees `_MAX_COLUMNS` of them.
    lines = islice(read_raw_lines(path, encoding), _MAX_HEADER_ROWS)
    return all(line.count(delimiter) < _MAX_COLUMNS for line in lines for delimiter in "\t,;")


def _read_structured(
    file: FilePath, source: LanguageColumn, target: LanguageColumn, encoding: Encodings
) -> list[tuple[str, str]]:
    columns = {column.language: column for column in (source, target)}

    def compute_coverage(language: str, cells: Sequence[str]) -> float:
        words = [_normalize_word(word) for cell in cells for word in split_alternatives(cell)]
        return columns[language].compute_coverage(words)

    try:
        pairs = read_word_pairs(file, source.language, target.language, encoding, compute_coverage)
    except UserError as error:
        if error.code == "ambiguous_column":
            error.message += (
                f" For a word list, give {error.path}#FIRST,SECOND: "
                f"the columns of {source.language} and {target.language}."
            )
        raise
    return [(_normalize_word(word), _normalize_word(translation)) for word, translation in pairs]


def _read_free_form(
    file: FilePath, source: LanguageColumn, target: LanguageColumn, encoding: Encodings
) -> list[tuple[str, str]]:
    """Return the pairs under the delimiter and columns that give the most in-vocabulary ones."""
    numbered_lines = enumerate(read_raw_lines(file, encoding), start=1)
    lines = {number: line for number, line in numbered_lines if normalize_line(line).strip(',;" ')}
    layout = _TableLayout.detect_layout(list(lines.values())[:_SAMPLE_ROW_COUNT], source, target)
    if layout is None:
        raise UserError(
            f"no row holds a word of {source.language} beside a word of "
            f"{target.language}. Give one pair per line, such as: dog,chien",
            code="no_word_pairs",
            path=file,
        )
    if (layout.source, layout.targets) != (0, [1]):
        targets = " and ".join(str(column + 1) for column in layout.targets)
        log.info(
            f"{file}: {source.language} is read from column {layout.source + 1}, "
            f"{target.language} from column {targets}"
        )
    for index in layout.ignored_columns:
        log.warning(
            f"{file}: column {index + 1} is ignored, since it may hold notes or topics. If it "
            f"holds translations, give it the same header as column {layout.targets[0] + 1}."
        )
    rows = {number: layout.extract_pair(line) for number, line in lines.items()}
    if header_row_count := layout.header_row_count:
        log.info(f"{file}: line {list(rows)[header_row_count - 1]} is read as the header")
    rejected_line_numbers = layout.find_rejected_lines(lines)
    rows = dict(list(rows.items())[header_row_count:])
    for number in rejected_line_numbers:
        del rows[number]
    skipped_line_numbers = [number for number, sides in rows.items() if not all(sides)]
    log_skipped_rows(
        file,
        {
            "where no word and translation can be told apart": skipped_line_numbers,
            REJECTED_ROW_REASON: rejected_line_numbers,
        },
    )
    return [pair for sides in rows.values() for pair in product(*sides)]


@dataclass(frozen=True)
class _TableLayout:
    """The delimiter of a word list, and the indices of its source and target columns."""

    delimiter: _Delimiter
    source: int
    targets: list[int]
    header_row_count: int = 0
    ignored_columns: tuple[int, ...] = ()
    """Indices of other in-vocabulary columns, without evidence that they are translations."""

    @classmethod
    def detect_layout(
        cls, lines: Sequence[str], source: LanguageColumn, target: LanguageColumn
    ) -> _TableLayout | None:
        """Return the layout that finds the most in-vocabulary pairs in `lines`, or None."""
        best_layout, best_score = None, 0.0
        for delimiter in _DELIMITERS:
            columns = _split_columns(lines, delimiter)
            source_coverage = [list(map(source.compute_coverage, cells)) for cells in columns]
            target_coverage = [list(map(target.compute_coverage, cells)) for cells in columns]
            is_diverse = [_has_high_cardinality(column) for column in columns]
            for source_index, target_index in permutations(range(len(columns)), 2):
                score = sum(
                    map(
                        mul,
                        source_coverage[source_index],
                        target_coverage[target_index],
                        strict=True,
                    )
                )
                score *= (
                    1
                    if is_diverse[source_index] and is_diverse[target_index]
                    else _LOW_CARDINALITY_WEIGHT
                )
                if score > best_score * _MIN_IMPROVEMENT_RATIO:
                    best_layout, best_score = cls(delimiter, source_index, [target_index]), score
        return best_layout and best_layout._select_columns(lines, source, target)

    def _select_columns(
        self, lines: Sequence[str], source: LanguageColumn, target: LanguageColumn
    ) -> _TableLayout | None:
        """Reselect the columns, since topics and parts of speech are in the vocabularies too."""
        header_row_count = self._count_header_rows(lines, source, target)
        # Brackets matter in a header: "German (notes)" is not a second column of German.
        header = _split_row(lines[max(0, header_row_count - 1)], self.delimiter, keep_notes=True)
        names = {index: fold_case(" ".join(cell)) for index, cell in enumerate(header)}
        columns = _split_columns(lines[header_row_count:], self.delimiter)
        table = [
            TableColumn(cells, names.get(index, ""), has_header=header_row_count > 0)
            for index, cells in enumerate(columns)
        ]
        source_index = select_column(
            table, source.language, source.compute_coverage, self.targets[0]
        )
        if source_index is None:
            return None
        target_index = select_column(table, target.language, target.compute_coverage, source_index)
        if target_index is None:
            return None
        candidate_indices = [
            index
            for index in range(max(source_index, target_index) + 1, len(columns))
            if _is_mostly_in_vocabulary(
                columns[index], list(map(target.compute_coverage, columns[index]))
            )
            and not table[index].is_annotation
        ]
        accepted_indices = [
            index
            for index in candidate_indices
            if table[index].is_alternative_column_of(table[target_index])
        ]
        ignored_indices = tuple(
            index for index in candidate_indices if index not in accepted_indices
        )
        targets = [target_index, *accepted_indices]
        return _TableLayout(
            self.delimiter, source_index, targets, header_row_count, ignored_indices
        )

    def _count_header_rows(
        self, lines: Sequence[str], source: LanguageColumn, target: LanguageColumn
    ) -> int:
        first_pairs = [self.extract_pair(line) for line in lines[:_MAX_HEADER_ROWS]]
        if count := _count_header_rows(first_pairs, source, target):
            return count
        cells = _split_row(lines[0], self.delimiter)
        names = [fold_case(" ".join(cell)) for cell in cells]
        stems = [_NUMBER_SUFFIX.sub("", name) for name in names]
        if any(
            stem != name and stems.count(stem) > 1 for stem, name in zip(stems, names, strict=True)
        ):
            return 1  # numbered columns, such as "arti" and "arti 2"
        labels = [
            _is_header_cell(cell, source.language) or _is_header_cell(cell, target.language)
            for cell in cells
        ]
        annotations = list(map(is_annotation_name, names))
        return int(len(cells) > 2 and any(labels) and any(annotations) and labels != annotations)

    def find_rejected_lines(self, lines: Mapping[int, str]) -> list[int]:
        """Return the numbers of the `lines` that have a rejection beside the word columns."""
        rows = [_split_row(line, self.delimiter) for line in lines.values()]
        start, numbers = self.header_row_count, list(lines)
        rejected: set[int] = set()
        for index in set(range(max(map(len, rows)))) - {self.source, *self.targets}:
            cells = [" ".join(cell) for cell in _get_column(rows, index)]
            rejected.update(find_rejected_rows(cells[start - 1] if start else "", cells[start:]))
        return [numbers[start + index] for index in sorted(rejected)]

    def extract_pair(self, line: str) -> WordListPair:
        """Return the source words of `line` and their translations."""
        row = dict(enumerate(_split_row(line, self.delimiter)))
        return row.get(self.source, []), [word for i in self.targets for word in row.get(i, [])]


def _split_columns(lines: Sequence[str], delimiter: _Delimiter) -> list[list[list[str]]]:
    rows = [_split_row(fold_case(line), delimiter) for line in lines]
    return [_get_column(rows, index) for index in range(max(map(len, rows), default=0))]


def _split_row(line: str, delimiter: _Delimiter, *, keep_notes: bool = False) -> TableRow:
    """Return the alternatives in each cell of `line`, without brackets unless `keep_notes`."""
    text = line[:_MAX_ROW_CHARACTERS].replace("\r", " ").rstrip()
    text = text if keep_notes else _BRACKETED_NOTE.sub("", text)
    if not isinstance(delimiter, str):
        text, delimiter = text if "\t" in text else delimiter.sub("\t", normalize_line(text)), "\t"
    if delimiter == " ":
        text = regex.sub(r" ?([,;/|]) ?", r"\1", normalize_line(text))
    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    if delimiter == " " and sum(map(has_letter, cells)) > 2:
        return []  # the boundary between a phrase and its translation is ambiguous
    return [
        list(filter(None, map(_normalize_word, _ALTERNATIVE_SEPARATOR.split(cell))))
        for cell in cells[:_MAX_COLUMNS]
    ]


def _normalize_word(word: str) -> str:
    return _FINAL_PUNCTUATION.sub("", normalize_line(word))


def _get_column(rows: Sequence[TableRow], index: int) -> list[list[str]]:
    return [row[index] if index < len(row) else [] for row in rows]


def _has_high_cardinality(column: Sequence[list[str]]) -> bool:
    """Return False for row numbers and parts of speech, which can be in a vocabulary too."""
    cells = [cell[0] for cell in column if cell]
    return len(set(filter(has_letter, cells))) > min(len(cells) / 3, 30)


def _is_mostly_in_vocabulary(column: Sequence[list[str]], coverage: Sequence[float]) -> bool:
    return sum(coverage) > sum(map(bool, column)) / 2


def _count_header_rows(
    rows: Sequence[WordListPair], source: LanguageColumn, target: LanguageColumn
) -> int:
    """Return the number of `rows` that are the header or a title above it."""
    for count, (sources, targets) in enumerate(rows[:_MAX_HEADER_ROWS], start=1):
        labels = [
            _is_header_cell(sources, source.language),
            _is_header_cell(targets, target.language),
        ]
        is_known = source.compute_coverage(sources) and target.compute_coverage(targets)
        if all(labels) or (any(labels) and sources and targets and not is_known):
            return count
        if is_known:
            break
    return 0


def _is_header_cell(cell: Sequence[str], language: str) -> bool:
    parts = regex.split("[ _]", fold_case(cell[0])) if cell else []
    return any(
        part in _HEADER_LABELS or (part.isalpha() and part.startswith(fold_case(language)))
        for part in parts
    )
