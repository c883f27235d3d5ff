"""Phrase-based beam search over all sentences of a batch at once.

Stack `t` holds each sentence's hypotheses that cover `t` source tokens. It is filled in three
stages of rising cost: the best spans to translate next, the best options for those spans, and the
language model. Every stage treats a sentence apart from the others, so batches change no output.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.text.special_tokens import BOS, EOS
from fewglot.translate.engines.base import ScoredHypothesis
from fewglot.translate.phrases.hashing import MULTIPLIER, HashArray, extend_hashes, hash_spans
from fewglot.translate.phrases.language_model import ORDER
from fewglot.translate.phrases.model import PhraseModel
from fewglot.translate.phrases.options import (
    OPTIONS_PER_SPAN,
    TranslationOptions,
    merge_placeholders,
)
from fewglot.translate.phrases.table import MAX_SOURCE_LENGTH

_WINDOW = 7
"""A phrase starts within this many tokens of the first untranslated one."""
_SPANS_PER_HYPOTHESIS, _CANDIDATES_PER_HYPOTHESIS = 2, 4
_RECOMBINATION_LENGTH = 3
_HISTORY_LENGTHS, _PREFIX_LENGTHS = np.array(
    [(left, right) for left in range(1, ORDER) for right in range(1, ORDER - left + 1)]
).T
"""The n-grams that cross the start of a phrase, by their tokens before and after it."""
_POWERS = np.cumprod(np.append(np.uint64(1), np.full(ORDER, MULTIPLIER)))
_OFFSETS = np.arange(_WINDOW, dtype=np.int32)
_SPAN_LENGTHS = np.arange(1, MAX_SOURCE_LENGTH + 1, dtype=np.int32)[:, None]
_SPAN_MASKS = ((1 << _SPAN_LENGTHS) - 1) << _OFFSETS
"""(lengths, offsets): the coverage bits of each span in the window."""


class _Stack(NamedTuple):
    """Hypotheses, best first. The arrays are (sentences, hypotheses) unless stated."""

    scores: FloatArray
    """Relative to the best options of the covered tokens. Minus infinity for padding."""
    gaps: IntArray
    """The first untranslated position."""
    masks: IntArray
    """Bit `i` is set if position `gap + i` is translated."""
    starts: IntArray
    stops: IntArray
    """With `starts`, the source span of the last phrase."""
    options: IntArray
    parents: IntArray
    """The index in the stack that the last phrase extended."""
    histories: HashArray
    """(sentences, hypotheses, ORDER): the hashes of the last 0, 1, ... output tokens."""


class PhraseSearch:
    """Translates sentences of `lengths`, positive and in descending order, with `options`."""

    def __init__(
        self, model: PhraseModel, options: TranslationOptions, lengths: IntArray, stack_size: int
    ) -> None:
        self._model, self._options = model, options
        self._lengths, self._stack_size = lengths, stack_size
        self._offsets = np.cumsum(lengths) - lengths
        # The last row has no options, and stands for positions past the end of a sentence.
        self._indices = np.pad(options.indices, [(0, 1), (0, 0), (0, 0)])
        scores = options.scores[self._indices]
        self._option_scores = scores - _estimate_span_scores(scores[..., 0])[..., None]
        self._span_scores = np.ascontiguousarray(self._option_scores[..., 0])
        phrases = options.phrases
        self._tail_lengths = np.minimum(phrases.lengths[:, None], np.arange(ORDER))
        ids, starts = (
            merge_placeholders(phrases.ids),
            phrases.offsets[:, None].repeat(ORDER, axis=1),
        )
        self._prefixes = hash_spans(ids, starts, self._tail_lengths)[:, _PREFIX_LENGTHS]
        penalty = model.weights.unseen_join / model.weights.language_model
        is_join = model.continues_word[ids.take(phrases.offsets, mode="clip")] & (
            phrases.lengths > 0
        )
        self._join_penalties = is_join * np.float32(penalty)
        self._has_prefix = phrases.lengths[:, None] >= _PREFIX_LENGTHS
        tail_starts = starts + phrases.lengths[:, None] - self._tail_lengths
        self._tails = hash_spans(ids, tail_starts, self._tail_lengths)

    def list_hypotheses(self, count: int) -> list[list[ScoredHypothesis]]:
        """Return up to `count` distinct translations of each sentence, best first."""
        stacks = [self._build_initial_stack()]
        extensions: list[FloatArray] = []
        for covered_count in range(1, int(self._lengths[0]) + 1):
            sentence_count = int((self._lengths >= covered_count).sum())
            latest = _Stack._make(array[:sentence_count] for array in stacks[-1])
            extensions = [self._score_extensions(latest), *extensions[: MAX_SOURCE_LENGTH - 1]]
            # Along this axis, the stacks are in the order of the length of the phrase to add.
            previous = zip(*stacks[: -MAX_SOURCE_LENGTH - 1 : -1], strict=True)
            parents = _Stack(*(np.hstack([a[:sentence_count] for a in row]) for row in previous))
            scores = np.hstack([a[:sentence_count, :, i] for i, a in enumerate(extensions)])
            stacks.append(self._fill_stack(parents, scores, covered_count))
        return self._trace_back(stacks, count)

    def _build_initial_stack(self) -> _Stack:
        shape = len(self._lengths), self._stack_size
        scores, zeros = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int32)
        scores[:, 0] = 0
        history = hash_spans(np.full(ORDER, BOS), np.zeros(ORDER, int), np.arange(ORDER))
        histories = np.broadcast_to(history, (*shape, ORDER))
        return _Stack(scores, zeros, zeros, zeros - 1, zeros, zeros, zeros, histories)

    def _find_tokens(self, positions: IntArray) -> IntArray:
        """Return the row of `_indices` for each of `positions`, (sentences, ...)."""
        shape = -1, *[1] * (positions.ndim - 1)
        lengths, offsets = (
            a[: len(positions)].reshape(shape) for a in (self._lengths, self._offsets)
        )
        return np.where(positions < lengths, offsets + positions, -1)

    def _score_extensions(self, stack: _Stack) -> FloatArray:
        """Return (sentences, hypotheses, lengths, offsets): `stack` plus a span's best option."""
        gaps, masks, starts, stops = (array[..., None, None] for array in stack[1:5])
        new_starts = gaps + _OFFSETS
        new_stops = new_starts + _SPAN_LENGTHS
        new_gaps, new_masks = _cover_spans(gaps, masks, _SPAN_MASKS)
        # The jump back to a gap is charged as soon as it is certain, so that stacks stay fair.
        jumps = abs(new_starts - stops) - abs(stops - gaps) - np.bitwise_count(masks)
        jumps = jumps + abs(new_stops - new_gaps) + np.bitwise_count(new_masks)
        next_scores = self._options.orientation_scores[stack.options, 1][..., None, None, :]
        monotone, swapped, other = np.unstack(next_scores, axis=-1)
        totals: FloatArray = (
            stack.scores[..., None, None]
            + self._span_scores[self._find_tokens(new_starts[:, :, 0])].swapaxes(2, 3)
            + np.where(new_starts == stops, monotone, np.where(new_stops == starts, swapped, other))
            - jumps.astype(np.float32) * np.float32(self._model.weights.distortion)
        )
        totals[masks & _SPAN_MASKS != 0] = -np.inf
        return totals

    def _fill_stack(self, parents: _Stack, extensions: FloatArray, covered_count: int) -> _Stack:
        """Return the best extensions of `parents`, of which `extensions` has the first scores.

        `parents` are (sentences, lengths * hypotheses), and `extensions` adds an axis of offsets.
        """
        size, rows = self._stack_size, np.arange(len(extensions))[:, None]
        spans, scores = _select_top_k(extensions, _SPANS_PER_HYPOTHESIS * size)
        indices, offsets = np.divmod(spans, _WINDOW)
        lengths, starts = indices // size + 1, parents.gaps[rows, indices] + offsets
        tokens = self._find_tokens(starts)
        orientations = np.where(
            starts == parents.stops[rows, indices],
            0,
            np.where(starts + lengths == parents.starts[rows, indices], 1, 2),
        )
        options, option_scores = (
            self._indices[tokens, lengths - 1],
            self._option_scores[tokens, lengths - 1],
        )
        scores -= np.nan_to_num(option_scores[..., 0], neginf=0)
        option_scores += self._options.orientation_scores[options, 0, orientations[..., None]]

        chosen, scores = _select_top_k(
            scores[..., None] + option_scores, _CANDIDATES_PER_HYPOTHESIS * size
        )
        options, spans = options.reshape(len(rows), -1)[rows, chosen], chosen // OPTIONS_PER_SPAN
        indices, offsets, lengths, starts = (
            a[rows, spans] for a in (indices, offsets, lengths, starts)
        )
        gaps, masks = _cover_spans(
            starts - offsets, parents.masks[rows, indices], _SPAN_MASKS[lengths - 1, offsets]
        )
        is_final = self._lengths[: len(rows)] == covered_count
        histories, log_probs = self._extend_histories(
            parents.histories[rows, indices], options, is_final
        )
        scores += log_probs * np.float32(self._model.weights.language_model)

        stops = starts + lengths
        states = histories[..., _RECOMBINATION_LENGTH] + (masks << 16 | stops).astype(np.uint64)
        _recombine_hypotheses(scores, states)
        best = np.argsort(-scores, axis=1, kind="stable")[:, :size]
        integers = gaps, masks, starts, stops, options, indices % size
        best_integers = (array[rows, best].astype(np.int32) for array in integers)
        return _Stack._make([scores[rows, best], *best_integers, histories[rows, best]])

    def _extend_histories(
        self, histories: HashArray, options: IntArray, is_final: NDArray[np.bool_]
    ) -> tuple[HashArray, FloatArray]:
        """Return `histories` after `options`, and the terms of the n-grams that cross into them.

        `is_final`, (sentences,), selects those for which the end of the sentence follows.
        """
        get_values = self._model.language_model.get_values
        crossing = (
            histories[..., _HISTORY_LENGTHS] * _POWERS[_PREFIX_LENGTHS] + self._prefixes[options]
        )
        has_prefix = self._has_prefix[options]
        terms = np.zeros(crossing.shape, np.float32)
        terms[has_prefix] = get_values(crossing[has_prefix])
        join_penalties = (terms[..., 0] == 0) * self._join_penalties[options]
        log_probs, tail_lengths = terms.sum(axis=2) - join_penalties, self._tail_lengths[options]
        kept = np.take_along_axis(histories, np.arange(ORDER) - tail_lengths, axis=2)
        histories = kept * _POWERS[tail_lengths] + self._tails[options]
        if is_final.any():
            log_probs[is_final] += get_values(
                extend_hashes(histories[is_final], np.array([EOS]))
            ).sum(axis=2)
        return histories, log_probs

    def _trace_back(self, stacks: list[_Stack], count: int) -> list[list[ScoredHypothesis]]:
        """Follow the back pointers of each sentence's best `count` complete hypotheses."""
        count = min(count, self._stack_size)
        shape = len(self._lengths), count
        covered_counts, indices = np.repeat(self._lengths[:, None], count, 1), np.indices(shape)[1]
        paths, scores = np.zeros((*shape, len(stacks)), np.int32), np.zeros(shape)
        for covered_count, stack in reversed(list(enumerate(stacks))[1:]):
            is_final = self._lengths[: len(stack.scores)] == covered_count
            scores[: len(is_final)][is_final] = stack.scores[is_final, :count] / covered_count
            cells = np.nonzero(covered_counts == covered_count)
            hypotheses = cells[0], indices[cells]
            paths[..., covered_count][cells] = stack.options[hypotheses]
            covered_counts[cells] -= stack.stops[hypotheses] - stack.starts[hypotheses]
            indices[cells] = stack.parents[hypotheses]
        options = RaggedIds(paths.ravel(), np.full(scores.size, len(stacks)))
        outputs = iter(options.replace_tokens(self._options.phrases))
        n_best_lists = []
        for row in scores.tolist():
            distinct: dict[tuple[int, ...], float] = {}
            for score, ids in zip(row, outputs, strict=False):
                if score > -np.inf:
                    distinct.setdefault(tuple(ids), score)
            n_best_lists.append([ScoredHypothesis(list(ids), s) for ids, s in distinct.items()])
        return n_best_lists


def _estimate_span_scores(best_scores: FloatArray) -> FloatArray:
    """Return (tokens, lengths): the sum over each span of its tokens' best share of any option.

    Subtracting it from the options' scores replaces a future cost in each hypothesis.
    """
    shares = best_scores / _SPAN_LENGTHS.T.astype(np.float32)
    token_scores = shares[:, 0].copy()
    for length in range(2, MAX_SOURCE_LENGTH + 1):
        for offset in range(length):
            np.maximum(token_scores, np.roll(shares[:, length - 1], offset), out=token_scores)
    token_scores[-1] = 0
    windows = [np.roll(token_scores, -offset) for offset in range(MAX_SOURCE_LENGTH)]
    return np.cumsum(windows, axis=0).T


def _cover_spans(gaps: IntArray, masks: IntArray, spans: IntArray) -> tuple[IntArray, IntArray]:
    """Return `gaps` and `masks` after the positions in the bit masks `spans` are translated."""
    covered = masks | spans
    advances = np.bitwise_count(covered & ~(covered + 1))
    return gaps + advances, covered >> advances


def _select_top_k(scores: FloatArray, k: int) -> tuple[IntArray, FloatArray]:
    """Return the flat indices and values, (sentences, k), of each sentence's highest `scores`."""
    flat_scores = scores.reshape(len(scores), -1)
    indices = np.argpartition(-flat_scores, k - 1, axis=1)[:, :k]
    return indices, np.take_along_axis(flat_scores, indices, axis=1)


def _recombine_hypotheses(scores: FloatArray, states: HashArray) -> None:
    """Of the hypotheses of a sentence that have equal `states`, keep only the best in `scores`."""
    order = np.lexsort((-scores, states))
    sorted_states = np.take_along_axis(states, order, axis=1)
    rows, ranks = np.nonzero(sorted_states[:, 1:] == sorted_states[:, :-1])
    scores[rows, order[rows, ranks + 1]] = -np.inf
