"""Similarities between source and target units, given soft links between other units.

Each view excludes a source word's own links. Otherwise a wrong link would confirm itself.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.vectors import normalize_rows
from fewglot.dictionary.cooccurrence.links import LinkMatrix
from fewglot.dictionary.cooccurrence.refinement.matrices import (
    get_row_indices,
    prune_values,
    replace_values,
    scale_rows,
)
from fewglot.dictionary.cooccurrence.refinement.units import UnitStatistics, compute_profiles

VIEW_NAMES = ("window", "order", "passage", "syntactic", "semantic")
_CONTEXT_COUNT = 600
_FORM_WEIGHT = 0.5
_MIN_OWN_FRACTION = 0.15
_FOLD_COUNT = 4
_PASSAGE_SHARPNESS = 2.5
_RIDGE_PENALTY = 2
_MIN_REGRESSION_LINK = 0.01


@dataclass(frozen=True)
class EvidenceViews:
    """Compares the source words with the target units."""

    source: UnitStatistics
    target: UnitStatistics
    target_scale: float
    stem_similarity: sparse.csr_array
    forms: sparse.csr_array
    """(sources, sources): 1 on the diagonal, and less between two forms of one word."""
    overlap: sparse.csr_array
    """(targets, targets): the fraction of the row's occurrences that belong to the column."""
    source_occurrences: FloatArray
    """(passages, sources)"""
    target_occurrences: sparse.csr_array
    """(targets, passages), with rows of unit variance."""

    @classmethod
    def from_statistics(
        cls,
        source: UnitStatistics,
        target: UnitStatistics,
        stem_similarity: sparse.csr_array,
        target_word_counts: FloatArray,
        target_scale: float,
    ) -> Self:
        """`stem_similarity` is (sources, sources). `target_scale` is that of `RunningText`."""
        identity = sparse.eye_array(len(source.counts), dtype=np.float32)
        forms = sparse.csr_array(identity + _FORM_WEIGHT * stem_similarity)
        shared = target.membership @ scale_rows(target.membership.T.tocsr(), target_word_counts)
        overlap = prune_values(scale_rows(shared, 1 / target.counts), 0.05)
        occurrences = np.sqrt(target.passages)
        occurrences /= np.sqrt(len(occurrences) * occurrences.var(axis=0) + 0.1)
        source_occurrences = np.sqrt(source.passages @ forms)
        return cls(
            source,
            target,
            target_scale,
            stem_similarity,
            forms,
            overlap,
            source_occurrences,
            sparse.csr_array(occurrences.T),
        )

    def compute_similarities(self, links: LinkMatrix, rng: np.random.Generator) -> list[FloatArray]:
        """Return a (sources, targets) matrix for each of `VIEW_NAMES`, given `links`.

        `links` may cover only the first sources and targets, and then so does the result.
        """
        source_count, target_count = links.shape
        forms = self.forms[:source_count, :source_count]
        translation = forms @ self.compute_translation_rates(links)
        counts = self.source.counts[:source_count]
        linked_counts = translation @ self.target.counts[:target_count] * self.target_scale
        coverage = (linked_counts / (forms @ counts)).clip(max=1)
        contexts = np.argsort(-coverage * counts**0.3)[:_CONTEXT_COUNT]
        forms, translation = forms[contexts], translation[contexts]
        return [
            *self._compare_windows(forms, translation),
            self._compare_passages(forms, translation, contexts, coverage[contexts], rng),
            *self._regress_profiles(links),
        ]

    def compute_translation_rates(self, links: LinkMatrix) -> sparse.csr_array:
        """Return (sources, targets): the probability that a target token translates the source."""
        source_counts = self.source.counts[: links.shape[0]]
        target_counts = self.target.counts[: links.shape[1]] * self.target_scale
        count_ratios = source_counts[get_row_indices(links)] / target_counts[links.indices]
        rates = replace_values(links, (links.data * (1 + count_ratios) / 2).clip(max=1))
        # The units of one stem overlap, so their links to a source do not add up.
        max_counts = source_counts * np.sqrt(links.power(2).sum(axis=1)).clip(max=0.8) * 1.25
        return scale_rows(rates, (max_counts / (rates @ target_counts + 1e-6)).clip(max=1))

    def sum_competing_rates(
        self, links: LinkMatrix, rows: IntArray, columns: IntArray
    ) -> FloatArray:
        """Return (pairs,): the rate at which each column translates stems other than the row's."""
        rates = sparse.csr_array(self.compute_translation_rates(links) @ self.overlap.T)
        own_rates = (self.forms > 0.1) @ rates
        competing: FloatArray = rates.sum(axis=0)[columns] - own_rates[rows, columns]
        return competing.clip(min=0)

    def _compare_windows(
        self, forms: sparse.csr_array, translation: sparse.csr_array
    ) -> list[FloatArray]:
        """Compare the linked words in the window: regardless of their side, then by side."""
        target_count, profiles = translation.shape[1], []
        is_own_target = self.overlap[:target_count, :target_count] @ translation.T
        for units, contexts, own in (
            (self.source, forms, forms.T),
            (self.target, translation, is_own_target),
        ):
            counts = units.preceding[: contexts.shape[1], : contexts.shape[1]]
            left, right = (np.ascontiguousarray((contexts @ side).T) for side in (counts.T, counts))
            is_own = own.toarray() > _MIN_OWN_FRACTION
            directional = [compute_profiles(side, is_own, 0.2) for side in (left, right)]
            profiles.append((compute_profiles(left + right, is_own), np.hstack(directional)))
        return [source @ target.T for source, target in zip(*profiles, strict=True)]

    def _compare_passages(
        self,
        forms: sparse.csr_array,
        translation: sparse.csr_array,
        contexts: IntArray,
        coverage: FloatArray,
        rng: np.random.Generator,
    ) -> FloatArray:
        """Correlate a target unit's passages with the source words of the most similar passages.

        Passages are matched by content. For each fold of source words, the other folds match them.
        """
        source_count, target_count = forms.shape[1], translation.shape[1]
        source = _embed_passages(self.source.passages[:, :source_count] @ forms.T, coverage)
        target = _embed_passages(self.target.passages[:, :target_count] @ translation.T, None)
        _, stems = connected_components(self.forms[:source_count, :source_count] > 0.15)
        folds = rng.integers(_FOLD_COUNT, size=source_count)[stems]
        expected = np.empty((len(target), source_count), np.float32)
        for fold in range(_FOLD_COUNT):
            is_used = folds[contexts] != fold
            similarity = target[:, is_used] @ source[:, is_used].T
            similarity *= _PASSAGE_SHARPNESS / (similarity[::5].std() + 1e-6)
            weights = np.exp(similarity.clip(-20, 30, out=similarity), out=similarity)
            # Sinkhorn scaling keeps one passage from matching all others.
            scales = np.ones(len(source), np.float32)
            for _ in range(2):
                scales = 1 / (1 / (weights @ scales) @ weights)
            columns = np.flatnonzero(folds == fold)
            occurrences = self.source_occurrences[:, columns] * scales[:, None]
            expected[:, columns] = weights @ occurrences / (weights @ scales)[:, None]
        expected -= expected.mean(axis=0)
        expected /= np.linalg.norm(expected, axis=0) + 1e-6
        return np.ascontiguousarray((self.target_occurrences[:target_count] @ expected).T)

    def _regress_profiles(self, links: LinkMatrix) -> list[FloatArray]:
        """Predict each source's target profile from the links of similar sources.

        This needs no link between the contexts, so it also uses particles and affixes.
        """
        source_count, target_count = links.shape
        weights = np.sqrt(links.max(axis=1).toarray())
        is_linked = weights**2 > _MIN_REGRESSION_LINK
        rows, similarities = np.flatnonzero(is_linked), []
        is_own = self.forms[:source_count][:, rows].toarray() > 0.2
        for source, target in (
            (self.source.syntactic_profiles, self.target.syntactic_profiles),
            (self.source.semantic_profiles, self.target.semantic_profiles),
        ):
            kernel = source[:source_count] @ source[rows].T * weights[rows]
            ridge = _RIDGE_PENALTY * np.eye(len(rows), dtype=np.float32)
            inverse = np.linalg.inv(kernel[rows] * weights[rows, None] + ridge)
            coefficients = kernel @ inverse
            # Up to a factor, the leave-one-out coefficients are the negated rows of the inverse.
            coefficients[rows] = -inverse
            coefficients[is_own] = 0
            linked = normalize_rows(links[rows].power(2) @ target[:target_count])
            linked -= linked.sum(axis=0) / max(1, len(rows))
            predicted = normalize_rows(coefficients @ (linked * weights[rows, None]))
            similarities.append(predicted @ target[:target_count].T)
        return similarities


def _embed_passages(counts: FloatArray, coverage: FloatArray | None) -> FloatArray:
    """Return the variance-stabilized residuals of `counts`, (passages, contexts)."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / (counts.sum() + 1e-6))
    residuals: FloatArray = np.sqrt(counts + 0.02) - np.sqrt(expected + 0.02)
    residuals -= residuals.mean(axis=0)
    if coverage is not None:
        residuals *= np.sqrt(coverage)
    norms = np.vecdot(residuals, residuals)
    residuals /= np.sqrt(norms + norms.mean() + 1e-9)[:, None]
    return residuals
