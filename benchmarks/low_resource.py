"""Trains the default translator into each low-resource language, and scores its test set.

Unknown arguments, such as --minutes, --resume or --set, are passed to `fewglot train translator`.
The settings were chosen on the dev sets of quc and nde.
"""

import argparse
import lzma
from pathlib import Path
from statistics import fmean

from common import get_data_file, run_fewglot
from sacrebleu import corpus_bleu, corpus_chrf

CORPORA = {
    "testament": ("en", ["quc", "nde", "ewe", "quh", "luo", "wol", "hlt", "cop"]),
    "americasnlp": ("es", ["hch", "shp", "bzd", "cni", "oto", "nah", "aym"]),
}
DEFAULT_LANGUAGE_COUNT = 4


def get_split_files(corpus: str, language: str, split: str) -> dict[str, Path]:
    """Return the source and target file of `split`, by language."""
    names = CORPORA[corpus][0], language
    return {name: get_data_file(f"{corpus}/{language}/{split}.{name}.xz") for name in names}


def train_model(corpus: str, language: str, model: Path, extra_arguments: list[str]) -> None:
    arguments = []
    for option, split in ("--pairs", "train"), ("--dev", "dev"):
        files = get_split_files(corpus, language, split)
        arguments += [option, *(f"{name}={path}" for name, path in files.items())]
    run = run_fewglot("train", "translator", *arguments, "-o", model, *extra_arguments)
    print(f"{run.output}Training: {run}", flush=True)


def score_model(corpus: str, language: str, model: Path, split: str) -> float:
    """Print the scores of `model` against the unnormalized references, and return its chrF."""
    (source, source_file), (_, reference_file) = get_split_files(corpus, language, split).items()
    run = run_fewglot("translate", model, source_file, "--from", source, "--to", language)
    outputs = run.output.removesuffix("\n").split("\n")
    references = (
        lzma.decompress(reference_file.read_bytes()).decode().removesuffix("\n").split("\n")
    )
    chrf, bleu = (metric(outputs, [references]).score for metric in (corpus_chrf, corpus_bleu))
    length_ratio = sum(map(len, outputs)) / sum(map(len, references))
    print(
        f"{language}: chrF {chrf:.1f}, BLEU {bleu:.1f}, length {length_ratio:.2f}; "
        f"{len(outputs):,} lines in {run}",
        flush=True,
    )
    return chrf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("directory", type=Path, help="holds one model for each language")
    parser.add_argument("--languages", nargs="+", help="default: the corpus's first four")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--no-training", action="store_true", help="score existing models")
    options, extra_arguments = parser.parse_known_args()
    scores = []
    for language in options.languages or CORPORA[options.corpus][1][:DEFAULT_LANGUAGE_COUNT]:
        model = options.directory / language
        if not options.no_training:
            train_model(options.corpus, language, model, extra_arguments)
        scores.append(score_model(options.corpus, language, model, options.split))
    print(f"Mean chrF: {fmean(scores):.1f}")


if __name__ == "__main__":
    main()
