"""Dictionaries from sentence pairs: precision, calibration, verdicts, and the effect of a review.

The ranking weights are fitted on the European word lists. Their features were designed on ewe and
nde, so the other languages are reported apart.
"""

import argparse
import os
import random
import shutil
import tempfile
from dataclasses import replace
from itertools import islice, product
from pathlib import Path
from statistics import fmean

import numpy as np
from common import get_data_file, run_fewglot
from corpora import (
    Entries,
    GoldDictionary,
    compute_calibration_error,
    compute_precision,
    fit_logistic_regression,
    normalize_word,
    read_dictionary,
)
from scipy.optimize import minimize

import fewglot
from fewglot.dictionary.parallel import ranking
from fewglot.dictionary.parallel.corpus import ParallelCorpus
from fewglot.dictionary.parallel.pipeline import PairStatistics
from fewglot.dictionary.parallel.validation import check_held_out_pairs
from fewglot.formats.parallel import read_bitexts
from fewglot.formats.text import read_lines

TUNING_LANGUAGES, TEST_LANGUAGES = ["ewe", "nde"], ["luo", "wol", "quc"]
EUROPEAN_CORPORA = {
    "de": ("parallel/news.en-de.{}.xz", 4_000),
    "fr": ("parallel/europarl.en-fr.{}.xz", 1_500),
    "es": ("parallel/tatoeba.en-es.{}.xz", 12_000),
    "cs": ("multi30k/train.{}.xz", 7_000),
}
"""The file pattern and the number of lines, which is about that of a testament or less."""
_CALIBRATED_RANKS = 3


def read_pairs(language: str, line_count: int | None = None) -> dict[str, list[str]]:
    """Return the first `line_count` lines of English and `language`, by language."""
    pattern, max_count = EUROPEAN_CORPORA.get(
        language, (f"testament/{language}/train.{{}}.xz", None)
    )
    return {
        name: list(islice(read_lines(get_data_file(pattern.format(name))), line_count or max_count))
        for name in ("en", language)
    }


def list_entries(model: fewglot.Alignment) -> Entries:
    """Return the first entry of each English term, by descending frequency."""
    entries: Entries = {}
    for source, target, score in model.stream(None, *model.languages, top=1):
        entries.setdefault(
            normalize_word(source), (normalize_word(target), score)
        )  # `Lord`, `LORD`
    return entries


def measure_precision(languages: list[str], directory: Path) -> None:
    """Print P@1, calibration and cost of the commands on the testaments of `languages`."""
    precisions = {}
    for language in languages:
        files = [
            f"{n}={get_data_file(f'testament/{language}/train.{n}.xz')}" for n in ("en", language)
        ]
        start = sum(os.times()[2:4])
        run = run_fewglot("align", "--pairs", *files, "-o", directory / language)
        core_seconds = sum(os.times()[2:4]) - start
        lookup = run_fewglot(
            "lookup", directory / language, "--from", "en", "--to", language, "--top", 1
        )
        rows = (normalize_word(line).split("\t") for line in lookup.output.splitlines())
        entries = {source: (target, float(score)) for source, target, score in reversed([*rows])}
        gold = read_dictionary(f"testament/{language}/dictionary.tsv")
        reference = read_dictionary(f"halves/{language}/reference.tsv")
        precisions[language] = compute_precision(entries, gold, gold)
        print(
            f"{language}: P@1 {precisions[language]:.1f}; calibration error "
            f"{compute_calibration_error(entries, gold):.1f} on dictionary.tsv and "
            f"{compute_calibration_error(entries, reference):.1f} on reference.tsv; "
            f"{sum(' ' in word for word in entries)} phrases; {core_seconds:.1f} core-s, {run}",
            flush=True,
        )
    for name, group in ("tuning", TUNING_LANGUAGES), ("test", TEST_LANGUAGES), ("all", languages):
        if values := [precisions[language] for language in group if language in precisions]:
            print(f"mean P@1 of {len(values)} languages ({name}): {fmean(values):.1f}")


def fit_ranking(languages: list[str], directory: Path) -> None:
    """Print `RANKING_WEIGHTS`: a softmax regression on the European word lists, from English."""
    problems = []
    for language in EUROPEAN_CORPORA:
        gold = read_dictionary(f"dictionaries/en-{language}.txt.xz")
        corpus = ParallelCorpus.from_bitexts(read_bitexts(read_pairs(language), "utf-8"))
        statistics = PairStatistics.from_corpus(corpus)
        counts, (source_features, target_features) = (
            statistics.counts["en", language],
            statistics.features.values(),
        )
        table = ranking.select_candidates(counts, source_features, target_features)
        features = ranking.compute_ranking_features(table, counts, target_features)
        sources, targets = ([*map(normalize_word, texts)] for texts in statistics.texts.values())
        pairs = zip(table.source_ids, table.target_ids, strict=True)
        is_correct = np.array([targets[j] in gold.get(sources[i], ()) for i, j in pairs])
        rows = np.flatnonzero(np.bincount(table.source_ids, is_correct)[table.source_ids])
        words = np.unique(table.source_ids[rows], return_inverse=True)[1]
        problems.append((features[:, rows].astype(float), is_correct[rows], words))

    def compute_loss(weights: np.ndarray) -> float:
        loss = 0.0
        for features, is_correct, words in problems:
            odds = np.exp(weights @ features)
            loss -= np.log(np.bincount(words, odds * is_correct) / np.bincount(words, odds)).mean()
        return loss

    weights = minimize(compute_loss, np.zeros(len(ranking.RankingWeights._fields))).x
    print("RANKING_WEIGHTS =", ranking.RankingWeights(*weights.round(2).tolist()))


def fit_calibration(languages: list[str], directory: Path) -> None:
    """Print `PAIR_CALIBRATION`, from the European word lists and the automatic references."""
    runs = []
    for language in [*EUROPEAN_CORPORA, *languages]:
        is_european = language in EUROPEAN_CORPORA
        name = (
            f"dictionaries/en-{language}.txt.xz"
            if is_european
            else f"halves/{language}/reference.tsv"
        )
        gold = read_dictionary(name)
        corpus = ParallelCorpus.from_bitexts(read_bitexts(read_pairs(language), "utf-8"))
        statistics = PairStatistics.from_corpus(corpus)
        table, features = ranking.compute_features(
            statistics.counts["en", language], *statistics.features.values()
        )
        sources, targets = ([*map(normalize_word, texts)] for texts in statistics.texts.values())
        target_set = set(targets)
        is_covered = np.array([not target_set.isdisjoint(gold.get(word, ())) for word in sources])
        rows = np.flatnonzero(
            is_covered[table.source_ids] & (table.compute_ranks() < _CALIBRATED_RANKS)
        )
        pairs = zip(table.source_ids[rows], table.target_ids[rows], strict=True)
        runs.append((features[rows], np.array([targets[j] in gold[sources[i]] for i, j in pairs])))
    print("PAIR_CALIBRATION =", ranking.PairCalibration(*fit_logistic_regression(runs)))


def measure_verdicts(languages: list[str], directory: Path) -> None:
    """Print the held-out accuracy of true pairs, and of wrong pairs with plausible lengths."""
    for language in languages:
        for line_count in 30, 100, 300, 1_500:
            (bitext,) = read_bitexts(read_pairs(language, line_count), "utf-8")
            sources, targets = zip(*bitext.lines, strict=True)
            by_length = [sorted(lines, key=len) for lines in (sources, targets)]
            variants = {
                "true": bitext.lines,
                "shuffled": zip(
                    sources, random.Random(0).sample(targets, len(targets)), strict=True
                ),
                "shifted": zip(sources, targets[1:], strict=False),
                "paired by length": zip(*by_length, strict=True),
            }
            results = []
            for name, lines in variants.items():
                corpus = ParallelCorpus.from_bitexts([replace(bitext, lines=list(lines))])
                check = check_held_out_pairs(corpus.texts[bitext.languages], bitext.languages)
                (accuracy,) = check.measures.values()
                results.append(f"{name} {accuracy:.0%} ({'passed' if check.passed else 'failed'})")
            print(f"{language}, {line_count} pairs: {', '.join(results)}", flush=True)


def simulate_review(
    entries: Entries, gold: GoldDictionary, count: int, language: str
) -> list[fewglot.Decision]:
    """Return decisions on `count` words of `gold`: their first entry is accepted or corrected."""
    words = random.Random(0).sample([word for word in gold if word in entries], count)
    return [
        fewglot.Decision("en", language, word, entries[word][0], "accept")
        if entries[word][0] in gold[word]
        else fewglot.Decision("en", language, word, entries[word][0], "correct", (min(gold[word]),))
        for word in words
    ]


def measure_reviews(languages: list[str], directory: Path) -> None:
    """Print how a review changes the entries that it does not name, from pairs and from halves."""
    for language, kind in product(languages, ("pairs", "halves")):
        halves = {name: get_data_file(f"halves/{language}/{name}.xz") for name in ("en", language)}
        texts, pairs = ({}, read_pairs(language)) if kind == "pairs" else (halves, ())
        gold = read_dictionary(f"halves/{language}/reference.tsv")
        output = directory / f"{language}-{kind}"
        before = list_entries(fewglot.align(texts, output, pairs=pairs))
        for count, retrains in product((9, 200), (False, True)):
            review = simulate_review(before, gold, count, language)
            copy = shutil.copytree(output, directory / f"{output.name}-{count}-{retrains}")
            inputs = {"texts": texts, "pairs": pairs} if retrains else {"texts": {}}
            after = list_entries(fewglot.align(output=copy, review=review, **inputs))
            reviewed = {decision.source for decision in review}
            first_words = [word for word in islice(before, 1_000) if word not in reviewed]
            changed = [
                word for word in first_words if after.get(word, [None])[0] != before[word][0]
            ]
            confident = {word for word in first_words if before[word][1] >= 0.5}
            others = gold.keys() - reviewed
            print(
                f"{language} {kind}, {count} decisions, {'with' if retrains else 'without'} the "
                f"text: {len(changed)} of {len(first_words)} first entries change, "
                f"{len(confident.intersection(changed))} of {len(confident)} confident ones; P@1 "
                f"of the other words {compute_precision(before, gold, others):.1f} -> "
                f"{compute_precision(after, gold, others):.1f}",
                flush=True,
            )


def measure_scale(languages: list[str], directory: Path) -> None:
    """Print the cost of a million distinct English-French pairs, made by joining real ones."""
    for name in "en", "fr":
        long_lines, short_lines = (
            list(read_lines(get_data_file(f"parallel/{corpus}.en-fr.{name}.xz")))
            for corpus in ("europarl", "tatoeba")
        )
        rng = random.Random(0)  # the same choices in both languages
        first_lines = rng.choices(long_lines, k=350_000) + rng.choices(short_lines, k=500_000)
        lines = long_lines + [f"{line} {rng.choice(short_lines)}" for line in first_lines]
        (directory / name).write_text("\n".join(lines), "utf-8")
        print(f"{name}: {len(lines):,} lines, {sum(line.count(' ') + 1 for line in lines):,} words")
    files = (f"{name}={directory / name}" for name in ("en", "fr"))
    run = run_fewglot("align", "--pairs", *files, "-o", directory / "model")
    print(f"{run.output}{sum(os.times()[2:4]):.0f} core-s, {run}")


def main() -> None:
    tasks = {
        "precision": measure_precision,
        "ranking": fit_ranking,
        "calibration": fit_calibration,
        "verdicts": measure_verdicts,
        "reviews": measure_reviews,
        "scale": measure_scale,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("languages", nargs="*", help="default: ewe and nde, and all for precision")
    arguments = parser.parse_args()
    default_languages = TUNING_LANGUAGES + TEST_LANGUAGES * (arguments.task == "precision")
    with tempfile.TemporaryDirectory() as directory:
        tasks[arguments.task](arguments.languages or default_languages, Path(directory))


if __name__ == "__main__":
    main()
