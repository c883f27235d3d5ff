"""The CTranslate2 engine: beam search in int8, with one batch per CPU core."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import ctranslate2
import numpy as np

from fewglot.data.batches import batch_by_tokens
from fewglot.data.ragged import RaggedIds
from fewglot.translate.codecs.tokens import (
    DirectionIndices,
    compute_max_output_lengths,
    remove_links,
)
from fewglot.translate.engines.base import ScoredHypothesis, SearchRequest
from fewglot.translate.engines.ctranslate.files import build_model_files
from fewglot.translate.engines.ctranslate.layout import build_variables
from fewglot.translate.engines.ctranslate.shortlist import build_shortlist_file
from fewglot.translate.model.saved import SavedNetwork

_MAX_BATCH_TOKENS = 1_200
"""Source tokens times the beam size. A larger batch exceeds the CPU cache and is slower."""
_PRECISION = "int8"
_SHORT_KERNEL_LENGTH = 15
"""Shorter sentences have their own kernels in oneDNN, so padding would change their rounding."""
_LENGTH_LIMIT_MULTIPLE = 64
"""A batch has one length limit. Rounding it up keeps each output independent of its batch."""


class CTranslateEngine:
    """An `Engine` that converts `saved_network` to a CTranslate2 model per direction on demand."""

    def __init__(self, saved_network: SavedNetwork) -> None:
        self._saved_network = saved_network
        self._models: dict[tuple[DirectionIndices, bool, int], Any] = {}
        """Keyed by (direction, uses shortlist, process id): their threads do not survive a fork."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._saved_network,)

    def translate_ids(
        self, request: SearchRequest, sources: RaggedIds, length_ratio: float
    ) -> Iterator[list[int]]:
        return (best.ids for (best,) in self._search(request, sources, length_ratio, 1))

    def list_hypotheses(
        self, request: SearchRequest, sources: RaggedIds, length_ratio: float
    ) -> Iterator[list[ScoredHypothesis]]:
        return self._search(request, sources, length_ratio, request.beam_size)

    def score_pairs(
        self, direction: DirectionIndices, sources: RaggedIds, targets: RaggedIds
    ) -> list[list[float]]:
        model = self._get_model(SearchRequest(direction, 1))
        # One pair per batch: padding would change the rounding, and with it the scores.
        results = [
            model.score_batch([list(map(str, source))], [list(map(str, target))], asynchronous=True)
            for source, target in zip(remove_links(sources), targets, strict=True)
        ]
        return [pending.result().log_probs for (pending,) in results]

    def _search(
        self, request: SearchRequest, sources: RaggedIds, length_ratio: float, n_best: int
    ) -> Iterator[list[ScoredHypothesis]]:
        sources, model = remove_links(sources), self._get_model(request)
        tokens = [list(map(str, ids)) for ids in sources]
        max_lengths = compute_max_output_lengths(sources.lengths, length_ratio)
        rounded_lengths = -(-max_lengths // _LENGTH_LIMIT_MULTIPLE) * _LENGTH_LIMIT_MULTIPLE
        pending: dict[int, Any] = {}
        # A bucket encodes the rounded length limit and, in its lowest bit, the kernel.
        buckets = 2 * rounded_lengths + (sources.lengths >= _SHORT_KERNEL_LENGTH)
        for bucket in sorted(set(buckets.tolist()), reverse=True):
            bucket_rows = np.flatnonzero(buckets == bucket)
            for batch in batch_by_tokens(
                sources.lengths[bucket_rows] + 1, _MAX_BATCH_TOKENS // request.beam_size
            ):
                rows = bucket_rows[batch].tolist()
                results = model.translate_batch(
                    [tokens[row] for row in rows],
                    beam_size=request.beam_size,
                    num_hypotheses=n_best,
                    return_scores=n_best > 1,
                    max_decoding_length=bucket // 2,
                    use_vmap=request.uses_shortlist,
                    asynchronous=True,
                )
                pending.update(zip(rows, results, strict=True))
        return (
            _convert_result(pending.pop(row).result(), max_length)
            for row, max_length in enumerate(max_lengths.tolist())
        )

    def _get_model(self, request: SearchRequest) -> Any:
        (source, target), saved_network = request.direction, self._saved_network
        if (key := (request.direction, request.uses_shortlist, os.getpid())) not in self._models:
            source_tokens, target_tokens = (
                list(map(str, range(saved_network.vocabulary_sizes[i]))) for i in request.direction
            )
            files = build_model_files(
                build_variables(saved_network, [source], target), source_tokens, target_tokens
            )
            if request.uses_shortlist:
                files |= build_shortlist_file(
                    saved_network, [source], target, source_tokens, target_tokens
                )
            self._models[key] = load_model(files, _PRECISION)
        return self._models[key]


def load_model(files: dict[str, bytes], precision: str) -> Any:
    """Return a `ctranslate2.Translator` for the in-memory `files`, computing in `precision`.

    It is constructed in a worker thread, because the constructor limits the calling thread to one
    core, which would also affect PyTorch.
    """
    # CTranslate2 uses AVX-512 only on request. Before Ice Lake, it lowers the clock frequency.
    if "AVX512_ICL" in np.show_config("dicts").get("SIMD Extensions", {}).get("found", ()):
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")
    options = {"inter_threads": _count_cores(), "intra_threads": 1, "max_queued_batches": -1}
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(
            ctranslate2.Translator, "fewglot", files=dict(files), compute_type=precision, **options
        ).result()


def _convert_result(result: Any, max_length: int) -> list[ScoredHypothesis]:
    """Return the hypotheses of `result`, cut to `max_length`. A score not requested is 0."""
    return [
        ScoredHypothesis(list(map(int, tokens[:max_length])), score)
        for tokens, score in zip(result.hypotheses, result.scores or [0.0], strict=True)
    ]


def _count_cores() -> int:
    """Return the number of threads that PyTorch would be allowed to use."""
    if (thread_count := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(thread_count):
        return int(thread_count)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
