"""Set-up, training and verdict of an unsupervised translator, from corpora and an alignment."""

import logging
from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np
import torch

from fewglot.data.bitext import (
    Bitext,
    TranslationData,
    exclude_corpus_overlap,
    expand_directions,
    list_requested_directions,
)
from fewglot.data.vectors import BilingualDictionary
from fewglot.runtime.device import Runtime
from fewglot.storage.directory import ModelDirectory
from fewglot.training.budget import Budget
from fewglot.training.loop import TrainingLoop
from fewglot.translate.codecs.saved import read_codecs_of_type, write_codecs
from fewglot.translate.codecs.tokens import DirectionIndices
from fewglot.translate.codecs.word import WordCodec
from fewglot.translate.model.initialization import initialize_network
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import EncodedPairs, encode_pairs
from fewglot.translate.phrases.model import PhraseModel, write_phrase_models
from fewglot.translate.settings import TranslatorSettings
from fewglot.translate.translator import Translator
from fewglot.translate.unsupervised.checks import build_verdict
from fewglot.translate.unsupervised.corpus import EncodedCorpus
from fewglot.translate.unsupervised.examples import ExampleGenerator
from fewglot.translate.unsupervised.held_out import exclude_held_out_duplicates
from fewglot.translate.unsupervised.phrases import (
    train_unsupervised_phrases,
    translate_with_phrases,
)
from fewglot.translate.unsupervised.sizing import fit_budget
from fewglot.translate.unsupervised.task import UnsupervisedTask
from fewglot.translate.unsupervised.vocabulary import build_word_codec
from fewglot.translate.unsupervised.word_by_word import WordByWordTranslator, match_numerals
from fewglot.translate.validation import ValidationSet, translate_dev_set
from fewglot.verdict import Verdict

log = logging.getLogger(__name__)


class UnsupervisedTrainer:
    """Trains on monolingual text. The constructor validates all input before writing a file."""

    def __init__(
        self,
        data: TranslationData,
        dev: Sequence[Bitext],
        dictionary: BilingualDictionary,
        settings: TranslatorSettings,
        runtime: Runtime,
        seed: int,
        resumed: ModelDirectory | None = None,
    ) -> None:
        torch.manual_seed(seed)
        corpora, schedule = data.corpora, settings.schedule
        self.corpora, self.settings, self.runtime = corpora, settings, runtime
        if resumed:  # the saved weights need the saved vocabulary, even if the alignment changed
            codecs = read_codecs_of_type(resumed, WordCodec)
        else:
            codecs = {
                name: build_word_codec(name, corpora, dictionary, settings) for name in corpora
            }
        languages = [
            EncodedCorpus.from_corpus(
                name,
                corpus,
                codecs[name],
                dictionary.vectors[name],
                len(corpora),
                schedule.max_length,
            )
            for name, corpus in corpora.items()
        ]
        self.languages = languages = list(map(exclude_held_out_duplicates, languages))
        network = TranslationNetwork(
            settings.network, [len(language.codec) for language in languages]
        )
        initialize_network(network, [language.vectors for language in languages], settings.network)
        pairs = self._encode_pairs(data)
        word_by_word = {
            (source, target): WordByWordTranslator.from_dictionary(
                languages[source], languages[target], dictionary
            )
            for source, target in permutations(range(len(languages)), 2)
            if schedule.directions == "all" or 0 in (source, target) or (source, target) in pairs
        }
        self.languages = languages = add_number_positions(languages, word_by_word)
        is_numeral = [language.number_positions.is_numeral for language in languages]
        word_by_word = match_numerals(word_by_word, is_numeral)
        self._word_by_word, self._seed = word_by_word, seed
        process_group = runtime.process_group
        example_generator = ExampleGenerator(
            network.to(runtime.device), languages, word_by_word, pairs, settings, process_group
        )
        dev = exclude_corpus_overlap(dev, corpora)
        self._requested_directions, self._pairs = list_requested_directions(dev), data.pairs
        dev_set = None
        if dev:
            dev_set = ValidationSet.from_bitexts(
                expand_directions(dev), codecs, schedule.dev_sentences, process_group
            )
        self.task = UnsupervisedTask(example_generator, dev_set, seed)

    def run_training(self, output_directory: ModelDirectory, budget: Budget) -> Verdict:
        """Train within `budget`, save the model to `output_directory`, and return the verdict."""
        task = self.task
        self._log_configuration()
        write_codecs(
            output_directory, {language.name: language.codec for language in self.languages}
        )
        phrase_models = self._train_phrase_models(output_directory)
        fitted_budget = fit_budget(budget, self.corpora, self.settings)
        loop = TrainingLoop(task, self.settings.training, self.runtime, output_directory, budget)
        state = loop.run_with_budget(fitted_budget)
        if phrase_models:
            metrics = task.evaluator.measure_translator(
                lambda ids, *direction: translate_with_phrases(phrase_models[direction], ids)
            )
        else:
            metrics = state.chosen or task.run_validation()
        verdict = build_verdict(metrics)
        if task.dev:
            translator = Translator.from_directory(output_directory, str(self.runtime.device))
            outputs = [translate_dev_set(translator, bitext) for bitext in task.dev.bitexts]
            verdict &= task.dev.build_verdict(outputs, self._requested_directions, self._pairs)
        return verdict & state.build_verdict()

    def _train_phrase_models(
        self, directory: ModelDirectory
    ) -> dict[DirectionIndices, PhraseModel]:
        """Train and save the phrase-based models, if the settings ask for them."""
        if self.settings.phrases == "never":
            return {}
        models = train_unsupervised_phrases(self.languages, self._word_by_word, self._seed)
        names = list(self.corpora)
        write_phrase_models(directory, {(names[i], names[j]): m for (i, j), m in models.items()})
        return models

    def _encode_pairs(self, data: TranslationData) -> Mapping[DirectionIndices, EncodedPairs]:
        """Return the parallel text of `data` in both directions, without held-out sentences."""
        pairs = {}
        codecs = {language.name: language.codec for language in self.languages}
        for bitext in data.pairs:
            source, target = map(list(codecs).index, bitext.languages)
            encoded = encode_pairs(
                bitext, codecs, self.settings.schedule.max_length, required=False
            )
            is_held_out = self.languages[source].is_held_out(encoded.sources)
            is_held_out |= self.languages[target].is_held_out(encoded.targets)
            pairs[source, target] = encoded.select_rows(np.flatnonzero(~is_held_out))
            pairs[target, source] = pairs[source, target].swap_sides()
        return pairs

    def _log_configuration(self) -> None:
        log.info(self.task.network.description)
        for language in self.languages:
            log.info(
                f"{language.name}: {len(language.codec.vocabulary):,} words in the network, "
                f"{len(language.held_out)} sentences held out for validation"
            )


def add_number_positions(
    languages: Sequence[EncodedCorpus],
    word_by_word: Mapping[DirectionIndices, WordByWordTranslator],
) -> list[EncodedCorpus]:
    """Return `languages` with their number positions.

    Evidence for numerals is pooled through `word_by_word`, since a corpus may have no number.
    """
    bigrams = [language.count_bigrams() for language in languages]
    evidence = [counts.compute_numeral_evidence() for counts in bigrams]
    pooled = [scores.copy() for scores in evidence]
    for (source, target), translator in word_by_word.items():
        np.add.at(pooled[target], translator.candidates[:, 0], evidence[source])
    return [
        language.replace_number_positions(counts.find_number_positions(scores))
        for language, counts, scores in zip(languages, bigrams, pooled, strict=True)
    ]
