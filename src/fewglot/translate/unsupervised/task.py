"""The training task for denoising and back-translation: batching, updates and resumable state."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from fewglot.data.arrays import IntArray
from fewglot.data.batches import batch_by_tokens, batch_evenly, get_shuffled_rows, pad_sequences
from fewglot.data.ragged import RaggedIds
from fewglot.text.special_tokens import EOS
from fewglot.training.checkpoint import StateDict
from fewglot.training.encryption import decrypt_bytes, derive_key, encrypt_bytes
from fewglot.training.optimisers import build_optimisers
from fewglot.training.task import Update
from fewglot.translate.likelihood import build_likelihood_update
from fewglot.translate.model.network import TranslationBatch
from fewglot.translate.unsupervised.checks import UnsupervisedEvaluator
from fewglot.translate.unsupervised.examples import ExampleGenerator
from fewglot.translate.validation import ValidationSet


@dataclass
class _BatchStream:
    """The batches of one target language. `sources` includes `target` if it is denoised."""

    target: int
    sources: list[int]
    round_count: int = 0
    pending_batches: list[TranslationBatch] = field(default_factory=list)


class UnsupervisedTask:
    """A `Task` that back-translates for several steps at once (a round), which is much faster."""

    def __init__(
        self, example_generator: ExampleGenerator, dev: ValidationSet | None, seed: int
    ) -> None:
        self.example_generator, self.dev, self.seed = example_generator, dev, seed
        self.network, self.schedule = example_generator.network, example_generator.settings.schedule
        self.optimisers = build_optimisers(self.network, example_generator.settings.training)
        self.evaluator = UnsupervisedEvaluator(
            example_generator.languages,
            example_generator.word_by_word,
            example_generator.process_group,
        )
        languages, directions = (
            range(len(example_generator.languages)),
            list(example_generator.word_by_word),
        )
        if self.schedule.updates == "joint":
            self.streams: list[_BatchStream] = []
            for language in languages:
                sources = [source for source, target in directions if target == language]
                self.streams.append(_BatchStream(language, [language, *sources]))
        else:
            self.streams = [
                _BatchStream(language, [language])
                for language in languages
                if self.schedule.denoising
            ]
            self.streams += [_BatchStream(target, [source]) for source, target in directions]

    def iterate_updates(self, fraction: float) -> Iterator[Update]:
        """Yield one batch of each stream at `fraction` of the run, in one update or one each."""
        stream_indices = list(range(len(self.streams)))
        for group in [stream_indices] if self.schedule.updates == "joint" else zip(stream_indices):
            yield build_likelihood_update(
                self.network,
                self.optimisers,
                [self._next_batch(index, fraction) for index in group],
                self.schedule.label_smoothing,
                by_sentence=self.schedule.batch_sentences > 0,
            )

    def run_validation(self) -> dict[str, float]:
        """Return the reference-free metrics. With a dev set, its BLEU becomes the "score"."""
        metrics = self.evaluator.compute_metrics(self.network)
        if self.dev:
            metrics["round_trip"] = metrics["score"]
            metrics |= self.dev.compute_metrics(self.network)
        return metrics

    def state_dict(self) -> StateDict:
        """Return the streams' state. Pending batches are encrypted, as they are corpus text."""
        batches = json.dumps(
            [stream.pending_batches for stream in self.streams], default=Tensor.tolist
        )
        return {
            "round_counts": [stream.round_count for stream in self.streams],
            "pending_batches": encrypt_bytes(batches.encode(), self._encryption_key),
        }

    def load_state_dict(self, state: StateDict) -> None:
        """Restore the round counts and pending batches from `state`."""
        if "streams" in state:  # formats 2 to 4
            round_counts, batches = zip(*state["streams"], strict=True)
        else:
            # Without the key, as when a later release encodes differently, the round ends early.
            plaintext = decrypt_bytes(state["pending_batches"], self._encryption_key)
            batches = json.loads(plaintext) if plaintext else ((),) * len(self.streams)
            round_counts = state["round_counts"]
        for stream, round_count, pending in zip(self.streams, round_counts, batches, strict=True):
            stream.round_count = round_count
            stream.pending_batches = [
                TranslationBatch(
                    torch.as_tensor(sources), languages, torch.as_tensor(targets), target
                )
                for sources, languages, targets, target in pending
            ]

    @cached_property
    def _encryption_key(self) -> bytes:
        return derive_key(language.text.ids for language in self.example_generator.languages)

    def _next_batch(self, index: int, fraction: float) -> TranslationBatch:
        stream = self.streams[index]
        if not stream.pending_batches:
            rng = np.random.default_rng([self.seed, index, stream.round_count])
            stream.pending_batches = self._build_round(
                stream, self._next_row_indices(index), fraction, rng
            )
            stream.round_count += 1
        return stream.pending_batches.pop()

    @property
    def _batch_tokens(self) -> int:
        stream_count = len(self.streams) if self.schedule.updates == "joint" else 1
        return self.schedule.batch_tokens // stream_count

    def _next_row_indices(self, index: int) -> IntArray:
        stream = self.streams[index]
        language = self.example_generator.languages[stream.target]
        sentences_per_batch = self._batch_tokens / (len(language.text.ids) / len(language.text) + 1)
        round_size = max(
            1,
            int(self.schedule.round_steps * (self.schedule.batch_sentences or sentences_per_batch)),
        )
        start = stream.round_count * round_size
        return get_shuffled_rows(
            len(language.training_rows), start, start + round_size, self.seed + index
        )

    def _build_round(
        self, stream: _BatchStream, indices: IntArray, fraction: float, rng: Generator
    ) -> list[TranslationBatch]:
        """Return shuffled batches for the training rows at `indices`, sharded over the sources."""
        source_languages, shards = stream.sources, [indices]
        if len(source_languages) > 1:
            denoising_count = int(len(indices) * self.schedule.denoising * (1 - fraction))
            # Permuted, since the last shards are smaller if the rows do not divide evenly.
            source_languages = [stream.target, *rng.permutation(source_languages[1:]).tolist()]
            shards = [
                indices[:denoising_count],
                *np.array_split(indices[denoising_count:], len(source_languages) - 1),
            ]
        shard_pairs = [
            self.example_generator.generate_pairs(
                (source_language, stream.target), shard, fraction, rng
            )
            for source_language, shard in zip(source_languages, shards, strict=True)
        ]
        sources, targets = (RaggedIds.from_chunks(side) for side in zip(*shard_pairs, strict=True))
        shard_of_row = np.repeat(np.arange(len(shard_pairs)), [len(shard) for shard in shards])

        def build_batch(rows: IntArray) -> TranslationBatch:
            counts = np.bincount(shard_of_row[rows], minlength=len(shard_pairs)).tolist()
            return TranslationBatch(
                torch.from_numpy(pad_sequences(sources.select_rows(rows), EOS)),
                [
                    (source_language, count)
                    for source_language, count in zip(source_languages, counts, strict=True)
                    if count
                ],
                torch.from_numpy(pad_sequences(targets.select_rows(rows), EOS)),
                stream.target,
            )

        groups = self._group_by_length(np.maximum(sources.lengths, targets.lengths) + 1)
        return [build_batch(np.sort(groups[index])) for index in rng.permutation(len(groups))]

    def _group_by_length(self, lengths: IntArray) -> list[IntArray]:
        if self.schedule.batch_sentences:
            return batch_evenly(lengths, self.schedule.round_steps)
        return batch_by_tokens(lengths, self._batch_tokens)
