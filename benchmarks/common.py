"""Shared by the benchmarks: the data directory, and measuring a command's time and memory."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
DATA_DIRECTORY = Path(os.environ.get("FEWGLOT_DATA", ROOT.parent / "shared" / "data"))


class Measurement(NamedTuple):
    """The standard output, wall-clock time and peak resident memory of a command."""

    output: str
    seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_megabytes:.0f} MB"


def get_data_file(name: str) -> Path:
    """Return the path of `name` in the data directory, or exit if it is missing."""
    if not (DATA_DIRECTORY / name).exists():
        sys.exit(f"{DATA_DIRECTORY / name} is missing. Set FEWGLOT_DATA: see docs/data.md.")
    return DATA_DIRECTORY / name


def measure_command(*command: object, variables: dict[str, str] | None = None) -> Measurement:
    """Run `command`, with the extra environment `variables`, and measure it, start-up included.

    Exit status 3 (a failed verdict) is not an error.
    """
    arguments = list(map(str, command))
    # A child's peak memory starts at its parent's, so a small wrapper process spawns it.
    wrapped_command = [sys.executable, "-S", Path(__file__).with_name("stopwatch.py"), *arguments]
    env = os.environ | (variables or {})
    process = subprocess.run(wrapped_command, stdout=subprocess.PIPE, encoding="utf-8", env=env)
    output, _, usage = process.stdout.rpartition("\0")
    if process.returncode not in (0, 3):
        sys.exit(f"Failed: {' '.join(arguments)}")
    return Measurement(output, *map(float, usage.split()))


def run_fewglot(*arguments: object, threads: int | None = None) -> Measurement:
    """Run and measure `fewglot` with `arguments`, on `threads` threads if given."""
    variables = {"OMP_NUM_THREADS": str(threads)} if threads else None
    return measure_command(sys.executable, "-m", "fewglot", *arguments, variables=variables)
