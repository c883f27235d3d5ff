"""The letter model, on generated names that a few rules respell in another script."""

import random
from statistics import fmean

import pytest

from fewglot.word_alignment.transliteration import Transliterator

LETTERS = str.maketrans("abdeiklmnoprstuf", "αβδεικλμνοπρστυφ")


def generate_names(count, seed):
    rng, onsets = random.Random(seed), [*"bdklmnprst", "ph", "x"]
    return [
        "".join(rng.choice(onsets) + rng.choice("aeiou") for _ in range(3)).capitalize()
        for _ in range(count)
    ]


def apply_rules(name):
    """Return `name` with a digraph merged, a letter split, a prefix and a suffix."""
    letters = name.lower().replace("ph", "f").replace("x", "ks").translate(LETTERS)
    return f"η{letters.capitalize()}ς"


NAMES = generate_names(250, seed=0)
UNRELATED_PAIRS = list(
    zip(generate_names(60, seed=1), map(apply_rules, generate_names(60, seed=2)), strict=True)
)


@pytest.fixture(scope="module")
def model():
    return Transliterator.train([*((name, apply_rules(name)) for name in NAMES), *UNRELATED_PAIRS])


def test_unseen_names_follow_the_rules_despite_unrelated_pairs(model):
    names = generate_names(50, seed=3)
    results = [model.respell_word(name) for name in names]
    assert [result.spelling for result in results] == list(map(apply_rules, names))
    assert 0.4 < fmean(result.confidence for result in results) < 1


def test_lowercase_word_stays_lowercase_and_unknown_diacritics_are_ignored(model):
    assert model.respell_word("doráxi").spelling == apply_rules("doraxi").lower()


def test_capital_is_first_when_the_training_pairs_have_no_case():
    model = Transliterator.train((name.lower(), apply_rules(name).lower()) for name in NAMES)
    assert model.respell_word("Doraxi").spelling == apply_rules("Doraxi").capitalize()


@pytest.mark.parametrize("word", ["", "2027", "B52", "…", "王", "Dorawi", "ba" * 40])
def test_word_outside_the_model_has_zero_confidence(model, word):
    assert model.respell_word(word).confidence == 0


def test_model_without_pairs_copies_the_word():
    assert Transliterator.train([("7", "7")]).respell_word("McCoy") == ("McCoy", 0)


def test_json_restores_the_model_and_contains_no_name(model):
    text = model.to_json()
    assert Transliterator.from_json(text) == model
    spellings = [word.lower() for name in NAMES for word in (name, apply_rules(name)[1:-1])]
    assert not [word for word in spellings if word in text]
