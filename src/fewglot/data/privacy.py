"""Detection of the words of a corpus that occur only in private text."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.corpus import Corpus
from fewglot.text.privacy import (
    DIGIT,
    MIN_TELEPHONE_DIGIT_COUNT,
    count_digits,
    flag_private_tokens,
    is_private,
    is_unsegmented_sentence,
)
from fewglot.text.tokenization import is_punctuation


def find_private_words(corpus: Corpus) -> set[str]:
    """Return the case-folded words of `corpus` that are private or occur only in private text."""
    words, fold_case = corpus.vocabulary.words, corpus.vocabulary.fold_case

    def build_mask(values: Iterable[int]) -> IntArray:
        return np.fromiter(values, np.int32, len(words))

    is_private_word = build_mask(map(is_private, words))
    # A sentence is scanned if the weights of its tokens reach the digit count of a phone number.
    weights = build_mask(map(count_digits, words)) + MIN_TELEPHONE_DIGIT_COUNT * (
        is_private_word | build_mask(map(_needs_context, words))
    )
    private_counts = np.zeros(len(words), np.int64)
    for chunk in corpus.iterate_chunks():
        sentence_weights = np.bincount(chunk.compute_row_indices(), weights[chunk.ids], len(chunk))
        for ids in chunk.select_rows(np.flatnonzero(sentence_weights >= MIN_TELEPHONE_DIGIT_COUNT)):
            np.add.at(private_counts, ids, flag_private_tokens([words[index] for index in ids]))
    is_public = private_counts < corpus.vocabulary.counts
    # An acronym has the folded form of another entry, which may be public.
    keys = {fold_case(words[index]) for index in np.flatnonzero(~is_public)}
    keys.difference_update(map(fold_case, compress(words, is_public)) if keys else ())
    keys.update(map(fold_case, compress(words, is_private_word)))
    return {key for key in keys if not is_punctuation(key)}


def find_public_indices(words: Sequence[str], corpus: Corpus | None = None) -> list[int]:
    """Return the indices of the `words` that may be stored. `corpus` is their source, if known."""
    private_words = find_private_words(corpus) if corpus else set()
    fold_case = corpus.vocabulary.fold_case if corpus else str
    return [
        i
        for i, word in enumerate(words)
        if not (fold_case(word) in private_words or is_private(word))
    ]


def _needs_context(token: str) -> bool:
    """Return whether `token` is public in isolation, but may be part of a private span."""
    is_code = token.isupper() and not token.isalpha() and DIGIT.search(token) is not None
    return is_code or token == "/" or is_unsegmented_sentence(token)
