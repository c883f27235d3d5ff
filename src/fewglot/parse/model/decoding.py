"""Types and helpers shared by the graph decoder and the stack-pointer decoder.

Both have `score_trees` and `decode_trees`. Head tensors are (batch, words), with -1 for an
unspecified head. Index 0 of a sentence is its root.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class ContextOutput(NamedTuple):
    """The contextualized states of a batch of sentences."""

    states: Tensor
    """(batch, 1 + words, width)"""
    mask: Tensor
    """(batch, 1 + words): False for padding."""
    summary: Tensor
    """(batch, width): the sentence representation."""


class TreeScores(NamedTuple):
    """A decoder's scores for trees. Values at words without a head are undefined."""

    attachments: Tensor
    """(batch, words): the log-probability of each word's arc."""
    labels: Tensor
    """(batch, words, labels): logits."""
    auxiliary_loss: Tensor | float = 0.0
    """An additional loss term, as a mean per word."""


def gather_states(states: Tensor, indices: Tensor) -> Tensor:
    """Return `states` (batch, length, width) at `indices` (batch, count); -1 selects index 0."""
    rows = torch.arange(len(states), device=states.device)[:, None]
    flat_indices = (rows * states.shape[1] + indices.clamp(min=0)).flatten()
    return states.flatten(0, 1).index_select(0, flat_indices).view(*indices.shape, -1)


def build_arc_mask(mask: Tensor, fixed_heads: Tensor) -> Tensor:
    """Return (batch, words, 1 + words): the heads allowed by padding `mask` and `fixed_heads`."""
    indices = torch.arange(mask.shape[1], device=mask.device)
    is_allowed = mask[:, None] & (indices[1:, None] != indices)
    is_allowed[:, :, 0] &= (fixed_heads != 0).all(dim=1, keepdim=True)
    return torch.where(fixed_heads[:, :, None] < 0, is_allowed, fixed_heads[:, :, None] == indices)
