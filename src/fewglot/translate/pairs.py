"""Encoding and batching of parallel sentence pairs."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from fewglot.data.arrays import IntArray
from fewglot.data.batches import batch_by_tokens, batch_evenly, get_shuffled_rows, pad_sequences
from fewglot.data.bitext import Bitext
from fewglot.data.ragged import RaggedIds
from fewglot.data.spool import SentenceSpool, build_memory_map
from fewglot.errors import UserError
from fewglot.text.special_tokens import EOS
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.codecs.tokens import (
    FIRST_LINK_ID,
    PLACEHOLDERS_PER_KIND,
    DirectionIndices,
    Token,
    remove_links,
)
from fewglot.translate.model.network import TranslationBatch

log = logging.getLogger(__name__)

_IN_ORDER_PROBABILITY = 0.6
_CHUNK_SIZE = 5_000
_BATCHES_PER_ROUND = 40
"""The pairs of this many batches are sorted by length together, to reduce padding."""


class EncodedPairs(NamedTuple):
    """Parallel rows of token ids. In a pair, equal placeholder ids refer to the same item."""

    sources: RaggedIds
    targets: RaggedIds

    @classmethod
    def from_lists(cls, pairs: Sequence[tuple[list[int], list[int]]]) -> EncodedPairs:
        """Build the rows from `pairs` of (source ids, target ids)."""
        return cls(
            RaggedIds.from_lists([source for source, _ in pairs]),
            RaggedIds.from_lists([target for _, target in pairs]),
        )

    def swap_sides(self) -> EncodedPairs:
        """Return the pairs of the reverse direction."""
        return EncodedPairs(self.targets, self.sources)

    def select_rows(self, rows: IntArray) -> EncodedPairs:
        """Return the pairs at the indices `rows`."""
        return EncodedPairs(self.sources.select_rows(rows), self.targets.select_rows(rows))

    def select_shard(self, rows: slice) -> EncodedPairs:
        """Return the pairs in the slice `rows`."""
        return self.select_rows(np.arange(len(self.sources))[rows])

    def to_batch(self, direction: DirectionIndices) -> TranslationBatch:
        """Return the pairs as one padded batch for the language indices `direction`."""
        sides = remove_links(self.sources), self.targets
        sources, targets = (torch.from_numpy(pad_sequences(side, EOS)) for side in sides)
        return TranslationBatch(sources, [(direction[0], len(sources))], targets, direction[1])


def encode_pairs(
    bitext: Bitext, codecs: Mapping[str, TextCodec], max_length: int, required: bool = True
) -> EncodedPairs:
    """Return the pairs of `bitext`, encoded by `codecs` and memory-mapped.

    Pairs with over `max_length` tokens on a side or with an unknown character are dropped and
    logged. If `required` and none is left, raise `UserError`.
    """
    source_codec, target_codec = (codecs[language] for language in bitext.languages)
    text_pairs, rng = bitext.iterate_sentence_pairs(), np.random.default_rng(0)
    drop_counts, spools = Counter[str](), (SentenceSpool(), SentenceSpool())
    while chunk := list(islice(text_pairs, _CHUNK_SIZE)):
        usable_pairs = []
        for pair in chunk:
            source_ids, target_ids = align_placeholders(
                *source_codec.tokenize_pair(*pair, target_codec),
                sample_placeholder_numbers(rng),
                source_codec.orthography.fold_case,
            )
            has_unknown_id = source_codec.contains_unknown_id(source_ids)
            has_unknown_id |= target_codec.contains_unknown_id(target_ids)
            if max(len(source_ids), len(target_ids)) > max_length:
                drop_counts[f"over {max_length} tokens on a side. Give one sentence per line"] += 1
            elif has_unknown_id:
                drop_counts["a character that the model has never seen"] += 1
            elif source_ids and target_ids:
                usable_pairs.append((source_ids, target_ids))
        for spool, side in zip(spools, EncodedPairs.from_lists(usable_pairs), strict=True):
            spool.append_chunk(side)
    name, usable_count = "-".join(bitext.languages), spools[0].sentence_count
    for reason, count in drop_counts.items():
        total_count = usable_count + drop_counts.total()
        log.warning(f"{name}: dropped {count:,} of {total_count:,} pairs, which have {reason}.")
    if required and not usable_count:
        raise UserError(
            f"{bitext.name}: no pair is left to train on.",
            code="no_usable_pairs",
            parameter="pairs",
        )
    log.info(f"{name}: {usable_count:,} pairs to train on")
    return EncodedPairs(*map(build_memory_map, spools))


def sample_placeholder_numbers(rng: Generator) -> list[int]:
    """Return the placeholder indices for one pair: usually in order, as at inference time.

    Sometimes `rng` permutes them, because otherwise the high indices would never be trained.
    """
    if rng.random() < _IN_ORDER_PROBABILITY:
        return list(range(PLACEHOLDERS_PER_KIND))
    return rng.permutation(PLACEHOLDERS_PER_KIND).tolist()


def align_placeholders(
    source_tokens: list[Token],
    target_tokens: list[Token],
    placeholder_numbers: list[int],
    fold_case: Callable[[str], str] = str.lower,
) -> tuple[list[int], list[int]]:
    """Return the ids of `source_tokens` and `target_tokens`, with one id per matched placeholder.

    Placeholders are matched by their text under `fold_case`, then in order, and unmatched ones are
    dropped. The matches take their indices from `placeholder_numbers`.
    """
    unmatched = [j for j, token in enumerate(target_tokens) if token.id < FIRST_LINK_ID]
    source_positions = [i for i, token in enumerate(source_tokens) if token.id < FIRST_LINK_ID]
    matches: dict[int, int] = {}
    for i in source_positions:
        if candidates := [
            j
            for j in unmatched
            if fold_case(target_tokens[j].text) == fold_case(source_tokens[i].text)
        ]:
            matches[i] = unmatched.pop(unmatched.index(candidates[0]))
    matches |= zip([i for i in source_positions if i not in matches], unmatched, strict=False)
    source_ids = {
        position: source_tokens[position].id + placeholder_numbers[rank % PLACEHOLDERS_PER_KIND]
        for rank, position in enumerate(sorted(matches))
    }
    target_ids = {matches[position]: token_id for position, token_id in source_ids.items()}
    return _convert_to_ids(source_tokens, source_ids), _convert_to_ids(target_tokens, target_ids)


def _convert_to_ids(tokens: list[Token], placeholder_ids: dict[int, int]) -> list[int]:
    """Return the ids of `tokens`, dropping placeholders at positions not in `placeholder_ids`."""
    return [
        placeholder_ids.get(position, token.id)
        for position, token in enumerate(tokens)
        if token.id >= FIRST_LINK_ID or position in placeholder_ids
    ]


@dataclass
class PairBatchIterator:
    """An endless, resumable sequence of shuffled, length-bucketed batches of `pairs`."""

    pairs: EncodedPairs
    seed: int
    batch_tokens: int = 0
    """The batch size in tokens, including padding."""
    batch_sentences: int = 0
    """If above 0, the batch size in sentences, which replaces `batch_tokens`."""
    consumed_count: int = 0
    """The number of batches returned so far. It is the only state that a checkpoint needs."""
    _generated_count: int = 0
    _round_count: int = 0
    _pending_batches: list[IntArray] = field(default_factory=list)

    def next_batch(self) -> EncodedPairs:
        """Return the batch with index `consumed_count`, and increment that count."""
        while self._generated_count <= self.consumed_count:
            self._pending_batches = self._build_round()
            self._generated_count += len(self._pending_batches)
            self._round_count += 1
        rows = self._pending_batches[self.consumed_count - self._generated_count]
        self.consumed_count += 1
        return self.pairs.select_rows(rows)

    def _build_round(self) -> list[IntArray]:
        """Return the row indices of each batch of the next round, in shuffled order."""
        source_lengths, target_lengths = (side.lengths for side in self.pairs)
        batch_size = (
            self.batch_sentences
            or self.batch_tokens * len(target_lengths) // len(self.pairs.targets.ids) + 1
        )
        batch_count = max(1, min(_BATCHES_PER_ROUND, len(target_lengths) // batch_size))
        row_count, start = batch_count * batch_size, self._round_count * batch_count * batch_size
        rows = get_shuffled_rows(len(target_lengths), start, start + row_count, self.seed)
        lengths = np.maximum(source_lengths[rows], target_lengths[rows]) + 1
        groups = (
            batch_evenly(lengths, batch_count)
            if self.batch_sentences
            else batch_by_tokens(lengths, self.batch_tokens)
        )
        order = np.random.default_rng([self.seed, self._round_count]).permutation(len(groups))
        return [rows[groups[index]] for index in order]
