"""Self-attention with unsigned relative positions: it encodes distance, but not direction.

States are (rows, length, width). A mask is (rows, length), and False for padding.
"""

import torch
from torch import Tensor, nn

from fewglot.nn.dropout import Dropout
from fewglot.nn.transformer import FeedForward

MAX_DISTANCE = 10


def compute_relative_distances(length: int, device: torch.device) -> Tensor:
    """Return (length, length): the absolute distances, at most MAX_DISTANCE, on `device`."""
    positions = torch.arange(length, device=device)
    return (positions[:, None] - positions).abs().clamp(max=MAX_DISTANCE)


class RelativeAttentionLayer(nn.Module):
    """A pre-norm Transformer encoder layer. `inputs` is the fused query-key-value projection."""

    def __init__(
        self, width: int, head_count: int, head_width: int, hidden_width: int, dropout: float
    ) -> None:
        super().__init__()
        self.head_count = head_count
        self.norm = nn.LayerNorm(width)
        self.inputs = nn.Linear(width, 3 * head_count * head_width, bias=False)
        self.output = nn.Linear(head_count * head_width, width, bias=False)
        self.distance_keys = nn.Parameter(0.3 * torch.randn(MAX_DISTANCE + 1, head_width))
        self.distance_values = nn.Parameter(0.3 * torch.randn(MAX_DISTANCE + 1, head_width))
        self.feed_forward = FeedForward(width, hidden_width)
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return the updated `states`. Only positions where `mask` is True are attended to."""
        states = states + self.dropout(self._compute_attention(self.norm(states), mask))
        output: Tensor = states + self.dropout(self.feed_forward(states))
        return output

    def _compute_attention(self, states: Tensor, mask: Tensor) -> Tensor:
        row_count, length, _ = states.shape
        projections = self.inputs(states).view(row_count, length, 3, self.head_count, -1)
        # Each is (rows, heads, length, head width).
        queries, keys, values = projections.permute(2, 0, 3, 1, 4)
        queries = queries * queries.shape[3] ** -0.5
        distances = compute_relative_distances(length, states.device)
        distances = distances.expand(row_count, self.head_count, -1, -1)
        distance_scores = (queries @ self.distance_keys.T).float().gather(3, distances)
        padding_bias = torch.where(mask, 0, -torch.inf)[:, None, None]
        scores = distance_scores + queries @ keys.mT + padding_bias
        weights = scores.softmax(dim=3)
        distance_weights = weights.new_zeros(row_count, self.head_count, length, MAX_DISTANCE + 1)
        context = weights @ values
        distance_weights = distance_weights.scatter_add(3, distances, weights)
        context = context + distance_weights @ self.distance_values
        output: Tensor = self.output(context.transpose(1, 2).flatten(2))
        return output
