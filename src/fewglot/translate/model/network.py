"""The multilingual encoder-decoder: embeddings per language, one encoder, one or more decoders."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fewglot.nn.gru import GruDecoder, GruEncoder
from fewglot.nn.interfaces import DecoderState
from fewglot.nn.loss import compute_linear_cross_entropy
from fewglot.nn.rnnsearch import RnnSearchDecoder
from fewglot.nn.transformer import TransformerDecoder, TransformerEncoder
from fewglot.text.special_tokens import BOS, EOS, PAD
from fewglot.translate.model.embeddings import FrozenEmbedding, TiedEmbedding
from fewglot.translate.settings import TranslatorNetworkSettings

_ARCHITECTURE_NAMES = {"transformer": "Transformer", "gru": "GRU", "rnnsearch": "RNNSearch"}


class TranslationBatch(NamedTuple):
    """Examples with one target language, on the CPU. Each row ends in EOS, followed by PAD."""

    sources: Tensor
    """(sentences, source length): ids in the language of each row."""
    source_languages: Sequence[Sequence[int]]
    """The run-length encoding of the rows' languages: (language index, row count)."""
    targets: Tensor
    """(sentences, target length)"""
    target_language: int

    def select_rows(self, rows: slice) -> TranslationBatch:
        """Return the batch of the examples in `rows`."""
        languages = np.repeat(*np.transpose(self.source_languages))[rows].tolist()
        runs = [(language, len(list(run))) for language, run in groupby(languages)]
        return TranslationBatch(self.sources[rows], runs, self.targets[rows], self.target_language)


class TranslationNetwork(nn.Module):
    """A Transformer, GRU or RNNSearch network, with one of `vocabulary_sizes` per language."""

    def __init__(
        self, settings: TranslatorNetworkSettings, vocabulary_sizes: Sequence[int]
    ) -> None:
        super().__init__()
        self.settings = settings
        embedding_class = FrozenEmbedding if settings.frozen_vectors else TiedEmbedding
        self.embeddings: list[TiedEmbedding] = [
            embedding_class(vocabulary_size, settings) for vocabulary_size in vocabulary_sizes
        ]
        self.encoder = _build_encoder(settings)
        decoder_count = 1 if settings.decoders == "shared" else len(vocabulary_sizes)
        self.decoders = [_build_decoder(settings) for _ in range(decoder_count)]
        # The plain lists keep their element types. These two register the serialized names.
        self.table, self.decoder = nn.ModuleList(self.embeddings), nn.ModuleList(self.decoders)

    @property
    def device(self) -> torch.device:
        return self.embeddings[0].words.device

    @property
    def description(self) -> str:
        """The architecture and parameter count, for the log."""
        settings = self.settings
        parameter_count = sum(parameter.numel() for parameter in self.parameters())
        return (
            f"{_ARCHITECTURE_NAMES[settings.architecture]} of "
            f"{settings.encoder_layers}+{settings.decoder_layers} layers, "
            f"width {settings.width}, {parameter_count:,} weights"
        )

    def compute_loss(self, batch: TranslationBatch, label_smoothing: float) -> Tensor:
        """Return the cross-entropy with `label_smoothing`, summed over the targets of `batch`."""
        embedding = self.embeddings[batch.target_language]
        targets = self._copy_to_device(batch.targets)
        states, token_indices = self._compute_decoder_states(batch)
        gold_ids = targets.flatten()[token_indices]
        return compute_linear_cross_entropy(
            states, embedding.output_weights, embedding.bias, gold_ids, label_smoothing
        )

    def compute_log_probs(
        self,
        batch: TranslationBatch,
        candidate_ids: Tensor,
        temperature: float,
        source_indices: Tensor | None = None,
    ) -> Tensor:
        """Return the log-probabilities of `candidate_ids` under teacher forcing on `batch`.

        `candidate_ids` and the result are (targets, length, candidates); padding gets 0. The
        distribution is the one that sampling uses at `temperature`. `source_indices` gives the
        source row of each target, so that targets can share an encoded source.
        """
        states, token_indices = self._compute_decoder_states(batch, source_indices)
        is_first_step = token_indices % candidate_ids.shape[1] == 0
        logits = _compute_logits(
            self.embeddings[batch.target_language], states, is_first_step
        ).float()
        flat_ids = candidate_ids.flatten(0, 1)
        log_probs = (logits / temperature).log_softmax(dim=1).gather(1, flat_ids[token_indices])
        padded = log_probs.new_zeros(flat_ids.shape).index_copy(0, token_indices, log_probs)
        return padded.view_as(candidate_ids)

    def start_decoding(
        self, sources: Tensor, source_language: int, target_language: int
    ) -> NetworkSearchState:
        """Encode `sources`, (sentences, length) on the CPU, and return the initial search state.

        `source_language` and `target_language` are language indices.
        """
        state = self._build_decoder_state(
            sources, [(source_language, len(sources))], target_language
        )
        return NetworkSearchState(self.embeddings[target_language], state)

    @contextmanager
    def use_inference_mode(self) -> Iterator[None]:
        """Disable dropout and gradients, and restore the training mode on exit."""
        was_training = self.training
        try:
            with torch.inference_mode():
                self.eval()
                yield
        finally:
            self.train(was_training)

    def _compute_decoder_states(
        self, batch: TranslationBatch, source_indices: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the non-padding states, (tokens, width), and their flattened target indices."""
        embedding = self.embeddings[batch.target_language]
        state = self._build_decoder_state(
            batch.sources, batch.source_languages, batch.target_language
        )
        if source_indices is not None:
            state.select_rows(source_indices, same_sources=False)
        inputs = functional.pad(self._copy_to_device(batch.targets)[:, :-1], (1, 0), value=BOS)
        token_indices = self._copy_to_device((batch.targets.flatten() != PAD).nonzero()[:, 0])
        states = state.decode_steps(embedding.embed_target(inputs)).flatten(0, 1)
        return states.index_select(0, token_indices), token_indices

    def _build_decoder_state(
        self, sources: Tensor, languages: Sequence[Sequence[int]], target_language: int
    ) -> DecoderState:
        groups = torch.split(
            self._copy_to_device(sources), [row_count for _, row_count in languages]
        )
        parts = zip(languages, groups, strict=True)
        inputs = torch.cat(
            [self.embeddings[language].embed_source(ids) for (language, _), ids in parts]
        )
        decoder = self.decoders[target_language % len(self.decoders)]
        return decoder.start_decoding(self.encoder(inputs, sources != PAD))

    def _copy_to_device(self, ids: Tensor) -> Tensor:
        """A blocking copy would wait for all queued GPU work."""
        return ids.to(self.device, non_blocking=True)


@dataclass
class NetworkSearchState:
    """The incremental decoding state that greedy search, sampling and beam search advance."""

    embedding: TiedEmbedding
    state: DecoderState
    """The decoder's key-value cache or recurrent state."""
    has_started: bool = False

    def decode_step(self, tokens: Tensor) -> Tensor:
        """Consume `tokens`, (rows,), and return the next logits, (rows, vocabulary size)."""
        states = self.state.decode_steps(self.embedding.embed_target(tokens[:, None]))
        is_first_step = torch.full_like(tokens, not self.has_started, dtype=torch.bool)
        self.has_started = True
        return _compute_logits(self.embedding, states[:, 0], is_first_step)

    def select_rows(self, rows: Tensor, same_sources: bool = False) -> None:
        """Keep and reorder `rows`. `same_sources` means that the source rows are unchanged."""
        self.state.select_rows(rows, same_sources)


def _compute_logits(embedding: TiedEmbedding, states: Tensor, is_first_step: Tensor) -> Tensor:
    """Return logits, (rows, vocabulary size), with PAD, BOS and a first-step EOS masked."""
    logits = functional.linear(states, embedding.output_weights, embedding.bias)
    logits[:, :EOS] = -torch.inf
    logits[:, EOS].masked_fill_(is_first_step, -torch.inf)
    return logits


def _build_encoder(settings: TranslatorNetworkSettings) -> TransformerEncoder | GruEncoder:
    if settings.architecture != "transformer":
        sum_directions = settings.architecture == "gru"
        return GruEncoder(
            settings.embedding_width,
            settings.width,
            settings.encoder_layers,
            settings.dropout,
            sum_directions,
        )
    return TransformerEncoder(
        settings.width, settings.heads, settings.hidden, settings.encoder_layers, settings.dropout
    )


def _build_decoder(
    settings: TranslatorNetworkSettings,
) -> TransformerDecoder | GruDecoder | RnnSearchDecoder:
    if settings.architecture == "rnnsearch":
        return RnnSearchDecoder(
            settings.embedding_width, settings.width, 2 * settings.width, settings.dropout
        )
    if settings.architecture == "gru":
        return GruDecoder(
            settings.embedding_width, settings.width, settings.decoder_layers, settings.dropout
        )
    return TransformerDecoder(
        settings.width, settings.heads, settings.hidden, settings.decoder_layers, settings.dropout
    )
