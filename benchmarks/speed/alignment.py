"""Compares alignment from raw text with gensim, which also needs a seed word list."""

from collections.abc import Iterator

from common import get_data_file
from corpora import align_and_look_up, compute_precision, get_text_file, read_gold

import fewglot
from speed.setup import BenchmarkSetup, ComparisonRow, run_peer, time_call


def compare_with_gensim(setup: BenchmarkSetup) -> Iterator[ComparisonRow]:
    for corpus, language in ("captions", "fr"), ("tatoeba", "es"):
        files = {name: get_text_file(corpus, name) for name in ("en", language)}
        seed_file = get_data_file(f"dictionaries/en-{language}.0-5000.txt.xz")
        fewglot_run = align_and_look_up(files)
        peer_run = run_peer("gensim", "gensim_align.py", *files.values(), seed_file)
        peer_entries = {
            source: (target, 0.0) for source, target in map(str.split, peer_run.output.splitlines())
        }
        gold = read_gold(f"gold/{corpus}.en-{language}.tsv")
        scores = [
            f"{compute_precision(entries, gold, gold):.1f}"
            for entries in (fewglot_run.entries, peer_entries)
        ]
        yield ComparisonRow(
            f"`align`, {corpus}",
            "gensim",
            fewglot_run.align,
            peer_run,
            f"P@1 {' and '.join(scores)}",
        )
        seconds, _ = time_call(
            fewglot.align, files, setup.work_directory / "alignment", overwrite=True
        )
        yield ComparisonRow(f"Python, {corpus}", "gensim", seconds, peer_run.seconds)
