"""Splitting the translation of a passage at its markup."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewglot.formats.rewriting.passages import LineTranslation, Mark, Passage
from fewglot.formats.rewriting.redistribution import translate_passages

MARKS = {"[": Mark.OPENING, "]": Mark.CLOSING, "|": Mark.POINT}


def redistribute(source, output, **options):
    """Return the line sent for `source`, in which `MARKS` are markup, and the marked-up result."""
    symbols = [character for character in source if character in MARKS]
    runs = source.replace("[", "|").replace("]", "|").split("|")
    lines = []

    def translate_lines(batch, ids):
        lines.extend(batch)
        return [LineTranslation(output) for _ in batch]

    passage = Passage("1", runs, [MARKS[symbol] for symbol in symbols])
    [translation] = translate_passages([passage], translate_lines, **options)
    return "".join(lines), "".join(map("".join, zip(translation.runs, [*symbols, ""], strict=True)))


@pytest.mark.parametrize(
    ("source", "line", "output", "expected"),
    [
        (" [All of it.]|\n", "All of it.", "Tout.", " [Tout.]|\n"),
        ("a b\n| c", "a b <fg0/>c", "x <fg0/>y z", "x\n| y z"),
        ("a,\n| b", "a, <fg0/>b", "ww <fg0/>xx, y z", "ww xx,\n| y z"),
        ("a\n| b", "a <fg0/>b", "x<fg0/>, y", "x,\n| y"),
        ("a | b | c", "a <fg0/>b <fg1/>c", "x y z<fg0/><fg1/>", "x | y | z"),
        ("[Lord] said", "<fg0>Lord</fg0> said", "x <fg0>Y</fg0>.", "x [Y]."),
        ("the [Lord], then", "the <fg0>Lord</fg0>, then", "<fg0>Y</fg0> x", "[Y] x"),
        ("said, [“Go.”]", "said, <fg0/>“Go.”", "x: “<fg0/>Y.”", "x: [“Y.”]"),
        ("a b|, c", "a b<fg0/>, c", "x<fg0/>; y z", "x|; y z"),
        ("a,\n| b", "a, <fg0/>b", "天<fg0/>地，人和", "天地，\n| 人和"),
        ("aa bb | cc dd", "aa bb <fg0/>cc dd", "ww xx yy zz", "ww xx | yy zz"),
        ("aa bb | cc dd", "aa bb <fg0/>cc dd", "ww<fg7/> xx yy zz", "ww xx | yy zz"),
    ],
)
def test_translation_is_split_at_its_tags(source, line, output, expected):
    assert redistribute(source, output) == (line, expected)


def test_markup_is_placed_by_position_without_tags():
    assert redistribute("aa [bb] cc", "xx yy zz", use_tags=False) == ("aa bb cc", "xx [yy] zz")


def test_passage_without_letters_is_copied():
    assert redistribute("12 | 3.", "x") == ("", "12 | 3.")


@settings(max_examples=150)
@given(st.text("ab ,[]|", max_size=16), st.text("xy ,", max_size=16))
def test_no_word_of_the_translation_is_lost_or_joined(source, output):
    result = redistribute(f"a{source}", output)[1]
    assert [c for c in result if c in MARKS] == [c for c in source if c in MARKS]
    assert result.translate(dict.fromkeys(map(ord, MARKS))).split() == output.split()
