"""Fine-tunes Multi30k translators with each objective for equal time, and prints a table.

The translators come from `supervised.py`. Each run has one thread. Results are cached in the work
directory.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from common import run_fewglot
from parallel import CORPORA, build_data_options, evaluate_translator

import fewglot

DEFAULT_VARIANT, UNLIMITED_VARIANT = "adversarial, λ = 0.7 (default)", "the same, with no --minutes"
VARIANTS = {
    "likelihood": ["--objective", "likelihood"],
    "mrt": ["--objective", "mrt"],
    **{
        f"adversarial, λ = {weight}": ["--set", f"policy.discriminator_weight={weight}"]
        for weight in (0, 0.5, 1)
    },
    DEFAULT_VARIANT: [],
    UNLIMITED_VARIANT: [],
}
MAIN_VARIANTS = ["likelihood", UNLIMITED_VARIANT]
(TEST_SET,) = CORPORA["multi30k"]["test"]


def run_variant(
    base_model: Path, variant: str, seed: int, minutes: float, work_directory: Path
) -> dict:
    """Fine-tune `base_model` as `variant`, unless the result is cached, and return its scores."""
    directory = work_directory / f"{base_model.name}-{list(VARIANTS).index(variant)}-{seed}"
    result_file = directory / "result.json"
    if not result_file.exists():
        options = *build_data_options("multi30k"), *VARIANTS[variant], "--seed", seed, "--overwrite"
        budget = () if variant == UNLIMITED_VARIANT else ("--minutes", minutes)
        run_fewglot("finetune", base_model, "-o", directory, *budget, *options, threads=1)
        measures = fewglot.load(directory).verdict.measures
        last_metrics = json.loads((directory / "metrics.jsonl").read_text("utf-8").splitlines()[-1])
        test_scores = evaluate_translator(directory, TEST_SET, threads=1)
        result_file.write_text(json.dumps(last_metrics | measures | test_scores))
    return json.loads(result_file.read_text())


def format_row(name: str, runs: list[dict], base_scores: dict) -> str:
    """Return a Markdown table row of the means of `runs`, relative to `base_scores`."""

    def compute_mean(key: str) -> float:
        return fmean(run[key] for run in runs)

    cells = [
        name,
        f"{compute_mean('step'):,.0f}",
        f"{compute_mean('fine_tuned_bleu') - compute_mean('start_bleu'):+.2f}",
        f"{sum(run['fine_tuned_bleu'] > run['start_bleu'] for run in runs)} of {len(runs)}",
        ", ".join(f"{run['moses_bleu']:.2f}" for run in runs),
        f"{compute_mean('moses_bleu') - base_scores['moses_bleu']:+.2f}",
        f"{compute_mean('chrf'):.1f}",
        f"{compute_mean('discriminator_accuracy'):.0%}"
        if "discriminator_accuracy" in runs[0]
        else "",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_directory", metavar="WORK", type=Path)
    parser.add_argument("--rnnsearch", type=Path, metavar="DIR")
    parser.add_argument("--transformer", type=Path, metavar="DIR")
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--seeds", type=int, default=3, help="for RNNSearch's two main rows")
    parser.add_argument("--other-seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="concurrent runs")
    options = parser.parse_args()
    models = [
        ("RNNSearch", options.rnnsearch, VARIANTS),
        ("Transformer", options.transformer, ["likelihood", DEFAULT_VARIANT]),
    ]
    print("| | Steps | Dev gain | Kept | Test BLEU by seed | Mean gain | chrF | Accuracy |")
    print("|---|--:|--:|--:|---|--:|--:|--:|")
    with ThreadPoolExecutor(options.jobs) as pool:
        tables = []
        for name, directory, variants in filter(lambda model: model[1], models):
            runs = dict.fromkeys(variants)
            for variant in sorted(variants, key=MAIN_VARIANTS.__contains__, reverse=True):
                is_main = name == "RNNSearch" and variant in MAIN_VARIANTS
                runs[variant] = [
                    pool.submit(
                        run_variant,
                        directory,
                        variant,
                        seed,
                        options.minutes,
                        options.work_directory,
                    )
                    for seed in range(options.seeds if is_main else options.other_seeds)
                ]
            tables.append(
                (name, pool.submit(evaluate_translator, directory, TEST_SET, threads=1), runs)
            )
        for name, base_future, runs in tables:
            base_scores = base_future.result()
            bleu, chrf = base_scores["moses_bleu"], base_scores["chrf"]
            print(f"| **{name}** | | | | {bleu:.2f} | | {chrf:.1f} | |")
            for variant, futures in runs.items():
                results = [future.result() for future in futures]
                print(format_row(variant, results, base_scores), flush=True)


if __name__ == "__main__":
    main()
