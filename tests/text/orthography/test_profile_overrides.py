import pytest

from fewglot.errors import UserError
from fewglot.text.orthography import (
    OrthographyProfile,
    apply_overrides,
    describe_profile,
    estimate_profile,
)


def test_letters_apply_to_all_positions_unless_one_is_given():
    base = OrthographyProfile(apostrophe="’")
    assert base.tokenize("!a a:b") == ["!", "a", "a", ":", "b"]
    profile = apply_overrides(base, {"final_letters": ["'"], "letters": "! :"})
    assert profile.tokenize(profile.normalize("!a a:b a' a!")) == ["!a", "a:b", "a’", "a", "!"]


def test_overrides_hold_during_estimation():
    lines = ["Ge !nās ra mû."] * 9
    assert "!" not in estimate_profile(lines).marks
    assert estimate_profile(lines, {"letters": ""}).marks["!"] == "right"


def test_values_are_accepted_as_typed_on_the_command_line():
    overrides = {
        "abbreviations": "Prof. Sra.",
        "sentence_ends": "|",
        "quotes": "»«",
        "word_separator": "zero-width",
        "verse_numbers": "true",
        "case_mapping": "turkic",
        "clitics": "L’ 's",
        "initial_letters": "!'",
    }
    profile = apply_overrides(OrthographyProfile(), overrides)
    assert profile.split_sentences("Prof. Lind | Sra. Díaz") == ["Prof. Lind |", "Sra. Díaz"]
    assert profile.restore("ឆ្កែ ឃើញ New York") == "ឆ្កែ\u200bឃើញ\u200bNew York"
    assert describe_profile(profile) == [
        "Words are separated by zero-width spaces (U+200B).",
        "Marks read as letters: ! (word start); ' (word start, middle).",
        "The apostrophe is written ' (U+0027); in a word, ’ ʼ ꞌ ´ ʻ ‘ ` count as it.",
        "Clitics split off: l' 's",
        "Other marks that end a sentence: |",
        "Abbreviations: Prof. Sra.",
        "Quotes: »…«",
        "Verse numbers are split from the words that they touch.",
        "Sentences need no capital; a capital does not mark a name; I ı and İ i are pairs.",
    ]


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("leters", ":", "Did you mean letters"),
        ("letters", "abc", "punctuation marks"),
        ("letters", ".", "full stop"),
        ("letters", 7, "expected text"),
        ("apostrophe", "!", "only these apostrophes"),
        ("quotes", "«", "pairs"),
        ("clitics", "the", "not a short clitic"),
        ("word_separator", "_", "zero-width"),
        ("case_mapping", "greek", "turkic"),
        ("verse_numbers", "maybe", "true or false"),
    ],
)
def test_an_invalid_override_names_the_setting_and_the_cause(key, value, cause):
    with pytest.raises(UserError, match=f"^orthography.xx.{key}.*{cause}"):
        apply_overrides(OrthographyProfile(), {key: value}, prefix="orthography.xx.")


def test_an_older_model_cannot_be_corrected():
    with pytest.raises(UserError, match="older version"):
        apply_overrides(OrthographyProfile(version=1), {"letters": ":"})
