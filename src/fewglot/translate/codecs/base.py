"""The interface of a codec, which converts between one language's text and token ids."""

from collections.abc import Iterable, Sequence
from typing import Protocol, Self

from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import OrthographyProfile
from fewglot.translate.codecs.tokens import Segment, Token


class TextCodec(Protocol):
    """Implemented by `WordCodec` and `SubwordCodec`. All codecs of a model have the same class."""

    @property
    def vocabulary(self) -> Vocabulary:
        """The whole words that the codec knows, with their counts."""

    @property
    def orthography(self) -> OrthographyProfile:
        """The language's profile. The codec takes and returns text that it has normalized."""

    def __len__(self) -> int:
        """Return the number of token ids, including special tokens, placeholders and links."""

    def encode_sentence(self, sentence: str, target: str) -> list[Segment]:
        """Return the encoder inputs for translating `sentence` into the language `target`."""

    def decode_sentence(self, sources: Sequence[Segment], outputs: Sequence[list[int]]) -> str:
        """Return the sentence for `outputs`, the decoder's ids for each segment of `sources`."""

    def tokenize_pair(
        self, source_text: str, target_text: str, target_codec: Self
    ) -> tuple[list[Token], list[Token]]:
        """Return the tokens of a training pair: `source_text` by this codec, then `target_text`."""

    def encode_word(self, word: str) -> list[int]:
        """Return the ids of `word`, regardless of its context."""

    def contains_unknown_id(self, ids: Iterable[int]) -> bool:
        """Return whether any of `ids` stands for text that the codec cannot represent."""

    def estimate_length_ratio(self, target_codec: Self) -> float:
        """Return the expected output tokens of `target_codec` per input token, at least 1."""

    def get_token_texts(self) -> Sequence[str]:
        """Return the text of each id from `FIRST_WORD_ID` on."""

    def get_sentencepiece_model(self) -> bytes | None:
        """Return the serialized SentencePiece model, or None if the codec uses none."""

    def redact_private_text(self) -> Self:
        """Return a copy with the same ids that contains no private text."""
