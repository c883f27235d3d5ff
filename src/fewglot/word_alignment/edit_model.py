"""A stochastic edit distance, learned from word pairs of which only some are spelt alike.

EM fits a mixture of two models: a memoryless transducer that substitutes, deletes and inserts
letters, and two independent unigram models. The languages need not share a script.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import IntArray
from fewglot.word_alignment.letters import encode_code_points, index_letters

type DoubleArray = NDArray[np.float64]

_ITERATION_COUNT = 10
_INITIAL_GAP_PROBABILITY = 0.1
_IDENTITY_BOOST = 10
_PSEUDO_COUNT = 20.0
"""The total weight of the initial model in each estimate."""


class EditModel(NamedTuple):
    """The result of `train_edit_model`. Index 0 of each alphabet is the empty string."""

    source_alphabet: list[str]
    target_alphabet: list[str]
    counts: DoubleArray
    """(source alphabet, target alphabet): the expected count of each edit operation."""
    ratios: DoubleArray
    """The same shape: each operation's probability, divided by those of its letters."""
    posteriors: DoubleArray
    """(pairs,): the probability that the transducer generated the pair."""
    source_ids: IntArray
    """(max source length, pairs): indices into the alphabet, padded with 0."""
    target_ids: IntArray
    forward: DoubleArray
    """(max source length + 1, max target length + 1, pairs): the weight of each prefix pair."""

    def segment_target(self, pair_index: int) -> list[str]:
        """Return the target letters that each source letter of a pair emits.

        An insertion belongs to the previous source letter, or else to the first.
        """
        sources, targets = (
            [0, *np.trim_zeros(ids[:, pair_index]).tolist()]
            for ids in (self.source_ids, self.target_ids)
        )
        i, j = len(sources) - 1, len(targets) - 1
        segments = [""] * i
        while j:
            _, di, dj = max(
                (
                    self.forward[i - di, j - dj, pair_index]
                    * self.ratios[sources[i] * di, targets[j] * dj],
                    di,
                    dj,
                )
                for di, dj in ((1, 1), (1, 0), (0, 1))
                if di <= i
            )
            index = max(i - 1, 0)
            segments[index] = self.target_alphabet[targets[j] * dj] + segments[index]
            i, j = i - di, j - dj
        return segments


def train_edit_model(pairs: Sequence[tuple[str, str]]) -> EditModel:
    """Fit the mixture to `pairs` of non-empty words, of which there is at least one."""
    (source_alphabet, sources), (target_alphabet, targets) = (
        index_letters(encode_code_points(words, max(map(len, words))).T.copy())
        for words in zip(*pairs, strict=True)
    )
    lengths = np.count_nonzero(sources, axis=0), np.count_nonzero(targets, axis=0)
    unigrams = [np.bincount(ids[ids > 0]) / np.count_nonzero(ids) for ids in (sources, targets)]
    unigrams[0][0] = unigrams[1][0] = 1
    independent = np.outer(*unigrams)
    is_identical = np.equal.outer(np.array(source_alphabet), np.array(target_alphabet))
    prior = independent * np.where(is_identical, _IDENTITY_BOOST, 1)
    prior[1:, 1:] *= (1 - 2 * _INITIAL_GAP_PROBABILITY) / prior[1:, 1:].sum()
    prior[0] *= _INITIAL_GAP_PROBABILITY
    prior[:, 0] *= _INITIAL_GAP_PROBABILITY
    prior[0, 0] = 0

    substitutions = sources[:, None] * len(target_alphabet) + targets
    operations = substitutions, sources * len(target_alphabet), targets
    final_cells = *lengths, np.arange(len(pairs))
    # The independent models generate two lengths, and the transducer only one.
    length_ratios = (lengths[0] + lengths[1]) / 2
    counts, mixture_weight = np.zeros_like(prior), 0.5
    for _ in range(_ITERATION_COUNT):
        ratios = (counts + _PSEUDO_COUNT * prior) / (counts.sum() + _PSEUDO_COUNT) / independent
        substitute, delete, insert = (ratios.take(ids) for ids in operations)
        forward = np.zeros((len(sources) + 1, len(targets) + 1, len(pairs)))
        forward[0, 0] = 1
        _accumulate_paths(forward, substitute, delete, insert)
        odds = mixture_weight / (1 - mixture_weight) * length_ratios
        likelihood_ratios: DoubleArray = forward[final_cells]
        scales: DoubleArray = odds / (1 + odds * likelihood_ratios)
        posteriors = scales * likelihood_ratios
        backward = np.zeros_like(forward)
        backward[final_cells] = scales
        _accumulate_paths(backward[::-1, ::-1], substitute[::-1, ::-1], delete[::-1], insert[::-1])
        weights = (
            forward[:-1, :-1] * backward[1:, 1:],
            np.einsum("ijn,ijn->in", forward[:-1], backward[1:]),
            np.einsum("ijn,ijn->jn", forward[:, :-1], backward[:, 1:]),
        )
        counts = ratios * sum(
            np.bincount(ids.ravel(), values.ravel(), ratios.size).reshape(ratios.shape)
            for ids, values in zip(operations, weights, strict=True)
        )
        mixture_weight = (posteriors.sum() + 1) / (len(pairs) + 2)
    return EditModel(
        source_alphabet, target_alphabet, counts, ratios, posteriors, sources, targets, forward
    )


def _accumulate_paths(
    lattice: DoubleArray, substitute: DoubleArray, delete: DoubleArray, insert: DoubleArray
) -> None:
    """Add the weights of all incoming paths to the (sources + 1, targets + 1, pairs) `lattice`."""
    for i, row in enumerate(lattice):
        if i:
            row += lattice[i - 1] * delete[i - 1]
            row[1:] += lattice[i - 1, :-1] * substitute[i - 1]
        for j, weights in enumerate(insert):
            row[j + 1] += row[j] * weights
