"""Runs a job in Joey NMT, and the same training steps with fewglot's network and loop."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from fewglot.runtime.device import Runtime
from fewglot.storage.directory import ModelDirectory
from fewglot.training.budget import Budget
from fewglot.training.loop import TrainingLoop
from fewglot.training.optimisers import build_optimisers
from fewglot.training.settings import TrainingSettings
from fewglot.translate.likelihood import build_likelihood_update
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import EncodedPairs
from speed.setup import BenchmarkSetup, build_peer_command

JOEY = "Joey NMT"


def run_joey(setup: BenchmarkSetup, job: dict) -> Iterator[tuple[float, list[list[int]]]]:
    """Run `job` in Joey NMT, and yield the seconds and the translated ids of each stage."""
    file, log = setup.work_directory / "joey.json", setup.work_directory / "joey.log"
    file.write_text(json.dumps(job))
    command = [*build_peer_command("joey", "joey.py"), file]
    with (
        log.open("w") as log_stream,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log_stream) as process,
    ):
        try:
            for seconds, batches in map(json.loads, process.stdout):
                yield seconds, [ids for batch in batches for ids in batch]
        except GeneratorExit:
            process.kill()
            raise
    if process.returncode:
        sys.exit(log.read_text())


def convert_to_lists(batches: Iterable[EncodedPairs]) -> list:
    return [[side.tolist() for side in pairs] for pairs in batches]


class LikelihoodTask:
    """A minimal `Task`: trains `network` in `direction` on given batches, with Adam."""

    def __init__(self, network: TranslationNetwork, direction: tuple[int, int]) -> None:
        settings = TrainingSettings(optimiser="adam", learning_rate=3e-5)
        self.network, self.direction = network, direction
        self.optimisers = build_optimisers(network, settings)
        self.loop = TrainingLoop(
            self, settings, Runtime.from_options("cpu"), ModelDirectory(Path()), Budget()
        )

    def iterate_updates(self, fraction: float):
        yield build_likelihood_update(
            self.network, self.optimisers, [self.batch], 0.1, by_sentence=False
        )

    def train_on_batches(self, batches: Iterable[EncodedPairs]) -> None:
        for pairs in batches:
            self.batch = pairs.to_batch(self.direction)
            self.loop.run_step(fraction=0.2)
        assert not self.loop.state.skipped
