"""Adversarial fine-tuning (BR-CSGAN): pre-train the discriminator, then alternate updates."""

import logging
import math
import time
from collections.abc import Iterator
from functools import partial

from torch import Tensor

from fewglot.training.budget import Budget
from fewglot.training.checkpoint import StateDict
from fewglot.training.task import Update
from fewglot.translate.codecs.tokens import DirectionIndices
from fewglot.translate.finetuning.acceptance import AcceptanceTest
from fewglot.translate.finetuning.discriminator import Discriminator
from fewglot.translate.finetuning.objectives import LikelihoodTask
from fewglot.translate.finetuning.policy import compute_policy_loss, compute_rewards
from fewglot.translate.finetuning.sampling import PolicySampler, split_by_cost
from fewglot.translate.finetuning.settings import FineTuneSettings
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import EncodedPairs

log = logging.getLogger(__name__)

_ACCURACY_BATCH_COUNT = 10
"""The accuracy that ends pre-training is the mean over this many batches."""
_MAX_PRETRAINING_TIME_FRACTION = 0.07
"""Applies only to a run with a time limit."""
_MAX_CACHED_TOKENS = 400_000
"""The approximate limit on source tokens in the key-value caches of all roll-outs."""


class AdversarialTask(LikelihoodTask):
    """A `Task` whose policy gradient is rewarded by a discriminator and by sentence BLEU."""

    def __init__(
        self,
        network: TranslationNetwork,
        pairs: EncodedPairs,
        direction: DirectionIndices,
        acceptance: AcceptanceTest,
        settings: FineTuneSettings,
        seed: int,
    ) -> None:
        super().__init__(network, pairs, direction, acceptance, settings, seed)
        source, target = (network.embeddings[language].words for language in direction)
        self.discriminator = Discriminator(len(source), len(target), settings.discriminator)
        self.discriminator.to(network.device)
        if settings.discriminator.informed_start:
            self.discriminator.initialize_embeddings(source, target)
        self.discriminator_optimiser = self.discriminator.build_optimiser()
        self.optimisers = [*self.translator_optimisers, self.discriminator_optimiser]
        self.uses_discriminator_reward = settings.policy.discriminator_weight > 0

    def iterate_pretraining_updates(self, budget: Budget) -> Iterator[Update]:
        """Yield discriminator updates until the target accuracy, or a limit on data or `budget`."""
        if not self.uses_discriminator_reward:
            return
        settings, accuracy = self.settings.discriminator, 0.5
        timeout = _MAX_PRETRAINING_TIME_FRACTION * 60 * (budget.minutes or math.inf)
        deadline = time.monotonic() + timeout
        for _ in range(0, settings.pretraining, _ACCURACY_BATCH_COUNT * settings.batch_sentences):
            yield from self._iterate_discriminator_updates(_ACCURACY_BATCH_COUNT)
            accuracy = self._flush_metrics()["discriminator_accuracy"]
            (has_timed_out,) = self.dev.process_group.all_reduce_max(time.monotonic() > deadline)
            if accuracy >= settings.accuracy or has_timed_out:
                break
        log.info(
            f"The discriminator starts with {accuracy:.0%} accuracy"
            + (f", short of {settings.accuracy:.0%}" if accuracy < settings.accuracy else "")
        )

    def iterate_updates(self, fraction: float) -> Iterator[Update]:
        """Yield the policy-gradient, teacher-forcing and discriminator updates of one step."""
        pairs, policy = self.batches["policy"].next_batch(), self.settings.policy
        losses = partial(self._iterate_policy_losses, pairs)
        yield Update(self.translator_optimisers, losses, len(pairs.targets.ids))
        if weight := policy.teacher_forcing:
            update = self._build_likelihood_update()
            yield update._replace(
                iterate_losses=lambda shard: (
                    weight * loss for loss in update.iterate_losses(shard)
                )
            )
        if self.uses_discriminator_reward:
            settings = self.settings.discriminator
            batch_count = -(-settings.refresh // settings.batch_sentences)
            yield from self._iterate_discriminator_updates(batch_count)

    def state_dict(self) -> StateDict:
        """Return the base task's state and the discriminator's weights."""
        return super().state_dict() | {"discriminator": self.discriminator.state_dict()}

    def load_state_dict(self, state: StateDict) -> None:
        """Restore the base task and the discriminator from `state`."""
        super().load_state_dict(state)
        self.discriminator.load_state_dict(state["discriminator"])

    def _iterate_policy_losses(self, pairs: EncodedPairs, shard: slice) -> Iterator[Tensor]:
        shard_pairs = pairs.select_shard(shard)
        row_counts = self.settings.policy.roll_outs * (shard_pairs.targets.lengths // 2 + 1)
        cached_token_counts = row_counts * (shard_pairs.sources.lengths + 1)
        for chunk in split_by_cost(shard_pairs, cached_token_counts, _MAX_CACHED_TOKENS):
            yield self._compute_policy_loss(chunk) / len(pairs.sources)

    def _compute_policy_loss(self, pairs: EncodedPairs) -> Tensor:
        policy = self.settings.policy
        sampler = PolicySampler(self.network, pairs, self.direction, policy.temperature)
        rollouts = sampler.sample_rollouts(1, policy.roll_outs)
        discriminator = self.discriminator if self.uses_discriminator_reward else None
        rewards = compute_rewards(sampler, rollouts, discriminator, policy)
        full_rollouts = rollouts.completions[:, 0]
        self.pending_metrics["bleu_reward"].append(float(rewards.bleu[full_rollouts].mean()))
        if self.uses_discriminator_reward:
            self.pending_metrics["discriminator_reward"].append(
                float(rewards.human_probability[full_rollouts].mean())
            )
        return compute_policy_loss(sampler, rollouts, rewards.total, policy.credit)

    def _iterate_discriminator_updates(self, batch_count: int) -> Iterator[Update]:
        process_group = self.dev.process_group
        for _ in range(batch_count):
            pairs = self.batches["discriminator"].next_batch()
            losses = partial(self._iterate_discriminator_losses, pairs)
            yield Update([self.discriminator_optimiser], losses, 0)
            process_group.broadcast_tensors(self.discriminator.buffers())  # batch norm statistics

    def _iterate_discriminator_losses(self, pairs: EncodedPairs, shard: slice) -> Iterator[Tensor]:
        """Yield the loss of `shard`, after measuring the accuracy on it before the update."""
        if len((shard_pairs := pairs.select_shard(shard)).sources):
            temperature = self.settings.discriminator.temperature
            sampler = PolicySampler(self.network, shard_pairs, self.direction, temperature)
            batch = sampler.sources, sampler.references, sampler.sample_rollouts(1, 0).sequences
            accuracy = self.discriminator.compute_accuracy(*batch)
            self.pending_metrics["discriminator_accuracy"].append(accuracy)
            shard_fraction = len(shard_pairs.sources) / len(pairs.sources)
            yield self.discriminator.compute_loss(*batch) * shard_fraction
