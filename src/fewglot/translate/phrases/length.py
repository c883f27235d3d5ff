"""Length control: fitting the weight that makes a phrase-based model's output longer."""

import math
from collections.abc import Callable

from fewglot.translate.phrases.model import PhraseModel

TARGET_LENGTH_RATIO = 1.03
"""chrF would go on rising up to 1.4 times the references' length, but only through padding."""
_TOLERANCE, _MAX_TRIALS = 0.02, 4
_SLOPE, _MIN_SLOPE, _MAX_SLOPE = 1.5, 0.7, 10.0
"""The change of the log length ratio per unit of the weight `character_count`."""
_MAX_WEIGHT = 0.5
"""Beyond it, the added length is mostly words that the source lacks."""


def fit_output_length(
    model: PhraseModel, measure_length_ratio: Callable[[PhraseModel], float]
) -> PhraseModel:
    """Return `model` with the `character_count` at which its output has `TARGET_LENGTH_RATIO`.

    `measure_length_ratio` divides a model's output length by the expected one. This is the secant
    method.
    """
    errors: dict[float, float] = {}
    weight, slope = model.weights.character_count, _SLOPE
    while weight not in errors and len(errors) < _MAX_TRIALS:
        ratio = measure_length_ratio(model.replace_weights(character_count=weight))
        error = math.log(ratio / TARGET_LENGTH_RATIO)
        if errors:
            last_weight = next(reversed(errors))
            slope = (error - errors[last_weight]) / (weight - last_weight)
            slope = max(_MIN_SLOPE, min(_MAX_SLOPE, slope))
        errors[weight] = error
        if abs(error) > _TOLERANCE:
            weight = round(max(-_MAX_WEIGHT, min(_MAX_WEIGHT, weight - error / slope)), 4)
    return model.replace_weights(character_count=min(errors, key=lambda key: abs(errors[key])))
