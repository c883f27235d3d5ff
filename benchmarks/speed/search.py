"""Compares PyTorch search and back-translation with Joey NMT's, on the same trained weights."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

import fewglot
from fewglot.data.batches import batch_by_tokens
from fewglot.data.ragged import RaggedIds
from fewglot.nn.positions import build_sinusoids
from fewglot.translate.engines.pytorch import generate_translations
from fewglot.translate.pairs import EncodedPairs
from speed.joey import JOEY, LikelihoodTask, run_joey
from speed.setup import BenchmarkSetup, ComparisonRow, read_first_lines, time_call

JOEY_BATCH_TOKENS = 2_000
"""The tokens per batch at beam size 1. It is divided by the beam size."""
ROUND_SENTENCES, BATCH_SENTENCES = 1_000, 100


def prepare_job(setup: BenchmarkSetup, count: int) -> tuple[fewglot.Translator, RaggedIds, dict]:
    """Return the model, the ids of `count` captions sorted by length, and a job without stages."""
    model = fewglot.load(setup.translator)
    network_settings, file = model.settings.network, setup.work_directory / "weights.npz"
    np.savez(
        file,
        **model.shared_network.arrays,
        positions=build_sinusoids(network_settings.width, network_settings.heads),
    )
    lines = read_first_lines("multi30k/task2.en.xz", count)
    ids = sorted((model.codecs["en"].encode_sentence(line, "de")[0].ids for line in lines), key=len)
    job = {
        "network": network_settings.model_dump(),
        "ids": model.shared_network.vocabulary_sizes,
        "weights": str(file),
    }
    return model, RaggedIds.from_lists(ids), job


def build_stage(sources: RaggedIds, beam_size: int) -> dict:
    """Return a stage of a Joey NMT job that translates `sources` with `beam_size`."""
    groups = batch_by_tokens(sources.lengths, JOEY_BATCH_TOKENS // beam_size)
    return {"translate": [sources.select_rows(rows).tolist() for rows in groups], "beam": beam_size}


def compare_search(setup: BenchmarkSetup) -> Iterator[ComparisonRow]:
    model, sources, job = prepare_job(setup, 1_000)
    network, warmup_sources = (
        model.shared_network.build_network(),
        sources.select_rows(np.arange(5)),
    )
    generate_translations(network, warmup_sources, 0, 1)
    for beam_size in (1, 5):
        seconds, outputs = time_call(generate_translations, network, sources, 0, 1, beam_size)
        _, (peer_seconds, peer_outputs) = run_joey(
            setup,
            job | {"stages": [build_stage(warmup_sources, 1), build_stage(sources, beam_size)]},
        )
        agreement = fmean(
            output == peer_output for output, peer_output in zip(outputs, peer_outputs, strict=True)
        )
        notes = (
            f"{len(outputs.ids) / seconds:,.0f} tokens a second; {agreement:.0%} the same output"
        )
        yield ComparisonRow(
            f"PyTorch search, 1,000 captions, beam {beam_size}", JOEY, seconds, peer_seconds, notes
        )


def compare_back_translation(setup: BenchmarkSetup) -> Iterator[ComparisonRow]:
    """Time the second of two rounds: greedy translation, then training on the synthetic pairs.

    A Joey NMT model has one direction, so both tools train in that direction, at the same cost.
    """
    model, sources, job = prepare_job(setup, ROUND_SENTENCES)
    task = LikelihoodTask(model.shared_network.build_network(), (0, 1))

    def run_round() -> None:
        with task.loop.runtime.autocast():
            pairs = EncodedPairs(sources, generate_translations(task.network, sources, 0, 1))
        task.train_on_batches(
            pairs.select_shard(slice(i, i + BATCH_SENTENCES))
            for i in range(0, ROUND_SENTENCES, BATCH_SENTENCES)
        )

    round_seconds = [time_call(run_round)[0] for _ in range(2)]
    peer_stages = list(
        run_joey(
            setup,
            job
            | {
                "stages": [
                    build_stage(sources, 1) | {"back_translation_batch_size": BATCH_SENTENCES}
                ]
                * 2
            },
        )
    )
    yield ComparisonRow(
        f"Back-translation of {ROUND_SENTENCES:,} captions",
        JOEY,
        round_seconds[1],
        peer_stages[1][0],
    )
