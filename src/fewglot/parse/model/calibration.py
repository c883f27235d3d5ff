"""Confidence calibration: map the network's arc probability to the observed accuracy."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import expit, logit
lazy from scipy.optimize import minimize

type ProbabilityArray = NDArray[np.floating]

_EPSILON = 1e-5
_PRIOR_WEIGHT = 2.0


class ArcCalibration(BaseModel, frozen=True, extra="forbid"):
    """Platt scaling: an affine function of the logit."""

    slope: float = 1.0
    shift: float = 0.0
    """The intercept."""

    @classmethod
    def from_predictions(
        cls, probabilities: ProbabilityArray, is_correct: NDArray[np.bool_]
    ) -> Self:
        """Fit to `probabilities` and `is_correct`, both (words,).

        A Gaussian prior keeps the result near the identity if there are few words or no errors.
        """
        logits, signs = _compute_logits(probabilities), np.where(is_correct, 1, -1)

        def compute_loss(parameters: ProbabilityArray) -> float:
            slope, intercept = parameters
            prior = _PRIOR_WEIGHT * ((slope - 1) ** 2 + intercept**2) / 2
            return float(np.logaddexp(0, -signs * (slope * logits + intercept)).sum() + prior)

        slope, shift = minimize(compute_loss, [1.0, 0.0], bounds=[(0.05, None), (None, None)]).x
        return cls(slope=slope, shift=shift)

    def __call__(self, probabilities: ProbabilityArray) -> ProbabilityArray:
        calibrated: ProbabilityArray = expit(
            self.slope * _compute_logits(probabilities) + self.shift
        )
        return calibrated


def _compute_logits(probabilities: ProbabilityArray) -> ProbabilityArray:
    logits: ProbabilityArray = logit(probabilities.astype(float).clip(_EPSILON, 1 - _EPSILON))
    return logits
