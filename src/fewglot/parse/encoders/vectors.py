"""A word encoder that looks up aligned word vectors."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from fewglot.data.vectors import AlignedVectors
from fewglot.errors import UserError, format_option
from fewglot.parse import UNNAMED_LANGUAGE
from fewglot.parse.encoders.base import MAX_UNKNOWN_FRACTION, TokenizedSentences
from fewglot.text.tokenization import has_letter, is_punctuation

_MIN_COVERAGE_WORDS = 50
_MAX_CACHED_WORDS = 2**17
_DIGIT = re.compile(r"\d")
_SHAPE_FEATURE_COUNT = 5


@dataclass(frozen=True)
class VectorEncoder:
    """A `WordEncoder` of static cross-lingual embeddings. An unknown word gets a zero vector."""

    vectors: AlignedVectors
    has_shapes: bool
    """Whether to add case, digit and punctuation features, the only ones of an unknown word."""
    trainable_layers: nn.ModuleList = field(default_factory=nn.ModuleList)

    @property
    def width(self) -> int:
        return next(iter(self.vectors.values())).dimensions + _SHAPE_FEATURE_COUNT * self.has_shapes

    def check_language(self, language: str | None) -> None:
        """Raise `UserError` if there are no vectors for `language`."""
        if language not in self.vectors:
            cause = f"has none for '{language}'"
            if language in (None, UNNAMED_LANGUAGE):
                cause = f"needs the language ({format_option('language')})"
            raise UserError(
                f"This parser reads aligned vectors, and {cause}. It has: "
                f"{', '.join(self.vectors)}.",
                code="unknown_language",
                parameter="language",
            )

    def check_coverage(
        self, sentences: TokenizedSentences, language: str | None, name: str
    ) -> None:
        """Raise `UserError` if most words of `sentences` have no vector in `language`."""
        rows = [
            self._row_lookup(language, word)
            for words in sentences
            for word in words
            if has_letter(word)
        ]
        fraction = rows.count(-1) / max(1, len(rows))
        if len(rows) >= _MIN_COVERAGE_WORDS and fraction > MAX_UNKNOWN_FRACTION:
            raise UserError(
                f"{name}: {fraction:.0%} of the words have no vector in '{language}'. Check the "
                "language, or align more text from this domain.",
                code="low_vector_coverage",
            )

    def encode_sentences(
        self, sentences: TokenizedSentences, languages: Sequence[str | None]
    ) -> list[Tensor]:
        """Return (words, width) for each of `sentences`, whose languages are `languages`."""
        return list(map(self._compute_features, sentences, languages, strict=True))

    def _compute_features(self, words: Sequence[str], language: str | None) -> Tensor:
        assert language is not None
        rows = np.array([self._row_lookup(language, word) for word in words])
        features = self.vectors[language].matrix[rows] * (rows >= 0)[:, None]
        if self.has_shapes:
            features = np.column_stack(
                [features, rows < 0, np.array(list(map(_compute_word_shape, words)))]
            )
        return torch.from_numpy(features).float()

    @cached_property
    def _row_lookup(self) -> Callable[..., int]:
        @lru_cache(_MAX_CACHED_WORDS)
        def find_row(language: str, word: str) -> int:
            find_index = self.vectors[language].vocabulary.find_index_prefer_exact
            indices = (find_index(form) for form in (word, _DIGIT.sub("0", word)))
            return next((index for index in indices if index is not None), -1)

        return find_row


@lru_cache(_MAX_CACHED_WORDS)
def _compute_word_shape(word: str) -> tuple[bool, ...]:
    return word[:1].isupper(), word.isupper(), is_punctuation(word), bool(_DIGIT.search(word))
