"""CTranslate2 matches PyTorch, both as fewglot's engine and in exported models."""

import json
import subprocess
import sys
from pathlib import Path

import ctranslate2
import numpy as np
import pytest
import sentencepiece

import fewglot
from fewglot import UserError
from fewglot.demo.grammar import render_sentence
from fewglot.translate.engines import export, factory
from fewglot.translate.engines.ctranslate import engine, shortlist

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture
def english_lines(unseen_clauses):
    return [render_sentence(clause, "en") for clause in unseen_clauses]


def compute_agreement(outputs, expected):
    return np.mean(np.array(outputs) == np.array(expected))


@pytest.mark.parametrize("fixture_name", ["translator_directory", "supervised_directory"])
@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.slow
def test_ctranslate2_output_matches_pytorch(
    request, monkeypatch, english_lines, fixture_name, beam
):
    def translate(**options):
        model = fewglot.load(request.getfixturevalue(fixture_name), device="cpu", **options)
        return model.translate(english_lines, "en", "de", beam=beam)

    expected = translate(engine="pytorch")
    assert compute_agreement(translate(engine="ctranslate2"), expected) >= 0.9
    monkeypatch.setattr(engine, "_PRECISION", "float32")
    assert compute_agreement(translate(), expected) >= (1 if beam == 1 else 0.97)


def test_shortlist_contains_the_required_words(translator_directory, english_lines, monkeypatch):
    monkeypatch.setattr(shortlist, "_FREQUENT_WORD_COUNT", 30)
    model = fewglot.load(translator_directory, device="cpu")
    expected = model.translate(english_lines, "en", "fr")
    outputs = [model.translate(line, "en", "fr", shortlist=True) for line in english_lines]
    assert compute_agreement(outputs, expected) >= 0.9
    monkeypatch.setattr(shortlist, "_TRANSLATIONS_PER_WORD", 1)
    monkeypatch.setattr(shortlist, "_FREQUENT_WORD_COUNT", 0)
    model = fewglot.load(translator_directory, device="cpu")
    restricted_outputs = [
        model.translate(line, "en", "fr", shortlist=True) for line in english_lines
    ]
    assert compute_agreement(restricted_outputs, expected) < 0.8


def test_translate_command_does_not_import_pytorch(translator_directory):
    command = [sys.executable, "-X", "importtime", "-m", "fewglot", "translate"]
    command += [translator_directory, "--from", "en", "--to", "fr", "--device", "cpu"]
    process = subprocess.run(command, input="The girl buys a car.", capture_output=True, text=True)
    assert process.stdout == "La fille achète une voiture.\n"
    assert " ctranslate2\n" in process.stderr and " torch\n" not in process.stderr


def test_translation_preserves_the_pytorch_thread_count(translator_directory):
    script = f"""
import torch, fewglot
torch.set_num_threads(2)
torch.ones(99_999).sum()
fewglot.load({str(translator_directory)!r}, device="cpu").translate("The girl.", "en", "fr")
assert torch.get_num_threads() == 2
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_missing_ctranslate2_falls_back_to_pytorch(translator_directory, monkeypatch, tmp_path):
    monkeypatch.setattr(factory, "find_spec", lambda _: None)
    model = fewglot.load(translator_directory, device="cpu")
    assert model.translate("The girl buys a car.", "en", "fr") == "La fille achète une voiture."
    with pytest.raises(UserError, match="pip install ctranslate2") as error:
        model.export(tmp_path)
    assert error.value.code == "export_unsupported"
    with pytest.raises(UserError, match="pip install ctranslate2") as error:
        fewglot.load(translator_directory, engine="ctranslate2")
    assert error.value.code == "incompatible_engine"


def test_exported_model_translates_in_plain_ctranslate2(supervised_directory, tmp_path):
    directories = fewglot.load(supervised_directory).export(tmp_path)
    assert sorted(directory.name for directory in directories) == ["de", "en", "fr"]
    tokenizer = sentencepiece.SentencePieceProcessor(str(tmp_path / "fr" / "en.spm"))
    tokens = tokenizer.encode(" the girl buys a red car.", out_type=str)
    (result,) = ctranslate2.Translator(str(tmp_path / "fr")).translate_batch([tokens])
    assert "".join(result.hypotheses[0]) == "▁la▁fille▁achète▁une▁voiture▁rouge."


def test_multi_source_export_prefixes_tokens_with_their_language(translator, tmp_path):
    translator.export(tmp_path)
    tokens = [f"en|{word}" for word in ["the", "girl", "buys", "a", "car", ".", "</s>"]]
    model = ctranslate2.Translator(str(tmp_path / "fr"), compute_type="int8")
    for use_vmap in (False, True):
        (result,) = model.translate_batch([tokens], use_vmap=use_vmap)
        assert " ".join(result.hypotheses[0]) == "la fille achète une voiture ."
    with pytest.raises(UserError, match="overwrite"):
        translator.export(tmp_path)
    translator.export(tmp_path, overwrite=True)


def test_multi_source_export_accepts_unknown_words(translator, tmp_path):
    translator.export(tmp_path)
    model = ctranslate2.Translator(str(tmp_path / "fr"))
    tokens = json.loads((tmp_path / "fr" / "source_vocabulary.json").read_text())
    assert json.loads((tmp_path / "fr" / "config.json").read_text())["unk_token"] in tokens
    batch = [["en|the", word, "en|</s>"] for word in ("<unk>", "en|xylophone", "de|Xylophon", "?!")]
    for use_vmap in (False, True):
        expected, *results = model.translate_batch(batch, use_vmap=use_vmap)
        assert [result.hypotheses for result in results] == [expected.hypotheses] * 3


def test_export_supports_separate_decoders_and_frozen_vectors(train_tiny, tmp_path):
    settings = {"network.decoders": "separate", "network.frozen_vectors": True}
    model = train_tiny(tmp_path / "model", settings | {"network.informed_start": False}, steps=3)
    assert len(model.export(tmp_path / "out")) == 2


def test_fine_tuned_direction_is_exported_as_a_separate_model(
    supervised_directory, lines, write_files, tmp_path
):
    pairs = write_files(de=lines["de"][:100], en=lines["en"][:100])
    model = fewglot.finetune(
        supervised_directory, tmp_path / "tuned", pairs=pairs, objective="likelihood", steps=1
    )
    assert tmp_path / "en" / "from-de" in model.export(tmp_path)
    tokens = json.loads((tmp_path / "en" / "source_vocabulary.json").read_text())
    assert "▁fille" in tokens and "▁Frau" not in tokens


def test_export_that_fails_verification_writes_nothing(translator, monkeypatch, tmp_path):
    build_variables = export.build_variables

    def build_perturbed_variables(*arguments):
        variables = build_variables(*arguments)
        return variables | {
            "decoder/layer_norm/gamma": 1.05 * variables["decoder/layer_norm/gamma"]
        }

    monkeypatch.setattr(export, "build_variables", build_perturbed_variables)
    with pytest.raises(UserError) as error:
        translator.export(tmp_path)
    assert error.value.code == "export_mismatch"
    assert not any(tmp_path.iterdir())


def test_export_rejects_a_recurrent_network(tmp_path):
    with pytest.raises(UserError, match="gru") as error:
        fewglot.load(FIXTURES / "format-2" / "gru").export(tmp_path)
    assert error.value.code == "export_unsupported"


def test_translator_can_be_pickled_and_forked_after_use(translator_directory):
    script = f"""
import multiprocessing, pickle, fewglot
model = fewglot.load({str(translator_directory)!r}, device="cpu")
def translate_sentence(_):
    return model.translate("The girl buys a car.", "en", "fr")
expected = translate_sentence(0)
if "fork" in multiprocessing.get_all_start_methods():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(translate_sentence, [0]).get(30) == [expected]
model = pickle.loads(pickle.dumps(model))
assert translate_sentence(0) == expected
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
