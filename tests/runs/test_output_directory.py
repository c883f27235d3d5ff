"""No run loses a file of the user's or an existing model, and none leaks a sentence."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import fewglot
from fewglot import UserError
from fewglot.api import output_directory
from fewglot.api.output_directory import STAGING_DIRECTORY
from fewglot.storage.directory import CHECKPOINT_FILE, ModelDirectory
from fewglot.training.loop import TrainingLoop

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODEL_FILES = "config.json", "meta.json", "metrics.jsonl", "report.html", "model.safetensors"


def read_tree(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in files}


def run_job(job, name, output, **options):
    function, arguments = job(name, output, **{"steps": 2} | options)
    return getattr(fewglot, function)(**arguments)


def call_during_training(monkeypatch, callback):
    """Call `callback` once, after the first checkpoint of the next run."""
    save = TrainingLoop._save_checkpoint

    def save_and_call(loop):
        monkeypatch.setattr(TrainingLoop, "_save_checkpoint", save)
        save(loop)
        callback()

    monkeypatch.setattr(TrainingLoop, "_save_checkpoint", save_and_call)


def interrupt_run(*_):
    raise KeyboardInterrupt


@pytest.fixture
def existing_model(tmp_path):
    return shutil.copytree(FIXTURES / "format-3" / "fine-tuned", tmp_path / "model")


@pytest.mark.parametrize("name", MODEL_FILES)
def test_overwrite_refuses_to_replace_another_programs_file(build_job, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(UserError, match=name):
        run_job(build_job, "alignment", tmp_path, overwrite=True)
    assert read_tree(tmp_path) == {name: b"{}"}


@pytest.mark.slow
def test_overwrite_keeps_user_files_that_other_kinds_of_model_would_own(pair, tmp_path):
    directory = shutil.copytree(FIXTURES / "format-4" / "alignment", tmp_path / "model")
    user_files = dict.fromkeys(["metrics.jsonl", "finetune.json", "earlier-0.safetensors"], b"mine")
    for name, content in user_files.items():
        (directory / name).write_bytes(content)
    fewglot.align(pair, directory, overwrite=True)
    assert user_files.items() <= read_tree(directory).items()


def test_overwrite_leaves_exactly_the_files_of_a_new_model(build_job, existing_model, tmp_path):
    run_job(build_job, "alignment", existing_model, overwrite=True)
    run_job(build_job, "alignment", tmp_path / "new")
    assert {path.name for path in existing_model.iterdir()} == set(read_tree(tmp_path / "new"))


def test_interrupted_overwrite_keeps_the_old_model_and_resumes(
    build_job, existing_model, monkeypatch
):
    before = read_tree(existing_model)
    call_during_training(monkeypatch, interrupt_run)
    with pytest.raises(KeyboardInterrupt):
        run_job(build_job, "dropout", existing_model, overwrite=True)
    assert before.items() <= read_tree(existing_model).items()
    assert fewglot.load(existing_model).languages == ["en", "fr"]
    assert run_job(build_job, "dropout", existing_model, resume=True).languages == [
        "en",
        "fr",
        "de",
    ]
    assert not (existing_model / STAGING_DIRECTORY).exists()


def test_interrupted_extension_keeps_the_finished_model(build_job, tmp_path, monkeypatch):
    run_job(build_job, "alignment", tmp_path)
    before = read_tree(tmp_path)
    call_during_training(monkeypatch, interrupt_run)
    with pytest.raises(KeyboardInterrupt):
        run_job(build_job, "alignment", tmp_path, resume=True, steps=4)
    assert before.items() <= read_tree(tmp_path).items()


@pytest.mark.parametrize("copied_count", [0, 2])
def test_interrupted_commit_reads_as_the_new_model(
    build_job, existing_model, monkeypatch, copied_count
):
    copy, calls = output_directory.copy_atomically, iter(range(copied_count))
    with monkeypatch.context() as patch:
        patch.setattr(
            output_directory,
            "copy_atomically",
            lambda *paths: interrupt_run() if next(calls, None) is None else copy(*paths),
        )
        with pytest.raises(KeyboardInterrupt):
            run_job(build_job, "alignment", existing_model, overwrite=True)
    entries = fewglot.load(existing_model).lookup(None, "a", "b")
    assert (
        run_job(build_job, "alignment", existing_model, resume=True).lookup(None, "a", "b")
        == entries
    )
    assert not list(existing_model.glob(".*")) + list(existing_model.glob("earlier-*"))


def test_second_run_is_refused_while_the_first_lasts(build_job, tmp_path, monkeypatch):
    def start_second_run():
        with pytest.raises(UserError, match="Another fewglot run"):
            run_job(build_job, "dropout", tmp_path, overwrite=True)

    call_during_training(monkeypatch, start_second_run)
    assert run_job(build_job, "alignment", tmp_path).languages == ["a", "b"]


def test_refused_run_creates_no_directory(tmp_path):
    with pytest.raises(UserError, match="no such file"):
        fewglot.align({"en": "missing.en", "fr": "missing.fr"}, tmp_path / "new" / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["alignment", "translator"])
def test_export_overwrites_only_its_own_unchanged_files(kind, tmp_path):
    model = fewglot.load(FIXTURES / "format-4" / kind)
    model.export(tmp_path)
    model.export(tmp_path, overwrite=True)
    (tmp_path / ("fr.vec" if kind == "alignment" else "fr/config.json")).write_text("mine")
    before = read_tree(tmp_path)
    with pytest.raises(UserError, match="not from an earlier export"):
        model.export(tmp_path, overwrite=True)
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize("name", ["unsupervised", "dropout", "minimum risk", "parser"])
def test_report_quotes_sentences_only_on_request(build_job, tmp_path, name):
    markers = '<td dir="auto">', 'class="tree'
    run_job(build_job, name, tmp_path)
    assert not any(marker in (tmp_path / "report.html").read_text("utf-8") for marker in markers)
    run_job(build_job, name, tmp_path, resume=True, samples=True)
    assert any(marker in (tmp_path / "report.html").read_text("utf-8") for marker in markers)


def test_checkpoint_holds_no_token_ids(train_tiny, tmp_path):
    train_tiny(tmp_path, steps=2)
    arrays, outline = ModelDirectory(tmp_path).read_arrays(CHECKPOINT_FILE)
    assert {array.dtype for array in arrays.values()} == {np.dtype("float32"), np.dtype("uint8")}
    assert not any(b"], [" in array.tobytes() for array in arrays.values() if array.ndim == 1)
    assert "pending_batches" in str(outline)
