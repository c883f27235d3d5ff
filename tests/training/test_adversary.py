"""The gradient flow of the adversarial losses."""

import pytest
import torch

from fewglot.training.adversary import Adversary

LABELS = torch.arange(64) >= 32


def sample_features(shift):
    return torch.randn(64, 3) + LABELS[:, None] * shift


def test_losses_reach_either_the_features_or_the_discriminator():
    adversary, shift = Adversary(3, [8], 0.1, 0.1), torch.ones(3, requires_grad=True)
    adversary.compute_adversarial_loss(sample_features(shift), LABELS).backward()
    assert shift.grad.any() and all(parameter.grad is None for parameter in adversary.parameters())
    shift.grad = None
    adversary.compute_discriminator_loss(sample_features(shift), LABELS).backward()
    assert shift.grad is None
    assert all(parameter.grad is not None for parameter in adversary.parameters())


@pytest.mark.slow
def test_adversarial_training_removes_the_shift_between_classes():
    torch.manual_seed(0)
    adversary, shift = Adversary(3, [16], 0, 0.1), torch.full((3,), 2.0, requires_grad=True)
    discriminator_optimiser = torch.optim.SGD(adversary.parameters(), 0.3)
    feature_optimiser = torch.optim.SGD([shift], 0.1)
    for _ in range(500):
        for optimiser, compute_loss in [
            (discriminator_optimiser, adversary.compute_discriminator_loss),
            (feature_optimiser, adversary.compute_adversarial_loss),
        ]:
            optimiser.zero_grad()
            compute_loss(sample_features(shift), LABELS).backward()
            optimiser.step()
    assert shift.abs().max() < 0.5
