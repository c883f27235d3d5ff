"""Column classification for word lists: source words, translations or annotations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import regex

from fewglot.text.tokenization import fold_case, has_letter, strip_diacritics

# Headers in other languages need no entry: a column is an annotation unless there is evidence.
_ANNOTATION_NAME = regex.compile(
    r"\b(?:notes?|comments?|remarks?|topics?|themes?|domains?|category|tags?|class|type|gender"
    r"|u?pos|speech|review(?:ed)?|checked|status|examples?)\b"
)
_ALTERNATIVE_NAME = regex.compile(r"(?:alt|alternative|other|synonym|translation|variant)s?")
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_MIN_SCORE_RATIO = 1.5
"""The factor by which a column must outscore one to its left: annotations tend to be last."""
_LANGUAGE_PREFIX_WEIGHT = 2
_MIN_SPELLING_SIMILARITY = 0.7


def is_annotation_name(name: str) -> bool:
    """Return whether the lower-case header cell `name` announces notes, topics or the like."""
    return _ANNOTATION_NAME.search(name.replace("_", " ")) is not None


@dataclass(frozen=True)
class TableColumn:
    """One column of a word list, in lower case."""

    cells: Sequence[list[str]]
    """The alternatives in each row."""
    name: str
    """The header cell, or the first cell if no header was recognised."""
    has_header: bool

    @property
    def is_annotation(self) -> bool:
        return self.has_header and is_annotation_name(self.name)

    def compute_score(self, language: str, compute_coverage: Callable[[list[str]], float]) -> float:
        """Return how likely the column is to hold the words of `language`; 0 excludes it.

        `compute_coverage` returns the fraction of a cell's alternatives that are in the vocabulary.
        """
        known_count = sum(map(compute_coverage, self.cells))
        if known_count and self.has_header and self.name == fold_case(language):
            return math.inf
        if not known_count or self.is_annotation:
            return 0
        # Topics and review flags repeat, row numbers have no letter, and tags often have one.
        values = [cell[0] for cell in self.cells if cell]
        words = {
            value
            for value in values
            if has_letter(value) and not (len(value) == 1 and value.isascii())
        }
        score = math.sqrt(known_count) * max(len(words), 0.1) / len(values)
        is_named = self.has_header and self.name.startswith(fold_case(language))
        return score * (_LANGUAGE_PREFIX_WEIGHT if is_named else 1)

    def is_alternative_column_of(self, translations: TableColumn) -> bool:
        """Return whether this column holds alternatives to the column `translations`.

        The evidence is the same header ("German 2") or, without a header, mostly variant spellings.
        """
        name_words = set(_LETTERS.findall(self.name))
        extra_words = name_words - set(_LETTERS.findall(translations.name))
        if self.has_header and name_words:
            return all(map(_ALTERNATIVE_NAME.fullmatch, extra_words))
        if name_words and not extra_words:
            return True
        rows = zip(self.cells, translations.cells, strict=True)
        similar = [_is_similar(cell[0], candidates) for cell, candidates in rows if cell]
        return sum(similar) > len(similar) / 2


def select_column(
    table: Sequence[TableColumn],
    language: str,
    compute_coverage: Callable[[list[str]], float],
    excluded_index: int,
) -> int | None:
    """Return the index of the column of `language` in `table`, or None if there is none."""
    best_index, best_score = None, 0.0
    for index, column in enumerate(table):
        score = 0 if index == excluded_index else column.compute_score(language, compute_coverage)
        if score > best_score * _MIN_SCORE_RATIO:
            best_index, best_score = index, score
    return best_index


def _is_similar(word: str, candidates: Sequence[str]) -> bool:
    ratios = (
        SequenceMatcher(None, strip_diacritics(word), strip_diacritics(candidate)).ratio()
        for candidate in candidates
    )
    return any(ratio >= _MIN_SPELLING_SIMILARITY for ratio in ratios)
