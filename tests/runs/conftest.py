"""One small job of each kind, for tests that run them in other processes or on a GPU."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from fewglot.formats.word2vec import write_vectors

EXACT_SETTINGS = {"training.precision": "float32", "training.clip_norm": 1e6}


@pytest.fixture(scope="session")
def jobs(pair, alignment_directory, lines, write_files, tiny_settings, treebank, tmp_path_factory):
    """By name, (a function of fewglot, its arguments). From `dropout` on, all are random."""
    pair_lines = {name: sentences[:60] for name, sentences in lines.items()}
    pairs = [
        write_files(en=pair_lines["en"], fr=pair_lines["fr"]),
        write_files(en=pair_lines["en"], de=pair_lines["de"]),
    ]
    texts = write_files(
        **{name: file.read_text("utf-8").split("\n")[:150] for name, file in pair.items()}
    )
    deterministic = (
        tiny_settings | EXACT_SETTINGS | {"network.dropout": 0, "schedule.round_steps": 1}
    )
    separate_decoders = deterministic | {"network.decoders": "separate"}
    start_model = Path(__file__).parents[1] / "fixtures" / "format-3" / "fine-tuned"
    finetuning_settings = {
        "policy.sentences": 4,
        "policy.roll_outs": 2,
        "discriminator.pretraining": 1,
    }
    finetuning_settings |= {"discriminator.batch_sentences": 4, "discriminator.refresh": 4}
    rows = np.random.default_rng(0).standard_normal((60, 8))
    vectors = {name: tmp_path_factory.mktemp("vectors") / "words.vec" for name in "ab"}
    for (name, file), matrix in zip(vectors.items(), (rows, -rows), strict=True):
        write_vectors(file, ((f"{name}{i}", row) for i, row in enumerate(matrix)))
    alignment_settings = {
        "adversarial.hidden": 8,
        "self_learning.patience": 1,
        "self_learning.keep": 1,
    }
    parser_settings = {
        f"network.{size}": 16 for size in ("width", "head_width", "hidden", "arc_size")
    }
    parser_settings |= EXACT_SETTINGS | {"network.layers": 1, "schedule.batch_words": 60}
    noise_keys = "dropout", "input_dropout", "word_dropout", "offset_noise"
    deterministic_parser = parser_settings | {f"network.{noise}": 0 for noise in noise_keys}
    trees = {"treebanks": {"en": treebank("en", 0, 40)}, "encoder": alignment_directory}
    trees |= {"unlabeled": {"fr": texts["fr"]}}
    dev = {"dev": treebank("en", 40, 50)}
    unsupervised = {"texts": texts, "alignment": alignment_directory}
    supervised = {"texts": {}, "pairs": pairs}
    return {
        "unsupervised": ("train_translator", unsupervised | {"settings": deterministic}),
        "separate decoders": (
            "train_translator",
            supervised | {"settings": separate_decoders | {"network.architecture": "gru"}},
        ),
        "parser": ("train_parser", trees | dev | {"settings": deterministic_parser}),
        "stack parser": (
            "train_parser",
            trees | dev | {"settings": deterministic_parser | {"network.decoder": "stack"}},
        ),
        "dropout": ("train_translator", supervised | {"settings": tiny_settings | EXACT_SETTINGS}),
        "minimum risk": (
            "finetune",
            {"model": start_model, "pairs": pairs[0], "objective": "mrt"}
            | {"settings": EXACT_SETTINGS | {"mrt.sentences": 3, "mrt.samples": 3}},
        ),
        "parser with an adversary": (
            "train_parser",
            trees
            | {"settings": parser_settings | {"unlabeled.objective": "gan", "unlabeled.start": 0}},
        ),
        "alignment": (
            "align",
            {"texts": vectors, "method": "adversarial", "settings": alignment_settings},
        ),
        "adversarial": (
            "finetune",
            {
                "model": start_model,
                "pairs": pairs[0],
                "settings": EXACT_SETTINGS | finetuning_settings,
            },
        ),
    }


@pytest.fixture(scope="session")
def build_job(jobs):
    def build_arguments(name, output, settings=None, **options):
        function, arguments = jobs[name]
        prefix = "adversarial" if function == "align" else "training"
        overrides = {f"{prefix}.{key}": value for key, value in (settings or {}).items()}
        options = {"output": output, "steps": 4, "device": "cpu", **options}
        return function, arguments | options | {"settings": arguments["settings"] | overrides}

    return build_arguments


@pytest.fixture(scope="session")
def start_driver(forked_python):
    """Return a function that starts driver.py on jobs, by default with one thread."""

    def start_process(selected_jobs, launcher=(), environment=None, fatal_step=None):
        command = [*forked_python, *launcher, Path(__file__).with_name("driver.py")]
        command.append(json.dumps(selected_jobs, default=str))
        command += [] if fatal_step is None else [str(fatal_step)]
        env = os.environ | {"OMP_NUM_THREADS": "1"} | (environment or {})
        return subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)

    return start_process
