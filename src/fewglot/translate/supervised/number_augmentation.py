"""Data augmentation: pairs in which number placeholders replace or follow aligned words."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array, csr_array

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.text.tokenization import has_letter
from fewglot.translate.codecs.subword import SubwordCodec
from fewglot.translate.codecs.tokens import (
    FIRST_WORD_ID,
    NUMBER_PLACEHOLDER,
    PLACEHOLDERS_PER_KIND,
    WORD_PLACEHOLDER,
)
from fewglot.translate.numerals import BigramCounts, Mask, Scores
from fewglot.translate.pairs import EncodedPairs, sample_placeholder_numbers
from fewglot.translate.supervised.word_spans import find_word_spans

_AUGMENTATION_FRACTION = 0.1
"""The number of generated pairs, relative to the sample."""
_MAX_SAMPLE_SIZE = 30_000
_MAX_WORDS = 1_500
"""The most frequent words of each side, among which translations are searched."""
_MIN_DICE = 0.3
_MAX_DISTANCE = 0.2
"""Between the positions of two linked words, each relative to the length of its sentence."""
_PRIORITY_NOISE = 2.0
"""Added at random to the number count by which pairs are ranked, so that some have only one."""


@dataclass(frozen=True)
class _SegmentedText:
    """One language's sentences, as subwords and as whole words."""

    subwords: list[list[int]]
    spans: list[list[slice]]
    """For each word of each sentence, its subwords."""
    words: RaggedIds
    """Word ids by descending frequency. Rare words are WORD_PLACEHOLDER."""
    bigrams: BigramCounts
    space_ids: list[int]
    """The subwords that precede a placeholder, if words are separated by spaces."""

    @classmethod
    def split_words(cls, sentences: RaggedIds, codec: SubwordCodec) -> Self:
        """Group the subwords of `sentences`, in the ids of `codec`, into words."""
        subword_texts = [""] * FIRST_WORD_ID + codec.subwords.pieces
        space_ids = [FIRST_WORD_ID + subword_id for subword_id in codec.subwords.encode_text(" ")]
        subwords = sentences.tolist()
        spans = find_word_spans(subwords, codec)
        keys = [
            [tuple(ids[span]) for span in row] for ids, row in zip(subwords, spans, strict=True)
        ]
        counts = Counter(key for row in keys for key in row if key[0] >= FIRST_WORD_ID)
        frequent_words = [key for key, _ in counts.most_common(_MAX_WORDS)]
        word_ids = {key: index for index, key in enumerate(frequent_words, FIRST_WORD_ID)}
        word_ids |= {
            (NUMBER_PLACEHOLDER + number,): NUMBER_PLACEHOLDER
            for number in range(PLACEHOLDERS_PER_KIND)
        }
        words = RaggedIds.from_lists(
            [[word_ids.get(key, WORD_PLACEHOLDER) for key in row] for row in keys]
        )
        is_word = [False] * FIRST_WORD_ID + [
            has_letter(subword_texts[key[-1]]) for key in frequent_words
        ]
        bigrams = BigramCounts.count_sentences(words, np.array(is_word))
        return cls(subwords, spans, words, bigrams, space_ids)

    def build_incidence(self) -> csr_array:
        """Return (sentences, word ids): 1 where a sentence contains a word."""
        shape = len(self.words), len(self.bigrams.is_word)
        is_word = self.bigrams.is_word[self.words.ids].astype(np.float32)
        coordinates = self.words.compute_row_indices(), self.words.ids
        return coo_array((is_word, coordinates), shape).tocsr().sign()

    def insert_numbers(self, row: int, numbers: list[tuple[int, bool, int]]) -> list[int]:
        """Return sentence `row` with `numbers`, each (word index, is label, placeholder id)."""
        ids = self.subwords[row].copy()
        for index, is_label, placeholder in sorted(numbers, reverse=True):
            span = self.spans[row][index]
            ids[span.stop if is_label else span.start : span.stop] = [*self.space_ids, placeholder]
        return ids


class _SentenceRates(NamedTuple):
    """Every field has the shape (words,)."""

    ids: IntArray
    replacement_rates: Scores
    label_rates: Scores
    is_numeral: Mask


class _WordLink(NamedTuple):
    source_index: int
    target_index: int
    is_label: bool


def generate_number_pairs(
    pairs: EncodedPairs, source_codec: SubwordCodec, target_codec: SubwordCodec, rng: Generator
) -> list[tuple[list[int], list[int]]]:
    """Return copies of some of `pairs` with number placeholders, preferring those with several.

    `pairs` are in random order, and in the ids of `source_codec` and `target_codec`.
    """
    pairs = pairs.select_shard(slice(_MAX_SAMPLE_SIZE))
    source = _SegmentedText.split_words(pairs.sources, source_codec)
    target = _SegmentedText.split_words(pairs.targets, target_codec)
    dice = _compute_dice(source, target)
    sentences = zip(
        _compute_rates(source, target, dice), _compute_rates(target, source, dice.T), strict=True
    )
    candidates = [
        (row, links)
        for row, sides in enumerate(sentences)
        if min(source.subwords[row]) >= FIRST_WORD_ID and all(len(side.ids) for side in sides)
        if (links := _sample_links(*sides, dice, rng))
    ]
    candidates.sort(key=lambda item: -min(len(item[1]), 3) - _PRIORITY_NOISE * rng.random())
    generated = []
    for row, links in candidates[: int(_AUGMENTATION_FRACTION * len(pairs.sources))]:
        placeholders = [NUMBER_PLACEHOLDER + number for number in sample_placeholder_numbers(rng)]
        numbered = list(zip(sorted(links), placeholders, strict=False))
        source_numbers = [
            (link.source_index, link.is_label, placeholder) for link, placeholder in numbered
        ]
        target_numbers = [
            (link.target_index, link.is_label, placeholder) for link, placeholder in numbered
        ]
        generated.append(
            (source.insert_numbers(row, source_numbers), target.insert_numbers(row, target_numbers))
        )
    return generated


def _compute_dice(source: _SegmentedText, target: _SegmentedText) -> Scores:
    """Return (source word ids, target word ids): Dice coefficients, or 0 below `_MIN_DICE`."""
    source_incidence, target_incidence = source.build_incidence(), target.build_incidence()
    totals = source_incidence.sum(axis=0)[:, None] + target_incidence.sum(axis=0)
    dice = 2 * (source_incidence.T @ target_incidence).toarray() / totals.clip(min=1)
    return np.asarray(np.where(dice >= _MIN_DICE, dice, 0))


def _compute_rates(
    side: _SegmentedText, other_side: _SegmentedText, dice: Scores
) -> list[_SentenceRates]:
    """Return the rates of each sentence of `side`, using the evidence of `other_side` too.

    `dice` is (word ids of `side`, word ids of `other_side`).
    """
    evidence = side.bigrams.compute_numeral_evidence()
    transferred = other_side.bigrams.compute_numeral_evidence() * dice.any(axis=0)
    np.add.at(evidence, dice.argmax(axis=0), transferred)
    positions, words = side.bigrams.find_number_positions(evidence), side.words
    replacement_rates = positions.compute_replacement_rates(words)
    label_rates, is_numeral = positions.compute_label_rates(words), positions.is_numeral[words.ids]
    return [
        _SentenceRates(
            words.ids[span], replacement_rates[span], label_rates[span], is_numeral[span]
        )
        for span in map(slice, words.offsets, words.offsets + words.lengths, strict=True)
    ]


def _sample_links(
    source: _SentenceRates, target: _SentenceRates, dice: Scores, rng: Generator
) -> list[_WordLink]:
    """Sample pairs of words that translate each other, and that can both take a number."""
    scores = dice[source.ids[:, None], target.ids]  # (source words, target words)
    next_scores = np.zeros_like(scores)
    next_scores[:-1, :-1] = scores[1:, 1:]
    next_scores[:-1, :-2] = np.maximum(next_scores[:-1, :-2], scores[1:, 2:])  # across an adjective
    next_scores[:-2, :-1] = np.maximum(next_scores[:-2, :-1], scores[2:, 1:])
    # Articles co-occur with most words, so their links need the next words as confirmation.
    is_confirmed = (next_scores > 0) | (source.is_numeral[:, None] & target.is_numeral)
    # A determiner's partner must have no better link, or a noun could be replaced.
    replacement_rates = np.maximum(
        source.replacement_rates[:, None] * (scores == scores.max(axis=0)),
        target.replacement_rates * (scores == scores.max(axis=1, keepdims=True)),
    )
    replacement_rates *= is_confirmed
    label_rates = np.minimum(source.label_rates[:, None], target.label_rates)
    label_rates *= scores == scores.max(axis=0)
    rows, columns = np.nonzero(scores * (replacement_rates + label_rates))
    distances = np.abs(rows / len(source.ids) - columns / len(target.ids))
    order = np.argsort(distances - (scores + next_scores)[rows, columns])
    order = order[distances[order] < _MAX_DISTANCE]
    links: list[_WordLink] = []
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        # Adjacent placeholders would be one placeholder at inference.
        if all(abs(row - i) > 1 and abs(column - j) > 1 for i, j, _ in links):
            links.append(_WordLink(row, column, is_label=not replacement_rates[row, column]))
    return [
        link
        for link in links
        if rng.random() < (label_rates if link.is_label else replacement_rates)[link[:2]]
    ]
