"""Data parallelism on torch.distributed: gloo for CPU tensors, and NCCL between GPUs."""

import atexit
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Self

import torch
from torch import Tensor, distributed

from fewglot.errors import UserError, format_option
from fewglot.runtime.process_group import ProcessGroup

_COLLECTIVE_TIMEOUT = timedelta(hours=24)
"""Long, as other ranks wait while rank 0 embeds or aligns. A crash is detected immediately."""


class DistributedProcessGroup(ProcessGroup):
    """The processes that torchrun has launched. `ProcessGroup` documents the collectives."""

    @classmethod
    def from_environment(cls) -> Self:
        """Join the process group that torchrun's environment variables describe, and return it."""
        if not distributed.is_initialized():
            has_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
            with _handle_communication_errors():
                backend = "cpu:gloo,cuda:nccl" if has_gpus else "gloo"
                distributed.init_process_group(backend, timeout=_COLLECTIVE_TIMEOUT)
            atexit.register(_destroy_process_group)
        rank, world_size = distributed.get_rank(), distributed.get_world_size()
        if rank:  # only the main process logs progress and warnings
            logging.getLogger("fewglot").setLevel(logging.ERROR)
        return cls(rank, world_size, int(os.environ.get("LOCAL_RANK", 0)))

    def all_reduce_max(self, *values: float) -> list[float]:
        return _all_reduce_values(values, distributed.ReduceOp.MAX)

    def all_reduce_sum(self, *values: float) -> list[float]:
        return _all_reduce_values(values, distributed.ReduceOp.SUM)

    def all_reduce_tensor(self, tensor: Tensor) -> None:
        with _handle_communication_errors():
            distributed.all_reduce(tensor)

    def all_reduce_gradients(self, parameters: Iterable[Tensor]) -> None:
        all_parameters = list(parameters)
        gradient_flags = self.all_reduce_max(
            *(parameter.grad is not None for parameter in all_parameters)
        )
        used_parameters = [
            parameter
            for parameter, has_gradient in zip(all_parameters, gradient_flags, strict=True)
            if has_gradient
        ]
        if (
            used_parameters
        ):  # one all-reduce of a flat buffer, with zeros for gradients that this rank lacks
            local_gradients = (
                torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
                for parameter in used_parameters
            )
            flat_buffer = torch.cat([gradient.flatten() for gradient in local_gradients])
            self.all_reduce_tensor(flat_buffer)
            summed_gradients = torch.split(
                flat_buffer, [parameter.numel() for parameter in used_parameters]
            )
            for parameter, gradient in zip(used_parameters, summed_gradients, strict=True):
                parameter.grad = torch.empty_like(parameter).copy_(gradient.view(parameter.shape))

    def broadcast_tensors(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors:
            received = tensor.detach().contiguous()
            with _handle_communication_errors():
                distributed.broadcast(received, 0)
            tensor.detach().copy_(received)


def _all_reduce_values(values: Iterable[float], operation: Any) -> list[float]:
    tensor = torch.tensor(values, dtype=torch.float64)
    with _handle_communication_errors():
        distributed.all_reduce(tensor, operation)
    return tensor.tolist()


def _destroy_process_group() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()


@contextmanager
def _handle_communication_errors() -> Iterator[None]:
    """Convert the failure of a collective operation into a `UserError`."""
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise UserError(
            f"Another process of this run has stopped or cannot be reached "
            f"({' '.join(str(error).split())[:160]}). The last checkpoint is intact: repeat the "
            f"run with {format_option('resume', True)}.",
            code="process_group_failure",
        ) from error
