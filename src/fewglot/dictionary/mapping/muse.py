"""MUSE (Conneau et al. 2018): adversarial training of a rotation against a discriminator."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import SGD, Adam, Optimizer

from fewglot.data.arrays import FloatArray
from fewglot.dictionary.mapping.procrustes import NO_PAIRS, EmbeddingPair
from fewglot.dictionary.settings import AdversarialSettings
from fewglot.runtime.device import Runtime
from fewglot.storage.directory import ModelDirectory
from fewglot.training.adversary import Adversary
from fewglot.training.budget import Budget
from fewglot.training.checkpoint import StateDict
from fewglot.training.loop import TrainingLoop
from fewglot.training.task import Update

_DEFAULT_LEARNING_RATE_RANGE = (0.004, 0.02)


@dataclass(frozen=True)
class TrainingContext:
    """The checkpoint directory, budget and device of the training loop."""

    output_directory: ModelDirectory
    budget: Budget
    runtime: Runtime


def train_rotations(
    restarts: Sequence[EmbeddingPair],
    settings: AdversarialSettings,
    run: TrainingContext,
    seed: int,
) -> list[FloatArray]:
    """Train all `restarts` in one loop and return the best rotation of each.

    `restarts` has `settings.restarts` items per language. A rotation is (dimensions, dimensions).
    """
    torch.manual_seed(seed)
    mappings = [
        _AdversarialMapping(embeddings, index % settings.restarts, settings, run.runtime.device)
        for index, embeddings in enumerate(restarts)
    ]
    task = _MuseTask(mappings, settings)
    loop = TrainingLoop(task, settings, run.runtime, run.output_directory, run.budget)
    loop.run_training(Budget(steps=settings.steps))
    return [mapping.best.numpy(force=True) for mapping in mappings]


class _AdversarialMapping(nn.Module):
    """The rotation and discriminator of one restart. The buffer names are checkpoint keys."""

    best: Tensor
    """The rotation with the best validation criterion so far."""
    best_criterion: Tensor
    rate: Tensor
    """The rotation's learning rate."""
    has_fallen: Tensor
    """Whether the criterion has decreased at an earlier validation."""

    def __init__(
        self,
        embeddings: EmbeddingPair,
        restart_index: int,
        settings: AdversarialSettings,
        device: torch.device,
    ) -> None:
        super().__init__()
        self.embeddings, self.settings = embeddings, settings
        self.anchor = torch.from_numpy(embeddings.anchor[: settings.words]).to(device)
        self.other = torch.from_numpy(embeddings.other[: settings.words]).to(device)
        self.is_mapped = torch.arange(2 * settings.batch, device=device) >= settings.batch
        initial_rotation = _initialize_rotation(embeddings, restart_index, settings)
        dimensions = len(initial_rotation)
        self.rotation = nn.Parameter(initial_rotation)
        self.input_scale = settings.input_scale or dimensions**0.5
        default_learning_rate = float(np.clip(1 / dimensions, *_DEFAULT_LEARNING_RATE_RANGE))
        learning_rate = settings.rotation_rate or default_learning_rate
        hidden_sizes = [settings.hidden] * settings.layers
        self.adversary = Adversary(
            dimensions, hidden_sizes, settings.input_dropout, settings.smoothing
        )
        self.register_buffer("best", initial_rotation.clone())
        self.register_buffer("best_criterion", torch.tensor(-1.0))
        self.register_buffer("rate", torch.tensor(learning_rate, dtype=torch.float64))
        self.register_buffer("has_fallen", torch.tensor(False))
        self.to(device)

    def sample_batch(self) -> Tensor:
        """Return (2 * batch, dimensions): random anchor vectors, then random mapped vectors."""
        shape, device = (self.settings.batch,), self.anchor.device
        anchor = self.anchor[torch.randint(len(self.anchor), shape, device=device)]
        other = self.other[torch.randint(len(self.other), shape, device=device)]
        return self.input_scale * torch.cat([anchor, other @ self.rotation])

    @torch.no_grad()
    def orthogonalize_rotation(self) -> None:
        """Move the rotation towards the nearest orthogonal matrix, in place."""
        rotation, beta = self.rotation, self.settings.orthogonality
        rotation.copy_((1 + beta) * rotation - beta * rotation @ rotation.T @ rotation)

    def validate_rotation(self) -> float:
        """Update the best rotation, decay the learning rate, and return the best criterion."""
        settings = self.settings
        criterion = self.embeddings.compute_criterion(
            self.rotation.numpy(force=True), settings.criterion_words
        )
        self.rate *= settings.decay
        if criterion >= self.best_criterion:
            self.best.copy_(self.rotation.detach())
            self.best_criterion.fill_(criterion)
        else:
            self.rate *= settings.shrink if self.has_fallen else 1
            self.has_fallen.fill_(True)
        return float(self.best_criterion)


class _MuseTask:
    """The `Task` that alternates discriminator updates with an update of the rotations.

    Batches are small, so data-parallel training shards the mappings instead of the batch rows.
    """

    def __init__(
        self, mappings: Sequence[_AdversarialMapping], settings: AdversarialSettings
    ) -> None:
        self.mappings, self.settings = mappings, settings
        self.network = nn.ModuleList(mappings)
        parameters = [*mapping.adversary.parameters() for mapping in mappings]
        self.discriminator_optimisers = [
            self._build_optimiser(parameters, settings.discriminator_rate)
        ]
        self.rotation_optimisers = [
            self._build_optimiser([mapping.rotation], float(mapping.rate)) for mapping in mappings
        ]
        self.optimisers = self.discriminator_optimisers + self.rotation_optimisers

    def iterate_updates(self, fraction: float) -> Iterator[Update]:
        word_count = 2 * self.settings.batch * len(self.mappings)
        for _ in range(self.settings.discriminator_steps):
            yield Update(
                self.discriminator_optimisers, self._iterate_discriminator_losses, word_count
            )
        for mapping, optimiser in zip(self.mappings, self.rotation_optimisers, strict=True):
            optimiser.defaults["lr"] = float(mapping.rate)
        yield Update(self.rotation_optimisers, self._iterate_adversarial_losses, word_count)
        for mapping in self.mappings:
            mapping.orthogonalize_rotation()

    def run_validation(self) -> dict[str, float]:
        return {"score": float(np.mean([mapping.validate_rotation() for mapping in self.mappings]))}

    def state_dict(self) -> StateDict:
        return {}

    def load_state_dict(self, state: StateDict) -> None:
        """Do nothing: the network and the optimisers hold all mutable state."""

    def _iterate_discriminator_losses(self, shard: slice) -> Iterator[Tensor]:
        return (
            mapping.adversary.compute_discriminator_loss(mapping.sample_batch(), mapping.is_mapped)
            for mapping in self.mappings[shard]
        )

    def _iterate_adversarial_losses(self, shard: slice) -> Iterator[Tensor]:
        return (
            mapping.adversary.compute_adversarial_loss(mapping.sample_batch(), mapping.is_mapped)
            for mapping in self.mappings[shard]
        )

    def _build_optimiser(self, parameters: Iterable[Tensor], learning_rate: float) -> Optimizer:
        if self.settings.optimiser == "sgd":
            return SGD(parameters, learning_rate)
        return Adam(parameters, learning_rate, betas=(0.5, 0.99), fused=True)


def _initialize_rotation(
    embeddings: EmbeddingPair, restart_index: int, settings: AdversarialSettings
) -> Tensor:
    """Return the initial rotation. Only restart 0 uses the identity, to keep them independent."""
    if embeddings.seed_pairs.size:
        return torch.from_numpy(embeddings.solve_procrustes(NO_PAIRS))
    if restart_index == 1 and settings.principal_start:
        anchor_axes = _compute_oriented_axes(embeddings.anchor[: settings.words])
        other_axes = _compute_oriented_axes(embeddings.other[: settings.words])
        return torch.from_numpy(other_axes @ anchor_axes.T)
    size = embeddings.anchor.shape[1]
    return nn.init.orthogonal_(torch.empty(size, size)) if restart_index else torch.eye(size)


def _compute_oriented_axes(vectors: FloatArray) -> FloatArray:
    """Return the principal axes of `vectors` as columns, each signed for a positive skewness."""
    centred = vectors - vectors.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors
    oriented_axes: FloatArray = np.where(((centred @ axes) ** 3).sum(axis=0) < 0, -axes, axes)
    return oriented_axes
