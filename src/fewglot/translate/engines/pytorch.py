"""The PyTorch engine: greedy or beam search in batches of similar length."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from fewglot import search
from fewglot.data.arrays import IntArray
from fewglot.data.batches import batch_by_tokens, pad_sequences, unpad_sequences
from fewglot.data.ragged import RaggedIds
from fewglot.runtime.device import Runtime
from fewglot.runtime.process_group import ProcessGroup
from fewglot.text.special_tokens import EOS
from fewglot.translate.codecs.tokens import (
    DirectionIndices,
    compute_max_output_lengths,
    remove_links,
)
from fewglot.translate.engines.base import ScoredHypothesis, SearchRequest
from fewglot.translate.model.network import TranslationNetwork

_CPU_BATCH_TOKENS = 12_000
_GPU_BATCH_TOKENS = 200_000


def generate_translations(
    network: TranslationNetwork,
    sources: RaggedIds,
    source_language: int,
    target_language: int,
    beam_size: int = 1,
    length_ratio: float = 1,
) -> RaggedIds:
    """Return the translations of `sources` by `network`, in the same order.

    `source_language` and `target_language` are language indices. A `beam_size` of 1 is greedy
    search. `length_ratio` is the expected number of output tokens per source token.
    """
    if not len(sources):
        return sources
    outputs, batches = [], []
    with network.use_inference_mode():
        for rows, state, max_lengths in _start_batches(
            network, sources, (source_language, target_language), beam_size, length_ratio
        ):
            if beam_size == 1:
                tokens = search.greedy_search(state, max_lengths)
            else:
                tokens = search.beam_search(state, max_lengths, beam_size).tokens
            outputs.append(unpad_sequences(tokens.numpy(force=True)))
            batches.append(rows)
    return RaggedIds.from_chunks(outputs).select_rows(np.argsort(np.concatenate(batches)))


def _start_batches(
    network: TranslationNetwork,
    sources: RaggedIds,
    direction: DirectionIndices,
    beam_size: int,
    length_ratio: float,
) -> Iterator[tuple[IntArray, search.SearchState, torch.Tensor]]:
    """Yield each batch's rows of `sources`, its decoding state and its output length limits."""
    sources, device = remove_links(sources), network.device
    max_tokens = _CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS
    # The added length accounts for each row's logits, which short sentences also need.
    for rows in batch_by_tokens(sources.lengths + 8, max_tokens // beam_size):
        batch = sources.select_rows(rows)
        max_lengths = compute_max_output_lengths(batch.lengths, length_ratio)
        state = network.start_decoding(torch.from_numpy(pad_sequences(batch, EOS)), *direction)
        yield rows, state, torch.as_tensor(max_lengths, device=device)


def translate_distributed(
    process_group: ProcessGroup,
    translate: Callable[[RaggedIds], Iterable[list[int]]],
    sources: RaggedIds,
) -> RaggedIds:
    """Apply `translate` to one shard of `sources` per rank of `process_group`.

    An all-reduce gathers the shards, so every rank returns all translations.
    """
    shard_rows = np.argsort(sources.lengths, kind="stable")[
        process_group.rank :: process_group.world_size
    ]
    outputs = RaggedIds.from_lists(list(translate(sources.select_rows(shard_rows))))
    (max_length,) = process_group.all_reduce_max(int(outputs.lengths.max(initial=0)))
    padded = np.zeros((len(sources), int(max_length)), np.int32)  # 0 is PAD
    padded[shard_rows[outputs.compute_row_indices()], outputs.compute_positions()] = outputs.ids
    process_group.all_reduce_tensor(torch.from_numpy(padded))
    return unpad_sequences(padded)


def generate_distributed(
    process_group: ProcessGroup,
    network: TranslationNetwork,
    sources: RaggedIds,
    source: int,
    target: int,
) -> RaggedIds:
    """Return the greedy translations of `sources` by `network`, sharded over `process_group`.

    `source` and `target` are language indices.
    """
    return translate_distributed(
        process_group, lambda shard: generate_translations(network, shard, source, target), sources
    )


@dataclass(frozen=True)
class TorchEngine:
    """An `Engine` that runs `network` in the precision of `runtime`."""

    network: TranslationNetwork
    runtime: Runtime

    def translate_ids(
        self, request: SearchRequest, sources: RaggedIds, length_ratio: float
    ) -> RaggedIds:
        with self.runtime.autocast():
            return generate_translations(
                self.network, sources, *request.direction, request.beam_size, length_ratio
            )

    def list_hypotheses(
        self, request: SearchRequest, sources: RaggedIds, length_ratio: float
    ) -> list[list[ScoredHypothesis]]:
        n_best_lists: list[list[ScoredHypothesis]] = [[] for _ in range(len(sources))]

        def add_hypothesis(rows: IntArray, index: int, ids: list[int], score: float) -> None:
            n_best_lists[rows[index]].append(ScoredHypothesis(ids, score))

        with self.runtime.autocast(), self.network.use_inference_mode():
            for rows, state, max_lengths in _start_batches(
                self.network, sources, request.direction, request.beam_size, length_ratio
            ):
                on_finish = partial(add_hypothesis, rows)
                search.beam_search(state, max_lengths, request.beam_size, on_finish=on_finish)
        return n_best_lists

    def score_pairs(
        self, direction: DirectionIndices, sources: RaggedIds, targets: RaggedIds
    ) -> list[list[float]]:
        scores: list[list[float]] = [[] for _ in range(len(sources))]
        with self.runtime.autocast(), self.network.use_inference_mode():
            for rows, state, max_lengths in _start_batches(self.network, sources, direction, 1, 1):
                batch = targets.select_rows(rows)
                tokens = torch.as_tensor(pad_sequences(batch, EOS), device=max_lengths.device)
                log_probs = search.score_sequences(state, tokens).tolist()
                for row, values, length in zip(rows, log_probs, batch.lengths, strict=True):
                    scores[row] = values[: length + 1]
        return scores
