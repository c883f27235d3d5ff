"""The interface of a word encoder."""

from collections.abc import Sequence
from typing import Protocol

from torch import Tensor, nn

type TokenizedSentences = Sequence[Sequence[str]]
"""The words of several sentences."""

MAX_UNKNOWN_FRACTION = 0.5


class WordEncoder(Protocol):
    """Maps each word of a sentence to a vector."""

    @property
    def width(self) -> int:
        """The dimension of the word vectors."""

    @property
    def trainable_layers(self) -> nn.ModuleList:
        """The layers that are trained with the parser."""

    def check_language(self, language: str | None) -> None:
        """Raise `UserError` if `language` is unsupported."""

    def check_coverage(
        self, sentences: TokenizedSentences, language: str | None, name: str
    ) -> None:
        """Raise `UserError`, naming the input `name`, if `sentences` has too many unknown words."""

    def encode_sentences(
        self, sentences: TokenizedSentences, languages: Sequence[str | None]
    ) -> list[Tensor]:
        """Return (words, width) for each of `sentences`, whose languages are `languages`."""
