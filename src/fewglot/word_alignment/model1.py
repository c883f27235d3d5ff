"""IBM model 1 with a diagonal prior, trained by agreement of both directions.

Expectation maximisation (EM) counts a link by the geometric mean of its posteriors in the two
directions. This symmetrisation stops rare words from collecting the links of frequent words.

Only seed words use it: a resumed translator recomputes them, so they must not change.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds

_ITERATION_COUNT = 6
_DIAGONAL_TENSION = 2.0
_NULL_SCORE = 1e-3
"""The unnormalised probability that a token is unaligned."""
_COUNT_SMOOTHING = 0.5


class TranslationTable(NamedTuple):
    """The link counts of all word types that occur together in a sentence pair."""

    word_pairs: IntArray
    """(2, pairs): source ids and target ids, sorted by source id and then by target id."""
    expected_counts: NDArray[np.float64]
    """(pairs,): the sum of the pair's link probabilities over all sentences."""


def train_model1(sources: RaggedIds, targets: RaggedIds) -> TranslationTable:
    """Train on the sentence pairs in `sources` and `targets`, and return their link counts.

    Ids are non-negative and sentences may be empty. Time and memory are linear in the number of
    cells, the sum of source length * target length, which the caller must limit.
    """
    if len(sources) != len(targets):
        raise ValueError(f"sources has {len(sources)} sentences, but targets has {len(targets)}.")
    source_tokens, target_tokens, prior = _enumerate_cells(sources, targets)
    target_id_count = int(targets.ids.max(initial=0)) + 1
    pair_keys, pair_indices = np.unique(
        sources.ids[source_tokens].astype(np.int64) * target_id_count + targets.ids[target_tokens],
        return_inverse=True,
    )
    source_ids, target_ids = word_pairs = np.stack(np.divmod(pair_keys, target_id_count))
    counts: NDArray[np.float64] = np.ones(len(pair_keys))
    for _ in range(_ITERATION_COUNT):
        probabilities = np.ones(len(prior))
        for word_ids, generated_tokens in (source_ids, target_tokens), (target_ids, source_tokens):
            word_counts = np.bincount(word_ids, counts) + _COUNT_SMOOTHING
            translation_probabilities = counts / word_counts[word_ids]
            scores = prior * translation_probabilities[pair_indices]
            token_totals = np.bincount(generated_tokens, scores) + _NULL_SCORE
            probabilities *= scores / token_totals[generated_tokens]
        np.sqrt(probabilities, out=probabilities)
        counts = np.bincount(pair_indices, probabilities).astype(np.float64, copy=False)
    return TranslationTable(word_pairs, counts)


def _enumerate_cells(
    sources: RaggedIds, targets: RaggedIds
) -> tuple[IntArray, IntArray, NDArray[np.float64]]:
    """Return three (cells,) arrays: indices into `sources.ids` and `targets.ids`, and the prior."""
    cell_counts = sources.lengths * targets.lengths
    rows = np.repeat(np.arange(len(sources)), cell_counts)
    source_positions, target_positions = np.divmod(
        np.arange(len(rows)) - (np.cumsum(cell_counts) - cell_counts)[rows], targets.lengths[rows]
    )
    distances = abs(
        (source_positions + 0.5) / sources.lengths[rows]
        - (target_positions + 0.5) / targets.lengths[rows]
    )
    return (
        sources.offsets[rows] + source_positions,
        targets.offsets[rows] + target_positions,
        np.exp(-_DIAGONAL_TENSION * distances),
    )
