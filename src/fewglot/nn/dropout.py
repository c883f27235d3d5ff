"""Dropout with fast random number generation on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional


class Dropout(nn.Module):
    """On a CPU, one 64-bit random number masks four elements; PyTorch draws one per element."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        """In training, zero the fraction `rate` of `values` and rescale the rest."""
        if not self.training or not self.rate:
            return values
        if values.device.type != "cpu":
            return functional.dropout(values, self.rate)
        random_bits = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(
            -(2**63), None
        )
        samples = (
            random_bits.view(torch.int16)[: values.numel()].view(values.shape).to(values.dtype)
        )
        return values * samples.ge_(2**16 * self.rate - 2**15).div_(1 - self.rate)


@contextmanager
def disable_dropout(network: nn.Module) -> Iterator[None]:
    """Disable dropout in `network` within the context, but remain in training mode.

    `eval` is no alternative: cuDNN's recurrent layers have no backward pass in evaluation mode.
    """
    gru_rates = {
        module: module.dropout for module in network.modules() if isinstance(module, nn.GRU)
    }
    active_dropouts = [
        module for module in network.modules() if isinstance(module, Dropout) and module.training
    ]
    try:
        for gru in gru_rates:
            gru.dropout = 0
        for dropout in active_dropouts:
            dropout.eval()
        yield
    finally:
        for gru, rate in gru_rates.items():
            gru.dropout = rate
        for dropout in active_dropouts:
            dropout.train()
