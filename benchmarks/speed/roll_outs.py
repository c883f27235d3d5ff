"""Compares token-level rewards from 20 roll-outs each with a naive loop over prefixes.

Both use the same network, discriminator, precision and sampler. The naive loop decodes each prefix
from the start, with all its roll-outs in one batch that drops finished rows, and calls sacreBLEU.
"""

import time
from collections.abc import Iterator
from functools import partial

import torch
from common import get_data_file
from sacrebleu.metrics.bleu import BLEU
from torch import Tensor

import fewglot
from fewglot import search
from fewglot.formats.parallel import read_bitext
from fewglot.runtime.device import Runtime
from fewglot.text.special_tokens import BOS, EOS, PAD
from fewglot.translate.finetuning.discriminator import Discriminator
from fewglot.translate.finetuning.policy import compute_rewards, estimate_token_values
from fewglot.translate.finetuning.sampling import PolicySampler
from fewglot.translate.finetuning.settings import FineTuneSettings, PolicySettings
from fewglot.translate.pairs import PairBatchIterator, encode_pairs
from speed.setup import BenchmarkSetup, ComparisonRow

BATCH_COUNT = 4
METRIC = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)


class PrefixedSearchState:
    """A search state that has consumed `prefixes` (batch, length), except their last token."""

    def __init__(self, state: search.SearchState, prefixes: Tensor) -> None:
        self.state, self.pending_tokens = state, prefixes[:, -1]
        self.select_rows = state.select_rows
        for tokens in [torch.full_like(self.pending_tokens, BOS), *prefixes.T[:-1]]:
            state.decode_step(tokens)

    def decode_step(self, tokens: Tensor) -> Tensor:
        tokens, self.pending_tokens = (
            tokens if self.pending_tokens is None else self.pending_tokens,
            None,
        )
        return self.state.decode_step(tokens)


def compute_naive_rewards(
    sampler: PolicySampler,
    discriminator: Discriminator,
    policy: PolicySettings,
    rows: Tensor,
    outputs: Tensor,
) -> Tensor:
    """Return the reward of each of `outputs` (batch, length), for the source sentences `rows`."""

    def format_lines(sentences: Tensor) -> list[str]:
        return [
            " ".join(str(token) for token in tokens if token > EOS) for tokens in sentences.tolist()
        ]

    pairs = zip(format_lines(outputs), format_lines(sampler.references[rows]), strict=True)
    bleu = torch.tensor(
        [
            METRIC.sentence_score(hypothesis, [reference]).score / 100
            for hypothesis, reference in pairs
        ]
    )
    discriminator_reward = (
        discriminator.predict_probability(sampler.sources, outputs, rows) - policy.baseline
    )
    return (
        policy.discriminator_weight * discriminator_reward
        + (1 - policy.discriminator_weight) * bleu
    )


def estimate_values_naively(
    sampler: PolicySampler, discriminator: Discriminator, policy: PolicySettings, samples: Tensor
) -> Tensor:
    """Return the mean roll-out reward of each token of `samples`, shaped (batch, length)."""
    network, score_outputs = (
        sampler.network,
        partial(compute_naive_rewards, sampler, discriminator, policy),
    )
    lengths = (samples != PAD).sum(dim=1)
    values = score_outputs(torch.arange(len(samples)), samples)[:, None].repeat(1, samples.shape[1])
    for length in range(1, int(lengths.max())):
        active_rows = (lengths > length).nonzero()[:, 0]
        rows = active_rows.repeat_interleave(policy.roll_outs)
        prefixes, max_lengths = samples[rows, :length], sampler.max_lengths[rows] - length
        with network.use_inference_mode():
            state = PrefixedSearchState(
                network.start_decoding(sampler.batch.sources[rows], *sampler.direction), prefixes
            )
            continuations = search.sample_sequences(state, max_lengths, sampler.temperature)
        outputs = torch.cat(
            [prefixes, continuations, torch.full_like(continuations[:, :1], PAD)], dim=1
        )
        has_ended = (continuations != PAD).sum(dim=1) < max_lengths
        outputs[has_ended, (outputs != PAD).sum(dim=1)[has_ended]] = EOS
        values[active_rows, length - 1] = (
            score_outputs(rows, outputs).view(len(active_rows), -1).mean(dim=1)
        )
    return values


def compare_with_naive_loop(setup: BenchmarkSetup) -> Iterator[ComparisonRow]:
    torch.manual_seed(0)
    model, settings = fewglot.load(setup.translator), FineTuneSettings()
    network, runtime = model.shared_network.build_network(), Runtime.from_options("cpu")
    policy = settings.policy.model_copy(update={"roll_outs": 20})
    files = {name: get_data_file(f"multi30k/val.{name}.xz") for name in ("en", "de")}
    pairs = encode_pairs(read_bitext(files, "utf-8"), model.codecs, settings.max_length)
    batches = PairBatchIterator(pairs, seed=0, batch_sentences=policy.sentences)
    discriminator = Discriminator(*map(len, model.codecs.values()), settings.discriminator)
    seconds, values = torch.zeros(2), []
    with runtime.autocast():
        for _ in range(BATCH_COUNT):
            sampler = PolicySampler(network, batches.next_batch(), (0, 1), policy.temperature)
            start = time.perf_counter()
            rollouts = sampler.sample_rollouts(1, policy.roll_outs)
            token_values = estimate_token_values(
                rollouts, compute_rewards(sampler, rollouts, discriminator, policy).total
            )
            naive_start, samples = time.perf_counter(), rollouts.sequences[: len(token_values)]
            naive_values = estimate_values_naively(sampler, discriminator, policy, samples)
            seconds += torch.tensor([naive_start - start, time.perf_counter() - naive_start])
            values.append(torch.stack([token_values, naive_values])[:, samples != PAD])
    all_values = torch.cat(values, dim=1)
    notes = f"Mean rewards {all_values[0].mean():.3f} and {all_values[1].mean():.3f}"
    task = f"20 roll-outs of each token of {BATCH_COUNT * policy.sentences} sentences"
    yield ComparisonRow(task, "A naive loop", *seconds.tolist(), notes)
