"""The graph-based decoder: biaffine arc scores and a maximum spanning tree search."""

import torch
from torch import Tensor, nn

from fewglot.nn.biaffine import Biaffine
from fewglot.parse.model.decoding import ContextOutput, TreeScores, build_arc_mask, gather_states
from fewglot.parse.model.spanning_tree import FORBIDDEN_ARC_SCORE, find_maximum_spanning_tree
from fewglot.parse.settings import ParserNetworkSettings


class GraphDecoder(nn.Module):
    """Scores every head for every word independently (Dozat and Manning 2017)."""

    def __init__(self, width: int, label_count: int, settings: ParserNetworkSettings) -> None:
        super().__init__()
        self.arcs = Biaffine((width, width), settings.arc_size, 1, settings.dropout)
        self.labels = Biaffine((width, width), settings.label_size, label_count, settings.dropout)

    def score_trees(self, context: ContextOutput, heads: Tensor) -> TreeScores:
        """Return the arc and label scores of `heads` (batch, words), which may be partial trees."""
        arcs = self._compute_log_probabilities(context, torch.full_like(heads, -1))
        labels = self.labels.score_aligned_pairs(
            context.states[:, 1:], gather_states(context.states, heads)
        )
        return TreeScores(arcs.gather(2, heads.clamp(min=0)[:, :, None])[:, :, 0], labels)

    def decode_trees(self, context: ContextOutput, fixed_heads: Tensor) -> Tensor:
        """Return the heads (batch, words) of the best trees that contain `fixed_heads`."""
        arcs = self._compute_log_probabilities(context, fixed_heads).cpu()
        is_word = context.mask[:, 1:].cpu()
        heads = arcs.argmax(dim=2).where(is_word, -1)
        for row in (~_are_valid_trees(heads)).nonzero()[:, 0].tolist():
            word_count = int(is_word[row].sum())
            heads[row, :word_count] = torch.from_numpy(
                find_maximum_spanning_tree(arcs[row, :word_count, : word_count + 1].numpy())
            )
        return heads.to(fixed_heads.device)

    def _compute_log_probabilities(self, context: ContextOutput, fixed_heads: Tensor) -> Tensor:
        """Return (batch, words, 1 + words): each word's distribution over its heads."""
        scores = self.arcs.score_all_pairs(context.states[:, 1:], context.states)
        arc_mask = build_arc_mask(context.mask, fixed_heads)
        return scores.where(arc_mask, FORBIDDEN_ARC_SCORE).log_softmax(dim=2)


def _are_valid_trees(heads: Tensor) -> Tensor:
    """Return (batch,): whether `heads` has no cycle and exactly one root."""
    ancestors = nn.functional.pad(heads.clamp(min=0), (1, 0))
    for _ in range(heads.shape[1].bit_length()):
        ancestors = ancestors.gather(1, ancestors)
    return (ancestors == 0).all(dim=1) & ((heads == 0).sum(dim=1) == 1)
