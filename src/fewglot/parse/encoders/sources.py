"""Locating a parser's encoder, and saving it in or reloading it from the model directory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from fewglot.data.privacy import find_public_indices
from fewglot.data.vectors import AlignedVectors, WordVectors
from fewglot.data.vocabulary import Vocabulary
from fewglot.errors import UserError
from fewglot.parse.encoders.base import WordEncoder
from fewglot.parse.encoders.hub import check_weight_format, fetch_snapshot
from fewglot.parse.encoders.vectors import VectorEncoder
from fewglot.parse.settings import EncoderSettings
from fewglot.runtime.device import Runtime
from fewglot.storage.directory import (
    ENCODER_DIRECTORY,
    ENCODER_PATTERNS,
    WORD_VECTORS_FILE,
    ModelDirectory,
)
from fewglot.text.orthography import OrthographyProfile
lazy from fewglot.parse.encoders.pretrained import PretrainedEncoder, count_layers


class EncoderOrigin(BaseModel, frozen=True, extra="forbid"):
    """The saved reference to an encoder. All but hub models are copied into the model directory."""

    kind: Literal["hub", "folder", "vectors"]
    """A hub model, a local directory ("folder"), or aligned vectors."""
    name: str
    revision: str | None = None
    ensure_prefix_space: bool = False
    """Whether words get the leading space that the tokenizer omits. False in 0.4.0's parsers."""


@dataclass(frozen=True)
class EncoderSource:
    """An encoder that is located but not loaded: its model files or its aligned vectors."""

    origin: EncoderOrigin
    content: Path | AlignedVectors

    @classmethod
    def from_name(cls, name: str) -> Self:
        """Return the directory `name` if it exists, or else the hub model, cached if possible."""
        if (path := Path(name)).is_dir():
            check_weight_format(path)
            origin = EncoderOrigin(
                kind="folder", name=path.resolve().name, ensure_prefix_space=True
            )
        else:
            path = fetch_snapshot(name, None)
            origin = EncoderOrigin(
                kind="hub", name=name, revision=path.name, ensure_prefix_space=True
            )
        return cls(origin, path)

    @classmethod
    def from_directory(cls, origin: EncoderOrigin, directory: ModelDirectory) -> Self:
        """Return the encoder that `origin` refers to, for the parser in `directory`."""
        if origin.kind == "hub":
            return cls(origin, fetch_snapshot(origin.name, origin.revision))
        if origin.kind == "vectors":
            return cls(origin, _read_vectors(directory))
        with directory.guard_reading(ENCODER_DIRECTORY) as path:
            return cls(origin, path)

    def from_resumed_run(self, origin: EncoderOrigin, directory: ModelDirectory) -> Self:
        """Return the run's original encoder `origin`, even if the hub has a newer revision."""
        fields = {"name"} if origin.kind == "hub" else {"kind", "name", "revision"}
        if origin.model_dump(include=fields) != self.origin.model_dump(include=fields):
            raise UserError(
                f"{directory.path} cannot be resumed: it began with another encoder "
                f"({origin.name}). "
                "Repeat the first command, or train into another directory.",
                code="resume_mismatch",
                parameter="encoder",
            )
        return self.from_directory(origin, directory)

    def attach_profiles(self, get_profile: Callable[[str], OrthographyProfile]) -> Self:
        """Return a copy whose aligned vectors look words up by each language's profile."""
        if isinstance(self.content, Path):
            return self
        content = {
            language: replace(
                vectors, vocabulary=vectors.vocabulary.with_orthography(get_profile(language))
            )
            for language, vectors in self.content.items()
        }
        return replace(self, content=content)

    def load_encoder(
        self, settings: EncoderSettings, runtime: Runtime, int8: bool = False
    ) -> WordEncoder:
        """Load the encoder for `runtime`. `int8` allows quantization of a pretrained model."""
        if not isinstance(self.content, Path):
            return VectorEncoder(self.content, settings.shapes)
        return PretrainedEncoder(
            self.content,
            settings,
            runtime,
            int8,
            ensure_prefix_space=self.origin.ensure_prefix_space,
        )

    def count_layers(self) -> int:
        """Return the number of Transformer layers, or 0 for aligned vectors."""
        if not isinstance(self.content, Path):
            return 0
        return count_layers(self.content)

    def copy_to_directory(self, directory: ModelDirectory) -> None:
        """Save aligned vectors or a local encoder in `directory`. Hub models are not copied."""
        if not isinstance(self.content, Path):
            _write_vectors(self.content, directory)
        elif (
            self.origin.kind == "folder"
            and self.content.resolve() != (directory.path / ENCODER_DIRECTORY).resolve()
        ):
            directory.copy_files(ENCODER_DIRECTORY, self.content, ENCODER_PATTERNS)


def _write_vectors(vectors: AlignedVectors, directory: ModelDirectory) -> None:
    vectors = {
        language: word_vectors.select_rows(find_public_indices(word_vectors.vocabulary.words))
        for language, word_vectors in vectors.items()
    }
    arrays = {str(i): word_vectors.matrix for i, word_vectors in enumerate(vectors.values())}
    words = {language: word_vectors.vocabulary.words for language, word_vectors in vectors.items()}
    directory.write_arrays(WORD_VECTORS_FILE, arrays, notes=words)


def _read_vectors(directory: ModelDirectory) -> AlignedVectors:
    arrays, words_by_language = directory.read_arrays(WORD_VECTORS_FILE)
    with directory.guard_reading(WORD_VECTORS_FILE):
        return {
            language: WordVectors(Vocabulary(words, [0] * len(words)), arrays[str(i)])
            for i, (language, words) in enumerate(words_by_language.items())
        }
