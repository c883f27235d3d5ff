"""Time and memory as the input grows: of `align`, of data preparation, and of streaming."""

import argparse
import lzma
import tempfile
from pathlib import Path

import numpy as np
from common import get_data_file, run_fewglot
from corpora import align_and_look_up, get_text_file
from speed.setup import read_first_lines

from fewglot.formats.text import write_lines
from fewglot.formats.word2vec import write_vectors

WORD_COUNT, DIMENSIONS, CLUSTER_COUNT = 200_000, 300, 500


def benchmark_large_vectors(directory: Path) -> None:
    """Align clustered random vectors with a noisy rotation of them, in a perturbed order."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((CLUSTER_COUNT, DIMENSIONS), np.float32)
    weights = 1 / np.arange(10, CLUSTER_COUNT + 10)
    points = centres[rng.choice(CLUSTER_COUNT, WORD_COUNT, p=weights / weights.sum())]
    points += rng.standard_normal(points.shape, np.float32)
    points *= np.arange(1, DIMENSIONS + 1) ** -0.3
    files = {name: directory / f"{name}.vec" for name in ("a", "b")}
    for name, file in files.items():
        rotation = np.linalg.qr(rng.standard_normal((DIMENSIONS, DIMENSIONS), np.float32)).Q
        rows = points @ rotation + 0.1 * rng.standard_normal(points.shape, np.float32)
        order = np.argsort(np.arange(WORD_COUNT) + 100 * rng.random(WORD_COUNT))
        write_vectors(file, ((f"{name}{i}", rows[i]) for i in order))
    del points, rows
    entries, verdict, align, lookup = align_and_look_up(files)
    accuracy = np.mean([word[1:] == target[1:] for word, (target, _) in entries.items()])
    print(
        f"{len(entries):,} vectors: {accuracy:.1%} right, {verdict}; align {align}; lookup {lookup}"
    )


def benchmark_long_texts(directory: Path) -> None:
    """Align the parliament texts, as they are and repeated ten times."""
    files = {name: directory / f"{name}.txt" for name in ("en", "fr")}
    for repeat_count in (1, 10):
        for name, file in files.items():
            text = lzma.decompress(get_text_file("parliament", name).read_bytes())
            with file.open("wb") as stream:
                stream.writelines([text] * repeat_count)
        print(
            f"{10 * repeat_count} million words: align {align_and_look_up(files).align}", flush=True
        )


def benchmark_preparation(directory: Path) -> None:
    """Train a tiny network for one step, on a text and on that text repeated ten times."""
    tiny_settings = [f"--set=network.{size}=32" for size in ("width", "hidden")]
    options = "-o", directory / "model", "--overwrite", "--steps", 1, *tiny_settings
    for kind, file_pattern in (
        ("raw text", "mono/tatoeba.{}.xz"),
        ("pairs", "parallel/tatoeba.en-de.{}.xz"),
    ):
        for repeat_count in (1, 10):
            for language in ("en", "de"):
                text = lzma.decompress(get_data_file(file_pattern.format(language)).read_bytes())
                (directory / language).write_bytes(text * repeat_count)
            input_arguments = ["--pairs"] * (kind == "pairs") + [
                f"{code}={directory / code}" for code in ("en", "de")
            ]
            run, line_count = (
                run_fewglot("train", "translator", *input_arguments, *options),
                repeat_count * text.count(b"\n"),
            )
            print(f"{line_count:,} lines of {kind}: {run}", flush=True)


def benchmark_streaming(directory: Path, model: Path) -> None:
    """Translate 100,000 and 1,000,000 lines with `model`."""
    for count in (100_000, 1_000_000):
        lines = read_first_lines("parallel/tatoeba.en-de.en.xz", count)
        write_lines(directory / "input", (f"{line}\n" for line in lines))
        options = "--from", "en", "--to", "de", "--beam", 1
        run = run_fewglot("translate", model, directory / "input", *options)
        assert run.output.count("\n") == count
        print(f"{count:,} lines: {run}", flush=True)


def main() -> None:
    benchmarks = {"vectors": benchmark_large_vectors, "text": benchmark_long_texts}
    benchmarks |= {"preparation": benchmark_preparation, "streaming": benchmark_streaming}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=benchmarks)
    parser.add_argument("model", nargs="*", help="for streaming, an English-German translator")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        benchmarks[options.part](Path(directory), *options.model)


if __name__ == "__main__":
    main()
