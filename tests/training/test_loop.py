"""The training loop, on a scripted linear regression task."""

import errno
import json
import os
import signal

import pytest
import torch

from fewglot import UserError
from fewglot.runtime.device import Runtime
from fewglot.storage.directory import METRICS_FILE, WEIGHTS_FILE, ModelDirectory
from fewglot.training import budget as budget_module
from fewglot.training import loop as loop_module
from fewglot.training.budget import Budget
from fewglot.training.loop import TrainingLoop
from fewglot.training.optimisers import build_optimisers, orthogonalize_matrices
from fewglot.training.settings import TrainingSettings
from fewglot.training.state import MAX_CONSECUTIVE_SKIPS
from fewglot.training.task import Update


class RegressionTask:
    def __init__(self, settings, on_step=lambda step: 1.0, scores=None):
        torch.manual_seed(0)
        self.network = torch.nn.Linear(4, 4)
        self.optimisers = build_optimisers(self.network, settings)
        self.on_step, self.scores = on_step, scores
        self.step, self.fractions, self.validated_weights = 0, [], []

    def iterate_updates(self, fraction):
        self.step += 1
        self.fractions.append(fraction)
        inputs = torch.randn(16, 4)
        loss = (self.network(inputs) - inputs.flip(1) - 1).square().mean()
        loss = loss * (self.on_step(self.step) or 1.0)
        yield Update(self.optimisers, lambda _: [loss], token_count=16)

    def run_validation(self):
        self.validated_weights.append(self.network.weight.detach().clone())
        return {"score": self.scores.pop(0) if self.scores else self.step}

    def state_dict(self):
        return {"step": self.step}

    def load_state_dict(self, state):
        self.step = state["step"]


def run_training(path, budget, settings=None, loop_options=None, **task_options):
    path.mkdir(exist_ok=True)
    settings = TrainingSettings(**{"learning_rate": 0.05, **(settings or {})})
    task = RegressionTask(settings, **task_options)
    runtime = Runtime.from_options("cpu", settings.precision)
    loop = TrainingLoop(
        task, settings, runtime, ModelDirectory(path), budget, **(loop_options or {})
    )
    return task, loop.run_training(Budget(steps=7))


def read_saved_weight(path):
    return torch.tensor(ModelDirectory(path).read_arrays(WEIGHTS_FILE)[0]["weight"])


@pytest.mark.parametrize("optimiser", ["muon", "adam", "rmsprop"])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.slow
def test_training_converges_and_saves_weights_and_metrics(tmp_path, optimiser, precision):
    settings = {"optimiser": optimiser, "precision": precision, "weight_decay": 0}
    _, state = run_training(tmp_path, Budget(steps=200), settings)
    assert torch.allclose(read_saved_weight(tmp_path), torch.eye(4).flip(0), atol=0.05)
    validations = [json.loads(line) for line in (tmp_path / METRICS_FILE).read_text().splitlines()]
    assert len(validations) > 1 and validations[-1]["step"] == state.step == 200


def test_unspecified_budget_uses_the_default(tmp_path):
    assert run_training(tmp_path, Budget())[1].step == 7


def test_time_limit_includes_preparation_and_sets_the_schedule(tmp_path, monkeypatch):
    class FakeClock:
        now = 20.0  # spent before the loop

        def monotonic(self):
            return self.now

        def advance_time(self, _):
            self.now += 0.5

    clock = FakeClock()
    for module in (budget_module, loop_module):
        monkeypatch.setattr(module, "time", clock)
    task, _ = run_training(tmp_path, Budget(minutes=2, start_time=0.0), on_step=clock.advance_time)
    assert 110 < clock.now < 120
    assert task.fractions == sorted(task.fractions)
    assert task.fractions[0] == 0 and task.fractions[-1] > 0.99


@pytest.mark.parametrize(
    ("scores", "expected_index"), [([10, 50, 20, 30], 1), ([10, 50, 20, 49], 3)]
)
def test_latest_weights_within_the_tolerance_are_selected(tmp_path, scores, expected_index):
    task, _ = run_training(tmp_path, Budget(steps=200), {"validations": 4}, scores=scores)
    assert torch.equal(read_saved_weight(tmp_path), task.validated_weights[expected_index])
    assert torch.equal(task.network.weight, task.validated_weights[expected_index])


@pytest.mark.parametrize(("scores", "expected_index"), [([30, 20, 30], 0), ([30, 31, 31], 1)])
def test_requires_improvement_selects_the_earlier_weights_on_a_tie(
    tmp_path, scores, expected_index
):
    loop_options = {"requires_improvement": True}
    task, state = run_training(
        tmp_path, Budget(steps=100), {"validations": 2}, loop_options, scores=scores
    )
    assert [validation["step"] for validation in state.validations] == [0, 50, 100]
    assert torch.equal(read_saved_weight(tmp_path), task.validated_weights[expected_index])


def test_early_stopping_selects_the_best_weights(tmp_path):
    settings, scores = {"validations": 8, "patience": 2}, [10, 9, 30, 29, 28, 50]
    task, state = run_training(
        tmp_path, Budget(steps=400), settings, {"tolerance": 0}, scores=scores
    )
    assert state.step == 250
    assert torch.equal(read_saved_weight(tmp_path), task.validated_weights[2])


def test_weight_averaging_saves_the_mean_without_changing_training(tmp_path):
    task = RegressionTask(settings := TrainingSettings(learning_rate=0.05))
    loop = TrainingLoop(
        task, settings, Runtime.from_options("cpu"), ModelDirectory(tmp_path), Budget()
    )
    snapshots = []
    for step in range(120):
        loop.run_step(step / 120)
        snapshots.append(task.network.weight.detach().clone())
    run_training(tmp_path, Budget(steps=120), {"average": 1})
    assert torch.allclose(
        read_saved_weight(tmp_path), torch.stack(snapshots).mean(dim=0), atol=1e-5
    )


def test_resuming_with_more_steps_continues_validation(tmp_path):
    run_training(tmp_path, Budget(steps=100), {"validations": 4})
    _, state = run_training(tmp_path, Budget(steps=400), {"validations": 4})
    assert [validation["step"] for validation in state.validations] == [50, 100, 200, 300, 400]


def test_a_step_with_a_nan_loss_is_skipped_and_counted(tmp_path, caplog):
    _, state = run_training(
        tmp_path, Budget(steps=30), on_step=lambda step: step % 10 == 5 and torch.nan
    )
    assert (state.step, state.skipped, state.has_diverged) == (30, 3, False)
    assert read_saved_weight(tmp_path).isfinite().all()
    assert "3 steps were skipped" in caplog.text


def test_divergence_stops_the_run_with_the_last_validated_weights(tmp_path):
    task, state = run_training(
        tmp_path, Budget(steps=400), on_step=lambda step: step > 70 and torch.nan
    )
    assert state.has_diverged and state.step == 70 + MAX_CONSECUTIVE_SKIPS
    assert torch.equal(read_saved_weight(tmp_path), task.validated_weights[-1])


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_interrupt_saves_a_checkpoint_and_resuming_restores_the_budget(tmp_path, signal_number):
    previous_handler = signal.getsignal(signal_number)
    with pytest.raises(KeyboardInterrupt):
        run_training(
            tmp_path / "resumed",
            Budget(steps=120),
            on_step=lambda step: step == 65 and signal.raise_signal(signal_number),
        )
    assert signal.getsignal(signal_number) == previous_handler
    resumed, _ = run_training(tmp_path / "resumed", Budget())
    run_training(tmp_path / "uninterrupted", Budget(steps=120))
    assert len(resumed.fractions) == 120 - 65
    assert torch.equal(
        read_saved_weight(tmp_path / "resumed"), read_saved_weight(tmp_path / "uninterrupted")
    )


@pytest.mark.parametrize("write_count", [9, 10, 11])
def test_full_disk_does_not_corrupt_the_last_checkpoint(tmp_path, monkeypatch, write_count):
    remaining_writes = iter(range(write_count))

    def fsync(descriptor):
        if next(remaining_writes, None) is None:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(UserError, match=r"No space.*resume"):
        patch.setattr(os, "fsync", fsync)
        run_training(tmp_path / "resumed", Budget(steps=20), {"checkpoint_seconds": 0})
    assert read_saved_weight(tmp_path / "resumed").isfinite().all()
    assert len(run_training(tmp_path / "resumed", Budget(steps=20))[0].fractions) < 20
    run_training(tmp_path / "uninterrupted", Budget(steps=20))
    assert torch.equal(
        read_saved_weight(tmp_path / "resumed"), read_saved_weight(tmp_path / "uninterrupted")
    )


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_orthogonalizing_approaches_the_polar_factor(shape):
    torch.manual_seed(0)
    matrices = torch.randn(shape)
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    error = orthogonalize_matrices(matrices) - left @ right
    assert torch.linalg.matrix_norm(error, ord=2).max() < 0.35
