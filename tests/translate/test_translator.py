"""The documented behaviour of `Translator`, on a model trained on the demo grammar."""

import unicodedata

import pytest

from fewglot import UserError
from fewglot.demo.grammar import render_sentence
from fewglot.translate import translator as translator_module
from fewglot.translate.scores import compute_translation_scores

ENGLISH = "The girl buys a red car in the village."
FRENCH = "La fille achète une voiture rouge dans le village."


@pytest.mark.parametrize(
    ("source", "target", "min_bleu"),
    [("en", "fr", 75), ("fr", "en", 75), ("de", "en", 60), ("en", "de", 55), ("de", "fr", 50)],
)
def test_unsupervised_training_reaches_the_minimum_bleu(
    translator, unseen_clauses, source, target, min_bleu
):
    inputs, references = (
        [render_sentence(clause, language) for clause in unseen_clauses]
        for language in (source, target)
    )
    outputs = translator.translate(inputs, source, target)
    assert compute_translation_scores(outputs, references)["bleu"] >= min_bleu
    assert translator.verdict.worked


def test_output_follows_the_casing_and_spacing_of_the_target_corpus(translator):
    assert translator.translate("the girl buys a red car in the village .", "en", "fr") == FRENCH
    uppercase_output = translator.translate("THE WOMAN SEES A BOOK.", "en", "de")
    assert uppercase_output in ("Die Frau sieht ein Buch.", "Die Frau sieht das Buch.")


def test_line_count_and_empty_lines_are_preserved(translator):
    lines = ["", ENGLISH, " \t", ENGLISH, ""]
    expected = ["", FRENCH, "", FRENCH, ""]
    assert translator.translate(lines, "en", "fr") == expected
    assert translator.translate("\r\n".join(lines), "en", "fr") == "\n".join(expected)
    assert translator.translate([], "en", "fr") == []


def test_unnormalized_text_translates_like_normalized_text(translator):
    raw_text = "\ufeff" + unicodedata.normalize("NFD", FRENCH).replace(" ", "\u00a0", 2) + " "
    assert translator.translate(raw_text.replace(" ", "\u2028", 1), "fr", "en") == ENGLISH


def test_chunk_size_does_not_change_the_translation(translator, unseen_clauses, monkeypatch):
    lines = [render_sentence(clause, "en") for clause in unseen_clauses[:20]]
    expected = translator.translate(lines, "en", "de")
    monkeypatch.setattr(translator_module, "_CHUNK_CHARACTERS", 1)
    assert translator.translate(lines, "en", "de") == expected


def test_unsegmented_text_is_copied_with_a_warning(translator, caplog):
    line = "我们今天在公园看见一个小狗。"
    assert translator.translate(line, "en", "fr") == line
    assert "segment it" in caplog.text


def test_a_paragraph_is_split_translated_and_joined(translator):
    assert translator.translate(" ".join([ENGLISH] * 50), "en", "fr") == " ".join([FRENCH] * 50)


def test_long_line_without_sentence_terminators_is_not_truncated(translator):
    line = " ".join(f"the girl buys a car n{i}" for i in range(400))
    output = translator.translate(line, "en", "fr", beam=1)
    assert all(f"n{i}" in output for i in range(400))
    assert all(
        "achète" in output[start : start + 300] for start in range(0, len(output) - 300, 300)
    )
    assert "girl" not in output


@pytest.mark.parametrize(
    "unknown_word",
    ["Zoë McAllister", "1,234.50", "https://example.org/A?b=1", "👩‍👩‍👧", "ọ̀rọ̀", "<unk>", "你好"],
)
def test_unknown_words_are_copied(translator, unknown_word):
    output = translator.translate(f"The girl buys the {unknown_word} in the village.", "en", "fr")
    assert output.count(unknown_word) == 1
    assert output.index("achète") < output.index(unknown_word) < output.index("village")
    assert translator.translate(unknown_word, "en", "fr") == unknown_word


@pytest.mark.parametrize(
    ("source", "target", "beam", "message"),
    [
        ("en", "it", 1, "no language 'it'"),
        ("en", "en", 1, "both 'en'"),
        ("en", "fr", 0, "beam=0"),
        ("en", "fr", 101, "beam=101"),
    ],
)
def test_invalid_request_is_rejected_even_for_empty_input(
    translator, source, target, beam, message
):
    with pytest.raises(UserError, match=message):
        translator.translate([], source, target, beam=beam)
