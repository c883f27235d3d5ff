import random

import pytest

from fewglot.data.bitext import Bitext, exclude_corpus_overlap, split_train_dev
from fewglot.data.corpus import build_corpus


def generate_pairs(count):
    rng = random.Random(0)

    def generate_sentence():
        return " ".join("".join(rng.choices("ptkmaiu", k=5)) for _ in range(8)).capitalize() + "."

    return [(generate_sentence(), generate_sentence()) for _ in range(count)]


def build_bitext(pairs):
    return Bitext(("a", "b"), pairs, "files")


def edit_pairs(pairs, edit):
    return [(edit(source), edit(target)) for source, target in pairs]


PAIRS = generate_pairs(400)
EDITS = {
    "exact": str,
    "punctuation": lambda line: line[:-1] + "!",
    "case": str.upper,
    "verse number": lambda line: f"12 {line}",
    "added word": lambda line: line[:-1] + " too.",
}
parametrize_edits = pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)


@parametrize_edits
def test_duplicates_of_user_dev_pairs_are_excluded_from_training(edit):
    dev_pairs = edit_pairs(PAIRS[:40], edit)
    (training,), (dev_set,) = split_train_dev(
        [build_bitext(PAIRS)], [build_bitext(dev_pairs).orient_from("b")]
    )
    assert list(training.lines) == PAIRS[40:]
    assert len(dev_set.lines) == 40 and not dev_set.contamination


@parametrize_edits
def test_dev_set_that_covers_the_training_pairs_is_contaminated(edit):
    _, (dev_set,) = split_train_dev(
        [build_bitext(PAIRS[:50])], [build_bitext(edit_pairs(PAIRS[:40], edit))]
    )
    assert "40 of the 40 dev pairs" in dev_set.contamination


@parametrize_edits
def test_held_out_pairs_have_no_duplicate_in_training(edit):
    (training,), (dev_set,) = split_train_dev([build_bitext(PAIRS + edit_pairs(PAIRS, edit))], [])
    originals = dict(zip(PAIRS + edit_pairs(PAIRS, edit), PAIRS * 2, strict=True))
    held_out = [originals[pair] for pair in dev_set.lines]
    assert len(set(held_out)) == len(held_out) >= 30
    assert set(held_out).isdisjoint(originals[pair] for pair in training.lines)


@parametrize_edits
def test_repeated_dev_pairs_count_once(edit):
    dev_pairs = PAIRS[:20] + edit_pairs(PAIRS[:5], edit) * 10
    _, (dev_set,) = split_train_dev([build_bitext(PAIRS[100:])], [build_bitext(dev_pairs)])
    assert list(dev_set.lines) == PAIRS[:20]


@pytest.mark.parametrize("edit", [str, EDITS["punctuation"], str.upper])
def test_previously_trained_pairs_are_excluded_from_dev(edit):
    fingerprints = set(build_bitext(PAIRS[:20]).compute_fingerprints().tolist())
    dev_pairs = edit_pairs(PAIRS[:35], edit)
    _, (dev_set,) = split_train_dev(
        [build_bitext(PAIRS[100:])], [build_bitext(dev_pairs)], fingerprints
    )
    assert list(dev_set.lines) == dev_pairs[20:]


@parametrize_edits
@pytest.mark.slow
def test_pairs_in_the_monolingual_corpus_are_excluded_from_dev(edit):
    corpora = {
        "a": build_corpus(edit(source) for source, _ in PAIRS[:5] + PAIRS[100:]),
        "b": build_corpus(edit(target) for _, target in PAIRS[5:10] + PAIRS[100:]),
    }
    partly_leaked, fully_leaked = exclude_corpus_overlap(
        map(build_bitext, (PAIRS[:30], PAIRS[:10])), corpora
    )
    assert list(partly_leaked.lines) == PAIRS[10:30] and not partly_leaked.contamination
    assert fully_leaked.contamination


def test_templated_sentences_are_not_contaminated(lines):
    pairs = list(zip(lines["en"], lines["fr"], strict=True))
    (training,), (dev_set,) = split_train_dev([build_bitext(pairs)], [])
    assert not dev_set.contamination and len(dev_set.lines) >= 25 and len(training.lines) >= 1_400
