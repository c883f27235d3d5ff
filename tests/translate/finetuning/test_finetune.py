"""Fine-tuning from end to end, with each objective."""

import json
import shutil
from copy import deepcopy
from pathlib import Path

import pytest
import torch

import fewglot
from fewglot import UserError
from fewglot.data.bitext import Bitext
from fewglot.demo.grammar import render_sentence
from fewglot.runtime.device import Runtime
from fewglot.storage.directory import (
    FINETUNING_CONFIG_FILE,
    METRICS_FILE,
    WEIGHTS_FILE,
    ModelDirectory,
)
from fewglot.training.budget import Budget
from fewglot.training.loop import TrainingLoop
from fewglot.translate.finetuning.adversarial import AdversarialTask
from fewglot.translate.finetuning.settings import FineTuneSettings
from fewglot.translate.finetuning.trainer import FineTuner
from fewglot.verdict import CheckCode

FIXTURES = Path(__file__).parents[2] / "fixtures"
SMALL_SETTINGS = {"policy.sentences": 8, "policy.roll_outs": 8, "likelihood.sentences": 16}
SMALL_SETTINGS |= {"discriminator.batch_sentences": 16, "discriminator.refresh": 16}
SMALL_SETTINGS |= {"training.precision": "float32"}


def swap_terms(line):
    """Exchange the French words for book and boat in `line`."""
    return line.replace("livre", "#").replace("bateau", "livre").replace("#", "bateau")


@pytest.fixture(scope="module")
def pairs(lines, write_files):
    indices = [i for i, line in enumerate(lines["en"]) if "book" in line or "boat" in line]
    return write_files(
        en=[lines["en"][i] for i in indices], fr=[swap_terms(lines["fr"][i]) for i in indices]
    )


@pytest.fixture
def finetune(supervised_directory, pairs, tmp_path):
    def run_finetuning(
        settings=None, initial_model=supervised_directory, output="tuned", **options
    ):
        options = {"pairs": pairs, "steps": 3, "device": "cpu", **options}
        settings = SMALL_SETTINGS | (settings or {})
        return fewglot.finetune(initial_model, tmp_path / output, settings=settings, **options)

    return run_finetuning


def has_equal_weights(network, other_network):
    return all(
        map(
            torch.equal,
            network.state_dict().values(),
            other_network.state_dict().values(),
            strict=True,
        )
    )


def assert_learned_swapped_terms(model, clauses):
    measures = model.verdict.measures
    assert model.verdict.worked and measures["p_value"] < 0.05
    assert measures["fine_tuned_bleu"] > measures["start_bleu"] + 5
    inputs = [line for clause in clauses if "book" in (line := render_sentence(clause, "en"))]
    assert "bateau" in " ".join(model.translate(inputs, "en", "fr"))


@pytest.mark.parametrize("objective", ["likelihood", "mrt", "adversarial"])
def test_each_objective_learns_from_the_pairs(finetune, unseen_clauses, objective):
    model = finetune({"training.learning_rate": 0.002}, objective=objective, steps=120)
    assert_learned_swapped_terms(model, unseen_clauses)


def test_the_policy_gradient_alone_learns_from_the_pairs(
    finetune, unseen_clauses, lines, write_files, tmp_path
):
    """It learns only from its samples, so the initial model must sometimes produce the new term."""
    book_pairs = [pair for pair in zip(lines["en"], lines["fr"], strict=True) if "book" in pair[0]]
    en, old = zip(*book_pairs, strict=True)
    new = tuple(map(swap_terms, old))
    small_settings = {"network.width": 64, "network.hidden": 64, "schedule.batch_tokens": 400}
    small_settings |= {
        "network.dropout": 0.05,
        "training.precision": "float32",
        "training.validations": 1,
    }
    ambiguous_pairs = write_files(en=en * 3, fr=old + old + new)
    options = {"settings": small_settings, "steps": 250, "device": "cpu"}
    fewglot.train_translator({}, tmp_path / "start", pairs=ambiguous_pairs, **options)
    policy_only_settings = {"policy.teacher_forcing": 0, "policy.discriminator_weight": 0}
    policy_only_settings |= {"policy.temperature": 1, "training.learning_rate": 0.001}
    model = finetune(
        policy_only_settings, tmp_path / "start", pairs=write_files(en=en, fr=new), steps=40
    )
    assert_learned_swapped_terms(model, unseen_clauses)


def test_an_unsupervised_translator_is_fine_tuned_by_default(
    finetune, translator_directory, tmp_path
):
    assert finetune(initial_model=translator_directory, steps=100).verdict.worked
    last_metrics = json.loads((tmp_path / "tuned" / METRICS_FILE).read_text().splitlines()[-1])
    assert 0.5 < last_metrics["discriminator_accuracy"] <= 1
    assert 0 < last_metrics["bleu_reward"] < 1 and 0 < last_metrics["discriminator_reward"] < 1


@pytest.mark.parametrize("name", ["format-1/translator", "format-2/gru"])
def test_a_translator_of_an_earlier_format_is_fine_tuned(finetune, name):
    model, initial_model = finetune(initial_model=FIXTURES / name), fewglot.load(FIXTURES / name)
    assert has_equal_weights(
        model.shared_network.build_network(), initial_model.shared_network.build_network()
    )
    assert model.codecs == initial_model.codecs


def test_regression_restores_the_initial_weights(finetune, supervised_directory, caplog):
    model = finetune({"training.learning_rate": 0.5}, objective="likelihood", steps=10)
    measures = model.verdict.measures
    assert CheckCode.IMPROVEMENT in model.verdict.failed_codes
    assert measures["fine_tuned_bleu"] < measures["start_bleu"]
    assert has_equal_weights(
        model.get_saved_network("en", "fr").build_network(),
        fewglot.load(supervised_directory).shared_network.build_network(),
    )
    assert "holds the model that it started from" in caplog.text


def test_tie_is_rejected_and_not_significant(finetune):
    verdict = finetune({"training.learning_rate": 1e-12}, objective="likelihood").verdict
    assert not verdict.worked and verdict.measures["p_value"] == 1


def test_pairs_that_the_model_has_learned_are_held_out_last(finetune, lines, write_files, caplog):
    old = {"en": lines["en"][:300], "fr": lines["fr"][:300]}
    finetune(pairs=write_files(**old), objective="likelihood", output="old")
    assert "has learned from" in caplog.text
    caplog.clear()
    mixed_pairs = write_files(en=old["en"] * 2, fr=[*old["fr"], *map(swap_terms, old["fr"])])
    assert finetune(pairs=mixed_pairs, objective="likelihood").verdict.measures["start_bleu"] < 85
    assert "has learned from" not in caplog.text


def test_weights_are_saved_per_direction(finetune, pairs, supervised_directory, tmp_path):
    options = {
        "settings": {"training.learning_rate": 0.002},
        "objective": "likelihood",
        "steps": 60,
    }
    initial_model, first = fewglot.load(supervised_directory), finetune(output="first", **options)
    reversed_pairs = dict(reversed(pairs.items()))
    finetune(initial_model=tmp_path / "first", output="second", pairs=reversed_pairs, **options)
    shutil.rmtree(tmp_path / "first")
    # The pairs are new to the reverse direction, so the embeddings are not frozen.
    config = json.loads((tmp_path / "second" / FINETUNING_CONFIG_FILE).read_text())
    assert not config["frozen_words"]
    second = fewglot.load(tmp_path / "second")
    assert has_equal_weights(
        second.get_saved_network("en", "de").build_network(),
        initial_model.shared_network.build_network(),
    )
    assert has_equal_weights(
        second.get_saved_network("en", "fr").build_network(),
        first.get_saved_network("en", "fr").build_network(),
    )
    assert second.translate("Le garçon voit un livre.", "fr", "en") == "The boy sees a boat."
    assert first.translate("Le garçon voit un livre.", "fr", "en") == "The boy sees a book."


def test_each_update_changes_either_the_translator_or_the_discriminator(
    supervised_directory, lines, tmp_path
):
    bitext = Bitext(
        ("en", "fr"), list(zip(lines["en"], map(swap_terms, lines["fr"]), strict=True)), ""
    )
    settings, runtime = FineTuneSettings(), Runtime.from_options("cpu")
    task = FineTuner(fewglot.load(supervised_directory), bitext, bitext, settings, runtime, 0).task
    loop = TrainingLoop(task, settings.training, runtime, ModelDirectory(tmp_path), Budget())
    networks, changed = (task.network, task.discriminator), []
    for update in task.iterate_updates(0.5):
        before = deepcopy(networks)
        for network in networks:
            network.zero_grad()
        assert loop._apply_update(update, 0.5)
        changed.append(
            [not has_equal_weights(*sides) for sides in zip(before, networks, strict=True)]
        )
        assert changed[-1] == [
            any(parameter.grad is not None for parameter in network.parameters())
            for network in networks
        ]
    assert changed == [[True, False], [True, False], [False, True]]


def test_pretraining_stops_at_the_target_accuracy(finetune, caplog):
    caplog.set_level("INFO")
    finetune({"discriminator.accuracy": 0.7, "discriminator.pretraining": 9_000}, steps=1)
    assert "starts with" in caplog.text and "short of" not in caplog.text


def test_the_published_recipe_runs(finetune, tmp_path):
    small_settings = {"discriminator.embedding": 4, "discriminator.filters": 2}
    finetune(
        small_settings | {"discriminator.filters_per_token": 0, "discriminator.pretraining": 1},
        recipe="br-csgan",
        steps=4,
    )
    assert "discriminator_reward" in (tmp_path / "tuned" / METRICS_FILE).read_text()


def test_resumed_run_equals_an_uninterrupted_run(finetune, tmp_path, monkeypatch):
    settings = {"training.checkpoint_seconds": 0, "training.learning_rate": 0.003}
    expected_verdict = finetune(settings, output="uninterrupted", steps=10).verdict
    iterate_updates = AdversarialTask.iterate_updates

    def interrupt_halfway(task, fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt
        return iterate_updates(task, fraction)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(AdversarialTask, "iterate_updates", interrupt_halfway)
        finetune(settings, output="resumed", steps=10)
    with pytest.raises(UserError, match="objective was adversarial"):
        finetune(settings, output="resumed", objective="mrt", resume=True)
    assert finetune(settings, output="resumed", steps=10, resume=True).verdict == expected_verdict
    for name in (WEIGHTS_FILE, METRICS_FILE):
        assert (tmp_path / "resumed" / name).read_bytes() == (
            tmp_path / "uninterrupted" / name
        ).read_bytes()


def test_invalid_input_is_rejected_before_any_file_is_written(
    finetune, lines, write_files, supervised_directory, alignment_directory, tmp_path
):
    en, fr, de = (side[:200] for side in lines.values())
    for message, options in {
        "has 200, .* has 199": {"pairs": write_files(en=en, fr=fr[1:])},
        "no language 'es'": {"pairs": write_files(en=en, es=fr)},
        "through another language": {"pairs": write_files(fr=fr, de=de)},
        "one direction at a time": {"dev": write_files(en=en, de=de)},
        "wrong way round": {"pairs": write_files(en=fr, fr=en)},
        "given as 'fr' has next to none": {"pairs": write_files(en=en, fr=de)},
        "an input of this run": {"output": supervised_directory, "overwrite": True},
        "the kind 'alignment'": {"initial_model": alignment_directory},
        "objective=best": {"objective": "best"},
    }.items():
        with pytest.raises(UserError, match=message):
            finetune(**options)
    assert not (tmp_path / "tuned").exists()
