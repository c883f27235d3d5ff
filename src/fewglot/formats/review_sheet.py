"""Reading a review sheet as reviewers save it: sorted, rearranged, extended or converted."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fewglot.config import FilePath
from fewglot.errors import UserError
from fewglot.formats import delimited, xlsx
from fewglot.formats.decoding import Encodings
from fewglot.formats.recognition import Format, read_head, recognise_format
from fewglot.formats.review_marks import (
    contains_decisions,
    is_review_label,
)
from fewglot.formats.review_rows import RawRow, ReviewedRow, fold_pair, interpret_rows
from fewglot.formats.sources import Source
from fewglot.formats.tables import Table
from fewglot.text.tokenization import has_letter

log = logging.getLogger(__name__)

CONFIDENCE_LABEL, COUNT_LABEL = "confidence", "count"
REVIEW_LABEL = "review (accept, reject or a correction)"
_ORIGINAL_PREFIX = "exported entry"
ORIGINAL_LABEL = _ORIGINAL_PREFIX + " ({source} → {target})"
"""A hidden copy of each row's entry, which reveals cells that were edited in place."""
ARROW = " → "
_LOST_ARROW = " ? "
"""The arrow after a spreadsheet program has saved it in an 8-bit encoding."""
_ORIGINAL_LABEL = re.compile(rf"{_ORIGINAL_PREFIX} ?\W(.+?) [→?] (.+)\W", re.IGNORECASE)
_CORRECTION_LABELS = ("correction", "corrections", "corrected")


@dataclass(frozen=True)
class ReviewSheet:
    """Dictionary entries with a reviewer's marks, in one or more tables with the same header."""

    name: str
    tables: Sequence[Table]

    @classmethod
    def from_file(cls, file: FilePath, languages: Sequence[str], encoding: Encodings) -> Self:
        """Read the .xlsx, .ods, .csv or .tsv `file`. `languages` help to locate its header."""
        hints = (*languages, CONFIDENCE_LABEL, COUNT_LABEL, REVIEW_LABEL)
        source = Source(Path(file), str(file), encoding, hints)
        if not source.path.is_file():
            raise UserError("no such file. Check the path.", code="file_not_found", path=file)
        file_format = _recognize_table_format(source)
        if file_format == Format.XLSX:
            return cls(source.name, xlsx.read_tables(source)[0])
        if file_format in (Format.DELIMITED, Format.PLAIN_TEXT):
            dialect, rows = delimited.read_rows(source)
            return cls(source.name, [delimited.build_table(rows, dialect, source)])
        raise UserError(
            f"this is {file_format}, but a review sheet is .xlsx, .ods, .csv or .tsv.",
            code="invalid_review_sheet",
            path=file,
        )

    @classmethod
    def from_exported_file(
        cls, file: FilePath, languages: Sequence[str], encoding: Encodings
    ) -> Self | None:
        """Like `from_file`, but return None unless the header is one that `export` wrote."""
        source = Source(Path(file), str(file), encoding)
        if not source.path.is_file():
            return None
        if _recognize_table_format(source) != Format.XLSX:
            text = read_head(source).text.lower()
            if REVIEW_LABEL not in text and _ORIGINAL_PREFIX not in text:
                return None
        sheet = cls.from_file(file, languages, encoding)
        return sheet if sheet._is_exported else None

    def find_direction(self, languages: Sequence[str]) -> tuple[str, str] | None:
        """Return the (source, target) among `languages` that the header names, or None."""
        by_key = {name.casefold(): name for name in languages} | {name: name for name in languages}
        names = self._original_label.groups() if self._original_label else self._labels
        matches = [by_key.get(name) or by_key.get(name.casefold()) for name in names]
        found = list(filter(None, matches))
        return (found[0], found[1]) if len(found) == 2 else None

    def read_word_pairs(self, languages: Sequence[str]) -> list[tuple[str, str]]:
        """Return the sheet as a word list: its accepted pairs, or else all that are not rejected.

        The pairs are in the order of `languages` if the header names them.
        """
        rows = self.read_rows(languages)
        pairs = [(row.source, word) for row in rows for word in row.accepted]
        selection = "accepted or corrected" if pairs else "not rejected, since none is accepted"
        if not pairs:
            rejected = {fold_pair(row.source, word) for row in rows for word in row.rejected}
            pairs = [row[:2] for row in rows if fold_pair(*row[:2]) not in rejected]
        log.info(f"{self.name}: reading the {len(pairs):,} pairs that are {selection}")
        is_reversed = self.find_direction(languages) == tuple(reversed(languages))
        return [(second, first) for first, second in pairs] if is_reversed else pairs

    def make_header_error(self, languages: Sequence[str]) -> UserError:
        """Return the error for a header that lacks the columns of two of `languages`."""
        return UserError(
            f"a review sheet needs a header with two of the languages {', '.join(languages)}, "
            f"and a column called review. Its header is: {', '.join(self._labels) or 'missing'}.",
            code="invalid_review_sheet",
            path=self.name,
        )

    def read_rows(self, languages: Sequence[str]) -> list[ReviewedRow]:
        """Return every row with its decisions. Ambiguous or conflicting rows raise a UserError."""
        rows = list(self._iterate_rows(*self._get_word_indices(languages)))
        return interpret_rows(rows, self.name, self._has_lost_characters)

    @property
    def _labels(self) -> list[str]:
        return self.tables[0].header or []

    @property
    def _original_label(self) -> re.Match[str] | None:
        return next(filter(None, map(_ORIGINAL_LABEL.fullmatch, self._labels)), None)

    @property
    def _is_exported(self) -> bool:
        return self._original_label is not None or self._find_index(REVIEW_LABEL) >= 0

    @property
    def _has_lost_characters(self) -> bool:
        return self._original_label is not None and ARROW not in self._original_label[0]

    def _find_index(self, *names: str) -> int:
        """Return the index of the first column that has one of `names`, or -1."""
        labels, keys = list(enumerate(self._labels)), [name.casefold() for name in names]
        indices = [index for index, label in labels if label in names]
        return (indices + [index for index, label in labels if label.casefold() in keys] + [-1])[0]

    def _get_word_indices(self, languages: Sequence[str]) -> list[int]:
        """Return the indices of the source and target columns, whatever `languages` are called."""
        names = self._original_label.groups() if self._original_label else None
        indices = [self._find_index(name) for name in names or self.find_direction(languages) or ()]
        if len(indices) != 2 or -1 in indices:
            raise self.make_header_error(names or languages)
        return indices

    def _find_review_indices(self, word_indices: Sequence[int]) -> list[int]:
        """Return the review column, and any other column of decisions, as of a second reviewer."""
        rows = [row.cells for table in self.tables for row in table.rows]
        indices = [
            index for index in range(max(map(len, rows), default=0)) if index not in word_indices
        ]
        named_index = self._find_index(REVIEW_LABEL)
        if named_index < 0:
            named_index = self._find_index(*filter(is_review_label, self._labels))
        return [
            index
            for index in indices
            if index == named_index or contains_decisions(row[index] for row in rows if row[index:])
        ]

    def _iterate_rows(self, source_index: int, target_index: int) -> Iterator[RawRow]:
        """Yield each row once for each of its filled review cells, and at least once."""
        review_indices = self._find_review_indices((source_index, target_index))
        original_index = self._find_index(self._original_label[0]) if self._original_label else -1
        generated_indices = original_index, self._find_index(CONFIDENCE_LABEL)
        correction_index = self._find_index(*_CORRECTION_LABELS)
        can_detect_additions = self._is_exported and max(generated_indices) >= 0
        arrow = _LOST_ARROW if self._has_lost_characters else ARROW
        for table in self.tables:
            for number, values in table.rows:
                cells = defaultdict(str, enumerate(values))
                words = cells[source_index], cells[target_index]
                original = tuple(cells[original_index].split(arrow))
                original = original if len(original) == 2 else ()
                source, target = map(_restore_number, words, original or words, strict=True)
                reviews = [cells[index] for index in review_indices if cells[index]] or [""]
                for review in reviews if source or target else ():
                    yield RawRow(
                        number,
                        table.sheet_name if len(self.tables) > 1 else "",
                        source,
                        target,
                        review,
                        cells[correction_index],
                        original,
                        can_detect_additions and not any(cells[i] for i in generated_indices),
                    )


def _recognize_table_format(source: Source) -> Format:
    """Like `recognise_format`, but an OpenDocument spreadsheet counts as a workbook."""
    head = read_head(source).data
    is_ods = head.startswith(b"PK") and b"opendocument.spreadsheet" in head
    return Format.XLSX if is_ods else recognise_format(source)


def _restore_number(cell: str, original: str) -> str:
    """Return `original` if it is a number that a spreadsheet program may have made into `cell`."""
    return original if not has_letter(original) and any(map(str.isdigit, cell)) else cell
