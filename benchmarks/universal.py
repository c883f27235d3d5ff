"""Rebuilds the packaged parser, from the treebanks that are under CC BY-SA 4.0."""

import argparse
import shutil
import tempfile
from pathlib import Path

from common import get_data_file, run_fewglot
from treebanks import get_english_treebank

from fewglot.parse import UNIVERSAL_PARSER_DIRECTORY
from fewglot.storage.directory import (
    CONFIG_FILE,
    METADATA_FILE,
    ORTHOGRAPHY_FILE,
    VOCABULARIES_FILE,
    WEIGHTS_FILE,
)

AUXILIARY_TREEBANKS = [
    "fr_parisstories-ud-train",
    "fr_parisstories-ud-dev",
    "fr_rhapsodie-ud-train",
    "fr_rhapsodie-ud-dev",
    "la_llct-ud-dev",
    "pt_bosque-ud-dev",
    "pt_gsd-ud-train",
    "ru_poetry-ud-dev",
    "ru_taiga-ud-train",
    "ru_taiga-ud-dev",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=UNIVERSAL_PARSER_DIRECTORY)
    parser.add_argument("--steps", type=int, default=6_000)
    options = parser.parse_args()
    treebank_arguments = [f"en={get_english_treebank('train')}"]
    treebank_arguments += [
        f"{name[:2]}={get_data_file(f'ud/auxiliary/{name}.conllu.xz')}"
        for name in AUXILIARY_TREEBANKS
    ]
    with tempfile.TemporaryDirectory() as directory:
        training_options = "--recipe", "universal", "--steps", options.steps
        run = run_fewglot(
            "train", "parser", *treebank_arguments, "-o", directory, *training_options
        )
        print(run.output, run)
        options.output.mkdir(exist_ok=True)
        for name in (METADATA_FILE, CONFIG_FILE, VOCABULARIES_FILE, ORTHOGRAPHY_FILE, WEIGHTS_FILE):
            shutil.copyfile(Path(directory) / name, options.output / name)


if __name__ == "__main__":
    main()
