"""Transfers an English parser to French, German and Spanish, on unsupervised aligned vectors."""

import argparse
import json
from pathlib import Path

from common import get_data_file, run_fewglot
from treebanks import get_english_treebank, list_auxiliary_files, list_test_files

LANGUAGES = ["en", "fr", "de", "es"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="receives alignment/, words/ and tags/")
    parser.add_argument("--corpus", default="parliament", choices=["parliament", "tatoeba"])
    parser.add_argument("--steps", type=int, default=2_000)
    parser.add_argument("--unlabeled", action="store_true", help="text of the three languages")
    options = parser.parse_args()
    alignment = options.directory / "alignment"
    if not alignment.exists():
        texts = [
            f"{language}={get_data_file(f'mono/{options.corpus}.{language}.xz')}"
            for language in LANGUAGES
        ]
        print("align:", run_fewglot("align", *texts, "-o", alignment), flush=True)
    data_arguments = [
        f"en={get_english_treebank('train')}",
        "--dev",
        get_english_treebank("dev"),
        "--encoder",
        alignment,
    ]
    for language in LANGUAGES[1:] * options.unlabeled:
        data_arguments += [
            f"--unlabeled={language}={file}" for file in list_auxiliary_files(language)
        ]
    test_arguments = [
        f"{language}={file}" for language in LANGUAGES for file in list_test_files(language)
    ]
    for name, extra_options in (("words", []), ("tags", ["--gold-tags"])):
        directory = options.directory / name
        run = run_fewglot(
            "train",
            "parser",
            *data_arguments,
            *extra_options,
            "--steps",
            options.steps,
            "-o",
            directory,
        )
        scores = json.loads(run_fewglot("evaluate", directory, *test_arguments, "--json").output)[
            "languages"
        ]
        cells = (f"{score['uas']:.1f} / {score['las']:.1f} |" for score in scores.values())
        print(f"| {name} |", *cells, f"{run} |", flush=True)


if __name__ == "__main__":
    main()
