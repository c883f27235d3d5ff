"""The word aligner beside eflomal: alignment error rate (AER), time, memory, and respelt names.

Settings were chosen on the dev links, and on the testaments of ewe and nde.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
import regex
from common import Measurement, get_data_file, run_fewglot
from corpora import normalize_word
from sacrebleu import sentence_chrf
from speed.setup import build_peer_command, run_peer

from fewglot.formats.text import read_lines
from fewglot.word_alignment.links import CorpusLinks
from fewglot.word_alignment.tokenized import TokenizedText
from fewglot.word_alignment.training import train_aligner
from fewglot.word_alignment.transliteration import Transliterator

type Links = set[tuple[int, int]]

_TOKEN = regex.compile(r"\w+(?:['\-]\w+)*|\S")


def read_pair(corpus: str, language: str, *splits: str) -> dict[str, list[str]]:
    """Return the lines of `splits` of `corpus`, for English and for `language`."""
    return {
        name: [
            line
            for split in splits
            for line in read_lines(get_data_file(f"{corpus}/{language}/{split}.{name}.xz"))
        ]
        for name in ("en", language)
    }


def write_pair(lines: dict[str, list[str]], directory: Path) -> dict[str, Path]:
    """Write each language's `lines` to a file in `directory`, and return the paths."""
    paths = {name: directory / f"{name}.txt" for name in lines}
    for name, path in paths.items():
        path.write_text("".join(f"{line}\n" for line in lines[name]), encoding="utf-8")
    return paths


def tokenize_line(line: str) -> list[str]:
    """Return the lower-cased words and punctuation marks of `line`."""
    return _TOKEN.findall(normalize_word(line))


def encode_pair(lines: dict[str, list[str]]) -> list[TokenizedText]:
    """Return the tokenised `lines` of each language."""
    return [TokenizedText.from_tokens(map(tokenize_line, side)) for side in lines.values()]


def parse_links(lines: Iterable[str]) -> list[Links]:
    """Return the links of `lines` in Pharaoh format."""
    return [{tuple(map(int, link.split("-"))) for link in line.split()} for line in lines]


def compute_aer(found: list[Links], gold: list[Links]) -> float:
    """Return the AER, in percent, of the first sentences of `found` against `gold`."""
    pairs = list(zip(found[: len(gold)], gold, strict=True))
    return 100 - 200 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def symmetrize_links(forward: Links, reverse: Links) -> Links:
    """Return the grow-diag-final-and combination of `forward` and `reverse` (Koehn et al. 2003)."""
    links, previous_count = forward & reverse, -1

    def count_linked_ends(i: int, j: int) -> int:
        return any(i == a for a, _ in links) + any(j == b for _, b in links)

    while len(links) > previous_count:
        previous_count = len(links)
        for i, j in sorted((forward | reverse) - links):
            neighbors = product(range(i - 1, i + 2), range(j - 1, j + 2))
            if not links.isdisjoint(neighbors) and count_linked_ends(i, j) < 2:
                links.add((i, j))
    for link in (*sorted(forward), *sorted(reverse)):
        if not count_linked_ends(*link):
            links.add(link)
    return links


def run_eflomal(paths: dict[str, Path], directory: Path, prefix_length: int = 0) -> Measurement:
    """Align the tokenised files `paths`, into the files forward and reverse in `directory`."""
    outputs = directory / "forward", directory / "reverse"
    return run_peer("eflomal", "eflomal_align.py", *paths.values(), *outputs, prefix_length)


def measure_core_seconds[Result](function: Callable[[], Result]) -> tuple[float, Result]:
    """Call `function`, and return its CPU time, including child processes, and its result."""
    start = sum(os.times()[:4])
    result = function()
    return sum(os.times()[:4]) - start, result


def measure_aer(language: str, options: argparse.Namespace, directory: Path) -> dict[str, float]:
    """Return the AER of `train_aligner`, of the commands, and of eflomal."""
    splits = sorted(["train", "dev", "test"], key=lambda split: split != options.split)
    lines = read_pair("word-alignment", language, *splits)
    gold_file = get_data_file(f"word-alignment/{language}/{options.split}.links.xz")
    texts = [TokenizedText.from_tokens(x.lower().split() for x in side) for side in lines.values()]
    rows = train_aligner(*texts).links.select_final().iterate_sentences()
    found = {"train_aligner": [{(i, j) for i, j, _ in row} for row in rows]}

    paths = write_pair(lines, directory)
    files = [f"{name}={path}" for name, path in paths.items()]
    run_fewglot("align", "--pairs", *files, "-o", directory / "model")
    output = run_fewglot("align-words", directory / "model", *files, "--tokenized").output
    found["align-words"] = parse_links(output.splitlines())
    for name, prefix_length in [("eflomal", 0), ("eflomal, 4 letters", 4)] * options.peer:
        run_eflomal(paths, directory, prefix_length)
        directions = (parse_links(read_lines(directory / x)) for x in ("forward", "reverse"))
        found[name] = list(map(symmetrize_links, *directions, strict=True))
    gold = parse_links(read_lines(gold_file))
    return {name: compute_aer(links, gold) for name, links in found.items()}


def measure_speed(language: str, options: argparse.Namespace, directory: Path) -> dict[str, float]:
    """Return the cost of aligning a testament. Both aligners get the same tokens."""
    lines = read_pair("testament", language, "train")
    texts = encode_pair(lines)
    results = {"train_aligner, core-s": measure_core_seconds(lambda: train_aligner(*texts))[0]}
    files = [f"{name}={get_data_file(f'testament/{language}/train.{name}.xz')}" for name in lines]
    commands = {"align": lambda: run_fewglot("align", "--pairs", *files, "-o", directory / "model")}
    if options.peer:
        tokens = {name: [" ".join(tokenize_line(line)) for line in lines[name]] for name in lines}
        paths = write_pair(tokens, directory)
        commands["eflomal"] = lambda: run_eflomal(paths, directory)
    for name, command in commands.items():
        results[f"{name}, core-s"], run = measure_core_seconds(command)
        results |= {f"{name}, wall s": run.seconds, f"{name}, MB": run.peak_megabytes}
    return results


def find_name_pairs(
    lines: list[str], texts: list[TokenizedText], links: CorpusLinks
) -> dict[str, str]:
    """Return the best translation of each word that the English `lines` always capitalise."""
    words = {word for line in lines for word in regex.findall(r"\w+", line)}
    names = {word.lower() for word in words if word.istitle()} - words
    counts = links.count_word_pairs(*texts)
    best = zip(texts[0].words, counts.argmax(axis=1), counts.max(axis=1).toarray(), strict=True)
    return {word: texts[1].words[j] for word, j, count in best if word in names and count > 0.5}


def measure_names(language: str, *_: object) -> dict[str, float]:
    """Score the respelling of the names that only the test book has, against their links."""
    train_lines, test_lines = (read_pair("testament", language, x) for x in ("train", "test"))
    train_texts, test_texts = encode_pair(train_lines), encode_pair(test_lines)
    aligner, links = train_aligner(*train_texts)
    model = Transliterator.train(find_name_pairs(train_lines["en"], train_texts, links).items())
    gold = find_name_pairs(test_lines["en"], test_texts, aligner.align_pairs(*test_texts))
    names = sorted(set(gold) - set(aligner.source_words))
    spellings, confidences = zip(*map(model.respell_word, names), strict=True)
    results = {"names": len(names), "confidence": 100 * fmean(confidences)}
    for method, outputs in ("respelt", spellings), ("copied", names):
        pairs = list(zip(outputs, map(gold.get, names), strict=True))
        results[f"{method}, exact"] = 100 * fmean(a == b for a, b in pairs)
        results[f"{method}, chrF"] = fmean(sentence_chrf(a, [b]).score for a, b in pairs)
    return results


def measure_scale(language: str, options: argparse.Namespace, _: Path) -> dict[str, float]:
    """Align `options.pair_count` verses, whose rare words are renamed in each repetition."""
    texts = encode_pair(read_pair("testament", language, "train"))
    for side, text in enumerate(texts):
        rows, rare_ids = np.arange(options.pair_count), np.flatnonzero(text.count_words() == 1)
        repetitions = range(-(-len(rows) // len(text)))
        sentences = text.sentences.select_rows(rows % len(text))
        new_ids = np.tile(np.arange(len(text.words), dtype=np.int32), (len(repetitions), 1))
        new_words = [f"{text.words[i]}{n}" for n in repetitions for i in rare_ids]
        new_ids[:, rare_ids] = len(text.words) + np.arange(len(new_words)).reshape(len(new_ids), -1)
        ids = new_ids[np.repeat(rows // len(text), sentences.lengths), sentences.ids]
        texts[side] = TokenizedText(sentences.replace_ids(ids), [*text.words, *new_words])
    start = time.process_time()
    links = train_aligner(*texts).links
    return {
        "core-s": time.process_time() - start,
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
        "million tokens": sum(len(text.sentences.ids) for text in texts) / 1e6,
        "thousand words": sum(len(text.words) for text in texts) / 1e3,
        "million final links": np.count_nonzero(links.is_final) / 1e6,
    }


MEASUREMENTS = {
    "aer": (measure_aer, ["es", "et", "hu", "ru"]),
    "speed": (measure_speed, ["ewe", "luo", "nde", "wol", "quc"]),
    "names": (measure_names, ["ewe", "nde", "luo", "quc", "cop"]),
    "scale": (measure_scale, ["luo"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=MEASUREMENTS)
    parser.add_argument("languages", nargs="*", metavar="LANG")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--pair-count", type=int, default=1_000_000)
    parser.add_argument("--peer", action="store_true", help="also install and run eflomal")
    options = parser.parse_args()
    if options.peer:
        build_peer_command("eflomal", "eflomal_align.py")  # Installs it before any timing.
    measure, default_languages = MEASUREMENTS[options.measurement]
    results = {}
    for language in options.languages or default_languages:
        with tempfile.TemporaryDirectory() as directory:
            results[language] = measure(language, options, Path(directory))
    print("| |", " | ".join(results), "| mean |\n|---|" + "--:|" * (len(results) + 1))
    for name in results[language]:
        values = [result[name] for result in results.values()]
        print(f"| {name} |", " | ".join(f"{value:.1f}" for value in (*values, fmean(values))), "|")


if __name__ == "__main__":
    main()
