"""Precomputing the encoder's word vectors for a run, within the time budget."""

import logging
import math
from collections.abc import Sequence
from itertools import chain

import torch

from fewglot.errors import format_option
from fewglot.parse.model.examples import Example, get_lengths
from fewglot.parse.model.prediction import Predictor
from fewglot.runtime.progress import track_progress
from fewglot.training.budget import Budget

log = logging.getLogger(__name__)

_CHUNK_WORDS = 8_000
_MAX_TIME_FRACTION = 0.5


@torch.no_grad()
def encode_in_chunks(
    predictor: Predictor,
    datasets: Sequence[list[Example]],
    budget: Budget,
    resumed_chunk_count: int,
) -> tuple[list[list[Example]], int]:
    """Return the encoded prefix of each of `datasets`, and the number of chunks encoded.

    Each chunk takes the same fraction of every dataset. A nonzero `resumed_chunk_count` overrides
    the time `budget`. An encoder with trainable layers runs at every step instead.
    """
    chunk_count = math.ceil(get_lengths(list(chain(*datasets))).sum() / _CHUNK_WORDS)
    encoded_datasets: list[list[Example]] = [[] for _ in datasets]
    process_group = predictor.runtime.process_group
    with track_progress() as report_progress:
        for chunk_number in range(1, (resumed_chunk_count or chunk_count) + 1):
            for dataset, encoded in zip(datasets, encoded_datasets, strict=True):
                chunk = dataset[len(encoded) : math.ceil(len(dataset) * chunk_number / chunk_count)]
                is_frozen = not predictor.encoder.trainable_layers
                encoded += _encode_distributed(predictor, chunk) if is_frozen else chunk
            report_progress(chunk_number / chunk_count, "encoding")
            remaining_seconds = budget.get_remaining_seconds(_MAX_TIME_FRACTION)
            if (
                not resumed_chunk_count
                and remaining_seconds is not None
                and process_group.all_reduce_max(-remaining_seconds)[0] > 0
            ):
                break
    if chunk_number < chunk_count:
        log.warning(
            f"There was time to encode {chunk_number / chunk_count:.0%} of the sentences, and only "
            f"those are used. To use all, increase {format_option('minutes')}."
        )
    return encoded_datasets, chunk_number


def _encode_distributed(predictor: Predictor, examples: list[Example]) -> list[Example]:
    """Encode one shard of `examples` per rank, and all-reduce the vectors in host memory."""
    process_group, lengths = predictor.runtime.process_group, get_lengths(examples).tolist()
    if not examples:
        return []
    shard = slice(process_group.rank, None, process_group.world_size)
    shard_vectors = [
        example.vectors
        for example in predictor.encode_examples(examples[shard])
        if example.vectors is not None
    ]
    (is_bfloat16,) = process_group.all_reduce_max(
        any(vectors.dtype == torch.bfloat16 for vectors in shard_vectors)
    )
    all_vectors = torch.zeros(
        sum(lengths),
        predictor.encoder.width,
        dtype=torch.bfloat16 if is_bfloat16 else torch.float32,
    )
    rows = torch.split(all_vectors, lengths)
    for destination, vectors in zip(rows[shard], shard_vectors, strict=True):
        destination.copy_(vectors)
    process_group.all_reduce_tensor(all_vectors)
    return [
        example._replace(vectors=vectors) for example, vectors in zip(examples, rows, strict=True)
    ]
