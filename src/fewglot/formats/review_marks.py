"""The meaning of what a reviewer types in a review column: a decision, a doubt or a correction."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import Literal

from fewglot.formats.labels import parse_terms, split_label
from fewglot.text.tokenization import fold_case, has_letter

log = logging.getLogger(__name__)

ACCEPT, REJECT = "accept", "reject"
REJECTED_ROW_REASON = "marked as rejected"

type MarkKind = Literal["accept", "reject", "undecided", "correction"]

_ACCEPT_WORDS = parse_terms("accept accepted approve approved")
_REJECT_WORDS = parse_terms("reject rejected")
_ACCEPT_MARKS = parse_terms("a acc y yes ok okay correct right good keep true 1 + ✓ ✔ ☑ ✅ √ 👍")
_WRONG_WORDS = parse_terms("wrong incorrect bad delete remove")
_REJECT_MARKS = _WRONG_WORDS | parse_terms("r rej n no false 0 ✗ ✘ ❌ 👎")
_AMBIGUOUS_MARKS = parse_terms("x × - – —")
_DOUBT_MARKS = parse_terms("check maybe n/a skip todo unknown unsure") | {"not sure", "don't know"}
_REVIEW_LABELS = _ACCEPT_WORDS | parse_terms("correct decision ok review verdict")
_MIN_TYPO_SIMILARITY = 0.72
_MIN_MARK_USE_COUNT = 3
"""A value that this many headwords share is a mark, even if it is a word of the language."""
_MAX_SHARED_CORRECTION_COUNT = 7
_MAX_CORRECTION_WORD_COUNT = 6
_MIN_MARK_FRACTION = 0.8
_EDIT_REMEDY = "If it is the translation, type it over the old translation instead."


class AmbiguousMarkError(ValueError):
    """A review cell that has more than one plausible meaning. The message gives the remedy."""


class MarkClassifier:
    """Classifies the review cells of one sheet, using the sheet's other rows as evidence."""

    def __init__(self, cells: Iterable[tuple[str, str]], translations: Iterable[str]) -> None:
        """Take the (headword, review cell) of each row, and the sheet's `translations`."""
        self._translations = set(map(fold_case, translations))
        self._headwords_by_mark: dict[str, set[str]] = defaultdict(set)
        for headword, cell in cells:
            self._headwords_by_mark[_normalize_mark(cell)].add(headword)

    def classify_cell(self, cell: str) -> MarkKind:
        """Return the meaning of the non-empty `cell`, or raise an `AmbiguousMarkError`."""
        mark = _normalize_mark(cell)
        if mark in _ACCEPT_WORDS:
            return "accept"
        if mark in _REJECT_WORDS:
            return "reject"
        is_translation = mark in self._translations
        use_count = len(self._headwords_by_mark[mark])
        may_be_correction = is_translation and has_letter(mark) and use_count < _MIN_MARK_USE_COUNT
        if mark in _REJECT_MARKS:
            if may_be_correction:  # no error, since a correction rejects the entry too
                log.warning(f"The review '{cell}' is read as {REJECT}. {_EDIT_REMEDY}")
            return "reject"
        if mark in _ACCEPT_MARKS:
            if may_be_correction:
                raise AmbiguousMarkError(
                    f"'{cell}' may mean {ACCEPT}, but is also a word of this dictionary. "
                    f"Write {ACCEPT}. {_EDIT_REMEDY}"
                )
            return "accept"
        if mark in _AMBIGUOUS_MARKS:
            raise AmbiguousMarkError(
                f"'{cell}' is used both to select and to exclude a row. Write {ACCEPT} or {REJECT}."
            )
        if is_translation and use_count <= _MAX_SHARED_CORRECTION_COUNT:
            return "correction"
        if mark in _DOUBT_MARKS or mark.endswith("?"):
            return "undecided"
        if problem := self._find_correction_problem(mark, use_count):
            raise AmbiguousMarkError(
                f"'{cell}' {problem}. Write only {ACCEPT}, {REJECT} or the correct translation, "
                f"and put comments in another column. {_EDIT_REMEDY}"
            )
        return "correction"

    def _find_correction_problem(self, mark: str, use_count: int) -> str | None:
        if not has_letter(mark):
            return "has no letter"
        words = split_label(mark)
        for word in words:
            is_typo = word not in self._translations and get_close_matches(
                word, (ACCEPT, REJECT), 1, _MIN_TYPO_SIMILARITY
            )
            if is_typo or word in _ACCEPT_WORDS | _REJECT_WORDS:
                return "looks like a misspelt or annotated decision"
        if len(words) > 1 and words[0] in _WRONG_WORDS | {"ok", "yes"}:
            return "looks like a comment"
        if any(len(part.split()) > _MAX_CORRECTION_WORD_COUNT for part in mark.split(";")):
            return "is too long for a translation"
        if use_count > _MAX_SHARED_CORRECTION_COUNT and mark not in self._translations:
            return f"stands beside {use_count} different words, like a mark"
        return None


def is_review_label(label: str) -> bool:
    """Return whether the header cell `label` announces a reviewer's decisions."""
    return not _REVIEW_LABELS.isdisjoint(split_label(label)[:1])


def contains_decisions(cells: Iterable[str]) -> bool:
    """Return whether most of the non-empty `cells` spell out `accept` or `reject`."""
    marks = [_normalize_mark(cell) for cell in cells if cell]
    return 2 * sum(mark in _ACCEPT_WORDS | _REJECT_WORDS for mark in marks) > len(marks)


def find_rejected_rows(label: str, cells: Sequence[str]) -> Collection[int]:
    """Return the indices of the `cells` that reject their row, in a word list's extra column.

    `label` is the column's header, or "". Without a review label, `n` may be a part of speech.
    """
    marks = [_normalize_mark(cell) for cell in cells]
    if is_review_label(label):
        rejections = _REJECT_WORDS | _REJECT_MARKS
    else:
        known_marks = _ACCEPT_WORDS | _ACCEPT_MARKS | _REJECT_WORDS | _REJECT_MARKS | _DOUBT_MARKS
        mark_count = sum(mark in known_marks for mark in marks)
        is_mark_column = mark_count >= _MIN_MARK_FRACTION * sum(map(bool, marks))
        rejections = _REJECT_WORDS | _WRONG_WORDS if is_mark_column else _REJECT_WORDS
    return {index for index, mark in enumerate(marks) if mark in rejections}


def _normalize_mark(cell: str) -> str:
    return fold_case(cell).replace("\ufe0f", "").strip(" .!") or cell
