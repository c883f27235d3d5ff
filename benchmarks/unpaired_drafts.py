"""Trains a translator on unpaired Bible halves, and compares it with word-by-word translation.

Unknown arguments, such as --steps or --resume, are passed to `fewglot train translator`.
"""

import argparse
from pathlib import Path

from common import get_data_file, run_fewglot
from low_resource import get_split_files, score_model
from sacrebleu import corpus_chrf
from scoring import translate_word_by_word

import fewglot
from fewglot.formats.text import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("language")
    parser.add_argument("directory", type=Path, help="holds the alignment and the translator")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--no-training", action="store_true", help="score existing models")
    options, extra_arguments = parser.parse_known_args()
    language, direction = options.language, ("en", options.language)
    alignment, model = (
        options.directory / f"{kind}-{language}" for kind in ("alignment", "translator")
    )
    texts = [f"{name}={get_data_file(f'halves/{language}/{name}.xz')}" for name in direction]
    if not options.no_training:
        if not alignment.exists():
            run_fewglot("align", *texts, "-o", alignment)
        run = run_fewglot(
            "train", "translator", *texts, "--alignment", alignment, "-o", model, *extra_arguments
        )
        print(f"{run.output}Training: {run}", flush=True)
    score_model("testament", language, model, options.split)
    files = get_split_files("testament", language, options.split)
    lines, dictionary = (
        {name: list(read_lines(files[name])) for name in files},
        fewglot.load(alignment),
    )
    orthographies = {name: dictionary.get_orthography(name) for name in direction}
    outputs = translate_word_by_word(dictionary, orthographies, lines, direction)
    print(f"Word by word: chrF {corpus_chrf(outputs, [lines[language]]).score:.1f}")


if __name__ == "__main__":
    main()
