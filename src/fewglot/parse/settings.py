"""Settings of a parser and its training."""

from typing import Literal

from pydantic import Field

from fewglot.config import Settings, TextSettings
from fewglot.training.settings import TrainingSettings

UnlabeledObjective = Literal["self-training", "gan", "reversal", "wgan", "multi-task"]


class EncoderSettings(Settings):
    """The word encoder: a pretrained Transformer or aligned vectors."""

    name: str = "FacebookAI/xlm-roberta-base"
    """The encoder to use if the `encoder` argument is omitted."""
    layer: int = Field(default=8, ge=0)
    """The last layer that is computed. 0 is the encoder's last."""
    mixed_layers: int = Field(default=3, ge=1)
    """The parser's input is the mean of this many layers, ending at `layer`."""
    subwords: Literal["mean", "first"] = "mean"
    tuned_layers: int = Field(default=0, ge=0)
    learning_rate: float = Field(default=1e-4, gt=0)
    """The learning rate of the fine-tuned layers."""
    shapes: bool = True
    """With aligned vectors: whether to add word shape features (case, digits, punctuation)."""


class ParserNetworkSettings(Settings):
    """The architecture and regularization of the parser's network."""

    gold_tags: bool = False
    context: Literal["attention", "lstm"] = "attention"
    decoder: Literal["graph", "stack"] = "graph"
    standardise: bool = True
    """Whether each input dimension is scaled to mean 0 and variance 1 on the training words."""
    project: bool = True
    """Whether the input is mapped to `width`. If not, attention is as wide as the input."""
    width: int = Field(default=256, ge=4, multiple_of=2)
    layers: int = Field(default=2, ge=1)
    heads: int = Field(default=4, ge=1)
    head_width: int = Field(default=64, ge=1)
    hidden: int = Field(default=512, ge=1)
    tag_size: int = Field(default=50, ge=1)
    arc_size: int = Field(default=255, ge=1)
    label_size: int = Field(default=63, ge=1)
    subtypes: bool = True
    """Whether relations keep what follows their colon."""
    beam: int = Field(default=5, ge=1, le=100)
    dropout: float = Field(default=0.15, ge=0, lt=1)
    input_dropout: float = Field(default=0.4, ge=0, lt=1)
    word_dropout: float = Field(default=0.15, ge=0, lt=1)
    tag_dropout: float = Field(default=0.05, ge=0, lt=1)
    offset_noise: float = Field(default=0.4, ge=0)
    """The standard deviation of a per-sentence input offset, which simulates a language shift."""


class AugmentationSettings(Settings):
    """The fractions of training trees with dropped or reordered words, resampled per batch."""

    dropping: float = Field(default=0.7, ge=0, le=1)
    reordering: float = Field(default=0.4, ge=0, le=1)


class ParserScheduleSettings(Settings):
    """The length of training, batching and model selection."""

    epochs: float = Field(default=15, gt=0)
    """Passes over the trees, for a run without a `steps` budget."""
    min_steps: int = Field(default=600, ge=1)
    batch_words: int = Field(default=1_000, ge=1)
    max_length: int = Field(default=150, ge=1)
    """Longer sentences are not trained on."""
    tolerance: float = Field(default=0.02, ge=0, le=1)
    """A later checkpoint is selected unless its dev LAS is this fraction below the best."""


class UnlabeledSettings(Settings):
    """Self-training or adversarial training on unlabeled text."""

    objective: UnlabeledObjective = "self-training"
    start: float = Field(default=0.6, ge=0, le=1)
    """The fraction of the run that trains on trees only."""
    weight: float = Field(default=1.0, ge=0)
    max_words: int = Field(default=60_000, ge=1)
    """The sample size per language."""
    level: Literal["word", "sentence"] = "word"
    discriminator: Literal["linear", "mlp"] = "linear"
    steps: int = Field(default=1, ge=1)
    """Discriminator updates per parser update."""


class ParserSettings(TextSettings):
    """All settings of `train_parser`. `variation` is data augmentation."""

    encoder: EncoderSettings = EncoderSettings()
    network: ParserNetworkSettings = ParserNetworkSettings()
    variation: AugmentationSettings = AugmentationSettings()
    schedule: ParserScheduleSettings = ParserScheduleSettings()
    unlabeled: UnlabeledSettings = UnlabeledSettings()
    training: TrainingSettings = TrainingSettings()
