"""N-best reranking keeps the words around each number."""

import numpy as np
import pytest

import fewglot
from fewglot.data.ragged import RaggedIds
from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import OrthographyProfile
from fewglot.translate.codecs.correspondence import WordMatcher
from fewglot.translate.codecs.word import WordCodec
from fewglot.translate.engines.base import ScoredHypothesis, SearchRequest
from fewglot.translate.engines.ctranslate import engine as ctranslate_engine
from fewglot.translate.engines.reranking import NumberReranker

WORDS = ["dogs", "cats", ",", ".", "see"]
PROFILE = OrthographyProfile()
CODEC = WordCodec(Vocabulary(WORDS, [9] * len(WORDS), PROFILE), PROFILE, 40, has_slot_kinds=True)


def encode(text):
    (segment,) = CODEC.encode_sentence(text, "xx")
    return segment.ids


class ScriptedEngine:
    """Returns the same `candidates`, best first, for every source."""

    def __init__(self, candidates):
        self.hypotheses = [
            ScoredHypothesis(encode(text), -0.1 * rank) for rank, text in enumerate(candidates)
        ]
        self.second_pass_count = 0

    def translate_ids(self, request, sources, length_ratio):
        return [self.hypotheses[0].ids] * len(sources)

    def list_hypotheses(self, request, sources, length_ratio):
        self.second_pass_count += len(sources)
        return [self.hypotheses] * len(sources)


def rerank(engine, source):
    embeddings = np.eye(len(CODEC), dtype=np.float32)
    reranker = NumberReranker(engine, WordMatcher(CODEC, CODEC, embeddings, embeddings))
    sources = RaggedIds.from_lists([encode(source)])
    return next(reranker.translate_ids(SearchRequest((0, 1), 4), sources, 1))


@pytest.mark.parametrize(
    "first_output", ["2 dogs, 3.", "2 dogs, 3 dogs.", "2 cats, 3 dogs.", "2 see dogs, 3 cats."]
)
def test_dropped_repeated_or_swapped_noun_is_corrected(first_output):
    source = "2 dogs, 3 cats."
    assert rerank(ScriptedEngine([first_output, source]), source) == encode(source)


@pytest.mark.parametrize(
    ("source", "output"), [("2 dogs, 3 cats.", "dogs 2, cats 3."), ("2 dogs see.", "2 see.")]
)
def test_intact_phrases_and_single_numbers_need_no_second_search(source, output):
    engine = ScriptedEngine([output, source])
    assert rerank(engine, source) == encode(output)
    assert engine.second_pass_count == 0


@pytest.mark.slow
@pytest.mark.parametrize("engine_name", ["pytorch", "ctranslate2"])
def test_best_of_n_best_list_equals_beam_search(translator_directory, engine_name, monkeypatch):
    monkeypatch.setattr(ctranslate_engine, "_PRECISION", "float32")
    model = fewglot.load(translator_directory, device="cpu", engine=engine_name)
    lines = "The girl buys a red car.", "Today 2 sailors must wash 3 boats in the garden."
    sources = RaggedIds.from_lists(
        [model.codecs["en"].encode_sentence(line, "fr")[0].ids for line in lines]
    )
    request = SearchRequest((model.languages.index("en"), model.languages.index("fr")), 4)
    engine = model.engines[model.shared_network]
    n_best_lists = list(engine.list_hypotheses(request, sources, 1))
    best_ids = [max(entries, key=lambda entry: entry.score).ids for entries in n_best_lists]
    assert best_ids == list(engine.translate_ids(request, sources, 1))
    for entries in n_best_lists:
        assert len({tuple(entry.ids) for entry in entries}) == len(entries) >= 4


def test_unknown_word_before_a_number_is_encoded_as_the_number():
    assert encode("cats blorp 2 dogs.") == encode("cats 2 dogs.")
