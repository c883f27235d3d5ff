"""The expectation step: the sparse link probabilities of a chunk under a lexicon."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.word_alignment.cells import CellChunk
from fewglot.word_alignment.hmm import compute_hmm_posteriors, compute_lexical_posteriors
from fewglot.word_alignment.vocabulary import WordFeatures

_MIN_COUNTED_PROBABILITY = 1e-4
_MIN_SCORE = 1e-4


class BatchLinks(NamedTuple):
    """The links of one batch, as (links,) arrays."""

    cell_indices: IntArray
    """Indices into the flattened batch."""
    pair_indices: IntArray
    probabilities: FloatArray


class HeldOutLinks(NamedTuple):
    """The links that the lexicon has counted, which are subtracted again from their own cells."""

    links: Sequence[BatchLinks]
    score_derivatives: FloatArray
    """(word pairs,)"""


def infer_links(
    chunk: CellChunk,
    pair_scores: FloatArray,
    exponent: float,
    jump_weights: FloatArray | None,
    *,
    held_out: HeldOutLinks | None = None,
    jump_counts: FloatArray | None = None,
) -> list[BatchLinks]:
    """Return the links of each batch of `chunk`, given the (word pairs,) `pair_scores`.

    `exponent` weights the scores against word order. Without `jump_weights`, the model is lexical.
    """
    emissions = np.pad(np.maximum(pair_scores, _MIN_SCORE) ** exponent, (0, 1))
    results = []
    for index, batch in enumerate(chunk.batches):
        scores = emissions.take(batch.pair_indices)
        if held_out:
            cells, pairs, probabilities = held_out.links[index]
            remainders = pair_scores[pairs] - probabilities * held_out.score_derivatives[pairs]
            scores.put(cells, np.maximum(remainders, _MIN_SCORE) ** exponent)
        if held_out and jump_weights is not None:
            posteriors = np.zeros_like(scores)
            posteriors.put(cells, probabilities)
        else:
            posteriors = compute_lexical_posteriors(batch, scores)
        if jump_weights is not None:
            posteriors = compute_hmm_posteriors(
                batch, scores, posteriors, jump_weights, jump_counts
            )
        cells = np.flatnonzero(posteriors >= _MIN_COUNTED_PROBABILITY)
        results.append(BatchLinks(cells, batch.pair_indices.take(cells), posteriors.take(cells)))
    return results


def count_links(
    chunk: CellChunk,
    links: Sequence[BatchLinks],
    source: WordFeatures,
    target: WordFeatures,
    shape: tuple[int, int],
) -> sparse.csr_array[np.float32]:
    """Return the (source words, target words) matrix of `shape` that sums `links`.

    The ids of `chunk` index `source` and `target`, whose words are all known.
    """
    counts = np.zeros(len(chunk.source_ids), np.float32)
    for _, pair_indices, probabilities in links:
        np.add.at(counts, pair_indices, probabilities)
    pairs = np.flatnonzero(counts > 0)
    word_ids = source.word_ids[chunk.source_ids[pairs]], target.word_ids[chunk.target_ids[pairs]]
    return sparse.csr_array((counts[pairs], word_ids), shape=shape)


def locate_links(chunk: CellChunk, links: Sequence[BatchLinks]) -> tuple[IntArray, FloatArray]:
    """Return the (2, links) source and target token indices, and the (links,) probabilities."""
    token_indices, probabilities = [np.zeros((2, 0), np.int64)], [np.zeros(0, np.float32)]
    for batch, batch_links in zip(chunk.batches, links, strict=True):
        i, j, rows = np.unravel_index(batch_links.cell_indices, batch.pair_indices.shape)
        token_indices.append(
            np.stack([batch.source_offsets[rows] + i, batch.target_offsets[rows] + j])
        )
        probabilities.append(np.minimum(batch_links.probabilities, 1))
    return np.concatenate(token_indices, axis=1), np.concatenate(probabilities)
