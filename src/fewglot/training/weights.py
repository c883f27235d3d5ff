"""Snapshots of a network's weights, and weight averaging."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from fewglot.storage.directory import NamedArrays

type Weights = dict[str, Tensor]


def copy_weights(network: nn.Module) -> Weights:
    """Return a copy of the state dict of `network`, on the CPU."""
    return {name: tensor.to("cpu", copy=True) for name, tensor in network.state_dict().items()}


def convert_to_arrays(weights: Weights) -> NamedArrays:
    """Return `weights` as NumPy arrays."""
    return {name: tensor.numpy(force=True) for name, tensor in weights.items()}


class MovingAverage:
    """The moving average of parameters over about the last `window_fraction` of the steps.

    With a `window_fraction` of 0, it is disabled and holds no copy.
    """

    def __init__(self, network: nn.Module, window_fraction: float) -> None:
        self.window_fraction = window_fraction
        self.parameters = (
            [parameter.detach() for parameter in network.parameters()] if window_fraction else []
        )
        self.averages = [parameter.clone() for parameter in self.parameters]

    def update_averages(self, step: int) -> None:
        """Add the current parameters to the averages, after step number `step`."""
        for average, weights in zip(self.averages, self.parameters, strict=True):
            average.lerp_(weights, 1 / max(1, self.window_fraction * step))

    def restore_averages(self, saved_averages: list[Tensor]) -> None:
        """Load `saved_averages` from a checkpoint."""
        for average, saved in zip(self.averages, saved_averages, strict=True):
            average.copy_(saved)

    @contextmanager
    def use_averaged_weights(self) -> Iterator[None]:
        """Load the averages into the network for the duration of the context."""
        self._swap_weights()
        try:
            yield
        finally:
            self._swap_weights()

    def _swap_weights(self) -> None:
        for average, weights in zip(self.averages, self.parameters, strict=True):
            original = torch.clone(weights)
            weights.copy_(average)
            average.copy_(original)
