"""The result of a run's checks: whether it worked, and the evidence."""

from enum import StrEnum, auto

from pydantic import BaseModel, computed_field

SIGNIFICANCE_LEVEL = 0.05


class CheckCode(StrEnum):
    """What a check tests. The values are saved in meta.json, so they never change."""

    AGREEMENT = auto()
    """Independent searches find the same dictionary."""
    HELD_OUT_PAIRS = auto()
    """A word aligner tells the translations of held-out sentences from other sentences."""
    ROUND_TRIP = auto()
    COPY_RATE = auto()
    OUTPUT_LANGUAGE = auto()
    PLAUSIBILITY = auto()
    DEV_SCORE = auto()
    INDEPENDENCE = auto()
    """Enough validation sentences differ from all training sentences."""
    IMPROVEMENT = auto()
    """The trained weights replace the initial ones. If it fails, the initial weights are saved."""
    NO_REGRESSION = auto()
    OUTPUT_LENGTH = auto()
    REFERENCE_OVERLAP = auto()
    BOILERPLATE = auto()
    SIGNIFICANT_GAIN = auto()
    FINITE_LOSS = auto()
    UNCLASSIFIED = auto()
    """A check of model formats 1 to 4, which saved only its message."""


class Check(BaseModel, frozen=True):
    code: CheckCode
    passed: bool
    message: str
    """One sentence for the user. No code depends on its wording."""
    language: str | None = None
    """The language that the check concerns, if it concerns only one."""
    measures: dict[str, float] = {}


class Verdict(BaseModel, frozen=True):
    checks: list[Check] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def worked(self) -> bool:
        return not self.failed_codes

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reasons(self) -> list[str]:
        """One line for each check, passed or failed."""
        return [f"{'ok' if check.passed else 'FAILED'}: {check.message}" for check in self.checks]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def measures(self) -> dict[str, float]:
        """The measures of all checks, by name."""
        return {**check.measures for check in self.checks}

    @property
    def failed_codes(self) -> set[CheckCode]:
        return {check.code for check in self.checks if not check.passed}

    def __and__(self, other: Verdict) -> Verdict:
        return Verdict(checks=self.checks + other.checks)

    def __str__(self) -> str:
        headline = f"Verdict: {'worked' if self.worked else 'did not work'}"
        return "\n  ".join([headline, *self.reasons])
