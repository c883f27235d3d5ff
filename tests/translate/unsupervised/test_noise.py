"""The noise model for denoising."""

import numpy as np
import pytest

from fewglot.data.ragged import RaggedIds
from fewglot.translate.codecs.tokens import FIRST_PLACEHOLDER_ID
from fewglot.translate.unsupervised import noise

SENTENCE = [FIRST_PLACEHOLDER_ID, *range(40, 59)]
SENTENCES = RaggedIds.from_lists([SENTENCE] * 300)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_shuffling_moves_tokens_by_less_than_max_distance(rng):
    rows = noise.shuffle_tokens(SENTENCES, 3, rng).tolist()
    assert all(sorted(row) == SENTENCE for row in rows)
    assert max(abs(row.index(word) - i) for row in rows for i, word in enumerate(SENTENCE)) == 2


def test_word_dropout_keeps_placeholders(rng):
    dropped = noise.drop_tokens(SENTENCES, 0.5, rng)
    assert dropped.lengths.mean() == pytest.approx(1 + 19 / 2, abs=0.5)
    assert all(row[0] == FIRST_PLACEHOLDER_ID and row == sorted(row) for row in dropped.tolist())


def test_inserting_only_adds_fillers(rng):
    extended = noise.insert_tokens(SENTENCES, np.array([99]), 0.2, rng)
    assert extended.lengths.mean() == pytest.approx(24, abs=0.5)
    assert all([word for word in row if word != 99] == SENTENCE for row in extended.tolist())


def test_swap_count_is_the_rate_times_the_length(rng):
    sentences = RaggedIds.from_lists([[1], [1, 2], [], *[[1, 2, 3]] * 50])
    rows = noise.swap_tokens(sentences, 0.5, rng).tolist()
    assert rows[:3] == [[1], [2, 1], []]
    assert set(map(tuple, rows[3:])) == {(2, 1, 3), (1, 3, 2)}
