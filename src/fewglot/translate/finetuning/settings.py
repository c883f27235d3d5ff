"""Settings of fine-tuning."""

from typing import Literal

from pydantic import Field

from fewglot.config import Settings
from fewglot.training.settings import TrainingSettings
from fewglot.translate import FineTuningObjective


class PolicySettings(Settings):
    """The policy gradient of the adversarial objective."""

    sentences: int = Field(default=32, ge=1, le=10_000)
    """The batch size of a policy-gradient update."""
    roll_outs: int = Field(default=6, ge=2, le=1_000)
    """N: the number of Monte Carlo roll-outs of each prefix."""
    temperature: float = Field(default=0.5, ge=0.05, le=10)
    credit: Literal["roll-outs", "sample"] = "roll-outs"
    """Which tokens are reinforced: the next of each roll-out, or only those of the sample."""
    discriminator_weight: float = Field(default=0.7, ge=0, le=1)
    """λ. The rest of the reward is BLEU."""
    baseline: float = Field(default=0.5, ge=0, le=1)
    """b, which is subtracted from the discriminator's probability."""
    teacher_forcing: float = Field(default=1, ge=0)
    """The weight of the likelihood update on the references. 0 disables it."""


class DiscriminatorSettings(Settings):
    """The architecture and training of the CNN discriminator."""

    embedding: int = Field(default=48, ge=1, le=4_096)
    widest_window: int = Field(default=4, ge=1, le=100)
    window_step: int = Field(default=1, ge=1)
    filters: int = Field(default=32, ge=1, le=4_096)
    filters_per_token: int = Field(default=0, ge=0, le=100)
    """A window of w tokens has `filters + w * filters_per_token` filters."""
    hidden: int = Field(default=64, ge=0, le=32_768)
    """The width of a joint layer over source and target. With 0, their features cannot interact."""
    accuracy: float = Field(default=0.8, ge=0, le=1)
    """ξ: the accuracy at which pre-training stops."""
    pretraining: int = Field(default=10_000, ge=0)
    """The maximum number of references in pre-training."""
    temperature: float = Field(default=1, ge=0, le=10)
    """The sampling temperature of its negative examples. 0 is greedy."""
    softening: float = Field(default=8, gt=0)
    """The divisor of its logit in the reward, so that its noise does not dominate the BLEU term."""
    informed_start: bool = True
    """Whether its embeddings are initialized from the translator's."""
    refresh: int = Field(default=16, ge=0, le=1_000_000)
    """The number of references, each with a new sample, that it trains on after each step."""
    batch_sentences: int = Field(default=16, ge=2, le=10_000)
    learning_rate: float = Field(default=2e-3, gt=0)
    clip: float = Field(default=1, gt=0)
    """The bound on its weights and their gradients."""

    @property
    def filters_by_window(self) -> dict[int, int]:
        """The number of convolution filters for each window size."""
        sizes = range(1, self.widest_window + 1, self.window_step)
        return {size: self.filters + self.filters_per_token * size for size in sizes}


class RiskSettings(Settings):
    """Minimum risk training (MRT)."""

    sentences: int = Field(default=16, ge=1, le=10_000)
    samples: int = Field(default=8, ge=1, le=1_000)
    """The samples per sentence. The candidates are the distinct samples and the reference.

    The default is sized for a CPU. The recipe `shen2016` uses 100.
    """
    sharpness: float = Field(default=0.005, gt=0)
    """α: candidates are weighted by their probability to this power."""


class LikelihoodSettings(Settings):
    """Maximum likelihood updates on the references."""

    sentences: int = Field(default=64, ge=1, le=100_000)
    """The batch size, for this objective and for teacher forcing."""
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)


class FineTuneSettings(Settings):
    """All settings of a fine-tuning run."""

    objective: FineTuningObjective = "adversarial"
    steps: int | None = Field(default=None, ge=1)
    """The step limit if the run's budget has none. None derives it from the number of pairs."""
    max_length: int = Field(default=60, ge=1, le=100)
    dev_sentences: int = Field(default=3_000, ge=10)
    frozen_words: bool = False
    """Whether the word embeddings are frozen. Rewards are too sparse to train rare words."""
    policy: PolicySettings = PolicySettings()
    discriminator: DiscriminatorSettings = DiscriminatorSettings()
    mrt: RiskSettings = RiskSettings()
    likelihood: LikelihoodSettings = LikelihoodSettings()
    training: TrainingSettings = TrainingSettings()
