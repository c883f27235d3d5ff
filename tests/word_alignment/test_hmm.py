"""The batched dynamic programs and indexing helpers, against direct computation."""

from itertools import product

import numpy as np
import pytest

from fewglot.word_alignment import hmm
from fewglot.word_alignment.indexing import factorize_keys, gather_values


def enumerate_alignments(emissions, jump_weights):
    """Return the posteriors and jump counts of one sentence, by summing over all alignments."""
    step_count, state_count = emissions.shape
    posteriors, jump_counts, total = np.zeros(emissions.shape), np.zeros(len(jump_weights)), 0
    radius = len(jump_weights) // 2
    for states in product([None, *range(state_count)], repeat=step_count):
        links = [(step, state) for step, state in enumerate(states) if state is not None]
        weight, previous, jumps = hmm._NULL_SCORE ** (step_count - len(links)), -1, []
        for step, state in links:
            indices = np.clip(np.arange(state_count) - previous, -radius, radius) + radius
            weight *= emissions[step, state] * jump_weights[indices[state]]
            weight /= jump_weights[indices].sum()
            jumps.append(indices[state])
            previous = state
        total += weight
        np.add.at(jump_counts, jumps, weight)
        for link in links:
            posteriors[link] += weight
    return posteriors / total, jump_counts / total


def test_forward_backward_equals_enumeration_in_a_padded_batch():
    rng, shapes = np.random.default_rng(0), [(3, 10), (4, 2), (1, 1), (2, 5)]
    jump_weights = rng.uniform(0.1, 1, hmm.initialize_jump_weights().shape[1]).astype(np.float32)
    emissions, expected = np.zeros((2, 4, 10, len(shapes)), np.float32)
    expected_counts, jump_counts = np.zeros((2, len(jump_weights)), np.float32)
    for index, shape in enumerate(shapes):
        cells = np.s_[: shape[0], : shape[1], index]
        emissions[cells] = rng.lognormal(-1, 2, shape)
        expected[cells], counts = enumerate_alignments(emissions[cells], jump_weights)
        expected_counts += counts
    step_counts, state_counts = np.array(shapes).T
    actual = hmm.run_forward_backward(
        emissions, state_counts, step_counts, jump_weights, jump_counts
    )
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    np.testing.assert_allclose(jump_counts, expected_counts, atol=1e-5)


@pytest.mark.parametrize("scale", [1, 2**57])
def test_factorization_equals_numpy_unique(scale):
    keys = np.random.default_rng(0).integers(30, size=100) * scale
    np.testing.assert_equal(factorize_keys(keys), tuple(np.unique(keys, return_inverse=True)))


@pytest.mark.parametrize("queries", [[], [3, 99], [0, 1, 2, 3, 4, 5]])
def test_gathered_values_equal_a_dictionary_lookup(queries):
    table = {1: 0.5, 3: 2.0, 7: 4.0}
    keys, values = np.array(list(table)), np.float32(list(table.values()))
    actual = gather_values(keys, values, np.array(queries, int))
    assert actual.tolist() == [table.get(query, 0) for query in queries]
