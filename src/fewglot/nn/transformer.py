"""Pre-norm Transformer layers, without biases in linear layers, as each costs a memory pass.

States are (rows, length, width). A mask is True where a position may be attended to.
"""

from dataclasses import dataclass
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewglot.nn.dropout import Dropout
from fewglot.nn.interfaces import EncoderOutput
from fewglot.nn.positions import build_sinusoids


class KeysValues(NamedTuple):
    """Attention keys and values. Both are (rows, heads, length, head width)."""

    keys: Tensor
    values: Tensor

    def select_rows(self, rows: Tensor) -> KeysValues:
        """Return the keys and values at the indices `rows`."""
        return KeysValues(self.keys.index_select(0, rows), self.values.index_select(0, rows))


@dataclass
class KeyValueCache:
    """The key-value cache (KV cache) of one self-attention layer, for incremental decoding."""

    keys_values: KeysValues | None = None

    def append_positions(self, keys_values: KeysValues) -> KeysValues:
        """Append `keys_values` to the cache, and return those of all positions so far."""
        if self.keys_values is not None:
            pairs = zip(self.keys_values, keys_values, strict=True)
            keys_values = KeysValues(*(torch.cat(pair, dim=2) for pair in pairs))
        self.keys_values = keys_values
        return keys_values

    def select_rows(self, rows: Tensor) -> KeyValueCache:
        """Return a cache reordered by the indices `rows`, as beam search requires."""
        return KeyValueCache(
            None if self.keys_values is None else self.keys_values.select_rows(rows)
        )


def compute_attention(
    queries: Tensor, memory: KeysValues, mask: Tensor | None, is_causal: bool
) -> Tensor:
    """Return the scaled dot-product attention of `queries` over `memory`.

    `queries` and the result are (rows, heads, length, head width). Pass either `mask` or
    `is_causal`.
    """
    if not queries.is_cpu or queries.dtype != torch.bfloat16:
        return functional.scaled_dot_product_attention(queries, *memory, mask, is_causal=is_causal)
    # On a CPU in bfloat16, PyTorch's fused attention is up to seven times slower than this.
    scores = (queries * queries.shape[3] ** -0.5 @ memory.keys.mT).float()
    if is_causal:
        mask = torch.ones(scores.shape[2:], dtype=torch.bool).tril()
    if mask is not None:
        scores = scores + torch.where(mask, 0, -torch.inf)
    context: Tensor = scores.softmax(dim=3).to(queries.dtype) @ memory.values
    return context


class Attention(nn.Module):
    """Multi-head attention."""

    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        projections = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.query, self.key, self.value, self.output = projections

    def project_keys_values(self, states: Tensor) -> KeysValues:
        """Return the keys and values of `states`, split into heads."""
        return KeysValues(
            self._split_heads(self.key(states)), self._split_heads(self.value(states))
        )

    def forward(
        self,
        states: Tensor,
        memory: KeysValues,
        mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        """Attend from `states` to `memory`. `mask` is (rows, 1, 1, memory length)."""
        queries = self._split_heads(self.query(states))
        context = compute_attention(queries, memory, mask, is_causal)
        output: Tensor = self.output(context.transpose(1, 2).flatten(2))
        return output

    def _split_heads(self, states: Tensor) -> Tensor:
        return states.view(*states.shape[:2], self.head_count, -1).transpose(1, 2)


class FeedForward(nn.Module):
    """A pre-norm ReLU block. `expand` is the up projection, `contract` the down projection."""

    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, hidden_width, bias=False)
        self.contract = nn.Linear(hidden_width, width, bias=False)

    def forward(self, states: Tensor) -> Tensor:
        """Return the residual update for `states`, of the same shape."""
        output: Tensor = self.contract(self.expand(self.norm(states).flatten(0, 1)).relu_())
        return output.view(states.shape)


class EncoderLayer(nn.Module):
    """Self-attention and a feed-forward block, each with a residual connection."""

    def __init__(self, width: int, head_count: int, hidden_width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width, head_count)
        self.feed_forward = FeedForward(width, hidden_width)
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return the updated `states`. `mask` is (rows, 1, 1, length)."""
        normalized = self.norm(states)
        context = self.attention(normalized, self.attention.project_keys_values(normalized), mask)
        states = states + self.dropout(context)
        output: Tensor = states + self.dropout(self.feed_forward(states))
        return output


class DecoderLayer(nn.Module):
    """Causal self-attention, cross-attention (`source_attention`) and a feed-forward block."""

    def __init__(self, width: int, head_count: int, hidden_width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width, head_count)
        self.source_norm = nn.LayerNorm(width)
        self.source_attention = Attention(width, head_count)
        self.feed_forward = FeedForward(width, hidden_width)
        self.dropout = Dropout(dropout)

    def forward(
        self, states: Tensor, source: KeysValues, source_mask: Tensor, cache: KeyValueCache
    ) -> Tensor:
        """Return the updated `states`, and append their keys and values to `cache`.

        `states` are whole sentences, or the one position after those in `cache`. In the latter
        case, several consecutive rows (beams) may share one row of `source` and `source_mask`.
        """
        normalized = self.norm(states)
        keys_values = cache.append_positions(self.attention.project_keys_values(normalized))
        context = self.attention(normalized, keys_values, is_causal=states.shape[1] > 1)
        states = states + self.dropout(context)
        queries = self.source_norm(states).view(len(source_mask), -1, states.shape[2])
        context = self.source_attention(queries, source, source_mask).view(states.shape)
        states = states + self.dropout(context)
        output: Tensor = states + self.dropout(self.feed_forward(states))
        return output


class _LayerStack(nn.Module):
    positions: Tensor
    layer_class: type[EncoderLayer | DecoderLayer]

    def __init__(
        self, width: int, head_count: int, hidden_width: int, layer_count: int, dropout: float
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            self.layer_class(width, head_count, hidden_width, dropout) for _ in range(layer_count)
        )
        self.norm = nn.LayerNorm(width)
        self.dropout = Dropout(dropout)
        positions = torch.from_numpy(build_sinusoids(width, head_count))
        self.register_buffer("positions", positions, persistent=False)

    def add_positions(self, inputs: Tensor, start: int) -> Tensor:
        """Add the positional encodings from position `start` to `inputs`, and apply dropout."""
        states: Tensor = self.dropout(inputs + self.positions[start : start + inputs.shape[1]])
        return states


class TransformerEncoder(_LayerStack):
    """A stack of encoder layers with a final layer norm."""

    layer_class = EncoderLayer

    def forward(self, inputs: Tensor, mask: Tensor) -> EncoderOutput:
        """Encode the embeddings `inputs`. `mask` is (rows, length), and False for padding."""
        states, mask = self.add_positions(inputs, 0), mask.to(inputs.device, non_blocking=True)
        for layer in self.layers:
            states = layer(states, mask[:, None, None])
        return EncoderOutput(self.norm(states), mask)


class TransformerDecoder(_LayerStack):
    """A stack of decoder layers with a final layer norm."""

    layer_class = DecoderLayer

    def get_cross_attentions(self) -> list[Attention]:
        """Return the cross-attention module of each layer."""
        return [cast(DecoderLayer, layer).source_attention for layer in self.layers]

    def start_decoding(self, source: EncoderOutput) -> TransformerState:
        """Return the initial state, with empty caches, for the encoder output `source`."""
        memory = [
            attention.project_keys_values(source.states)
            for attention in self.get_cross_attentions()
        ]
        caches = [KeyValueCache() for _ in memory]
        return TransformerState(self, memory, source.mask[:, None, None], caches)


@dataclass
class TransformerState:
    """A `DecoderState`: per layer, the source's keys and values, and the key-value cache."""

    decoder: TransformerDecoder
    memory: list[KeysValues]
    mask: Tensor
    caches: list[KeyValueCache]
    position: int = 0
    rows_per_source: int = 1

    def decode_steps(self, inputs: Tensor) -> Tensor:
        """Map (rows, steps, width) `inputs` to outputs of the same shape, and extend the caches."""
        states = self.decoder.add_positions(inputs, self.position)
        self.position += inputs.shape[1]
        for layer, source, cache in zip(self.decoder.layers, self.memory, self.caches, strict=True):
            states = layer(states, source, self.mask, cache)
        normalized: Tensor = self.decoder.norm(states)
        return normalized

    def select_rows(self, rows: Tensor, same_sources: bool) -> None:
        """Keep the states at the indices `rows`. With `same_sources`, `memory` is unchanged."""
        self.caches = [cache.select_rows(rows.flatten()) for cache in self.caches]
        if not same_sources:
            source_rows = rows.view(len(rows), -1)[:, 0] // self.rows_per_source
            self.memory = [layer.select_rows(source_rows) for layer in self.memory]
            self.mask, self.rows_per_source = self.mask[source_rows], rows.numel() // len(rows)
