"""Trains English-German on pairs alone with default options, and scores it on the test sets.

Unknown arguments, such as --minutes or --set, are passed to `fewglot train`.
"""

import argparse
import json
from pathlib import Path

from common import run_fewglot
from parallel import CORPORA, build_data_options, evaluate_translator


def print_scores(model: Path, corpus: str, directions: list[tuple[str, str]]) -> None:
    for name in CORPORA[corpus]["test"]:
        for direction in directions:
            scores = evaluate_translator(model, name, direction)
            print(
                f"{name} {'-'.join(direction)}: BLEU {scores['moses_bleu']}, "
                f"sacreBLEU {scores['bleu']}, chrF {scores['chrf']}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("model", type=Path, help="the output directory")
    parser.add_argument("--no-dev", action="store_true", help="validate on held-out pairs")
    parser.add_argument("--finetune", metavar="MINUTES", help="then fine-tune, and score again")
    options, extra_arguments = parser.parse_known_args()
    data_arguments = build_data_options(
        options.corpus, ("pairs",) if options.no_dev else ("pairs", "dev")
    )
    run = run_fewglot("train", "translator", *data_arguments, "-o", options.model, *extra_arguments)
    print(f"{run.output}Training: {run}", flush=True)
    metadata = json.loads((options.model / "meta.json").read_text("utf-8"))
    print_scores(options.model, options.corpus, metadata["directions"])
    if options.finetune:
        finetuned_model = Path(f"{options.model}-tuned")
        run = run_fewglot(
            "finetune",
            options.model,
            *data_arguments,
            "-o",
            finetuned_model,
            "--minutes",
            options.finetune,
        )
        print(f"{run.output}Fine-tuning: {run}", flush=True)
        print_scores(finetuned_model, options.corpus, [("en", "de")])


if __name__ == "__main__":
    main()
