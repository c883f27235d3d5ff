"""Extraction of the phrase pairs that are consistent with a word alignment."""

from itertools import product
from typing import NamedTuple

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.word_alignment.links import CorpusLinks
from fewglot.word_alignment.tokenized import TokenizedText


class PhraseSpans(NamedTuple):
    """Phrase pairs as parallel (pairs,) arrays. A span is `start:stop` within its sentence."""

    sentence_indices: IntArray
    source_starts: IntArray
    source_stops: IntArray
    target_starts: IntArray
    target_stops: IntArray


def extract_phrase_spans(
    links: CorpusLinks,
    source: TokenizedText,
    target: TokenizedText,
    *,
    max_length: int = 4,
    max_unlinked_margin: int = 0,
) -> PhraseSpans:
    """Return the span pairs that contain a final link, and that no final link leaves.

    A span has at most `max_length` tokens, and at most `max_unlinked_margin` unlinked tokens at
    each end. The order of the result is deterministic, but not by sentence.
    """
    source_tokens, target_tokens = links.select_final().compute_token_indices(source, target)
    source_totals = _accumulate_links(source_tokens, source.sentences)
    target_totals = _accumulate_links(target_tokens, target.sentences)
    first_targets = np.full(len(source.sentences.ids), len(target.sentences.ids))
    last_targets = np.full(len(source.sentences.ids), -1)
    np.minimum.at(first_targets, source_tokens, target_tokens)
    np.maximum.at(last_targets, source_tokens, target_tokens)

    starts = np.flatnonzero(last_targets >= 0)
    rows = source.sentences.compute_row_indices()[starts]
    limits = (source.sentences.offsets + source.sentences.lengths)[rows]
    firsts, lasts, chunks = first_targets[starts], last_targets[starts], []
    for length in range(1, max_length + 1):
        ends = np.minimum(starts + length, limits) - 1
        firsts = np.minimum(firsts, first_targets[ends])
        lasts = np.maximum(lasts, last_targets[ends])
        # All links of the source span end in the target span, so equal counts imply consistency.
        is_consistent = (
            source_totals[ends + 1] - source_totals[starts]
            == target_totals[lasts + 1] - target_totals[firsts]
        )
        is_tight = (starts + length <= limits) & (last_targets[ends] >= 0)
        mask = is_consistent & is_tight & (lasts - firsts < max_length)
        chunks.append(np.stack([a[mask] for a in (rows, starts, ends + 1, firsts, lasts + 1)]))
    spans = np.concatenate(chunks, axis=1)
    for column, sentences, totals in (
        (1, source.sentences, source_totals),
        (3, target.sentences, target_totals),
    ):
        spans = _extend_spans(spans, column, sentences, totals, max_length, max_unlinked_margin)
        spans[column : column + 2] -= sentences.offsets[spans[0]]
    return PhraseSpans(*spans.astype(np.int32))


def _accumulate_links(token_indices: IntArray, sentences: RaggedIds) -> IntArray:
    """Return (tokens + 1,): the number of links of all earlier tokens."""
    return np.cumsum(np.bincount(token_indices + 1, minlength=len(sentences.ids) + 1))


def _extend_spans(
    spans: IntArray,
    column: int,
    sentences: RaggedIds,
    link_totals: IntArray,
    max_length: int,
    max_margin: int,
) -> IntArray:
    """Return the (5, pairs) `spans`, with all extensions of one side over unlinked tokens."""
    starts, stops = spans[column : column + 2]
    min_starts = sentences.offsets[spans[0]]
    max_stops = min_starts + sentences.lengths[spans[0]]
    link_counts, chunks = link_totals[stops] - link_totals[starts], []
    for left, right in product(range(min(max_margin, max_length - 1) + 1), repeat=2):
        new_starts, new_stops = starts - left, stops + right
        mask = (new_starts >= min_starts) & (new_stops <= max_stops)
        mask &= new_stops - new_starts <= max_length
        mask[mask] = (
            link_totals[new_stops[mask]] - link_totals[new_starts[mask]] == link_counts[mask]
        )
        chunk = spans[:, mask]
        chunk[column : column + 2] = new_starts[mask], new_stops[mask]
        chunks.append(chunk)
    return np.concatenate(chunks, axis=1)
