"""Default settings derived from the data, the encoder and the initial parser."""

from typing import Any

from fewglot.config import flatten_dict
from fewglot.errors import UserError
from fewglot.parse.settings import ParserSettings

_MUTABLE_KEY_SUFFIXES = ("name", "dropout", "noise", "learning_rate", "subtypes", "beam")


def suggest_settings(
    requested: ParserSettings, encoder_layers: int, start: ParserSettings | None
) -> dict[str, Any]:
    """Return defaults by dotted key for the fields that `requested` leaves unset.

    `encoder_layers` is 0 for aligned vectors. `start` is the initial parser's settings, if any.
    """
    defaults: dict[str, Any] = {"training.learning_rate": 2e-3}
    defaults |= {"training.warm_up": 0.04, "training.clip_norm": 5}
    defaults["encoder.layer"] = round(2 / 3 * encoder_layers)
    if not encoder_layers:  # static vectors: only the parser's layers contextualize
        defaults |= {"network.layers": 3, "network.input_dropout": 0.2}
    if requested.unlabeled.objective != "self-training":
        defaults["unlabeled.weight"] = 0.01
    if start:
        defaults |= flatten_dict(start.model_dump(include={"encoder", "network"}))
        defaults["network.subtypes"] = True
        defaults |= {"variation.dropping": 0, "variation.reordering": 0}
        defaults |= {"training.learning_rate": 1e-3, "schedule.batch_words": 400}
        defaults["schedule.min_steps"] = 150
    return defaults


def fit_to_encoder(settings: ParserSettings, name: str, encoder_layers: int) -> ParserSettings:
    """Return `settings` with the encoder's `name`, and layers checked against `encoder_layers`.

    `encoder.layer=0` resolves to the last layer.
    """
    encoder = settings.encoder
    layer = encoder.layer or encoder_layers
    if encoder_layers and layer > encoder_layers:
        raise UserError(
            f"encoder.layer={layer}: the encoder has {encoder_layers} layers.",
            code="invalid_encoder_layer",
            parameter="settings",
        )
    if encoder.tuned_layers > min(layer, encoder_layers):
        raise UserError(
            f"encoder.tuned_layers={encoder.tuned_layers}: {min(layer, encoder_layers)} layers of "
            "the "
            "encoder are in use.",
            code="too_many_tuned_layers",
            parameter="settings",
        )
    changes = {
        "name": name,
        "layer": layer,
        "mixed_layers": max(1, min(encoder.mixed_layers, layer)),
    }
    return settings.model_copy(update={"encoder": encoder.model_copy(update=changes)})


def check_same_architecture(settings: ParserSettings, start: ParserSettings) -> None:
    """Raise `UserError` if `settings` changes the architecture of the initial parser's `start`."""
    current, initial = (
        flatten_dict(source.model_dump(include={"encoder", "network"}))
        for source in (settings, start)
    )
    for key in initial:
        if current[key] != initial[key] and not key.endswith(_MUTABLE_KEY_SUFFIXES):
            raise UserError(
                f"The parser to start from has {key}={initial[key]}, which must stay unchanged. "
                f"Remove {key}={current[key]}.",
                code="architecture_mismatch",
                parameter="settings",
            )


def compute_default_steps(settings: ParserSettings, batches_per_epoch: int) -> int:
    """Return the step count for `schedule.epochs` epochs, and at least `schedule.min_steps`."""
    schedule = settings.schedule
    return max(round(schedule.epochs * batches_per_epoch), schedule.min_steps)
