"""Fits the confidence of entries on the tuning languages, and prints the weights.

They belong in `dictionary/cooccurrence/calibration.py`; those for vectors in `confidence.py`.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
from corpora import (
    TUNING_PAIRS,
    GoldDictionary,
    ensure_vectors,
    fit_logistic_regression,
    get_text_file,
    normalize_word,
    read_gold,
)
from halves import TuningCase, load_tuning_cases

import fewglot
from fewglot.data.corpus import build_corpus
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary import confidence
from fewglot.dictionary.cooccurrence import calibration
from fewglot.dictionary.cooccurrence.pipeline import align_corpora
from fewglot.dictionary.settings import AlignSettings
from fewglot.formats.text import read_lines

LINE_COUNTS = [2_000, 5_000, 14_000, 63_000]
ENTRIES_PER_WORD = 3
MAX_SOURCE_RANK = 6_000

type Examples = tuple[np.ndarray, np.ndarray]
"""Features, (entries, features), and whether each entry is correct."""


def label_entries(
    features: np.ndarray,
    ids: np.ndarray,
    words: Sequence[str],
    targets: Vocabulary,
    gold: GoldDictionary,
) -> Examples:
    """Return the examples of those `words` for which `targets` has a translation in `gold`."""
    target_words = list(map(normalize_word, targets.words))
    known_words, rows, labels = set(target_words), [], []
    for row, word in enumerate(words[:MAX_SOURCE_RANK]):
        if translations := gold.get(normalize_word(word), set()) & known_words:
            rows.append(row)
            labels.append([i >= 0 and target_words[i] in translations for i in ids[row]])
    is_entry = ids[rows] >= 0
    return features[rows][is_entry], np.array(labels)[is_entry]


def collect_vector_examples(corpus: str, language: str, directory: Path) -> Examples:
    files = {name: ensure_vectors(corpus, name, directory) for name in ("en", language)}
    with (
        tempfile.TemporaryDirectory() as model,
        patch.object(confidence, "compute_features", wraps=confidence.compute_features) as spy,
    ):
        alignment = fewglot.align(files, model)
        sources, targets = (vectors.vocabulary for vectors in alignment.vectors.values())
        alignment.lookup(sources.words[:MAX_SOURCE_RANK], "en", language)
    candidates, rows, _ = arguments = spy.call_args_list[0].args
    features = confidence.compute_features(*arguments)[:, :ENTRIES_PER_WORD]
    words, gold = (
        [sources.words[row] for row in rows],
        read_gold(f"dictionaries/en-{language}.txt.xz"),
    )
    return label_entries(features, candidates.ids[:, :ENTRIES_PER_WORD], words, targets, gold)


def collect_text_examples(case: TuningCase, entry_count: int) -> tuple[list[str], Examples]:
    """Return the feature names, and the examples of each word's first `entry_count` entries."""
    extract = calibration.extract_entry_features
    with patch.object(calibration, "extract_entry_features", wraps=extract) as spy:
        result = align_corpora(
            dict(zip(("en", "xx"), case.corpora, strict=True)), {}, AlignSettings(), 0
        )
    arguments = spy.call_args_list[0].args
    named, ids = extract(*arguments), arguments[0].ids[:, :entry_count]
    features = np.stack(list(named.values()), axis=-1)[:, :entry_count]
    sources, targets = (vectors.vocabulary for vectors in result.vectors.values())
    print(f"{case.name}: agreement {result.agreement['xx']:.2f}", flush=True)
    return list(named), label_entries(features, ids, sources.words, targets, case.gold)


def iterate_unconnected_cases() -> Iterator[TuningCase]:
    """Yield samples of the tuning pairs. Their lines are shuffled to prevent the refinement."""
    for corpus, language in (pair.split(".") for pair in TUNING_PAIRS):
        files = [get_text_file(corpus, name) for name in ("en", language)]
        gold = read_gold(f"dictionaries/en-{language}.txt.xz")
        for line_count in LINE_COUNTS:
            yield build_shuffled_case(f"{corpus}.{language} {line_count}", files, line_count, gold)


def build_shuffled_case(
    name: str, files: list[Path], line_count: int, gold: GoldDictionary
) -> TuningCase:
    texts = (list(islice(read_lines(file), line_count)) for file in files)
    corpora = [build_corpus(random.Random(0).sample(lines, len(lines))) for lines in texts]
    return TuningCase(name, corpora, gold, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--vectors", type=Path, help="a --keep directory of dictionaries.py: fits CSLS_CALIBRATION"
    )
    group.add_argument(
        "--stems", action="store_true", help="fits STEM_WEIGHTS, not CONTEXT_WEIGHTS"
    )
    arguments = parser.parse_args()
    if arguments.vectors:
        runs = [
            collect_vector_examples(*pair.split("."), arguments.vectors) for pair in TUNING_PAIRS
        ]
        print(confidence.EntryCalibration(*fit_logistic_regression(runs)))
        return
    cases = load_tuning_cases() if arguments.stems else iterate_unconnected_cases()
    # With stems the regression also orders the shortlist, so it is fitted to all of it.
    entry_count = confidence.SHORTLIST_SIZE if arguments.stems else ENTRIES_PER_WORD
    names, runs = zip(*(collect_text_examples(case, entry_count) for case in cases), strict=True)
    print(dict(zip(names[0], fit_logistic_regression(list(runs)), strict=True)))


if __name__ == "__main__":
    main()
