"""A bidirectional GRU encoder, and a GRU decoder with global attention and input feeding."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from fewglot.nn.dropout import Dropout
from fewglot.nn.interfaces import EncoderOutput


class GruEncoder(nn.Module):
    """Each direction has `width` units. They are summed if `sums_directions`, else concatenated."""

    def __init__(
        self,
        embedding_width: int,
        width: int,
        layer_count: int,
        dropout: float,
        sums_directions: bool = True,
    ) -> None:
        super().__init__()
        self.sums_directions = sums_directions
        layer_dropout = dropout if layer_count > 1 else 0
        self.gru = nn.GRU(
            embedding_width,
            width,
            layer_count,
            batch_first=True,
            dropout=layer_dropout,
            bidirectional=True,
        )
        self.dropout = Dropout(dropout)

    def forward(self, inputs: Tensor, mask: Tensor) -> EncoderOutput:
        """Encode (rows, length, embedding width) `inputs`. `mask` is (rows, length).

        `mask` is on the CPU, so that sorting the rows by length needs no GPU synchronization.
        """
        lengths, order = mask.sum(dim=1).sort(descending=True)
        order, inverse_order, mask = (
            tensor.to(inputs.device, non_blocking=True) for tensor in (order, order.argsort(), mask)
        )
        packed = pack_padded_sequence(self.dropout(inputs).index_select(0, order), lengths, True)
        states, final_hidden = self.gru(packed)
        states, _ = pad_packed_sequence(states, True, total_length=mask.shape[1])
        states = states.index_select(0, inverse_order)
        final_hidden = final_hidden.index_select(1, inverse_order)
        if not self.sums_directions:
            return EncoderOutput(states, mask)
        forward_states, backward_states = states.chunk(2, dim=2)
        summed_states = forward_states + backward_states
        return EncoderOutput(summed_states, mask, final_hidden[::2] + final_hidden[1::2])


class GruDecoder(nn.Module):
    """A stacked GRU with Luong attention and input feeding."""

    def __init__(self, embedding_width: int, width: int, layer_count: int, dropout: float) -> None:
        super().__init__()
        sizes = [embedding_width + width] + [width] * (layer_count - 1)
        self.cells = nn.ModuleList(nn.GRUCell(size, width) for size in sizes)
        self.key = nn.Linear(width, width, bias=False)
        self.combine = nn.Linear(2 * width, width, bias=False)
        self.dropout = Dropout(dropout)

    def start_decoding(self, source: EncoderOutput) -> GruState:
        """Return the initial state for decoding from the encoder output `source`."""
        assert source.final_hidden is not None
        padding_bias = torch.where(source.mask, 0, -torch.inf)[:, None]
        memory = self.key(source.states).mT, source.states, padding_bias
        initial_output = torch.zeros_like(source.final_hidden[0])
        return GruState(self, memory, list(source.final_hidden), initial_output)


@dataclass
class GruState:
    """The `DecoderState` of a `GruDecoder`."""

    decoder: GruDecoder
    memory: tuple[Tensor, ...]
    """Keys (rows, width, length), values (rows, length, width), and a bias of -inf for padding."""
    hidden: list[Tensor]
    """(rows, width) for each layer."""
    output: Tensor
    """(rows, width): the previous step's output, which input feeding passes to the next step."""

    def decode_steps(self, inputs: Tensor) -> Tensor:
        """Map (rows, steps, embedding width) `inputs` to (rows, steps, width)."""
        outputs = [
            self._decode_step(embeddings) for embeddings in self.decoder.dropout(inputs).unbind(1)
        ]
        return torch.stack(outputs, dim=1)

    def select_rows(self, rows: Tensor, same_sources: bool) -> None:
        """Keep the states at the indices `rows`. With `same_sources`, `memory` is unchanged."""
        rows = rows.flatten()
        self.hidden, self.output = [layer[rows] for layer in self.hidden], self.output[rows]
        if not same_sources:
            self.memory = tuple(tensor[rows] for tensor in self.memory)

    def _decode_step(self, embeddings: Tensor) -> Tensor:
        decoder, (keys, values, padding_bias) = self.decoder, self.memory
        state = torch.cat([embeddings, self.output], dim=1)
        for layer, cell in enumerate(decoder.cells):
            state = cell(decoder.dropout(state) if layer else state, self.hidden[layer])
            self.hidden[layer] = state
        context = torch.baddbmm(padding_bias, state[:, None], keys).softmax(dim=2) @ values
        combined = decoder.combine(torch.cat([context[:, 0], state], 1))
        output: Tensor = decoder.dropout(combined.tanh())
        self.output = output
        return output
