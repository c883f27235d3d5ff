"""Compares training with Joey NMT on Multi30k English-German: steps, and the time to BLEU 30."""

from collections.abc import Iterator
from contextlib import closing
from statistics import median

import numpy as np
from common import get_data_file, run_fewglot
from parallel import build_data_options, evaluate_translator

import fewglot
from fewglot.data.batches import batch_by_tokens
from fewglot.data.ragged import RaggedIds
from fewglot.formats.parallel import read_bitext
from fewglot.formats.text import read_lines
from fewglot.translate.engines.lines import translate_lines
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import PairBatchIterator, encode_pairs
from fewglot.translate.scores import compute_moses_bleu
from fewglot.translate.settings import TranslatorNetworkSettings
from speed.joey import JOEY, LikelihoodTask, convert_to_lists, run_joey
from speed.setup import BenchmarkSetup, ComparisonRow, time_call

NETWORKS = {
    "Transformer": {"hidden": 1024, "encoder_layers": 3, "decoder_layers": 3},
    "GRU": {"architecture": "gru"},
}
VOCABULARY_SIZE, BATCH_TOKENS, STEP_COUNT, ROUND_COUNT = 8_000, 2_048, 10, 3
TARGET_BLEU, BUDGET_MINUTES = 30, (0.9, 1, 1.25, 1.5, 2, 3, 5)
JOEY_LEARNING_RATE, JOEY_STEPS_PER_STAGE, JOEY_STAGE_COUNT = 0.005, 100, 60


def build_batch_iterator(translator: fewglot.Translator) -> PairBatchIterator:
    files = {name: get_data_file(f"multi30k/train.{name}.xz") for name in ("en", "de")}
    pairs = encode_pairs(read_bitext(files, "utf-8"), translator.codecs, 100)
    return PairBatchIterator(pairs, seed=0, batch_tokens=BATCH_TOKENS)


def compare_training_steps(setup: BenchmarkSetup) -> Iterator[ComparisonRow]:
    """Time steps on the same batches, at width 256 with tied embeddings, after three of warm-up."""
    batch_iterator = build_batch_iterator(fewglot.load(setup.translator))
    batches = [batch_iterator.next_batch() for _ in range(3 + STEP_COUNT)]
    token_count = sum(len(pairs.targets.ids) + len(pairs.targets) for pairs in batches[3:])
    for name, overrides in NETWORKS.items():
        network_settings = TranslatorNetworkSettings(width=256, dropout=0.1, **overrides)
        stages = [
            {"train": convert_to_lists(batches[:3])},
            {"train": convert_to_lists(batches[3:])},
        ]
        rounds = []
        for _ in range(ROUND_COUNT):
            (
                task := LikelihoodTask(
                    TranslationNetwork(network_settings, [VOCABULARY_SIZE]), (0, 0)
                )
            ).train_on_batches(batches[:3])
            seconds, _ = time_call(task.train_on_batches, batches[3:])
            job = {
                "network": network_settings.model_dump(),
                "ids": [VOCABULARY_SIZE],
                "stages": stages,
            }
            rounds.append((seconds, list(run_joey(setup, job))[1][0]))
        median_seconds, peer_seconds = map(median, zip(*rounds, strict=True))
        notes = f"{token_count / median_seconds:,.0f} target tokens a second"
        yield ComparisonRow(
            f"{STEP_COUNT} training steps, {name}", JOEY, median_seconds, peer_seconds, notes
        )


def compare_time_to_bleu(setup: BenchmarkSetup) -> Iterator[ComparisonRow]:
    """Compare fewglot's whole command, at increasing budgets, with Joey NMT's steps alone."""
    directory = setup.work_directory / "quick"
    for minutes in BUDGET_MINUTES:
        options = "-o", directory, "--overwrite", "--minutes", minutes
        run = run_fewglot("train", "translator", *build_data_options("multi30k"), *options)
        if (bleu := evaluate_translator(directory, "multi30k/val")["moses_bleu"]) >= TARGET_BLEU:
            break
    curve = [(0.0, 0.0)]
    for point in iterate_joey_learning_curve(setup, fewglot.load(directory), JOEY_LEARNING_RATE):
        curve.append(point)
        if point[1] >= TARGET_BLEU:
            break
    times, scores = zip(*curve[-2:], strict=True)
    seconds = float(np.interp(TARGET_BLEU, scores, times))
    notes = f"`--minutes {minutes}`, BLEU {bleu}; Joey NMT between {scores[0]} and {scores[1]}"
    yield ComparisonRow(f"Time to BLEU {TARGET_BLEU}", JOEY, run, seconds, notes)


def iterate_joey_learning_curve(
    setup: BenchmarkSetup, model: fewglot.Translator, learning_rate: float
) -> Iterator[tuple[float, float]]:
    """Yield Joey NMT's cumulative seconds and dev BLEU, at the size and subwords of `model`."""
    lines, references = (
        list(read_lines(get_data_file(f"multi30k/val.{language}.xz"))) for language in ("en", "de")
    )
    encoded_sources = []  # captured from a stub engine
    translate_lines(
        lambda sources, _: encoded_sources.append(sources) or (), model.codecs, lines, "en", "de"
    )
    groups = batch_by_tokens(encoded_sources[0].lengths, 1_000)
    validation_stage = {
        "translate": [encoded_sources[0].select_rows(rows).tolist() for rows in groups],
        "beam": 4,
    }
    batch_iterator, stages = build_batch_iterator(model), []
    for stage in range(JOEY_STAGE_COUNT):
        stages.append(
            {
                "train": convert_to_lists(
                    batch_iterator.next_batch() for _ in range(JOEY_STEPS_PER_STAGE)
                )
            }
        )
        stages.append(validation_stage if stage > 5 else {})
    network_settings = model.settings.network.model_dump() | {"dropout": 0.1}
    job = {
        "network": network_settings,
        "ids": model.shared_network.vocabulary_sizes,
        "stages": stages,
        "learning_rate": learning_rate,
    }
    total_seconds = 0.0
    with closing(run_joey(setup, job)) as results:
        for (seconds, _), (_, ids) in zip(results, results, strict=True):
            total_seconds += seconds
            if ids:
                output_ids = RaggedIds.from_lists(ids).select_rows(
                    np.argsort(np.concatenate(groups))
                )
                outputs = translate_lines(
                    lambda *_, result=output_ids: result, model.codecs, lines, "en", "de"
                )
                yield total_seconds, compute_moses_bleu(list(outputs), references, "de")
