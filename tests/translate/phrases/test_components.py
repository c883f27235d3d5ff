"""The hash index, language model, phrase table and decoder, against brute force."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest

from fewglot.data.ragged import RaggedIds
from fewglot.text.orthography import DEFAULT_PROFILE
from fewglot.text.special_tokens import BOS, EOS
from fewglot.translate.codecs.tokens import FIRST_WORD_ID, NAME_PLACEHOLDER, NUMBER_PLACEHOLDER
from fewglot.translate.engines.base import SearchRequest
from fewglot.translate.phrases.engine import PhraseEngine
from fewglot.translate.phrases.hashing import HashIndex, hash_spans
from fewglot.translate.phrases.language_model import ORDER, LanguageModel
from fewglot.translate.phrases.model import PhraseModel
from fewglot.translate.phrases.options import collect_options
from fewglot.translate.phrases.table import PhraseTable, unpad_phrases
from fewglot.translate.phrases.training import train_phrase_models

WORDS = [f" {a}{b}" for a, b in product("bdfgklmnp", "aeiou")] + [" a@b.org"]
IDS = np.arange(len(WORDS) - 1) + FIRST_WORD_ID


class WordListCodec:
    orthography = DEFAULT_PROFILE

    def get_token_texts(self):
        return WORDS


def translate_by_rule(ids):
    """Map each word to another, and swap each word of an even id with the next."""
    words = [int(IDS[-1 - (i - FIRST_WORD_ID)]) for i in ids]
    for index in range(0, len(ids) - 1, 2):
        if ids[index] % 2 == 0:
            words[index : index + 2] = words[index + 1], words[index]
    return words


def train_model(sources, targets):
    sides = [RaggedIds.from_lists(side) for side in (sources, targets)]
    return next(train_phrase_models(sides, [WordListCodec()] * 2))


def score_sentences(language_model, sentences):
    padded = [[BOS] * (ORDER - 1) + list(ids) + [EOS] for ids in sentences]
    start = hash_spans(np.full(ORDER, BOS), np.zeros(ORDER, int), np.arange(ORDER))
    scores = language_model.score_phrases(RaggedIds.from_lists(padded))
    return scores + language_model.get_back_offs(start).sum()


def search_phrases(model, sentences, beam=4):
    request = SearchRequest((0, 1), beam)
    return PhraseEngine(model).list_hypotheses(request, RaggedIds.from_lists(sentences), 1)


@pytest.fixture(scope="module")
def sentences():
    rng = np.random.default_rng(0)
    return [rng.choice(IDS, rng.integers(3, 12), replace=False).tolist() for _ in range(400)]


@pytest.fixture(scope="module")
def model(sentences):
    return train_model(sentences, list(map(translate_by_rule, sentences)))


@pytest.mark.parametrize("key_count", [0, 1, 5_000])
def test_hash_index_equals_a_dictionary(key_count):
    hashes = np.random.default_rng(0).integers(0, 2**64 - 1, 6_000, np.uint64)
    keys = np.sort(hashes[:key_count])
    expected = {key: index for index, key in enumerate(keys.tolist())}
    actual = HashIndex(keys).find_indices(hashes)
    assert actual.tolist() == [expected.get(key, -1) for key in hashes.tolist()]


@pytest.mark.parametrize("weight", [1e-9, 0.4])
def test_language_model_is_a_distribution_over_sentences(weight):
    rng = np.random.default_rng(0)
    texts = [[rng.integers(3, 5, rng.integers(1, 5)).tolist() for _ in range(n)] for n in (60, 30)]
    first, second = (LanguageModel.from_sentences(text, 5) for text in texts)
    all_sentences = [ids for length in range(13) for ids in product([3, 4], repeat=length)]
    scores = score_sentences(first.interpolate_with(second, weight), all_sentences)
    assert np.exp(scores).sum() == pytest.approx(1, abs=0.01)


def test_interpolation_at_weight_zero_is_the_first_model(sentences):
    first, second = (LanguageModel.from_sentences(sentences[i::2], 80) for i in range(2))
    actual = score_sentences(first.interpolate_with(second, 0), sentences)
    np.testing.assert_allclose(actual, score_sentences(first, sentences), atol=1e-2)


def test_search_finds_the_best_order_of_single_words(model, sentences):
    """Without phrases or reordering costs, it maximizes the language model's probability."""
    table = model.table
    is_correct = (table.sources[:, 1] == 0) & (table.targets[:, 1] == 0) & (table.counts > 20)
    weights = model.weights._replace(distortion=0, orientation=0)
    model = replace(model, table=table.select_rows(np.flatnonzero(is_correct)), weights=weights)
    sources = [ids[:4] for ids in sentences[:20]]
    for source, hypotheses in zip(sources, search_phrases(model, sources, beam=12), strict=True):
        orders = list(permutations(translate_by_rule(source)))
        best, actual = (
            score_sentences(model.language_model, s) for s in (orders, [hypotheses[0].ids])
        )
        assert actual[0] == pytest.approx(best.max(), abs=1e-3)


def test_a_batch_equals_its_single_sentences(model, sentences):
    batch = [*sentences[:6], sentences[0][:1], sentences[1] + sentences[2]]
    assert search_phrases(model, batch) == [search_phrases(model, [ids])[0] for ids in batch]


def test_the_best_hypothesis_is_the_translation(model, sentences):
    request, sources = SearchRequest((0, 1), 4), RaggedIds.from_lists(sentences[:20])
    expected = [hypotheses[0].ids for hypotheses in search_phrases(model, sentences[:20])]
    assert PhraseEngine(model).translate_ids(request, sources, 1) == expected


def test_each_placeholder_is_output_once(model, sentences):
    placeholders = [NAME_PLACEHOLDER, NUMBER_PLACEHOLDER + 1, NAME_PLACEHOLDER + 2]
    source = [placeholders[0], *sentences[0], *placeholders[1:], *sentences[1]]
    for hypothesis in search_phrases(model, [source])[0]:
        assert sorted(i for i in hypothesis.ids if i < FIRST_WORD_ID) == sorted(placeholders)


def test_a_model_without_phrases_deletes_every_word(model, sentences):
    empty = replace(model, table=model.table.select_rows(np.zeros(0, int)))
    assert search_phrases(empty, [[NAME_PLACEHOLDER, *sentences[0]]])[0][0].ids == [
        NAME_PLACEHOLDER
    ]


def test_adding_a_table_to_itself_scales_it(model, sentences):
    doubled = model.table.add_table(model.table, 2)
    for name, array in model.table.get_arrays().items():
        factor = 1 if name in ("sources", "targets") else 3
        np.testing.assert_allclose(doubled.get_arrays()[name], factor * array, rtol=1e-5)
    assert len(collect_options(model, RaggedIds.from_lists(sentences[:1])).phrases) > 40


def test_model_holds_no_sentence_and_no_address(sentences):
    address, repeated = FIRST_WORD_ID + len(WORDS) - 1, sentences[0][:3]
    sources = [*sentences[1:], *[repeated] * 5, [*sentences[1], address], [address, *sentences[2]]]
    model = train_model(sources, sources)
    phrases = unpad_phrases(model.table.sources).tolist()
    assert repeated not in phrases and address not in model.table.targets
    texts = ["".join(map(chr, ids)) for ids in sentences]
    for phrase in phrases:
        assert len(phrase) == 1 or sum("".join(map(chr, phrase)) in text for text in texts) > 1


def test_long_sentences_of_an_unspaced_script_are_not_private():
    class UnspacedCodec(WordListCodec):
        def get_token_texts(self):
            return [chr(0x4E00 + index) for index in range(len(WORDS))]

    rng = np.random.default_rng(0)
    sources = [rng.choice(IDS, 12, replace=False).tolist() for _ in range(200)]
    sides = [RaggedIds.from_lists(sources)] * 2
    model, _ = train_phrase_models(sides, [WordListCodec(), UnspacedCodec()])
    assert search_phrases(model, sources[:1])[0][0].ids == sources[0]


def test_skipping_many_private_pairs_logs_a_warning(sentences, caplog):
    address_id = FIRST_WORD_ID + len(WORDS) - 1
    sources = [[address_id, *ids] for ids in sentences[:10]] + sentences[10:40]
    train_model(sources, sentences[:40])
    assert "skips 10 of 40 sentences" in caplog.text


def test_length_control_does_not_select_a_long_and_rare_translation():
    short, long = [int(IDS[1])], IDS[2:8].tolist()
    table = PhraseTable(
        sources=np.array([[IDS[0], 0, 0, 0, 0]] * 2),
        targets=np.array([short + [0] * 7, long + [0] * 2]),
        counts=np.array([700, 7], np.float32),
        totals=np.array([[707, 700], [707, 7]], np.float32),
        lexical_scores=np.zeros((2, 2), np.float32),
        orientations=np.ones((2, 2, 3), np.float32),
    )
    size = FIRST_WORD_ID + len(WORDS)
    widths, language_model = np.full(size, 2), LanguageModel.from_sentences([short, long] * 9, size)
    model = PhraseModel(table, language_model, widths, widths, np.zeros(size, bool), 1)
    assert search_phrases(model.replace_weights(character_count=0.8), [[IDS[0]]])[0][0].ids == short
