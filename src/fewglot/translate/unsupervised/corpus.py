"""One language's monolingual corpus as token ids, split into training and held-out sentences."""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fewglot.data.arrays import IntArray
from fewglot.data.corpus import Corpus
from fewglot.data.ragged import RaggedIds
from fewglot.data.spool import build_memory_map
from fewglot.data.vectors import WordVectors
from fewglot.errors import UserError
from fewglot.text.tokenization import has_letter
from fewglot.translate.codecs.tokens import (
    FIRST_LINK_ID,
    FIRST_PLACEHOLDER_ID,
    FIRST_WORD_ID,
    NUMBER_PLACEHOLDER,
    PLACEHOLDER_KIND_COUNT,
    PLACEHOLDERS_PER_KIND,
    number_placeholders,
    remove_links,
)
from fewglot.translate.codecs.word import WordCodec
from fewglot.translate.numerals import (
    MAX_SAMPLE_SIZE,
    BigramCounts,
    NumberPositions,
    find_final_words,
)
from fewglot.translate.unsupervised.numeral_contexts import NumeralContexts

log = logging.getLogger(__name__)

_HELD_OUT_SENTENCES = 400
"""Summed over all languages."""
_HELD_OUT_SENTENCES_PER_PAIR = 30
_PLACEHOLDER_RATE = 0.02
"""The fraction of known words replaced by placeholders, so a closed vocabulary has them too."""
_RANDOM_KIND_RATE = 0.15
"""The fraction of placeholders given a random kind, so kinds absent from the text are learned."""
_FILLER_WORD_COUNT = 30
_NUMBER_SENTENCE_FRACTION = 0.15
"""The fraction of training sentences into which numbers are generated, if no numeral is known."""
_ONE_POSITION_FRACTION, _SEVERAL_POSITIONS_FRACTION = 0.3, 0.8
"""The same with known numerals, by how many positions in the sentence admit one."""


@dataclass(frozen=True)
class EncodedCorpus:
    """A language's encoded text, with its codec, word vectors and augmentation rates."""

    name: str
    codec: WordCodec
    vectors: WordVectors
    """One for each word of `codec`."""
    aligned_rows: IntArray
    """(words,): the row of each word of `codec` in the alignment's vectors."""
    text: RaggedIds
    """Memory-mapped. Placeholders have the number 0 until `sample_sentences` numbers them."""
    training_rows: IntArray
    held_out: RaggedIds
    filler_ids: IntArray
    """For insertion noise: the most frequent words, repeated in proportion to their counts."""
    placeholder_rates: NDArray[np.float64]
    """(ids,): the probability of replacement by a placeholder. Rare words resemble unknown ones."""
    number_positions: NumberPositions
    """Empty until `add_number_positions` has pooled the evidence of all languages."""
    numeral_contexts: NumeralContexts | None = None
    """None unless `number_positions` has numerals."""

    @classmethod
    def from_corpus(
        cls,
        name: str,
        corpus: Corpus,
        codec: WordCodec,
        vectors: WordVectors,
        language_count: int,
        max_length: int,
    ) -> Self:
        """Encode `corpus` with `codec`, and split its sentences of up to `max_length` tokens.

        `vectors` are the aligned vectors of the language `name`. The size of the held-out set
        depends on `language_count`.
        """
        word_encodings = RaggedIds.from_lists(
            [codec.encode_word(word) for word in corpus.vocabulary.words]
        )
        text = build_memory_map(
            chunk.replace_tokens(word_encodings) for chunk in corpus.iterate_chunks()
        )
        lengths = np.concatenate([chunk.lengths for chunk in corpus.spool])
        order = np.random.default_rng(0).permutation(np.flatnonzero(lengths <= max_length))
        if len(order) < 10:
            raise UserError(
                f"{name}: only {len(order)} sentences are within schedule.max_length={max_length} "
                "tokens. Increase it.",
                code="too_few_sentences",
            )
        if excluded_count := len(text) - len(order):
            log.warning(
                f"{name}: left out {excluded_count:,} sentences of over {max_length} tokens."
            )
        min_count = _HELD_OUT_SENTENCES_PER_PAIR * (language_count - 1)
        held_out_count = min(
            max(_HELD_OUT_SENTENCES // language_count, min_count), len(order) // 10
        )
        counts = np.array(codec.vocabulary.counts)
        filler_counts = counts[:_FILLER_WORD_COUNT]
        filler_repeats = 3 * filler_counts // filler_counts[-1]
        filler_indices = np.repeat(np.arange(len(filler_counts)), filler_repeats)
        rates = (_PLACEHOLDER_RATE * counts.mean() / counts).clip(max=0.1)
        rows = np.array([vectors.vocabulary.find_index(word) for word in codec.vocabulary.words])
        return cls(
            name,
            codec,
            WordVectors(codec.vocabulary, vectors.matrix[rows]),
            rows,
            text,
            training_rows=order[held_out_count:],
            held_out=number_placeholders(
                text.select_rows(order[:held_out_count]), np.random.default_rng(0)
            ),
            filler_ids=FIRST_WORD_ID + filler_indices,
            placeholder_rates=np.concatenate([np.zeros(FIRST_WORD_ID), rates]),
            number_positions=NumberPositions.create_empty(len(codec)),
        )

    def is_held_out(self, sentences: RaggedIds) -> NDArray[np.bool_]:
        """Return (sentences,): whether each of `sentences` has the words of a held-out one."""
        held_out = set(_extract_word_ids(self.held_out))
        return np.array([words in held_out for words in _extract_word_ids(sentences)], dtype=bool)

    def sample_sentences(self, indices: IntArray, rng: Generator) -> RaggedIds:
        """Return the sentences at `indices` of `training_rows`, with placeholders from `rng`."""
        sentences = self.text.select_rows(self.training_rows[indices])
        draws = rng.random((2, len(sentences.ids)))
        ids = np.where(
            draws[0] < self.placeholder_rates[sentences.ids], FIRST_PLACEHOLDER_ID, sentences.ids
        )
        is_changed = (ids < FIRST_LINK_ID) & (draws[1] < _RANDOM_KIND_RATE)
        kind_indices = rng.integers(PLACEHOLDER_KIND_COUNT, size=len(ids))
        kinds = FIRST_PLACEHOLDER_ID + PLACEHOLDERS_PER_KIND * kind_indices
        # A number in the position of an adjective would be reordered like one.
        is_changed &= (kinds != NUMBER_PLACEHOLDER) | find_final_words(sentences)
        sentences = sentences.replace_ids(np.where(is_changed, kinds, ids).astype(ids.dtype))
        return number_placeholders(self._add_numbers(sentences, rng), rng)

    def count_bigrams(self) -> BigramCounts:
        """Return the bigram counts of a sample of the training rows."""
        is_word = [False] * FIRST_WORD_ID + list(map(has_letter, self.codec.vocabulary.words))
        return BigramCounts.count_sentences(self._get_sample(), np.array(is_word))

    def replace_number_positions(self, positions: NumberPositions) -> Self:
        """Return a copy that generates numbers at `positions`, in the contexts of its numerals."""
        contexts, words = None, self.codec.vocabulary.words
        if positions.is_numeral.any():
            masks = positions.is_numeral, positions.is_content_word
            contexts = NumeralContexts.from_sentences(self._get_sample(), words, *masks)
        return replace(self, number_positions=positions, numeral_contexts=contexts)

    def _get_sample(self) -> RaggedIds:
        return remove_links(self.text.select_rows(np.sort(self.training_rows[:MAX_SAMPLE_SIZE])))

    def _add_numbers(self, sentences: RaggedIds, rng: Generator) -> RaggedIds:
        """Generate number placeholders in some sentences, most often in those that take several."""
        draws, positions = rng.random(len(sentences.ids)), self.number_positions
        is_replaced = draws < positions.compute_replacement_rates(sentences)
        is_inserted = draws < positions.compute_label_rates(sentences)
        rows = sentences.compute_row_indices()
        rates = np.full(len(sentences), _NUMBER_SENTENCE_FRACTION)
        if self.numeral_contexts:
            fits_instead, fits_after = self.numeral_contexts.find_positions(sentences)
            is_replaced &= fits_instead
            is_inserted |= fits_after & ~is_replaced & ~np.roll(is_replaced, -1)
            counts = np.bincount(rows, is_replaced | is_inserted, len(sentences))
            rates = np.where(counts > 1, _SEVERAL_POSITIONS_FRACTION, _ONE_POSITION_FRACTION)
        is_selected = (rng.random(len(sentences)) < rates)[rows]
        is_link = (sentences.ids >= FIRST_LINK_ID) & (sentences.ids < FIRST_WORD_ID)
        is_selected &= ~np.roll(is_link, 1) & ~np.roll(is_link, -1)  # never inside a compound
        is_replaced, is_inserted = is_replaced & is_selected, is_inserted & is_selected
        repeats = 1 + is_inserted
        extended = sentences.repeat_tokens(repeats)
        extended.ids[(np.cumsum(repeats) - 1)[is_replaced | is_inserted]] = NUMBER_PLACEHOLDER
        return extended


def _extract_word_ids(sentences: RaggedIds) -> list[tuple[int, ...]]:
    return list(map(tuple, sentences.repeat_tokens(sentences.ids >= FIRST_WORD_ID).tolist()))
