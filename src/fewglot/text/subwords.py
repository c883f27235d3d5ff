"""Lossless subword tokenization by byte-pair encoding (BPE), with SentencePiece."""

import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Self

from pydantic import BaseModel, Field
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from fewglot.text.orthography import LEGACY_PROFILE
from fewglot.text.privacy import (
    MAX_UNSPACED_FRAGMENT_LENGTH,
    format_placeholder,
    is_private,
    is_unsegmented_sentence,
    remove_private_spans,
)
from fewglot.text.tokenization import is_unsegmented

SPACE_SYMBOL = "▁"
"""SentencePiece's representation of a space."""
_MAX_SEGMENT_LENGTH = 200
"""In characters. Longer space-delimited strings are split before BPE training."""
_MIN_MERGES = 50
_FIELD_1_TAG = b"\x0a"
"""Protobuf: starts each entry of `ModelProto.pieces`, and within it the piece's text."""


class SubwordTokenizer(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    """A BPE model whose subwords concatenate to exactly the input text."""

    model: bytes = Field(repr=False)
    """The serialized SentencePiece `ModelProto`."""

    @classmethod
    def from_sentences(cls, sentences: Iterable[str], vocabulary_size: int) -> Self:
        """Train a model of about `vocabulary_size` subwords on `sentences`.

        It includes every character of the text. No merge is learned from private text.
        """
        word_counts, characters = Counter[str](), set[str]()
        for sentence in sentences:
            word_counts.update((public_text := remove_private_spans(sentence)).split())
            if public_text != sentence:
                characters.update("".join(sentence.split()))
        unspaced_count = sum(is_unsegmented(word, 0) for word in word_counts)
        is_unspaced = 2 * unspaced_count > len(word_counts)
        segment_counts = Counter([" ", *sorted(characters)] if characters else [])
        for word, count in word_counts.items():
            for segment in _split_into_segments(f" {word}", is_unspaced):
                segment_counts[segment] += count
        model = io.BytesIO()
        SentencePieceTrainer.train(
            sentence_iterator=(f"{segment}\t{count}" for segment, count in segment_counts.items()),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=max(vocabulary_size, len(set("".join(segment_counts))) + _MIN_MERGES),
            # Without spaces as boundaries, merges would extend to whole phrases.
            max_sentencepiece_length=MAX_UNSPACED_FRAGMENT_LENGTH if is_unspaced else 16,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            unk_piece="(not known)",  # the default, "<unk>", would be removed from the text
            bos_id=-1,
            eos_id=-1,
            num_threads=1,
            minloglevel=2,
        )
        return cls(model=model.getvalue())

    def model_post_init(self, _: object) -> None:
        self.pieces  # noqa: B018 - so that a corrupt model fails at load time

    def __len__(self) -> int:
        return len(self.pieces)

    @cached_property
    def pieces(self) -> list[str]:
        """The subwords by id. A word-initial one starts with a space. Id 0 (unknown) is empty."""
        pieces = self._processor.id_to_piece(list(range(1, len(self._processor))))
        return ["", *(piece.replace(SPACE_SYMBOL, " ") for piece in pieces)]

    def encode_text(self, text: str) -> list[int]:
        """Return the subword ids of `text`, which is word-initial only after a leading space."""
        ids: list[int] = self._processor.encode(text)
        return ids

    def redact_pieces(self, ids: Collection[int]) -> Self:
        """Return a model with the same ids, in which the subwords at `ids` are placeholders."""
        # Edits the serialized model directly: sentencepiece's own schema needs protobuf.
        entries, remainder = [], memoryview(self.model)
        for index in range(len(self)):
            entry, remainder = _read_field(remainder)
            if index in ids:
                _, score_and_type = _read_field(entry)
                placeholder = _write_field(format_placeholder(index).encode())
                entry = memoryview(placeholder + score_and_type)
            entries.append(_write_field(bytes(entry)))
        return type(self)(model=b"".join([*entries, remainder]))

    def can_encode(self, text: str) -> bool:
        """Return whether every character of `text` is in the vocabulary."""
        return self._characters.issuperset(text)

    @cached_property
    def _characters(self) -> set[str]:
        return {text for text in self.pieces if len(text) == 1}

    @cached_property
    def _processor(self) -> SentencePieceProcessor:
        return SentencePieceProcessor(model_proto=self.model)


def _split_into_segments(word: str, is_unspaced: bool) -> Iterator[str]:
    """Yield the substrings of `word` within which merges are learned. It starts with a space."""
    if not is_unspaced and is_unsegmented_sentence(word[1:]):
        # Otherwise a repeated sentence would become one subword.
        segment_length = MAX_UNSPACED_FRAGMENT_LENGTH
    else:
        segment_length = _MAX_SEGMENT_LENGTH
    start = 0
    for token_start, token in LEGACY_PROFILE.find_token_spans(word):
        if is_private(token):
            yield from _split_fixed_length(word[start:token_start], segment_length)
            yield from token
            start = token_start + len(token)
    yield from _split_fixed_length(word[start:], segment_length)


def _split_fixed_length(text: str, length: int) -> Iterator[str]:
    return (text[start : start + length] for start in range(0, len(text), length))


def _read_field(message: memoryview) -> tuple[memoryview, memoryview]:
    """Return the value of the first, length-delimited field of `message`, and the remainder."""
    # One byte encodes each length, because a piece has at most 16 characters of 4 bytes.
    end = 2 + message[1]
    return message[2:end], message[end:]


def _write_field(value: bytes) -> bytes:
    return _FIELD_1_TAG + bytes([len(value)]) + value
