"""The aligner's output: the sparse word links of a whole corpus."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.word_alignment.indexing import combine_ids, factorize_keys
from fewglot.word_alignment.tokenized import TokenizedText

MIN_LINK_PROBABILITY = 0.05
"""Less probable links are omitted. A final link that only a rule adds has this probability."""


@dataclass(frozen=True)
class CorpusLinks:
    """Links as parallel (links,) arrays, sorted by sentence, source position, target position.

    A token may have several links or none. Positions start at 0 in each sentence.
    """

    sentence_count: int
    sentence_indices: IntArray
    source_positions: IntArray
    target_positions: IntArray
    probabilities: FloatArray
    is_final: NDArray[np.bool_]
    """Whether the link is in the symmetrised alignment, rather than only a candidate."""

    @classmethod
    def from_unsorted(cls, sentence_count: int, columns: Sequence[NDArray[np.generic]]) -> Self:
        """Build the links from the five (links,) `columns`, in the order of the fields."""
        order = np.lexsort(tuple(columns[2::-1]))
        sentences, sources, targets, probabilities, is_final = (c[order] for c in columns)
        return cls(
            sentence_count,
            sentences.astype(np.int32, copy=False),
            sources.astype(np.int32, copy=False),
            targets.astype(np.int32, copy=False),
            probabilities.astype(np.float32, copy=False),
            is_final.astype(np.bool_, copy=False),
        )

    @classmethod
    def from_token_indices(
        cls,
        sources: RaggedIds,
        targets: RaggedIds,
        candidates: IntArray,
        probabilities: FloatArray,
        final_links: IntArray,
    ) -> Self:
        """Merge `candidates` and `final_links`, both (2, links) indices into the flat token ids.

        A final link that is no candidate gets `MIN_LINK_PROBABILITY`.
        """
        tokens = np.concatenate([candidates, final_links], axis=1)
        keys, indices = factorize_keys(combine_ids(tokens[0], tokens[1], len(targets.ids)))
        merged_probabilities = np.full(len(keys), MIN_LINK_PROBABILITY, np.float32)
        merged_probabilities[indices[: len(probabilities)]] = probabilities
        is_final = np.zeros(len(keys), bool)
        is_final[indices[len(probabilities) :]] = True
        source_tokens, target_tokens = np.divmod(keys, len(targets.ids))
        rows = sources.compute_row_indices()[source_tokens]
        positions = source_tokens - sources.offsets[rows], target_tokens - targets.offsets[rows]
        rows, source_positions, target_positions = (a.astype(np.int32) for a in (rows, *positions))
        return cls(
            len(sources), rows, source_positions, target_positions, merged_probabilities, is_final
        )

    @classmethod
    def from_chunks(cls, chunks: Iterable[Self]) -> Self:
        """Concatenate the links of consecutive `chunks` of sentences. There is at least one."""
        sentence_count, rows = 0, []
        for chunk in chunks:
            positions = chunk.source_positions, chunk.target_positions
            indices = chunk.sentence_indices + sentence_count
            rows.append((indices, *positions, chunk.probabilities, chunk.is_final))
            sentence_count += chunk.sentence_count
        return cls(sentence_count, *map(np.concatenate, zip(*rows, strict=True)))

    def __len__(self) -> int:
        return len(self.probabilities)

    def select_links(self, mask: NDArray[np.bool_]) -> Self:
        """Return the links whose entry in the (links,) `mask` is true."""
        return type(self)(
            self.sentence_count,
            self.sentence_indices[mask],
            self.source_positions[mask],
            self.target_positions[mask],
            self.probabilities[mask],
            self.is_final[mask],
        )

    def select_final(self) -> Self:
        """Return the symmetrised alignment."""
        return self.select_links(self.is_final)

    def swap_languages(self) -> Self:
        """Return the same links with source and target exchanged."""
        positions = self.target_positions, self.source_positions
        columns = self.sentence_indices, *positions, self.probabilities, self.is_final
        return self.from_unsorted(self.sentence_count, columns)

    def iterate_sentences(self) -> Iterator[list[tuple[int, int, float]]]:
        """Yield each sentence's (source position, target position, probability) triples."""
        offsets = np.searchsorted(self.sentence_indices, np.arange(self.sentence_count + 1))
        columns = self.source_positions, self.target_positions, self.probabilities
        for start, stop in pairwise(offsets.tolist()):
            yield list(zip(*(column[start:stop].tolist() for column in columns), strict=True))

    def compute_token_indices(
        self, source: TokenizedText, target: TokenizedText
    ) -> tuple[IntArray, IntArray]:
        """Return two (links,) arrays: indices into the flat token ids of `source` and `target`."""
        return (
            source.sentences.offsets[self.sentence_indices] + self.source_positions,
            target.sentences.offsets[self.sentence_indices] + self.target_positions,
        )

    def count_word_pairs(
        self, source: TokenizedText, target: TokenizedText, *, weighted: bool = True
    ) -> sparse.csr_array[np.float32]:
        """Return (source words, target words): the link count of each pair of words.

        A link counts by its probability if `weighted`, and otherwise as 1.
        """
        source_tokens, target_tokens = self.compute_token_indices(source, target)
        word_ids = source.sentences.ids[source_tokens], target.sentences.ids[target_tokens]
        weights = self.probabilities if weighted else np.ones_like(self.probabilities)
        return sparse.csr_array((weights, word_ids), shape=(len(source.words), len(target.words)))
