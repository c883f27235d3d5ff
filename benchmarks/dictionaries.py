"""Aligns each corpus by each method, with default options, and scores the dictionaries."""

import argparse
import tempfile
from pathlib import Path

from common import get_data_file
from corpora import (
    TEST_PAIRS,
    align_and_look_up,
    compute_auc,
    compute_precision,
    ensure_vectors,
    get_text_file,
    read_gold,
)

METHODS = ["cooccurrence", "procrustes", "self-learning", "adversarial"]


def benchmark_method(corpus: str, language: str, method: str, vectors_directory: Path) -> str:
    files = {
        name: get_text_file(corpus, name)
        if method == "cooccurrence"
        else ensure_vectors(corpus, name, vectors_directory)
        for name in ("en", language)
    }
    options = ["--method", method]
    if method == "procrustes":
        seed_file = get_data_file(f"dictionaries/en-{language}.0-5000.txt.xz")
        options += ["--seed-words", f"{language}={seed_file}"]
    entries, verdict, align, lookup = align_and_look_up(files, *options)
    gold = read_gold(f"gold/{corpus}.en-{language}.tsv")
    seed_words = read_gold(f"dictionaries/en-{language}.0-5000.txt.xz")
    return (
        f"P@1 {compute_precision(entries, gold, gold):.1f}, "
        f"outside the seed list {compute_precision(entries, gold, gold.keys() - seed_words):.1f}, "
        f"AUC {compute_auc(entries, gold, gold):.2f}, {verdict}; align {align}; "
        f"lookup of {len(entries):,} words {lookup}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="*", default=TEST_PAIRS, metavar="CORPUS.LANGUAGE")
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=[*METHODS, "auto"])
    parser.add_argument("--keep", type=Path, help="a directory in which word vectors are cached")
    arguments = parser.parse_args()
    if any(pair.count(".") != 1 for pair in arguments.pairs):
        parser.error("give a corpus and a language with a dot between them, such as captions.fr")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for corpus, language in (pair.split(".") for pair in arguments.pairs):
            for method in arguments.methods:
                result = benchmark_method(
                    corpus, language, method, arguments.keep or Path(temporary_directory)
                )
                print(f"{corpus} en-{language}, {method}: {result}", flush=True)


if __name__ == "__main__":
    main()
