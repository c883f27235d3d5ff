"""Compares fewglot's parsers with SuPar 1.1.4's on Spanish, from CoNLL-U file to CoNLL-U file.

`universal` is compared with SuPar on the same encoder, and a parser on vectors with SuPar's BiLSTM.
"""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from common import Measurement, get_data_file, run_fewglot
from treebanks import get_english_treebank, list_test_files

import fewglot
from fewglot.formats.text import write_lines
from fewglot.parse.datasets import read_treebanks
from speed.setup import BenchmarkSetup, ComparisonRow, run_peer, time_call


def run_supar(*arguments: object) -> Measurement:
    """Run SuPar with `arguments`.

    Its models are pickles, and it loads only the one trained here.
    """
    variables = {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
    return run_peer("supar", "supar_parse.py", *arguments, variables=variables)


def write_sample(files: list[Path], sentence_count: int, path: Path) -> int:
    """Write `sentence_count` sentences of `files` to `path`, and return their word count."""
    sentences = list(islice(cycle(read_treebanks({"": files}, "utf-8")[""]), sentence_count))
    write_lines(path, map(str, sentences))
    return sum(map(len, sentences))


def compare_with_supar(setup: BenchmarkSetup) -> Iterator[ComparisonRow]:
    yield from _compare_parser(setup, "universal", setup.filter_sizes(1, 1_000))
    if setup.vector_parser:
        yield from _compare_parser(setup, setup.vector_parser, setup.filter_sizes(1, 1_000, 10_000))
    dev = get_data_file("ud/en_ewt-ud-dev.conllu.xz")
    (default_seconds, default_scores), (pytorch_seconds, pytorch_scores) = (
        time_call(fewglot.load("universal", engine=engine).evaluate, dev)
        for engine in ("auto", "pytorch")
    )
    notes = f"LAS {default_scores['las']} and {pytorch_scores['las']}"
    yield ComparisonRow(
        "`universal` on English dev trees",
        "`--engine pytorch`",
        default_seconds,
        pytorch_seconds,
        notes,
    )


def _compare_parser(
    setup: BenchmarkSetup, name: str | Path, counts: list[int]
) -> Iterator[ComparisonRow]:
    parser, file, output = (
        fewglot.load(name),
        setup.work_directory / "in.conllu",
        setup.work_directory / "out.conllu",
    )
    origin = parser.encoder_source.origin
    encoder, steps = ("lstm", 300) if origin.kind == "vectors" else (origin.name, 40)
    model = setup.work_directory / f"supar-{Path(encoder).name}"
    if not model.exists():
        write_sample([get_english_treebank("train")], 3_000, file)
        run_supar("train", model, file, encoder, steps)
    for count in counts:
        word_count = write_sample(list_test_files("es"), count, file)
        seconds, _ = time_call(write_lines, output, map(str, parser.stream(file, "es")))
        fewglot_run = run_fewglot("parse", name, file, "--lang", "es")
        peer_run = run_supar("parse", model, file, output)
        task = f"{count:,} sentences on {Path(origin.name).name}"
        yield ComparisonRow(f"`parse`, {task}", "SuPar", fewglot_run, peer_run)
        peer_seconds, notes = (
            float(peer_run.output.split()[-1]),
            f"{word_count / seconds:,.0f} words a second",
        )
        yield ComparisonRow(f"Python, loaded, {task}", "SuPar", seconds, peer_seconds, notes)
