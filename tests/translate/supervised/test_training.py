"""Supervised training on parallel text, from end to end."""

import random
from operator import eq

import pytest

import fewglot
from fewglot import UserError
from fewglot.demo.grammar import render_sentence
from fewglot.storage.directory import WEIGHTS_FILE
from fewglot.translate.scores import compute_translation_scores
from fewglot.translate.supervised.task import SupervisedTask
from fewglot.verdict import CheckCode

pytestmark = pytest.mark.slow

FAST_SETTINGS = {
    "network.width": 48,
    "network.hidden": 48,
    "network.dropout": 0,
    "training.validations": 1,
}
FAST_SETTINGS |= {"schedule.batch_tokens": 500, "training.precision": "float32"}


@pytest.fixture(scope="module")
def model(supervised_directory):
    return fewglot.load(supervised_directory, device="cpu")


@pytest.fixture
def train_model(lines, write_files, tiny_settings, tmp_path):
    def run_training(settings=None, output="model", pairs=None, **options):
        pairs = pairs or write_files(en=lines["en"][:300], fr=lines["fr"][:300])
        options = {
            "steps": 2,
            "device": "cpu",
            "settings": tiny_settings | (settings or {}),
            **options,
        }
        return fewglot.train_translator({}, tmp_path / output, pairs=pairs, **options)

    return run_training


def compute_bleu(model, clauses, source, target):
    outputs = model.translate(
        [render_sentence(clause, source) for clause in clauses], source, target
    )
    references = [render_sentence(clause, target) for clause in clauses]
    return compute_translation_scores(outputs, references)["bleu"]


@pytest.mark.parametrize("direction", [("en", "fr"), ("de", "en"), ("fr", "de")])
def test_one_model_learns_several_pairs_of_languages(model, unseen_clauses, direction):
    assert model.verdict.worked and model.metadata.chosen_by == "BLEU on held-out pairs"
    assert compute_bleu(model, unseen_clauses, *direction) > 80


def test_languages_without_pairs_use_a_pivot_language(model):
    assert model.metadata.find_pivot_route("fr", "de") == ["fr", "en", "de"]


@pytest.mark.parametrize("word", ["zorp", "Zoë", "1,234", "🙂", "https://a.org/b?c=d", "ọ̀rọ̀"])
def test_unknown_words_are_copied(model, word):
    output = model.translate(f"The girl buys a {word}.", "en", "fr")
    assert output.startswith("La fille achète ") and output.count(word) == 1


def test_each_line_gives_one_output_with_all_its_sentences(model):
    sentence = "The girl buys a red car."
    outputs = model.translate([sentence, "", f"{sentence} {sentence}", "..."], "en", "fr")
    assert outputs == [outputs[0], "", f"{outputs[0]} {outputs[0]}", "..."]


def test_rnnsearch_learns_the_grammar_in_the_direction_given(
    lines, write_files, unseen_clauses, tmp_path
):
    pairs = write_files(en=lines["en"], fr=lines["fr"])
    options = {
        "recipe": "rnnsearch-small",
        "settings": FAST_SETTINGS,
        "steps": 250,
        "device": "cpu",
    }
    model = fewglot.train_translator({}, tmp_path, pairs=pairs, **options)
    assert compute_bleu(model, unseen_clauses, "en", "fr") > 80
    with pytest.raises(UserError, match="has not learned fr to en"):
        model.translate("La fille.", "fr", "en")


def test_the_published_rnnsearch_recipe_runs(train_model):
    small_settings = {"network.embedding": 16, "network.decoder_layers": 1}
    network = train_model(small_settings, recipe="rnnsearch").shared_network.build_network()
    assert network.description.startswith("RNNSearch")


def test_a_script_without_spaces_is_learned_and_written_without_them(
    lines, write_files, train_model, unseen_clauses
):
    def encode_without_spaces(line):
        return (
            "".join(chr(0x4E00 + sum(map(ord, word))) * 2 for word in line[:-1].lower().split())
            + "。"
        )

    pairs = write_files(en=lines["en"], zh=map(encode_without_spaces, lines["en"]))
    model = train_model(FAST_SETTINGS, pairs=pairs, steps=300)
    english = [render_sentence(clause, "en") for clause in unseen_clauses]
    unspaced = list(map(encode_without_spaces, english))
    assert model.verdict.worked
    outputs = model.translate(english, "en", "zh")
    assert sum(map(eq, outputs, unspaced, strict=True)) > 0.7 * len(english)
    outputs = model.translate(unspaced, "zh", "en")
    assert sum(map(eq, outputs, english, strict=True)) > 0.5 * len(english)
    assert " " not in model.translate(" ".join(english[:3]), "en", "zh")


def test_misaligned_files_fail_the_dev_score_check(lines, write_files, train_model):
    rng = random.Random(0)
    words = " ".join(lines["fr"]).replace(".", "").split()
    unrelated = [" ".join(rng.sample(words, 6)) for _ in lines["en"]]
    verdict = train_model(
        FAST_SETTINGS, pairs=write_files(en=lines["en"], fr=unrelated), steps=60
    ).verdict
    assert CheckCode.DEV_SCORE in verdict.failed_codes


def test_verdict_bleu_equals_evaluate_bleu(lines, write_files, train_model):
    dev = write_files(fr=lines["fr"][-40:], en=lines["en"][-40:])
    model = train_model(dev=dev, steps=60)
    assert model.verdict.measures["dev_bleu_fr-en"] == model.evaluate(*dev.items())["bleu"] > 0


def test_long_pairs_are_dropped_together_and_counted(lines, write_files, train_model, caplog):
    long_line = " ".join(["le garçon et"] * 60)
    pairs = write_files(
        en=[*lines["en"][:100], "A", "B"], fr=[*lines["fr"][:100], long_line, long_line + " x"]
    )
    train_model(pairs=pairs, dev=write_files(en=lines["en"][-20:], fr=lines["fr"][-20:]))
    assert "dropped 2 of 102 pairs" in caplog.text


def test_resumed_run_equals_an_uninterrupted_run(train_model, tmp_path, monkeypatch):
    settings = {"training.checkpoint_seconds": 0, "training.average": 0.5}
    train_model(settings, "uninterrupted", steps=12)
    iterate_updates = SupervisedTask.iterate_updates

    def interrupt_halfway(task, fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt
        return iterate_updates(task, fraction)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SupervisedTask, "iterate_updates", interrupt_halfway)
        train_model(settings, "resumed", steps=12)
    train_model(settings, "resumed", steps=12, resume=True)
    expected = (tmp_path / "uninterrupted" / WEIGHTS_FILE).read_bytes()
    assert (tmp_path / "resumed" / WEIGHTS_FILE).read_bytes() == expected


def test_invalid_input_is_rejected_before_any_file_is_written(
    lines, write_files, train_model, tmp_path
):
    en, fr, de = (side[:200] for side in lines.values())
    valid_pairs = write_files(en=en, fr=fr)
    for message, options in {
        "has 200, .* has 199": {"pairs": write_files(en=en, fr=fr[1:])},
        "has 5, .* has 4": {"dev": write_files(en=en[:5], fr=fr[:4])},
        "pairs.* of en and de": {"dev": write_files(en=en, de=de)},
        "wrong way round": {"dev": write_files(en=fr, fr=en)},
        "seem to be the wrong way": {"pairs": [valid_pairs, write_files(en=fr[:30], fr=en[:30])]},
        "too few": {"pairs": write_files(en=en[:5], fr=fr[:5])},
        "no pair is left": {"settings": {"schedule.max_length": 1}},
        "subwords needs": {"settings": {"vocabulary.subwords": 99, "network.frozen_vectors": True}},
    }.items():
        with pytest.raises(UserError, match=message):
            train_model(**options)
    assert not (tmp_path / "model").exists()
