"""Link posteriors of a batch, under a lexical model and under two HMMs that must agree.

A link's probability is the product of its posteriors in the two directions. Counting that in
EM stops rare words from collecting the links of frequent words (Liang et al. 2006).
"""

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.word_alignment.cells import CellBatch

_MAX_JUMP = 8
"""Longer jumps have the weight of this one."""
_LONG_JUMP_WIDTH = 6
"""The typical number of positions that share the count of the longest jump."""
_JUMP_SMOOTHING = 0.02
_NULL_SCORE = 0.1
"""The emission score of an unlinked token. A link between independent words scores 1."""
_DIAGONAL_TENSION = 3.0
_FERTILITY_PENALTY = 0.7


def initialize_jump_weights() -> FloatArray:
    """Return (2, jumps): weights that favour the next position, in the source and the target."""
    weights = np.exp(-0.5 * abs(np.arange(-_MAX_JUMP, _MAX_JUMP + 1) - 1)) + _JUMP_SMOOTHING
    return np.stack([weights, weights], dtype=np.float32)


def estimate_jump_weights(counts: FloatArray) -> FloatArray:
    """Return (2, jumps): the weights for the expected jump `counts` of the same shape."""
    counts = counts + initialize_jump_weights()
    counts[:, [0, -1]] /= _LONG_JUMP_WIDTH
    counts /= counts.sum(axis=1, keepdims=True)
    counts += _JUMP_SMOOTHING / counts.shape[1]
    return counts


def compute_lexical_posteriors(batch: CellBatch, scores: FloatArray) -> FloatArray:
    """Return the link probabilities under IBM model 1 with a diagonal prior.

    `scores` and the result have the shape of `batch.pair_indices`. Padding scores 0.
    """
    source_lengths = batch.source_lengths.astype(np.float32)
    target_lengths = batch.target_lengths.astype(np.float32)
    source_factors, target_factors = (
        np.exp(_DIAGONAL_TENSION * np.minimum(positions[:, None] / lengths, 1))
        for size, lengths in zip(scores.shape, (source_lengths, target_lengths), strict=False)
        for positions in [np.arange(0.5, size, dtype=np.float32)]
    )
    weights: FloatArray = source_factors[:, None] / target_factors
    np.minimum(weights, 1 / weights, out=weights)
    weights *= scores
    null_score = _NULL_SCORE / 2  # The prior's mean is about a half.
    source_totals = weights.sum(axis=1) + null_score * target_lengths
    target_totals = weights.sum(axis=0) + null_score * source_lengths
    weights *= weights
    weights /= source_totals[:, None]
    weights /= target_totals
    return weights


def compute_hmm_posteriors(
    batch: CellBatch,
    scores: FloatArray,
    estimates: FloatArray,
    jump_weights: FloatArray,
    jump_counts: FloatArray | None = None,
) -> FloatArray:
    """Return the link probabilities under the HMMs, and add to the (2, jumps) `jump_counts`.

    `estimates` are earlier link probabilities. An HMM has no notion of fertility, so a state is
    penalised by its other links in `estimates`. Shapes are as in `compute_lexical_posteriors`.
    """
    lengths = batch.source_lengths, batch.target_lengths
    posteriors = []
    for side, axes in enumerate([(1, 0, 2), (0, 1, 2)]):
        link_counts = estimates.transpose(axes)
        emissions = np.subtract(link_counts, link_counts.sum(axis=0), order="C")
        emissions *= _FERTILITY_PENALTY
        emissions += 1
        np.maximum(emissions, 1 - _FERTILITY_PENALTY, out=emissions)
        emissions *= scores.transpose(axes)
        counts = None if jump_counts is None else jump_counts[side]
        result = run_forward_backward(
            emissions, lengths[side], lengths[1 - side], jump_weights[side], counts
        )
        posteriors.append(result.transpose(axes))
    products: FloatArray = posteriors[1] * posteriors[0]
    return products


def run_forward_backward(
    emissions: FloatArray,
    state_counts: IntArray,
    step_counts: IntArray,
    jump_weights: FloatArray,
    jump_counts: FloatArray | None = None,
) -> FloatArray:
    """Return (steps, states, batch): the posterior that a step's token links to a state's token.

    `emissions` has that shape, is 0 in padding, and is overwritten. An unlinked token leaves the
    state unchanged. Expected counts are added to the (jumps,) `jump_counts`.
    """
    step_count, state_count, batch_size = emissions.shape
    # Row 0 of `transitions` and `forward` is the state before the first link.
    jumps = np.arange(state_count) - np.arange(-1, state_count)[:, None]
    jumps = jumps.clip(-_MAX_JUMP, _MAX_JUMP) + _MAX_JUMP
    transitions = jump_weights[jumps]
    # Each state's normaliser depends on the sentence length. It is applied on entering the
    # state, so that the batch shares one matrix, and cancelled after the last step.
    normalizers = transitions.cumsum(axis=1)[:, state_counts - 1]
    emissions /= normalizers[1:]
    is_token = np.arange(step_count)[:, None] < step_counts
    null_scores = np.where(is_token, np.float32(_NULL_SCORE), np.float32(1))

    forward = np.empty((step_count + 1, state_count + 1, batch_size), np.float32)
    forward[0] = 0
    forward[0, 0] = 1
    posteriors, scales = np.empty_like(emissions), np.empty_like(null_scores)
    ones = np.ones(state_count + 1, np.float32)
    for step in range(step_count):
        linked = np.matmul(transitions.T, forward[step], out=posteriors[step])
        linked *= emissions[step]
        current = np.multiply(forward[step], null_scores[step], out=forward[step + 1])
        current[1:] += linked
        current *= np.reciprocal(ones @ current, out=scales[step])

    backward = np.ascontiguousarray(normalizers / (normalizers * forward[-1]).sum(axis=0))
    linked_backward = backward[1:]
    for step in reversed(range(step_count)):
        backward *= scales[step]
        posteriors[step] *= linked_backward
        emissions[step] *= linked_backward
        backward *= null_scores[step]
        backward += transitions @ emissions[step]
    if jump_counts is not None:
        counts = (forward[:-1] @ emissions.mT).sum(axis=0) * transitions
        jump_counts += np.bincount(jumps.ravel(), counts.ravel(), len(jump_counts))
    return posteriors
