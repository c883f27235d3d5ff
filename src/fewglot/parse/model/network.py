"""The parser's network: from word vectors to UPOS tags, heads and dependency relations."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewglot.data.sentence import strip_relation_subtype
from fewglot.nn.dropout import Dropout
from fewglot.parse.encoders.base import WordEncoder
from fewglot.parse.model.contexts import AttentionContext, LstmContext
from fewglot.parse.model.decoding import ContextOutput
from fewglot.parse.model.examples import AnnotationCounts, ParserBatch
from fewglot.parse.model.graph import GraphDecoder
from fewglot.parse.model.stack import StackDecoder
from fewglot.parse.model.vocabulary import ParserVocabulary
from fewglot.parse.settings import ParserNetworkSettings

_TAG_SCALE = 2.0
"""Next to hundreds of other input dimensions, a smaller embedding is learned too slowly."""


class Prediction(NamedTuple):
    """The network's output. Each field is (batch, words)."""

    tags: Tensor
    heads: Tensor
    labels: Tensor
    probabilities: Tensor
    """The uncalibrated probability that the head and the universal relation are correct."""


class ParserNetwork(nn.Module):
    """A context network with a tree decoder and a UPOS tagger.

    `tuned` holds the encoder's trainable layers, and `tags` is the embedding of gold tags.
    """

    mean: Tensor
    spread: Tensor
    """The standard deviation of each input dimension."""
    relations: Tensor
    """(labels, universal relations): 1 where the label is of that relation."""

    def __init__(
        self, settings: ParserNetworkSettings, encoder: WordEncoder, vocabulary: ParserVocabulary
    ) -> None:
        super().__init__()
        self.settings, self.tuned = settings, encoder.trainable_layers
        self.register_buffer("mean", torch.zeros(encoder.width))
        self.register_buffer("spread", torch.ones(encoder.width))
        universal_labels = [strip_relation_subtype(label) for label in vocabulary.labels]
        relations = functional.one_hot(
            torch.tensor(list(map(universal_labels.index, universal_labels)))
        )
        self.register_buffer("relations", relations.float(), persistent=False)

        width = encoder.width + settings.gold_tags * settings.tag_size
        tag_count = len(vocabulary.tags)
        self.tags = nn.Embedding(1 + tag_count, settings.tag_size) if settings.gold_tags else None
        self.input_dropout = Dropout(settings.input_dropout)
        self.projection = nn.Linear(width, settings.width) if settings.project else nn.Identity()
        width = settings.width if settings.project else width
        self.root = nn.Parameter(torch.randn(width))
        context_class = AttentionContext if settings.context == "attention" else LstmContext
        self.context = context_class(width, settings)
        self.width = width = width if settings.context == "attention" else settings.width
        decoder_class = GraphDecoder if settings.decoder == "graph" else StackDecoder
        self.decoder = decoder_class(width, len(vocabulary.labels), settings)
        self.tagger = nn.Linear(width, tag_count) if tag_count and not settings.gold_tags else None

    def fit_input_statistics(self, vectors: Tensor) -> None:
        """Set the input standardization from `vectors` (words, width).

        The deviation has a floor: a nearly constant dimension may vary in other languages.
        """
        deviation = vectors.float().std(dim=0, correction=0)
        self.mean.copy_(vectors.float().mean(dim=0))
        self.spread.copy_(deviation.clamp(min=float(deviation.median()) / 2 + 1e-6))

    def encode_batch(self, batch: ParserBatch) -> ContextOutput:
        """Return the contextualized states of `batch`, with noise and dropout in training mode."""
        settings, batch_size = self.settings, len(batch.vectors)
        inputs, tags = (batch.vectors - self.mean) / self.spread, batch.tags + 1
        if self.training:
            inputs = inputs + settings.offset_noise * torch.randn_like(inputs[:, :1])
            inputs = inputs * (torch.rand_like(inputs[:, :, :1]) >= settings.word_dropout)
            tags = tags * (torch.rand_like(inputs[:, :, 0]) >= settings.tag_dropout)
        if torch.is_autocast_enabled("cuda" if inputs.is_cuda else "cpu"):
            inputs = inputs.bfloat16()
        inputs = self.input_dropout(inputs)
        if self.tags is not None:
            inputs = torch.cat([inputs, _TAG_SCALE * self.tags(tags).to(inputs.dtype)], dim=2)
        states = torch.cat([self.root.expand(batch_size, 1, -1), self.projection(inputs)], dim=1)
        context: ContextOutput = self.context(
            states, functional.pad(batch.is_word, (1, 0), value=True)
        )
        return context

    def compute_loss(
        self, context: ContextOutput, batch: ParserBatch, counts: AnnotationCounts
    ) -> Tensor:
        """Return the summed losses of `batch`, divided by `counts`.

        If `batch` is one rank's shard, `counts` is of the global batch.
        """
        scores = self.decoder.score_trees(context, batch.heads)
        arc_losses = (scores.auxiliary_loss - scores.attachments).where(batch.heads >= 0, 0)
        loss = arc_losses.sum() / counts.heads
        label_loss = _compute_cross_entropy(scores.labels, batch.labels, batch.heads > 0)
        loss = loss + label_loss / counts.labels
        if self.tagger is not None:
            tags = self.tagger(context.states[:, 1:])
            loss = loss + _compute_cross_entropy(tags, batch.tags, batch.is_word) / counts.tags
        return loss

    @torch.no_grad()
    def predict_trees(self, batch: ParserBatch, *, keep_heads: bool = False) -> Prediction:
        """Decode the best trees of `batch`. With `keep_heads`, its annotated heads are fixed."""
        context = self.encode_batch(batch)
        fixed_heads = batch.heads if keep_heads else torch.full_like(batch.heads, -1)
        heads = self.decoder.decode_trees(context, fixed_heads)
        scores = self.decoder.score_trees(context, heads)
        with torch.autocast(heads.device.type, enabled=False):
            label_probabilities = scores.labels.softmax(dim=2)
            relation_probabilities, relations = (label_probabilities @ self.relations).max(dim=2)
        labels = (label_probabilities * self.relations.T[relations]).argmax(dim=2)
        probabilities = scores.attachments.exp().where(
            fixed_heads < 0, 1
        ) * relation_probabilities.where(heads > 0, 1)
        tags = self.tagger(context.states[:, 1:]).argmax(dim=2) if self.tagger else batch.tags
        return Prediction(tags, heads, labels, probabilities)

    def initialize_from(self, pretrained: ParserNetwork) -> None:
        """Copy the weights of `pretrained`, which may have fewer tags and labels.

        A new subtype is initialized from an existing label of the same universal relation.
        """
        state = self.state_dict()
        for name, weights in pretrained.state_dict().items():
            state[name][: len(weights)] = weights
        label_weights = self.decoder.labels.weights.detach()
        old_label_count = len(pretrained.relations)
        label_weights[old_label_count:] = label_weights[
            self.relations.argmax(dim=1)[old_label_count:]
        ]


def _compute_cross_entropy(logits: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    log_likelihoods = logits.float().log_softmax(dim=2).gather(2, targets.clamp(min=0)[:, :, None])
    return -log_likelihoods[:, :, 0].where(mask & (targets >= 0), 0).sum()
