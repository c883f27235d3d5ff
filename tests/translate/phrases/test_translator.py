"""Translators whose directions a phrase-based model serves, from end to end."""

import json
import shutil

import pytest

import fewglot
from fewglot import UserError
from fewglot.api.translation_routing import is_supervised
from fewglot.demo.grammar import render_sentence
from fewglot.storage.directory import FINETUNING_CONFIG_FILE, PHRASES_FILE
from fewglot.translate.settings import TranslatorSettings
from fewglot.translate.supervised.trainer import is_network_hopeless
from fewglot.translate.validation import is_network_better
from fewglot.verdict import CheckCode

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def directory(lines, tiny_settings, tmp_path_factory):
    output = tmp_path_factory.mktemp("phrases")
    pairs = {language: lines[language][:600] for language in ("en", "fr")}
    settings = tiny_settings | {"phrases": "auto"}
    fewglot.train_translator({}, output, pairs=pairs, steps=2, settings=settings, device="cpu")
    return output


@pytest.fixture(scope="module")
def test_set(unseen_clauses):
    return [(name, [render_sentence(c, name) for c in unseen_clauses]) for name in ("en", "fr")]


def test_phrases_learn_the_grammar_and_replace_an_untrained_network(directory, test_set):
    model = fewglot.load(directory)
    assert model.verdict.worked and set(model.phrase_models) == {("en", "fr"), ("fr", "en")}
    scores = model.evaluate(*test_set)
    assert scores["bleu"] > 75 and scores["bleu"] < scores["chrf++"] < scores["chrf"]
    assert fewglot.load(directory, engine="pytorch").evaluate(*test_set)["bleu"] < 20


def test_verdict_judges_only_the_requested_direction_against_baselines(directory):
    verdict = fewglot.load(directory).verdict
    (check,) = (check for check in verdict.checks if check.code == CheckCode.DEV_SCORE)
    assert check.message.startswith("en to fr") and "Expect a usable draft" in check.message
    scores = [check.measures[f"{name}_chrf_en-fr"] for name in ("copy", "word_by_word", "dev")]
    assert scores == sorted(scores) and "dev_chrf_fr-en" in check.measures


def test_a_missing_phrase_file_is_an_error(directory, tmp_path):
    shutil.copytree(directory, tmp_path / "copy", ignore=shutil.ignore_patterns(PHRASES_FILE))
    with pytest.raises(UserError, match=PHRASES_FILE):
        fewglot.load(tmp_path / "copy")


def test_finetuning_teaches_the_phrases_a_new_translation(directory, lines, tmp_path):
    french = [line.replace(" une ", " sa ") for line in lines["fr"][600:1000]]
    pairs = {"en": lines["en"][600:1000], "fr": french}
    before, sentence = fewglot.load(directory), "The girl buys a car."
    after = fewglot.finetune(directory, tmp_path, pairs=pairs, device="cpu")
    assert after.verdict.worked
    saved_settings = json.loads((tmp_path / FINETUNING_CONFIG_FILE).read_text())
    assert saved_settings["max_length"] == before.settings.schedule.max_length
    assert " une " in before.translate(sentence, "en", "fr")
    assert " sa " in after.translate(sentence, "en", "fr")
    assert after.translate(lines["fr"][:9], "fr", "en") == before.translate(
        lines["fr"][:9], "fr", "en"
    )


def test_finetuning_on_truncated_pairs_keeps_the_phrases(directory, lines, test_set, tmp_path):
    french = [" ".join(line.split()[:3]) for line in lines["fr"][600:900]]
    pairs = {"en": lines["en"][600:900], "fr": french}
    after = fewglot.finetune(directory, tmp_path, pairs=pairs, device="cpu")
    assert not after.verdict.worked
    assert after.evaluate(*test_set) == fewglot.load(directory).evaluate(*test_set)


@pytest.mark.parametrize(
    ("pair_count", "raw_languages", "copy_count", "expected"),
    [
        (1_000, ["en", "fr"], 1, True),
        (1_000, ["en"], 9, True),
        (1_000, ["fr"], 9, False),
        (1_000, ["de"], 1, False),
        (500, ["fr"], 1, False),
    ],
)
def test_many_pairs_with_little_raw_text_are_supervised(
    lines, pair_count, raw_languages, copy_count, expected
):
    pairs = {language: lines[language][:pair_count] for language in ("en", "fr")}
    texts = {language: lines[language][1_000:] * copy_count for language in raw_languages}
    assert is_supervised(TranslatorSettings(), texts, pairs, False, "utf-8") == expected


def test_raw_text_improves_the_phrases_without_leaking_the_dev_set(lines, tiny_settings, tmp_path):
    pairs, dev = (
        {name: lines[name][rows] for name in ("en", "fr")} for rows in (slice(120), slice(120, 200))
    )
    settings = tiny_settings | {"phrases": "always", "schedule.reverse_share": 0}
    options = {"pairs": pairs, "dev": dev, "steps": 1, "settings": settings, "device": "cpu"}
    alone = fewglot.train_translator({}, tmp_path / "alone", **options)
    both = fewglot.train_translator({"fr": lines["fr"][120:]}, tmp_path / "both", **options)
    scored_count = len(set(lines["fr"][120:])) - both.metadata.data["fr"]["raw_sentences"]
    assert f"on {scored_count} dev sentences" in str(both.verdict)
    assert both.verdict.measures["dev_bleu_en-fr"] > alone.verdict.measures["dev_bleu_en-fr"]


@pytest.mark.parametrize(
    ("qualities", "progress", "expected"),
    [
        ([9, 10], 0.1, False),
        ([9, 10], 0.25, True),
        ([5, 20], 0.25, False),
        ([25, 26], 0.25, False),
        ([25, 26], 0.5, True),
        ([31, 31], 0.99, False),
    ],
)
def test_training_stops_once_the_network_cannot_catch_up(qualities, progress, expected):
    validations = [{"dev_bleu_a-b": quality, "dev_chrf_a-b": quality} for quality in qualities]
    assert is_network_hopeless({("a", "b"): 30}, validations, progress) == expected


def test_phrases_learn_the_grammar_from_raw_text(pair, train_tiny, test_set, tmp_path):
    texts = {name: path.read_text("utf-8").splitlines()[:800] for name, path in pair.items()}
    model = train_tiny(tmp_path, {"phrases": "always"}, texts, steps=1)
    assert model.verdict.worked and model.evaluate(*test_set)["bleu"] > 40
    (draft,) = model.stream_drafts(["The girl buys 3 cars."], "en", "fr")
    assert draft.text.startswith("La fille achète 3 ") and 0 < draft.confidence < 1


@pytest.mark.parametrize(
    ("network", "phrases", "expected"),
    [((33, 57), (32, 63), True), ((10, 33), (9, 39), False), ((25, 50), (32, 63), False)],
)
def test_bleu_selects_only_a_good_network(network, phrases, expected):
    keys = "dev_bleu_a-b", "dev_chrf_a-b"
    measures = (dict(zip(keys, scores, strict=True)) for scores in (network, phrases))
    assert is_network_better(*measures, ("a", "b")) == expected
