"""The translation options of a batch of sentences: the phrase pairs that match, with scores."""

from typing import NamedTuple

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.translate.codecs.tokens import (
    FIRST_PLACEHOLDER_ID,
    FIRST_WORD_ID,
    PLACEHOLDERS_PER_KIND,
)
from fewglot.translate.phrases.hashing import extend_hashes
from fewglot.translate.phrases.model import PhraseModel
from fewglot.translate.phrases.table import MAX_SOURCE_LENGTH, unpad_phrases

OPTIONS_PER_SPAN = 12
_DISCOUNT = 3.0
"""A count c is discounted to c * c / (c + this), because a rare pair is often a misalignment."""
_ORIENTATION_SMOOTHING = 1.0
_DELETION_SCORE = -6.0
_MAX_REWARDED_RATIO, _WIDTH_MARGIN = 1.5, 2
_RARE_FRACTION, _PADDING_PENALTY = 0.03, 10.0
"""Otherwise length control favours long, rare translations of short words, which add content."""


class TranslationOptions(NamedTuple):
    """Target phrases and where they apply. Option 0 is padding, with a score of minus infinity."""

    phrases: RaggedIds
    scores: FloatArray
    """(options,): the weighted features that do not depend on the neighbouring phrases."""
    orientation_scores: FloatArray
    """(options, 2, orientations), weighted."""
    indices: IntArray
    """(source tokens, MAX_SOURCE_LENGTH, OPTIONS_PER_SPAN): by start and length, best first."""


def collect_options(model: PhraseModel, sources: RaggedIds) -> TranslationOptions:
    """Return the best options in `model` for every span of `sources`.

    A placeholder's only option is itself. Any other token without a translation is deleted.
    """
    table, token_count = model.table, len(sources.ids)
    remaining_counts = np.repeat(sources.lengths, sources.lengths) - sources.compute_positions()
    hashes = np.zeros((token_count, MAX_SOURCE_LENGTH), np.uint64)
    for offset in range(MAX_SOURCE_LENGTH):
        hashes[:, offset] = extend_hashes(hashes[:, offset - 1], np.roll(sources.ids, -offset))
    hashes[np.arange(MAX_SOURCE_LENGTH) >= remaining_counts[:, None]] = 0
    distinct_hashes, span_groups = np.unique(hashes, return_inverse=True)
    first_rows, row_counts = table.find_rows(distinct_hashes)
    groups = RaggedIds(np.zeros(row_counts.sum(), np.int32), row_counts)
    group_ids = groups.compute_row_indices()
    rows = first_rows[group_ids] + groups.compute_positions()
    scores = _score_pairs(model, rows)
    is_best = groups.compute_positions() < OPTIONS_PER_SPAN
    best = np.lexsort((-scores, group_ids))[is_best]
    group_options = np.zeros((len(groups), OPTIONS_PER_SPAN), np.int32)
    group_options[group_ids[is_best], groups.compute_positions()[is_best]] = 1 + np.arange(
        len(best)
    )
    indices = group_options[span_groups]

    deletion = 1 + len(best)
    indices[indices[:, 0, 0] == 0, 0, 0] = deletion
    is_placeholder = sources.ids < FIRST_WORD_ID
    indices[is_placeholder, 0, 0] = deletion + 1 + sources.ids[is_placeholder]
    placeholders = [[token_id] for token_id in range(FIRST_WORD_ID)]
    phrases = RaggedIds.from_chunks(
        [
            RaggedIds.from_lists([[]]),
            unpad_phrases(table.targets[rows[best]]),
            RaggedIds.from_lists([[], *placeholders]),
        ]
    )
    # Scores are compared only between options for the same tokens, so a placeholder can have any.
    all_scores = np.concatenate(
        [[-np.inf], scores[best], [_DELETION_SCORE], np.zeros(len(placeholders))]
    )
    counts = np.pad(table.orientations[rows[best]], [(1, 1 + len(placeholders)), (0, 0), (0, 0)])
    counts += _ORIENTATION_SMOOTHING * table.orientation_priors
    orientation_scores = model.weights.orientation * np.log(
        counts / counts.sum(axis=2, keepdims=True)
    )
    return TranslationOptions(
        phrases, all_scores.astype(np.float32), orientation_scores.astype(np.float32), indices
    )


def merge_placeholders(ids: IntArray) -> IntArray:
    """Return `ids` with index 0 for each placeholder, which is all that a language model sees."""
    indices = (ids - FIRST_PLACEHOLDER_ID) % PLACEHOLDERS_PER_KIND
    return np.where(ids < FIRST_WORD_ID, ids - indices, ids)


def _score_pairs(model: PhraseModel, rows: IntArray) -> FloatArray:
    """Return (rows,): the context-free score of the pairs at `rows` of the phrase table."""
    table, weights = model.table.select_rows(rows), model.weights
    counts = table.counts[:, None]
    probabilities = counts * counts / (counts + _DISCOUNT) / table.totals
    widths = model.target_widths[table.targets].sum(axis=1)
    expected_widths = model.length_ratio * model.source_widths[table.sources].sum(axis=1)
    rewarded_widths = np.minimum(widths, _MAX_REWARDED_RATIO * expected_widths + _WIDTH_MARGIN)
    rarities = np.log(_RARE_FRACTION * table.totals[:, 0] / table.counts).clip(min=0)
    phrases = unpad_phrases(table.targets)
    scores = (
        weights.phrase_probability * np.log(probabilities).sum(axis=1)
        + weights.lexical_probability * (table.lexical_scores / counts).sum(axis=1)
        + weights.token_count * phrases.lengths
        + weights.character_count * rewarded_widths
        - _PADDING_PENALTY * rarities * (widths > expected_widths + _WIDTH_MARGIN)
        - weights.length_deviation * (widths - expected_widths) ** 2 / (expected_widths + 4)
        + weights.language_model * model.language_model.score_phrases(phrases)
    )
    return np.asarray(scores, np.float32)
