"""Vectorized detection of repeated sentences within one corpus, by 64-bit hashes."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from fewglot.data.ragged import RaggedIds
from fewglot.data.vocabulary import Vocabulary
from fewglot.text.duplicates import normalize_words
from fewglot.text.tokenization import has_letter, is_punctuation

type Hashes = NDArray[np.uint64]
type Mask = NDArray[np.bool_]

_BASE = 0x9E3779B97F4A7C15
_INVERSE_BASE = np.uint64(pow(_BASE, -1, 2**64))
_MIN_EDITED_LENGTH = 6
"""In words. Shorter sentences often differ in one word by chance."""


def find_distinct_sentences(chunks: Iterable[RaggedIds], vocabulary: Vocabulary) -> Mask:
    """Return (sentences,): whether no earlier sentence has the same `hash_sentences`."""
    hashes = hash_sentences(chunks, vocabulary)
    is_distinct = np.zeros(len(hashes), bool)
    is_distinct[np.unique(hashes, return_index=True)[1]] = True
    return is_distinct


def hash_sentences(chunks: Iterable[RaggedIds], vocabulary: Vocabulary) -> Hashes:
    """Return (sentences,): a hash of the words of each sentence.

    `chunks` contain indices into `vocabulary`. Case, punctuation, and numbers before the first
    word or after the last one are ignored.
    """
    token_hashes, is_word = _hash_vocabulary(vocabulary)
    chunk_hashes = [np.zeros(0, np.uint64)]
    for chunk in chunks:
        word_counts = np.cumulative_sum(is_word[chunk.ids], include_initial=True)
        rows = chunk.compute_row_indices()
        is_included = token_hashes[chunk.ids] != 0
        is_included &= word_counts[1:] > word_counts[chunk.offsets][rows]
        is_included &= word_counts[:-1] < word_counts[chunk.offsets + chunk.lengths][rows]
        chunk_hashes.append(_hash_sentences(chunk.repeat_tokens(is_included), token_hashes)[0])
    return np.concatenate(chunk_hashes)


def find_unedited_sentences(chunks: Iterable[RaggedIds], vocabulary: Vocabulary) -> Mask:
    """Return (sentences,): False where one changed, added or deleted word gives an earlier one.

    Such sentences become equal when at most one word is deleted from each. `chunks` contain indices
    into `vocabulary`. Punctuation and all numbers are ignored. Memory is proportional to the token
    count.
    """
    token_hashes, is_word = _hash_vocabulary(vocabulary)
    keys, rows, row_count = [], [], 0
    for chunk in chunks:
        words = chunk.repeat_tokens(is_word[chunk.ids])
        hashes, terms = _hash_sentences(words, token_hashes)
        word_rows, sums = words.compute_row_indices(), _sum_prefixes(terms)
        prefix_hashes = sums[:-1] - sums[words.offsets][word_rows]
        without_word = prefix_hashes + (hashes[word_rows] - prefix_hashes - terms) * _INVERSE_BASE
        is_long = words.lengths[word_rows] >= _MIN_EDITED_LENGTH
        keys += [hashes, without_word[is_long]]
        rows += [row_count + np.arange(len(chunk)), row_count + word_rows[is_long]]
        row_count += len(chunk)
    all_keys, all_rows = np.concatenate(keys), np.concatenate(rows, dtype=np.int32)
    order = np.argsort(all_keys)
    all_keys, all_rows = all_keys[order], all_rows[order]
    starts = np.flatnonzero(np.append(True, all_keys[1:] != all_keys[:-1]))
    first_rows = np.minimum.reduceat(all_rows, starts).repeat(np.diff(starts, append=len(order)))
    is_unedited = np.ones(row_count, bool)
    is_unedited[all_rows[all_rows > first_rows]] = False
    return is_unedited


def select_rows(chunks: Iterable[RaggedIds], mask: Mask) -> Iterator[RaggedIds]:
    """Yield `chunks` with only the sentences where the (total sentences,) `mask` is True."""
    start = 0
    for chunk in chunks:
        if len(rows := np.flatnonzero(mask[start : start + len(chunk)])):
            yield chunk.select_rows(rows)
        start += len(chunk)


def _hash_vocabulary(vocabulary: Vocabulary) -> tuple[Hashes, Mask]:
    """Return each normalized token's hash (0 for punctuation), and whether it has a letter."""
    digests = (
        bytes(8)
        if is_punctuation(token)
        else hashlib.blake2b("".join(normalize_words(token)).encode(), digest_size=8).digest()
        for token in vocabulary.words
    )
    is_word = np.fromiter(map(has_letter, vocabulary.words), bool)
    return np.frombuffer(b"".join(digests), "<u8"), is_word


def _hash_sentences(sentences: RaggedIds, token_hashes: Hashes) -> tuple[Hashes, Hashes]:
    """Return (sentences,) polynomial hashes modulo 2**64, and their (tokens,) terms."""
    powers = np.cumprod(np.full(sentences.lengths.max(initial=0), _BASE, np.uint64))
    terms = token_hashes[sentences.ids] * powers[sentences.compute_positions()]
    sums = _sum_prefixes(terms)
    return sums[sentences.offsets + sentences.lengths] - sums[sentences.offsets], terms


def _sum_prefixes(terms: Hashes) -> Hashes:
    return np.cumulative_sum(terms, dtype=np.uint64, include_initial=True)
