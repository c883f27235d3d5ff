"""Iterative linking of source words to target units, which learns the target's stems with them.

The source is the language with fewer word forms. A target unit is a word, the words that contain
a substring, or the forms of a name. A logistic regression combines the evidence for each link.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.csls import CslsScorer
from fewglot.dictionary.cooccurrence.links import LinkMatrix
from fewglot.dictionary.cooccurrence.refinement.evidence import VIEW_NAMES, EvidenceViews
from fewglot.dictionary.cooccurrence.refinement.matrices import (
    build_matrix,
    prune_values,
    replace_values,
)
from fewglot.dictionary.cooccurrence.refinement.substrings import find_shared_substrings
from fewglot.dictionary.cooccurrence.refinement.text import RunningText
from fewglot.dictionary.cooccurrence.refinement.units import PROPERTY_NAMES, UnitStatistics

_MIN_SOURCE_COUNT, _MIN_TARGET_COUNT = 5, 4
_MAX_SOURCE_WORDS, _MAX_NAMES, _TARGETS_PER_SOURCE = 1_500, 400, 3
_MIN_NAME_COUNT = 2
_MIN_PASSAGE_STRIDE, _MAX_PASSAGE_COUNT = 60, 2_800
_MAX_SMOOTHING_WEIGHT, _SMOOTHING_PSEUDOCOUNT = 0.5, 8
_VIEW_WEIGHTS = (1, 0.3, 0.5, 0.15, 0.1)
_KNOWN_LINK_WEIGHT, _FREQUENCY_GAP_PENALTY = 0.3, 0.04
_CANDIDATE_COUNT = 12
_INITIAL_KNOWN_WEIGHT = 0.7
_MOMENTUM = 0.1
_MIN_LINK = 0.003


class Candidates(NamedTuple):
    """Pairs of a row and a column, and the named features of each. All arrays are (pairs,)."""

    rows: IntArray
    columns: IntArray
    features: dict[str, FloatArray]


class UnitMatcher:
    """Links the frequent source words to target units. A link estimates their Dice coefficient."""

    def __init__(
        self,
        source: RunningText,
        target: RunningText,
        stem_similarity: sparse.csr_array,
        known_rates: LinkMatrix,
    ) -> None:
        """`stem_similarity` is (source words, source words).

        `known_rates`, (source words, target words), is P(source | target) by spelling or seeds.
        """
        self.source, self.target, self.known_rates = source, target, known_rates
        known_counts = known_rates @ target.counts
        is_known = np.minimum(source.counts, known_counts + 0.5) >= _MIN_NAME_COUNT
        names = np.flatnonzero(is_known)[:_MAX_NAMES]
        frequent = np.flatnonzero(source.counts >= _MIN_SOURCE_COUNT)[:_MAX_SOURCE_WORDS]
        self._name_count = len(names)
        self.source_ids = np.append(names, frequent[~np.isin(frequent, names)])
        """(sources,): the word of each row of the links. Names are first."""

        words = np.flatnonzero(target.counts >= _MIN_TARGET_COUNT - 1)
        substrings, letter_counts = find_shared_substrings(
            target.words, target.counts, _MIN_TARGET_COUNT
        )
        identity = sparse.eye_array(len(target.words), dtype=np.float32, format="csr")
        membership = sparse.vstack([known_rates[names], identity[words], substrings], format="csr")
        kinds = np.repeat([0, 1, 2], [len(names), len(words), len(letter_counts)])
        priorities = np.choose(kinds, [np.inf, 2, 1]) * (membership @ target.counts)
        unit_count = len(names) + _TARGETS_PER_SOURCE * len(frequent)
        selected = np.argsort(-priorities, kind="stable")[:unit_count]
        self._is_word = kinds[selected] == 1
        log_lengths = np.append(np.zeros(np.sum(kinds < 2)), np.log(letter_counts / 4))
        self._log_lengths = log_lengths[selected]
        form_counts = sparse.csr_array(membership[selected] * target.counts)
        self._top_form_fractions = form_counts.max(axis=1).toarray() / form_counts.sum(axis=1)

        weights = (_SMOOTHING_PSEUDOCOUNT / source.counts.clip(min=1)).clip(
            max=_MAX_SMOOTHING_WEIGHT
        )
        smoothing = sparse.eye_array(len(weights), dtype=np.float32) + stem_similarity * weights
        lengths = len(source.sentences.ids), len(target.sentences.ids)
        stride = max(
            _MIN_PASSAGE_STRIDE, max(lengths[0], lengths[0] / target.scale) / _MAX_PASSAGE_COUNT
        )
        target_stride = stride * lengths[1] * target.scale / lengths[0]
        self.views = EvidenceViews.from_statistics(
            UnitStatistics.from_text(source, sparse.csr_array(smoothing)[self.source_ids], stride),
            UnitStatistics.from_text(target, membership[selected], target_stride),
            stem_similarity[self.source_ids][:, self.source_ids],
            target.counts,
            target.scale,
        )
        self.known_links = self.convert_to_unit_links(known_rates)

    def initialize_links(self, first_rates: LinkMatrix) -> LinkMatrix:
        """Return the unit links of the known rates and of `first_rates`, which have one shape."""
        known_links = _INITIAL_KNOWN_WEIGHT * self.known_links
        return sparse.csr_array(known_links.maximum(self.convert_to_unit_links(first_rates)))

    def convert_to_unit_links(self, rates: LinkMatrix) -> LinkMatrix:
        """Return the Dice coefficients of the units, given P(source word | target word) `rates`."""
        target, scale = self.views.target, self.target.scale
        shared = sparse.csr_array(
            (rates[self.source_ids] * self.target.counts) @ target.membership.T
        )
        rows, columns = shared.tocoo().coords
        counts = self.source.counts[self.source_ids][rows], scale * target.counts[columns]
        dice = 2 * np.minimum(scale * shared.data, counts[0]) / (counts[0] + counts[1])
        return prune_values(replace_values(shared, dice), _MIN_LINK)

    def convert_to_word_links(self, links: LinkMatrix) -> LinkMatrix:
        """Return (source words, target words): a soft maximum over the `links` of their units."""
        pooled = sparse.coo_array(links.power(3) @ self.views.target.membership[: links.shape[1]])
        shape = len(self.source.words), len(self.target.words)
        values = np.cbrt(pooled.data).clip(max=1)
        return build_matrix(values, self.source_ids[pooled.row], pooled.col, shape)

    def find_candidates(
        self, links: LinkMatrix, fraction: float, rng: np.random.Generator
    ) -> Candidates:
        """Return the best pairs among the names and a `fraction` of the units, given `links`."""
        shape = [
            self._name_count + ceil(fraction * (size - self._name_count)) for size in links.shape
        ]
        source, target = self.views.source, self.views.target
        similarities = self.views.compute_similarities(links[: shape[0], : shape[1]], rng)
        source_logs = np.log(self.source.counts[self.source_ids[: shape[0]]])
        target_logs = np.log(target.counts[: shape[1]] * np.float32(self.target.scale))
        total = _KNOWN_LINK_WEIGHT * self.known_links[: shape[0], : shape[1]].toarray()
        total -= _FREQUENCY_GAP_PENALTY * np.abs(source_logs[:, None] - target_logs)
        for weight, similarity in zip(_VIEW_WEIGHTS, similarities, strict=True):
            total += weight * similarity
        source_maxima, target_maxima = total.max(axis=1), total.max(axis=0)
        best = CslsScorer(total, source_maxima, target_maxima).find_nearest(_CANDIDATE_COUNT).ids
        rows, columns = np.repeat(np.arange(shape[0]), best.shape[1]), best.ravel()

        log_ratios = source_logs[rows] - target_logs[columns]
        support = (
            np.minimum(source_logs[rows], target_logs[columns] - np.log(self.target.scale)) - 3
        )
        features = {
            "bias": np.ones(len(rows), np.float32),
            "support": support,
            "support_squared": support**2,
            "frequency_ratio": log_ratios,
            "frequency_gap": np.abs(log_ratios),
            "frequency_gap_by_support": np.abs(log_ratios) * support,
            "is_word": self._is_word[columns],
            "substring_length": self._log_lengths[columns],
            "top_form_fraction": self._top_form_fractions[columns],
            "other_sources": np.sqrt(self.views.sum_competing_rates(links, rows, columns)),
            "other_forms": np.sqrt((self.views.stem_similarity @ links)[rows, columns]),
            "known": self.known_links[rows, columns],
            "source_margin": 10 * (total[rows, columns] - source_maxima[rows]),
            "target_margin": 10 * (total[rows, columns] - target_maxima[columns]),
        }
        for name, similarity in zip(VIEW_NAMES, similarities, strict=True):
            values = 10 * similarity[rows, columns]
            maxima = 10 * similarity.max(axis=1)[rows], 10 * similarity.max(axis=0)[columns]
            features |= {
                name: values,
                f"{name}_source_max": maxima[0],
                f"{name}_target_max": maxima[1],
                f"{name}_by_support": (2 * values - sum(maxima)) * support,
            }
        sums = source.properties[:, rows] + target.properties[:, columns]
        gaps = np.abs(source.properties[:, rows] - target.properties[:, columns])
        features |= {f"{name}_gap": gap for name, gap in zip(PROPERTY_NAMES, gaps, strict=True)}
        features["topicality"] = sums[PROPERTY_NAMES.index("topicality")]
        features["capitals"] = sums[PROPERTY_NAMES.index("capitals")]
        return Candidates(rows, columns, features)

    def update_links(
        self, links: LinkMatrix, candidates: Candidates, probabilities: FloatArray
    ) -> LinkMatrix:
        """Return `links` moved towards the `probabilities` of `candidates`."""
        new_links = build_matrix(probabilities, candidates.rows, candidates.columns, links.shape)
        return prune_values(_MOMENTUM * links + (1 - _MOMENTUM) * new_links, _MIN_LINK)
