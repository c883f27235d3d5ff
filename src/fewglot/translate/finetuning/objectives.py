"""The maximum likelihood and minimum risk training (MRT) tasks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.optim import Optimizer

from fewglot.training.budget import Budget
from fewglot.training.checkpoint import StateDict
from fewglot.training.optimisers import build_optimisers
from fewglot.training.task import Update
from fewglot.translate.codecs.tokens import DirectionIndices
from fewglot.translate.finetuning.acceptance import AcceptanceTest
from fewglot.translate.finetuning.bleu import compute_sentence_bleu
from fewglot.translate.finetuning.discriminator import stack_rows
from fewglot.translate.finetuning.sampling import (
    PolicySampler,
    deduplicate_sequences,
    split_by_cost,
)
from fewglot.translate.finetuning.settings import FineTuneSettings
from fewglot.translate.likelihood import build_likelihood_update
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import EncodedPairs, PairBatchIterator

_MAX_CHUNK_LOGITS = 50_000_000
_METRIC_NAMES = "bleu_reward", "discriminator_reward", "discriminator_accuracy"


class LikelihoodTask:
    """A `Task` for continued maximum likelihood training, and the base of the other objectives."""

    def __init__(
        self,
        network: TranslationNetwork,
        pairs: EncodedPairs,
        direction: DirectionIndices,
        acceptance: AcceptanceTest,
        settings: FineTuneSettings,
        seed: int,
    ) -> None:
        self.network, self.direction, self.settings = network, direction, settings
        self.acceptance, self.dev = acceptance, acceptance.dev
        self.translator_optimisers = build_optimisers(network, settings.training)
        self.optimisers: Sequence[Optimizer] = self.translator_optimisers
        batch_sizes = {
            "references": settings.likelihood.sentences,
            "mrt": settings.mrt.sentences,
            "policy": settings.policy.sentences,
            "discriminator": settings.discriminator.batch_sentences,
        }
        self.batches = {
            name: PairBatchIterator(pairs, seed + index, batch_sentences=batch_size)
            for index, (name, batch_size) in enumerate(batch_sizes.items())
        }
        self.pending_metrics: dict[str, list[float]] = defaultdict(list)
        """The values since the latest validation. The next validation reports their means."""

    def iterate_pretraining_updates(self, budget: Budget) -> Iterator[Update]:
        """Yield the updates before the first step, within `budget`. This objective has none."""
        yield from ()

    def iterate_updates(self, fraction: float) -> Iterator[Update]:
        """Yield one cross-entropy update on the references."""
        yield self._build_likelihood_update()

    def run_validation(self) -> dict[str, float]:
        """Return the acceptance test's metrics, and the mean rewards since the last call."""
        return self.acceptance.compute_metrics(self.network) | self._flush_metrics()

    def state_dict(self) -> StateDict:
        """Return the consumed batch counts ("taken") and the pending metrics ("noted")."""
        consumed_counts = {name: batches.consumed_count for name, batches in self.batches.items()}
        return {"taken": consumed_counts, "noted": self.pending_metrics}

    def load_state_dict(self, state: StateDict) -> None:
        """Restore the batch iterators and pending metrics from `state`."""
        for name, consumed_count in state["taken"].items():
            self.batches[name].consumed_count = consumed_count
        self.pending_metrics.update(state["noted"])
        # Recomputed, so that a checkpoint holds no translation of the dev set.
        self.acceptance.restore_baseline(self.network.device)

    def _flush_metrics(self) -> dict[str, float]:
        """Return the means of the pending metrics across all ranks, and clear them."""
        values = [self.pending_metrics.pop(name, []) for name in _METRIC_NAMES]
        sums = self.dev.process_group.all_reduce_sum(*map(sum, values))
        counts = self.dev.process_group.all_reduce_sum(*map(len, values))
        totals = zip(_METRIC_NAMES, sums, counts, strict=True)
        return {name: total / count for name, total, count in totals if count}

    def _build_likelihood_update(self) -> Update:
        return build_likelihood_update(
            self.network,
            self.translator_optimisers,
            [self.batches["references"].next_batch().to_batch(self.direction)],
            self.settings.likelihood.label_smoothing,
            by_sentence=True,
        )


class MinimumRiskTask(LikelihoodTask):
    """A `Task` that minimises the expected 1 - BLEU over sampled translations and the reference."""

    def iterate_updates(self, fraction: float) -> Iterator[Update]:
        """Yield one minimum risk update, computed in chunks to limit memory."""
        pairs = self.batches["mrt"].next_batch()
        vocabulary_size = len(self.network.embeddings[self.direction[1]].bias)

        def iterate_losses(shard: slice) -> Iterator[Tensor]:
            shard_pairs = pairs.select_shard(shard)
            logit_counts = (
                self.settings.mrt.samples * (shard_pairs.targets.lengths + 1) * vocabulary_size
            )
            for chunk in split_by_cost(shard_pairs, logit_counts, _MAX_CHUNK_LOGITS):
                yield self._compute_risk(chunk) / len(pairs.sources)

        yield Update(self.translator_optimisers, iterate_losses, len(pairs.targets.ids))

    def _compute_risk(self, pairs: EncodedPairs) -> Tensor:
        settings = self.settings.mrt
        sampler = PolicySampler(
            self.network, pairs, self.direction, self.settings.policy.temperature
        )
        samples, references = sampler.sample_rollouts(settings.samples, 0), sampler.references
        reference_indices = torch.arange(len(references), device=references.device)
        sentence_indices, candidates, inverse_indices = deduplicate_sequences(
            torch.cat([samples.sentence_indices, reference_indices]),
            stack_rows(samples.sequences, references),
        )
        bleu = compute_sentence_bleu(candidates, references[sentence_indices])
        self.pending_metrics["bleu_reward"].append(
            float(bleu[inverse_indices[: len(samples.sequences)]].mean())
        )
        log_probs = sampler.compute_log_probs(candidates, candidates[..., None], sentence_indices)
        is_candidate = reference_indices[:, None] == sentence_indices
        scores = (settings.sharpness * log_probs.sum(dim=(1, 2))).where(is_candidate, -torch.inf)
        return (scores.softmax(dim=1) * (1 - bleu)).sum()
