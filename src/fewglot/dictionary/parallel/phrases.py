"""Phrases: the short, recurrent collocations of one language."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.data.repetition import find_distinct_sentences
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.parallel.corpus import select_evenly
from fewglot.text.tokenization import has_letter

MAX_PHRASE_LENGTH, MIN_PHRASE_COUNT = 4, 3
"""These limits, in words and in distinct sentences, keep the corpus out of the model."""
_MAX_SAMPLE_SENTENCES = 100_000
_MIN_DICE_COEFFICIENT, _MIN_LIFT = 0.25, 12
"""An edge word belongs to a phrase if its association with the rest reaches either value."""
_MAX_EDGE_FREQUENCY = 0.01
"""A more frequent word is a function word, which only the Dice coefficient admits at an edge."""


@dataclass(frozen=True)
class PhraseInventory:
    """The phrases of one language. Term ids are word ids, followed by the phrases."""

    word_count: int
    ngram_keys: list[IntArray]
    """A trie. For each length from 2, the sorted keys: prefix index * word_count + last word."""
    term_ids: list[IntArray]
    """For each length from 2, the term id of each n-gram, or -1 if it is no phrase."""
    phrases: list[list[int]]
    """The word ids of each phrase."""

    @classmethod
    def from_sentences(
        cls, texts: Sequence[RaggedIds], vocabulary: Vocabulary, public_ids: Sequence[int]
    ) -> Self:
        """Find the collocations of `texts` whose words of `vocabulary` are in `public_ids`."""
        samples = (t.select_rows(select_evenly(len(t), _MAX_SAMPLE_SENTENCES)) for t in texts)
        text = RaggedIds.from_chunks(samples)
        text = text.select_rows(np.flatnonzero(find_distinct_sentences([text], vocabulary)))
        word_count, rows = len(vocabulary), text.compute_row_indices()
        is_eligible = np.zeros(word_count, bool)
        is_eligible[public_ids] = [has_letter(vocabulary.words[i]) for i in public_ids]
        line_word_counts = np.bincount(rows, is_eligible[text.ids], len(text))
        # Each token starts the recurrent n-gram with this index, or -1.
        word_ids = ngram_ids = np.where(is_eligible[text.ids], text.ids, -1)
        word_counts = counts = np.bincount(text.ids, minlength=word_count)
        inventory, is_last = cls(word_count, [], [], []), np.diff(rows, append=-1) != 0
        for length in range(2, MAX_PHRASE_LENGTH + 1):
            starts = np.flatnonzero((ngram_ids[:-1] >= 0) & (ngram_ids[1:] >= 0) & ~is_last[:-1])
            keys = ngram_ids[starts].astype(np.int64) * word_count + word_ids[starts + length - 1]
            keys, first_indices, inverse, new_counts = np.unique_all(keys)
            line_keys = np.unique(inverse * len(text) + rows[starts])
            is_recurrent = np.bincount(line_keys // len(text)) >= MIN_PHRASE_COUNT
            is_phrase = is_recurrent.copy()
            if length > 2:  # a whole line of two words is a compound or a greeting
                is_phrase[inverse[line_word_counts[rows[starts]] == length]] = False
            firsts = starts[first_indices]
            for edge, rest in (firsts, firsts + 1), (firsts + length - 1, firsts):
                edge_counts, rest_counts = word_counts[word_ids[edge]], counts[ngram_ids[rest]]
                is_phrase &= _is_associated(new_counts, edge_counts, rest_counts, len(text.ids))
            first_id = word_count + len(inventory.phrases)
            term_ids = np.where(is_phrase, first_id + np.cumsum(is_phrase) - 1, -1)
            inventory.ngram_keys.append(keys[is_recurrent])
            inventory.term_ids.append(term_ids[is_recurrent])
            inventory.phrases.extend(text.ids[firsts[is_phrase, None] + np.arange(length)].tolist())
            ngram_ids, counts = np.full_like(word_ids, -1), new_counts[is_recurrent]
            ngram_ids[starts] = np.where(is_recurrent, np.cumsum(is_recurrent) - 1, -1)[inverse]
        return inventory

    @property
    def term_count(self) -> int:
        return self.word_count + len(self.phrases)

    def find_terms(self, sentences: RaggedIds) -> IntArray:
        """Return (MAX_PHRASE_LENGTH, tokens): the term of each length that starts at each token.

        The id is -1 where there is none.
        """
        terms = np.full((MAX_PHRASE_LENGTH, len(sentences.ids)), -1, np.int32)
        terms[0] = ngram_ids = sentences.ids
        stops = np.repeat(sentences.offsets + sentences.lengths, sentences.lengths)
        starts = np.arange(len(sentences.ids))
        for offset, known_keys in enumerate(self.ngram_keys, start=1):
            is_inside = starts + offset < stops[starts]
            starts, ngram_ids = starts[is_inside], ngram_ids[is_inside]
            keys = ngram_ids.astype(np.int64) * self.word_count + sentences.ids[starts + offset]
            ngram_ids = np.searchsorted(known_keys, keys)
            is_known = np.append(known_keys, -1)[ngram_ids] == keys
            starts, ngram_ids = starts[is_known], ngram_ids[is_known]
            terms[offset, starts] = self.term_ids[offset - 1][ngram_ids]
        return terms


def _is_associated(
    counts: IntArray, edge_counts: IntArray, rest_counts: IntArray, token_count: int
) -> NDArray[np.bool_]:
    """Return whether each n-gram's edge word is attracted to the rest. All are (n-grams,)."""
    lifts = counts / rest_counts * token_count / edge_counts
    is_content_word = edge_counts <= _MAX_EDGE_FREQUENCY * token_count
    is_mutual = 2 * counts >= _MIN_DICE_COEFFICIENT * (edge_counts + rest_counts)
    is_mutual &= lifts >= _MIN_LIFT**0.5
    return np.logical_or(is_mutual, is_content_word & (lifts >= _MIN_LIFT))
