"""Repeated sentences add no evidence to a corpus."""

from random import Random

import numpy as np
import pytest

from fewglot.data import corpus as corpus_module
from fewglot.data.corpus import build_corpus, validate_corpus
from fewglot.dictionary.cooccurrence.contexts import ContextProfiles
from fewglot.dictionary.cooccurrence.pipeline import align_corpora
from fewglot.dictionary.settings import AlignSettings
from fewglot.errors import UserError

REPETITIONS = {
    "each line twice": lambda lines: [line for line in lines for _ in range(2)],
    "each line three times": lambda lines: [line for line in lines for _ in range(3)],
    "whole file twice": lambda lines: lines * 2,
    "case": lambda lines: lines + [line.upper() for line in lines],
    "punctuation": lambda lines: lines + [f"“{line.replace(' ', ', ', 1)}!”" for line in lines],
    "line numbers": lambda lines: lines + [f"{i}. {line}" for i, line in enumerate(lines[:99])],
    "verse numbers": lambda lines: lines + [f"3:{i} {line} [{i}]" for i, line in enumerate(lines)],
}


def generate_noise(prefix, line_count=301):
    rng = Random(prefix)
    words = [prefix + first + second for first in "bcdfghjklm" for second in "aeiouyrstvwz"]
    return [" ".join(rng.choices(words, k=8)) for _ in range(line_count)]


def decode_sentences(corpus):
    words = corpus.vocabulary.words
    return [
        " ".join(words[i] for i in ids).lower()
        for chunk in corpus.iterate_chunks()
        for ids in chunk
    ]


@pytest.mark.parametrize("repeat", REPETITIONS.values(), ids=REPETITIONS)
def test_deduplication_restores_the_original_text(repeat, monkeypatch):
    monkeypatch.setattr(corpus_module, "_SENTENCES_PER_CHUNK", 64)
    lines = generate_noise("x")
    corpus = build_corpus(repeat(lines))
    assert decode_sentences(corpus.deduplicated) == lines
    assert corpus.deduplicated.vocabulary.get_count("xba") == " ".join(lines).split().count("xba")
    assert corpus.spool.sentence_count == len(repeat(lines))


def test_word_order_and_inner_numbers_distinguish_sentences():
    lines = ["dogs chase cats", "cats chase dogs", "buy 2 cats", "buy 3 cats"]
    assert decode_sentences(build_corpus(lines).deduplicated) == lines


def test_one_word_edits_are_in_neither_half():
    lines = ["a b c d e f g", "a b c x e f g", "x a b c d e f g", "a b c d e f", "a y c d e y g"]
    lines += ["h i j", "h i k"]
    assert build_corpus(lines).assign_halves().tolist() == [0, -1, -1, -1, 1, 0, 1]


def test_repetition_does_not_change_the_halves():
    lines = generate_noise("x")
    original, repeated = (
        ContextProfiles(build_corpus(text), AlignSettings(), 100).compute_split_profiles(100)
        for text in (lines, REPETITIONS["each line twice"](lines))
    )
    np.testing.assert_array_equal(original, repeated)


@pytest.mark.parametrize("suffix", ["", " again"])
@pytest.mark.slow
def test_repeated_noise_fails_the_alignment_verdict(suffix):
    corpora = {
        name: build_corpus(line + end for line in generate_noise(name) for end in ("", suffix))
        for name in ("x", "q")
    }
    assert not align_corpora(corpora, {}, AlignSettings(restarts=4), 0).build_verdict().worked


def test_duplicates_do_not_count_towards_the_minimum_size():
    lines = [f"{i} {line}" for i, line in enumerate(generate_noise("x", 3) * 50)]
    with pytest.raises(UserError, match=r"copies: .*\(3 distinct") as error:
        validate_corpus(build_corpus(lines), "copies")
    assert error.value.code == "corpus_too_small"
