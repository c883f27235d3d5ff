"""Estimates the cost of the papers' full-size runs from real steps of their recipes.

It measures a step's seconds on this machine, its floating-point operations, and its PyTorch
operator calls. The GPU columns are estimates from those counts and the rates below.
"""

import argparse
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from common import get_data_file
from corpora import get_text_file
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode
from treebanks import get_english_treebank

import fewglot
from fewglot.api.metadata import describe_inputs
from fewglot.data.vectors import WordVectors, normalize_rows
from fewglot.dictionary.result import AlignmentResult
from fewglot.formats.parallel import read_translation_data
from fewglot.parse.reading import read_treebank
from fewglot.storage.directory import METADATA_FILE, WEIGHTS_FILE, ModelDirectory
from fewglot.training.loop import TrainingLoop
from fewglot.training.optimisers import list_parameters
from fewglot.training.weights import convert_to_arrays

GPU_FLOPS, SECONDS_PER_CALL, LINK_BYTES_PER_SECOND, GPU_COUNT = 50e12, 10e-6, 50e9, 8
"""Assumed: sustained bfloat16 FLOP/s, host overhead per operator, and all-reduce bandwidth."""
BATCH_SCALE = 25
"""br-csgan is measured on batches that are smaller by this factor, and scaled up."""


class Cost(NamedTuple):
    seconds: float
    flops: float
    calls: float
    gradient_bytes: float


class StepMeasured(Exception):
    """Aborts a run after the measurement. Its argument holds the cost of each update of a step."""


class CallCounter(TorchDispatchMode):
    calls = 0

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        self.calls += not function.is_view
        return function(*arguments, **(keywords or {}))


def measure_step(loop: TrainingLoop, _: object) -> None:
    """Replace `TrainingLoop.run_training`: count the operations of one step, and time the next."""
    rounds = []
    for is_counted in (True, False):
        updates, costs = loop.task.iterate_updates(0.5), []
        while True:
            start, calls, flops = time.perf_counter(), CallCounter(), FlopCounterMode(display=False)
            with flops if is_counted else nullcontext(), calls if is_counted else nullcontext():
                with loop.runtime.autocast():
                    if (update := next(updates, None)) is None:
                        break
                loop._apply_update(update, 0.5)
            parameters = list_parameters(update.optimisers)
            gradient_bytes = sum(
                parameter.nbytes for parameter in parameters if parameter.grad is not None
            )
            costs.append(
                Cost(
                    time.perf_counter() - start,
                    flops.get_total_flops(),
                    calls.calls,
                    gradient_bytes,
                )
            )
        rounds.append(costs)
    loop.output_directory.write_arrays(
        WEIGHTS_FILE, convert_to_arrays(loop.task.network.state_dict())
    )
    costs = [(timed.seconds, *counted[1:]) for counted, timed in zip(*rounds, strict=True)]
    raise StepMeasured(np.array(costs))


def measure_update_costs(train, *arguments: object, **keywords: object) -> np.ndarray:
    """Call `train`, and return the costs of one step, shaped (update, field of `Cost`)."""
    try:
        train(*arguments, **keywords)
    except StepMeasured as measured:
        return measured.args[0]
    raise AssertionError("the run took no step")


def print_estimate(name: str, steps: int, cost: Cost) -> None:
    """Print the table row of the recipe `name`, for `steps` steps of `cost` each."""

    def estimate_hours(gpu_count: int) -> float:
        all_reduce_seconds = 2 * cost.gradient_bytes / LINK_BYTES_PER_SECOND * (gpu_count > 1)
        compute_seconds = max(cost.flops / GPU_FLOPS / gpu_count, cost.calls * SECONDS_PER_CALL)
        return steps * (compute_seconds + all_reduce_seconds) / 3600

    days = steps * cost.seconds / 86_400
    values = (
        cost.seconds,
        cost.flops / 1e12,
        cost.calls,
        days,
        estimate_hours(1),
        estimate_hours(GPU_COUNT),
    )
    rounded = (f"{float(f'{value:.2g}'):,g}" for value in values)
    print(f"| `{name}` | {steps:,} | {' | '.join(rounded)} |", flush=True)


def write_random_alignment(texts: dict[str, Path], directory: ModelDirectory) -> None:
    """Save an alignment of random vectors in `directory`. Their values do not affect the cost."""
    rng, vectors = np.random.default_rng(0), {}
    for name, corpus in read_translation_data(texts, (), "utf-8").corpora.items():
        rows = rng.standard_normal((len(corpus.vocabulary), 300), "f")
        vectors[name] = WordVectors(corpus.vocabulary, normalize_rows(rows))
    result = AlignmentResult(vectors, dict.fromkeys(list(texts)[1:], 1.0))
    metadata = describe_inputs("alignment", vectors, 0, "nothing")
    directory.path.mkdir()
    directory.write_json(
        METADATA_FILE, metadata.model_copy(update={"verdict": result.build_verdict()})
    )
    result.save_to_directory(directory)


def benchmark_unsupervised(work_directory: Path) -> None:
    texts = {name: get_text_file("parliament", name) for name in ("en", "fr", "de", "es")}
    write_random_alignment(texts, ModelDirectory(work_directory / "vectors"))
    options = {"alignment": work_directory / "vectors", "recipe": "sen2019"}
    costs = measure_update_costs(fewglot.train_translator, texts, work_directory / "sen", **options)
    print_estimate("sen2019", 200_000, Cost(*costs.sum(axis=0)))


def benchmark_adversarial(work_directory: Path) -> None:
    pairs = {name: get_data_file(f"parallel/news.en-de.{name}.xz") for name in ("en", "de")}
    costs = measure_update_costs(
        fewglot.train_translator, {}, work_directory / "rnn", pairs=pairs, recipe="rnnsearch"
    )
    print_estimate("rnnsearch", 500_000, Cost(*costs.sum(axis=0)))

    size_keys = "policy.sentences", "likelihood.sentences", "discriminator.batch_sentences"
    small_settings = dict.fromkeys([*size_keys, "discriminator.refresh"], 100 // BATCH_SCALE)
    options = {"pairs": pairs, "recipe": "br-csgan", "settings": small_settings}
    costs = measure_update_costs(
        fewglot.finetune, work_directory / "rnn", work_directory / "tuned", **options
    )
    update_counts = [[1], [1], [50]]  # a discriminator refresh is 50 batches
    scaled_costs = costs * [BATCH_SCALE, BATCH_SCALE, 1, 1] * update_counts
    print_estimate("br-csgan", 10_000, Cost(*scaled_costs.sum(axis=0)))


def benchmark_parsing(work_directory: Path) -> None:
    trees = work_directory / "trees.conllu"
    sentences = read_treebank(get_english_treebank("train"), "utf-8")[:300]
    trees.write_text("".join(map(str, sentences)), "utf-8")
    options = {"dev": trees, "recipe": "ahmad2019-graph", "unlabeled": {"xx": trees}}
    costs = measure_update_costs(
        fewglot.train_parser, {"en": trees}, work_directory / "parser", **options
    )
    print_estimate("ahmad2019-graph", 400 * 205_000 // 1_400, Cost(*costs.sum(axis=0)))


def main() -> None:
    benchmarks = {
        "unsupervised": benchmark_unsupervised,
        "adversarial": benchmark_adversarial,
        "parsing": benchmark_parsing,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=list(benchmarks))
    names = parser.parse_args().only
    TrainingLoop.run_training = measure_step
    torch.inference_mode = torch.no_grad  # or the counters would get a GRU cell before autocast
    print(
        f"| Recipe | Steps | Seconds | TFLOP | Calls | Days here | Hours, 1 GPU | On {GPU_COUNT} |"
    )
    for name in names:
        with tempfile.TemporaryDirectory() as work_directory:
            benchmarks[name](Path(work_directory))


if __name__ == "__main__":
    main()
