"""The lexicon: word-level statistics of the training pairs, saved with a translator.

A cue is a substring of a source word's translations, such as a stem that all their inflected forms
share. A space in a cue is a word boundary.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, TypeAdapter

from fewglot.data.arrays import FloatArray
from fewglot.storage.directory import LEXICON_FILE, ModelDirectory
from fewglot.translate.drafts.words import TokenizedSentence

_MIN_WORD_PROBABILITY = 0.5

type Direction = tuple[str, str]
"""(source language, target language)"""


class LexiconEntry(NamedTuple):
    """The translations of one case-folded source word."""

    reliability: float
    """The fraction of the word's occurrences whose translation has a cue, less that by chance."""
    cues: dict[str, float]
    """For each cue, the probability that the word is aligned with a word that contains it."""


class NegationModel(BaseModel, frozen=True):
    """The negators of one language, and a classifier of negated sentences for the other."""

    language: str
    negators: list[str]
    """Case-folded words of `language`."""
    weights: dict[str, float]
    """Logistic regression weights, by feature of a word of the other language."""
    bias: float
    absence_threshold: float
    """Few translations of a sentence with a negator have a lower logit."""
    presence_threshold: float
    """Nearly all sentences with a higher logit are translations of one with a negator."""


class Calibration(BaseModel, frozen=True):
    """The regression from a draft's features to the logit of its expected chrF."""

    weights: dict[str, float]
    bias: float


class Lexicon(BaseModel, frozen=True):
    """The statistics of one direction. The field names are serialized."""

    source: str
    target: str
    entries: dict[str, LexiconEntry]
    names: dict[str, str]
    """The usual translation of each case-folded name."""
    borrows_words: bool
    """Whether the target text often has a rare source word unchanged, so copying one is useful."""
    transliterator: str | None = None
    """The letter model for unknown names, as JSON. None if names keep their spelling."""
    negation: NegationModel | None = None
    calibration: Calibration | None = None
    """None for a direction without dev pairs."""

    def extend_with(self, other: Lexicon) -> Lexicon:
        """Return a copy that also accepts the cues of `other`, and prefers its names."""
        entries = other.entries | self.entries
        for key in self.entries.keys() & other.entries.keys():
            reliability, cues = self.entries[key]
            entries[key] = LexiconEntry(reliability, other.entries[key].cues | cues)
        update = {
            "entries": dict(sorted(entries.items())),
            "names": self.names | other.names,
            "negation": self.negation or other.negation,
        }
        return self.model_copy(update=update)

    def find_whole_translation(self, key: str) -> str | None:
        """Return the case-folded word that usually translates `key`, if one of its cues is that."""
        cues = self.entries[key].cues if key in self.entries else {}
        words = (
            cue for cue in cues if cue[0] == cue[-1] == " " and cues[cue] > _MIN_WORD_PROBABILITY
        )
        return next(words, "").strip() or None

    def find_uncovered_words(
        self, source: TokenizedSentence, output: TokenizedSentence, min_reliability: float
    ) -> list[str]:
        """Return the keys of `source` that have `min_reliability`, but no cue in `output`."""
        entries, contains = self.entries, output.padded_text.__contains__
        return [
            key
            for key in dict.fromkeys(source.word_keys)
            if (entry := entries.get(key))
            and entry[0] >= min_reliability
            and not any(map(contains, entry[1]))
        ]

    def compute_coverage(self, source: TokenizedSentence, output: TokenizedSentence) -> float:
        """Return the mean reliability per letter of `source`, with 0 for words `output` lacks."""
        uncovered = set(self.find_uncovered_words(source, output, 0))
        return sum(
            len(key) * self.entries[key].reliability
            for key in source.word_keys
            if key in self.entries and key not in uncovered
        ) / len(source.padded_text)

    def compute_similarities(self, sources: Sequence[str], targets: Sequence[str]) -> FloatArray:
        """Return (sources, targets), for case-folded words: the best cue's probability, rooted."""
        scores = np.zeros((len(sources), len(targets)), np.float32)
        padded_targets = [f" {target} " for target in targets]
        for row, entry in enumerate(map(self.entries.get, sources)):
            for cue, probability in entry.cues.items() if entry else ():
                mask = np.array([cue in target for target in padded_targets], bool)
                scores[row] = np.maximum(scores[row], probability**0.5 * mask)
        return scores


def read_lexicons(directory: ModelDirectory) -> dict[Direction, Lexicon]:
    """Return the lexicons in `directory`, by direction. A model need not have any."""
    if not directory.has_file(LEXICON_FILE):
        return {}
    return index_lexicons(directory.read_json(LEXICON_FILE, list[Lexicon]))


def write_lexicons(directory: ModelDirectory, lexicons: Mapping[Direction, Lexicon]) -> None:
    """Save `lexicons` in `directory`."""
    content = TypeAdapter(list[Lexicon]).dump_json(list(lexicons.values()))
    directory.write_bytes(LEXICON_FILE, content + b"\n")


def index_lexicons(lexicons: Iterable[Lexicon]) -> dict[Direction, Lexicon]:
    """Return `lexicons` by direction."""
    return {(lexicon.source, lexicon.target): lexicon for lexicon in lexicons}
