"""A modified Kneser-Ney language model, as a linear model over hashed n-grams.

Back-off weights are folded into the n-grams' values, so the log-probability of a text is the sum
over all its n-grams. A phrase's own n-grams can then be summed once, and only those that cross its
start depend on the search.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.text.special_tokens import BOS, EOS
from fewglot.translate.phrases.hashing import HashArray, HashIndex, extend_hashes

ORDER = 5
_MAX_SINGLETON_ORDER = 2
"""Longer n-grams must occur twice, or the model would contain its text."""
_MIN_UNSEEN_MASS = 1e-6


@dataclass(frozen=True)
class LanguageModel:
    """The n-grams of one language, with their prefixes and suffixes. Field names are serialized."""

    keys: HashArray
    """(n-grams,), as all fields: sorted hashes."""
    contexts: HashArray
    """The hashes without the last token."""
    suffixes: HashArray
    """The hashes without the first token."""
    log_probs: FloatArray
    """Of the last token, given the others."""

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[int]], vocabulary_size: int) -> Self:
        """Estimate the model from `sentences`, whose ids are below `vocabulary_size`."""
        padded = RaggedIds.from_lists([(*[BOS] * (ORDER - 1), *ids, EOS) for ids in sentences])
        # Every id gets a unigram, from a one-token context of padding.
        all_ids = np.arange(EOS, vocabulary_size)
        ids = np.concatenate([padded.ids, np.stack([all_ids * 0, all_ids], axis=1).ravel()])
        positions = np.flatnonzero(ids >= EOS)
        hashes = [np.zeros(len(ids), np.uint64)]
        for _ in range(ORDER):
            hashes.append(extend_hashes(np.roll(hashes[-1], 1), ids))
        levels = [
            np.unique(order_hashes[positions], True, True, True) for order_hashes in hashes[1:]
        ]
        lower_probabilities = np.full(len(positions), 1 / len(all_ids))
        chunks = []
        for order, (level_keys, firsts, inverse, raw_counts) in enumerate(levels, 1):
            counts = raw_counts if order == ORDER else np.bincount(inverse[levels[order][1]])
            is_kept = (raw_counts > 1) | (order <= _MAX_SINGLETON_ORDER)
            discounts = np.where(is_kept, _compute_discounts(counts), counts)
            contexts, suffixes = (hashes[order - 1][positions[firsts] - shift] for shift in (1, 0))
            context_ids = np.unique(contexts, return_inverse=True)[1]
            reserved = (
                np.bincount(context_ids, discounts)[context_ids] * lower_probabilities[firsts]
            )
            totals = np.bincount(context_ids, counts)[context_ids]
            probabilities = (counts - discounts + reserved) / totals
            lower_probabilities = probabilities[inverse]
            columns = level_keys, contexts, suffixes, np.log(probabilities).astype(np.float32)
            chunks.append([column[is_kept] for column in columns])
        return cls._from_chunks(chunks)

    @classmethod
    def _from_chunks(cls, chunks: Iterable[Iterable[NDArray[Any]]]) -> Self:
        columns = [np.concatenate(column) for column in zip(*chunks, strict=True)]
        rows = np.unique(columns[0], return_index=True)[1]
        return cls(*(column[rows] for column in columns))

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the fields by name. `dataclasses.asdict` would copy them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def interpolate_with(self, other: Self, weight: float) -> Self:
        """Return the linear interpolation in which `other` has `weight`, between 0 and 1."""
        union = self._from_chunks(model.get_arrays().values() for model in (self, other))
        suffix_rows, mixture = union._index.find_indices(union.suffixes), np.zeros(len(union.keys))
        for model, model_weight in (self, 1 - weight), (other, weight):
            rows, back_offs = (
                model._index.find_indices(union.keys),
                model.get_back_offs(union.contexts),
            )
            log_probs = model.log_probs[rows]
            for _ in range(1, ORDER):  # each pass settles the next order
                log_probs = np.where(rows >= 0, log_probs, back_offs + log_probs[suffix_rows])
            mixture += model_weight * np.exp(log_probs)
        return replace(union, log_probs=np.log(mixture).astype(np.float32))

    def get_back_offs(self, contexts: HashArray) -> FloatArray:
        """Return the log back-off weight of each n-gram in `contexts`. An unseen one has 0."""
        index, back_offs = self._back_offs
        return back_offs[index.find_indices(contexts)]

    def get_values(self, hashes: HashArray) -> FloatArray:
        """Return the term of each n-gram in `hashes`, in that shape. An unseen one has 0."""
        return self._padded_values[self._index.find_indices(hashes)]

    def score_phrases(self, phrases: RaggedIds) -> FloatArray:
        """Return (phrases,): the sum over the n-grams inside each of `phrases`."""
        positions, hashes = phrases.compute_positions(), np.zeros(len(phrases.ids), np.uint64)
        scores = np.zeros(len(phrases.ids), np.float32)
        for order in range(ORDER):
            hashes = extend_hashes(np.roll(hashes, 1), phrases.ids)
            scores += self.get_values(hashes) * (positions >= order)
        return np.bincount(phrases.compute_row_indices(), scores, len(phrases)).astype(np.float32)

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.keys)

    @cached_property
    def _suffix_log_probs(self) -> FloatArray:
        rows = self._index.find_indices(self.suffixes)
        return np.where(rows >= 0, self.log_probs[rows], np.float32(0))

    @cached_property
    def _back_offs(self) -> tuple[HashIndex, FloatArray]:
        """The weights that make each context's probabilities sum to 1, and a last entry of 0."""
        contexts, context_ids = np.unique(self.contexts, return_inverse=True)
        unseen, unseen_by_suffix = (
            (1 - np.bincount(context_ids, np.exp(log_probs, dtype=float))).clip(_MIN_UNSEEN_MASS)
            for log_probs in (self.log_probs, self._suffix_log_probs)
        )
        back_offs = np.where(contexts > 0, np.log(unseen / unseen_by_suffix), 0)
        return HashIndex(contexts), np.pad(back_offs, (0, 1)).astype(np.float32)

    @cached_property
    def _padded_values(self) -> FloatArray:
        """An n-gram pays its own back-off in advance, and each extension of it refunds that."""
        values = self.log_probs - self._suffix_log_probs
        values += self.get_back_offs(self.keys) - self.get_back_offs(self.contexts)
        return np.pad(values, (0, 1))


def _compute_discounts(counts: IntArray) -> FloatArray:
    """Return the discount of each of `counts`, estimated from the frequencies of counts 1 to 4."""
    frequencies = np.bincount(counts, minlength=5)[1:5] + 1
    ratio = frequencies[0] / (frequencies[0] + 2 * frequencies[1])
    classes = np.arange(1, 4)
    discounts = classes - (classes + 1) * ratio * frequencies[1:] / frequencies[:3]
    result: FloatArray = discounts.clip(0.1, classes - 0.01)[counts.clip(max=3) - 1]
    return result
