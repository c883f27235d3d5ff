"""The decisions in a review sheet's rows: their review cells, and words edited in place."""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fewglot.errors import UserError
from fewglot.formats.review_marks import ACCEPT, REJECT, AmbiguousMarkError, MarkClassifier
from fewglot.text.tokenization import fold_case

log = logging.getLogger(__name__)

_MAX_REPORTED_PROBLEM_COUNT = 10
_REMARK = re.compile(r"(?<!\S)\([^()]*\)")


class RawRow(NamedTuple):
    """The cells of one row of a review sheet."""

    number: int
    sheet_name: str
    """Empty unless the rows are on several worksheets."""
    source: str
    target: str
    review: str
    correction: str
    original: tuple[str, ...]
    """The exported (source, target), or () if unknown."""
    is_added: bool

    def __str__(self) -> str:
        sheet = f" of {self.sheet_name}" if self.sheet_name else ""
        return f"row {self.number}{sheet} ({self.source} = {self.target})"


class ReviewedRow(NamedTuple):
    """The translations of `source` that one row accepts and rejects. Undecided rows have none."""

    source: str
    target: str
    accepted: Sequence[str] = ()
    rejected: Sequence[str] = ()


def interpret_rows(
    rows: Sequence[RawRow], file_name: str, has_lost_characters: bool
) -> list[ReviewedRow]:
    """Return the decisions of each of `rows`. Ambiguous or conflicting rows raise a UserError.

    `has_lost_characters` says that saving replaced some characters by question marks.
    """
    interpreter = _RowInterpreter(rows, has_lost_characters)
    results: list[tuple[RawRow, ReviewedRow]] = []
    problems: list[tuple[RawRow, str]] = []
    for row in rows:
        try:
            results.append((row, interpreter.interpret_row(row)))
        except AmbiguousMarkError as error:
            problems.append((row, str(error)))
    if problems := problems or list(_find_conflicts(results)):
        lines = [f"{row}: {problem}" for row, problem in problems[:_MAX_REPORTED_PROBLEM_COUNT]]
        if len(problems) > len(lines):
            lines.append(f"{len(problems) - len(lines):,} more rows have such problems.")
        raise UserError(
            "\n".join(lines), code="ambiguous_review", path=file_name, line=problems[0][0].number
        )
    if doubts := [row for row, item in results if row.review and not any(item[2:])]:
        log.warning(
            f"{file_name}: rows with a query stay undecided: {len(doubts):,}, "
            f"first {doubts[0]} with '{doubts[0].review}'."
        )
    return [item for _, item in results]


def fold_pair(source: str, target: str) -> tuple[str, str]:
    """Return the key under which two rows have the same entry."""
    return fold_case(source), fold_case(target)


class _RowInterpreter:
    """Combines a row's review cell with the edits of its word cells."""

    def __init__(self, rows: Sequence[RawRow], has_lost_characters: bool) -> None:
        self._has_lost_characters = has_lost_characters
        self._exported_pairs = {fold_pair(*row.original) for row in rows if row.original}
        self._visible_pairs = {fold_pair(row.source, row.target) for row in rows}
        # Some orthographies write clicks with these marks.
        exported_text = "".join(target for _, target in self._exported_pairs or self._visible_pairs)
        separators = "".join(mark for mark in "/|" if mark not in exported_text)
        self._separator = re.compile(rf"[;,]|(?<=\w)[;{separators}]| [/|] ")
        self._classifier = MarkClassifier(
            ((row.source, row.review) for row in rows if row.review), (row.target for row in rows)
        )

    def interpret_row(self, row: RawRow) -> ReviewedRow:
        """Return the decisions in `row`, or raise an `AmbiguousMarkError`."""
        kind = self._classifier.classify_cell(row.review) if row.review else None
        replaced = self._find_replaced_target(row)
        is_new = (
            bool(row.original) and fold_pair(row.source, row.target) not in self._exported_pairs
        )
        is_typed = row.is_added or is_new or bool(replaced)
        corrections = self._split_translations(row.correction)
        if kind == "correction":
            corrections += self._split_translations(row.review)
        if kind == "undecided" or not (kind or corrections or is_typed):
            return ReviewedRow(row.source, row.target)
        self._check_words(row, corrections, replaced)
        targets = self._split_translations(row.target) if is_typed else [row.target]
        if kind == "reject" and replaced and targets and not corrections:
            raise AmbiguousMarkError(
                f"the translation was changed from '{replaced[0]}' and is marked {REJECT}. "
                f"Write {ACCEPT} to use the new translation, or restore the old one."
            )
        if kind == "accept" or (kind is None and not corrections):
            accepted, rejected = targets + corrections, replaced
        else:
            accepted, rejected = corrections, targets + replaced
        accepted_keys = set(map(fold_case, accepted))
        rejected = [word for word in rejected if fold_case(word) not in accepted_keys]
        return ReviewedRow(row.source, row.target, accepted, rejected)

    def _split_translations(self, cell: str) -> list[str]:
        """Return the alternatives in `cell`, without remarks in parentheses."""
        parts = self._separator.split(_REMARK.sub("", cell))
        return [" ".join(part.split()) for part in parts if any(map(str.isalnum, part))]

    def _find_replaced_target(self, row: RawRow) -> list[str]:
        """Return the exported translation if it was typed over, and no copy of its row remains."""
        if not row.original or fold_pair(*row.original) in self._visible_pairs:
            return []
        source, target = row.original
        return [target] if fold_case(source) == fold_case(row.source) else []

    def _check_words(
        self, row: RawRow, corrections: Sequence[str], replaced: Sequence[str]
    ) -> None:
        if not row.source or not (row.target or corrections or replaced):
            raise AmbiguousMarkError("a word or its translation is missing. Fill in both.")
        if self._has_lost_characters and "?" in row.source + row.target + row.review:
            raise AmbiguousMarkError(
                "letters were replaced by '?' when the sheet was saved. "
                "Save the workbook as .xlsx, .ods or CSV UTF-8."
            )


def _find_conflicts(results: Sequence[tuple[RawRow, ReviewedRow]]) -> Iterator[tuple[RawRow, str]]:
    rejecting_rows = {
        fold_pair(item.source, word): row for row, item in results for word in item.rejected
    }
    for row, item in results:
        for word in item.accepted:
            if other := rejecting_rows.get(fold_pair(item.source, word)):
                problem = f"'{word}' is accepted here, but rejected in {other}."
                yield row, f"{problem} Clear one of the two decisions."
