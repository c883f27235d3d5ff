"""SIGKILL between steps, and at each write. Between two writes, the directory does not change."""

import os
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
import torch

import fewglot
from fewglot.storage.directory import CHECKPOINT_FILE, METRICS_FILE, WEIGHTS_FILE


def read_model_files(directory):
    """Return all files but the checkpoint, which holds the elapsed time."""
    files = (
        path for path in directory.rglob("*") if path.is_file() and path.name != CHECKPOINT_FILE
    )
    return {path.relative_to(directory): path.read_bytes() for path in files}


def test_killed_command_resumes_to_bit_identical_weights(
    pair, alignment_directory, tiny_settings, train_tiny, start_driver, tmp_path
):
    settings, killed = tiny_settings | {"training.checkpoint_seconds": 0}, tmp_path / "killed"
    command = ["train", "translator", "-o", killed]
    command += [f"{language}={file}" for language, file in pair.items()]
    command += [f"--set={key}={value}" for key, value in settings.items()]
    command += ["--alignment", alignment_directory, "--steps", "80", "--device", "cpu", "--resume"]
    environment = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    # Killed once in the warm start, and once in back-translation, after a validation.
    for fatal_step, validation_count in (2, 0), (65, 1):
        job = "run_command", {"arguments": command}
        process = start_driver([job], environment=environment, fatal_step=fatal_step)
        errors = process.communicate(timeout=200)[1]
        assert process.returncode == -signal.SIGKILL, errors
        assert fewglot.load(killed).verdict is None
        assert (killed / METRICS_FILE).read_text().count("\n") == validation_count
    resumed = train_tiny(killed, settings, steps=80, resume=True)
    uninterrupted = train_tiny(tmp_path / "uninterrupted", steps=80)
    assert resumed.verdict == uninterrupted.verdict
    for name in (WEIGHTS_FILE, METRICS_FILE):
        assert (killed / name).read_bytes() == (tmp_path / "uninterrupted" / name).read_bytes()


def copy_at_each_write(function, arguments):
    """Run the job, and return copies of its output directory as SIGKILL at each fsync leaves it."""
    output, copies = arguments["output"], []

    def copy_directory(_):
        copies.append(shutil.copytree(output, f"{output}-{len(copies)}", symlinks=True))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", copy_directory)
        getattr(fewglot, function)(**arguments)
    return list(map(Path, copies))


@pytest.mark.usefixtures("short_agreement_retry")
@pytest.mark.parametrize("name", ["unsupervised", "parser with an adversary", "alignment"])
def test_run_killed_at_any_write_resumes_bit_identically(build_job, tmp_path, name):
    function, arguments = build_job(name, tmp_path / "model", {"checkpoint_seconds": 0}, steps=2)
    copies = copy_at_each_write(function, arguments)
    assert len(copies) > 10
    for directory in copies:
        getattr(fewglot, function)(**arguments | {"output": directory, "resume": True})
        assert read_model_files(directory) == read_model_files(tmp_path / "model"), directory


@pytest.mark.slow
def test_overwrite_killed_at_any_write_leaves_the_old_model_or_the_new(jobs, tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures" / "format-1" / "alignment-with-mapping"
    output = shutil.copytree(fixture, tmp_path / "model")
    arguments = {"texts": jobs["unsupervised"][1]["texts"], "output": output, "overwrite": True}
    copies = copy_at_each_write("align", arguments | {"settings": {"restarts": 2}})
    models = list(map(fewglot.load, [*copies, output]))
    first_entries = Counter(model.lookup(None, *model.languages)[0].target for model in models)
    assert len(first_entries) == 2 and min(first_entries.values()) > 3
