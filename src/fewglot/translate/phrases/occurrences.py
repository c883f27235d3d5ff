"""The spans of sentence pairs that translate each other, according to the word aligner."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.text.tokenization import has_letter, needs_space
from fewglot.translate.phrases.table import (
    MAX_TARGET_LENGTH,
)
from fewglot.word_alignment.links import CorpusLinks
from fewglot.word_alignment.phrases import extract_phrase_spans
from fewglot.word_alignment.tokenized import TokenizedText
from fewglot.word_alignment.training import train_aligner

_MAX_UNLINKED_MARGINS = 2, 1
"""At each end of a span, in subwords and in words."""


class EncodedSide(NamedTuple):
    """One language of the pairs."""

    sentences: RaggedIds
    token_texts: Sequence[str]
    """The text of every id. One that starts with a letter continues a word."""

    @property
    def continues_word(self) -> NDArray[np.bool_]:
        """(ids,): whether the token would join a word before it."""
        return np.array([needs_space(text[:1]) for text in self.token_texts])

    def find_word_starts(self) -> IntArray:
        """Return the indices into `sentences.ids` at which a word or punctuation mark starts."""
        ids = self.sentences.ids
        continues = self.continues_word[ids]
        is_open = np.array([has_letter(text) or text == " " for text in self.token_texts])[ids]
        is_inside = continues & np.roll(is_open, 1) & (self.sentences.compute_positions() > 0)
        return np.flatnonzero(~is_inside)

    def group_tokens(self, starts: IntArray) -> TokenizedText:
        """Return the text whose units begin at the token indices `starts`, in lower case."""
        texts = [self.token_texts[i].lower() for i in self.sentences.ids.tolist()]
        bounds = [*starts.tolist(), len(texts)]
        units = TokenizedText.from_tokens([["".join(texts[a:b]) for a, b in pairwise(bounds)]])
        lengths = np.diff(np.searchsorted(starts, self.sentences.offsets), append=len(starts))
        return TokenizedText(RaggedIds(units.sentences.ids, lengths), units.words)


class PhraseOccurrences(NamedTuple):
    """Aligned spans. The first axis of each array is the language."""

    spans: IntArray
    """(2, 2, occurrences): start and stop, as indices into the language's flat ids."""
    weights: FloatArray
    """(occurrences,): the fraction of the alignments that are consistent with the spans."""
    lexical_scores: FloatArray
    """(2, occurrences): the log-probability of the language's span, given the linked tokens."""

    def swap_languages(self) -> PhraseOccurrences:
        """Return the occurrences for the reverse direction."""
        return PhraseOccurrences(self.spans[::-1], self.weights, self.lexical_scores[::-1])

    def select_prefix(self, token_count: int) -> PhraseOccurrences:
        """Return the occurrences within the first `token_count` tokens of the first language."""
        is_inside = self.spans[0, 1] <= token_count
        return PhraseOccurrences._make(array[..., is_inside] for array in self)


def find_phrase_occurrences(source: EncodedSide, target: EncodedSide) -> PhraseOccurrences:
    """Align `source` and `target` as subwords and as words, and return the spans of both."""
    sides, chunks = (source, target), []
    token_starts = [np.arange(len(side.sentences.ids)) for side in sides]
    levels: list[Sequence[IntArray]] = [token_starts, [side.find_word_starts() for side in sides]]
    if all(len(tokens) == len(words) for tokens, words in zip(*levels, strict=True)):
        del levels[1]
    for level, starts in enumerate(levels):
        texts = [side.group_tokens(indices) for side, indices in zip(sides, starts, strict=True)]
        links = train_aligner(*texts).links.select_final()
        if not level:
            lexical_sums = _accumulate_lexical_scores(links, *texts)
        rows, *positions = extract_phrase_spans(
            links,
            *texts,
            max_length=MAX_TARGET_LENGTH,
            max_unlinked_margin=_MAX_UNLINKED_MARGINS[level],
        )
        chunks.append(
            [
                np.append(indices, len(side.sentences.ids))[text.sentences.offsets[rows] + bounds]
                for side, text, indices, bounds in zip(
                    sides, texts, starts, np.reshape(positions, (2, 2, -1)), strict=True
                )
            ]
        )
    spans = np.concatenate(chunks, axis=2)
    lengths = spans[:, 1] - spans[:, 0]
    spans = spans[..., (lengths <= MAX_TARGET_LENGTH).all(axis=0)]
    keys = np.ravel_multi_index(
        (*spans[:, 0], *(spans[:, 1] - spans[:, 0])),
        [len(starts) + 1 for starts in token_starts] + [MAX_TARGET_LENGTH + 1] * 2,
    )
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    spans = spans[..., firsts]
    lexical_scores = [sums[b] - sums[a] for sums, (a, b) in zip(lexical_sums, spans, strict=True)]
    return PhraseOccurrences(
        spans, (counts / len(chunks)).astype(np.float32), np.array(lexical_scores, np.float32)
    )


def _accumulate_lexical_scores(
    links: CorpusLinks, source: TokenizedText, target: TokenizedText
) -> list[FloatArray]:
    """Return for each language (tokens + 1,): the running sum of log P(token | linked tokens)."""
    indices, ids = (
        links.compute_token_indices(source, target),
        (source.sentences.ids, target.sentences.ids),
    )
    pair_keys = ids[0][indices[0]].astype(np.int64) * len(target.words) + ids[1][indices[1]]
    _, pair_ids, pair_counts = np.unique(pair_keys, return_inverse=True, return_counts=True)
    link_counts = [np.bincount(i, minlength=len(j)) for i, j in zip(indices, ids, strict=True)]
    sums = []
    for side, other in (0, 1), (1, 0):
        other_totals = np.bincount(ids[other], link_counts[other].clip(1)) + 1
        probabilities = pair_counts[pair_ids] / other_totals[ids[other][indices[other]]]
        linked = np.bincount(indices[side], probabilities, len(ids[side]))
        is_unlinked = link_counts[side] == 0
        unlinked = (np.bincount(ids[side], is_unlinked) + 0.1) / (is_unlinked.sum() + 1)
        means = np.where(is_unlinked, unlinked[ids[side]], linked / link_counts[side].clip(1))
        sums.append(np.append(0, np.cumsum(np.log(means))))
    return sums
