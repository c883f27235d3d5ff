"""Respelling of names in another orthography or script, learned from translated names.

Each source letter, and each end of the word, emits a segment of zero or more target letters. A
segment's probability depends on that letter, the next source letter and the last target letter.
"""

import json
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple, Self

from fewglot.word_alignment.edit_model import train_edit_model
from fewglot.word_alignment.letters import WORD_END, WORD_START, is_alphabetic, strip_diacritics
from fewglot.word_alignment.stems import mark_boundaries

_MAX_WORD_LENGTH = 20
_MAX_PAIR_COUNT = 3000
_MIN_PAIR_POSTERIOR = 0.5
_MAX_SEGMENT_LENGTH = 3
"""A longer segment is not stored, since it might identify a name."""
_DISCOUNT, _CONCENTRATION = 0.8, 2.0
"""The smoothing of each context's counts by the next shorter context."""
_BEAM_SIZE = 4


class Respelling(NamedTuple):
    """A name in the target's spelling."""

    spelling: str
    confidence: float
    """The probability, under the model, that `spelling` is exactly right."""


@dataclass(frozen=True)
class Transliterator:
    """A letter model for one direction. It stores counts of letter bigrams, and no whole name."""

    segment_counts: Mapping[str, Mapping[str, int]]
    """The counts of the segments in each context."""
    has_lowercase_prefix: bool
    """Whether the capital follows a prefix, as in `uJohane`."""

    @classmethod
    def train(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Learn from (source word, target word) `pairs`, most reliable first.

        Pairs that are translations rather than respellings are detected and ignored, and so are
        words with digits. Letter case is optional, and only determines `has_lowercase_prefix`.
        """
        cased_targets = {
            (mark_boundaries(_fold_word(source)), _fold_word(target)): target
            for source, target in pairs
            if _is_spellable(source) and _is_spellable(target)
        }
        folded_pairs = list(cased_targets)[:_MAX_PAIR_COUNT]
        if not folded_pairs:
            return cls({}, has_lowercase_prefix=False)
        model = train_edit_model(folded_pairs)
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        prefix_votes = 0
        for index, (source, target) in enumerate(folded_pairs):
            if model.posteriors[index] < _MIN_PAIR_POSTERIOR:
                continue
            segments = model.segment_target(index)
            if segments[0]:
                cased = cased_targets[source, target]
                prefix_votes += (cased != cased.lower()) * (1 if cased[0].islower() else -1)
            for position, segment in enumerate(segments):
                if len(segment) <= _MAX_SEGMENT_LENGTH:
                    for context in _list_contexts(source, position, "".join(segments[:position])):
                        counts[context][segment] += 1
        return cls(
            {context: dict(sorted(counts[context].items())) for context in sorted(counts)},
            has_lowercase_prefix=prefix_votes > 0,
        )

    def respell_word(self, word: str) -> Respelling:
        """Return the most probable spelling of `word`, capitalised if `word` is.

        A letter that the model does not know is copied, and makes the confidence 0.
        """
        if not (self.segment_counts and _is_spellable(word)):
            return Respelling(word, 0.0)
        marked = mark_boundaries("".join(map(self._find_known_letter, _fold_word(word))))
        beam: dict[tuple[str, str], float] = {("", ""): 1.0}
        for position in range(len(marked)):
            candidates: defaultdict[tuple[str, str], float] = defaultdict(float)
            for (prefix, text), score in beam.items():
                for segment, probability in self._predict_segments(marked, position, prefix + text):
                    key = (prefix, text + segment) if position else (segment, "")
                    candidates[key] += score * probability
            beam = dict(_select_best(candidates))
        (prefix, text), confidence = next(iter(beam.items()))
        if not text:
            return Respelling(word, 0.0)
        if word[0].isupper():
            prefix, text = (prefix, text) if self.has_lowercase_prefix else ("", prefix + text)
            text = text.capitalize()
        return Respelling(unicodedata.normalize("NFC", prefix + text), confidence)

    def to_json(self) -> str:
        """Return the model as JSON text."""
        return json.dumps(asdict(self), ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Rebuild the model from the result of `to_json`."""
        return cls(**json.loads(text))

    def _find_known_letter(self, letter: str) -> str:
        """Return `letter`, or its base letter if the model knows only that."""
        base = strip_diacritics(letter)
        return base if letter not in self.segment_counts and base in self.segment_counts else letter

    def _predict_segments(self, marked: str, position: int, output: str) -> list[tuple[str, float]]:
        """Return the most probable segments for `marked[position]`, after the text `output`."""
        if marked[position] not in self.segment_counts:
            return [(marked[position].strip(WORD_START + WORD_END), 0.0)]
        probabilities: defaultdict[str, float] = defaultdict(float)
        residual = 1.0
        for context in _list_contexts(marked, position, output):
            if counts := self.segment_counts.get(context):
                total = sum(counts.values()) + _CONCENTRATION
                for segment, count in counts.items():
                    probabilities[segment] += residual * (count - _DISCOUNT) / total
                residual *= (_DISCOUNT * len(counts) + _CONCENTRATION) / total
        return _select_best(probabilities)


def _select_best[Key: (str, tuple[str, str])](
    scores: Mapping[Key, float],
) -> list[tuple[Key, float]]:
    return nlargest(_BEAM_SIZE, scores.items(), key=itemgetter(1, 0))


def _fold_word(word: str) -> str:
    return unicodedata.normalize("NFC", word.lower())


def _is_spellable(word: str) -> bool:
    return is_alphabetic(word) and len(word) <= _MAX_WORD_LENGTH


def _list_contexts(marked: str, position: int, output: str) -> list[str]:
    """Return the contexts of `marked[position]` after the target text `output`, longest first."""
    bigram = marked[position : position + 2].ljust(2, WORD_END)
    return [bigram + (output[-1:] or WORD_START), bigram, marked[position]]
