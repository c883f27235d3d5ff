"""Gradient accumulation over the shards of a batch, and gradient all-reduce across ranks."""

from collections.abc import Iterable, Iterator
from itertools import chain

import torch
from torch import Tensor

from fewglot.runtime.device import Runtime
from fewglot.runtime.process_group import ProcessGroup
from fewglot.training.optimisers import list_parameters
from fewglot.training.task import Update


def compute_gradients(
    update: Update, runtime: Runtime, accumulation: int
) -> tuple[list[Tensor], Tensor]:
    """Backpropagate `update` in `accumulation` shards per rank, and all-reduce the gradients.

    Return its parameters, which then hold the gradient of the whole batch, and its scalar loss.
    """
    parameters = list_parameters(update.optimisers)
    for optimiser in update.optimisers:
        optimiser.zero_grad()
    total_loss = torch.zeros((), device=runtime.device)
    shards = _iterate_shards(runtime.process_group, accumulation)
    losses = chain.from_iterable(map(update.iterate_losses, shards))
    for loss in iterate_with_autocast(losses, runtime):
        torch.autograd.backward(loss)
        total_loss += loss.detach()
    for parameter in parameters:
        if parameter.grad is not None and parameter.grad.is_sparse:
            parameter.grad = parameter.grad.to_dense()
    runtime.process_group.all_reduce_gradients(parameters)
    runtime.process_group.all_reduce_tensor(total_loss)
    return parameters, total_loss


def iterate_with_autocast[T](iterable: Iterable[T], runtime: Runtime) -> Iterator[T]:
    """Compute each item of `iterable` under autocast, and yield it outside, as backward needs."""
    items = iter(iterable)
    while True:
        with runtime.autocast():
            item = next(items, None)
        if item is None:
            return
        yield item


def _iterate_shards(process_group: ProcessGroup, accumulation: int) -> Iterator[slice]:
    """Yield this rank's shards, each with its own seed. Then synchronise the seed of all ranks."""
    shard_count = process_group.world_size * accumulation
    if shard_count == 1:
        yield slice(None)
        return
    seed = int(torch.randint(2**31, ()))
    for index in range(process_group.rank, shard_count, process_group.world_size):
        torch.manual_seed(seed + index)
        yield slice(index, None, shard_count)
    torch.manual_seed(seed + shard_count)
