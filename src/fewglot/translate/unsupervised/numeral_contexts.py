"""Which contexts admit a numeral, so that generated numbers stand only where counts do.

A number that replaced any determiner would precede singular nouns too, and a network would learn
to write `3 girl`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.text.special_tokens import EOS
from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.numerals import Mask, Scores

_CONTEXT_COLUMNS = [0, 1, 3, 4]
"""In a window of five tokens, all but the centre."""
_GAP_COLUMNS = [1, 2, 3, 4]
"""In the same window, the tokens around the gap after its centre."""
_PRIOR_WEIGHT = 2.0
_MIN_RATIOS = np.array([0.1, 0.4, 0.4, 0.2])
"""For each offset. A context with a lower ratio avoids numerals."""
_MIN_NOUN_RATIO = 0.5
_MIN_ADMITTED_FRACTION = 0.3
"""A word that a numeral could replace this often, such as a plural article, is always eligible."""


@dataclass(frozen=True)
class NumeralContexts:
    ratios: Scores
    """(4, ids): how many times more often than by chance an id is at offset -2, -1, 1 or 2."""
    is_content_word: Mask
    """(ids,)"""
    is_always_replaceable: Mask
    """(ids,)"""

    @classmethod
    def from_sentences(
        cls, sentences: RaggedIds, words: Sequence[str], is_numeral: Mask, is_content_word: Mask
    ) -> Self:
        """Count the neighbours of the ids `is_numeral` in `sentences`.

        A rare word of `words`, the vocabulary, backs off to the words with its final letter.
        """
        windows = _gather_windows(sentences)
        is_centre = is_numeral[windows[:, 2]]
        _, word_classes = np.unique([word[-1] for word in words], return_inverse=True)
        classes = np.concatenate([np.arange(FIRST_WORD_ID), FIRST_WORD_ID + word_classes])
        ratios = []
        for ids in windows.T[_CONTEXT_COLUMNS]:
            observed = np.bincount(ids[is_centre], minlength=len(classes))
            expected = np.bincount(ids, minlength=len(classes)) * is_centre.mean()
            # Each word counts once in its class, or the frequent ones would decide.
            class_ratios = np.bincount(classes, observed > 0) / (
                np.bincount(classes, -np.expm1(-expected)) + 1
            )
            prior = _PRIOR_WEIGHT * class_ratios[classes]
            ratios.append((observed + prior) / (expected + _PRIOR_WEIGHT))
        contexts = cls(np.stack(ratios), is_content_word, is_numeral)
        is_admitted, _ = contexts.find_positions(sentences)
        admitted_counts = np.bincount(sentences.ids, is_admitted, len(classes))
        counts = np.bincount(sentences.ids, minlength=len(classes))
        is_frequent = admitted_counts > _MIN_ADMITTED_FRACTION * counts
        return replace(contexts, is_always_replaceable=is_frequent)

    def find_positions(self, sentences: RaggedIds) -> tuple[Mask, Mask]:
        """Return two (tokens,) masks: whether a numeral can replace each token, or follow it."""
        windows = _gather_windows(sentences)
        fits_instead = self._admit_numeral(windows[:, _CONTEXT_COLUMNS])
        fits_instead |= self.is_always_replaceable[sentences.ids]
        return fits_instead, self._admit_numeral(windows[:, _GAP_COLUMNS])

    def _admit_numeral(self, contexts: IntArray) -> Mask:
        """Return (rows,): whether `contexts` (rows, 4) have a countable noun and no low ratio."""
        ratios = self.ratios[np.arange(4), contexts]
        is_noun = (ratios >= _MIN_NOUN_RATIO) & self.is_content_word[contexts]
        return np.asarray((ratios >= _MIN_RATIOS).all(axis=1) & is_noun[:, 1:3].any(axis=1))


def _gather_windows(sentences: RaggedIds) -> IntArray:
    """Return (tokens, 5): each token between two neighbours on each side, with EOS as padding."""
    return sentences.gather_windows(np.arange(len(sentences.ids)), 2, EOS)
