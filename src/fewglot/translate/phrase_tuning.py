"""Tuning of a phrase-based model's weights on a dev set, through the whole translation path."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fewglot.data.bitext import Bitext
from fewglot.translate.phrases.length import TARGET_LENGTH_RATIO, fit_output_length
from fewglot.translate.phrases.model import FeatureWeights, PhraseModel
from fewglot.translate.scores import compute_chrf
from fewglot.translate.translator import Translator
from fewglot.translate.validation import translate_dev_set

log = logging.getLogger(__name__)

_CHRF_ELASTICITY = 0.3
"""The relative change of chrF per relative change of length, to compare unequal lengths."""
_MIN_GAIN = 0.1
_MIN_SEARCH_PAIRS, _MAX_PAIRS = 100, 400
_WEIGHT_FACTORS = ("distortion", 2.0), ("language_model", 0.75)


class ScoredModel(NamedTuple):
    """A model with its dev results."""

    model: PhraseModel
    chrf: float
    length_ratio: float
    """The characters of the output, divided by those of the references."""

    @property
    def adjusted_chrf(self) -> float:
        """The estimated chrF at the target length."""
        return self.chrf * (
            1 - _CHRF_ELASTICITY * math.log(self.length_ratio / TARGET_LENGTH_RATIO)
        )


@dataclass(frozen=True)
class PhraseTuner:
    """Tunes models for the direction of `dev`, with the codecs and lexicons of `translator`."""

    translator: Translator
    dev: Bitext

    def tune_model(self, candidates: Sequence[PhraseModel], searches_weights: bool) -> PhraseModel:
        """Return the best of `candidates`, with the output length fitted to the references.

        With `searches_weights`, and enough dev pairs, other weights are tuned too.
        """
        best = max(map(self._fit_length, candidates), key=lambda scored: scored.adjusted_chrf)
        if searches_weights and len(self.dev.lines) >= _MIN_SEARCH_PAIRS:
            for name, factor in _WEIGHT_FACTORS:
                for multiplier in factor, 1 / factor:
                    value = getattr(best.model.weights, name) * multiplier
                    trial = self._fit_length(best.model.replace_weights(**{name: round(value, 4)}))
                    if trial.adjusted_chrf > best.adjusted_chrf + _MIN_GAIN:
                        best = trial
                    if trial.adjusted_chrf > best.adjusted_chrf - _MIN_GAIN:
                        break
        return best.model

    def _fit_length(self, model: PhraseModel) -> ScoredModel:
        trials: dict[FeatureWeights, ScoredModel] = {}

        def measure_length_ratio(trial: PhraseModel) -> float:
            trials[trial.weights] = self._score_model(trial)
            return trials[trial.weights].length_ratio

        return trials[fit_output_length(model, measure_length_ratio).weights]

    def _score_model(self, model: PhraseModel) -> ScoredModel:
        stride = 1 + (len(self.dev.lines) - 1) // _MAX_PAIRS
        sample = replace(self.dev, lines=self.dev.lines[::stride])
        translator = replace(self.translator, phrase_models={sample.languages: model})
        outputs, references = translate_dev_set(translator, sample), [r for _, r in sample.lines]
        length_ratio = _count_characters(outputs) / _count_characters(references)
        chrf = compute_chrf(outputs, references)
        log.debug(f"{model.weights}: chrF {chrf:.2f}, length ratio {length_ratio:.3f}")
        return ScoredModel(model, chrf, length_ratio)


def _count_characters(lines: Sequence[str]) -> int:
    return 1 + sum(len("".join(line.split())) for line in lines)
