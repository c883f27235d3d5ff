"""Importing this makes the documented commands quick. `python -m shortcuts` runs one of them.

Runs take two steps, the demo has less text, a tiny parser stands in for `universal`, and a server
ends once it is ready.
"""

import sys
from pathlib import Path

import uvicorn

import fewglot.parse
from fewglot.training.budget import Budget
lazy from fewglot.cli.app import main
lazy from fewglot.demo import run as demo_run

Budget.__post_init__ = lambda budget: object.__setattr__(budget, "steps", 2)
fewglot.parse.UNIVERSAL_PARSER_DIRECTORY = (
    Path(__file__).parents[1] / "fixtures/format-3/stack-parser"
)
uvicorn.Server.run = lambda *_: None

if __name__ == "__main__":
    if sys.argv[1] == "demo":  # tests/demo runs it at full size
        demo_run._TRAINING_SENTENCE_COUNT, demo_run._TEST_SENTENCE_COUNT = 500, 10
    main()
