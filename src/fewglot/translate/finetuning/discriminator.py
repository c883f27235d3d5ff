"""The CNN discriminator that classifies translations as human or machine, and its optimiser."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import RMSprop

from fewglot.nn.cnn import SentenceCnn
from fewglot.text.special_tokens import PAD
from fewglot.training.adversary import Adversary
from fewglot.translate.finetuning.settings import DiscriminatorSettings

_MAX_CHUNK_ELEMENTS = 8_000_000
_INITIAL_EMBEDDING_STD = 0.3


class Discriminator(nn.Module):
    """Scores sentence pairs. Sources and targets are (rows, length), and end in EOS, then PAD."""

    def __init__(
        self,
        source_vocabulary_size: int,
        target_vocabulary_size: int,
        settings: DiscriminatorSettings,
    ) -> None:
        super().__init__()
        cnn_shape = settings.embedding, settings.filters_by_window
        self.source = SentenceCnn(source_vocabulary_size, *cnn_shape)
        self.target = SentenceCnn(target_vocabulary_size, *cnn_shape)
        hidden = [settings.hidden] if settings.hidden else []
        self.adversary = Adversary(2 * self.source.width, hidden, input_dropout=0, smoothing=0.0)
        self.settings = settings
        for parameter in self.adversary.layers[-1].parameters():
            nn.init.zeros_(parameter)  # an untrained discriminator gives a reward of 0

    @torch.no_grad()
    def initialize_embeddings(self, source_embeddings: Tensor, target_embeddings: Tensor) -> None:
        """Initialize from the principal components of a translator's embeddings, (ids, width)."""
        for cnn, embeddings in (self.source, source_embeddings), (self.target, target_embeddings):
            left_vectors, singular_values, _ = torch.linalg.svd(
                embeddings - embeddings.mean(dim=0), full_matrices=False
            )
            components = (left_vectors * singular_values)[:, : self.settings.embedding]
            cnn.words.weight[:, : components.shape[1]] = (
                _INITIAL_EMBEDDING_STD * components / components.std()
            )

    def build_optimiser(self) -> RMSprop:
        """Return an optimiser that clips the gradients and the weights to ±`settings.clip`."""
        optimiser = RMSprop(self.parameters(), self.settings.learning_rate, 0.9, foreach=True)
        bound = self.settings.clip

        def clip_weights(*_: object) -> None:
            for parameter in self.parameters():
                parameter.detach().clamp_(-bound, bound)

        optimiser.register_step_pre_hook(
            lambda *_: nn.utils.clip_grad_value_(self.parameters(), bound)
        )
        optimiser.register_step_post_hook(clip_weights)
        return optimiser

    @torch.no_grad()
    def predict_probability(
        self, sources: Tensor, targets: Tensor, source_of_row: Tensor
    ) -> Tensor:
        """Return (rows,): the probability that each of `targets` is human, whatever the batch.

        `source_of_row`, (rows,), holds each target's index into `sources`.
        """
        self.eval()
        source_features = self.source(sources, sources != PAD)[source_of_row]
        elements_per_row = targets.shape[1] * self.target.window * self.settings.embedding
        chunks = torch.split(targets, max(1, _MAX_CHUNK_ELEMENTS // elements_per_row))
        target_features = torch.cat([self.target(chunk, chunk != PAD) for chunk in chunks])
        return self.adversary.predict_probability(
            torch.cat([source_features, target_features], dim=1), self.settings.softening
        )

    def compute_accuracy(self, sources: Tensor, references: Tensor, outputs: Tensor) -> float:
        """Return the accuracy of classifying `references` and `outputs`, given `sources`."""
        targets, is_human = _build_labelled_batch(references, outputs)
        rows = torch.arange(len(sources), device=sources.device).repeat(2)
        predictions = self.predict_probability(sources, targets, rows) > 0.5
        return float((predictions == is_human).float().mean())

    def compute_loss(self, sources: Tensor, references: Tensor, outputs: Tensor) -> Tensor:
        """Return the cross-entropy of classifying `references` and `outputs`, given `sources`."""
        self.train()
        targets, is_human = _build_labelled_batch(references, outputs)
        source_features = self.source(sources, sources != PAD)
        target_features = self.target(targets, targets != PAD)
        return self.adversary.compute_joint_loss(
            torch.cat([source_features.repeat(2, 1), target_features], dim=1), is_human
        )


def _build_labelled_batch(references: Tensor, outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Return both in one batch, and a mask of the rows that are `references`."""
    targets = stack_rows(references, outputs)
    return targets, torch.arange(len(targets), device=targets.device) < len(references)


def stack_rows(*batches: Tensor) -> Tensor:
    """Concatenate `batches`, each (rows, any length), padded with PAD to the maximum length."""
    max_length = max(batch.shape[1] for batch in batches)
    return torch.cat(
        [functional.pad(batch, (0, max_length - batch.shape[1]), value=PAD) for batch in batches]
    )
