"""The processes of a data-parallel run. All run the same code, and only rank 0 writes files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

lazy from torch import Tensor


@dataclass(frozen=True)
class ProcessGroup:
    """The collective operations, as no-ops for a single process.

    `DistributedProcessGroup` overrides them. All ranks must call them in the same order.
    """

    rank: int = 0
    world_size: int = 1
    local_rank: int = 0
    """The rank among the processes of this machine."""

    @property
    def is_main_process(self) -> bool:
        """Whether this is rank 0, which writes files and logs."""
        return self.rank == 0

    def all_reduce_max(self, *values: float) -> list[float]:
        """Return the maximum of each of `values` across all ranks.

        Values that control flow depends on must be reduced, so that all ranks take the same branch.
        """
        return list(values)

    def all_reduce_sum(self, *values: float) -> list[float]:
        """Return the sum of each of `values` across all ranks."""
        return list(values)

    def all_reduce_tensor(self, tensor: Tensor) -> None:
        """Sum `tensor` across all ranks, in place."""

    def all_reduce_gradients(self, parameters: Iterable[Tensor]) -> None:
        """Sum the gradients of `parameters` across all ranks (gradient all-reduce).

        A gradient that is None on every rank stays None, so that the optimiser skips its parameter.
        """

    def broadcast_tensors(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite `tensors`, in place, with their values on rank 0."""

    def wait_at_barrier(self) -> None:
        """Block until every rank has called this method."""
        self.all_reduce_max(0)


SINGLE_PROCESS = ProcessGroup()


def is_distributed_launch() -> bool:
    """Return whether torchrun has launched this process as one of several."""
    return os.environ.get("WORLD_SIZE", "1") != "1" and "RANK" in os.environ
