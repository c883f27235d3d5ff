"""Sampling translations from the network that is being fine-tuned, and scoring them."""

import torch
from torch import Tensor

from fewglot import search
from fewglot.data.arrays import IntArray
from fewglot.data.batches import batch_by_tokens
from fewglot.nn.dropout import disable_dropout
from fewglot.translate.codecs.tokens import DirectionIndices, compute_max_output_lengths
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import EncodedPairs


class PolicySampler:
    """Samples and scores translations of `pairs` under one policy: the network without dropout."""

    def __init__(
        self,
        network: TranslationNetwork,
        pairs: EncodedPairs,
        direction: DirectionIndices,
        temperature: float,
    ) -> None:
        self.network, self.direction, self.temperature = network, direction, temperature
        self.batch = pairs.to_batch(direction)
        self.sources = self.batch.sources.to(network.device)
        self.references = self.batch.targets.to(network.device)
        max_lengths = compute_max_output_lengths(pairs.targets.lengths)
        self.max_lengths = torch.as_tensor(max_lengths, device=network.device)

    def sample_rollouts(self, samples: int, count: int) -> search.Rollouts:
        """Return `samples` translations of each source, and `count` roll-outs of each prefix."""
        with self.network.use_inference_mode():
            state = self.network.start_decoding(self.batch.sources, *self.direction)
            rollouts = search.sample_rollouts(
                state, self.max_lengths, samples, count, self.temperature
            )
        return search.Rollouts(*map(torch.clone, rollouts))  # autograd refuses inference tensors

    def compute_log_probs(
        self, outputs: Tensor, choices: Tensor, source_of_row: Tensor | None = None
    ) -> Tensor:
        """Call `TranslationNetwork.compute_log_probs` for `choices`, with `outputs` as targets."""
        batch = self.batch._replace(targets=outputs)
        with disable_dropout(self.network):
            return self.network.compute_log_probs(batch, choices, self.temperature, source_of_row)


def split_by_cost(pairs: EncodedPairs, costs: IntArray, max_cost: int) -> list[EncodedPairs]:
    """Split `pairs` into chunks whose padded `costs` are within `max_cost`, or single pairs."""
    return [pairs.select_rows(rows) for rows in batch_by_tokens(costs, max_cost)]


def deduplicate_sequences(
    sentence_indices: Tensor, sequences: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the unique `sentence_indices` and `sequences`, sorted, and the inverse indices."""
    rows = torch.cat([sentence_indices[:, None], sequences], dim=1)
    rows, inverse_indices = torch.unique(rows, dim=0, return_inverse=True)
    return rows[:, 0], rows[:, 1:], inverse_indices
