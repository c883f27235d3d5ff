"""Extraction of a seed dictionary from word-aligned parallel sentences."""

from collections.abc import Sequence

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.corpus import Corpus
from fewglot.data.ragged import RaggedIds
from fewglot.word_alignment.model1 import train_model1

_MAX_CELL_COUNT = 4_000_000
"""Limits the aligner's time and memory. A prefix of the pairs covers the frequent words."""
_MAX_SENTENCE_LENGTH = 100
_MIN_EXPECTED_COUNT, _MIN_DICE_COEFFICIENT = 1.2, 0.35


def extract_seed_words(lines: Sequence[tuple[str, str]], anchor: Corpus, other: Corpus) -> IntArray:
    """Return the word pairs that are consistently linked in the sentence pairs `lines`.

    The result is (2, pairs): indices into the vocabularies of `anchor` and of `other`.
    """
    sources, targets = _encode_pairs(lines, anchor, other)
    word_pairs, link_counts = train_model1(sources, targets)
    occurrences = np.bincount(sources.ids)[word_pairs[0]] + np.bincount(targets.ids)[word_pairs[1]]
    is_consistent = 2 * link_counts >= _MIN_DICE_COEFFICIENT * occurrences
    return word_pairs[:, (link_counts >= _MIN_EXPECTED_COUNT) & is_consistent]


def _encode_pairs(
    lines: Sequence[tuple[str, str]], anchor: Corpus, other: Corpus
) -> tuple[RaggedIds, RaggedIds]:
    """Encode `lines` up to `_MAX_CELL_COUNT`, skipping pairs with an empty or overlong side."""
    sources, targets, cell_count = [], [], 0
    for source_line, target_line in lines:
        source, target = _encode_line(source_line, anchor), _encode_line(target_line, other)
        if 0 < len(source) <= _MAX_SENTENCE_LENGTH and 0 < len(target) <= _MAX_SENTENCE_LENGTH:
            sources.append(source)
            targets.append(target)
            cell_count += len(source) * len(target)
            if cell_count > _MAX_CELL_COUNT:
                break
    return RaggedIds.from_lists(sources), RaggedIds.from_lists(targets)


def _encode_line(line: str, corpus: Corpus) -> list[int]:
    """Return the vocabulary indices of the tokens of `line`, omitting unknown words."""
    indices = map(corpus.vocabulary.find_index, corpus.orthography.tokenize(line))
    return [index for index in indices if index is not None]
