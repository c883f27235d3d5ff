"""Shared by the comparisons: models, the peers' environments, timing, and table rows."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from common import ROOT, Measurement, get_data_file, measure_command, run_fewglot
from parallel import build_data_options

from fewglot.formats.text import read_lines

TABLE_HEADER = "| Task | Peer | fewglot | The peer | Ratio | Notes |\n|---|---|--:|--:|--:|---|"
_CONSTRAINTS = "-c", str(ROOT / "constraints.txt")
_JOEY_IMPORTS = "torch numpy sacrebleu sentencepiece subword-nmt pyyaml matplotlib tensorboard"
_PIP_ARGUMENTS = {
    # Joey NMT and SuPar pin old libraries, so they are installed without them.
    "joey": [
        [*_CONSTRAINTS, *_JOEY_IMPORTS.split(), "tqdm", "importlib_metadata", "packaging"],
        ["--no-deps", "joeynmt==2.3.0"],
    ],
    "supar": [
        ["torch==2.13.0", "transformers<5", "stanza==1.4.2", "nltk", "dill", "numpy"],
        ["--no-deps", "supar==1.1.4"],
    ],
    "ctranslate2": [[*_CONSTRAINTS, "ctranslate2", "sentencepiece"]],
    "gensim": [["--only-binary", "gensim", "gensim>=4.4"]],
    "eflomal": [["eflomal==2.0.0"]],  # built from source, with a C compiler
}
# Peers without wheels for the project's Python: the versions that they support, newest first.
_PYTHON_VERSIONS = dict.fromkeys(["gensim", "supar"], ("3.13", "3.12", "3.11"))
_PYTHON_VERSIONS["eflomal"] = ("3.14", "3.13", "3.12")


class ComparisonRow(NamedTuple):
    """A table row. A cost is either seconds, or the measurement of a whole command."""

    task: str
    peer: str
    fewglot_cost: float | Measurement
    peer_cost: float | Measurement
    notes: str = ""

    def __str__(self) -> str:
        costs = self.fewglot_cost, self.peer_cost
        fewglot_seconds, peer_seconds = (getattr(cost, "seconds", cost) for cost in costs)
        cells = [
            f"{seconds:.3g} s" + (f", {cost[2]:,.0f} MB" if isinstance(cost, Measurement) else "")
            for seconds, cost in zip((fewglot_seconds, peer_seconds), costs, strict=True)
        ]
        ratio = f"{peer_seconds / fewglot_seconds:.2f}"
        return f"| {' | '.join([self.task, self.peer, *cells, ratio, self.notes])} |"


@dataclass
class BenchmarkSetup:
    """The options of compare.py."""

    work_directory: Path
    translator_directory: Path | None
    vector_parser: Path | None
    max_sentence_count: int

    @cached_property
    def translator(self) -> Path:
        """The English-German translator. It is trained on first use, unless it exists."""
        directory = self.translator_directory or self.work_directory / "translator"
        if not directory.exists():
            run_fewglot("train", "translator", *build_data_options("multi30k"), "-o", directory)
        return directory

    def filter_sizes(self, *counts: int) -> list[int]:
        """Return those of `counts` that do not exceed `max_sentence_count`."""
        return [count for count in counts if count <= self.max_sentence_count]


def run_peer(
    name: str, script: str, *arguments: object, variables: dict | None = None
) -> Measurement:
    """Run and measure `script`, with `arguments`, in the environment of the peer `name`."""
    return measure_command(*build_peer_command(name, script), *arguments, variables=variables)


def build_peer_command(name: str, script: str) -> list[Path]:
    """Return the command that runs `script`, after installing the peer `name` if necessary."""
    environment = Path(os.environ.get("FEWGLOT_PEERS", ROOT)) / f".venv-{name}"
    if not (environment / "installed").exists():
        create_environment(name, environment)
        for packages in _PIP_ARGUMENTS[name]:
            subprocess.run([environment / "bin" / "pip", "install", "-q", *packages], check=True)
        (environment / "installed").touch()
    return [environment / "bin" / "python", ROOT / "benchmarks" / "peers" / script]


def create_environment(name: str, directory: Path) -> None:
    """Create the environment of the peer `name`, on a Python version that it supports."""
    versions = _PYTHON_VERSIONS.get(name, ())
    interpreters = (
        [shutil.which(f"python{version}") for version in versions] if versions else [sys.executable]
    )
    if versions and shutil.which("micromamba"):  # Debian's interpreters may lack `ensurepip`
        shutil.rmtree(directory, ignore_errors=True)
        prefix = directory.resolve()
        command = ["micromamba", "create", "-y", "-q", "-c", "conda-forge", "-p", prefix]
        subprocess.run([*command, f"python={versions[0]}", "pip"], check=True)
    elif interpreter := next(filter(None, interpreters), None):
        subprocess.run([interpreter, "-m", "venv", "--clear", directory], check=True)
    else:
        sys.exit(f"{name} needs Python {' or '.join(versions)}. Put it, or micromamba, on PATH.")


def read_first_lines(name: str, count: int) -> list[str]:
    """Return `count` non-empty lines of the data file `name`, repeating it if necessary."""
    return list(islice(cycle(filter(None, read_lines(get_data_file(name)))), count))


def run_interleaved(round_count: int, *commands: Callable[[], Measurement]) -> list[Measurement]:
    """Run `commands` alternately `round_count` times, and return the median run of each."""
    runs = [[command() for command in commands] for _ in range(round_count)]
    return [
        sorted(command_runs, key=lambda run: run.seconds)[round_count // 2]
        for command_runs in zip(*runs, strict=True)
    ]


def time_call(function: Callable, *arguments: object, **keywords: object) -> tuple[float, object]:
    """Call `function`, and return its wall-clock seconds and its result."""
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result
