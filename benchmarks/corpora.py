"""The corpora and gold word lists of the alignment benchmarks, and dictionary metrics."""

import lzma
import random
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import Measurement, get_data_file, run_fewglot
from scipy.optimize import minimize
from scipy.special import expit

import fewglot
from fewglot.formats.text import read_lines
from fewglot.text.tokenization import strip_diacritics

TEXT_FILE_PATTERNS = {
    "captions": "captions/{}.xz",
    "tatoeba": "mono/tatoeba.{}.xz",
    "parliament": "mono/parliament.{}.xz",
}
TEST_PAIRS = ["captions.fr", "captions.de", "tatoeba.es", "parliament.fr", "parliament.de"]
TUNING_PAIRS = ["captions.cs", "tatoeba.fr", "tatoeba.de", "parliament.es"]
_CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")
_APOSTROPHES = str.maketrans("’ʼꞌ‘", "''''")

type GoldDictionary = dict[str, set[str]]
type Entries = dict[str, tuple[str, float]]
"""Each word's top translation and its confidence, in order of descending word frequency."""


class AlignmentRun(NamedTuple):
    """A dictionary, a summary of its verdict, and the cost of `align` and `lookup`."""

    entries: Entries
    verdict: str
    align: Measurement
    lookup: Measurement


def get_text_file(corpus: str, language: str) -> Path:
    """Return the path of the monolingual text of `language` in `corpus`."""
    return get_data_file(TEXT_FILE_PATTERNS[corpus].format(language))


def ensure_vectors(corpus: str, language: str, directory: Path) -> Path:
    """Return the path of the text's vectors in `directory`, running `fewglot embed` if needed."""
    vectors = directory / f"{corpus}.{language}.vec"
    if not vectors.exists():
        run = run_fewglot("embed", get_text_file(corpus, language), "-o", vectors)
        print(f"embed {corpus} {language}: {run}", flush=True)
    return vectors


def write_sample(
    corpus: str, language: str, line_count: int | None, directory: Path, transform: str = ""
) -> Path:
    """Write the text's first `line_count` lines into `directory`, and return the path.

    `transform` is `cyrillic` to transliterate them, or `shuffled` to shuffle all words.
    """
    with lzma.open(get_text_file(corpus, language), "rt", encoding="utf-8") as file:
        text = list(islice(file, line_count))
    if transform == "cyrillic":
        text = [transliterate_to_cyrillic(line) for line in text]
    elif transform == "shuffled":
        words = "".join(text).split()
        random.Random(0).shuffle(words)
        text = [" ".join(words.pop() for _ in line.split()) + "\n" for line in text]
    (directory / f"{language}.txt").write_text("".join(text), "utf-8")
    return directory / f"{language}.txt"


def transliterate_to_cyrillic(text: str) -> str:
    return strip_diacritics(text).translate(_CYRILLIC)


def read_gold(name: str) -> GoldDictionary:
    """Return the translations of each source word in the word list `name`."""
    gold = defaultdict(set)
    open_file = lzma.open if name.endswith(".xz") else open
    with open_file(get_data_file(name), "rt", encoding="utf-8") as file:
        for source, target in map(str.split, file):
            gold[source].add(target)
    return dict(gold)


def align_and_look_up(files: dict[str, Path], *options: object) -> AlignmentRun:
    """Run `fewglot align` on the two `files` with `options`, then list its whole dictionary."""
    anchor, language = files
    with tempfile.TemporaryDirectory() as model:
        run = run_fewglot(
            "align", *(f"{name}={file}" for name, file in files.items()), "-o", model, *options
        )
        dictionary = run_fewglot("lookup", model, "--from", anchor, "--to", language, "--top", 1)
        verdict = fewglot.load(model).verdict
    rows = [line.lower().split("\t") for line in dictionary.output.splitlines()]
    entries = {source: (target, float(score)) for source, target, score in rows}
    (agreement,) = verdict.measures.values()
    summary = f"agreement {agreement:.0%} ({'worked' if verdict.worked else 'did not work'})"
    return AlignmentRun(entries, summary, run, dictionary)


def compute_auc(entries: Entries, gold: GoldDictionary, words: Iterable[str]) -> float:
    """Return the area under the ROC curve of confidence as a predictor of a correct top entry."""
    scores = {True: [], False: []}
    for word in words:
        if word in entries:
            scores[entries[word][0] in gold[word]].append(entries[word][1])
    return float(np.mean(np.sign(np.subtract.outer(scores[True], scores[False])) + 1) / 2)


def compute_precision(entries: Entries, gold: GoldDictionary, words: Iterable[str]) -> float:
    """Return P@1 on `words`, in percent. A word without an entry counts as wrong."""
    hits = [word in entries and entries[word][0] in gold[word] for word in words]
    return 100 * sum(hits) / max(1, len(hits))


def normalize_word(word: str) -> str:
    """Return `word` in the form in which data/testament/README.md compares it."""
    return unicodedata.normalize("NFC", word).lower().translate(_APOSTROPHES)


def read_dictionary(name: str) -> GoldDictionary:
    """Return the normalized translations of each word of the two-column file `name`."""
    gold = defaultdict(set)
    for line in read_lines(get_data_file(name)):
        source, target = map(normalize_word, line.split()[:2])
        gold[source].add(target)
    return dict(gold)


def compute_calibration_error(entries: Entries, gold: GoldDictionary) -> float:
    """Return the expected calibration error of the first entries in ten bins, in percent."""
    words = [word for word in gold if word in entries]
    scores = np.array([entries[word][1] for word in words])
    residuals = scores - [entries[word][0] in gold[word] for word in words]
    return 100 * abs(np.bincount((10 * scores).astype(int), residuals)).sum() / len(words)


def fit_logistic_regression(runs: list[tuple[np.ndarray, np.ndarray]]) -> list[float]:
    """Return the logistic regression of correctness on features, with equal weight for each run."""
    features, is_correct = map(np.concatenate, zip(*runs, strict=True))
    weights = np.concatenate([np.full(len(run), 1 / len(run)) for _, run in runs])

    def compute_loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ coefficients
        value = weights @ (np.logaddexp(0, logits) - is_correct * logits)
        return value, weights * (expit(logits) - is_correct) @ features

    def compute_hessian(coefficients: np.ndarray) -> np.ndarray:
        probabilities = expit(features @ coefficients)
        return features.T * (weights * probabilities * (1 - probabilities)) @ features

    start = np.zeros(features.shape[1])
    fitted = minimize(
        compute_loss_and_gradient,
        start,
        jac=True,
        hess=compute_hessian,
        method="trust-exact",
        tol=1e-5,
    ).x
    return fitted.round(2).tolist()
