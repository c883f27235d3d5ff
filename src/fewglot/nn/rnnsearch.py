"""The RNNSearch decoder: a GRU with additive (Bahdanau) attention."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fewglot.nn.dropout import Dropout
from fewglot.nn.interfaces import EncoderOutput


class RnnSearchDecoder(nn.Module):
    """Attends to encoder states of `source_width`. Inputs and outputs have `embedding_width`.

    `begin` is the projection of the mean encoder state to the initial hidden state.
    """

    def __init__(self, embedding_width: int, width: int, source_width: int, dropout: float) -> None:
        super().__init__()
        self.begin = nn.Linear(source_width, width)
        self.key = nn.Linear(source_width, width)
        self.query = nn.Linear(width, width, bias=False)
        self.energy = nn.Parameter(torch.randn(width) * width**-0.5)
        self.cell = nn.GRUCell(embedding_width + source_width, width)
        self.readout = nn.Linear(width + embedding_width + source_width, embedding_width)
        self.dropout = Dropout(dropout)

    def start_decoding(self, source: EncoderOutput) -> RnnSearchState:
        """Return the initial state for decoding from the encoder output `source`."""
        states, mask = self.dropout(source.states), source.mask
        mean = (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        keys = self.key(states)
        memory = keys, states.to(keys.dtype), torch.where(mask, 0, -torch.inf).to(keys.dtype)
        return RnnSearchState(self, memory, self.begin(mean).tanh())


@dataclass
class RnnSearchState:
    """The `DecoderState` of an `RnnSearchDecoder`."""

    decoder: RnnSearchDecoder
    memory: tuple[Tensor, ...]
    """Keys (rows, length, width), values (rows, length, source width), and -inf for padding."""
    hidden: Tensor
    """(rows, width)"""

    def decode_steps(self, inputs: Tensor) -> Tensor:
        """Map (rows, steps, embedding width) `inputs` to outputs of the same shape."""
        decoder, (keys, values, padding_bias) = self.decoder, self.memory
        inputs, readout_inputs = decoder.dropout(inputs).to(keys.dtype), []
        for embeddings in inputs.unbind(1):
            query = decoder.query(self.hidden)
            scores = (keys + query[:, None]).tanh_() @ decoder.energy + padding_bias
            context = (scores.softmax(dim=1)[:, None] @ values)[:, 0]
            cell_input = torch.cat([embeddings, context], dim=1)
            self.hidden = decoder.cell(cell_input, self.hidden)
            readout_inputs.append(torch.cat([self.hidden, cell_input], dim=1))
        readout = decoder.readout(torch.stack(readout_inputs, dim=1))
        output: Tensor = decoder.dropout(readout.tanh())
        return output

    def select_rows(self, rows: Tensor, same_sources: bool) -> None:
        """Keep the states at the indices `rows`. With `same_sources`, `memory` is unchanged."""
        rows = rows.flatten()
        self.hidden = self.hidden.index_select(0, rows)
        if not same_sources:
            self.memory = tuple(tensor.index_select(0, rows) for tensor in self.memory)
