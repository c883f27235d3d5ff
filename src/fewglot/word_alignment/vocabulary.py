"""What the aligner knows of the words of one language, and its features for any word."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.word_alignment.indexing import factorize_keys
from fewglot.word_alignment.letters import (
    WORD_END,
    WORD_START,
    encode_code_points,
    strip_diacritics,
)
from fewglot.word_alignment.spelling import COMPARED_LENGTH
from fewglot.word_alignment.stems import mark_boundaries, match_stem
from fewglot.word_alignment.tokenized import TokenizedText

_PREFIX_LENGTHS = 3, 5
LEVEL_COUNT = len(_PREFIX_LENGTHS) + 2
"""The back-off levels, from coarse to fine: the prefixes, the learned stem, the word."""
_FREQUENCY_BIN_EDGES = 0.00015, 0.0005, 0.0015, 0.005
FREQUENCY_BIN_COUNT = len(_FREQUENCY_BIN_EDGES) + 2
PUNCTUATION_BIN = 0
_MIN_CLITIC_FREQUENCY = 0.005
_MAX_CLITIC_BOUNDARY_RATIO = 0.15


class WordFeatures(NamedTuple):
    """The features of a list of words, as arrays of shape (words,) unless stated."""

    class_ids: IntArray
    """(`LEVEL_COUNT`, words). An unknown class has the level's last id."""
    letters: IntArray
    """(words, `COMPARED_LENGTH`): code points without diacritics."""
    lengths: IntArray
    counts: FloatArray
    frequencies: FloatArray
    frequency_bins: IntArray
    host_offsets: IntArray

    @property
    def word_ids(self) -> IntArray:
        """The index of each word in the aligner's vocabulary, or that vocabulary's size."""
        word_ids: IntArray = self.class_ids[-1]
        return word_ids


class AlignedText(NamedTuple):
    """One language's sentences, and the features of the words that their ids index."""

    sentences: RaggedIds
    features: WordFeatures

    def select_rows(self, rows: IntArray) -> Self:
        """Return the sentences at `rows`, renumbered to index only the features of their words."""
        sentences = self.sentences.select_rows(rows)
        indices, ids = factorize_keys(sentences.ids)
        class_ids, *arrays = self.features
        features = WordFeatures(class_ids[:, indices], *(array[indices] for array in arrays))
        return type(self)(sentences.replace_ids(ids), features)


@dataclass(frozen=True)
class AlignerVocabulary:
    """The words of one language of the training pairs, with parallel (words,) attributes."""

    words: Sequence[str]
    stems: Sequence[str]
    counts: FloatArray
    host_offsets: IntArray
    """1 for a function word that belongs to the next word, -1 to the previous one, or else 0."""

    @classmethod
    def from_text(cls, text: TokenizedText, prior_counts: FloatArray) -> Self:
        """Count the words of `text`, starting at `prior_counts`. Each word is its own stem."""
        counts = text.count_words().astype(np.float32)
        stems = [mark_boundaries(strip_diacritics(word)) for word in text.words]
        return cls(list(text.words), stems, counts + prior_counts, _find_host_offsets(text, counts))

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def spellings(self) -> list[str]:
        """The words without diacritics."""
        return list(map(strip_diacritics, self.words))

    @cached_property
    def features(self) -> WordFeatures:
        """The features of `words`."""
        return self._build_features(self.words, self.spellings, self.stems)

    @cached_property
    def class_counts(self) -> list[int]:
        """The number of classes of each level, including the unknown class."""
        return [len(index) + 1 for index in self._class_indices]

    @property
    def word_ids(self) -> dict[str, int]:
        """The index of each of `words`."""
        return self._class_indices[-1]

    def compute_features(self, words: Sequence[str]) -> WordFeatures:
        """Return the features of `words`, which may be unknown."""
        if words == self.words:
            return self.features
        spellings = list(map(strip_diacritics, words))
        return self._build_features(words, spellings, list(map(self._find_stem, words)))

    def find_stems(self, words: Sequence[str]) -> list[str]:
        """Return the stem of each of `words` without markers, or the word if it shares none."""
        return [
            stem.strip(WORD_START + WORD_END) if stem in self._shared_stems else word
            for word, stem in zip(words, map(self._find_stem, words), strict=True)
        ]

    def find_indices(self, words: Collection[str]) -> IntArray:
        """Return the sorted indices of those of `words` that are known."""
        return np.array(
            sorted({self.word_ids[word] for word in words if word in self.word_ids}), int
        )

    def select_words(self, indices: IntArray) -> Self:
        """Return the vocabulary of the words at `indices`."""
        words, stems = ([items[i] for i in indices.tolist()] for items in (self.words, self.stems))
        return type(self)(words, stems, self.counts[indices], self.host_offsets[indices])

    @cached_property
    def _class_indices(self) -> list[dict[str, int]]:
        levels = _list_class_keys(self.words, self.spellings, self.stems)
        return [{key: i for i, key in enumerate(dict.fromkeys(keys))} for keys in levels]

    @cached_property
    def _shared_stems(self) -> set[str]:
        return {stem for stem, count in Counter(self.stems).items() if count > 1}

    def _find_stem(self, word: str) -> str:
        if word in self.word_ids:
            return self.stems[self.word_ids[word]]
        return match_stem(strip_diacritics(word), self._shared_stems)

    def _build_features(
        self, words: Sequence[str], spellings: Sequence[str], stems: Sequence[str]
    ) -> WordFeatures:
        levels = zip(self._class_indices, _list_class_keys(words, spellings, stems), strict=True)
        class_ids = np.array(
            [[index.get(key, len(index)) for key in keys] for index, keys in levels], np.int32
        )
        counts = np.pad(self.counts, (0, 1))[class_ids[-1]]
        frequencies = counts / max(float(self.counts.sum()), 1)
        bins = np.digitize(frequencies, _FREQUENCY_BIN_EDGES) + 1
        bins[_flag_punctuation(words)] = PUNCTUATION_BIN
        return WordFeatures(
            class_ids,
            encode_code_points(spellings, COMPARED_LENGTH),
            np.fromiter(map(len, spellings), np.int32),
            counts,
            frequencies,
            bins,
            np.pad(self.host_offsets, (0, 1))[class_ids[-1]],
        )


def _list_class_keys(
    words: Sequence[str], spellings: Sequence[str], stems: Sequence[str]
) -> list[Sequence[str]]:
    prefixes = ([spelling[:length] for spelling in spellings] for length in _PREFIX_LENGTHS)
    return [*prefixes, stems, words]


def _flag_punctuation(words: Sequence[str]) -> NDArray[np.bool_]:
    return np.array([not (w.isalnum() or any(map(str.isalnum, w))) for w in words], bool)


def _find_host_offsets(text: TokenizedText, counts: FloatArray) -> IntArray:
    """Return (words,): 1 for frequent words that never end a clause, -1 if they never start one."""
    ids, is_punctuation = text.sentences.ids, _flag_punctuation(text.words)
    is_break = is_punctuation[ids]
    is_first = np.zeros(len(ids), bool)
    is_first[text.sentences.offsets[text.sentences.lengths > 0]] = True
    is_frequent = ~is_punctuation & (counts > _MIN_CLITIC_FREQUENCY * len(ids))
    host_offsets = np.zeros(len(counts), np.int8)
    boundaries = (-1, is_first | np.roll(is_break, 1)), (1, np.roll(is_first | is_break, -1))
    for offset, is_boundary in boundaries:
        observed = np.bincount(ids[is_boundary & ~is_break], minlength=len(counts))
        expected = counts * observed.sum() / max(np.count_nonzero(~is_break), 1)
        host_offsets[is_frequent & (observed + 1 < _MAX_CLITIC_BOUNDARY_RATIO * (expected + 1))] = (
            offset
        )
    return host_offsets
