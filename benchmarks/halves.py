"""Aligns the unpaired Bible halves with default options, and scores the dictionaries."""

import argparse
import random
import re
import tempfile
from itertools import batched, chain, islice
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from common import get_data_file
from corpora import (
    GoldDictionary,
    align_and_look_up,
    compute_auc,
    compute_calibration_error,
    compute_precision,
    get_text_file,
    normalize_word,
    read_dictionary,
    read_gold,
)

from fewglot.data.corpus import Corpus, build_corpus
from fewglot.formats.text import read_lines

TUNING_LANGUAGES = ["nde", "quc"]
TEST_LANGUAGES = ["ewe", "luo", "wol", "hlt", "quh", "cop"]
TESTAMENT_LINE_COUNT = 3_350
PASSAGE_LINE_COUNT = 25


class TuningCase(NamedTuple):
    """Two corpora with a word list, and the language of the testament that has more labels."""

    name: str
    corpora: list[Corpus]
    gold: GoldDictionary
    testament: str | None


def get_half_file(language: str, side: str) -> Path:
    return get_data_file(f"halves/{language}/{side}.xz")


def reverse_clauses(line: str) -> str:
    """Return `line` in lower case, with the words between punctuation marks in reverse order."""
    return re.sub(r"\w[\w ]*\w", lambda match: " ".join(match[0].split()[::-1]), line.lower())


def load_tuning_cases() -> list[TuningCase]:
    """Return the tuning languages, variants with less text and another word order, and Spanish."""
    nde, quc = (
        [list(read_lines(get_half_file(language, side))) for side in ("en", language)]
        for language in TUNING_LANGUAGES
    )
    texts = {
        "nde": nde,
        "quc": quc,
        "nde, New Testament": [lines[-TESTAMENT_LINE_COUNT:] for lines in nde],
        "quc, reversed clauses": [quc[0], map(reverse_clauses, quc[1])],
    }
    cases = [
        TuningCase(
            name,
            list(map(build_corpus, sides)),
            read_dictionary(f"halves/{name[:3]}/reference.tsv"),
            name[:3],
        )
        for name, sides in texts.items()
    ]
    debates = (
        islice(read_lines(get_text_file("parliament", side)), 10_000) for side in ("en", "es")
    )
    gold = read_gold("dictionaries/en-es.txt.xz")
    return [*cases, TuningCase("parliament.es", list(map(build_corpus, debates)), gold, None)]


def write_shuffled_passages(file: Path, output: Path) -> Path:
    """Write `file` to `output` with its passages in random order, and return `output`."""
    passages = list(batched(read_lines(file), PASSAGE_LINE_COUNT, strict=False))
    random.Random(0).shuffle(passages)
    output.write_text("\n".join(line.strip() for line in chain(*passages)), "utf-8")
    return output


def benchmark_language(language: str, shuffles: bool) -> tuple[float, float]:
    """Print the figures of `language`, and return its P@1 and its calibration error."""
    files = {side: get_half_file(language, side) for side in ("en", language)}
    with tempfile.TemporaryDirectory() as directory:
        if shuffles:
            files[language] = write_shuffled_passages(files[language], Path(directory, "text"))
        raw_entries, verdict, align, _ = align_and_look_up(files)
    entries = {
        normalize_word(word): (normalize_word(translation), score)
        for word, (translation, score) in raw_entries.items()
    }
    gold = read_dictionary(f"halves/{language}/reference.tsv")
    precision, error = (
        compute_precision(entries, gold, gold),
        compute_calibration_error(entries, gold),
    )
    confidence = mean(entries[word][1] for word in gold if word in entries)
    print(
        f"{language}: P@1 {precision:.1f}, mean confidence {confidence:.2f}, calibration error "
        f"{error:.1f}, AUC {compute_auc(entries, gold, gold):.2f}, {verdict}; align {align}",
        flush=True,
    )
    return precision, error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=TUNING_LANGUAGES + TEST_LANGUAGES)
    parser.add_argument(
        "--shuffle",
        action="store_true",
        help="shuffle the translation's passages, so that positions in the texts do not correspond",
    )
    arguments = parser.parse_args()
    figures = [benchmark_language(language, arguments.shuffle) for language in arguments.languages]
    precision, error = map(mean, zip(*figures, strict=True))
    print(f"mean: P@1 {precision:.1f}, calibration error {error:.1f}")


if __name__ == "__main__":
    main()
