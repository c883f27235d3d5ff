"""Greedy search, sampling, beam search and Monte Carlo roll-outs, for any `SearchState`."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from fewglot.text.special_tokens import BOS, EOS, PAD

_MIN_FINISHED_FRACTION = 0.15
"""Removing rows copies the key-value cache, so it waits until this fraction has finished."""
_SAMPLING_BLOCK_SIZE = 64
_GPU_SYNC_INTERVAL = 8
"""Steps between checks for finished rows on a GPU, since each check blocks the host."""


class SearchState(Protocol):
    """The incremental decoding state of a batch, such as a key-value cache."""

    def decode_step(self, tokens: Tensor) -> Tensor:
        """Return the next-token logits, (rows, vocabulary), after the latest `tokens`, (rows,)."""

    def select_rows(self, rows: Tensor, same_sources: bool = False) -> None:
        """Reorder the state to the indices `rows`, which may repeat or omit rows.

        `rows` is (rows,), or (sentences, beam width). `same_sources` guarantees that this shape and
        the source sentence at each index are unchanged.
        """


class Hypotheses(NamedTuple):
    """The best beam search hypothesis of each sentence."""

    tokens: Tensor
    """(sentences, max length): without BOS and EOS, padded with PAD."""
    scores: Tensor
    """(sentences,): log-probability of the tokens and of EOS, divided by length ** penalty."""


class Rollouts(NamedTuple):
    """Sampled sequences, and the roll-outs that complete their prefixes."""

    sequences: Tensor
    """(sequences, max length): up to EOS or the length limit, then PAD. The samples come first."""
    sentence_indices: Tensor
    """(sequences,): the index of each sequence's source sentence."""
    completions: Tensor
    """(samples, max length + 1, roll-outs): indices into `sequences`, by sample and prefix length.

    From a sample's full length on, they are the index of the sample itself.
    """


def sample_sequences(state: SearchState, max_lengths: Tensor, temperature: float = 1.0) -> Tensor:
    """Sample one sequence for each sentence of `state` at `temperature`, where 0 is greedy.

    `max_lengths` is (sentences,). The result is (sentences, max length), padded and without EOS.
    """
    output = max_lengths.new_full((len(max_lengths), int(max_lengths.max())), PAD)
    sentence_indices = torch.arange(len(max_lengths), device=max_lengths.device)
    tokens = torch.full_like(max_lengths, BOS)
    is_active = max_lengths > 0
    for position in range(output.shape[1]):
        logits = state.decode_step(tokens)
        tokens = _sample_tokens(logits, temperature)
        is_active &= tokens != EOS
        output[sentence_indices, position] = tokens.where(is_active, PAD)
        is_active &= max_lengths > position + 1
        if not _should_check_finished(position, max_lengths):
            continue
        rows = is_active.nonzero()[:, 0]
        if not len(rows):
            break
        if len(rows) <= (1 - _MIN_FINISHED_FRACTION) * len(is_active):
            state.select_rows(rows)
            sentence_indices, tokens, max_lengths, is_active = (
                values[rows] for values in (sentence_indices, tokens, max_lengths, is_active)
            )
    return output


def greedy_search(state: SearchState, max_lengths: Tensor) -> Tensor:
    """Return the greedy output of `state`. Shapes are as in `sample_sequences`."""
    return sample_sequences(state, max_lengths, temperature=0)


def score_sequences(state: SearchState, sequences: Tensor) -> Tensor:
    """Return the log-probability under `state` of each token of `sequences`, (rows, length)."""
    columns, inputs = [], torch.full_like(sequences[:, 0], BOS)
    for tokens in sequences.unbind(dim=1):
        log_probs = state.decode_step(inputs).log_softmax(dim=1, dtype=torch.float32)
        columns.append(log_probs.gather(1, tokens[:, None]))
        inputs = tokens
    return torch.cat(columns, dim=1)


def sample_rollouts(
    state: SearchState, max_lengths: Tensor, samples: int, count: int, temperature: float = 1.0
) -> Rollouts:
    """Return `samples` sequences per sentence of `state`, and `count` roll-outs of each prefix.

    `max_lengths` is (sentences,). All advance as one batch, in which sequences with equal prefixes
    share a row. A roll-out that draws the sample's next token is also a valid roll-out of the
    longer prefix, so only those that diverge are replaced.
    """
    device, max_length = max_lengths.device, int(max_lengths.max())
    sentence_indices = torch.arange(len(max_lengths), device=device).repeat_interleave(samples)
    sample_indices = torch.arange(len(sentence_indices), device=device)
    sequences = max_lengths.new_full((len(sample_indices), max_length), PAD)
    completions = sample_indices[:, None, None].repeat(1, max_length + 1, count)
    row_of_sequence = sentence_indices.clone()  # -1 for finished sequences
    rollout_indices, tokens = completions[:, 0].clone(), torch.full_like(max_lengths, BOS)
    for position in range(max_length):
        rows = row_of_sequence[sample_indices, None]
        has_diverged = (rows >= 0) & ((row_of_sequence[rollout_indices] != rows) | (position == 0))
        parents = has_diverged.nonzero()[:, 0]
        rollout_indices[has_diverged] = len(sequences) + torch.arange(len(parents), device=device)
        completions[:, position] = rollout_indices.where(rows >= 0, sample_indices[:, None])
        sequences, sentence_indices, row_of_sequence = (
            torch.cat([values, values[parents]])
            for values in (sequences, sentence_indices, row_of_sequence)
        )
        active_indices = (row_of_sequence >= 0).nonzero()[:, 0]
        logits = state.decode_step(tokens)
        active_rows = row_of_sequence[active_indices]
        sampled_tokens = _sample_tokens(logits, temperature, active_rows)
        sequences[active_indices, position] = sampled_tokens
        is_below_max_length = max_lengths[sentence_indices[active_indices]] > position + 1
        continues = (sampled_tokens != EOS) & is_below_max_length
        if not continues.any():
            break
        vocabulary_size = logits.shape[1]
        transitions = (active_rows * vocabulary_size + sampled_tokens)[continues]
        transitions, new_rows = torch.unique(transitions, return_inverse=True)
        row_of_sequence[active_indices] = -1
        row_of_sequence[active_indices[continues]] = new_rows
        state.select_rows(transitions // vocabulary_size)
        tokens = transitions % vocabulary_size
    return Rollouts(sequences[:, : position + 1], sentence_indices, completions[:, : position + 2])


def beam_search(
    state: SearchState,
    max_lengths: Tensor,
    beam: int,
    length_penalty: float = 1.0,
    on_finish: Callable[[int, list[int], float], None] | None = None,
) -> Hypotheses:
    """Return the best hypothesis for each sentence of `state`, within `max_lengths`, (sentences,).

    A hypothesis finishes when EOS is among the `beam` best continuations. A sentence finishes when
    `beam` hypotheses have, and no active one outscores the best at its current length. Scores are
    divided by length ** `length_penalty`. `on_finish` receives the sentence index, tokens and score
    of every finished hypothesis, which gives the n-best lists.
    """
    sentence_count, max_length = len(max_lengths), int(max_lengths.max())
    device = max_lengths.device
    best = Hypotheses(
        max_lengths.new_full((sentence_count, max_length), PAD),
        torch.full((sentence_count,), -torch.inf, device=device),
    )
    sentence_indices = torch.arange(sentence_count, device=device)
    prefixes = max_lengths.new_full((sentence_count, 1), BOS)  # (sentences * width, position + 1)
    scores = torch.zeros(sentence_count, 1, device=device)  # (sentences, width), initially 1
    finished_counts = torch.zeros_like(max_lengths)
    is_active = torch.ones_like(max_lengths, dtype=torch.bool)
    for position in range(max_length + 1):
        width = scores.shape[1]
        log_probs = state.decode_step(prefixes[:, -1]).log_softmax(dim=1, dtype=torch.float32)
        eos_scores = scores + log_probs[:, EOS].view(-1, width)
        log_probs[:, EOS] = -torch.inf
        row_top_k = _select_top_k(log_probs, beam)
        candidate_scores = (scores.view(-1, 1) + row_top_k.values).view(len(scores), -1)
        scores, top_indices = _select_top_k(candidate_scores, beam)
        first_rows = torch.arange(len(sentence_indices), device=device) * width
        length_divisor = (position + 1) ** length_penalty

        is_at_max_length = max_lengths == position
        finished_counts += (eos_scores >= scores[:, -1:]).sum(dim=1)
        if on_finish:
            is_finished = is_at_max_length[:, None] | (eos_scores >= scores[:, -1:])
            for index, column in (is_finished & is_active[:, None]).nonzero().tolist():
                score = float(eos_scores[index, column]) / length_divisor
                hypothesis = prefixes[index * width + column, 1:].tolist()
                on_finish(int(sentence_indices[index]), hypothesis, score)
        eos_score, eos_row = eos_scores.max(dim=1)
        is_new_best = is_active & (is_at_max_length | (eos_score >= scores[:, -1]))
        final_scores, best_scores = eos_score / length_divisor, best.scores[sentence_indices]
        is_new_best &= final_scores > best_scores
        best.scores[sentence_indices] = final_scores.where(is_new_best, best_scores)
        best.tokens[sentence_indices, :position] = prefixes[first_rows + eos_row, 1:].where(
            is_new_best[:, None], best.tokens[sentence_indices, :position]
        )

        length_bound = torch.where(finished_counts < beam, max_lengths, position) + 1
        can_improve = scores[:, 0] / length_bound**length_penalty > best.scores[sentence_indices]
        if on_finish:
            can_improve |= finished_counts < beam
        is_active &= ~is_at_max_length & can_improve
        tokens = row_top_k.indices.view(len(sentence_indices), -1).gather(1, top_indices)
        rows = first_rows[:, None] + top_indices // row_top_k.indices.shape[1]
        if _should_check_finished(position, max_lengths):
            if not len(active_indices := is_active.nonzero()[:, 0]):
                break
            sentence_indices, max_lengths, finished_counts, is_active = (
                values[active_indices]
                for values in (sentence_indices, max_lengths, finished_counts, is_active)
            )
            scores, tokens, rows = (values[active_indices] for values in (scores, tokens, rows))
        state.select_rows(rows, same_sources=rows.shape == (len(first_rows), width))
        prefixes = torch.cat([prefixes[rows.flatten()], tokens.view(-1, 1)], dim=1)
    return best


def _should_check_finished(position: int, tensor: Tensor) -> bool:
    return tensor.is_cpu or (position + 1) % _GPU_SYNC_INTERVAL == 0


def _select_top_k(scores: Tensor, k: int) -> torch.return_types.topk:
    return scores.topk(min(k, scores.shape[1]), dim=1)


def _compute_argmax(logits: Tensor) -> Tensor:
    if logits.is_cpu:  # NumPy's is five times faster
        return torch.from_numpy(logits.detach().float().numpy().argmax(axis=1))
    return logits.argmax(dim=1)


def _sample_tokens(logits: Tensor, temperature: float, rows: Tensor | None = None) -> Tensor:
    """Sample a token for each row of `logits`, or each of `rows`. `temperature` 0 is greedy."""
    if not temperature:
        return _compute_argmax(logits) if rows is None else _compute_argmax(logits)[rows]
    rows = torch.arange(len(logits), device=logits.device) if rows is None else rows
    # Sample a block, then a token in it: a cumsum over the vocabulary costs more than the softmax.
    vocabulary_size = logits.shape[1]
    padded_size = -(-vocabulary_size // _SAMPLING_BLOCK_SIZE) * _SAMPLING_BLOCK_SIZE
    blocks = logits.new_empty((len(logits), padded_size), dtype=torch.float32)
    blocks[:, :vocabulary_size], blocks[:, vocabulary_size:] = logits, -torch.inf
    blocks = blocks.div_(temperature).softmax(dim=1).view(len(logits), -1, _SAMPLING_BLOCK_SIZE)
    block = _sample_categorical(blocks.sum(dim=2)[rows])
    return block * _SAMPLING_BLOCK_SIZE + _sample_categorical(blocks[rows, block])


def _sample_categorical(weights: Tensor) -> Tensor:
    """Sample an index per row with one random number. torch.multinomial draws one per element."""
    cumulative = weights.cumsum(dim=1)
    points = (1 - torch.rand_like(cumulative[:, :1])) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, points)[:, 0]
