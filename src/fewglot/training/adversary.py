"""Discriminators for adversarial training (GAN, WGAN), and their losses."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewglot.nn.dropout import Dropout

_LEAKY_RELU = partial(nn.LeakyReLU, 0.2)


class Adversary(nn.Module):
    """An MLP discriminator. `features` are (items, width), and `labels` are (items,).

    With one output, the labels are boolean. With several `outputs`, they are class indices.
    """

    def __init__(
        self,
        width: int,
        hidden: Sequence[int],
        input_dropout: float,
        smoothing: float,
        outputs: int = 1,
        activation: Callable[[], nn.Module] = _LEAKY_RELU,
    ) -> None:
        super().__init__()
        sizes = [width, *hidden]
        layers = (layer for shape in pairwise(sizes) for layer in (nn.Linear(*shape), activation()))
        self.dropout = Dropout(input_dropout)
        self.layers = nn.Sequential(*layers, nn.Linear(sizes[-1], outputs))
        self.label_smoothing = smoothing

    def predict_probability(self, features: Tensor, temperature: float = 1) -> Tensor:
        """Return (items,): the probability of a true label, with logits over `temperature`."""
        logits: Tensor = self.layers(features)
        return (logits.squeeze(-1).float() / temperature).sigmoid()

    def compute_joint_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """Return the loss for `labels`, with gradients to the discriminator and to `features`."""
        return self._compute_loss(self.layers(self.dropout(features)), labels)

    def compute_discriminator_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """Return the loss for `labels`, with `features` detached."""
        return self.compute_joint_loss(features.detach(), labels)

    def compute_feature_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """Return the loss for `labels`, with gradients to `features` only."""
        frozen_parameters = {
            name: weights.detach() for name, weights in self.layers.named_parameters()
        }
        return self._compute_loss(
            torch.func.functional_call(self.layers, frozen_parameters, (features,)), labels
        )

    def compute_adversarial_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """Return the feature loss of `features` for the negated boolean `labels`."""
        return self.compute_feature_loss(features, ~labels)

    def _compute_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        if logits.shape[-1] > 1:
            return functional.cross_entropy(logits, labels, label_smoothing=self.label_smoothing)
        targets = torch.where(labels, 1 - self.label_smoothing, self.label_smoothing)
        return functional.binary_cross_entropy_with_logits(logits.squeeze(-1), targets)


class Critic(Adversary):
    """The WGAN critic. Its loss is the mean score of false items minus that of true items."""

    @torch.no_grad()
    def clip_weights(self, bound: float) -> None:
        """Clip every parameter to [-`bound`, `bound`], as the Lipschitz constraint."""
        for weights in self.parameters():
            weights.clamp_(-bound, bound)

    def _compute_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        item_weights = torch.where(labels, -1 / labels.sum(), 1 / (~labels).sum())
        return (logits.squeeze(-1).float() * item_weights).sum()
