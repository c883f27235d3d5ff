"""Model directories of every released format still load. The fixtures are never regenerated.

They were trained on the demo grammar's text, with the settings in their config.json. The one with a
mapping is from random vectors, which the second language has reversed and negated.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import fewglot

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
FORMAT_2, FORMAT_3, FORMAT_4 = (FORMAT_1.with_name(f"format-{version}") for version in (2, 3, 4))


def test_format_1_alignment_returns_its_entries():
    alignment = fewglot.load(FORMAT_1 / "alignment")
    assert alignment.verdict.worked
    entries = alignment.lookup(["key", "boat"], "en", "fr", top=1)
    assert [entry.target for entry in entries] == ["clé", "bateau"]


def test_format_1_alignment_with_shortlists_returns_its_confidences():
    entries = fewglot.load(FORMAT_1 / "alignment-with-shortlists").lookup("key", "en", "fr", top=12)
    assert entries[0].target == "clé" and entries[0].score > 0.5 > entries[9].score
    assert len({entry.target for entry in entries}) == 12


def test_format_1_alignment_with_a_mapping_maps_new_vectors():
    alignment = fewglot.load(FORMAT_1 / "alignment-with-mapping")
    assert alignment.lookup("a7", "a", "b", top=1)[0].target == "b7"
    vector = np.arange(8.0)[None]
    mapped = alignment.map_vectors(vector, "a"), alignment.map_vectors(-vector[:, ::-1], "b")
    assert np.allclose(*mapped, atol=1e-3)


def test_format_1_translator_returns_its_translation():
    translator = fewglot.load(FORMAT_1 / "translator", engine="pytorch")
    assert translator.verdict.worked
    output = translator.translate("The girl buys a red car. The boy sees the Zoë.", "en", "fr")
    assert output == "La fille achète une voiture rouge. Le garçon voit la Zoë."
    int8_output = fewglot.load(FORMAT_1 / "translator").translate(
        "The girl buys a car.", "en", "fr"
    )
    assert int8_output == "La fille achète une voiture."


def test_format_1_run_is_not_resumed_and_stays_intact(pair, tmp_path):
    directory = shutil.copytree(FORMAT_1 / "translator", tmp_path / "model")
    with pytest.raises(fewglot.UserError) as raised:
        fewglot.train_translator(pair, directory, resume=True)
    assert raised.value.code == "not_resumable"
    assert fewglot.load(directory).verdict.worked


@pytest.mark.parametrize("name", ["transformer", "gru"])
def test_format_2_translator_returns_its_translation(name):
    output = fewglot.load(FORMAT_2 / name).translate("The girl buys a red car.", "en", "fr")
    assert output == "La fille achète une voiture rouge."


def test_format_3_rnnsearch_returns_its_translation():
    output = fewglot.load(FORMAT_3 / "rnnsearch").translate("The girl buys a book.", "en", "fr")
    assert output == "La fille achète un livre."


def test_format_3_fine_tuned_translator_has_the_weights_of_both_directions():
    """Its fine-tuning pairs translate "book" as "bateau" (boat)."""
    translator = fewglot.load(FORMAT_3 / "fine-tuned")
    assert translator.translate("The girl buys a book.", "en", "fr") == "La fille achète un bateau."
    assert translator.translate("La fille achète un livre.", "fr", "en") == "The girl buys a book."


@pytest.mark.parametrize("name", ["parser-on-vectors", "stack-parser"])
def test_format_3_parser_returns_its_tree(name):
    """The stack parser's encoder is a tiny BERT with random weights."""
    (sentence,) = fewglot.load(FORMAT_3 / name).parse("The girl buys a red car.", "en")
    assert sentence.heads == [2, 3, 0, 6, 6, 3, 3]
    assert sentence.labels == ["det", "nsubj", "root", "det", "amod", "obj", "punct"]
    assert sentence.tags[:3] == ["DET", "NOUN", "VERB"] and min(sentence.confidences) > 0.5


def test_format_4_model_of_each_kind_runs_inference():
    alignment, translator, parser = (
        fewglot.load(FORMAT_4 / kind) for kind in ("alignment", "translator", "parser")
    )
    assert alignment.lookup("key", "en", "fr", top=1)[0].target == "clé"
    assert (
        translator.translate("The girl buys a car.", "en", "fr") == "La fille achète une voiture."
    )
    assert parser.parse("The girl buys a red car.", "en")[0].heads == [2, 3, 0, 6, 6, 3, 3]
