"""The shared vector space: PCA of the anchor's profiles, transferred to the other languages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fewglot.data.arrays import FloatArray
from fewglot.data.vectors import normalize_rows
from fewglot.dictionary.cooccurrence.contexts import ContextProfiles
from fewglot.dictionary.cooccurrence.links import LinkMatrix

_WHITENING_EXPONENT = 0.17
_RIDGE_PENALTY = 12


@dataclass(frozen=True)
class Projection:
    """The linear map from one language's context profiles to the shared space."""

    contexts: ContextProfiles
    axes: list[FloatArray]
    """For each view, (contexts, view dimensions)."""
    correction: FloatArray | None = None
    """(dimensions, dimensions): a ridge regression onto the anchor's vectors."""

    @classmethod
    def from_anchor(cls, contexts: ContextProfiles, dimensions: int) -> Self:
        """Fit principal axes to the anchor's `contexts`, dividing `dimensions` among the views."""
        sizes = (max(1, int(dimensions * view.dimension_fraction)) for view in contexts.views)
        axes = map(_compute_principal_axes, contexts.frequent_profiles, sizes, strict=True)
        return cls(contexts, list(axes))

    def transfer_to_language(self, contexts: ContextProfiles, links: LinkMatrix) -> Self:
        """Return the projection of another language's `contexts`, given `links` from the anchor."""
        axes = [
            _transfer_axes(anchor_axes, links[: len(anchor_axes), : view.context_count])
            for anchor_axes, view in zip(self.axes, contexts.views, strict=True)
        ]
        uncorrected = type(self)(contexts, axes)
        correction = _fit_ridge_regression(
            uncorrected.project_frequent_words(), self.project_frequent_words(), links
        )
        return replace(uncorrected, correction=correction)

    def project_frequent_words(self) -> FloatArray:
        """Return the unit vectors of the context words: (context words, dimensions)."""
        return self._project_profiles(self.contexts.frequent_profiles)

    def project_all_words(self) -> FloatArray:
        """Return the unit vectors of the whole vocabulary: (words, dimensions)."""
        return self.contexts.compute_vectors(self._project_profiles)

    def _project_profiles(self, profiles: Sequence[FloatArray]) -> FloatArray:
        view_vectors = []
        views = zip(self.contexts.views, self.contexts.frequent_profiles, strict=True)
        for (view, frequent_profiles), rows, axes in zip(views, profiles, self.axes, strict=True):
            centre = frequent_profiles[: len(axes)].mean(axis=0) @ axes
            view_vectors.append(view.weight**0.5 * normalize_rows(rows @ axes - centre))
        vectors = np.hstack(view_vectors)
        return normalize_rows(vectors if self.correction is None else vectors @ self.correction)


def _compute_principal_axes(profiles: FloatArray, dimensions: int) -> FloatArray:
    """Return the partly whitened principal axes of the context words: (contexts, dimensions)."""
    frequent_profiles = profiles[: profiles.shape[1]]
    centred = normalize_rows(frequent_profiles - frequent_profiles.mean(axis=0))
    scatter = centred.T @ centred
    # Subspace iteration: a full eigendecomposition would take longer than the whole alignment.
    basis = scatter[:, : dimensions + 64]
    for _ in range(2):
        basis = np.linalg.qr(scatter @ basis).Q
    variances, rotation = np.linalg.eigh(basis.T @ scatter @ basis)
    axes: FloatArray = basis @ rotation * variances.clip(min=1e-3) ** -_WHITENING_EXPONENT
    return axes[:, ::-1][:, :dimensions].copy()


def _transfer_axes(axes: FloatArray, links: LinkMatrix) -> FloatArray:
    """Map the anchor's `axes` to the other language's contexts, by degree-normalized `links`."""
    anchor_scales, other_scales = (links.sum(axis=axis).clip(min=1) ** -0.5 for axis in (1, 0))
    other_axes: FloatArray = other_scales[:, None] * (links.T @ (anchor_scales[:, None] * axes))
    return other_axes


def _fit_ridge_regression(other: FloatArray, anchor: FloatArray, links: LinkMatrix) -> FloatArray:
    """Return the map from `other` to its linked `anchor` rows, regularised towards the identity."""
    link_totals = links.sum(axis=0).clip(min=1e-6)[:, None]
    weighted = other * link_totals.clip(max=2)
    ridge = _RIDGE_PENALTY * np.eye(other.shape[1], dtype=np.float32)
    targets = links.T @ anchor / link_totals
    matrix: FloatArray = np.linalg.solve(weighted.T @ other + ridge, weighted.T @ targets + ridge)
    return matrix
