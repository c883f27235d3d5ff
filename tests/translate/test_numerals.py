"""Numbers in digits stay with their nouns, although the training text spells nearly all out."""

import re

import numpy as np
import pytest

import fewglot
from fewglot.data.ragged import RaggedIds
from fewglot.demo import vocabulary
from fewglot.demo.grammar import render_sentence
from fewglot.translate.codecs.tokens import FIRST_WORD_ID, NUMBER_PLACEHOLDER
from fewglot.translate.numerals import BigramCounts
from fewglot.translate.unsupervised import noise

DIGITS_BY_NUMERAL = {"two": "37", "three": "150"}


def replace_numerals(sentence, language):
    for numeral, digits in DIGITS_BY_NUMERAL.items():
        sentence = re.sub(rf"(?i)\b{vocabulary.NUMERALS[numeral][language][0]}\b", digits, sentence)
    return sentence


def count_intact_sentences(translator, clauses, source, target):
    clauses = [
        clause._replace(
            subject=clause.subject._replace(determiner="two"),
            direct_object=clause.direct_object._replace(determiner="three"),
        )
        for clause in clauses
    ]
    sources = [replace_numerals(render_sentence(clause, source), source) for clause in clauses]
    translations = translator.translate(sources, source, target)
    adjectives = "|".join(
        entry["en"][0]
        for entry in (vocabulary.ANIMATE_ADJECTIVES | vocabulary.INANIMATE_ADJECTIVES).values()
    )

    def is_intact(phrase, translation):
        noun = (vocabulary.ANIMATE_NOUNS | vocabulary.INANIMATE_NOUNS)[phrase.noun][target][0]
        stem = noun.removesuffix("an")  # agreement is not tested: woman or women
        return re.search(
            rf"{DIGITS_BY_NUMERAL[phrase.determiner]} (({adjectives}) )?{stem}", translation
        )

    return sum(
        all(is_intact(phrase, translation) for phrase in (clause.subject, clause.direct_object))
        for clause, translation in zip(clauses, translations, strict=True)
    )


@pytest.mark.slow
@pytest.mark.parametrize("fixture_name", ["translator_directory", "supervised_directory"])
@pytest.mark.parametrize(("source", "target"), [("en", "fr"), ("fr", "en")])
def test_numbers_stay_with_their_nouns(fixture_name, source, target, unseen_clauses, request):
    translator = fewglot.load(request.getfixturevalue(fixture_name), device="cpu")
    count = count_intact_sentences(translator, unseen_clauses, source, target)
    assert count >= 90


def find_positions(sentences):
    """Return the `NumberPositions` of `sentences`, and the id of each word."""
    tokenized = [re.findall(r"\w+|\.", sentence.lower()) for sentence in sentences]
    words = sorted({word for tokens in tokenized for word in tokens if not word.isdigit()})
    ids = {word: index for index, word in enumerate(words, FIRST_WORD_ID)}
    encoded = RaggedIds.from_lists(
        [[ids.get(word, NUMBER_PLACEHOLDER) for word in row] for row in tokenized]
    )
    is_word = np.array([False] * FIRST_WORD_ID + [word.isalpha() for word in words])
    bigrams = BigramCounts.count_sentences(encoded, is_word)
    return bigrams.find_number_positions(bigrams.compute_numeral_evidence()), ids


@pytest.mark.parametrize("language", ["en", "fr", "de"])
def test_numerals_are_identified_from_a_few_numbers_in_digits(language, lines):
    with_digits = [replace_numerals(sentence, language) for sentence in lines[language][:80]]
    positions, ids = find_positions(with_digits + lines[language][80:])
    numerals = {word for word, index in ids.items() if positions.is_numeral[index]}
    assert numerals >= {entry[language][0] for entry in vocabulary.NUMERALS.values()}
    nouns = (vocabulary.ANIMATE_NOUNS | vocabulary.INANIMATE_NOUNS).values()
    assert not numerals & {form.lower() for entry in nouns for form in entry[language]}


def test_a_determiner_is_replaced_and_its_adjective_is_kept(lines):
    positions, ids = find_positions(lines["en"])
    sentence = RaggedIds.from_lists([[ids[word] for word in ("two", "rich", "girls", "see")]])
    assert (positions.compute_replacement_rates(sentence) > 0).tolist() == [1, 0, 0, 0]


def test_no_number_is_generated_if_the_corpus_has_many(lines):
    positions, _ = find_positions([replace_numerals(sentence, "en") for sentence in lines["en"]])
    assert not positions.replacement_rates.any()
    assert not positions.is_content_word.any()


def test_noise_does_not_separate_a_number_from_its_neighbours():
    rng = np.random.default_rng(0)
    sentences = RaggedIds.from_lists([[40, 41, 42, NUMBER_PLACEHOLDER + 3, 43, 44, 45]] * 200)
    shuffled = noise.shuffle_tokens(sentences, 3, rng).tolist()
    assert {(frozenset(row[:3]), row[3]) for row in shuffled} == {
        (frozenset([40, 41, 42]), NUMBER_PLACEHOLDER + 3)
    }
    assert len(set(map(tuple, shuffled))) > 1
    assert noise.drop_tokens(sentences, 1, rng).tolist() == [[42, NUMBER_PLACEHOLDER + 3, 43]] * 200
