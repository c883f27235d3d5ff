"""Confidence ranks drafts, is calibrated on dev pairs, and is saved with the lexicons."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import fewglot
from fewglot.api.lexicons import learn_all_lexicons, save_calibrated_lexicons, update_lexicons
from fewglot.api.ownership import list_owned_entries
from fewglot.data.bitext import Bitext
from fewglot.data.ragged import RaggedIds
from fewglot.storage.directory import LEXICON_FILE, ModelDirectory
from fewglot.translate.drafts.calibration import fit_calibration
from fewglot.translate.drafts.confidence import compute_confidence
from fewglot.translate.drafts.lexicon import read_lexicons
from fewglot.translate.engines.ctranslate import engine as ctranslate_engine

FIXTURES = Path(__file__).parents[2] / "fixtures"
SUBWORD_MODEL = FIXTURES / "format-5" / "subword-translator"
GOOD_LINE, BAD_LINE = "The girl buys a red car.", "Red the xylophone a buys buys garden in."


@pytest.mark.parametrize("name", ["format-4/translator", "format-5/subword-translator"])
def test_model_without_a_lexicon_ranks_its_unchanged_drafts(name):
    model, lines = fewglot.load(FIXTURES / name, device="cpu"), [GOOD_LINE, BAD_LINE, ""]
    good, bad, blank = drafts = list(model.stream_drafts(lines, "en", "fr"))
    assert [draft.text for draft in drafts] == model.translate(lines, "en", "fr")
    assert 0 < bad.confidence < good.confidence < blank.confidence == 1
    assert (good.flags, good.doubtful_words) == ((), ())
    assert bad.flagged_words["unknown_word"] == ("xylophone",)
    assert "xylophone" in bad.doubtful_words
    assert list(model.stream_drafts([BAD_LINE], "en", "fr")) == [bad]
    assert pickle.loads(pickle.dumps(model)).translate(BAD_LINE, "en", "fr") == bad.text


def test_engines_give_equal_token_scores(monkeypatch):
    monkeypatch.setattr(ctranslate_engine, "_PRECISION", "float32")
    models = [
        fewglot.load(SUBWORD_MODEL, device="cpu", engine=name) for name in ("auto", "pytorch")
    ]
    texts = {"en": [GOOD_LINE, "The boy sees."], "fr": ["La fille achète un livre.", "Le garçon."]}
    sources, targets = (
        RaggedIds.from_lists([models[0].codecs[name].encode_sentence(t, "")[0].ids for t in side])
        for name, side in texts.items()
    )
    first, second = (
        model.engines[model.shared_network].score_pairs((0, 1), sources, targets)
        for model in models
    )
    assert list(map(len, first)) == list(map(len, second)) == (targets.lengths + 1).tolist()
    np.testing.assert_allclose(np.concatenate(first), np.concatenate(second), atol=0.01)


def test_calibration_recovers_the_expected_score():
    rng = np.random.default_rng(0)
    coverages = rng.uniform(0.1, 0.3, 2_000)
    scores = 2 * coverages + 0.2 + rng.normal(0, 0.05, len(coverages))
    samples = [({"source_coverage": x}, y) for x, y in zip(coverages, scores, strict=True)]
    calibration = fit_calibration(samples)
    confidences = [compute_confidence(calibration, {"source_coverage": x}) for x in (0.12, 0.28)]
    assert confidences == pytest.approx([0.44, 0.76], abs=0.03)


def test_lexicons_are_saved_calibrated_and_extended(lines, tmp_path):
    directory = ModelDirectory(shutil.copytree(SUBWORD_MODEL, tmp_path / "model"))
    profiles = {
        name: codec.orthography for name, codec in fewglot.load(directory.path).codecs.items()
    }

    def build_bitext(pairs):
        return Bitext(("en", "fr"), pairs, "pairs", orthographies=profiles)

    pairs = list(zip(lines["en"], lines["fr"], strict=True))
    dev_set = build_bitext(pairs[300:330])
    lexicons = learn_all_lexicons([build_bitext(pairs[:300])], {})
    save_calibrated_lexicons(directory, lexicons, [dev_set])
    assert LEXICON_FILE in list_owned_entries(directory.path)
    model = fewglot.load(directory.path, device="cpu")
    (draft,) = model.stream_drafts([GOOD_LINE], "en", "fr")
    assert draft.text == "La fille achète une voiture rouge."
    assert draft.confidence > 0.9  # the model has learned the grammar

    new_pairs = [(source, target.replace("voiture", "bagnole")) for source, target in pairs[:300]]
    update_lexicons(directory, model.lexicons, build_bitext(new_pairs), dev_set)
    cues = read_lexicons(directory)["en", "fr"].entries["car"].cues
    assert all(any(cue in word for cue in cues) for word in (" voiture ", " bagnole "))


def test_fine_tuned_model_keeps_the_lexicons(supervised_directory, lines, write_files, tmp_path):
    pairs = write_files(en=lines["en"][:150], fr=lines["fr"][:150])
    dev = write_files(en=lines["en"][-20:], fr=lines["fr"][-20:])
    options = {"objective": "likelihood", "steps": 1, "device": "cpu"}
    model = fewglot.finetune(
        supervised_directory, tmp_path / "tuned", pairs=pairs, dev=dev, **options
    )
    assert model.lexicons.keys() == {("en", "fr"), ("fr", "en"), ("en", "de"), ("de", "en")}
    assert all(lexicon.calibration for lexicon in model.lexicons.values())
