"""Compares `translate` with stock CTranslate2 on the same weights, and with its own float32."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from common import get_data_file, run_fewglot

import fewglot
from fewglot.formats.text import write_lines
from speed.setup import (
    BenchmarkSetup,
    ComparisonRow,
    read_first_lines,
    run_interleaved,
    run_peer,
    time_call,
)

BEAM_SIZE = 5
TEXTS = {
    "captions": ("multi30k/task2.en.xz", (1, 1_000, 20_000, 100_000)),
    "long sentences": ("mono/parliament.en.xz", (1, 1_000)),
}
SLOW_PEER_LINES = 20_000


def compare_with_ctranslate2(setup: BenchmarkSetup) -> Iterator[ComparisonRow]:
    model, file = fewglot.load(setup.translator), setup.work_directory / "input.txt"
    model.export(setup.work_directory / "export", overwrite=True)
    model.translate("This call loads the direction.", "en", "de")
    options = "--from", "en", "--to", "de", "--beam", BEAM_SIZE
    for kind, (name, counts) in TEXTS.items():
        for count in setup.filter_sizes(*counts):
            lines, task = read_first_lines(name, count), f"{count:,} of {kind}"
            write_lines(file, (f"{line}\n" for line in lines))
            translate = partial(run_fewglot, "translate", setup.translator, file, *options)
            peer_arguments = (
                "ctranslate2",
                "plain_ctranslate2.py",
                setup.work_directory / "export" / "de",
                file,
                BEAM_SIZE,
            )
            is_large = count > SLOW_PEER_LINES
            fewglot_run, tuned_run = run_interleaved(
                1 if is_large else 3, translate, partial(run_peer, *peer_arguments, "tuned")
            )
            yield ComparisonRow(
                f"`translate`, {task}", "CTranslate2, tuned", fewglot_run, tuned_run
            )
            if not is_large:
                default_run = run_peer(*peer_arguments, "default")
                yield ComparisonRow(
                    f"`translate`, {task}", "CTranslate2, default", fewglot_run, default_run
                )
                seconds = median(
                    time_call(model.translate, lines, "en", "de", beam=BEAM_SIZE)[0]
                    for _ in range(3 if count < SLOW_PEER_LINES else 1)
                )
                peer_seconds = float(tuned_run.output.split()[-1])
                yield ComparisonRow(
                    f"Python, loaded, {task}", "CTranslate2, tuned", seconds, peer_seconds
                )


def compare_optimizations(setup: BenchmarkSetup) -> Iterator[ComparisonRow]:
    """Compare the speed and BLEU of int8 and of the shortlist with float32, on the dev set."""
    dev_files = [(name, get_data_file(f"multi30k/val.{name}.xz")) for name in ("en", "de")]
    lines = read_first_lines("multi30k/val.en.xz", 1_014)

    def measure_engine(engine: str, shortlist: bool = False) -> tuple[float, float]:
        model = fewglot.load(setup.translator, engine=engine)
        bleu = model.evaluate(*dev_files, beam=BEAM_SIZE, shortlist=shortlist, moses=True)[
            "moses_bleu"
        ]
        return time_call(model.translate, lines, "en", "de", beam=BEAM_SIZE, shortlist=shortlist)[
            0
        ], bleu

    float32_seconds, float32_bleu = measure_engine("pytorch")
    for task, shortlist in ("int8", False), ("int8 and `--shortlist`", True):
        seconds, bleu = measure_engine("ctranslate2", shortlist)
        notes = f"BLEU {bleu} and {float32_bleu}"
        yield ComparisonRow(
            f"1,014 captions in {task}", "`--engine pytorch`", seconds, float32_seconds, notes
        )
