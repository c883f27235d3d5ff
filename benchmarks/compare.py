"""Compares fewglot with peer tools in one run: a table of seconds, peak memory and ratios.

Each peer is installed into a separate environment. Models that are not given are trained into WORK,
and reused. Run it on an idle machine.
"""

import argparse
from pathlib import Path

from speed import alignment, parsing, roll_outs, search, training, translation
from speed.setup import TABLE_HEADER, BenchmarkSetup

COMPARISONS = {
    "training": training.compare_training_steps,
    "time-to-bleu": training.compare_time_to_bleu,
    "search": search.compare_search,
    "back-translation": search.compare_back_translation,
    "translation": translation.compare_with_ctranslate2,
    "shortcuts": translation.compare_optimizations,
    "alignment": alignment.compare_with_gensim,
    "roll-outs": roll_outs.compare_with_naive_loop,
    "parsing": parsing.compare_with_supar,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_directory", type=Path, metavar="WORK")
    parser.add_argument("--only", nargs="+", choices=COMPARISONS, default=list(COMPARISONS))
    parser.add_argument("--translator", type=Path, help="an English-German Transformer on pairs")
    parser.add_argument("--vector-parser", type=Path, help="from parsing_vectors.py")
    parser.add_argument("--largest", type=int, default=100_000, help="the maximum sentence count")
    options = parser.parse_args()
    options.work_directory.mkdir(parents=True, exist_ok=True)
    setup = BenchmarkSetup(
        options.work_directory, options.translator, options.vector_parser, options.largest
    )
    print(TABLE_HEADER)
    for name in options.only:
        for row in COMPARISONS[name](setup):
            print(row, flush=True)


if __name__ == "__main__":
    main()
