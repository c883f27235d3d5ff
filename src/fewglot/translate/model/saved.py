"""A network's saved weights as NumPy arrays, which load without PyTorch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy import torch

from fewglot.storage.directory import ModelDirectory, NamedArrays
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.codecs.tokens import (
    FIRST_PLACEHOLDER_ID,
    FIRST_WORD_ID,
    PLACEHOLDERS_PER_KIND,
)
from fewglot.translate.settings import TranslatorNetworkSettings
lazy from fewglot.translate.model.network import TranslationNetwork

_MASKED_BIAS = -1e4
_FORMAT_1_FIRST_WORD_ID = FIRST_PLACEHOLDER_ID + PLACEHOLDERS_PER_KIND
_FORMAT_1_RENAMES = (
    (r"^encoder\.", "encoder.layers."),
    (r"^decoder\.", "decoder.0.layers."),
    (r"^encoder_norm", "encoder.norm"),
    (r"^decoder_norm", "decoder.0.norm"),
)


@dataclass(frozen=True, eq=False)
class SavedNetwork:
    """The settings and weights of a `TranslationNetwork`. Instances are hashed by identity."""

    settings: TranslatorNetworkSettings
    vocabulary_sizes: list[int]
    """The number of ids of each language."""
    arrays: NamedArrays

    @classmethod
    def from_directory(
        cls,
        directory: ModelDirectory,
        file_name: str,
        settings: TranslatorNetworkSettings,
        codecs: Mapping[str, TextCodec],
    ) -> Self:
        """Read `file_name` in `directory`, and check it against `settings` and `codecs`."""
        arrays, _ = directory.read_arrays(file_name)
        sizes = [len(codec) for codec in codecs.values()]
        with directory.guard_reading(file_name):
            if directory.read_metadata().format_version == 1:
                word_counts = [len(codec.vocabulary) for codec in codecs.values()]
                arrays = migrate_format_1_weights(arrays, word_counts)
            for language, size in enumerate(sizes):
                if arrays[f"table.{language}.words"].shape != (size, settings.embedding_width):
                    raise ValueError("its embeddings do not match the vocabularies and settings")
        return cls(settings, sizes, arrays)

    def build_network(self) -> TranslationNetwork:
        """Return a new network with these weights, on the CPU and in evaluation mode."""
        with torch.random.fork_rng([]):
            network = TranslationNetwork(self.settings, self.vocabulary_sizes)
        network.load_state_dict({key: torch.tensor(array) for key, array in self.arrays.items()})
        return network.eval()


def migrate_format_1_weights(weights: NamedArrays, word_counts: Sequence[int]) -> NamedArrays:
    """Return format 1 `weights` in the current layout, for vocabularies of `word_counts` words.

    Format 1 has one embedding matrix for all languages, one placeholder kind and no links. The
    inserted ids get a bias that prevents their generation.
    """
    migrated = {_rename_weight(name): array for name, array in weights.items()}
    ends = np.cumsum(np.add(word_counts, _FORMAT_1_FIRST_WORD_ID))[:-1]
    insertion_indices = [_FORMAT_1_FIRST_WORD_ID] * (FIRST_WORD_ID - _FORMAT_1_FIRST_WORD_ID)
    for old_name, new_name, fill_value in (
        ("words", "words", 0),
        ("word_bias", "bias", _MASKED_BIAS),
    ):
        for language, rows in enumerate(np.split(migrated.pop(old_name), ends)):
            migrated[f"table.{language}.{new_name}"] = np.insert(
                rows, insertion_indices, fill_value, axis=0
            )
    return migrated | {
        f"table.{language}.tag": tag for language, tag in enumerate(migrated.pop("languages"))
    }


def _rename_weight(name: str) -> str:
    for pattern, replacement in _FORMAT_1_RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
