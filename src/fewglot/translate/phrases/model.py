"""A phrase-based model of one translation direction, and its serialization."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import IntArray
from fewglot.storage.directory import PHRASES_FILE, ModelDirectory, NamedArrays
from fewglot.translate.phrases.language_model import LanguageModel
from fewglot.translate.phrases.table import PhraseTable

type PhraseModels = dict[tuple[str, str], PhraseModel]
"""By (source language, target language)."""

_TOKEN_FIELDS = "source_widths", "target_widths", "continues_word"


class FeatureWeights(NamedTuple):
    """The weights of the log-linear model. The field names are serialized."""

    language_model: float = 0.5
    distortion: float = 0.15
    orientation: float = 0.25
    phrase_probability: float = 0.25
    lexical_probability: float = 0.15
    token_count: float = 0.5
    character_count: float = 0.26
    """The length control: more makes the output longer."""
    length_deviation: float = 0.08
    """The penalty on a phrase much longer or shorter than its source predicts."""
    unseen_join: float = 1.5
    """The penalty on continuing a word by a token that never followed its last one."""


@dataclass(frozen=True)
class PhraseModel:
    """All that the decoder needs."""

    table: PhraseTable
    language_model: LanguageModel
    source_widths: IntArray
    """(source ids,): the characters of each token, without spaces."""
    target_widths: IntArray
    continues_word: NDArray[np.bool_]
    """(target ids,): whether the token joins the word before it."""
    length_ratio: float
    """Target characters per source character in the training pairs."""
    weights: FeatureWeights = field(default_factory=FeatureWeights)

    def replace_weights(self, **weights: float) -> PhraseModel:
        """Return a copy with the named `weights`."""
        return replace(self, weights=self.weights._replace(**weights))


def write_phrase_models(
    directory: ModelDirectory, models: Mapping[tuple[str, str], PhraseModel]
) -> None:
    """Save `models`, by direction, in one file of `directory`."""
    arrays: NamedArrays = {}
    notes = []
    for index, (direction, model) in enumerate(models.items()):
        parts = {
            "table": model.table.get_arrays(),
            "ngrams": model.language_model.get_arrays(),
            "tokens": {name: getattr(model, name) for name in _TOKEN_FIELDS},
        }
        arrays |= {f"{index}.{part}.{key}": a for part in parts for key, a in parts[part].items()}
        weights = model.weights._asdict()
        notes.append({"direction": direction, "ratio": model.length_ratio, "weights": weights})
    directory.write_arrays(PHRASES_FILE, arrays, notes)


def read_phrase_models(directory: ModelDirectory) -> PhraseModels:
    """Return the models that `write_phrase_models` saved in `directory`."""
    arrays, notes = directory.read_arrays(PHRASES_FILE)

    def select_part(prefix: str) -> NamedArrays:
        return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}

    with directory.guard_reading(PHRASES_FILE):
        return {
            tuple(note["direction"]): PhraseModel(
                PhraseTable(**select_part(f"{index}.table.")),
                LanguageModel(**select_part(f"{index}.ngrams.")),
                **select_part(f"{index}.tokens."),
                length_ratio=note["ratio"],
                weights=FeatureWeights(**note["weights"]),
            )
            for index, note in enumerate(notes)
        }
