"""Confidence calibration: the probability that an entry is correct, without a gold dictionary."""

from typing import NamedTuple

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.csls import NearestNeighbours

SHORTLIST_SIZE = 10
"""The number of candidates per word over which the softmax feature is normalized."""
_TEMPERATURE = 0.1


class EntryCalibration(NamedTuple):
    """The coefficients of a logistic regression. `benchmarks/calibration.py` fits them."""

    score: float
    log_softmax: float
    log_rank: float
    log_agreement: float
    bias: float

    def calibrate_scores(
        self, candidates: NearestNeighbours, rows: IntArray, agreement: float
    ) -> NearestNeighbours:
        """Return `candidates` with probabilities as scores. See `compute_features`."""
        log_odds = compute_features(candidates, rows, agreement) @ np.array(self, np.float32)
        return NearestNeighbours(candidates.ids, (1 + np.tanh(log_odds / 2)) / 2)


def compute_features(candidates: NearestNeighbours, rows: IntArray, agreement: float) -> FloatArray:
    """Return the features of `candidates`: (words, candidates, fields of `EntryCalibration`).

    `rows`, (words,), are the source words' frequency ranks. `agreement` is that of the restarts.
    """
    logits = candidates.scores / _TEMPERATURE
    log_softmax = logits - np.logaddexp.reduce(logits[:, :SHORTLIST_SIZE], axis=1, keepdims=True)
    log_rank = np.log(rows + 100)[:, None]
    features = candidates.scores, log_softmax, log_rank, np.log(agreement + 0.01), 1
    return np.stack(np.broadcast_arrays(*features), axis=-1, dtype=np.float32)


CSLS_CALIBRATION = EntryCalibration(
    score=10.99, log_softmax=1.52, log_rank=-0.43, log_agreement=1.31, bias=4.04
)
