"""The token embeddings and output projection of one language."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.settings import TranslatorNetworkSettings


class TiedEmbedding(nn.Module):
    """Tied embeddings: one matrix, `words`, for the encoder, the decoder and the output layer.

    The attribute names are serialized as weight names.
    """

    def __init__(self, vocabulary_size: int, settings: TranslatorNetworkSettings) -> None:
        super().__init__()
        width = settings.embedding_width
        self.words = nn.Parameter(torch.randn(vocabulary_size, width) * width**-0.5)
        self.bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.tag = nn.Parameter(torch.randn(width) * 0.3)
        """The language embedding, which tells a shared decoder the target language."""
        self.scale = settings.embedding_scale

    @property
    def output_weights(self) -> Tensor:
        """The output projection, (vocabulary size, output width)."""
        return self.words

    def embed_source(self, ids: Tensor) -> Tensor:
        """Return the encoder inputs, (..., embedding width), for `ids`."""
        return self._embed_ids(ids)

    def embed_target(self, ids: Tensor) -> Tensor:
        """Return the decoder inputs, (..., embedding width), for `ids`."""
        return self._embed_ids(ids) + self.tag

    def _embed_ids(self, ids: Tensor) -> Tensor:
        # A dense gradient would cost a pass over the whole matrix for every batch on a CPU.
        return functional.embedding(ids, self.words, sparse=ids.is_cpu) * self.scale


class FrozenEmbedding(TiedEmbedding):
    """Frozen encoder embeddings, with separate trainable decoder embeddings and output layer."""

    vectors: Tensor

    def __init__(self, vocabulary_size: int, settings: TranslatorNetworkSettings) -> None:
        super().__init__(vocabulary_size, settings)
        self.register_buffer("vectors", self.words.detach().clone())
        self.symbols = nn.Parameter(self.vectors[:FIRST_WORD_ID].clone())
        """The trainable encoder embeddings of special tokens, placeholders and links."""
        width = settings.output_width
        self.softmax = nn.Parameter(torch.randn(vocabulary_size, width) * width**-0.5)
        """The untied output projection."""

    @property
    def output_weights(self) -> Tensor:
        return self.softmax

    def embed_source(self, ids: Tensor) -> Tensor:
        symbol_embeddings = functional.embedding(ids.clamp(max=FIRST_WORD_ID - 1), self.symbols)
        return (
            torch.where(ids[..., None] < FIRST_WORD_ID, symbol_embeddings, self.vectors[ids])
            * self.scale
        )
