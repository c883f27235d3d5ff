"""An LSTM that runs under bfloat16 autocast on any CPU."""

import torch
from torch import Tensor, nn

from fewglot.runtime.device import supports_bfloat16

type LstmState = tuple[Tensor, Tensor]
"""The hidden state and the cell state, each (layers, rows, width)."""


def run_lstm(
    lstm: nn.Module, inputs: Tensor, state: LstmState | None = None
) -> tuple[Tensor, LstmState]:
    """Return `lstm(inputs, state)`, in float32 on a CPU without bfloat16 instructions.

    PyTorch selects oneDNN for float32 inputs before autocast converts them to bfloat16, for which
    oneDNN has no LSTM kernel on such a CPU.
    """
    if inputs.is_cpu and not supports_bfloat16(inputs.device):
        with torch.autocast("cpu", enabled=False):
            outputs, (hidden, cell) = lstm(inputs.float(), state)
    else:
        outputs, (hidden, cell) = lstm(inputs, state)
    return outputs, (hidden, cell)
