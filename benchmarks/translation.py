"""Trains a translator with default options, and compares it with word-by-word translation.

Unknown arguments, such as --minutes or --set, are passed to `fewglot train`.
"""

import argparse
import tempfile
from itertools import islice, permutations
from pathlib import Path

from common import get_data_file, run_fewglot
from corpora import get_text_file
from scoring import TEST_SETS, format_means, read_references, score_word_by_word

import fewglot
from fewglot.formats.inputs import read_corpus
from fewglot.formats.text import read_lines, write_lines
from fewglot.translate.scores import compute_moses_bleu, compute_translation_scores


def write_first_pairs(count: int, languages: list[str], directory: Path) -> list[str]:
    """Write the first `count` Multi30k pairs into `directory`; return their `--pairs` option."""
    for name in languages:
        lines = islice(read_lines(get_data_file(f"multi30k/train.{name}.xz")), count)
        write_lines(directory / name, (line + "\n" for line in lines))
    return ["--pairs", *(f"{name}={directory / name}" for name in languages)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("corpus", choices=TEST_SETS)
    parser.add_argument("languages", help="other than English, such as fr or fr,de,es")
    parser.add_argument("--split", default="test", choices=["val", "test"])
    parser.add_argument("--pairs", type=int, default=0, help="Multi30k training pairs to add")
    parser.add_argument("--alone", action="store_true", help="train on those pairs alone")
    parser.add_argument("--keep", metavar="DIR", help="where to keep the model")
    options, extra_arguments = parser.parse_known_args()
    languages = ["en", *options.languages.split(",")]
    texts = {name: get_text_file(options.corpus, name) for name in languages}
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        if options.pairs:
            extra_arguments += write_first_pairs(options.pairs, languages, directory)
        inputs = [] if options.alone else [f"{name}={file}" for name, file in texts.items()]
        model = options.keep or directory / "model"
        run = run_fewglot("train", "translator", *inputs, "-o", model, *extra_arguments)
        print(f"{run.output}Training: {run}", flush=True)
        translator, alignment = fewglot.load(model), fewglot.align(texts, directory / "alignment")
    lines = read_references(options.corpus, options.split, languages)
    orthographies = {name: read_corpus(file, "utf-8").orthography for name, file in texts.items()}
    model_scores, baseline_scores = {}, {}
    for direction in permutations(languages, 2):
        source, target = direction
        outputs = translator.translate(lines[source], source, target)
        cased_scores = compute_translation_scores(outputs, lines[target])
        model_scores[direction] = compute_moses_bleu(outputs, lines[target], target)
        baseline_scores[direction] = score_word_by_word(alignment, orthographies, lines, direction)
        print(
            f"{source}-{target}: BLEU {model_scores[direction]}, "
            f"word by word {baseline_scores[direction]}, "
            f"sacreBLEU {cased_scores['bleu']}, chrF {cased_scores['chrf']}",
            flush=True,
        )
    print(f"Means: {format_means(model_scores)}; word by word: {format_means(baseline_scores)}")


if __name__ == "__main__":
    main()
