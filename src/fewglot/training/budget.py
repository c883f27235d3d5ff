"""The time and step limits of a training run, and its progress towards them."""

import math
import time
from dataclasses import dataclass, field, replace

from fewglot.errors import UserError, format_option

DEFAULT_MINUTES = 30


@dataclass(frozen=True)
class Budget:
    """Limits on a whole run, across resumes. The one that is reached first sets the schedule."""

    minutes: float | None = None
    steps: int | None = None
    start_time: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        for name, limit in (("minutes", self.minutes), ("steps", self.steps)):
            if limit is not None and not 0 < limit < math.inf:
                raise UserError(
                    f"{format_option(name, limit)}: give a number above zero.",
                    code="invalid_budget",
                    parameter=name,
                )

    @property
    def is_unspecified(self) -> bool:
        """Whether the user set neither `minutes` nor `steps`."""
        return self.minutes is None and self.steps is None

    def resolve_steps(
        self, configured_steps: int | None, default_steps: int, max_steps: int
    ) -> Budget:
        """Return this budget with a step limit. Its own `steps` or `configured_steps` come first.

        Otherwise the limit is `max_steps` if `minutes` is set, and `default_steps` if not.
        """
        if self.steps or configured_steps:
            return replace(self, steps=self.steps or configured_steps)
        steps = default_steps if self.is_unspecified else max_steps
        return replace(self, minutes=self.minutes or DEFAULT_MINUTES, steps=steps)

    def compute_core_minutes(self, cores: int) -> float:
        """Return the time limit in minutes times `cores`; infinity if only `steps` is set."""
        return cores * (DEFAULT_MINUTES if self.is_unspecified else self.minutes or math.inf)

    def get_elapsed_seconds(self) -> float:
        """Return the seconds since `start_time`."""
        return time.monotonic() - self.start_time

    def get_remaining_seconds(self, fraction: float = 1) -> float | None:
        """Return the seconds left of `fraction` of the time limit, or None without a limit."""
        if self.minutes is None:
            return None
        return fraction * 60 * self.minutes - self.get_elapsed_seconds()

    def compute_progress(
        self, step: int, training_seconds: float, overhead_seconds: float
    ) -> float:
        """Return the progress from 0 to 1 after `step` steps that took `training_seconds`.

        `overhead_seconds` of the time limit are reserved for work before and after training.
        """
        step_progress = step / self.steps if self.steps else 0.0
        time_progress = 0.0
        if self.minutes and step:
            time_progress = training_seconds / max(60 * self.minutes - overhead_seconds, 1e-9)
        return min(1.0, max(step_progress, time_progress))

    def __str__(self) -> str:
        limits = [f"{self.steps:,} steps"] if self.steps else []
        limits += [f"{self.minutes:g} minutes"] if self.minutes else []
        return " or ".join(limits)
