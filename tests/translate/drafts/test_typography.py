"""Upper case, title case and opening marks do not corrupt a draft."""

from types import SimpleNamespace

import pytest

from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import DEFAULT_PROFILE
from fewglot.translate.drafts.editing import attach_marks
from fewglot.translate.drafts.unknown_words import UnknownWordResolver
from fewglot.translate.drafts.words import WordSplitter


@pytest.mark.parametrize(
    ("source", "terms", "expected"),
    [("THE KING", [], "Ri ajaw"), ("THE ZEBRA WILL SEE", [("zebra", "sebra")], "Ri sebra ka kilo")],
)
def test_words_of_an_upper_case_sentence_are_not_acronyms(draft_line, source, terms, expected):
    assert draft_line(source, terms=terms).text.rstrip(".") == expected


def test_unknown_word_of_a_heading_is_classified_by_its_letters(draft_line):
    assert draft_line("The Wuvcidy").text.rstrip(".") == "Ri […]"
    assert "[…]" not in draft_line("The Phaphophar").text
    assert "[…]" not in draft_line("The king will see Wuvcidy.").text


def test_marks_lose_the_space_on_the_side_where_they_attach():
    marks = {"“": "right", "”": "left", "’": "left", "«": "neither", "!": "neither"}
    text = attach_marks("“ a ” “ […] « b ! c“ d ’e", DEFAULT_PROFILE.replace_fields(marks=marks))
    assert text == "“a” “[…] « b ! c“ d ’e"


@pytest.mark.parametrize(("learned", "typed"), [("“”", '""'), ('""', "“”")])
def test_quotation_marks_take_the_style_of_the_training_text(toy_lexicons, learned, typed):
    profile = DEFAULT_PROFILE.replace_fields(quotes=(learned,))
    vocabulary = Vocabulary(sorted(set(learned)), [50] * len(set(learned)), profile)
    codec = SimpleNamespace(orthography=profile, vocabulary=vocabulary)
    sentence = WordSplitter(profile).split_sentence("He said, {}Come.{}".format(*typed))
    spellings = UnknownWordResolver(codec, toy_lexicons[0], 5).find_usual_spellings(sentence)
    assert spellings == {3: learned[0], 6: learned[1]}


def test_empty_translation_of_a_short_line_is_flagged(draft_line):
    assert "too_short" in draft_line("king", (".+", "")).flags
    assert not draft_line("").flags
