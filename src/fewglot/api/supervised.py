"""The job that trains a translator on subwords, from parallel files and a little raw text."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

from fewglot.api.fingerprints import PairFingerprints
from fewglot.api.lifecycle import Job, Run
from fewglot.api.metadata import describe_pairs
from fewglot.api.reports import write_translator_report
from fewglot.data.bitext import list_requested_directions, split_train_dev
from fewglot.errors import UserError, format_option
from fewglot.formats.inputs import detect_vectors
from fewglot.formats.iterables import TextInput, get_input_name
from fewglot.formats.parallel import ParallelFiles, read_bitexts
from fewglot.formats.selection import open_inputs
from fewglot.storage.metadata import ModelMetadata
from fewglot.translate.settings import TranslatorSettings
from fewglot.verdict import Verdict
lazy from fewglot.api.lexicons import learn_all_lexicons, save_calibrated_lexicons
lazy from fewglot.translate.supervised.phrase_candidates import PhraseCandidates
lazy from fewglot.translate.supervised.raw_text import select_raw_sentences
lazy from fewglot.translate.supervised.sizing import suggest_phrase_mode, suggest_sizes
lazy from fewglot.translate.supervised.trainer import SupervisedTrainer, compute_direction_weights
lazy from fewglot.translate.translator import Translator
lazy from fewglot.translate.validation import translate_dev_set


@dataclass
class SupervisedJob(Job):
    """Supervised training from `pair_files`, with validation on `dev_files` or held-out pairs."""

    requested: TranslatorSettings
    text_files: Mapping[str, TextInput]
    pair_files: ParallelFiles
    dev_files: ParallelFiles

    def __post_init__(self) -> None:
        self.kind = "translator"

    def read_inputs(self, run: Run) -> None:
        resolver = run.create_resolver(self.requested)
        self._pairs = read_bitexts(self.pair_files, run.options.encoding, "pairs", resolver)
        self._languages = list(
            dict.fromkeys(name for bitext in self._pairs for name in bitext.languages)
        )
        resolver.check_languages(self._languages)
        self._dev = read_bitexts(self.dev_files, run.options.encoding, "dev", resolver)
        for bitext in self._dev:
            if set(bitext.languages) not in [set(pairs.languages) for pairs in self._pairs]:
                raise UserError(
                    f"{format_option('dev')}: there are no pairs of "
                    f"{' and '.join(bitext.languages)} to train on.",
                    code="dev_without_pairs",
                    parameter="dev",
                )
        self._training_sets, self._validation_sets = split_train_dev(self._pairs, self._dev)
        self._raw_sentences = {}
        sides = open_inputs(self.text_files, run.options.encoding)
        for (language, file), side in zip(self.text_files.items(), sides, strict=True):
            has_vectors, lines = detect_vectors(side.iterate_lines(), file)
            if has_vectors:
                raise UserError(
                    "it holds word vectors, but a translator needs text.",
                    code="expected_raw_text",
                    path=get_input_name(file, language),
                )
            self._raw_sentences[language] = select_raw_sentences(
                lines, language, resolver.resolve_profile(language), self._validation_sets
            )

    def resolve_settings(self, run: Run) -> TranslatorSettings:
        requested, budget = self.requested, run.options.budget
        self._runtime = run.select_runtime(requested.training.precision)
        budget = replace(budget, steps=budget.steps or requested.schedule.steps)
        defaults: dict[str, float | str] = {
            **suggest_sizes(self._training_sets, budget, self._runtime),
            "phrases": suggest_phrase_mode(self._training_sets, budget),
        }
        if requested.network.architecture != "transformer":  # their layer counts are constrained
            del defaults["phrases"]
            del defaults["network.encoder_layers"], defaults["network.decoder_layers"]
        self._settings = run.fill_settings(requested, defaults)
        return self._settings

    def build_metadata(self, run: Run) -> ModelMetadata:
        directions = compute_direction_weights(
            self._training_sets, self._settings.schedule.reverse_share
        )
        fields = describe_pairs(self._languages, self._pairs, self._dev, run.options.seed)
        for language, sentences in self._raw_sentences.items():
            checksum = zlib.crc32("\n".join(sentences).encode())
            fields["data"][language] |= {"raw_sentences": len(sentences), "raw_crc": checksum}
        return ModelMetadata(
            kind=self.kind, languages=self._languages, directions=list(directions), **fields
        )

    def build_trainer(self, run: Run) -> None:
        self._trainer = SupervisedTrainer(
            self._languages,
            self._training_sets,
            self._validation_sets,
            self._settings,
            self._runtime,
            run.options.seed,
            run.checkpoint,
        )
        vocabularies = {name: codec.vocabulary for name, codec in self._trainer.codecs.items()}
        for bitext in self._pairs:
            bitext.check_languages(vocabularies)

    def write_artifacts(self, run: Run) -> None:
        PairFingerprints().add_pairs(self._training_sets).save_to_directory(run.directory)

    def train_model(self, run: Run) -> Verdict:
        trainer, directory = self._trainer, run.directory
        del self._trainer
        dev, directions = trainer.task.dev, list_requested_directions(self._training_sets)
        lexicons = learn_all_lexicons(self._training_sets, self._settings.negators)
        phrases = PhraseCandidates(self._settings.phrases, dev, self._raw_sentences)
        phrases.train_models(trainer, run.metadata, lexicons, directions)
        phrases.save_models(directory)  # an interrupted run's model opens with them
        state = trainer.run_training(
            directory, run.options.budget, phrases.get_qualities(directions)
        )
        phrases.discard_inferior_models(state.chosen or trainer.task.run_validation())
        phrases.save_models(directory)
        save_calibrated_lexicons(directory, lexicons, dev.bitexts)
        translator = Translator.from_directory(directory, run.options.device)
        outputs = [translate_dev_set(translator, bitext) for bitext in dev.bitexts]
        return dev.build_verdict(outputs, directions, self._training_sets) & state.build_verdict()

    def write_report(self, run: Run) -> None:
        write_translator_report(run, self._validation_sets)
