"""Default settings and budget of fine-tuning."""

from fewglot.runtime.device import Runtime
from fewglot.training.budget import Budget
from fewglot.translate import FineTuningObjective
from fewglot.translate.finetuning.settings import FineTuneSettings
from fewglot.translate.validation import compute_max_dev_sentences

_DEFAULT_EPOCHS, _MAX_EPOCHS, _MIN_STEPS, _DEFAULT_STEPS = 8, 30, 200, 1_000


def suggest_settings(
    objective: FineTuningObjective, budget: Budget, runtime: Runtime, has_new_pairs: bool
) -> dict[str, object]:
    """Return the default settings for `objective` within `budget`.

    With `has_new_pairs`, there is much to learn, and teacher forcing learns most of it.
    """
    return {
        "dev_sentences": compute_max_dev_sentences(budget.compute_core_minutes(runtime.core_count)),
        "discriminator.pretraining": min(10_000, 20 * (budget.steps or _DEFAULT_STEPS)),
        "frozen_words": not has_new_pairs,
        "training.optimiser": "adam",
        "policy.teacher_forcing": 1 if has_new_pairs else 0,
        "training.learning_rate": 1e-3 if has_new_pairs else 1e-4 if objective == "mrt" else 3e-4,
        "training.weight_decay": 0,
        "training.clip_norm": 100,
        "training.cool_down": 0.5,
        "training.validations": 4,
        "training.average": 0.2,
    }


def fit_budget(requested_budget: Budget, pair_count: int, settings: FineTuneSettings) -> Budget:
    """Return `requested_budget` with a step limit, by default from `pair_count`."""
    default_steps, max_steps = (
        epochs * pair_count // settings.likelihood.sentences
        for epochs in (_DEFAULT_EPOCHS, _MAX_EPOCHS)
    )
    default_steps = min(_DEFAULT_STEPS, max(_MIN_STEPS, default_steps))
    return requested_budget.resolve_steps(
        settings.steps, default_steps, max(max_steps, _DEFAULT_STEPS)
    )
