"""Data-parallel training on loopback equals training in one process, and survives a kill."""

import json
import socket
import subprocess

import numpy as np
import pytest

import fewglot
from fewglot.storage.directory import CHECKPOINT_FILE, METADATA_FILE, WEIGHTS_FILE, ModelDirectory
from fewglot.training import loop
from fewglot.training.checkpoint import load_checkpoint
from fewglot.training.gradients import compute_gradients

pytestmark = pytest.mark.slow

TORCHRUN = "-m", "torch.distributed.run", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"
DETERMINISTIC_JOBS = "unsupervised", "separate decoders", "parser", "stack parser"
STOCHASTIC_JOBS = "dropout", "minimum risk", "parser with an adversary"
FATAL_STEP = 2


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def start_workers(start_driver, jobs_by_rank, killed_rank=None):
    """Start two ranks without torchrun. That of `killed_rank` is killed after `FATAL_STEP`."""
    environment = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": find_free_port()}
    return [
        start_driver(
            selected_jobs,
            environment=environment | {"RANK": str(rank)},
            fatal_step=FATAL_STEP if rank == killed_rank else None,
        )
        for rank, selected_jobs in enumerate(jobs_by_rank)
    ]


def wait_for_success(*processes):
    for process in processes:
        errors = process.communicate(timeout=200)[1]
        assert process.returncode == 0, errors


@pytest.fixture(scope="module")
def distributed_outputs(jobs, build_job, start_driver, tmp_path_factory):
    """The ranks are new interpreters, so they have different hash seeds and exit in full."""
    directory = tmp_path_factory.mktemp("two")
    launcher = *TORCHRUN, "--master-port", find_free_port()
    wait_for_success(start_driver([build_job(name, directory / name) for name in jobs], launcher))
    return directory


def assert_same_training(first_path, second_path):
    """Compare checkpoints: optimiser moments reflect the gradients, and step counts any skips."""
    first_arrays, second_arrays = (
        ModelDirectory(path).read_arrays(CHECKPOINT_FILE)[0] for path in (first_path, second_path)
    )
    assert first_arrays.keys() == second_arrays.keys()
    keys = [key for key, array in first_arrays.items() if array.dtype == np.float32]
    relative_errors = [
        np.linalg.norm(first_arrays[k] - second_arrays[k])
        / (np.linalg.norm(first_arrays[k]) + 1e-6)
        for k in keys
    ]
    assert np.quantile(relative_errors, 0.9) < 0.002 and max(relative_errors) < 0.1


@pytest.mark.parametrize("name", DETERMINISTIC_JOBS)
def test_two_processes_equal_one_on_the_concatenated_batch(
    distributed_outputs, build_job, tmp_path, name
):
    function, arguments = build_job(name, tmp_path)
    getattr(fewglot, function)(**arguments)
    assert_same_training(tmp_path, distributed_outputs / name)


@pytest.mark.parametrize("name", STOCHASTIC_JOBS)
def test_two_processes_equal_one_that_accumulates_two_shards(
    distributed_outputs, build_job, tmp_path, name
):
    function, arguments = build_job(name, tmp_path, {"accumulation": 2})
    getattr(fewglot, function)(**arguments)
    assert_same_training(tmp_path, distributed_outputs / name)


def test_two_processes_align_like_one_with_two_shards(
    distributed_outputs, build_job, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        loop, "compute_gradients", lambda update, runtime, _: compute_gradients(update, runtime, 2)
    )
    fewglot.align(**build_job("alignment", tmp_path)[1])
    assert_same_training(tmp_path, distributed_outputs / "alignment")


def test_shard_count_may_exceed_the_row_count_and_change_on_resume(
    distributed_outputs, build_job, tmp_path
):
    name = "separate decoders"
    fewglot.train_translator(**build_job(name, tmp_path, {"accumulation": 30})[1])
    assert_same_training(tmp_path, distributed_outputs / name)
    fewglot.train_translator(**build_job(name, tmp_path, resume=True, steps=5)[1])
    assert load_checkpoint(ModelDirectory(tmp_path))["record"]["step"] == 5


def test_decoder_is_not_updated_in_steps_without_its_language(distributed_outputs):
    muon = load_checkpoint(ModelDirectory(distributed_outputs / "separate decoders"))["optimisers"][
        0
    ]
    assert len({int(state["step"]) for state in muon["state"].values()}) > 1


@pytest.mark.parametrize("killed_rank", [0, 1])
def test_run_resumes_from_its_checkpoint_after_a_worker_is_killed(
    build_job, start_driver, tmp_path, killed_rank
):
    name = ["adversarial", "unsupervised"][killed_rank]
    interrupted_job = build_job(
        name, tmp_path / "cut", {"checkpoint_seconds": 0}, steps=6, resume=True
    )
    workers = start_workers(start_driver, [[interrupted_job]] * 2, killed_rank)
    errors = [worker.communicate(timeout=60)[1] for worker in workers]
    assert "Another process of this run has stopped" in errors[1 - killed_rank]
    assert load_checkpoint(ModelDirectory(tmp_path / "cut"))["record"]["step"] == FATAL_STEP
    selected_jobs = [interrupted_job, build_job(name, tmp_path / "whole", steps=6)]
    wait_for_success(*start_workers(start_driver, [selected_jobs] * 2))
    for file in (WEIGHTS_FILE, METADATA_FILE):
        assert (tmp_path / "cut" / file).read_bytes() == (tmp_path / "whole" / file).read_bytes()


def test_command_under_torchrun_honours_minutes_and_prints_once(
    jobs, tiny_settings, forked_python, tmp_path
):
    command = [*forked_python, *TORCHRUN, "--master-port", find_free_port()]
    command += ["--no-python", *forked_python, "-m", "fewglot"]
    command += ["train", "translator", "-o", tmp_path, "--minutes", "0.12", "--device", "cpu"]
    command += [f"{name}={file}" for name, file in jobs["unsupervised"][1]["texts"].items()]
    command += [f"--set={key}={value}" for key, value in tiny_settings.items()]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert result.stdout.count("Verdict") == result.stderr.count("in each of 2 processes") == 1
    assert json.loads((tmp_path / METADATA_FILE).read_text())["verdict"]


def test_processes_without_a_shared_directory_are_refused(build_job, start_driver, tmp_path):
    jobs_by_rank = [[build_job("dropout", tmp_path / rank)] for rank in "01"]
    workers = start_workers(start_driver, jobs_by_rank)
    assert all("do not see the same run" in worker.communicate(timeout=60)[1] for worker in workers)
