"""Complete training runs: reproducibility, resuming from checkpoints, and verdicts."""

import pytest

import fewglot
from fewglot import UserError
from fewglot.storage.directory import CHECKPOINT_FILE, METRICS_FILE, WEIGHTS_FILE
from fewglot.verdict import CheckCode


def test_the_seed_changes_the_model(train_tiny, tmp_path):
    for seed in (1, 2):
        train_tiny(tmp_path / str(seed), steps=2, seed=seed)
    first, second = ((tmp_path / seed / WEIGHTS_FILE).read_bytes() for seed in "12")
    assert first != second


def test_resume_error_lists_the_changed_settings_and_data(train_tiny, texts, tmp_path):
    train_tiny(tmp_path, steps=1)
    with pytest.raises(UserError, match=r"network.hidden was 32 and is now 16"):
        train_tiny(tmp_path, {"network.hidden": 16}, resume=True)
    with pytest.raises(UserError, match=r"data.fr"):
        train_tiny(tmp_path, texts={"en": texts["en"], "fr": texts["de"]}, resume=True)


def test_resuming_a_finished_run_changes_nothing_until_the_budget_grows(train_tiny, tmp_path):
    train_tiny(tmp_path, steps=3)
    finished_weights = (tmp_path / WEIGHTS_FILE).read_bytes()
    train_tiny(tmp_path, resume=True)
    assert (tmp_path / WEIGHTS_FILE).read_bytes() == finished_weights
    train_tiny(tmp_path, steps=6, resume=True)
    assert '"step": 6' in (tmp_path / METRICS_FILE).read_text()


def test_resumed_run_keeps_its_saved_vocabulary(train_tiny, tmp_path, monkeypatch):
    initial_codecs = train_tiny(tmp_path, steps=1).codecs
    monkeypatch.setattr(
        "fewglot.translate.unsupervised.vocabulary._find_shared_names", lambda *_: {5}
    )
    resumed = train_tiny(tmp_path, steps=2, resume=True).codecs
    assert resumed["en"].vocabulary.words == initial_codecs["en"].vocabulary.words


def test_damaged_checkpoint_is_reported_and_the_model_is_preserved(train_tiny, tmp_path):
    verdict = train_tiny(tmp_path, steps=1).verdict
    (tmp_path / CHECKPOINT_FILE).write_bytes((tmp_path / CHECKPOINT_FILE).read_bytes()[:-1])
    with pytest.raises(UserError, match=CHECKPOINT_FILE) as raised:
        train_tiny(tmp_path, steps=2, resume=True)
    assert raised.value.code == "damaged_model_file"
    assert fewglot.load(tmp_path).verdict == verdict


def test_short_run_never_saves_diverged_weights(train_tiny, tmp_path):
    model = train_tiny(tmp_path, {"training.learning_rate": 1e30}, steps=3)
    assert all(
        weights.abs().max() < 100 for weights in model.shared_network.build_network().parameters()
    )


def test_only_the_languages_used_count_in_the_verdict(train_tiny, tmp_path):
    reasons = " ".join(train_tiny(tmp_path, steps=1).verdict.reasons)
    assert "en-fr" in reasons and "en-de" not in reasons


def test_diverged_run_fails_its_verdict_and_keeps_finite_weights(train_tiny, tmp_path):
    settings = {"training.learning_rate": 1e30, "training.checkpoint_seconds": 0}
    model = train_tiny(tmp_path, settings, steps=100)
    assert not model.verdict.worked
    assert CheckCode.FINITE_LOSS in model.verdict.failed_codes
    assert all(
        weights.abs().max() < 100 for weights in model.shared_network.build_network().parameters()
    )


@pytest.mark.slow
def test_the_smallest_corpus_trains_with_no_options_but_a_budget(pair, tmp_path):
    files = {name: tmp_path / f"{index}.txt" for index, name in enumerate(["Tetun Dili", "ọ̀/.."])}
    for file, source in zip(files.values(), pair.values(), strict=True):
        file.write_bytes(b"\n".join(source.read_bytes().split(b"\n")[:50]))
    model = fewglot.train_translator(files, tmp_path / "model", steps=3)
    assert model.languages == list(files)
    assert "Kim" in model.translate("Kim sees the boat.", *files)


def test_training_runs_in_bfloat16(train_tiny, tmp_path):
    model = train_tiny(tmp_path, {"training.precision": "bfloat16"}, steps=30)
    assert CheckCode.FINITE_LOSS not in model.verdict.failed_codes
    assert '"skipped": 0' in (tmp_path / METRICS_FILE).read_text()
