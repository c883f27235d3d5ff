"""The training loop: gradient clipping, validation, early stopping, checkpointing and resuming."""

import json
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace

import torch

from fewglot.errors import format_option
from fewglot.runtime.device import Runtime
from fewglot.runtime.progress import track_progress
from fewglot.storage.directory import (
    CHECKPOINT_FILE,
    LOSSES_FILE,
    METRICS_FILE,
    WEIGHTS_FILE,
    ModelDirectory,
)
from fewglot.training.budget import Budget
from fewglot.training.checkpoint import load_checkpoint, save_checkpoint
from fewglot.training.gradients import compute_gradients, iterate_with_autocast
from fewglot.training.optimisers import list_parameters, set_learning_rate
from fewglot.training.settings import LoopSettings, TrainingSettings
from fewglot.training.state import TrainingState
from fewglot.training.task import Task, Update
from fewglot.training.weights import MovingAverage, Weights, convert_to_arrays, copy_weights

log = logging.getLogger(__name__)

_MIN_STEPS_BETWEEN_VALIDATIONS = 50
_MAX_VALIDATION_TIME_FRACTION = 0.12
"""Applies only to a run with a time limit."""
_FINALIZATION_SECONDS = 5.0


@dataclass
class TrainingLoop:
    """Trains `task` within `budget`, and saves checkpoints and weights to `output_directory`."""

    task: Task
    settings: LoopSettings
    runtime: Runtime
    output_directory: ModelDirectory
    budget: Budget
    tolerance: float = 0.05
    """Later weights, having trained longer, are selected within this fraction of the best score."""
    requires_improvement: bool = False
    """Whether the initial weights are validated too, and are replaced only by a higher score."""
    pretraining_updates: Iterable[Update] = ()
    """Applied at the full learning rate before the first step, and timed as preparation."""
    is_hopeless: Callable[[Sequence[Mapping[str, float]], float], bool] | None = None
    """Takes the metrics of all validations and the progress, and returns whether to stop."""
    reserved_validations: float = 2
    """The time that is kept for the work after training, in multiples of one validation's."""
    state: TrainingState = field(default_factory=TrainingState)
    _best_weights: Weights = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._process_group = self.runtime.process_group
        parameters = list_parameters(self.task.optimisers)
        self._process_group.broadcast_tensors([*parameters, *self.task.network.buffers()])
        self._moving_average = MovingAverage(self.task.network, self.settings.average)

    def run_training(self, default_budget: Budget) -> TrainingState:
        """Train, resuming from a checkpoint if there is one, and return the final state.

        `default_budget` applies if neither `budget` nor the checkpoint sets a limit. The best
        weights are left in the network.
        """
        if self.output_directory.has_file(CHECKPOINT_FILE):
            self._restore_checkpoint()
        else:
            self._best_weights = copy_weights(self.task.network)
            if self.requires_improvement:
                self._run_validation()
            for update in iterate_with_autocast(self.pretraining_updates, self.runtime):
                self._apply_update(update, self.settings.warm_up)
        if self.budget.is_unspecified:
            self.budget = replace(default_budget, start_time=self.budget.start_time)
        log.info(f"Training for {self.budget} on {self.runtime}")
        (elapsed_seconds,) = self._process_group.all_reduce_max(self.budget.get_elapsed_seconds())
        self.state.preparation_seconds += elapsed_seconds
        self._run_steps()
        if self.state.steps_since_validation and self._has_valid_weights():
            self._run_validation()
        self._save_checkpoint()
        if self.state.skipped:
            log.warning(f"{self.state.skipped} steps were skipped: their loss was not finite.")
        self.task.network.load_state_dict(self._best_weights)
        return self.state

    def run_with_budget(self, fitted_budget: Budget) -> TrainingState:
        """Call `run_training` with `fitted_budget`, the job's resolved version of `budget`.

        An unspecified `budget` is not replaced yet, so that a resumed run keeps its saved one.
        """
        self.budget = self.budget if self.budget.is_unspecified else fitted_budget
        return self.run_training(fitted_budget)

    def run_step(self, fraction: float) -> None:
        """Run one step at `fraction` of the budget, skipping updates that are not finite."""
        state = self.state
        self.task.network.train()
        updates = iterate_with_autocast(self.task.iterate_updates(fraction), self.runtime)
        applied = [self._apply_update(update, fraction) for update in updates]
        state.step += 1
        state.record_loss()
        self._moving_average.update_averages(state.step)
        state.skipped += not all(applied)
        state.skipped_in_a_row = 0 if all(applied) else state.skipped_in_a_row + 1

    def _run_steps(self) -> None:
        state = self.state
        last_checkpoint_seconds, start_time = state.seconds, time.monotonic() - state.seconds
        with defer_interrupts() as interrupted, track_progress() as show_progress:
            progress = self._compute_progress()
            while progress < 1 and not state.has_diverged and not self._should_stop_early(progress):
                self.run_step(progress)
                seconds = time.monotonic() - start_time
                state.seconds, must_stop = self._process_group.all_reduce_max(
                    seconds, interrupted.is_set()
                )
                previous_progress, progress = progress, self._compute_progress()
                if self._is_validation_due(previous_progress, progress):
                    self._run_validation()
                throughput = state.tokens / state.seconds
                status = f"step {state.step}, loss {state.loss:.2f}, {throughput:,.0f} tokens/s"
                show_progress(progress, status)
                if must_stop:
                    self._save_checkpoint()
                    resume_option = format_option("resume", True)
                    log.warning(
                        f"Saved step {state.step}. To continue, run again with {resume_option}."
                    )
                    raise KeyboardInterrupt
                if state.seconds - last_checkpoint_seconds >= self.settings.checkpoint_seconds:
                    self._save_checkpoint()
                    seconds = time.monotonic() - start_time
                    (last_checkpoint_seconds,) = self._process_group.all_reduce_max(seconds)

    def _should_stop_early(self, progress: float) -> bool:
        """Return whether `is_hopeless` holds, or `patience` validations had no best score."""
        is_validated = self.state.validations and not self.state.steps_since_validation
        if is_validated and self.is_hopeless and self.is_hopeless(self.state.validations, progress):
            return True
        if 0 < self.settings.patience <= self.state.validations_since_best:
            log.info(
                f"Stopping early: the score did not improve in "
                f"training.patience={self.settings.patience} validations."
            )
            return True
        return False

    def _compute_progress(self) -> float:
        state = self.state
        finalization_seconds = (
            _FINALIZATION_SECONDS + self.reserved_validations * state.validation_seconds
        )
        return self.budget.compute_progress(
            state.step, state.seconds, state.preparation_seconds + finalization_seconds
        )

    def _apply_update(self, update: Update, progress: float) -> bool:
        """Compute and clip the gradients and step the optimisers. Return False if skipped."""
        accumulation = (
            self.settings.accumulation if isinstance(self.settings, TrainingSettings) else 1
        )
        parameters, loss = compute_gradients(update, self.runtime, accumulation)
        norm = torch.nn.utils.clip_grad_norm_(parameters, self.settings.clip_norm, foreach=True)
        # The only GPU synchronisation. It is needed to skip a non-finite update.
        if not math.isfinite(loss_value := float(loss + 0 * norm)):
            return False
        for optimiser in update.optimisers:
            set_learning_rate(optimiser, progress, self.settings)
            with self.runtime.autocast():
                optimiser.step()
        state = self.state
        state.tokens += update.token_count
        state.loss += (loss_value - state.loss) / min(state.step + 1, 20)
        return True

    def _is_validation_due(self, previous_progress: float, progress: float) -> bool:
        interval_count, state = self.settings.validations, self.state
        is_allowed = state.steps_since_validation >= _MIN_STEPS_BETWEEN_VALIDATIONS
        if self.budget.minutes:
            validation_seconds = state.validation_seconds * len(state.validations)
            is_allowed &= validation_seconds <= _MAX_VALIDATION_TIME_FRACTION * state.seconds
        previous_interval = int(previous_progress * interval_count)
        is_new_interval = previous_interval < int(progress * interval_count) < interval_count
        return is_new_interval and is_allowed and self._has_valid_weights()

    def _has_valid_weights(self) -> bool:
        """Return whether the current weights are finite and not diverging, so may be saved."""
        are_finite = (parameter.isfinite().all() for parameter in self.task.network.parameters())
        return self.state.skipped_in_a_row < 2 and all(are_finite)

    def _run_validation(self) -> None:
        state, start_time = self.state, time.monotonic()
        step_metrics = {"step": state.step, "loss": state.loss, "skipped": state.skipped}
        with self._moving_average.use_averaged_weights():
            with self.runtime.autocast():
                metrics = self.task.run_validation()
            metrics["score"] = self._process_group.all_reduce_max(metrics["score"])[0]
            if self._is_new_best(metrics["score"]):
                state.chosen = step_metrics | metrics
                self._best_weights = copy_weights(self.task.network)
        seconds = time.monotonic() - start_time
        (state.validation_seconds,) = self._process_group.all_reduce_max(seconds)
        summary = ", ".join(f"{name} {value:.4g}" for name, value in metrics.items())
        log.info(f"step {state.step}: {summary}")
        state.validations.append(step_metrics | metrics)

    def _is_new_best(self, score: float) -> bool:
        if not self.state.validations:
            return True
        best = max(validation["score"] for validation in self.state.validations)
        if self.requires_improvement:
            return score > best
        return score >= best - self.tolerance * abs(best)

    def _save_checkpoint(self) -> None:
        state = self.state
        checkpoint = {
            "record": asdict(state),
            "budget": {"minutes": self.budget.minutes, "steps": self.budget.steps},
            "network": self.task.network.state_dict(),
            "chosen": self._best_weights,
            "average": self._moving_average.averages,
            "optimisers": [optimiser.state_dict() for optimiser in self.task.optimisers],
            "task": self.task.state_dict(),
            "random": self.runtime.get_rng_state(),
        }
        save_checkpoint(self.output_directory, checkpoint)
        weights = self._best_weights
        if not state.chosen and self._has_valid_weights():
            weights = copy_weights(self.task.network)
        self.output_directory.write_arrays(WEIGHTS_FILE, convert_to_arrays(weights))
        lines = (json.dumps(validation) + "\n" for validation in state.validations)
        self.output_directory.write_bytes(METRICS_FILE, "".join(lines).encode())
        self.output_directory.write_bytes(LOSSES_FILE, json.dumps(state.losses).encode())

    def _restore_checkpoint(self) -> None:
        checkpoint = load_checkpoint(self.output_directory)
        with self.output_directory.guard_reading(CHECKPOINT_FILE):
            self.state = TrainingState(**checkpoint["record"])
            self.task.network.load_state_dict(checkpoint["network"])
            self._best_weights = checkpoint["chosen"]
            self._moving_average.restore_averages(checkpoint.get("average", []))
            for optimiser, optimiser_state in zip(
                self.task.optimisers, checkpoint["optimisers"], strict=True
            ):
                optimiser.load_state_dict(optimiser_state)
            self.task.load_state_dict(checkpoint["task"])
        self.runtime.set_rng_state(checkpoint["random"])
        if self.budget.is_unspecified:
            self.budget = replace(self.budget, **checkpoint["budget"])
        log.info(f"Resuming after step {self.state.step}")


@contextmanager
def defer_interrupts() -> Iterator[threading.Event]:
    """Yield an event that the first SIGINT or SIGTERM sets. A second goes to the old handler."""
    interrupted = threading.Event()
    is_main_thread = threading.current_thread() is threading.main_thread()
    signal_numbers = (signal.SIGINT, signal.SIGTERM) if is_main_thread else ()
    previous_handlers = {number: signal.getsignal(number) for number in signal_numbers}

    def restore_handlers() -> None:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)

    def handle_signal(*_: object) -> None:
        interrupted.set()
        restore_handlers()

    for signal_number in signal_numbers:
        signal.signal(signal_number, handle_signal)
    try:
        yield interrupted
    finally:
        restore_handlers()
