"""The noise model for denoising: word dropout, insertion, local shuffling and swaps, vectorised."""

import numpy as np
from numpy.random import Generator

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.translate.codecs.tokens import FIRST_WORD_ID, find_number_placeholders
from fewglot.translate.settings import NoiseSettings


def add_noise(
    sentences: RaggedIds, filler_ids: IntArray, settings: NoiseSettings, rng: Generator
) -> RaggedIds:
    """Return `sentences` with the noise of `settings`. Insertions are drawn from `filler_ids`."""
    sentences = drop_tokens(sentences, settings.drop, rng)
    sentences = insert_tokens(sentences, filler_ids, settings.insert, rng)
    sentences = shuffle_tokens(sentences, settings.shuffle, rng)
    return swap_tokens(sentences, settings.swaps, rng)


def swap_tokens(sentences: RaggedIds, rate: float, rng: Generator) -> RaggedIds:
    """Swap random adjacent tokens floor(length * `rate`) times in each of `sentences`."""
    ids, lengths = sentences.ids.copy(), sentences.lengths
    swap_counts = (lengths * rate).astype(int) * (lengths > 1)
    for iteration in range(swap_counts.max(initial=0)):
        rows = np.flatnonzero(swap_counts > iteration)
        left = sentences.offsets[rows] + rng.integers(lengths[rows] - 1)
        ids[left], ids[left + 1] = ids[left + 1], ids[left]
    return sentences.replace_ids(ids)


def shuffle_tokens(sentences: RaggedIds, max_distance: float, rng: Generator) -> RaggedIds:
    """Shuffle `sentences` locally, moving each token by less than `max_distance` positions.

    No token crosses a number, since only its position shows which noun a number belongs to.
    """
    keys = sentences.compute_positions() + max_distance * rng.random(len(sentences.ids))
    is_number = find_number_placeholders(sentences.ids)
    segments = 2 * np.cumsum(is_number) - is_number
    order = np.lexsort((keys, segments, sentences.compute_row_indices()))
    return sentences.replace_ids(sentences.ids[order])


def drop_tokens(sentences: RaggedIds, rate: float, rng: Generator) -> RaggedIds:
    """Delete each word of `sentences` with probability `rate`, unless it is next to a number.

    Placeholders are never deleted, or the network would learn to hallucinate them.
    """
    is_retained = (rng.random(len(sentences.ids)) >= rate) | (sentences.ids < FIRST_WORD_ID)
    neighbours = sentences.gather_windows(np.arange(len(sentences.ids)), 1, FIRST_WORD_ID)
    return sentences.repeat_tokens(is_retained | find_number_placeholders(neighbours).any(axis=1))


def insert_tokens(
    sentences: RaggedIds, filler_ids: IntArray, rate: float, rng: Generator
) -> RaggedIds:
    """Insert one of `filler_ids` before each token of `sentences` with probability `rate`."""
    repeats = 1 + (rng.random(len(sentences.ids)) < rate)
    extended = sentences.repeat_tokens(repeats)
    insertion_indices = (np.cumsum(repeats) - 2)[repeats == 2]
    extended.ids[insertion_indices] = rng.choice(filler_ids, len(insertion_indices))
    return extended
