"""Settings of a translator and of its training. The field names are the keys of recipes."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fewglot.config import Settings, TextSettings
from fewglot.training.settings import TrainingSettings


class VocabularySettings(Settings):
    """The `vocabulary.*` settings."""

    max_words: int = Field(default=8_000, ge=10)
    """The vocabulary size per language. Other words are unknown words, handled by `rare_words`."""
    min_count: int = Field(default=5, ge=1)
    rare_words: Literal["translate", "carry"] = "translate"
    """`carry` copies unknown words. `translate` first tries compounds, glosses and suffixes."""
    subwords: int = Field(default=0, ge=0, le=200_000)
    """The subword vocabulary size per language without monolingual text. 0 uses whole words."""


class TranslatorNetworkSettings(Settings):
    """The `network.*` settings."""

    architecture: Literal["transformer", "gru", "rnnsearch"] = "transformer"
    decoders: Literal["shared", "separate"] = "shared"
    frozen_vectors: bool = False
    """Whether the encoder embeddings are the aligned vectors, frozen and not tied."""
    informed_start: bool = True
    """Whether decoders are initialized from the aligned vectors and to copy, not at random."""
    embedding: int | None = Field(default=None, ge=2, le=4_096)
    """The embedding width. None uses `width`."""
    width: int = Field(default=96, ge=8, le=4_096)
    heads: int = Field(default=4, ge=1)
    hidden: int = Field(default=192, ge=1, le=32_768)
    """The hidden width of the feed-forward blocks."""
    encoder_layers: int = Field(default=2, ge=1, le=64)
    decoder_layers: int = Field(default=2, ge=1, le=64)
    dropout: float = Field(default=0.0, ge=0, lt=1)

    @property
    def embedding_width(self) -> int:
        return self.embedding or self.width

    @property
    def output_width(self) -> int:
        """The input width of the output projection."""
        return self.embedding_width if self.architecture == "rnnsearch" else self.width

    @property
    def embedding_scale(self) -> float:
        """The factor that multiplies the input embeddings."""
        return float(self.embedding_width**0.5) if self.informed_start else 1.0

    @model_validator(mode="after")
    def _validate_sizes(self) -> Self:
        is_gru, is_rnnsearch = self.architecture == "gru", self.architecture == "rnnsearch"
        if self.architecture == "transformer" and self.width % (2 * self.heads):
            raise ValueError(
                f"network.width={self.width} must be a multiple of twice the heads "
                f"(network.heads={self.heads})"
            )
        if self.embedding_width != self.width and not (
            is_rnnsearch or (is_gru and self.frozen_vectors)
        ):
            raise ValueError(
                f"network.embedding={self.embedding} differs from network.width={self.width}, "
                "which only RNNSearch and a GRU with frozen vectors allow"
            )
        if is_rnnsearch and self.decoder_layers != 1:
            raise ValueError("RNNSearch has one decoder layer: set network.decoder_layers=1")
        if is_gru and self.encoder_layers != self.decoder_layers:
            raise ValueError(
                "a GRU decoder starts from the encoder's state, so it needs as many layers: "
                f"set network.decoder_layers={self.encoder_layers}"
            )
        return self


class NoiseSettings(Settings):
    """The `noise.*` settings, for the denoising autoencoder objective."""

    shuffle: float = Field(default=3, ge=0)
    """Local shuffling moves each token by fewer than this many positions."""
    drop: float = Field(default=0.1, ge=0, lt=1)
    """The word dropout probability."""
    insert: float = Field(default=0.05, ge=0, lt=1)
    """The probability of inserting a frequent word."""
    swaps: float = Field(default=0, ge=0, le=10)
    """The number of swaps of adjacent tokens, per token of the sentence."""
    back_translations: bool = False
    """Whether back-translations are noised too. In a short run this reduces faithfulness."""


class TranslatorScheduleSettings(Settings):
    """The `schedule.*` settings: batch sizes and the mixture of training examples."""

    steps: int | None = Field(default=None, ge=1)
    """The step count if the run specifies none. None derives it from the corpus size."""
    updates: Literal["joint", "separate"] = "joint"
    """`separate` makes one update per step for each language's denoising and each direction."""
    batch_sentences: int = Field(default=0, ge=0, le=100_000)
    """If above 0, the batch size in sentences, and the loss is averaged over sentences."""
    max_length: int = Field(default=100, ge=1, le=100)
    pair_weight: float = Field(default=5, gt=0)
    """The sampling weight of a parallel pair relative to a monolingual sentence."""
    batch_tokens: int = Field(default=960, ge=1, le=1_000_000)
    """Tokens in one update, over all languages, padding included."""
    round_steps: int = Field(default=10, ge=1, le=1_000)
    """The approximate number of steps whose examples are generated together."""
    warm_start: float = Field(default=0.4, ge=0, le=1)
    """The fraction of the run that trains on word-by-word translations."""
    denoising: float = Field(default=0.1, ge=0, le=1)
    """The fraction of examples that are denoising examples. It decays to zero over the run."""
    directions: Literal["all", "anchor"] = "all"
    """`anchor` trains only to and from the first language; the other pairs are zero-shot."""
    reverse_share: float = Field(default=0.3, ge=0, le=0.5)
    """Without monolingual text, the fraction of training from the second language to the first."""
    dev_sentences: int = Field(default=3_000, ge=10)
    """The maximum number of validation sentences that are scored."""
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)


class TranslatorSettings(TextSettings):
    """All settings of a translator, as saved in config.json."""

    alignment: str = "auto"
    """The recipe that aligns the languages' word vectors. `auto` is the default of `align`."""
    phrases: Literal["auto", "always", "never"] = "never"
    """Whether a phrase-based model translates. In a supervised run, `auto` chooses by dev pairs."""
    negators: dict[str, list[str]] = Field(default_factory=dict)
    """By language, the words of negation. By default they are found in the pairs."""
    vocabulary: VocabularySettings = VocabularySettings()
    network: TranslatorNetworkSettings = TranslatorNetworkSettings()
    noise: NoiseSettings = NoiseSettings()
    schedule: TranslatorScheduleSettings = TranslatorScheduleSettings()
    training: TrainingSettings = TrainingSettings()
