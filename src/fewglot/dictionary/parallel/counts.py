"""Counts of the links between the words and phrases of two languages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.dictionary.parallel.corpus import TextPair, iterate_row_chunks
from fewglot.dictionary.parallel.phrases import MAX_PHRASE_LENGTH, PhraseInventory
from fewglot.word_alignment.links import CorpusLinks
from fewglot.word_alignment.phrases import extract_phrase_spans

_MIN_PHRASE_LINK_PROBABILITY = 0.3


class _LinkEnds(NamedTuple):
    """One language's side of some links, as (links,) arrays."""

    term_ids: IntArray
    starts: IntArray
    """Indices into the flat token ids."""
    lengths: IntArray

    def prepend_words(self, sentences: RaggedIds, tokens: IntArray) -> Self:
        """Return the single words at the indices `tokens` of `sentences`, then these ends."""
        return type(self)(
            np.append(sentences.ids[tokens], self.term_ids),
            np.append(tokens, self.starts),
            np.pad(self.lengths, (len(tokens), 0), constant_values=1),
        )


@dataclass
class LinkCounts:
    """The statistics of one language pair. Matrices are (source terms, target terms)."""

    expected: sparse.csr_array
    """The sum of the link probabilities."""
    observed: sparse.csr_array
    """The number of final links."""
    source_contexts: sparse.csr_array
    """Like `expected`, but links whose source has the same neighbouring words count once."""
    target_contexts: sparse.csr_array
    source_counts: IntArray
    """(source terms,): the number of occurrences."""
    target_counts: IntArray

    @classmethod
    def from_links(
        cls, links: CorpusLinks, pair: TextPair, inventories: Sequence[PhraseInventory]
    ) -> Self:
        """Count the `links` of `pair`, between the terms of the two `inventories`."""
        shape = inventories[0].term_count, inventories[1].term_count
        empty = sparse.csr_array(shape, dtype=np.float32)
        counts = cls(empty, empty, empty, empty, *(np.zeros(size, np.int64) for size in shape))
        for rows in iterate_row_chunks(len(pair.source)):
            chunk = slice(
                *np.searchsorted(links.sentence_indices, np.int32([rows[0], rows[-1] + 1]))
            )
            chunk_links = CorpusLinks(
                len(rows),
                links.sentence_indices[chunk] - rows[0],
                links.source_positions[chunk],
                links.target_positions[chunk],
                links.probabilities[chunk],
                links.is_final[chunk],
            )
            counts._add_links(chunk_links, pair.select_rows(rows), inventories)
        return counts

    def swap_languages(self) -> Self:
        """Return the statistics of the opposite direction."""
        return type(self)(
            self.expected.T.tocsr(),
            self.observed.T.tocsr(),
            self.target_contexts.T.tocsr(),
            self.source_contexts.T.tocsr(),
            self.target_counts,
            self.source_counts,
        )

    def _add_links(
        self, links: CorpusLinks, pair: TextPair, inventories: Sequence[PhraseInventory]
    ) -> None:
        terms = [inventories[side].find_terms(text.sentences) for side, text in enumerate(pair)]
        for counts, term_ids in zip((self.source_counts, self.target_counts), terms, strict=True):
            counts += np.bincount(term_ids[term_ids >= 0], minlength=len(counts))
        phrase_ends = _find_phrase_links(links, pair, terms)
        sources, targets = (
            phrase_ends[side].prepend_words(pair[side].sentences, tokens)
            for side, tokens in enumerate(links.compute_token_indices(*pair))
        )
        ones = np.ones(len(phrase_ends[0].starts), np.float32)
        probabilities = np.append(links.probabilities, ones)
        cells, shape = (sources.term_ids, targets.term_ids), self.expected.shape
        pair_ids = np.unique(np.ravel_multi_index(cells, shape), return_inverse=True)[1]

        def add_weights(matrix: sparse.csr_array, weights: FloatArray) -> sparse.csr_array:
            added: sparse.csr_array = sparse.csr_array((weights, cells), shape=shape)
            return matrix + added

        self.expected = add_weights(self.expected, probabilities)
        self.observed = add_weights(self.observed, np.append(links.is_final, ones))
        self.source_contexts, self.target_contexts = (
            add_weights(matrix, _discount_repeats(probabilities, pair_ids, ends, text.sentences))
            for matrix, ends, text in (
                (self.source_contexts, sources, pair.source),
                (self.target_contexts, targets, pair.target),
            )
        )


def _find_phrase_links(
    links: CorpusLinks, pair: TextPair, terms: Sequence[IntArray]
) -> list[_LinkEnds]:
    """Return both ends of the spans that agree with `links` and join a phrase to a term.

    `terms` has the result of `PhraseInventory.find_terms` for both sides of `pair`.
    """
    spans = extract_phrase_spans(
        links.select_links(links.probabilities >= _MIN_PHRASE_LINK_PROBABILITY),
        *pair,
        max_length=MAX_PHRASE_LENGTH,
        max_unlinked_margin=1,
    )
    sides = []
    for text, term_ids, (starts, stops) in zip(pair, terms, (spans[1:3], spans[3:5]), strict=True):
        tokens: IntArray = text.sentences.offsets[spans.sentence_indices] + starts
        sides.append(_LinkEnds(term_ids[stops - starts - 1, tokens], tokens, stops - starts))
    source, target = sides
    mask = (source.lengths + target.lengths > 2) & (source.term_ids >= 0) & (target.term_ids >= 0)
    return [_LinkEnds(*(column[mask] for column in side)) for side in sides]


def _discount_repeats(
    probabilities: FloatArray, pair_ids: IntArray, ends: _LinkEnds, sentences: RaggedIds
) -> FloatArray:
    """Return (links,): `probabilities`, divided by the repeats of a pair beside the same word."""
    weights = probabilities.copy()
    for offset, tokens in (-1, ends.starts), (1, ends.starts + ends.lengths - 1):
        neighbours = sentences.gather_windows(tokens, 1, fill_value=-1)[:, 1 + offset] + 1
        keys = pair_ids * (int(neighbours.max(initial=0)) + 1) + neighbours
        context_ids = np.unique(keys, return_inverse=True)[1]
        totals = np.bincount(context_ids, probabilities).clip(min=1)
        weights /= np.sqrt(totals)[context_ids]
    return weights
