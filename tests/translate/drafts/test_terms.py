"""A key term replaces the model's word, and leaves the rest of the sentence alone."""

from pathlib import Path

import pytest

import fewglot
from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import DEFAULT_PROFILE
from fewglot.translate.drafts.terms import TermList, TermMatcher
from fewglot.translate.drafts.words import WordSplitter

FIXTURES = Path(__file__).parents[2] / "fixtures"
SOURCE = "The girl buys a red car."


@pytest.mark.parametrize(
    ("source", "terms", "expected"),
    [
        ("The dog will see the king.", [("king", "rey")], "Ri tzeq ka kilo ri rey."),
        ("Kings will see the dog.", [("king", "rey")], "Rey ka kilo ri tzeq."),
        ("The king will see the king.", [("king", "nim rey")], "Ri nim rey ka kilo ri nim rey."),
        ("The king will see.", [("king", "rey"), ("king", "ajaw")], "Ri ajaw ka kilo."),
        ("The kings will see.", [("king", "ajaw")], "Ri ajawab ka kilo."),
        ("The zebra will see.", [("zebra", "sebra")], "Ri sebra ka kilo."),
        ("The dog will see Peter.", [("Peter", "Lu")], "Ri tzeq ka kilo Lu."),
        (
            "The spirit will see the Holy Spirit.",
            [("spirit", "anima"), ("holy spirit", "Loq Tewal"), ("holy", "loq")],
            "Ri anima ka kilo ri Loq Tewal.",
        ),
        (
            "The king will see the King.",
            [("King", "Rey"), ("king", "tat")],
            "Ri tat ka kilo ri Rey.",
        ),
        ("The kingdom will see.", [("king", "rey")], "Ri […] ka kilo."),
        ("The kingdom will see.", [("king*", "rey")], "Ri rey ka kilo."),
        ("The dog will see.", [("dog", "*eq")], "Ri tzeq ka kilo."),
    ],
)
def test_output_follows_the_terms(draft_line, source, terms, expected):
    assert draft_line(source, terms=terms).text == expected


def test_second_occurrence_does_not_keep_the_models_word(draft_line):
    draft = draft_line(
        "The king will see the king.", ("ajaw ka", "abaj ka"), terms=[("king", "abaj")]
    )
    assert draft.text == "Ri abaj ka kilo ri abaj."


@pytest.mark.parametrize(("bare_count", "expected_count"), [(1, 1), (50, 0)])
def test_affixed_rendering_counts_only_if_the_language_inflects_it(bare_count, expected_count):
    splitter = WordSplitter(DEFAULT_PROFILE)
    vocabulary = Vocabulary(["Diospa", "Dios"], [5, bare_count], DEFAULT_PROFILE)
    matcher = TermMatcher(TermList((("God", "Dios"),)), (splitter,) * 2, (vocabulary,) * 2)
    (match,) = matcher.find_terms(splitter.split_sentence("of God"))
    assert matcher.count_renderings(match, splitter.split_sentence("Diospa")) == expected_count


@pytest.mark.parametrize(
    "name", ["format-1/translator", "format-5/translator", "format-5/subword-translator"]
)
def test_model_without_a_lexicon_follows_terms(name):
    model = fewglot.load(FIXTURES / name, device="cpu")
    output = model.translate(SOURCE, "en", "fr", terms={"girl": "gamine", "red car": "bagnole"})
    assert output == "La gamine achète une bagnole."
    assert model.translate(SOURCE, "en", "fr", terms={}) == model.translate(SOURCE, "en", "fr")


@pytest.mark.parametrize(
    "content",
    [
        "Holy Ghost\tSaint-Esprit\nzebra\tzèbre rayé; zébu\n",
        "en,fr\r\nHoly Ghost,Saint-Esprit\r\nzebra,zèbre rayé\r\nzebra,zébu\r\n",
        "Holy Ghost = Saint-Esprit\nzebra = zèbre rayé / zébu\n",
    ],
)
def test_file_of_phrases_that_the_model_lacks_keeps_its_capitals(content, tmp_path):
    (path := tmp_path / "terms.txt").write_text(content, "utf-8")
    model = fewglot.load(FIXTURES / "format-5" / "subword-translator", device="cpu")
    expected = ("Holy Ghost", "Saint-Esprit"), ("zebra", "zèbre rayé"), ("zebra", "zébu")
    assert model.read_terms(path, "en", "fr").pairs == expected


def test_terms_pass_through_a_pivot_language(supervised_directory):
    model = fewglot.load(supervised_directory, device="cpu")
    source = "La fille achète une voiture rouge."
    (draft,) = model.stream_drafts([source], "fr", "de", terms={"voiture": "Karre"})
    assert "Karre" in draft.text
    assert 0 < draft.confidence < 1
