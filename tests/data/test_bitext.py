import zlib

import pytest

from fewglot import UserError
from fewglot.data.bitext import Bitext, split_train_dev, summarize_bitexts
from fewglot.data.spool import PairSpool

LINES = [(f"source s{i % 300}", f"target t{i}") for i in range(900)]


def build_bitext(lines, languages=("a", "b")):
    return Bitext(languages, lines, "files")


def test_held_out_pairs_have_no_side_in_the_training_set():
    (training,), (dev,) = split_train_dev([build_bitext(LINES)], [])
    assert len(dev.lines) == 50 and len(training.lines) >= 750
    assert {side for pair in dev.lines for side in pair}.isdisjoint(sum(training.lines, ()))


def test_split_is_independent_of_order_files_and_direction():
    _, (dev,) = split_train_dev([build_bitext(LINES)], [])
    _, (merged_dev,) = split_train_dev(
        [build_bitext(LINES[400:]).orient_from("b"), build_bitext(LINES[:400])], []
    )
    assert merged_dev.is_bidirectional and not dev.is_bidirectional
    assert list(merged_dev.orient_from("a").lines) == list(dev.lines)


def test_dev_pairs_are_excluded_from_training(caplog):
    (training,), _ = split_train_dev(
        [build_bitext(LINES)], [build_bitext(LINES[:30]).orient_from("b")]
    )
    expected = [pair for row, pair in enumerate(LINES) if row % 300 >= 30]
    assert list(training.lines) == expected and "excluded 90 pairs" in caplog.text


def test_language_pair_without_dev_set_gets_a_held_out_split():
    _, dev_sets = split_train_dev(
        [build_bitext(LINES), build_bitext(LINES, ("a", "c"))], [build_bitext([("x", "y")])]
    )
    sizes = [(dev.languages, len(dev.lines)) for dev in dev_sets]
    assert sizes == [(("a", "b"), 1), (("a", "c"), 50)]


def test_too_few_distinct_pairs_are_rejected():
    with pytest.raises(UserError, match="3 distinct pairs") as error:
        split_train_dev([build_bitext(LINES[:3] * 50)], [])
    assert error.value.code == "too_few_pairs"


def test_paragraphs_are_split_only_where_their_sentences_match():
    matching = "It rains. We stay at home.", "Il pleut. Nous restons chez nous."
    unequal_counts = "It rains. We stay.", "Il pleut et nous restons."
    unequal_lengths = "Yes. It rains, and we stay at home.", "Oui, il pleut aujourd'hui. On reste."
    bitext = build_bitext([matching, unequal_counts, unequal_lengths])
    assert list(bitext.iterate_sentence_pairs()) == [
        ("It rains.", "Il pleut."),
        ("We stay at home.", "Nous restons chez nous."),
        unequal_counts,
        unequal_lengths,
    ]


def test_pair_spool_behaves_like_its_source_list():
    pairs = [(f"ọ̀ {i}", f'"\u2028{i}') for i in range(4_500)]
    spool = PairSpool(pairs)
    assert list(zip(spool, spool, strict=True)) == list(zip(pairs, pairs, strict=True))
    assert (spool[-1], spool[1::700], len(spool)) == (pairs[-1], pairs[1::700], len(pairs))


def test_pair_checksum_is_compatible_with_saved_runs():
    summary = summarize_bitexts([build_bitext(LINES)], "a", "pairs")
    assert summary["pairs_crc"] == zlib.crc32(repr(LINES).encode())
