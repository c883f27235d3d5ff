"""Semi-supervised training: parallel pairs in addition to monolingual text."""

import json
from itertools import islice

import pytest

import fewglot
from fewglot import UserError
from fewglot.demo.grammar import generate_clauses, render_sentence
from fewglot.formats.parallel import read_translation_data
from fewglot.translate.codecs.tokens import FIRST_WORD_ID, NAME_PLACEHOLDER, WORD_PLACEHOLDER, Token
from fewglot.translate.pairs import align_placeholders
from fewglot.word_alignment.seed_words import extract_seed_words

CLAUSES = list(islice(generate_clauses(seed=1), 300))
LINES = {
    language: [render_sentence(clause, language) for clause in CLAUSES]
    for language in ("en", "fr", "de")
}


def read_data(texts, pairs):
    return read_translation_data(texts, pairs, "utf-8")


def test_pairs_override_translations_learned_from_monolingual_text(
    train_tiny, write_files, unseen_clauses, tmp_path
):
    # Monolingual text cannot reveal that these pairs swap the French for "book" and "boat".
    def swap_nouns(line):
        return line.replace("livre", "#").replace("bateau", "livre").replace("#", "bateau")

    pairs = [write_files(en=LINES["en"], fr=map(swap_nouns, LINES["fr"]))]
    settings = {"schedule.batch_tokens": 400, "network.dropout": 0, "schedule.pair_weight": 50}
    model = train_tiny(tmp_path / "model", settings, pairs=pairs, steps=400)
    inputs = [
        line for clause in unseen_clauses if "book" in (line := render_sentence(clause, "en"))
    ]
    outputs = " ".join(model.translate(inputs, "en", "fr"))
    assert outputs.count("bateau") > outputs.count("livre")


@pytest.mark.slow
def test_supervised_training_supports_a_whole_word_vocabulary(write_files, tiny_settings, tmp_path):
    pairs = [write_files(fr=LINES["fr"], en=LINES["en"])]
    settings = tiny_settings | {"vocabulary.subwords": 0}
    model = fewglot.train_translator(
        {}, tmp_path / "model", pairs=pairs, settings=settings, steps=2
    )
    assert "bateau" in model.codecs["fr"].vocabulary.words and model.metadata.directions is None
    assert model.languages == ["fr", "en"]
    assert model.metadata.data["en"]["pairs"] == len(CLAUSES)


def test_dev_set_selects_the_checkpoint_in_unsupervised_training(train_tiny, write_files, tmp_path):
    def join_clauses(lines):
        """The raw text has duplicates of many single sentences, which would not be scored."""
        return [f"{lines[row][:-1]}, {lines[-row - 1].lower()}" for row in range(40)]

    dev = write_files(en=join_clauses(LINES["en"]), fr=join_clauses(LINES["fr"]))
    model = train_tiny(tmp_path / "model", dev=dev, steps=60)
    measures = model.verdict.measures
    assert measures["dev_bleu_en-fr"] == model.evaluate(*dev.items())["bleu"] > 0
    (metrics,) = map(
        json.loads, (tmp_path / "model" / "metrics.jsonl").read_text().splitlines()[-1:]
    )
    assert metrics["score"] == (metrics["dev_bleu_en-fr"] + metrics["dev_bleu_fr-en"]) / 2
    assert measures["round_trip_bleu"] != metrics["score"]
    assert "dev" in model.metadata.chosen_by


def test_seed_words_from_pairs_are_translations(pair, write_files):
    data = read_data(pair, [write_files(en=LINES["en"], fr=LINES["fr"])])
    english, french = data.corpora.values()
    seeds = extract_seed_words(data.pairs[0].lines, english, french)
    dictionary = {
        english.vocabulary.words[source_index]: french.vocabulary.words[target_index]
        for source_index, target_index in seeds.T
    }
    assert [dictionary[word] for word in ("key", "boat", "buys")] == ["clé", "bateau", "achète"]


def test_reading_pairs_ignores_language_order_and_line_endings(pair, write_files):
    expected = read_data(pair, [write_files(en=LINES["en"], fr=LINES["fr"])])
    crlf_files = write_files("\r\n", fr=[*LINES["fr"], "", ""], en=LINES["en"])
    assert list(read_data(pair, [crlf_files]).pairs[0].lines) == list(expected.pairs[0].lines)


def test_pair_with_one_empty_side_is_dropped(pair, write_files, caplog):
    data = read_data(pair, [write_files(en=["a", "", "c"], fr=["x", "y", "z"])])
    assert list(data.pairs[0].lines) == [("a", "x"), ("c", "z")]
    assert "first on line 2" in caplog.text


@pytest.mark.parametrize(
    ("sides", "message"),
    [
        ({"en": ["a", "b"], "fr": ["x"]}, "has 2, .* has 1"),
        ({"en": ["a"], "fr": ["a"]}, "the same text"),
        ({"en": ["a"]}, "two languages"),
        ({"en": ["a"], "French": ["x"]}, "French: .* word list"),
        ({"en": ["a", "b"], "fr": ["", " "]}, "no text"),
    ],
)
def test_invalid_pairs_are_rejected_before_any_output_is_written(
    train_tiny, write_files, tmp_path, sides, message
):
    with pytest.raises(UserError, match=message):
        train_tiny(tmp_path / "model", pairs=[write_files(**sides)], steps=1)
    assert not (tmp_path / "model").exists()


def test_pairs_with_swapped_languages_are_rejected(pair, write_files):
    with pytest.raises(UserError, match="the wrong way round"):
        read_data(pair, [write_files(en=LINES["fr"], fr=LINES["en"])])


def test_resuming_with_different_pairs_is_rejected(train_tiny, write_files, tmp_path):
    train_tiny(tmp_path / "model", pairs=[write_files(en=LINES["en"], fr=LINES["fr"])], steps=1)
    with pytest.raises(UserError, match="cannot be resumed"):
        train_tiny(tmp_path / "model", resume=True)


def test_placeholders_are_aligned_by_text_then_by_order():
    ann, bob, word = (
        Token(NAME_PLACEHOLDER, "Ann"),
        Token(NAME_PLACEHOLDER, "Bob"),
        Token(FIRST_WORD_ID),
    )
    source_tokens = [ann, word, bob, Token(WORD_PLACEHOLDER, "zorp")]
    target_tokens = [
        bob,
        Token(WORD_PLACEHOLDER, "blip"),
        ann,
        word,
        Token(WORD_PLACEHOLDER, "spare"),
    ]
    source_ids, target_ids = align_placeholders(source_tokens, target_tokens, [0, 1, 2])
    assert source_ids == [
        NAME_PLACEHOLDER,
        FIRST_WORD_ID,
        NAME_PLACEHOLDER + 1,
        WORD_PLACEHOLDER + 2,
    ]
    assert target_ids == [
        NAME_PLACEHOLDER + 1,
        WORD_PLACEHOLDER + 2,
        NAME_PLACEHOLDER,
        FIRST_WORD_ID,
    ]
