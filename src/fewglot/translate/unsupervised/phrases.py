"""Phrase-based models from raw text: iterated back-translation, from the dictionary on."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from fewglot.data.ragged import RaggedIds
from fewglot.translate import DEFAULT_BEAM_SIZE
from fewglot.translate.codecs.tokens import DirectionIndices, remove_links
from fewglot.translate.engines.base import SearchRequest
from fewglot.translate.phrases.engine import PhraseEngine
from fewglot.translate.phrases.length import fit_output_length
from fewglot.translate.phrases.model import PhraseModel
from fewglot.translate.phrases.training import train_phrase_models
from fewglot.translate.unsupervised.corpus import EncodedCorpus
from fewglot.translate.unsupervised.word_by_word import WordByWordTranslator

log = logging.getLogger(__name__)

_ROUND_COUNT = 2
_MAX_SENTENCES, _LENGTH_SENTENCES = 30_000, 300
_BACK_TRANSLATION_BEAM_SIZE = 1
_REORDERING_WEIGHTS = {"distortion": 0.05, "orientation": 0.1}
"""Low, because word-by-word translations show no reordering."""


def train_unsupervised_phrases(
    languages: Sequence[EncodedCorpus],
    word_by_word: Mapping[DirectionIndices, WordByWordTranslator],
    seed: int,
) -> dict[DirectionIndices, PhraseModel]:
    """Return a model for each direction of `word_by_word`, which also has each reverse.

    A model learns from real sentences of its target in `languages`, and their translations by the
    latest reverse model, or at first by the dictionary, sampled with `seed`.
    """
    rng, models = np.random.default_rng(seed), dict[DirectionIndices, PhraseModel]()
    texts = [
        remove_links(language.text.select_rows(language.training_rows[:_MAX_SENTENCES]))
        for language in languages
    ]
    for round_number in range(1, _ROUND_COUNT + 1):
        log.info(f"Training phrase-based models: round {round_number} of {_ROUND_COUNT}")
        for source, target in word_by_word:
            if reverse_model := models.get((target, source)):
                inputs = translate_with_phrases(
                    reverse_model, texts[target], _BACK_TRANSLATION_BEAM_SIZE
                )
            else:
                inputs = word_by_word[target, source].sample_translations(texts[target], rng)
            codecs = languages[source].codec, languages[target].codec
            model = next(train_phrase_models([inputs, texts[target]], codecs))
            model = model.replace_weights(**_REORDERING_WEIGHTS)
            sample = texts[source].select_rows(
                np.arange(min(_LENGTH_SENTENCES, len(texts[source])))
            )
            models[source, target] = _fit_length(model, sample, word_by_word[source, target])
    return models


def translate_with_phrases(
    model: PhraseModel, sources: RaggedIds, beam_size: int = DEFAULT_BEAM_SIZE
) -> RaggedIds:
    """Return the translations of `sources` by `model`, searching with `beam_size`."""
    request = SearchRequest((0, 1), beam_size)
    return RaggedIds.from_lists(PhraseEngine(model).translate_ids(request, sources, 1))


def _fit_length(
    model: PhraseModel, sources: RaggedIds, dictionary: WordByWordTranslator
) -> PhraseModel:
    """Fit `model` to the length of `dictionary`'s translation of `sources`: no reference exists."""

    def count_characters(outputs: RaggedIds) -> int:
        return 1 + int(model.target_widths[outputs.ids].sum())

    expected = count_characters(dictionary.translate_greedily(sources))
    return fit_output_length(
        model, lambda trial: count_characters(translate_with_phrases(trial, sources)) / expected
    )
