"""Objectives on unlabeled text: self-training and adversarial language discrimination."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer, RMSprop

from fewglot.parse.model.decoding import ContextOutput
from fewglot.parse.model.examples import AnnotationCounts, ParserBatch
from fewglot.parse.model.network import ParserNetwork
from fewglot.parse.settings import UnlabeledSettings
from fewglot.training.adversary import Adversary, Critic

_MLP_HIDDEN_SIZES = (256, 128)
_LABEL_SMOOTHING = 0.15
_CRITIC_CLIP_VALUE = 0.01


def compute_self_training_loss(
    network: ParserNetwork, batch: ParserBatch, counts: AnnotationCounts
) -> Tensor:
    """Return the loss of `batch`, with noise, on pseudo-labels predicted without noise."""
    network.eval()
    prediction = network.predict_trees(batch)
    network.train()
    batch = batch._replace(tags=prediction.tags, heads=prediction.heads, labels=prediction.labels)
    return network.compute_loss(network.encode_batch(batch), batch, counts)


class LanguageAdversary(nn.Module):
    """A language discriminator on the context states. Class 0 is all languages with trees."""

    def __init__(
        self, width: int, class_count: int, settings: UnlabeledSettings, device: torch.device
    ) -> None:
        super().__init__()
        self.settings, objective = settings, settings.objective
        self.is_binary = objective in ("gan", "wgan")
        self.adversary = (Critic if objective == "wgan" else Adversary)(
            width,
            hidden=_MLP_HIDDEN_SIZES if settings.discriminator == "mlp" else (),
            input_dropout=0,
            smoothing=_LABEL_SMOOTHING if objective == "gan" else 0,
            outputs=1 if self.is_binary else class_count,
            activation=nn.Tanh,
        ).to(device)
        parameters = self.adversary.parameters()
        self.optimiser: Optimizer = (
            RMSprop(parameters, 5e-5) if objective == "wgan" else Adam(parameters, 1e-3)
        )

    def extract_features(
        self, context: ContextOutput, classes: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Return features (items, width) and labels (items,) per word or sentence of `context`.

        `classes` has the language class of each sentence.
        """
        states, is_word = context.states[:, 1:].float(), context.mask[:, 1:]
        labels = torch.tensor(classes).to(states.device, non_blocking=True)
        labels = labels == 0 if self.is_binary else labels
        if self.settings.level == "word":
            return states[is_word], labels[:, None].expand_as(is_word)[is_word]
        return (states * is_word[:, :, None]).sum(dim=1) / is_word.sum(dim=1)[:, None], labels

    def compute_discriminator_loss(self, *batches: tuple[Tensor, Tensor]) -> Tensor:
        """Return the discriminator's loss on `batches` of features and labels."""
        return self.adversary.compute_discriminator_loss(*_concatenate_batches(batches))

    def clip_critic_weights(self) -> None:
        """Clip the weights of a WGAN critic. Other discriminators are unchanged."""
        if isinstance(self.adversary, Critic):
            self.adversary.clip_weights(_CRITIC_CLIP_VALUE)

    def compute_parser_loss(
        self, labeled: tuple[Tensor, Tensor], unlabeled: tuple[Tensor, Tensor]
    ) -> Tensor:
        """Return the parser's auxiliary loss. `labeled` and `unlabeled` are (features, labels)."""
        if self.is_binary:
            return self.adversary.compute_adversarial_loss(*unlabeled)
        loss = self.adversary.compute_feature_loss(*_concatenate_batches([labeled, unlabeled]))
        return -loss if self.settings.objective == "reversal" else loss


def _concatenate_batches(batches: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    features, labels = zip(*batches, strict=True)
    return torch.cat(features), torch.cat(labels)
