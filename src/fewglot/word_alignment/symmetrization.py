"""Selection of the final links, including links for tokens that have no counterpart of their own.

The agreement of both directions finds one-to-one links. Annotators also link each part of a
compound, and link an article or an adposition to the translation of its noun.
"""

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.word_alignment.indexing import find_group_maxima
from fewglot.word_alignment.vocabulary import PUNCTUATION_BIN, AlignedText, WordFeatures

_MIN_FINAL_PROBABILITY = 0.3
_MAX_COMPOUND_PART_FREQUENCY = 0.005
_MAX_HOST_FREQUENCY = 0.002
_COMPOUND_PART_WEIGHT, _MIN_SURPLUS_LENGTH = 0.5, 2
"""A part needs this share of its length, plus this many letters, unexplained in the compound."""


def select_final_links(
    source: AlignedText, target: AlignedText, token_indices: IntArray, probabilities: FloatArray
) -> IntArray:
    """Return (2, final links): token indices, given the (2, links) candidate `token_indices`."""
    links = token_indices[:, probabilities >= _MIN_FINAL_PROBABILITY]
    for find_links in _link_compound_parts, _link_clitics:
        additions = find_links(source, target, links), find_links(target, source, links[::-1])[::-1]
        links = np.concatenate([links, *additions], axis=1)
    return links


def _find_unlinked_neighbors(sentences: RaggedIds, links: IntArray) -> tuple[IntArray, IntArray]:
    """Return link indices, and the offset (-1 or 1) of an unlinked token beside each `links[0]`."""
    is_unlinked = np.ones(len(sentences.ids) + 1, bool)
    is_unlinked[links[0]] = False
    is_start = np.zeros(len(sentences.ids) + 1, bool)
    is_start[sentences.offsets] = is_start[-1] = True
    before = np.flatnonzero(is_unlinked[links[0] - 1] & ~is_start[links[0]])
    after = np.flatnonzero(is_unlinked[links[0] + 1] & ~is_start[links[0] + 1])
    return np.concatenate([before, after]), np.repeat([-1, 1], [len(before), len(after)])


def _link_compound_parts(text: AlignedText, other: AlignedText, links: IntArray) -> IntArray:
    """Link unlinked content words of `text` to a neighbour's much longer translation."""
    indices, offsets = _find_unlinked_neighbors(text.sentences, links)
    linked_tokens: IntArray = links[0]
    translations: IntArray = links[1]
    parts: IntArray = linked_tokens[indices] + offsets
    compounds: IntArray = translations[indices]
    lengths: IntArray = text.features.lengths.take(text.sentences.ids)
    other_lengths: IntArray = other.features.lengths.take(other.sentences.ids)
    linked_lengths: IntArray = lengths[linked_tokens]
    explained_lengths = np.bincount(translations, linked_lengths, len(other_lengths))
    surpluses: FloatArray = np.subtract(other_lengths, explained_lengths, dtype=np.float32)
    surpluses = surpluses[compounds]
    surpluses -= _COMPOUND_PART_WEIGHT * lengths[parts]
    is_content_word = _flag_content_words(text.features, _MAX_COMPOUND_PART_FREQUENCY)
    is_part = is_content_word.take(text.sentences.ids[parts])
    is_part &= surpluses > _MIN_SURPLUS_LENGTH
    best = find_group_maxima(parts[is_part], surpluses[is_part])
    return np.stack([parts, compounds])[:, is_part][:, best]


def _link_clitics(text: AlignedText, other: AlignedText, links: IntArray) -> IntArray:
    """Link unlinked function words of `text` to the translations of their hosts."""
    indices, offsets = _find_unlinked_neighbors(text.sentences, links)
    hosts, translations = links[:, indices]
    mask = text.features.host_offsets[text.sentences.ids[hosts + offsets]] == -offsets
    for (sentences, features), tokens in (text, hosts), (other, translations):
        mask &= _flag_content_words(features, _MAX_HOST_FREQUENCY)[sentences.ids[tokens]]
    return np.stack([hosts + offsets, translations])[:, mask]


def _flag_content_words(features: WordFeatures, max_frequency: float) -> NDArray[np.bool_]:
    is_word: NDArray[np.bool_] = features.frequency_bins != PUNCTUATION_BIN
    return (features.frequencies < max_frequency) & is_word
