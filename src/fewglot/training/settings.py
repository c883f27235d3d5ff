"""Settings of the training loop and the optimisers."""

from typing import Literal

from pydantic import Field

from fewglot.config import Settings


class LoopSettings(Settings):
    """The learning-rate schedule, gradient clipping, validation and checkpointing."""

    warm_up: float = Field(default=0.02, ge=0, le=1)
    """The fraction of the run in which the learning rate rises linearly."""
    cool_down: float = Field(default=0.6, ge=0, le=1)
    """The fraction of the run in which the learning rate decays linearly to zero."""
    clip_norm: float = Field(default=1.0, gt=0)
    validations: int = Field(default=8, ge=1)
    """The maximum number of validations in a run."""
    patience: int = Field(default=0, ge=0)
    """Early stopping: the number of validations without a new best score. 0 disables it."""
    average: float = Field(default=0, ge=0, le=1)
    """Weight averaging: the moving average's window, as a fraction of the steps so far."""
    checkpoint_seconds: float = Field(default=30, ge=0)


class TrainingSettings(LoopSettings):
    """The loop's settings, and those of the optimiser and the precision."""

    optimiser: Literal["muon", "adam", "rmsprop"] = "muon"
    """`muon` orthogonalizes the updates of the layers' matrices and uses Adam for the rest."""
    learning_rate: float = Field(default=4e-3, gt=0)
    beta2: float = Field(default=0.98, gt=0, lt=1)
    """The decay rate of the second-moment estimate of Adam or RMSprop."""
    weight_decay: float = Field(default=0.05, ge=0)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """`auto` selects bfloat16 mixed precision if the hardware has instructions for it."""
    accumulation: int = Field(default=1, ge=1, le=4_096)
    """Gradient accumulation: the number of shards per rank and batch. More need less memory."""
