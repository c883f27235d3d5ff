"""A draft keeps its negation and names, has no loop, and passes off no source word."""

import logging
from dataclasses import replace

import pytest

from fewglot.text.orthography import DEFAULT_PROFILE
from fewglot.translate.drafts.learning import learn_lexicons
from fewglot.translate.drafts.negation import NegationChecker
from fewglot.translate.drafts.repetition import remove_loops
from fewglot.translate.drafts.reporting import describe_line_by_number, report_flags
from fewglot.translate.drafts.result import Draft, Flag
from fewglot.translate.drafts.words import WordSplitter

INTACT, WITHOUT_NEGATION = ("^", ""), (" mat", "")
SPLITTER = WordSplitter(DEFAULT_PROFILE)


def test_correct_translation_has_no_flags(draft_line):
    assert draft_line("The dog will not see Peter.") == Draft("Ri tzeq ka mat kilo Pedro.")


def test_negators_are_learned_from_the_pairs(toy_lexicons):
    negation = toy_lexicons[0].negation
    assert (negation.language, negation.negators) == ("en", ["never", "not"])


def test_given_negators_replace_the_search(toy_bitext):
    negation = learn_lexicons(toy_bitext, {"xx": ["Mat"]})[0].negation
    assert (negation.language, negation.negators) == ("xx", ["mat"])


@pytest.mark.parametrize("negator", ["not", "never"])
@pytest.mark.parametrize("rank", [1, 7])
def test_hypothesis_that_keeps_the_negation_is_preferred(draft_line, negator, rank):
    draft = draft_line(f"The dog will {negator} see the king.", *[WITHOUT_NEGATION] * rank, INTACT)
    assert draft == Draft("Ri tzeq ka mat kilo ri ajaw.")


def test_negation_that_no_hypothesis_keeps_is_flagged(draft_line):
    draft = draft_line("The dog will never see the king.", WITHOUT_NEGATION)
    assert draft.flagged_words[Flag.MISSING_NEGATION] == ("never",)


def test_negation_is_checked_from_the_language_without_known_negators(toy_lexicons):
    checker, split = NegationChecker(toy_lexicons[1].negation, "xx"), SPLITTER.split_sentence
    assert checker.find_negators(split("Ri tzeq ka mat kilo ri ajaw.")) == ["mat"]
    assert checker.find_negators(split("Ri tzeq ka kilo ri ajaw.")) == []
    assert checker.is_negated(split("The dog will never see the king."))
    assert not checker.is_negated(split("The dog will see the king."))


def test_lost_name_is_restored(draft_line):
    assert (
        draft_line("The dog will see Peter.", ("Pedro", "Mariy")).text == "Ri tzeq ka kilo Pedro."
    )


def test_lost_reliable_word_is_flagged(draft_line):
    draft = draft_line("The holy dog will see the king.", (" tyox", ""))
    assert draft.flagged_words == {Flag.MISSING_WORD: ("holy",)}


@pytest.mark.parametrize(
    ("source", "expected", "unknown_words"),
    [
        ("The dog will see Phathir.", "Ri tzeq ka kilo Fatiro.", ()),
        ("The dog will see Thipharon.", "Ri tzeq ka kilo Tifarono.", ("Thipharon",)),
        ("The upset dog will see 12 kings.", "Ri […] tzeq ka kilo 12 ajawab.", ("upset",)),
        ("Wudgy dogs will see the king.", "[…] Tzeqab ka kilo ri ajaw.", ("Wudgy",)),
        ("The dog will see the ruler.", "Ri tzeq ka kilo ri taqon.", ("Ruler",)),
        ("The dog will see the River.", "Ri tzeq ka kilo ri qiwal.", ("River",)),
        ("The dog will see bob@example.org.", "Ri tzeq ka kilo bob@example.org.", ()),
    ],
)
def test_names_are_respelt_and_common_words_are_not_copied(
    draft_line, source, expected, unknown_words
):
    draft = draft_line(source)
    assert draft.text == expected
    assert draft.flagged_words.get(Flag.UNKNOWN_WORD, ()) == unknown_words


def test_language_that_borrows_words_keeps_copies(draft_line, borrowing_lexicon):
    draft = draft_line("The upset dog will see the king.", lexicon=borrowing_lexicon)
    assert draft == Draft("Ri upset tzeq ka kilo ri ajaw.", None, {Flag.UNKNOWN_WORD: ("upset",)})


def test_word_that_only_fine_tuning_taught_is_translated(draft_line, toy_bitext, toy_lexicons):
    pairs = [("The zebra will see the king.", "Ri sebra ka kilo ri ajaw.")] * 3
    update, _ = learn_lexicons(replace(toy_bitext, lines=[*toy_bitext.lines[400:], *pairs]), {})
    draft = draft_line("The zebra will hear.", lexicon=toy_lexicons[0].extend_with(update))
    assert draft.text == "Ri sebra ka kutow."


def test_lexicon_has_no_private_text(toy_lexicons):
    assert not any("example" in lexicon.model_dump_json() for lexicon in toy_lexicons)


def test_loop_is_avoided_or_else_removed_and_flagged(draft_line):
    source, expected = "The dog will see the king.", "Ri tzeq ka kilo ri ajaw."
    loop = (" ri ajaw", " ri ajaw" * 3)
    assert draft_line(source, loop, INTACT) == Draft(expected)
    draft = draft_line(source, loop)
    assert draft.text == expected
    assert Flag.REPETITION in draft.flags


def test_loop_across_sentences_is_removed(draft_line):
    draft = draft_line("The dog will see. The king will see. The bird will see.", (".+", " kilo."))
    assert draft.text == "Kilo."


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("a", "Go, go, go, go now.", "Go now."),
        ("a", "x a b, a b; a b y y y.", "x a b y."),
        ("a", "x x y x x", "x x y x x"),
        ("Holy, holy, holy", "t, t, t, t, t.", "t, t, t."),
        ("1, 1 and 1", "1, 1, 1", "1, 1, 1"),
        ("a", "xkakakakakab ri", "xkab ri"),
        ("a", "他说了说了说了。", "他说了。"),
    ],
)
def test_only_repetition_that_the_source_lacks_is_removed(source, output, expected):
    sentences = map(SPLITTER.split_sentence, (output, source))
    assert remove_loops(*sentences, SPLITTER).text == expected


@pytest.mark.parametrize(
    ("edit", "flag"),
    [((" ka.*", "."), Flag.TOO_SHORT), (("(.+)[.]", r"\1 kiej\1 abaj\1."), Flag.TOO_LONG)],
)
def test_abnormal_length_is_flagged(draft_line, edit, flag):
    source = "The dog will see the king and the bird and the town and the priest."
    assert flag in draft_line(source, edit).flags


def test_warning_names_every_affected_line(caplog):
    drafts = [Draft("a"), *[Draft("b", None, {Flag.MISSING_NEGATION: ("not",)})] * 60]
    with caplog.at_level(logging.WARNING):
        assert len(list(report_flags(drafts, describe_line_by_number))) == 61
    assert [f"line {n} (not)" in caplog.text for n in range(1, 62)] == [False, *[True] * 60]
