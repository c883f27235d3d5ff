"""Overlap between a language's held-out sentences and its training rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.text.duplicates import (
    find_independent,
    has_enough_independent,
    iterate_near_duplicates,
)
from fewglot.text.tokenization import has_letter
from fewglot.translate.codecs.tokens import FIRST_WORD_ID, NAME_PLACEHOLDER, WORD_PLACEHOLDER
from fewglot.translate.unsupervised.corpus import EncodedCorpus

_BATCH_SIZE = 10_000


def find_independent_rows(language: EncodedCorpus) -> IntArray:
    """Return the rows of `language.held_out` without a near duplicate in `training_rows`."""
    return np.array(find_independent(*_normalize_splits(language)), np.int64)


def exclude_held_out_duplicates(language: EncodedCorpus) -> EncodedCorpus:
    """Return `language` without the training rows that would invalidate its held-out set.

    A text that repeats every sentence has such rows. None is removed if enough held-out sentences
    are independent, or if most rows would be removed.
    """
    if has_enough_independent(len(find_independent_rows(language)), len(language.held_out)):
        return language
    indices = {index for _, index in iterate_near_duplicates(*_normalize_splits(language))}
    duplicate_rows = np.sort(language.training_rows)[list(indices)]
    if 2 * len(duplicate_rows) > len(language.training_rows):
        return language
    is_duplicate = np.isin(language.training_rows, duplicate_rows)
    return replace(language, training_rows=language.training_rows[~is_duplicate])


def _normalize_splits(language: EncodedCorpus) -> tuple[list[list[int]], Iterator[list[int]]]:
    """Return the word ids of the held-out sentences, and of the sorted training rows."""
    # Punctuation, links, and placeholders for names and numbers map to 0, which is dropped.
    is_word = np.array(list(map(has_letter, language.codec.vocabulary.words)), bool)
    normalized_ids = np.zeros(FIRST_WORD_ID + len(is_word), np.int32)
    normalized_ids[WORD_PLACEHOLDER:NAME_PLACEHOLDER] = WORD_PLACEHOLDER
    normalized_ids[FIRST_WORD_ID:] = np.where(is_word, FIRST_WORD_ID + np.arange(len(is_word)), 0)

    def normalize_sentences(sentences: RaggedIds) -> list[list[int]]:
        ids = normalized_ids[sentences.ids]
        return sentences.replace_ids(ids).repeat_tokens(ids > 0).tolist()

    def iterate_training_sentences() -> Iterator[list[int]]:
        rows = np.sort(language.training_rows)
        for start in range(0, len(rows), _BATCH_SIZE):
            batch = language.text.select_rows(rows[start : start + _BATCH_SIZE])
            yield from normalize_sentences(batch)

    return normalize_sentences(language.held_out), iterate_training_sentences()
