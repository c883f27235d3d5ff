"""Word embeddings, and the aligned multilingual embeddings that the jobs exchange."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.csls import CslsScorer, NearestNeighbours
from fewglot.data.vocabulary import Vocabulary


@dataclass(frozen=True)
class WordVectors:
    """One embedding vector for each word of `vocabulary`."""

    vocabulary: Vocabulary
    matrix: FloatArray
    """(words, dimensions). Once aligned, the rows have unit length."""

    def __post_init__(self) -> None:
        if len(self.vocabulary) != len(self.matrix):
            raise ValueError(f"{len(self.vocabulary)} words have {len(self.matrix)} vectors")

    @property
    def dimensions(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def digest(self) -> str:
        """The SHA-256 checksum of the words and their vectors."""
        digest = hashlib.sha256("\n".join(self.vocabulary.words).encode())
        digest.update(self.matrix.data)
        return digest.hexdigest()

    def build_summary(self) -> dict[str, int | str]:
        """Return the word count, dimension count and digest, for the model metadata."""
        return {"words": len(self.matrix), "dimensions": self.dimensions, "digest": self.digest}

    def iterate_rows(self) -> Iterator[tuple[str, FloatArray]]:
        """Yield each word with its (dimensions,) vector."""
        return zip(self.vocabulary.words, self.matrix, strict=True)

    def take_most_frequent(self, count: int) -> WordVectors:
        """Return the `count` most frequent words with their vectors."""
        return WordVectors(self.vocabulary.take_most_frequent(count), self.matrix[:count])

    def select_rows(self, indices: Sequence[int]) -> WordVectors:
        """Return the words at `indices` with their vectors."""
        return WordVectors(self.vocabulary.select_rows(indices), self.matrix[list(indices)])

    def build_csls(self, targets: WordVectors) -> CslsScorer:
        """Return a CSLS scorer from these words to `targets`, which are in the same space."""
        return CslsScorer.from_vectors(self.matrix, targets.matrix)

    def __str__(self) -> str:
        return f"{len(self.matrix):,} vectors of {self.dimensions} dimensions"


type AlignedVectors = dict[str, WordVectors]
"""Each language's vectors in one shared space, the anchor language first."""


class BilingualDictionary(Protocol):
    """The interface of an alignment that a translator depends on."""

    @property
    def vectors(self) -> AlignedVectors: ...

    def find_candidates(
        self, direction: tuple[str, str], rows: IntArray, top: int
    ) -> NearestNeighbours:
        """Return (rows, at most `top`) target indices and confidences for the source `rows`.

        `direction` is (source language, target language). The id -1 is padding.
        """


def normalize_rows(matrix: FloatArray) -> FloatArray:
    """Return the (rows, dimensions) `matrix` with each row scaled to unit L2 norm."""
    normalized: FloatArray = matrix / np.sqrt(np.vecdot(matrix, matrix)).clip(min=1e-9)[:, None]
    return normalized
