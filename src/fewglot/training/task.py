"""The interface between the training loop and a job."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from torch import Tensor, nn
from torch.optim import Optimizer

from fewglot.training.checkpoint import StateDict


class Update(NamedTuple):
    """One optimiser step on one batch."""

    optimisers: Sequence[Optimizer]
    iterate_losses: Callable[[slice], Iterable[Tensor]]
    """Yields the losses of a shard of the batch, which may be empty. All shards sum to the total.

    If they are computed lazily, only one autograd graph is in memory at a time.
    """
    token_count: int
    """The number of tokens in the whole batch."""


class Task(Protocol):
    """What a job supplies to the training loop: optimisers, losses, validation and state."""

    @property
    def network(self) -> nn.Module:
        """The network whose best weights are saved as the model."""

    @property
    def optimisers(self) -> Sequence[Optimizer]:
        """All optimisers of the task, in a fixed order for the checkpoint."""

    def iterate_updates(self, fraction: float) -> Iterator[Update]:
        """Yield the updates of one step. `fraction` runs from 0 to 1 over the budget."""

    def run_validation(self) -> dict[str, float]:
        """Return the validation metrics. "score" selects the model, and higher is better."""

    def state_dict(self) -> StateDict:
        """Return what resuming needs besides the network and the optimisers."""

    def load_state_dict(self, state: StateDict) -> None:
        """Restore the task from `state`, a result of `state_dict`."""
