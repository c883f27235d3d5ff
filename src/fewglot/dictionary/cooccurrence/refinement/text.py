"""The words of a corpus in their order, which the refinement keeps in memory."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray
from fewglot.data.corpus import Corpus
from fewglot.data.ragged import RaggedIds
from fewglot.dictionary.cooccurrence.refinement.matrices import build_matrix
from fewglot.text.tokenization import is_headword

_MAX_TOKEN_COUNT = 1_200_000
"""Only this many tokens at the start of a corpus are used, which bounds time and memory."""
_DISTANT_SENTENCE_OFFSET = 997
_HEAPS_EXPONENT = 0.55
_TOPIC_WORD_RANKS = slice(100, None)


@dataclass(frozen=True)
class RunningText:
    """The sentences of a corpus as indices into `words`."""

    words: list[str]
    tokens: RaggedIds
    """All tokens, including punctuation."""
    sentences: RaggedIds
    """The headwords only. No sentence is empty."""
    scale: float = 1
    """The factor that converts counts to those of the text with which this one is compared."""

    @classmethod
    def from_corpus(cls, corpus: Corpus, word_count: int) -> Self:
        """Read the start of `corpus`, without the words beyond its `word_count` most frequent."""
        chunks, token_count = [], 0
        for chunk in corpus.iterate_chunks():
            chunks.append(chunk.repeat_tokens(chunk.ids < word_count))
            if (token_count := token_count + len(chunk.ids)) >= _MAX_TOKEN_COUNT:
                break
        words, tokens = corpus.vocabulary.words[:word_count], RaggedIds.from_chunks(chunks)
        sentences = tokens.repeat_tokens(np.array(list(map(is_headword, words)))[tokens.ids])
        return cls(words, tokens, sentences.select_rows(np.flatnonzero(sentences.lengths)))

    def scale_to_text(self, other: RunningText) -> Self:
        """Return this text with the `scale` that makes its counts comparable to `other`'s."""
        # Morphology biases the token count, and orthography biases the character count.
        own_size, other_size = (
            np.sqrt(text.counts.sum() * (text.counts @ text.word_lengths)) for text in (self, other)
        )
        return replace(self, scale=float(other_size / own_size))

    @cached_property
    def counts(self) -> FloatArray:
        """(words,): the occurrences in `sentences`."""
        return np.bincount(self.sentences.ids, minlength=len(self.words)).astype(np.float32)

    @cached_property
    def word_lengths(self) -> FloatArray:
        """(words,): in characters."""
        return np.array(list(map(len, self.words)), np.float32)

    @cached_property
    def sentence_matrix(self) -> sparse.csr_array:
        """(sentences, words): 1 where the sentence contains the word."""
        shape = len(self.sentences), len(self.words)
        return build_matrix(
            1, self.sentences.compute_row_indices(), self.sentences.ids, shape
        ).sign()

    def count_in_passages(self, passage_length: float) -> sparse.csr_array:
        """Return (passages, words): the counts in consecutive runs of `passage_length` words."""
        rows = (np.arange(len(self.sentences.ids)) / max(1, passage_length)).astype(int)
        return build_matrix(1, rows, self.sentences.ids, (rows[-1] + 1, len(self.words)))

    def measure_form_richness(self) -> float:
        """Return the number of distinct words, corrected for the text's size by Heaps' law."""
        return float(np.count_nonzero(self.counts) / self.counts.sum() ** _HEAPS_EXPONENT)

    def measure_cohesion(self) -> float:
        """Return how many times more content words adjacent sentences share than distant ones.

        The ratio is about 1 for isolated sentences, and several times that for connected text.
        """
        matrix = self.sentence_matrix[:, _TOPIC_WORD_RANKS]
        # An offset of 2 skips the second sentence of a line, and most neighbours in sorted text.
        adjacent_count, distant_count = (
            matrix.multiply(matrix[np.roll(np.arange(matrix.shape[0]), offset)]).sum()
            for offset in (2, min(_DISTANT_SENTENCE_OFFSET, matrix.shape[0] // 2))
        )
        return float((adjacent_count + 10) / (distant_count + 10))
