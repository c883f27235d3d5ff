import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fewglot.data.batches import batch_by_tokens, get_shuffled_rows, pad_sequences, unpad_sequences
from fewglot.data.ragged import RaggedIds
from fewglot.text.special_tokens import PAD

ID_LISTS = st.lists(st.lists(st.integers(3, 50), max_size=6), min_size=1, max_size=12)


@given(st.lists(st.integers(1, 30)), st.integers(1, 100))
def test_batches_partition_rows_by_length_within_max_tokens(lengths, max_tokens):
    batches = batch_by_tokens(np.array(lengths), max_tokens)
    rows = [row for batch in batches for row in batch]
    assert sorted(rows) == list(range(len(lengths)))
    assert [lengths[row] for row in rows] == sorted(lengths)
    assert all(
        len(batch) == 1 or len(batch) * lengths[batch[-1]] <= max_tokens for batch in batches
    )


@given(ID_LISTS, st.data())
def test_select_rows_equals_list_indexing(lists, data):
    rows = data.draw(st.lists(st.integers(0, len(lists) - 1)))
    selected = RaggedIds.from_lists(lists).select_rows(np.array(rows, int))
    assert selected.tolist() == [lists[row] for row in rows]


@given(ID_LISTS)
def test_unpadding_inverts_padding(lists):
    assert unpad_sequences(pad_sequences(RaggedIds.from_lists(lists), PAD)).tolist() == lists


def test_shuffled_rows_are_one_permutation_per_epoch_for_any_slicing():
    all_rows = get_shuffled_rows(10, 0, 35, seed=1)
    slices = [get_shuffled_rows(10, start, start + 7, seed=1) for start in range(0, 35, 7)]
    assert np.concatenate(slices).tolist() == all_rows.tolist()
    assert sorted(all_rows[10:20]) == list(range(10))
    assert all_rows[:10].tolist() != all_rows[10:20].tolist()
