"""Default hyperparameters and budget for the amount of monolingual text."""

import math
from collections.abc import Mapping

from fewglot.data.bitext import TranslationData
from fewglot.data.corpus import Corpus
from fewglot.runtime.device import Runtime
from fewglot.training.budget import Budget
from fewglot.translate.settings import TranslatorSettings

_DEFAULT_EPOCHS, _MAX_EPOCHS_WITHOUT_DROPOUT, _MAX_EPOCHS = 12, 20, 35
"""With more epochs, a network overfits and translates worse."""
_MIN_STEPS = 1_000
_MIN_PHRASE_SENTENCE_LENGTH, _MAX_PHRASE_TOKENS, _MIN_PHRASE_MINUTES = 15, 750_000, 4
_STEPS_PER_CORE_MINUTE = 400
"""At width 128. A step costs about the square of the width."""
_SIZE_PRESETS = (
    (256, 0.002, 400, 5_000_000),
    (192, 0.0025, 25, 1_000_000),
    (128, 0.003, 10, 100_000),
    (96, 0.004, 0, 0),
)
"""(width, learning rate, minimum core-minutes, minimum tokens of text)"""


def suggest_sizes(
    corpora: Mapping[str, Corpus], budget: Budget, runtime: Runtime
) -> dict[str, float]:
    """Return the settings of the widest network that `corpora` and `budget` can train."""
    core_minutes = budget.compute_core_minutes(runtime.core_count)
    steps, token_count = budget.steps or math.inf, _count_tokens(corpora)
    usable_core_minutes = min(core_minutes, steps / _STEPS_PER_CORE_MINUTE)
    width, learning_rate = next(
        (preset_width, preset_rate)
        for preset_width, preset_rate, min_core_minutes, min_tokens in _SIZE_PRESETS
        if usable_core_minutes >= min_core_minutes and token_count >= min_tokens
    )
    steps = min(steps, core_minutes * _STEPS_PER_CORE_MINUTE * (128 / width) ** 2)
    if budget.is_unspecified:
        steps = _compute_step_count(_DEFAULT_EPOCHS, corpora, 10 * width)
    epochs = steps * 10 * width / token_count
    return {
        "network.width": width,
        "network.hidden": 2 * width,
        "network.dropout": 0.1 if epochs > _MAX_EPOCHS_WITHOUT_DROPOUT else 0.0,
        "schedule.batch_tokens": 10 * width,
        "training.learning_rate": learning_rate,
    }


def suggest_phrase_mode(data: TranslationData, budget: Budget) -> str:
    """Return the setting `phrases`: "always" if `data` has too few and long sentences."""
    spools = [corpus.spool for corpus in data.corpora.values()]
    is_hard_for_network = all(
        _MIN_PHRASE_SENTENCE_LENGTH * spool.sentence_count
        <= spool.token_count
        <= _MAX_PHRASE_TOKENS
        for spool in spools
    )
    is_affordable = len(spools) == 2 and (budget.minutes or math.inf) >= _MIN_PHRASE_MINUTES
    return "always" if is_hard_for_network and is_affordable and not data.pairs else "never"


def fit_budget(
    requested_budget: Budget, corpora: Mapping[str, Corpus], settings: TranslatorSettings
) -> Budget:
    """Return `requested_budget` with a step limit, by default from the size of `corpora`.

    A network that phrase-based models replace gets the minimum.
    """
    epoch_limits = (_DEFAULT_EPOCHS, _MAX_EPOCHS) if settings.phrases == "never" else (0, 0)
    schedule = settings.schedule
    steps = (_compute_step_count(epochs, corpora, schedule.batch_tokens) for epochs in epoch_limits)
    return requested_budget.resolve_steps(schedule.steps, *steps)


def _compute_step_count(epochs: int, corpora: Mapping[str, Corpus], batch_tokens: int) -> int:
    return max(_MIN_STEPS, epochs * _count_tokens(corpora) // batch_tokens)


def _count_tokens(corpora: Mapping[str, Corpus]) -> int:
    return sum(corpus.spool.token_count for corpus in corpora.values())
