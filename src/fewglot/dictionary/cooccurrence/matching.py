"""Matching the frequent words of two languages by self-learning on their context profiles.

Given links between some words, any two words can be compared by their co-occurrence with the
linked words. The best matches become the new links, and the vocabulary grows in stages.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.csls import CslsScorer
from fewglot.data.vectors import normalize_rows
from fewglot.dictionary.checks import compute_agreement
from fewglot.dictionary.cooccurrence.links import (
    SHARP_WEIGHTING,
    SOFT_WEIGHTING,
    LinkMatrix,
    LinkWeighting,
)

SEARCH_WORD_COUNT = 400
_INITIAL_WORD_COUNT = 100
_SEARCH_STAGES = ((_INITIAL_WORD_COUNT, 20), (200, 16), (SEARCH_WORD_COUNT, 8))
"""(word count, iterations). The best third of the restarts advances to the next stage."""
_GROWTH_STAGES = ((400, 4), (800, 5), (1400, 2))
_CSLS_NEIGHBOUR_COUNT = 3
_NOISE_SCALE = 0.1
_MAX_ATTEMPTS = 3
_EARLY_STOPPING_AGREEMENT = 0.4


class RestartResult(NamedTuple):
    """The links that one restart converged to, and their objective value."""

    links: LinkMatrix
    score: float
    """The mean similarity of words to their best matches, summed over both directions."""


@dataclass(frozen=True)
class ContextMatcher:
    """Induces links between the context words of the anchor and one other language."""

    anchor: FloatArray
    """(context words, context words): profiles, by descending frequency."""
    other: FloatArray
    priors: sparse.csr_array
    """(anchor words, other words): spelling and seed scores, added to the context similarity."""
    _dense_priors: dict[int, FloatArray] = field(default_factory=dict)

    def search_links(
        self,
        restart_count: int,
        split_profiles: Sequence[tuple[FloatArray, FloatArray]],
        rng: np.random.Generator,
    ) -> tuple[LinkMatrix, float]:
        """Return the best links of `restart_count` restarts, and their agreement with the others.

        `split_profiles` has the (anchor, other) profiles of each corpus half. Restarts are compared
        on different halves and without priors, so that neither chance nor cognates make them agree.
        A low agreement triggers a retry, to distinguish a poor initialization from poor data.
        """
        results: list[RestartResult] = []
        for _ in range(_MAX_ATTEMPTS):
            results += self._run_successive_halving(restart_count, rng)
            results.sort(key=lambda result: -result.score)
            best_matches = _find_best_matches(*split_profiles[0], results[0].links)
            other_matches = (
                _find_best_matches(*split_profiles[1], result.links) for result in results[1:]
            )
            agreement = compute_agreement(best_matches, other_matches)
            if agreement >= _EARLY_STOPPING_AGREEMENT:
                break
        return results[0].links, agreement

    def extend_links(self, links: LinkMatrix) -> LinkMatrix:
        """Extend `links` between the most frequent words to all context words."""
        final_stage = max(len(self.anchor), len(self.other)), 1
        for word_count, iteration_count in (*_GROWTH_STAGES, final_stage):
            for _ in range(iteration_count):
                links = _build_links(self._compute_similarity(links, word_count), SHARP_WEIGHTING)
        return links

    def _run_successive_halving(
        self, restart_count: int, rng: np.random.Generator
    ) -> list[RestartResult]:
        initial_links = []
        if self.priors.nnz:
            initial_links = [_select_strongest_priors(self.priors)] * (restart_count // 4)
        random_count = restart_count - len(initial_links)
        initial_links += [self._initialize_from_sorted_profiles(rng) for _ in range(random_count)]
        for stage in _SEARCH_STAGES:
            results = [self._anneal_links(links, *stage, rng) for links in initial_links]
            results.sort(key=lambda result: -result.score)
            initial_links = [result.links for result in results[: max(2, len(results) // 3)]]
        return results

    def _anneal_links(
        self, links: LinkMatrix, word_count: int, iteration_count: int, rng: np.random.Generator
    ) -> RestartResult:
        """Run self-learning from `links`, with Gaussian noise that decays linearly to 0."""
        initial_noise = _NOISE_SCALE * _INITIAL_WORD_COUNT / word_count
        for noise_scale in np.linspace(initial_noise, 0, iteration_count).tolist():
            similarity = self._compute_similarity(links, word_count)
            noise = noise_scale * rng.standard_normal(similarity.shape, np.float32)
            links = _build_links(similarity + noise, SOFT_WEIGHTING)
        score = float(similarity.max(axis=0).mean() + similarity.max(axis=1).mean())
        return RestartResult(links, score)

    def _compute_similarity(self, links: LinkMatrix, word_count: int) -> FloatArray:
        if word_count not in self._dense_priors:
            self._dense_priors[word_count] = self.priors[:word_count, :word_count].toarray()
        similarity = _compare_profiles(self.anchor[:word_count], self.other[:word_count], links)
        return similarity + self._dense_priors[word_count]

    def _initialize_from_sorted_profiles(self, rng: np.random.Generator) -> LinkMatrix:
        """Link words by sorted profile and frequency rank, which needs no common script."""
        size = min(_INITIAL_WORD_COUNT, len(self.anchor), len(self.other))
        anchor, other = (np.sort(side[:size, :size]) for side in (self.anchor, self.other))
        anchor, other = (normalize_rows(side - side.mean(axis=0)) for side in (anchor, other))
        log_ranks = np.log(np.arange(size, dtype=np.float32) + 3)
        similarity = anchor @ other.T - np.abs(log_ranks[:, None] - log_ranks)
        noise = _NOISE_SCALE * rng.standard_normal(similarity.shape, np.float32)
        return _build_links(similarity + noise, SHARP_WEIGHTING)


def measure_split_agreement(
    links: LinkMatrix, split_profiles: Sequence[tuple[FloatArray, FloatArray]]
) -> float:
    """Return the agreement of the matches that `links` imply in the two halves of the corpora."""
    first, second = (
        _find_best_matches(anchor, other, links[: len(anchor), : len(other)])
        for anchor, other in split_profiles
    )
    return compute_agreement(first, [second])


def _compare_profiles(anchor: FloatArray, other: FloatArray, links: LinkMatrix) -> FloatArray:
    """Return (anchor words, other words): the similarity of profiles over the linked contexts."""
    anchor = _standardize_rows(anchor[:, : links.shape[0]], links.sum(axis=1))
    other = _standardize_rows(other[:, : links.shape[1]], links.sum(axis=0))
    similarity: FloatArray = anchor @ (links @ other.T)
    return similarity


def _standardize_rows(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """Normalize, centre and renormalize `rows`, under the norm with the column `weights`."""

    def normalize_weighted(matrix: FloatArray) -> FloatArray:
        scaled: FloatArray = matrix / np.sqrt(np.square(matrix) @ weights).clip(min=1e-9)[:, None]
        return scaled

    scaled = normalize_weighted(rows)
    scaled -= scaled.mean(axis=0)
    return normalize_weighted(scaled)


def _build_links(similarity: FloatArray, weighting: LinkWeighting) -> LinkMatrix:
    csls, k = CslsScorer.from_similarity(similarity, _CSLS_NEIGHBOUR_COUNT), weighting.match_count
    return weighting.build_links(csls.find_nearest(k), csls.swap_sides().find_nearest(k))


def _find_best_matches(anchor: FloatArray, other: FloatArray, links: LinkMatrix) -> IntArray:
    similarity = _compare_profiles(anchor, other, links)
    return CslsScorer.from_similarity(similarity, _CSLS_NEIGHBOUR_COUNT).find_nearest(1).ids[:, 0]


def _select_strongest_priors(priors: sparse.csr_array) -> LinkMatrix:
    """Return the seed pairs or, without any, the pairs with the highest spelling similarity."""
    return sparse.csr_array(priors.multiply(priors >= 0.7 * priors.max()))
