"""Cross-lingual nearest-neighbour search by CSLS, computed in blocks to bound memory.

Cross-domain similarity local scaling is CSLS(x, y) = 2 sim(x, y) - r(x) - r(y), where the hubness r
is a word's mean similarity to its nearest neighbours in the other language. It penalizes hubs,
which are the nearest neighbours of many words.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray

HUBNESS_WORD_COUNT = 20_000
MASKED_SCORE = -1_000
"""The score of the padding id -1, where a word has fewer than k neighbours."""
_NEIGHBOURHOOD_SIZE = 10
_BLOCK_ELEMENT_COUNT = 2_000_000
_MIN_BLOCK_ROWS = 256
_MAX_ARGMAX_PASSES = 12
_GROUP_SIZE = 16
_MIN_GROUPING_COST = 30_000


class SimilarityMatrix(Protocol):
    """A (sources, targets) matrix whose rows may be computed on demand."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def T(self) -> SimilarityMatrix: ...
    def __getitem__(self, rows: IntArray, /) -> FloatArray: ...


@dataclass(frozen=True)
class CosineMatrix:
    """The cosine similarities of two sets of unit-length row vectors, computed on demand."""

    sources: FloatArray
    targets: FloatArray

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.sources), len(self.targets)

    @property
    def T(self) -> CosineMatrix:
        return CosineMatrix(self.targets, self.sources)

    def __getitem__(self, rows: IntArray, /) -> FloatArray:
        cosines: FloatArray = self.sources[rows] @ self.targets.T
        return cosines


class NearestNeighbours(NamedTuple):
    """Target ids and their scores. Both arrays are (sources, k), by descending score."""

    ids: IntArray
    scores: FloatArray

    def take_top_k(self, k: int) -> NearestNeighbours:
        """Return the `k` best neighbours of each source."""
        return NearestNeighbours(self.ids[:, :k], self.scores[:, :k])

    def compute_softmax(self, temperature: float) -> FloatArray:
        """Return (sources, k): the softmax of each source's scores at `temperature`."""
        exponentials = np.exp((self.scores - self.scores[:, :1]) / temperature)
        weights: FloatArray = exponentials / exponentials.sum(axis=1, keepdims=True)
        return weights


@dataclass(frozen=True)
class CslsScorer:
    """Ranks target words for source words by CSLS."""

    similarity: SimilarityMatrix
    source_hubness: FloatArray
    target_hubness: FloatArray

    @classmethod
    def from_similarity(cls, similarity: SimilarityMatrix, neighbourhood_size: int) -> CslsScorer:
        """Build a scorer for `similarity`, with hubness over `neighbourhood_size` neighbours."""
        hubness = (
            _compute_hubness(matrix, neighbourhood_size) for matrix in (similarity, similarity.T)
        )
        return cls(similarity, *hubness)

    @classmethod
    def from_vectors(
        cls, sources: FloatArray, targets: FloatArray, hubness_word_count: int = HUBNESS_WORD_COUNT
    ) -> CslsScorer:
        """Build a scorer for (words, dimensions) `sources` and `targets` with unit-length rows.

        Rows are sorted by frequency. Hubness is measured against the first `hubness_word_count`.
        """
        matrices = (
            CosineMatrix(sources, targets[:hubness_word_count]),
            CosineMatrix(targets, sources[:hubness_word_count]),
        )
        return cls(
            CosineMatrix(sources, targets),
            *(_compute_hubness(matrix, _NEIGHBOURHOOD_SIZE) for matrix in matrices),
        )

    def swap_sides(self) -> CslsScorer:
        """Return the scorer for the reverse direction."""
        return CslsScorer(self.similarity.T, self.target_hubness, self.source_hubness)

    def find_nearest(self, k: int, sources: IntArray | None = None) -> NearestNeighbours:
        """Return the `k` best targets for the row indices `sources`, by default for all rows."""
        rows = np.arange(self.similarity.shape[0]) if sources is None else sources
        block_results = []
        for block in _iterate_blocks(rows, self.similarity.shape[1]):
            scores = self.similarity[block]
            scores -= self.target_hubness / 2
            block_results.append(_extract_top_k(scores, k))
        ids, half_scores = map(np.concatenate, zip(*block_results, strict=True))
        return NearestNeighbours(ids, 2 * half_scores - self.source_hubness[rows, None])


def _compute_hubness(similarity: SimilarityMatrix, neighbourhood_size: int) -> FloatArray:
    source_count, target_count = similarity.shape
    blocks = _iterate_blocks(np.arange(source_count), target_count)
    return np.concatenate(
        [_extract_top_k(similarity[block], neighbourhood_size)[1].mean(1) for block in blocks]
    )


def _iterate_blocks(rows: IntArray, column_count: int) -> Iterator[IntArray]:
    block_size = max(_MIN_BLOCK_ROWS, _BLOCK_ELEMENT_COUNT // column_count)
    return (rows[start : start + block_size] for start in range(0, len(rows), block_size))


def _extract_top_k(scores: FloatArray, k: int) -> NearestNeighbours:
    """Return the `k` largest elements of each row of `scores`, which may be overwritten."""
    row_count, column_count = scores.shape
    k = min(k, column_count)
    if k > 2 and k * column_count > _MIN_GROUPING_COST and column_count > 4 * k * _GROUP_SIZE:
        # The k largest elements are in the k groups with the largest maxima, found in one pass.
        group_count = column_count // _GROUP_SIZE
        grouped = scores[:, : group_count * _GROUP_SIZE]
        maxima = grouped.reshape(row_count, _GROUP_SIZE, group_count).max(axis=1)
        ids = _extract_top_k(maxima, k).ids[:, :, None] + group_count * np.arange(_GROUP_SIZE)
        remainder = np.arange(group_count * _GROUP_SIZE, column_count)
        remainder_ids = np.broadcast_to(remainder, (row_count, len(remainder)))
        ids = np.hstack([ids.reshape(row_count, -1), remainder_ids])
        best = _extract_top_k(np.take_along_axis(scores, ids, axis=1), k)
        return NearestNeighbours(np.take_along_axis(ids, best.ids, axis=1), best.scores)
    if k > _MAX_ARGMAX_PASSES:
        ids = np.argsort(-scores, axis=1, kind="stable")[:, :k].copy()
        return NearestNeighbours(ids, np.take_along_axis(scores, ids, axis=1))
    # A few passes of argmax are several times faster than a partition.
    rows, shape = np.arange(row_count), (row_count, k)
    neighbours = NearestNeighbours(np.empty(shape, np.int64), np.empty(shape, np.float32))
    for rank in range(k):
        best_ids = neighbours.ids[:, rank] = scores.argmax(axis=1)
        neighbours.scores[:, rank] = scores[rows, best_ids]
        scores[rows, best_ids] = -np.inf
    return neighbours
