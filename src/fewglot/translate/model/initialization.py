"""Weight initialization that makes a new network approximate word-by-word translation.

From random weights, a network spends much of a short run learning to attend to the matching source
position and to copy its embedding.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fewglot.data.vectors import WordVectors, normalize_rows
from fewglot.nn.gru import GruDecoder, GruEncoder
from fewglot.nn.positions import compute_position_width
from fewglot.nn.transformer import Attention, TransformerDecoder
from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.model.embeddings import FrozenEmbedding
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.settings import TranslatorNetworkSettings

_COPY_GAIN = 0.7
_UNIFORM_RANGE = 0.1


@torch.no_grad()
def initialize_network(
    network: TranslationNetwork, vectors: Sequence[WordVectors], settings: TranslatorNetworkSettings
) -> None:
    """Initialize `network` in place from the aligned `vectors` of each language.

    With `settings.informed_start`, the encoder and decoders also start close to copying.
    """
    position_width = (
        compute_position_width(settings.width, settings.heads)
        if settings.architecture == "transformer"
        else 0
    )
    if not settings.informed_start:
        for weights in network.parameters():
            if weights.dim() > 1 or settings.architecture != "transformer":
                weights.uniform_(-_UNIFORM_RANGE, _UNIFORM_RANGE)
    initial_embeddings = _build_initial_embeddings(
        vectors, network.embeddings[0].words[:FIRST_WORD_ID, position_width:]
    )
    for embedding, initial, word_vectors in zip(
        network.embeddings, initial_embeddings, vectors, strict=True
    ):
        rows = functional.pad(initial, (position_width, 0))
        if isinstance(embedding, FrozenEmbedding):
            embedding.vectors.copy_(rows)
            embedding.symbols.copy_(rows[:FIRST_WORD_ID])
        if settings.informed_start or not settings.frozen_vectors:
            embedding.words.copy_(rows)
        if settings.informed_start:
            embedding.output_weights[:, : rows.shape[1]] = rows[:, : settings.output_width]
            embedding.tag[:position_width] = 0
            log_counts = torch.tensor(word_vectors.vocabulary.counts).log()
            embedding.bias[FIRST_WORD_ID:] = log_counts - log_counts.max()
    if settings.informed_start:
        if isinstance(network.encoder, GruEncoder):
            _initialize_gru_as_identity(network.encoder)
        for decoder in network.decoders:
            if isinstance(decoder, TransformerDecoder):
                _initialize_copy_attention(decoder, position_width)
            elif isinstance(decoder, GruDecoder):
                decoder.combine.weight.diagonal().fill_(1)  # outputs the attention context
            else:
                for half in decoder.readout.weight[:, -2 * settings.width :].chunk(2, dim=1):
                    half.diagonal().fill_(_COPY_GAIN)


def _build_initial_embeddings(
    vectors: Sequence[WordVectors], symbol_embeddings: Tensor
) -> list[Tensor]:
    """Return cross-lingual embeddings, (vocabulary size, width), for each of `vectors`.

    The word rows are projected onto the shared principal axes and follow `symbol_embeddings`.
    """
    width = symbol_embeddings.shape[1]
    scatter_matrix = sum(word_vectors.matrix.T @ word_vectors.matrix for word_vectors in vectors)
    axes = np.linalg.eigh(scatter_matrix).eigenvectors[:, ::-1][:, :width]
    # A random rotation spreads the principal axes over all attention heads.
    rotation = torch.linalg.qr(torch.randn(width, width)).Q[: axes.shape[1]]
    projected = (
        torch.from_numpy(normalize_rows(word_vectors.matrix @ axes)) for word_vectors in vectors
    )
    return [torch.cat([symbol_embeddings, rows @ rotation]) for rows in projected]


def _initialize_gru_as_identity(encoder: GruEncoder) -> None:
    """Make each state of `encoder` approximate the embedding at its position."""
    for name, weights in encoder.gru.named_parameters():
        _reset_gate, update_gate, candidate = weights.chunk(3)
        if name.startswith("weight_ih"):
            candidate.diagonal().fill_(_COPY_GAIN)
        elif name.startswith("bias_ih"):
            update_gate.fill_(-1)


def _initialize_copy_attention(decoder: TransformerDecoder, position_width: int) -> None:
    """Make the cross-attention of `decoder` copy the embedding at the same source position."""
    decoder.norm.weight.fill_(0.5)  # keeps the untrained output distribution flat
    for attention in decoder.get_cross_attentions():
        _initialize_local_attention(attention, position_width)
        for linear in (attention.value, attention.output):
            linear.weight.diagonal()[position_width:] += _COPY_GAIN


def _initialize_local_attention(attention: Attention, position_width: int) -> None:
    """Add the position encoding to each head's queries and keys, so that near positions match."""
    for linear in (attention.query, attention.key):
        position_rows = linear.weight.view(attention.head_count, -1, linear.in_features)[
            :, :position_width
        ]
        position_rows.mul_(0.3).diagonal(dim1=1, dim2=2).add_(1)
