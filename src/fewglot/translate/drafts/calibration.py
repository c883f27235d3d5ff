"""Fitting of the confidence regression to the chrF of a model's dev translations."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.chrf import CHRF
from scipy.optimize import least_squares
from scipy.special import expit

from fewglot.translate import DEFAULT_BEAM_SIZE
from fewglot.translate.drafts.confidence import (
    DEFAULT_CALIBRATION,
    FEATURE_SCALES,
    iterate_evidence,
    standardize_features,
)
from fewglot.translate.drafts.direction import DirectionModel
from fewglot.translate.drafts.drafter import Drafter
from fewglot.translate.drafts.features import Features, compute_features
from fewglot.translate.drafts.lexicon import Calibration
from fewglot.translate.engines.base import SearchRequest

_MAX_PAIR_COUNT = 400
_PRIOR_STRENGTH = 8.0
"""The L2 weight on the distance from the prior's weights. It equals about 150 dev pairs."""
_BIAS_PRIOR_STRENGTH = 0.01

type Sample = tuple[Features, float]
"""A draft's features, and its chrF from 0 to 1."""


def collect_samples(model: DirectionModel, pairs: Sequence[tuple[str, str]]) -> list[Sample]:
    """Translate the sources of evenly spaced `pairs` with `model`, and score the drafts."""
    count = min(len(pairs), _MAX_PAIR_COUNT)
    sample = [pairs[index * len(pairs) // count] for index in range(count)]
    drafter = Drafter(model, SearchRequest(model.indices, DEFAULT_BEAM_SIZE))
    results = iterate_evidence(model, drafter.select_candidates([source for source, _ in sample]))
    metric, normalize = CHRF(), model.codec.target_codec.orthography.normalize
    return [
        (
            compute_features(model, line),
            metric.sentence_score(normalize(draft.text), [normalize(reference)]).score / 100,
        )
        for (draft, line), (_, reference) in zip(results, sample, strict=True)
        if any(sentence.output_ids for sentence in line)
    ]


def fit_calibration(
    samples: Sequence[Sample], prior: Calibration = DEFAULT_CALIBRATION
) -> Calibration:
    """Return the least-squares fit to `samples`, regularized towards `prior`."""
    names = list(FEATURE_SCALES)
    rows = [standardize_features(features) for features, _ in samples]
    matrix = np.array([[*(row.get(name, 0) for name in names), 1] for row in rows])
    matrix, scores = matrix.reshape(-1, len(names) + 1), np.array([chrf for _, chrf in samples])
    start = np.array([*(prior.weights.get(name, 0) for name in names), prior.bias])
    penalties = np.sqrt([*[_PRIOR_STRENGTH] * len(names), _BIAS_PRIOR_STRENGTH])

    def compute_residuals(parameters: NDArray[np.float64]) -> NDArray[np.float64]:
        errors = expit(matrix @ parameters) - scores
        return np.concatenate([errors, penalties * (parameters - start)])

    *weights, bias = least_squares(compute_residuals, start).x.round(4).tolist()
    return Calibration(weights=dict(zip(names, weights, strict=True)), bias=bias)
