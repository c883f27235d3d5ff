"""Which entries a run with a review may change.

Training is chaotic: a few decisions change many unrelated entries without improving them.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import FloatArray
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.decisions import Decision

CONFIDENT_SCORE = 0.4
"""A first entry with this confidence changes only by a decision on its own source."""
_MAX_REQUIRED_GAIN, _GAIN_HALF_LIFE = 0.2, 40
"""The confidence that an uncertain entry must gain. It halves with this many new decisions."""


def flag_replaced_terms(
    old_scores: FloatArray, new_scores: FloatArray, reviewed_ids: list[int], decision_count: int
) -> NDArray[np.bool_]:
    """Return (terms,): whether a term takes its entries from the run with the review.

    The scores, (terms,), are those of the first entries without and with `decision_count` new
    decisions. The terms at `reviewed_ids` are always replaced.
    """
    required_gain = _MAX_REQUIRED_GAIN * 0.5 ** (max(0, decision_count) / _GAIN_HALF_LIFE)
    is_improved = new_scores > old_scores + required_gain
    is_replaced: NDArray[np.bool_] = (old_scores < CONFIDENT_SCORE) & is_improved
    is_replaced[reviewed_ids] = True
    return is_replaced


def find_reviewed_ids(
    decisions: Iterable[Decision], direction: tuple[str, str], sources: Vocabulary
) -> list[int]:
    """Return the indices in `sources` of the terms that `decisions` on `direction` name."""
    terms = (
        decision.source if decision.source_language == direction[0] else decision.target
        for decision in decisions
        if set(decision[:2]) == set(direction)
    )
    return [index for index in map(sources.find_index, terms) if index is not None]
