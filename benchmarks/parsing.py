"""Trains a default parser on English, scores parsers on 29 languages, or adapts to few trees."""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import fmean

from common import get_data_file, run_fewglot
from treebanks import (
    AUXILIARY_LANGUAGES,
    COMPARABLE_LANGUAGES,
    PUBLISHED_SCORES,
    enable_encoder_cache,
    get_english_treebank,
    list_auxiliary_files,
    list_test_files,
)

import fewglot
from fewglot.formats.text import write_lines
from fewglot.parse.reading import read_treebank


def train_english_parser(options: argparse.Namespace) -> None:
    arguments = [
        f"en={get_english_treebank('train')}",
        "--dev",
        get_english_treebank("dev"),
        "-o",
        options.directory,
    ]
    arguments += ["--minutes", options.minutes, *["--gold-tags"] * options.gold_tags]
    for language in AUXILIARY_LANGUAGES * options.unlabeled:
        for file in list_auxiliary_files(language):
            arguments += ["--unlabeled", f"{language}={file}"]
    run = run_fewglot("train", "parser", *arguments)
    print(run.output, run)


def score_parsers(options: argparse.Namespace) -> None:
    encoder_cache = enable_encoder_cache()
    parsers = [fewglot.load(name) for name in options.parsers]
    scores = {}
    for language in PUBLISHED_SCORES:
        scores[language] = [
            model.evaluate({language: list_test_files(language)}) for model in parsers
        ]
        encoder_cache.clear()
    if options.json:
        options.json.write_text(json.dumps(scores))

    def print_row(name: str, languages: list[str]) -> None:
        cells = [[fmean(PUBLISHED_SCORES[code][i] for code in languages) for i in range(2)]]
        for i in range(len(parsers)):
            cells.append(
                [fmean(scores[code][i][key] for code in languages) for key in ("uas", "las")]
            )
        print(f"| {name} |", *(f"{uas:.1f} / {las:.1f} |" for uas, las in cells))

    print("| UAS / LAS | Paper |", *(f"{name} |" for name in options.parsers))
    for language in PUBLISHED_SCORES:
        print_row(language + "*" * (language not in COMPARABLE_LANGUAGES), [language])
    print_row("Mean of the 25", COMPARABLE_LANGUAGES)
    print_row("Mean of all", list(PUBLISHED_SCORES))
    for i, (name, parser) in enumerate(zip(options.parsers, parsers, strict=True)):
        unseen = [language for language in PUBLISHED_SCORES if language not in parser.languages]
        for kind, languages in (("seen", parser.languages), ("unseen", unseen)):
            keys = "uas", "las", "official_las", "upos", "calibration_error"
            keys = [key for key in keys if scores["en"][i][key] is not None]
            means = (
                f"{key} {fmean(scores[code][i][key] for code in languages):.2f}" for key in keys
            )
            print(f"{name}, {len(languages)} {kind}:", ", ".join(means))


def adapt_universal_parser(options: argparse.Namespace) -> None:
    """Continue training the packaged parser on a few trees, without a dev file, and score it."""
    for name in ("de_gsd", "es_gsd"):
        language, test_file = name[:2], get_data_file(f"ud/{name}-ud-test.conllu.xz")
        trees = read_treebank(get_data_file(f"ud/auxiliary/{name}-ud-dev.conllu.xz"), "utf-8")
        with tempfile.TemporaryDirectory() as work_directory:
            sample_file = Path(work_directory) / "sample.conllu"
            directory = Path(work_directory) / "parser"
            write_lines(
                sample_file, map(str, trees[:: len(trees) // options.trees][: options.trees])
            )
            arguments = f"{language}={sample_file}", "--start", "universal", "-o", directory
            print(language, run_fewglot("train", "parser", *arguments))
            for parser in ("universal", directory):
                scores = fewglot.load(parser).evaluate(test_file)
                print({key: scores[key] for key in ("uas", "las", "calibration_error")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    training, scoring = commands.add_parser("train"), commands.add_parser("score")
    training.add_argument("directory")
    training.add_argument("--minutes", type=float, default=30)
    training.add_argument("--gold-tags", action="store_true")
    training.add_argument("--unlabeled", action="store_true", help="the six auxiliary languages")
    training.set_defaults(run=train_english_parser)
    scoring.add_argument("parsers", nargs="+", help="directories, or universal")
    scoring.add_argument("--json", type=Path, help="a file for all the scores")
    scoring.set_defaults(run=score_parsers)
    adaptation = commands.add_parser("go-on")
    adaptation.add_argument("--trees", type=int, default=50)
    adaptation.set_defaults(run=adapt_universal_parser)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
