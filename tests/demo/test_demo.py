from itertools import islice

import pytest

from fewglot.demo.grammar import Clause, NounPhrase, generate_clauses, render_sentence, write_texts
from fewglot.demo.run import run_demo
from fewglot.demo.vocabulary import LANGUAGES


def test_grammar_applies_agreement_and_word_order():
    clause = Clause(
        "now",
        NounPhrase("all", "tired", "woman"),
        "must",
        "sells",
        NounPhrase("a", "black", "hat"),
        "in the garden",
    )
    assert [render_sentence(clause, language) for language in LANGUAGES] == [
        "Now the tired women must sell a black hat in the garden.",
        "Maintenant les femmes fatiguées doivent vendre un chapeau noir dans le jardin.",
        "Jetzt müssen die müden Frauen einen schwarzen Hut im Garten verkaufen.",
        "Ahora las mujeres cansadas deben vender un sombrero negro en el jardín.",
    ]


def test_generated_texts_are_not_parallel(tmp_path):
    files = write_texts(tmp_path, ("en", "fr"), generate_clauses(seed=1), 500)
    english, french = (set(file.read_text("utf-8").splitlines()) for file in files.values())
    translations = [
        render_sentence(clause, "fr")
        for clause in islice(generate_clauses(1), 1_000)
        if render_sentence(clause, "en") in english
    ]
    assert len(translations) == 500 and french.isdisjoint(translations)


@pytest.mark.slow
def test_demo_prints_every_section():
    output_lines = []
    run_demo(output_lines.append, steps=5)
    for expected in (
        "generated",
        "maison",
        "zero-shot",
        "unseen",
        "Verdict",
        "fewglot train translator",
    ):
        assert expected in "\n".join(output_lines)
