"""The result of translating one line: its text, confidence and flags."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto


class Flag(StrEnum):
    """A reason to check a draft. The values appear in output, so they never change."""

    UNKNOWN_WORD = auto()
    TOO_SHORT = auto()
    TOO_LONG = auto()
    REPETITION = auto()
    MISSING_NUMBER = auto()
    MISSING_NAME = auto()
    MISSING_TERM = auto()
    MISSING_NEGATION = auto()
    MISSING_WORD = auto()
    """A word that the training pairs nearly always translate in one way, such as a numeral."""


type FlaggedWords = Mapping[Flag, tuple[str, ...]]
"""The source words that each flag is about. A flag about the whole line has none."""


@dataclass(frozen=True)
class Draft:
    """The translation of one line, as returned by `Translator.stream_drafts`."""

    text: str
    confidence: float | None = None
    """The expected chrF against a human translation, from 0 to 1. None if not requested."""
    flagged_words: FlaggedWords = field(default_factory=dict)
    """For each flag, the source words that it is about."""
    doubtful_words: tuple[str, ...] = ()
    """The words of `text` that are most likely wrong. Empty if `confidence` is None."""

    @property
    def flags(self) -> tuple[Flag, ...]:
        """The reasons to check this draft, in the order of `Flag`."""
        return tuple(flag for flag in Flag if flag in self.flagged_words)


def merge_flagged_words(parts: Iterable[FlaggedWords]) -> FlaggedWords:
    """Return the union of `parts`, with each word once per flag."""
    merged: dict[Flag, tuple[str, ...]] = {}
    for part in parts:
        for flag, words in part.items():
            merged[flag] = tuple(dict.fromkeys((*merged.get(flag, ()), *words)))
    return merged


def join_drafts(text: str, parts: Sequence[Draft]) -> Draft:
    """Return the draft of `text`, which consists of `parts`, weighting confidence by length."""
    length = sum(len(part.text) for part in parts)
    confidence = None
    if all(part.confidence is not None for part in parts):
        weighted_sum = sum((part.confidence or 0) * len(part.text) for part in parts)
        confidence = weighted_sum / length if length else 1.0
    flagged_words = merge_flagged_words(part.flagged_words for part in parts)
    doubtful_words = dict.fromkeys(word for part in parts for word in part.doubtful_words)
    return Draft(text, confidence, flagged_words, tuple(doubtful_words))
