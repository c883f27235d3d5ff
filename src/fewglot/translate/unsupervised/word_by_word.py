"""Word-by-word translation with the induced dictionary, which bootstraps back-translation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.data.vectors import BilingualDictionary
from fewglot.translate.codecs.tokens import FIRST_WORD_ID, DirectionIndices
from fewglot.translate.unsupervised.corpus import EncodedCorpus

_CANDIDATE_COUNT = 8
_TEMPERATURE = 0.1
_DICTIONARY_WEIGHT = 0.9
_NO_ENTRY_ODDS = 0.02
"""If the entries' odds are below this, most of their probability goes to the nearest vectors."""
_MIN_NUMERAL_SCORE = 0.3
"""The sum of the probabilities in both directions."""


@dataclass(frozen=True)
class WordByWordTranslator:
    """Samples among likely translations, so that the network learns to disambiguate by context."""

    candidates: IntArray
    """(source ids, candidates): target ids, best first. A placeholder maps to itself."""
    cumulative_probabilities: FloatArray
    """(source ids, candidates - 1): the candidates' cumulative probabilities."""

    @classmethod
    def from_dictionary(
        cls, source: EncodedCorpus, target: EncodedCorpus, dictionary: BilingualDictionary
    ) -> Self:
        """Mix the entries of `dictionary` from `source` to `target` with CSLS neighbours."""
        entries, entry_weights = _find_dictionary_candidates(source, target, dictionary)
        nearest, weights = _find_nearest_candidates(source, target)
        weights = np.hstack([entry_weights, weights * (1 - entry_weights.sum(axis=1)[:, None])])
        order = np.argsort(-weights, axis=1, kind="stable")
        word_ids = np.take_along_axis(np.hstack([entries, nearest]), order, axis=1)
        thresholds = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)[:, :-1]
        special_ids = np.arange(FIRST_WORD_ID)[:, None].repeat(word_ids.shape[1], axis=1)
        return cls(
            np.vstack([special_ids, FIRST_WORD_ID + word_ids]),
            np.pad(thresholds, ((FIRST_WORD_ID, 0), (0, 0)), constant_values=1),
        )

    def compute_probabilities(self, source_ids: IntArray, target_ids: IntArray) -> FloatArray:
        """Return (source_ids, target_ids): the probability of sampling each translation."""
        weights = np.diff(self.cumulative_probabilities[source_ids], prepend=0, append=1)
        is_candidate = self.candidates[source_ids, :, None] == target_ids
        return np.asarray((weights[:, :, None] * is_candidate).sum(axis=1))

    def fix_translations(self, source_ids: IntArray, target_ids: IntArray) -> Self:
        """Return a copy that always translates each of `source_ids` by that of `target_ids`."""
        candidates, thresholds = self.candidates.copy(), self.cumulative_probabilities.copy()
        candidates[source_ids, 0], thresholds[source_ids] = target_ids, 1
        return type(self)(candidates, thresholds)

    def translate_greedily(self, sentences: RaggedIds) -> RaggedIds:
        """Replace each token of `sentences` by its best candidate."""
        return sentences.replace_ids(self.candidates[sentences.ids, 0])

    def sample_translations(self, sentences: RaggedIds, rng: Generator) -> RaggedIds:
        """Replace each token of `sentences` by a candidate drawn with `rng`."""
        word_ids = sentences.ids
        choices = (rng.random((len(word_ids), 1)) > self.cumulative_probabilities[word_ids]).sum(
            axis=1
        )
        return sentences.replace_ids(self.candidates[word_ids, choices])


def match_numerals(
    translators: Mapping[DirectionIndices, WordByWordTranslator],
    is_numeral: Sequence[NDArray[np.bool_]],
) -> dict[DirectionIndices, WordByWordTranslator]:
    """Return `translators` with one-to-one translations of the ids in `is_numeral`, by language.

    Numerals share their contexts, so a network could not correct a wrongly sampled one.
    """
    matched = {}
    for (source, target), translator in translators.items():
        source_ids, target_ids = (np.flatnonzero(is_numeral[side]) for side in (source, target))
        scores = translator.compute_probabilities(source_ids, target_ids)
        scores = (
            scores + translators[target, source].compute_probabilities(target_ids, source_ids).T
        )
        rows, columns = linear_sum_assignment(scores, maximize=True)
        is_match = scores[rows, columns] >= _MIN_NUMERAL_SCORE
        pairs = source_ids[rows[is_match]], target_ids[columns[is_match]]
        matched[source, target] = translator.fix_translations(*pairs)
    return matched


def _find_nearest_candidates(
    source: EncodedCorpus, target: EncodedCorpus
) -> tuple[IntArray, FloatArray]:
    """Return ids and probabilities, proportional to frequency * exp(CSLS / temperature)."""
    csls = source.vectors.build_csls(target.vectors)
    prior = (_TEMPERATURE * np.log(target.vectors.vocabulary.counts)).astype(np.float32)
    nearest = replace(csls, target_hubness=csls.target_hubness - prior).find_nearest(
        _CANDIDATE_COUNT
    )
    return nearest.ids, nearest.compute_softmax(_TEMPERATURE)


def _find_dictionary_candidates(
    source: EncodedCorpus, target: EncodedCorpus, dictionary: BilingualDictionary
) -> tuple[IntArray, FloatArray]:
    """Return ids and weights, each (source words, candidates). Unknown words have weight 0."""
    entries = dictionary.find_candidates(
        (source.name, target.name), source.aligned_rows, _CANDIDATE_COUNT
    )
    # The extra element serves the index -1, which denotes no entry.
    word_of_row = np.full(len(dictionary.vectors[target.name].vocabulary) + 1, -1)
    word_of_row[target.aligned_rows] = np.arange(len(target.aligned_rows))
    word_ids = word_of_row[entries.ids]
    odds = np.where(word_ids >= 0, entries.scores / (1.001 - entries.scores), 0)
    weights = _DICTIONARY_WEIGHT * odds / (odds.sum(axis=1, keepdims=True) + _NO_ENTRY_ODDS)
    return word_ids.clip(min=0), weights.astype(np.float32)
