"""Token rewards from Monte Carlo roll-outs, and the policy gradient (REINFORCE) loss."""

from typing import NamedTuple

import torch
from torch import Tensor

from fewglot.search import Rollouts
from fewglot.text.special_tokens import PAD
from fewglot.translate.finetuning.bleu import compute_sentence_bleu
from fewglot.translate.finetuning.discriminator import Discriminator
from fewglot.translate.finetuning.sampling import PolicySampler, deduplicate_sequences
from fewglot.translate.finetuning.settings import PolicySettings


class Rewards(NamedTuple):
    """The rewards of roll-outs. Every field has the shape (sequences,)."""

    total: Tensor
    bleu: Tensor
    human_probability: Tensor
    """The discriminator's output, or the baseline if there is no discriminator."""


def compute_rewards(
    sampler: PolicySampler,
    rollouts: Rollouts,
    discriminator: Discriminator | None,
    settings: PolicySettings,
) -> Rewards:
    """Return λ(D − b) + (1 − λ) BLEU for each sequence of `rollouts`, with its two terms."""
    sentence_indices, sequences, inverse_indices = deduplicate_sequences(
        rollouts.sentence_indices, rollouts.sequences
    )
    bleu = compute_sentence_bleu(sequences, sampler.references[sentence_indices])[inverse_indices]
    human_probability = torch.full_like(bleu, settings.baseline)
    if discriminator:
        human_probability = discriminator.predict_probability(
            sampler.sources, sequences, sentence_indices
        )[inverse_indices]
    weight = settings.discriminator_weight
    return Rewards(
        weight * (human_probability - settings.baseline) + (1 - weight) * bleu,
        bleu,
        human_probability,
    )


def estimate_token_values(rollouts: Rollouts, rewards: Tensor) -> Tensor:
    """Return (samples, max length): each prefix's mean of `rewards`, which is (sequences,)."""
    return rewards[rollouts.completions[:, 1:]].mean(dim=2)


def compute_policy_loss(
    sampler: PolicySampler, rollouts: Rollouts, rewards: Tensor, credit: str
) -> Tensor:
    """Return a loss whose expected gradient is minus that of the expected reward.

    It is summed over the samples of `rollouts`. `rewards` is (sequences,), and `credit` is as in
    `PolicySettings`.
    """
    samples = rollouts.sequences[: len(rollouts.completions)]
    if credit == "sample":
        choices, weights = samples[..., None], estimate_token_values(rollouts, rewards)[..., None]
    else:
        # Each roll-out of a prefix samples a next token, which the same forward pass scores.
        completions = rollouts.completions[:, :-1]
        positions = torch.arange(samples.shape[1], device=samples.device)[:, None]
        choices, rollout_rewards = rollouts.sequences[completions, positions], rewards[completions]
        weights = (rollout_rewards - rollout_rewards.mean(dim=2, keepdim=True)) / (
            rollout_rewards.shape[2] - 1
        )
    max_length = int((samples != PAD).sum(dim=1).max())
    log_probs = sampler.compute_log_probs(samples[:, :max_length], choices[:, :max_length])
    return -(weights[:, :max_length] * log_probs).sum()
