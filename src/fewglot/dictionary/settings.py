"""Settings of skip-gram training and of the alignment methods."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from fewglot.config import Settings, TextSettings
from fewglot.training.settings import LoopSettings

AlignmentMethod = Literal["auto", "cooccurrence", "adversarial", "self-learning", "procrustes"]
MAX_CORPUS_WORDS, MAX_VECTOR_WORDS = 100_000, 200_000
_COOCCURRENCE_KEYS = {"context_words", "window", "spelling_weight", "restarts", "dimensions"}


class EmbedSettings(Settings):
    """Skip-gram hyperparameters. Those that are None are derived from the corpus size."""

    dimensions: int | None = Field(default=None, ge=2, le=4_096)
    epochs: int | None = Field(default=None, ge=1, le=10_000)
    min_count: int | None = Field(default=None, ge=1)
    window: int = Field(default=5, ge=1, le=100)
    negatives: int = Field(default=5, ge=1, le=1_000)
    learning_rate: float = Field(default=0.05, gt=0)
    subsampling: float | None = Field(default=None, gt=0, le=1)
    """Words above this relative frequency are subsampled."""
    shortest_ngram: int = Field(default=6, ge=1, le=100)
    longest_ngram: int = Field(default=6, ge=0, le=100)
    """0 disables character n-grams."""
    buckets: int | None = Field(default=None, ge=1, le=100_000_000)
    """The number of hash buckets for character n-grams."""
    threads: int = Field(default=0, ge=0, le=1_024)
    """0 uses all cores. Training is deterministic only with 1."""


class EmbedJobSettings(EmbedSettings, TextSettings):
    """The settings of `embed`, which also reads the text."""


class SelfLearningSettings(Settings):
    """Hyperparameters of VecMap's stochastic self-learning."""

    first_words: int = Field(default=2_000, ge=10, le=20_000)
    """The vocabulary cutoff for the unsupervised initial dictionary."""
    words: int = Field(default=2_000, ge=10)
    """The vocabulary cutoff for dictionary induction."""
    keep: float = Field(default=0.1, gt=0, le=1)
    """The initial keep probability of a candidate. It doubles on each plateau."""
    patience: int = Field(default=15, ge=1)
    """The number of iterations without an improvement of `gain` that counts as a plateau."""
    gain: float = Field(default=2e-4, gt=0)
    restarts: int = Field(default=4, ge=2)
    reweight: bool = True


class AdversarialSettings(LoopSettings):
    """Hyperparameters of MUSE's adversarial training."""

    steps: int = Field(default=4_000, ge=1)
    """The default budget, for a run that sets neither `steps` nor `minutes`."""
    restarts: int = Field(default=4, ge=2, le=64)
    principal_start: bool = True
    """Whether the second restart is initialised by aligning the principal components."""
    words: int = Field(default=6_000, ge=10)
    """The vocabulary cutoff for the discriminator's samples."""
    batch: int = Field(default=64, ge=1, le=65_536)
    """The batch size per language."""
    hidden: int = Field(default=512, ge=1, le=8_192)
    layers: int = Field(default=2, ge=0, le=8)
    input_scale: float | None = Field(default=None, gt=0)
    """None means sqrt(dimensions), which scales the components of unit vectors to about 1."""
    input_dropout: float = Field(default=0.1, ge=0, lt=1)
    smoothing: float = Field(default=0.1, ge=0, lt=0.5)
    discriminator_steps: int = Field(default=3, ge=1)
    optimiser: Literal["adam", "sgd"] = "adam"
    discriminator_rate: float = Field(default=1e-3, gt=0)
    rotation_rate: float | None = Field(default=None, gt=0)
    """The rotation's learning rate. None means about 1 / dimensions."""
    decay: float = Field(default=1, gt=0, le=1)
    """Multiplies the rotation's learning rate at each validation."""
    shrink: float = Field(default=1, gt=0, le=1)
    """Multiplies that learning rate when the criterion decreases, except the first time."""
    orthogonality: float = Field(default=0.3, ge=0, le=0.5)
    """The step size of the orthogonalisation update (beta in MUSE)."""
    criterion_words: int = Field(default=2_000, ge=10)
    warm_up: float = Field(default=0, ge=0, le=1)
    cool_down: float = Field(default=0.4, ge=0, le=1)
    clip_norm: float = Field(default=1_000, gt=0)


class RefinementSettings(Settings):
    """Hyperparameters of iterative Procrustes refinement."""

    first_words: int = Field(default=2_000, ge=10)
    words: int = Field(default=16_000, ge=10)
    rounds: int = Field(default=2, ge=0)
    """The iterations of the last stage. A stage with half the words runs twice as many."""

    @property
    def stages(self) -> list[tuple[int, int]]:
        """(word count, iterations) per stage. The count doubles from `first_words` to `words`."""
        stage_count = max(1, self.words // self.first_words).bit_length()
        return [(self.words >> n, self.rounds << n) for n in reversed(range(stage_count))]


class AlignSettings(TextSettings):
    """Settings of `align`: common keys, then those of co-occurrence, then those of mapping."""

    method: AlignmentMethod = "auto"
    max_words: int | None = Field(default=None, ge=10)
    """The vocabulary size per language: words that get a vector and a dictionary entry."""

    context_words: int = Field(default=2_500, ge=10, le=20_000)
    """The number of most frequent words that serve as context features."""
    window: int = Field(default=8, ge=1, le=100)
    """The maximum distance, within a sentence, at which two words co-occur."""
    spelling_weight: float = Field(default=0.25, ge=0)
    """The weight of spelling similarity relative to context similarity. 0 ignores spelling."""
    restarts: int = Field(default=24, ge=2)
    """The number of independent searches. Their agreement determines the verdict."""
    dimensions: int = Field(default=480, ge=6)
    """The dimensionality of the aligned vectors."""

    normalise: bool = True
    """Whether input vectors are length-normalised, mean-centred and normalised again."""
    hub_words: int = Field(default=20_000, ge=10)
    """The vocabulary cutoff for the hubness terms of CSLS."""
    embed: EmbedSettings = EmbedSettings()
    adversarial: AdversarialSettings = AdversarialSettings()
    self_learning: SelfLearningSettings = SelfLearningSettings()
    refinement: RefinementSettings = RefinementSettings()

    def find_unused_keys(self, keys: Iterable[str]) -> list[str]:
        """Return those of the dotted `keys` that have no effect on `self.method`."""
        if self.method == "cooccurrence":
            unused = set(type(self).model_fields) - _COOCCURRENCE_KEYS - {"method", "max_words"}
            unused.remove("orthography")
        else:
            section = {"auto": "self_learning"}.get(self.method, self.method.replace("-", "_"))
            unused = _COOCCURRENCE_KEYS | ({"adversarial", "self_learning"} - {section})
        return [key for key in keys if key.split(".")[0] in unused]
