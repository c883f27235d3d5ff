"""Default hyperparameters and budget for the amount of parallel text."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fewglot.data.bitext import Bitext
from fewglot.runtime.device import Runtime
from fewglot.training.budget import Budget
from fewglot.translate.settings import TranslatorScheduleSettings
from fewglot.translate.validation import compute_max_dev_sentences


class _SizePreset(NamedTuple):
    """Hyperparameters, and the data and compute that they require."""

    min_token_count: int
    """On one side of the parallel text."""
    min_core_minutes: int
    width: int
    encoder_layers: int
    decoder_layers: int
    batch_tokens: int
    learning_rate: float
    tokens_per_core_minute: int


_SIZE_PRESETS = (
    _SizePreset(3_000_000, 400, 256, 6, 3, 8_000, 0.002, 120_000),
    _SizePreset(1_000_000, 100, 192, 4, 3, 4_000, 0.003, 230_000),
    _SizePreset(100_000, 20, 128, 4, 3, 2_400, 0.004, 420_000),
    _SizePreset(100_000, 3, 128, 3, 2, 2_000, 0.004, 600_000),
    _SizePreset(100_000, 0, 128, 2, 1, 1_500, 0.006, 800_000),
    _SizePreset(0, 0, 96, 2, 2, 1_000, 0.004, 800_000),
)
_DROPOUTS = (40, 0.25), (20, 0.2), (7, 0.15), (3, 0.1), (0, 0.0)
"""(minimum epochs, dropout rate)"""
_DEFAULT_EPOCHS, _MAX_EPOCHS, _MIN_STEPS = 30, 100, 600
_BYTES_PER_TOKEN = 5
_MAX_PHRASE_TOKENS, _PHRASE_TOKENS_PER_MINUTE = 1_500_000, 250_000


def suggest_sizes(bitexts: Sequence[Bitext], budget: Budget, runtime: Runtime) -> dict[str, float]:
    """Return the settings of the largest network that `bitexts` and `budget` can train."""
    token_count = _estimate_token_count(bitexts)
    core_minutes = budget.compute_core_minutes(runtime.core_count)

    def estimate_training_tokens(preset: _SizePreset) -> float:
        max_epochs = _DEFAULT_EPOCHS if budget.is_unspecified else _MAX_EPOCHS
        steps = budget.steps or _compute_step_count(max_epochs, token_count, preset.batch_tokens)
        return min(steps * preset.batch_tokens, core_minutes * preset.tokens_per_core_minute)

    preset = next(
        preset
        for preset in _SIZE_PRESETS
        if token_count >= preset.min_token_count
        and estimate_training_tokens(preset)
        >= preset.min_core_minutes * preset.tokens_per_core_minute
    )
    epochs = estimate_training_tokens(preset) / token_count
    # A short run has too few updates for rare subwords, which would only slow the softmax.
    subword_count = 6.5 * math.sqrt(
        min(token_count, max(100_000, estimate_training_tokens(preset) / 8))
    )
    return {
        "vocabulary.subwords": min(32_000, max(100, round(int(subword_count), -2))),
        "network.width": preset.width,
        "network.hidden": 3 * preset.width,
        "network.encoder_layers": preset.encoder_layers,
        "network.decoder_layers": preset.decoder_layers,
        "network.dropout": next(rate for min_epochs, rate in _DROPOUTS if epochs >= min_epochs),
        "schedule.batch_tokens": preset.batch_tokens,
        "schedule.label_smoothing": 0.1,
        "schedule.dev_sentences": compute_max_dev_sentences(core_minutes),
        "training.learning_rate": preset.learning_rate,
        "training.validations": 12,
        "training.patience": 5,
        "training.average": 0.05,
    }


def suggest_phrase_mode(bitexts: Sequence[Bitext], budget: Budget) -> str:
    """Return the setting `phrases`: "auto" if a phrase-based model can win, and fits `budget`."""
    token_count = _estimate_token_count(bitexts)
    is_affordable = token_count <= _PHRASE_TOKENS_PER_MINUTE * (budget.minutes or math.inf)
    return "auto" if is_affordable and token_count <= _MAX_PHRASE_TOKENS else "never"


def fit_budget(
    requested_budget: Budget, bitexts: Sequence[Bitext], schedule: TranslatorScheduleSettings
) -> Budget:
    """Return `requested_budget` with a step limit, by default from the size of `bitexts`."""
    token_count = _estimate_token_count(bitexts)
    steps = (
        _compute_step_count(epochs, token_count, schedule.batch_tokens)
        for epochs in (_DEFAULT_EPOCHS, _MAX_EPOCHS)
    )
    return requested_budget.resolve_steps(schedule.steps, *steps)


def _compute_step_count(epochs: int, token_count: int, batch_tokens: int) -> int:
    return max(_MIN_STEPS, epochs * token_count // batch_tokens)


def _estimate_token_count(bitexts: Sequence[Bitext]) -> int:
    """Estimate one side's tokens from the bytes, since the subwords are not yet trained."""
    byte_count = sum(
        len(side.encode()) for bitext in bitexts for pair in bitext.lines for side in pair
    )
    return 1 + byte_count // (2 * _BYTES_PER_TOKEN)
