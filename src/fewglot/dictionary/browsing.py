"""Browsing an alignment: prefix completion, and a 2-D projection of nearest neighbours."""

from typing import NamedTuple

import numpy as np

from fewglot.data.vectors import AlignedVectors
from fewglot.data.vocabulary import Vocabulary
from fewglot.text.privacy import is_private
from fewglot.text.tokenization import is_headword, strip_diacritics

_MAX_NEIGHBOUR_RANK = 20_000
"""Words of a higher frequency rank have noisy vectors and would dominate the neighbours."""


class Neighbour(NamedTuple):
    """A word, its cosine similarity to the query, and its plot coordinates from -1 to 1."""

    word: str
    language: str
    similarity: float
    x: float
    y: float


class PrefixIndex:
    """Prefix search over one language's words that ignores case and diacritics."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._fold_case = vocabulary.fold_case
        words = filter(is_public_headword, vocabulary.words)
        self._words = [(strip_diacritics(self._fold_case(word)), word) for word in words]

    def find_completions(self, prefix: str, count: int) -> list[str]:
        """Return up to `count` words that start with `prefix`: exact matches, then by frequency."""
        query = strip_diacritics(self._fold_case(prefix))
        matches = [(key, word) for key, word in self._words if query and key.startswith(query)]
        return [word for _, word in sorted(matches, key=lambda match: match[0] != query)[:count]]


def is_public_headword(word: str) -> bool:
    """Return whether `word` may be listed. Alignments up to version 0.4.0 contain private words."""
    return is_headword(word) and not is_private(word)


def project_neighbours(
    vectors: AlignedVectors, language: str, row: int, count: int
) -> list[Neighbour]:
    """Return the word at `row` of `language`, then its `count` nearest words in each language.

    The coordinates are the first two principal components (PCA) of the returned words.
    """
    query, selected = vectors[language].matrix[row], [(language, row)]
    for name, language_vectors in vectors.items():
        words = language_vectors.vocabulary.words
        nearest = np.argsort(-(language_vectors.matrix[:_MAX_NEIGHBOUR_RANK] @ query))[: 3 * count]
        candidates = [i for i in nearest.tolist() if (name, i) != selected[0]]
        selected += [(name, i) for i in candidates if is_public_headword(words[i])][:count]
    points = np.stack([vectors[name].matrix[i] for name, i in selected])
    left, singular_values, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    components = np.pad(left * singular_values, ((0, 0), (0, 2)))[:, :2]
    coordinates = 2 * (components - components.min(axis=0)) / (np.ptp(components, 0) + 1e-9) - 1
    table = np.column_stack([points @ query, coordinates]).astype(float).round(4).tolist()
    return [
        Neighbour(vectors[name].vocabulary.words[i], name, *values)
        for (name, i), values in zip(selected, table, strict=True)
    ]
