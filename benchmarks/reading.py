"""CPU time and peak memory of the readers, on generated files.

    python benchmarks/reading.py [--scale 10] [--peer]

Each case runs in a process of its own, so the figures include start-up and imports.
"""

import argparse
import multiprocessing
import random
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

lazy import usfmtc
lazy from usfmtc.reference import allbooks

from fewglot.formats.conversion import convert_files
from fewglot.formats.selection import read_aligned_units, read_input_lines
from fewglot.formats.text import read_raw_lines, write_lines

BOOK_COUNT = 66
VERSES_PER_BOOK = 470
VERSES_PER_CHAPTER = 26
UNIT_COUNT = 100_000
WORDS_PER_UNIT = 25


def generate_sentences(seed):
    generator = random.Random(seed)
    words = ["".join(generator.choices("abdeɛfghiklmnŋoɔprstuwé", k=5)) for _ in range(20_000)]
    while True:
        yield generator.choices(words, k=WORDS_PER_UNIT)


def write_bible(directory, scale, *, with_attributes=False):
    directory.mkdir()
    sentences = generate_sentences(seed=0)
    for book in allbooks[:BOOK_COUNT]:
        lines = [f"\\id {book}\n\\h {book}\n\\mt1 {book}\n"]
        for index in range(VERSES_PER_BOOK * scale):
            chapter, verse = divmod(index, VERSES_PER_CHAPTER)
            if verse == 0:
                lines.append(f"\\c {chapter + 1}\n\\s1 A heading\n\\p\n")
            words = next(sentences)
            if with_attributes:
                words = [f'\\w {word}|strong="G1234"\\w*' for word in words]
            note = f"\\f + \\fr {chapter + 1}:{verse + 1} \\ft Or \\fqa another reading\\f*"
            first, second = " ".join(words[:12]), " ".join(words[12:])
            lines.append(f"\\v {verse + 1} {first}{note * (index % 3 == 0)}\n\\q2 {second}.\n")
        (directory / f"{book}.usfm").write_text("".join(lines), encoding="utf-8")


def write_text(path, line_count, seed):
    sentences = generate_sentences(seed)
    write_lines(path, (" ".join(next(sentences)) + ".\n" for _ in range(line_count)))


def write_inputs(directory, scale):
    write_bible(directory / "bible", scale)
    write_bible(directory / "tagged", scale, with_attributes=True)
    files = {"en": directory / "en.txt", "xx": directory / "plain.txt"}
    for seed, path in enumerate(files.values()):
        write_text(path, UNIT_COUNT * scale, seed)
    for name in ["memory.tmx", "table.tsv", "table.xlsx"] if scale == 1 else ["memory.tmx"]:
        convert_files(files, directory / name)


def count_lines(path):
    return sum(1 for _ in read_input_lines(path, language="xx"))


def count_raw_lines(path):
    return sum(1 for _ in read_raw_lines(path))


def count_pairs(path):
    return sum(1 for _ in read_aligned_units({"en": path, "xx": path}))


def count_verses_with_usfmtc(directory):
    books = (usfmtc.USX.fromUsfm(path.read_text(encoding="utf-8")) for path in directory.iterdir())
    return sum(1 for book in books for verse in book.getroot().iter("verse") if verse.get("number"))


def measure(function, *arguments):
    result = function(*arguments)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return result, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def run_isolated(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the size of each input")
    parser.add_argument("--peer", action="store_true", help="also time usfmtc (takes minutes)")
    options = parser.parse_args()
    cases = [
        ("USFM Bible with footnotes", count_lines, "bible"),
        ("USFM Bible with an attribute on each word", count_lines, "tagged"),
        ("TMX, pairs", count_pairs, "memory.tmx"),
        ("TSV, pairs", count_pairs, "table.tsv"),
        ("xlsx, pairs", count_pairs, "table.xlsx"),
        ("plain text", count_lines, "plain.txt"),
        ("plain text without format recognition", count_raw_lines, "plain.txt"),
    ]
    if options.peer:
        cases.append(("usfmtc: Bible with footnotes", count_verses_with_usfmtc, "bible"))
        cases.append(("usfmtc: an attribute on each word", count_verses_with_usfmtc, "tagged"))
    print("| Input | Units | CPU seconds | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        run_isolated(write_inputs, Path(directory), options.scale)
        for label, function, name in cases:
            if (path := Path(directory, name)).exists():
                count, seconds, megabytes = run_isolated(function, path)
                print(f"| {label} | {count:,} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
