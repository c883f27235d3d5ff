"""Every committed model directory gives the output of the release that wrote it.

`fixtures/expected-outputs.json` holds what `compute_outputs` returned under that release.
"""

import json
from itertools import permutations
from pathlib import Path

import pytest

import fewglot
from fewglot.storage.directory import PHRASES_FILE

FIXTURES = Path(__file__).parent / "fixtures"
MODEL_NAMES = sorted(f"{path.parent.name}/{path.name}" for path in FIXTURES.glob("format-*/*"))
SOURCE_LINES = {
    "en": [
        "The girl buys a red car.",
        "Today two sailors must wash the heavy boat in the garden.",
        "2 boys see 13 cars, and Mr. Zoë doesn't.",
        "The woman finds a key (see https://example.com/key). The boy’s xylophone sleeps!",
    ],
    "fr": [
        "La fille achète une voiture rouge.",
        "Le garçon voit 3 livres dans le jardin de Zoë.",
        "L'homme trouve la clé. Où est-elle ?",
    ],
}


def compute_outputs(model):
    if isinstance(model, fewglot.Alignment):
        entries = (model.lookup(None, *pair, top=2) for pair in permutations(model.languages, 2))
        return [
            " ".join(f"{entry.source}={entry.target}" for entry in direction_entries[:60])
            for direction_entries in entries
        ]
    if isinstance(model, fewglot.Parser):
        sentences = model.parse("\n".join(SOURCE_LINES["en"]), "en")
        return [
            f"{sentence.forms} {sentence.tags} {sentence.heads} {sentence.labels}"
            for sentence in sentences
        ]
    directions = [("en", "fr"), ("fr", "en")]
    return [
        line
        for source, target in directions
        if target in model.metadata.list_target_languages(source)
        for line in model.translate(SOURCE_LINES[source], source, target)
    ]


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_fixture_output_is_unchanged(name):
    expected = json.loads((FIXTURES / "expected-outputs.json").read_text("utf-8"))[name]
    # A network's int8 output may differ between CPUs, but only `auto` runs a phrase-based model.
    engine = "auto" if (FIXTURES / name / PHRASES_FILE).exists() else "pytorch"
    model = fewglot.load(FIXTURES / name, device="cpu", engine=engine)
    assert compute_outputs(model) == expected["outputs"]
    assert model.verdict.worked == expected["worked"]
    assert model.verdict.reasons == expected["reasons"]
    assert model.verdict.measures == expected["measures"]
