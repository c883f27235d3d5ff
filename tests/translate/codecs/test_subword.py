import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewglot.data.bitext import Bitext
from fewglot.text.orthography import OrthographyProfile, estimate_profile
from fewglot.text.tokenization import normalize_line
from fewglot.translate.codecs.spellings import WordStatistics
from fewglot.translate.codecs.subword import SubwordCodec
from fewglot.translate.codecs.tokens import FIRST_LINK_ID
from fewglot.translate.pairs import encode_pairs

EXTRA_PAIRS = [("The boy sees Oslo, 3 times.", "Le garçon voit Oslo, 3 fois.")]


@pytest.fixture(scope="module")
def codecs(lines):
    pairs = [*zip(lines["en"], lines["fr"], strict=True), *EXTRA_PAIRS]
    return [
        SubwordCodec.from_pairs(
            direction_pairs, estimate_profile([text for text, _ in direction_pairs]), 300, 40
        )
        for direction_pairs in (pairs, [pair[::-1] for pair in pairs])
    ]


def round_trip(codec, sentence):
    """Encode `sentence`, and decode its ids as if the network had returned them unchanged."""
    segments = codec.encode_sentence(sentence, "fr")
    return codec.decode_sentence(segments, [segment.ids for segment in segments])


WORDS = ["boy", "sees", "boats", "Oslo", "zorp", "Zoë", "12.5", "🙂", "www.a.org/x", "+", "ж", "▁"]


@given(st.lists(st.sampled_from(WORDS), max_size=120))
def test_round_trip_restores_the_sentence(codecs, words):
    sentence = " ".join(["The girl", *words])
    assert round_trip(codecs[0], sentence) == sentence
    assert all(
        len(segment.ids) <= 2 * codecs[0].longest
        for segment in codecs[0].encode_sentence(sentence, "")
    )


@given(st.text().map(normalize_line).filter(bool))
def test_round_trip_loses_no_character(codecs, text):
    def normalize_for_comparison(line):
        return line.replace(" ", "").upper().casefold()

    assert normalize_for_comparison(round_trip(codecs[0], text)) == normalize_for_comparison(text)


@pytest.mark.parametrize(
    ("sentence", "expected_copies"),
    [
        ("The Oslo boy sees 3 boats, Ann Boat.", ["Oslo", "3", ", Ann Boat"]),
        ("Boatwright sees the boy's zorp.", ["Boatwright", "boy's zorp"]),
        ("The boy buys a $20 boat, 50% red.", ["$20", ", 50%"]),
        ("2. The boy sees https://a.org/北京", ["2. ", "https://a.org/北京"]),
    ],
)
def test_names_numbers_symbols_and_unknown_words_are_copied(codecs, sentence, expected_copies):
    segments = codecs[0].encode_sentence(sentence, "fr")
    assert [text for segment in segments for text in segment.copied_tokens] == expected_copies
    assert round_trip(codecs[0], sentence) == sentence


def test_known_word_with_too_many_subwords_is_split():
    word = "".join(map(chr, range(0x400, 0x460))).lower() * 20
    codec = SubwordCodec.from_pairs(
        [(f"a {word} b", "c"), *[("a b", "c")] * 999], OrthographyProfile(), 50, 40
    )
    assert (
        max(len(segment.ids) for segment in codec.encode_sentence(f"a {word} b", ""))
        <= 2 * codec.longest
    )


def test_truecasing_preserves_a_sentence_initial_acronym():
    statistics = WordStatistics.from_pairs(
        [("Tell us or them of us in the US.", "x")], OrthographyProfile()
    )
    assert [statistics.truecase_sentence(sentence) for sentence in ("US news", "Them too")] == [
        "US news",
        "them too",
    ]


def test_unexpected_placeholders_replace_missing_ones_or_are_deleted(codecs):
    (segment,) = codecs[0].encode_sentence("The boy sees 77.", "fr")
    output = [token.id for token in codecs[1].tokenize_sentence("le X voit Y.", {"X", "Y"})]
    assert codecs[1].decode_sentence([segment], [output]) == "Le 77 voit."


def test_copied_question_mark_replaces_the_period(codecs):
    (segment,) = codecs[0].encode_sentence("The boy sees?", "fr")
    for translation in ("le garçon voit.", "le garçon voit X."):
        output = [token.id for token in codecs[1].tokenize_sentence(translation, {"X"})]
        assert codecs[1].decode_sentence([segment], [output]) == "Le garçon voit?"


def test_segments_of_a_long_sentence_are_joined_without_periods(codecs):
    segments = codecs[0].encode_sentence(" ".join(["the boy sees"] * 8), "fr")
    output = [token.id for token in codecs[1].tokenize_sentence("le garçon voit.", ())]
    assert len(segments) > 1
    assert codecs[1].decode_sentence(segments, [output] * len(segments)).count(".") == 1


def test_pairs_with_an_unknown_character_are_dropped(codecs, caplog):
    pairs = [("The boy sees.", "Le garçon voit Łódź."), ("Łódź sees.", "Łódź voit.")]
    encoded = encode_pairs(Bitext(("en", "fr"), pairs, ""), {"en": codecs[0], "fr": codecs[1]}, 40)
    assert len(encoded.sources) == 1
    assert "dropped 1 of 2 pairs, which have a character" in caplog.text


@pytest.mark.parametrize(
    "sentence", ["THE BOY SEES A BOAT.", "the boy sees a boat.", "The Boy Sees A Boat."]
)
def test_uninformative_casing_does_not_change_the_encoding(codecs, sentence):
    expected = codecs[0].encode_sentence("The boy sees a boat.", "fr")
    assert codecs[0].encode_sentence(sentence, "fr") == expected


def test_missing_placeholders_are_inserted_at_word_boundaries(codecs):
    (segment,) = codecs[0].encode_sentence("The 🙂 sees 77 boats.", "fr")
    output = [token.id for token in codecs[1].tokenize_sentence("legarçon voitbateaux.", ())]
    words = codecs[1].decode_sentence([segment], [output]).rstrip(".").split()
    assert sorted(words) == sorted(["Legarçon", "voitbateaux", "🙂", "77"])


def test_pair_has_placeholders_only_for_words_on_both_sides(codecs):
    sides = codecs[0].tokenize_pair(
        "The boy sees 3 Oslo boats.", "Oslo voit trois bateaux.", codecs[1]
    )
    assert [[token.text for token in side if token.id < FIRST_LINK_ID] for side in sides] == [
        ["Oslo"],
        ["Oslo"],
    ]
