"""The architecture-independent interfaces of encoders and decoders."""

from typing import NamedTuple, Protocol

from torch import Tensor


class EncoderOutput(NamedTuple):
    """The encoded source sentences of a batch."""

    states: Tensor
    """(rows, length, width)"""
    mask: Tensor
    """(rows, length): False for padding."""
    final_hidden: Tensor | None = None
    """(layers, rows, width): the final hidden state of a recurrent encoder."""


class DecoderState(Protocol):
    """The state of incremental decoding, created by a decoder's `start_decoding`."""

    def decode_steps(self, inputs: Tensor) -> Tensor:
        """Map (rows, steps, embedding width) `inputs` to (rows, steps, width), and advance.

        Only the first call may have several steps (teacher forcing).
        """

    def select_rows(self, rows: Tensor, same_sources: bool) -> None:
        """Keep the states at the indices `rows`, as `search.SearchState.select_rows` does."""
