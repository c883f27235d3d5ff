"""Optimisers (Muon, AdamW, RMSprop) and the learning-rate schedule."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer, RMSprop

from fewglot.training.settings import LoopSettings, TrainingSettings

_MOMENTUM = 0.9
_NEWTON_SCHULZ_ITERATIONS = 4
_UPDATE_RMS = 0.4


def build_optimisers(network: nn.Module, settings: TrainingSettings) -> list[Optimizer]:
    """Return the optimisers of `settings`, which cover each parameter of `network` once."""
    learning_rate, weight_decay = settings.learning_rate, settings.weight_decay
    if settings.optimiser == "rmsprop":
        return [RMSprop(network.parameters(), learning_rate, settings.beta2, foreach=True)]
    matrices = [layer.weight for layer in network.modules() if isinstance(layer, nn.Linear)]
    if settings.optimiser == "muon":
        matrices += [
            parameter
            for module in network.modules()
            if isinstance(module, nn.GRU | nn.GRUCell)
            for parameter in module.parameters()
            if parameter.dim() == 2
        ]
    other_parameters = [
        parameter
        for parameter in network.parameters()
        if not any(parameter is matrix for matrix in matrices)
    ]
    adam = partial(AdamW, lr=learning_rate, betas=(0.9, settings.beta2), fused=True)
    if settings.optimiser == "muon":
        return [adam(other_parameters, weight_decay=0), Muon(matrices, learning_rate, weight_decay)]
    return [adam(other_parameters, weight_decay=0), adam(matrices, weight_decay=weight_decay)]


def list_parameters(optimisers: Iterable[Optimizer]) -> list[Tensor]:
    """Return the parameters of all `optimisers`."""
    return [
        parameter
        for optimiser in optimisers
        for group in optimiser.param_groups
        for parameter in group["params"]
    ]


def set_learning_rate(optimiser: Optimizer, progress: float, settings: LoopSettings) -> None:
    """Set the learning rate of `optimiser` for the run's `progress`, from 0 to 1.

    The schedule is a linear warm-up, a constant phase and a linear decay to zero.
    """
    warm_up_factor = 0.05 + progress / settings.warm_up if settings.warm_up else 1.0
    decay_factor = (1 - progress) / settings.cool_down if settings.cool_down else 1.0
    for group in optimiser.param_groups:
        group["lr"] = optimiser.defaults["lr"] * min(1.0, warm_up_factor, decay_factor)


class Muon(Optimizer):
    """Nesterov momentum with approximately orthogonalized updates of a fixed RMS.

    torch.optim.Muon always uses bfloat16, which most CPUs emulate slowly, and processes one matrix
    at a time. This class uses the run's precision and batches matrices of equal shape.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Update every matrix that has a gradient. `closure` is not supported."""
        (group,) = self.param_groups
        updates_by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                if not self.state[matrix]:
                    self.state[matrix]["momentum"] = torch.zeros_like(matrix)
                momentum = self.state[matrix]["momentum"]
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                updates_by_shape[matrix.shape].append(
                    (matrix, matrix.grad.lerp_(momentum, _MOMENTUM))
                )
        for shape, pairs in updates_by_shape.items():
            updates = orthogonalize_matrices(torch.stack([update for _, update in pairs]))
            for (matrix, _), update in zip(pairs, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * _UPDATE_RMS * max(shape) ** 0.5)


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Return `matrices`, (count, rows, columns), with their larger singular values near one.

    This is the Newton-Schulz iteration.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize_matrices(matrices.mT).mT
    gram = matrices @ matrices.mT
    # This bound on the largest singular value is below the Frobenius norm and saves an iteration.
    bound = torch.linalg.matrix_norm(gram, keepdim=True).clamp(min=1e-20)
    matrices, gram = matrices / bound.sqrt(), gram / bound
    for iteration in range(_NEWTON_SCHULZ_ITERATIONS):
        gram = matrices @ matrices.mT if iteration else gram
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices
