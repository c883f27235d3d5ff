"""Context networks (self-attention and BiLSTM), which contextualize the word vectors."""

import torch
from torch import Tensor, nn

from fewglot.nn.dropout import Dropout
from fewglot.nn.lstm import run_lstm
from fewglot.nn.relative_attention import RelativeAttentionLayer
from fewglot.parse.model.decoding import ContextOutput, gather_states
from fewglot.parse.settings import ParserNetworkSettings


class AttentionContext(nn.Module):
    """Transformer layers with relative, direction-free position encodings."""

    def __init__(self, width: int, settings: ParserNetworkSettings) -> None:
        super().__init__()
        sizes = width, settings.heads, settings.head_width, settings.hidden, settings.dropout
        self.layers = nn.ModuleList(RelativeAttentionLayer(*sizes) for _ in range(settings.layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, mask: Tensor) -> ContextOutput:
        """Contextualize `states` (batch, 1 + words, width). `mask` is False at padding."""
        for layer in self.layers:
            states = layer(states, mask)
        states = self.norm(states)
        return ContextOutput(states, mask, states[:, 0])


class LstmContext(nn.Module):
    """A BiLSTM on padded sequences, which a CPU runs several times as fast as packed ones."""

    def __init__(self, width: int, settings: ParserNetworkSettings) -> None:
        super().__init__()
        input_sizes = [width, *[settings.width] * (settings.layers - 1)]
        self.forwards, self.backwards = (
            nn.ModuleList(
                nn.LSTM(size, settings.width // 2, batch_first=True) for size in input_sizes
            )
            for _ in range(2)
        )
        self.dropout = Dropout(settings.dropout)

    def forward(self, states: Tensor, mask: Tensor) -> ContextOutput:
        """Contextualize `states` (batch, 1 + words, width). `mask` is False at padding."""
        last_indices = mask.sum(dim=1, keepdim=True) - 1
        reversed_indices = last_indices - torch.arange(mask.shape[1], device=mask.device)
        for forward_lstm, backward_lstm in zip(self.forwards, self.backwards, strict=True):
            forward_states, _ = run_lstm(forward_lstm, states)
            backward_states, _ = run_lstm(backward_lstm, gather_states(states, reversed_indices))
            states = self.dropout(
                torch.cat([forward_states, gather_states(backward_states, reversed_indices)], dim=2)
            )
        final_states = torch.cat([forward_states, backward_states], dim=2)
        return ContextOutput(states, mask, gather_states(final_states, last_indices)[:, 0])
