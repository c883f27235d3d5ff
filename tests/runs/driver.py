"""Runs training jobs in a subprocess: `driver.py JOBS_AS_JSON [FATAL_STEP]`.

A job is the name of a fewglot function, or `run_command`, and its keyword arguments. The process
sends itself SIGKILL once a job has completed FATAL_STEP steps.
"""

import json
import signal
import sys

import fewglot
from fewglot.cli.app import run_command
from fewglot.training.loop import TrainingLoop

_, jobs_json, *fatal_steps = sys.argv
run_step = TrainingLoop.run_step


def run_step_or_kill(loop, fraction):
    if str(loop.state.step) in fatal_steps:
        signal.raise_signal(signal.SIGKILL)
    run_step(loop, fraction)


TrainingLoop.run_step = run_step_or_kill
for name, arguments in json.loads(jobs_json):
    (run_command if name == "run_command" else getattr(fewglot, name))(**arguments)
