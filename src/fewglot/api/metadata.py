"""The parts of meta.json that describe a run's inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

from fewglot.data.bitext import Bitext, summarize_bitexts
from fewglot.formats.inputs import LanguageInput
from fewglot.storage.metadata import ModelKind, ModelMetadata

DEV_SELECTION_METRIC = "BLEU on the dev set"


def describe_inputs(
    kind: ModelKind, inputs: Mapping[str, LanguageInput], seed: int, selection_metric: str
) -> ModelMetadata:
    """Return the metadata of a run on `inputs`, a corpus or vectors for each language."""
    data = {language: content.build_summary() for language, content in inputs.items()}
    return ModelMetadata(
        kind=kind, languages=list(inputs), seed=seed, data=data, chosen_by=selection_metric
    )


def describe_pairs(
    languages: Sequence[str], pairs: Sequence[Bitext], dev: Sequence[Bitext], seed: int
) -> dict[str, Any]:
    """Return the fields `seed`, `data` and `chosen_by` of a run on `pairs` and `dev`."""
    data = {
        name: summarize_bitexts(pairs, name, "pairs") | summarize_bitexts(dev, name, "dev")
        for name in languages
    }
    selection_metric = DEV_SELECTION_METRIC if dev else "BLEU on held-out pairs"
    return {"seed": seed, "data": data, "chosen_by": selection_metric}
