"""The output projection and label-smoothed cross-entropy loss as one fused operation."""

from typing import Any

import torch
from torch import Tensor

_CPU_BLOCK_ELEMENT_COUNT = 2_000_000
_MIN_PROBABILITY = 1e-37


def compute_linear_cross_entropy(
    states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, smoothing: float
) -> Tensor:
    """Return the summed cross-entropy of `linear(states, weight, bias)`, with label `smoothing`.

    `states` is (tokens, width), `weight` (words, width), `bias` (words,) and `targets` (tokens,).
    Logits are the largest tensor of a step. They are computed one cache-sized block at a time and
    overwritten with their gradient, which saves about ten passes through memory.
    """
    loss: Tensor = _LinearCrossEntropy.apply(states, weight, bias, targets, smoothing)
    return loss


class _LinearCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, smoothing: float
    ) -> Tensor:
        states = states.to(weight.dtype)
        vocabulary_size = len(weight)
        # The smoothed part of the loss is linear in the logits, so it needs only two sums.
        mean_weight, state_sum = weight.mean(dim=0), states.sum(dim=0)
        gold_logits = (states * weight[targets]).sum() + bias[targets].sum()
        mean_logits = (state_sum * mean_weight).sum() + len(states) * bias.mean()
        loss = smoothing * (gold_logits - mean_logits)
        state_grad = (-smoothing * mean_weight).repeat(len(states), 1)
        weight_grad = (-smoothing / vocabulary_size * state_sum).repeat(vocabulary_size, 1)
        bias_grad = torch.full_like(bias, -smoothing / vocabulary_size * len(states))
        cpu_block_size = max(256, _CPU_BLOCK_ELEMENT_COUNT // vocabulary_size)
        block_size = cpu_block_size if states.is_cpu else len(states)
        for start in range(0, len(states), block_size):
            block_rows = slice(start, start + block_size)
            block = states[block_rows]
            gold_indices = torch.arange(len(block), device=block.device), targets[block_rows]
            grad = torch.addmm(bias, block, weight.T).softmax(dim=1)
            gold_probabilities = grad[gold_indices]
            loss -= gold_probabilities.float().clamp(min=_MIN_PROBABILITY).log().sum()
            # `scatter_` would copy the block to float32.
            grad[gold_indices] = gold_probabilities + (smoothing - 1)
            bias_grad += grad.sum(dim=0)
            state_grad[block_rows] += grad @ weight
            weight_grad += grad.T @ block
        ctx.save_for_backward(state_grad, weight_grad, bias_grad)
        return loss

    @staticmethod
    def backward(ctx: Any, loss_grad: Tensor) -> tuple[Tensor | None, ...]:
        return (*(grad * loss_grad for grad in ctx.saved_tensors), None, None)
