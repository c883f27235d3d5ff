"""The counters and metrics of a training run, which are saved in its checkpoint."""

from dataclasses import dataclass, field

from fewglot.verdict import Check, CheckCode, Verdict

MAX_CONSECUTIVE_SKIPS = 10
_MAX_LOSS_POINTS = 200


@dataclass
class TrainingState:
    """The progress of a run. The field names are checkpoint keys, so they cannot change."""

    step: int = 0
    tokens: int = 0
    """The number of tokens trained on."""
    loss: float = 0.0
    """A running mean."""
    seconds: float = 0.0
    """The time spent in the training loop, summed across resumes."""
    preparation_seconds: float = 0.0
    validation_seconds: float = 0.0
    """The duration of the latest validation."""
    skipped: int = 0
    """The number of steps skipped for a non-finite loss or gradient."""
    skipped_in_a_row: int = 0
    """The number of consecutive skipped steps up to now."""
    losses: list[tuple[int, float]] = field(default_factory=list)
    """(step, loss), spread evenly over the run."""
    validations: list[dict[str, float]] = field(default_factory=list)
    chosen: dict[str, float] = field(default_factory=dict)
    """The validation metrics of the best weights."""

    @property
    def has_diverged(self) -> bool:
        """Whether `MAX_CONSECUTIVE_SKIPS` consecutive steps were skipped."""
        return self.skipped_in_a_row >= MAX_CONSECUTIVE_SKIPS

    def record_loss(self) -> None:
        """Append the current loss to `losses`, downsampled to at most `_MAX_LOSS_POINTS`."""
        interval = 1 << (self.step // _MAX_LOSS_POINTS).bit_length()
        if self.step % interval == 0:
            retained = [(step, loss) for step, loss in self.losses if step % interval == 0]
            self.losses = [*retained, (self.step, round(self.loss, 4))]

    def build_verdict(self) -> Verdict:
        """Return a verdict with a failed check if the run diverged, and with none otherwise."""
        message = (
            f"the loss was not finite for {MAX_CONSECUTIVE_SKIPS} steps in a row, so training "
            "stopped with the last good model. Try a lower training.learning_rate"
        )
        check = Check(code=CheckCode.FINITE_LOSS, passed=False, message=message)
        return Verdict(checks=[check] if self.has_diverged else [])

    @property
    def validations_since_best(self) -> int:
        """The number of validations after the best score, for early stopping."""
        scores = [validation["score"] for validation in reversed(self.validations)]
        return scores.index(max(scores)) if scores else 0

    @property
    def steps_since_validation(self) -> float:
        """The number of steps after the latest validation."""
        return self.step - (self.validations[-1]["step"] if self.validations else 0)
