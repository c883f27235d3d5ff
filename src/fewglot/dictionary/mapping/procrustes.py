"""Linear maps between embedding spaces: orthogonal Procrustes, refinement and re-weighting."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.csls import CslsScorer
from fewglot.data.vectors import normalize_rows
from fewglot.dictionary.checks import compute_agreement

NO_PAIRS: IntArray = np.zeros((2, 0), np.int64)
_AGREEMENT_WORD_COUNT = 2_000


@dataclass(frozen=True)
class EmbeddingPair:
    """The (words, dimensions) embeddings of two languages, by descending frequency.

    A rotation is (dimensions, dimensions), and `other @ rotation` is in the anchor's space.
    Word pairs are (2, pairs): rows of `anchor`, and rows of `other`.
    """

    anchor: FloatArray
    other: FloatArray
    seed_pairs: IntArray = field(default_factory=lambda: NO_PAIRS)

    def solve_procrustes(self, pairs: IntArray) -> FloatArray:
        """Return the rotation that minimises the squared distance of `pairs` and the seed pairs."""
        cross_covariance = self._compute_cross_covariance(pairs) + self._seed_cross_covariance
        left, _, right = np.linalg.svd(cross_covariance)
        rotation: FloatArray = left @ right
        return rotation

    def build_csls(self, rotation: FloatArray, word_count: int) -> CslsScorer:
        """Return the anchor-to-other scorer of the first `word_count` words under `rotation`."""
        anchor = normalize_rows(self.anchor[:word_count])
        other = normalize_rows(self.other[:word_count] @ rotation)
        return CslsScorer.from_vectors(anchor, other, word_count)

    def compute_criterion(self, rotation: FloatArray, word_count: int) -> float:
        """Return the unsupervised model selection criterion of `rotation`.

        It is the mean cosine of the first `word_count` words with their CSLS translations.
        """
        return _find_best_targets(self.build_csls(rotation, word_count).swap_sides())[1]

    def refine_rotation(
        self, rotation: FloatArray, word_count: int, iteration_count: int
    ) -> FloatArray:
        """Return the best of up to `iteration_count` Procrustes iterations from `rotation`.

        Each fits the mutual nearest neighbours among the first `word_count` words.
        """
        best_rotation, best_criterion, previous_pairs = rotation, -np.inf, NO_PAIRS
        for iteration in range(iteration_count + 1 if iteration_count else 0):
            csls = self.build_csls(rotation, word_count)
            forward, _ = _find_best_targets(csls)
            backward, criterion = _find_best_targets(csls.swap_sides())
            # The initial matrix is excluded: it may not be orthogonal, or may ignore seed pairs.
            if iteration and criterion > best_criterion:
                best_rotation, best_criterion = rotation, criterion
            mutual_rows = np.flatnonzero(backward[forward] == np.arange(len(forward)))
            pairs = np.stack([mutual_rows, forward[mutual_rows]])
            if np.array_equal(pairs, previous_pairs):
                break
            rotation, previous_pairs = self.solve_procrustes(pairs), pairs
        return best_rotation

    def compute_agreement(
        self, best_rotation: FloatArray, other_rotations: list[FloatArray]
    ) -> float:
        """Return the highest agreement of `best_rotation` with one of `other_rotations`."""
        best_matches, *other_matches = (
            _find_best_targets(self.build_csls(rotation, _AGREEMENT_WORD_COUNT))[0]
            for rotation in (best_rotation, *other_rotations)
        )
        return compute_agreement(best_matches, other_matches)

    def reweight_mapping(self, rotation: FloatArray, word_count: int) -> FloatArray:
        """Return VecMap's re-weighted map, fitted to the first `word_count` words under `rotation`.

        The steps are whitening, rotation, re-weighting by cross-correlation, and de-whitening.
        The anchor's transform is folded into the result, so that its vectors stay unchanged.
        """
        csls = self.build_csls(rotation, word_count)
        forward, backward = _find_best_targets(csls)[0], _find_best_targets(csls.swap_sides())[0]
        anchor_rows, other_rows = np.hstack([merge_directions(forward, backward), self.seed_pairs])
        anchor, other = self.anchor[anchor_rows], self.other[other_rows]
        anchor_whitening, anchor_dewhitening = _compute_whitening(anchor)
        other_whitening, other_dewhitening = _compute_whitening(other)
        cross_correlation = anchor_whitening @ (anchor.T @ other) @ other_whitening
        left, singular_values, right = np.linalg.svd(cross_correlation)
        weights = singular_values**0.5
        anchor_map = anchor_whitening @ left * weights @ left.T @ anchor_dewhitening @ left
        other_map = other_whitening @ right.T * weights @ right @ other_dewhitening @ right.T
        matrix: FloatArray = other_map @ anchor_map.T
        return matrix

    @cached_property
    def _seed_cross_covariance(self) -> FloatArray:
        return self._compute_cross_covariance(self.seed_pairs)

    def _compute_cross_covariance(self, pairs: IntArray) -> FloatArray:
        cross_covariance: FloatArray = self.other[pairs[1]].T @ self.anchor[pairs[0]]
        return cross_covariance


def merge_directions(forward: IntArray, backward: IntArray) -> IntArray:
    """Return (2, pairs): each anchor word's `forward` match, then each other word's `backward`."""
    return np.hstack([[np.arange(len(forward)), forward], [backward, np.arange(len(backward))]])


def _find_best_targets(csls: CslsScorer) -> tuple[IntArray, float]:
    """Return the best target of each source, and the mean cosine of these pairs."""
    nearest = csls.find_nearest(1)
    ids, scores = nearest.ids[:, 0], nearest.scores[:, 0]
    return ids, float(np.mean(scores + csls.source_hubness + csls.target_hubness[ids]) / 2)


def _compute_whitening(rows: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the ZCA whitening matrix of `rows`, and its inverse."""
    eigenvalues, axes = np.linalg.eigh(rows.T @ rows)
    roots = eigenvalues.clip(min=1e-6 * max(1, eigenvalues[-1])) ** 0.5
    return axes / roots @ axes.T, axes * roots @ axes.T
