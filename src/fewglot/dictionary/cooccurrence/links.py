"""Soft dictionaries: sparse matrices of weighted links between two vocabularies."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fewglot.data.csls import MASKED_SCORE, NearestNeighbours

type LinkMatrix = sparse.csr_array
"""(anchor words, other words): the weight with which two words translate each other."""


class LinkWeighting(NamedTuple):
    """A softmax at `temperature` over each word's top `match_count` matches."""

    match_count: int
    temperature: float

    def compute_weights(self, neighbours: NearestNeighbours) -> NearestNeighbours:
        """Return the top matches in `neighbours`, with softmax weights as their scores."""
        top_matches = neighbours.take_top_k(self.match_count)
        return NearestNeighbours(top_matches.ids, top_matches.compute_softmax(self.temperature))

    def build_links(self, forward: NearestNeighbours, backward: NearestNeighbours) -> LinkMatrix:
        """Return the summed weights of the `forward` and the `backward` matches."""
        return sum_directions(self.compute_weights(forward), self.compute_weights(backward))


SHARP_WEIGHTING = LinkWeighting(match_count=3, temperature=0.04)
SOFT_WEIGHTING = LinkWeighting(match_count=5, temperature=0.14)
"""The higher temperature prevents premature convergence of a search on a small corpus."""


def sum_directions(forward: NearestNeighbours, backward: NearestNeighbours) -> LinkMatrix:
    """Return (sources, targets): the `forward` scores plus the transposed `backward` scores."""
    forward_links = to_sparse_matrix(forward, len(backward.ids))
    backward_links = to_sparse_matrix(backward, len(forward.ids))
    return sparse.csr_array(forward_links + backward_links.T)


def to_sparse_matrix(neighbours: NearestNeighbours, target_count: int) -> LinkMatrix:
    """Return the scores of `neighbours` as a (sources, target_count) matrix. Padding scores 0."""
    source_count, k = neighbours.ids.shape
    values = (neighbours.scores * (neighbours.ids >= 0)).ravel()
    columns, row_offsets = neighbours.ids.clip(min=0).ravel(), np.arange(source_count + 1) * k
    return sparse.csr_array((values, columns, row_offsets), shape=(source_count, target_count))


def find_row_top_k(matrix: sparse.csr_array, k: int) -> NearestNeighbours:
    """Return the `k` largest stored cells in each row of `matrix`, padded with the id -1."""
    sizes = np.diff(matrix.indptr)
    rows, scores = np.repeat(np.arange(len(sizes)), sizes), matrix.data.copy()
    shape = len(sizes), k
    top_k = NearestNeighbours(
        np.full(shape, -1, np.int32), np.full(shape, MASKED_SCORE, np.float32)
    )
    for rank in range(min(k, int(sizes.max()))):
        row_maxima = np.maximum.reduceat(scores, matrix.indptr[:-1][sizes > 0])
        cells = np.flatnonzero(scores == np.repeat(row_maxima, sizes[sizes > 0]))
        cells = cells[(np.diff(rows[cells], prepend=-1) > 0) & (sizes[rows[cells]] > rank)]
        top_k.ids[rows[cells], rank] = matrix.indices[cells]
        top_k.scores[rows[cells], rank] = scores[cells]
        scores[cells] = -np.inf
    return top_k
