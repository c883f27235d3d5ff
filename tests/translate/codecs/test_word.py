from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import OrthographyProfile
from fewglot.translate.codecs.morphology import Morphology
from fewglot.translate.codecs.tokens import (
    FIRST_LINK_ID,
    FIRST_PLACEHOLDER_ID,
    FIRST_WORD_ID,
    NAME_PLACEHOLDER,
    NUMBER_PLACEHOLDER,
)
from fewglot.translate.codecs.word import WordCodec

WORD_COUNTS = {"the": 90, "dog": 50, "brown": 30, "saw": 20, ".": 20, "English": 20, "Oslo": 3}
ORTHOGRAPHY = OrthographyProfile(
    version=1, marks={".": "left"}, starts_with_capital=True, capitals_mark_names=True
)
ENGLISH_CODEC = WordCodec(
    Vocabulary(list(WORD_COUNTS), list(WORD_COUNTS.values())), ORTHOGRAPHY, 40, has_slot_kinds=True
)
GERMAN_WORDS = ["der", "Hund", "Arbeit", "Platz", "klein", "Frau", "Rosen", "Berg", "."]
GERMAN_CODEC = WordCodec(
    Vocabulary(GERMAN_WORDS, [50] * len(GERMAN_WORDS)),
    OrthographyProfile(version=1, marks={".": "left"}, starts_with_capital=True),
    longest=40,
    morphology=Morphology(links=["-", "", "s"], endings=[("es", ""), ("en", "")]),
    glossaries={"en": {"katze": "cat"}},
)


def round_trip(codec, sentence, target):
    """Encode `sentence` for `target`, and decode its ids unchanged."""
    (segment,) = codec.encode_sentence(sentence, target)
    return codec.decode_sentence([segment], [segment.ids])


@pytest.mark.parametrize(
    ("sentence", "expected_copies"),
    [
        ("The brown dog saw the English dog.", []),
        ("THE BROWN DOG.", []),
        ("The Brown Dog Saw The Dog", []),
        ("The dog saw Ann Brown.", ["Ann Brown"]),
        ("Oslo saw the dog.", ["Oslo"]),
        ("The dog saw Old English.", ["Old English"]),
        ("The dog (the brown dog) saw!", ["(", ")", "!"]),
        ("42 .", ["42 ."]),
        ("1. The dog saw: The dog.", ["1", ":"]),
        ("The dog saw Mr. Brown.", ["Mr. Brown"]),
        ("The Dog", []),
        ("iPhone saw $4.50/kg (😀) the dog.", ["iPhone", "$4.50/kg (😀)"]),
    ],
)
def test_names_and_unknown_words_are_copied_verbatim(sentence, expected_copies):
    (segment,) = ENGLISH_CODEC.encode_sentence(sentence, "fr")
    assert segment.copied_tokens == expected_copies
    assert ENGLISH_CODEC.decode_sentence([segment], [segment.ids]).lower() == sentence.lower()


def test_placeholders_follow_the_output_order_and_are_not_capitalized():
    (segment,) = ENGLISH_CODEC.encode_sentence("ann saw bo.", "fr")
    ann, bo, saw = FIRST_PLACEHOLDER_ID, FIRST_PLACEHOLDER_ID + 1, segment.ids[1]
    assert ENGLISH_CODEC.decode_sentence([segment], [[bo, saw, ann]]) == "bo saw ann"
    assert ENGLISH_CODEC.decode_sentence([segment], [[saw, bo, ann]]) == "Saw bo ann"


@given(st.integers(0, 15), st.lists(st.integers(FIRST_PLACEHOLDER_ID, FIRST_WORD_ID + 3)))
def test_each_copied_word_appears_once_for_any_output(word_count, output):
    names = [f"x{index}" for index in range(word_count)]
    (segment,) = ENGLISH_CODEC.encode_sentence(
        " ".join(["the", *(f"{name} dog" for name in names)]), "fr"
    )
    copied_words = [
        word
        for word in ENGLISH_CODEC.decode_sentence([segment], [output]).split()
        if word.startswith("x")
    ]
    assert sorted(copied_words) == sorted(names)


@pytest.mark.parametrize(
    ("sentence", "target", "expected"),
    [
        ("Der Arbeitsplatz.", "en", "Der Arbeit Platz."),
        ("Der Hund-Platz.", "en", "Der Hund Platz."),
        ("Der kleinen Hundes.", "en", "Der klein Hund."),
        ("Katze der Katze.", "en", "Cat der cat."),
        ("Der Katze.", "fr", "Der Katze."),
        ("Der Frau Rosenberg.", "en", "Der Frau Rosenberg."),
        ("Der Kleinen.", "en", "Der Kleinen."),
        ("Der Frau Hundes.", "en", "Der Frau Hund."),
        ("Der Hundezorp zorpen.", "en", "Der Hundezorp zorpen."),
    ],
)
def test_rare_words_are_split_glossed_or_mapped_to_known_forms(sentence, target, expected):
    assert round_trip(GERMAN_CODEC, sentence, target) == expected


def test_quotation_marks_are_copied_even_if_in_the_vocabulary():
    codec = replace(
        ENGLISH_CODEC, vocabulary=Vocabulary([*WORD_COUNTS, '"'], [*WORD_COUNTS.values(), 3])
    )
    sentence = 'The dog saw "Zorp saw the dog".'
    assert codec.encode_sentence(sentence, "fr")[0].copied_tokens == ['"', "Zorp", '"']
    assert round_trip(codec, sentence, "fr") == sentence


def test_capitalized_mid_sentence_word_is_glossed_only_if_capitalized_in_the_corpus():
    glossaries = {"de": {"pond": "Teich", "munich": "München"}}
    codec = replace(ENGLISH_CODEC, glossaries=glossaries, capitalised=["munich"])
    output = round_trip(codec, "The pond saw Pond saw Munich.", "de")
    assert output == "The Teich saw Pond saw München."


@pytest.mark.parametrize("word", ["Arbeitsplatz", "Kleinhund", "Hund-Platz", "Hundarbeitsplatz"])
def test_split_compound_is_rejoined_unchanged(word):
    ids = [FIRST_WORD_ID, *GERMAN_CODEC.encode_word(word)]
    assert len(ids) > 3
    assert (
        GERMAN_CODEC.decode_sentence(GERMAN_CODEC.encode_sentence("Der Hund", "en"), [ids])
        == f"Der {word}"
    )


def test_link_does_not_join_copied_words_or_punctuation():
    (segment,) = GERMAN_CODEC.encode_sentence("Der Zorp.", "en")
    output = [token for word in segment.ids for token in (FIRST_LINK_ID, word)] + [
        FIRST_LINK_ID + 4
    ]
    assert GERMAN_CODEC.decode_sentence([segment], [output]) == "Der Zorp."


def test_placeholder_kinds_distinguish_words_names_and_numbers():
    (segment,) = ENGLISH_CODEC.encode_sentence("The zorp saw Ann saw 42.", "fr")
    assert segment.ids[1::2] == [FIRST_PLACEHOLDER_ID, NAME_PLACEHOLDER + 1, NUMBER_PLACEHOLDER + 2]
