"""Greedy search, sampling, beam search and roll-outs, on a scripted model."""

from collections import Counter
from itertools import product
from random import Random

import pytest
import torch

from fewglot import search as search_module
from fewglot.search import (
    _sample_tokens,
    beam_search,
    greedy_search,
    sample_rollouts,
    sample_sequences,
)
from fewglot.text.special_tokens import BOS, EOS, PAD

WORD_IDS = (3, 4, 5)


def compute_log_probs(sentence, prefix):
    rng = Random(f"{sentence} {prefix}")
    logits = [-torch.inf, -torch.inf, rng.gauss(-1, 1), *(rng.gauss(0, 1) for _ in WORD_IDS)]
    return torch.tensor(logits).log_softmax(0)


class ScriptedState:
    """A `SearchState` whose distributions depend on the sentence and on the whole prefix."""

    def __init__(self, sentences):
        self.rows = [(sentence, ()) for sentence in sentences]
        self.batch_sizes = []

    def decode_step(self, tokens):
        self.batch_sizes.append(len(tokens))
        pairs = zip(self.rows, tokens.tolist(), strict=True)
        self.rows = [(sentence, (*prefix, token)) for (sentence, prefix), token in pairs]
        return torch.stack([compute_log_probs(*row) for row in self.rows])

    def select_rows(self, rows, same_sources=False):
        previous_rows, self.rows = self.rows, [self.rows[row] for row in rows.flatten().tolist()]
        assert not same_sources or [row[0] for row in previous_rows] == [
            row[0] for row in self.rows
        ]


def compute_score(sentence, tokens, penalty):
    sequence = (BOS, *tokens, EOS)
    total = sum(
        compute_log_probs(sentence, sequence[:i])[sequence[i]] for i in range(1, len(sequence))
    )
    return float(total) / (len(tokens) + 1) ** penalty


def strip_padding(tokens):
    return [[token for token in row if token != PAD] for row in tokens.tolist()]


MAX_LENGTHS = torch.tensor([0, 1, 2, 3, 5, 8, 8, 8, 12, 12] * 3)
SENTENCES = range(len(MAX_LENGTHS))


def test_beam_size_one_equals_greedy_search():
    expected = greedy_search(ScriptedState(SENTENCES), MAX_LENGTHS)
    assert torch.equal(beam_search(ScriptedState(SENTENCES), MAX_LENGTHS, 1).tokens, expected)
    assert all(
        len(row) <= limit for row, limit in zip(strip_padding(expected), MAX_LENGTHS, strict=True)
    )


@pytest.mark.parametrize("search", [greedy_search, lambda *args: beam_search(*args, 3).tokens])
def test_batched_search_equals_unbatched_and_removes_finished_rows(search):
    state = ScriptedState(SENTENCES)
    batched = strip_padding(search(state, MAX_LENGTHS))
    assert batched == [
        strip_padding(search(ScriptedState([i]), MAX_LENGTHS[i : i + 1]))[0] for i in SENTENCES
    ]
    assert state.batch_sizes[-1] < max(state.batch_sizes) / 2


@pytest.mark.parametrize("search", [greedy_search, lambda *args: beam_search(*args, 3).tokens])
def test_sync_interval_does_not_change_the_output(search, monkeypatch):
    expected = search(ScriptedState(SENTENCES), MAX_LENGTHS)
    monkeypatch.setattr(
        search_module, "_should_check_finished", lambda position, _: position % 5 == 4
    )
    assert torch.equal(search(ScriptedState(SENTENCES), MAX_LENGTHS), expected)


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_beam_scores_equal_rescoring(penalty):
    hypotheses = beam_search(ScriptedState(SENTENCES), MAX_LENGTHS, 4, penalty)
    expected = [
        compute_score(i, tokens, penalty)
        for i, tokens in enumerate(strip_padding(hypotheses.tokens))
    ]
    assert hypotheses.scores.tolist() == pytest.approx(expected, abs=1e-4)


def test_wide_beam_equals_exhaustive_search():
    outputs = [tokens for length in range(4) for tokens in product(WORD_IDS, repeat=length)]
    expected = [
        list(max(outputs, key=lambda tokens: compute_score(i, tokens, 0))) for i in range(20)
    ]
    hypotheses = beam_search(ScriptedState(range(20)), torch.full((20,), 3), 40, length_penalty=0)
    assert strip_padding(hypotheses.tokens) == expected


def test_samples_follow_the_models_distribution():
    torch.manual_seed(0)
    samples = sample_sequences(ScriptedState([7] * 3_000), torch.full((3_000,), 2))
    counts = Counter(map(tuple, strip_padding(samples)))
    for tokens in [(), *product(WORD_IDS)]:
        expected = torch.tensor(compute_score(7, tokens, 0)).exp()
        assert counts[tokens] / 3_000 == pytest.approx(float(expected), abs=0.025)


def test_block_sampling_follows_the_tempered_distribution():
    torch.manual_seed(0)
    logits = torch.randn(150).index_fill(0, torch.arange(60, 130), -torch.inf)
    tokens = _sample_tokens(logits.expand(40_000, -1), temperature=0.5)
    frequencies = tokens.bincount(minlength=150) / 40_000
    assert torch.allclose(frequencies, (2 * logits).softmax(0), atol=0.008)
    assert not frequencies[60:130].any()


def test_rollouts_extend_their_prefix_without_duplicate_rows():
    class UniqueRowState(ScriptedState):
        def decode_step(self, tokens):
            logits = super().decode_step(tokens)
            assert len(set(self.rows)) == len(self.rows)
            return logits

    torch.manual_seed(0)
    max_lengths = MAX_LENGTHS[1:10]
    rollouts = sample_rollouts(UniqueRowState(range(9)), max_lengths, samples=2, count=5)
    sequences = strip_padding(rollouts.sequences)
    for sequence, sentence in zip(sequences, rollouts.sentence_indices, strict=True):
        assert EOS not in sequence[:-1] and len(sequence) <= max_lengths[sentence]
        assert sequence[-1] == EOS or len(sequence) == max_lengths[sentence]
    for sample_index, by_prefix in enumerate(rollouts.completions.tolist()):
        for length, completions in enumerate(by_prefix):
            assert len(set(completions)) == (5 if length < len(sequences[sample_index]) else 1)
            assert all(
                sequences[i][:length] == sequences[sample_index][:length] for i in completions
            )
            assert rollouts.sentence_indices[completions].tolist() == [sample_index // 2] * 5


def test_rollouts_follow_the_model_distribution_after_every_prefix():
    torch.manual_seed(0)
    rollouts = sample_rollouts(ScriptedState([7]), torch.tensor([3]), samples=4_000, count=4)
    for prefix in [(), *product(WORD_IDS), (4, 3)]:
        has_prefix = (rollouts.sequences[:4_000, : len(prefix)] == torch.tensor(prefix)).all(dim=1)
        next_tokens = rollouts.sequences[
            rollouts.completions[has_prefix, len(prefix)].flatten(), len(prefix)
        ]
        frequencies = next_tokens.bincount(minlength=6) / len(next_tokens)
        assert torch.allclose(
            frequencies,
            compute_log_probs(7, (BOS, *prefix)).exp(),
            atol=len(next_tokens) ** -0.5 * 2,
        )
