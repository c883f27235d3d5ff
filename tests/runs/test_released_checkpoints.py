"""Runs that 0.4.0 left interrupted after 3 of 6 steps still resume.

`runs.json` has each run's arguments, and the loss curve of the same run without interruption.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import fewglot

FIXTURES = Path(__file__).parents[1] / "fixtures" / "resumable"
RUNS = json.loads((FIXTURES / "runs.json").read_text("utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_interrupted_run_of_the_previous_release_resumes(name, tmp_path, monkeypatch):
    output_directory = shutil.copytree(FIXTURES / name, tmp_path / name)
    monkeypatch.chdir(FIXTURES)
    run = RUNS[name]
    train = getattr(fewglot, run["function"])
    model = train(output=output_directory, resume=True, device="cpu", **run["arguments"])
    assert model.verdict is not None
    losses = json.loads((output_directory / "losses.json").read_text("utf-8"))
    assert losses[:3] == run["losses"][:3]
    np.testing.assert_allclose(losses, run["losses"], rtol=0.05)
