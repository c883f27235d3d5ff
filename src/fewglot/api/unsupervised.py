"""The job that trains a translator on whole words, from raw text and any pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fewglot.api.alignment_job import AlignmentJob, select_method
from fewglot.api.fingerprints import PairFingerprints
from fewglot.api.lifecycle import Job, Run, execute_run
from fewglot.api.metadata import DEV_SELECTION_METRIC, describe_inputs
from fewglot.api.models import load_alignment
from fewglot.api.reports import write_translator_report
from fewglot.config import FilePath, apply_defaults, load_settings
from fewglot.data.arrays import IntArray
from fewglot.data.bitext import merge_bitexts, summarize_bitexts
from fewglot.dictionary.alignment import Alignment
from fewglot.dictionary.cooccurrence.pipeline import align_corpora
from fewglot.dictionary.mapping.skipgram import select_usable_words
from fewglot.dictionary.settings import AlignSettings
from fewglot.formats.iterables import TextInput
from fewglot.formats.parallel import ParallelFiles, read_bitexts, read_translation_data
from fewglot.storage.directory import (
    ALIGNMENT_DIRECTORY,
    CONFIG_FILE,
    METADATA_FILE,
    ModelDirectory,
)
from fewglot.storage.metadata import ModelMetadata
from fewglot.translate.settings import TranslatorSettings
from fewglot.verdict import Verdict
from fewglot.word_alignment.seed_words import extract_seed_words
lazy from fewglot.translate.unsupervised.sizing import suggest_phrase_mode, suggest_sizes
lazy from fewglot.translate.unsupervised.trainer import UnsupervisedTrainer

_ALIGNMENT_FRACTION = 0.4
"""The fraction of `minutes` for an alignment by a recipe."""


@dataclass
class UnsupervisedJob(Job):
    """Training by denoising and back-translation, initialized from aligned word vectors."""

    requested: TranslatorSettings
    text_files: Mapping[str, TextInput]
    pair_files: ParallelFiles
    dev_files: ParallelFiles
    alignment_path: FilePath | None

    def __post_init__(self) -> None:
        self.kind, self.input_models = "translator", [self.alignment_path]
        self._alignment: Alignment | None = None
        self._alignment_recipe = None
        if self.alignment_path is None and (recipe := self.requested.alignment) != "auto":
            self._alignment_recipe = load_settings(AlignSettings, "alignment", recipe, None)

    def read_inputs(self, run: Run) -> None:
        encoding = run.options.encoding
        if self.alignment_path is not None:
            self._alignment = load_alignment(self.alignment_path)
        resolver = run.create_resolver(self.requested, self.alignment_path)
        self._data = read_translation_data(self.text_files, self.pair_files, encoding, resolver)
        self._dev = read_bitexts(self.dev_files, encoding, "dev", resolver)
        if self._alignment:
            for language in self._data.corpora:
                self._alignment.metadata.check_language(language)

    def resolve_settings(self, run: Run) -> TranslatorSettings:
        requested, budget = self.requested, run.options.budget
        self._runtime = run.select_runtime(requested.training.precision)
        budget = replace(budget, steps=budget.steps or requested.schedule.steps)
        defaults: dict[str, float | str] = {
            **suggest_sizes(self._data.corpora, budget, self._runtime)
        }
        if requested.network.architecture == "transformer":
            defaults["phrases"] = suggest_phrase_mode(self._data, budget)
        if apply_defaults(requested, defaults).phrases != "never":  # phrases can use rare words
            defaults["vocabulary.min_count"] = 2
        self._settings = run.fill_settings(requested, defaults)
        return self._settings

    def build_metadata(self, run: Run) -> ModelMetadata:
        selection_metric = DEV_SELECTION_METRIC if self._dev else "round-trip BLEU on held-out text"
        metadata = describe_inputs(
            self.kind, self._data.corpora, run.options.seed, selection_metric
        )
        for name, data in metadata.data.items():
            data |= summarize_bitexts(self._data.pairs, name, "pairs")
            data |= summarize_bitexts(self._dev, name, "dev")
        checksum = self._alignment.checksum if self._alignment else None
        return metadata.model_copy(update={"given_alignment": checksum})

    def build_trainer(self, run: Run) -> None:
        alignment, self._alignment = self._alignment or self._compute_alignment(run), None
        self._trainer = UnsupervisedTrainer(
            self._data,
            merge_bitexts(self._dev),
            alignment,
            self._settings,
            self._runtime,
            run.options.seed,
            run.checkpoint,
        )
        # A language that has only pairs does not depend on its alignment.
        self._alignment_verdict = alignment.filter_verdict(self.text_files)

    def write_artifacts(self, run: Run) -> None:
        PairFingerprints().add_pairs(self._data.pairs).save_to_directory(run.directory)

    def train_model(self, run: Run) -> Verdict:
        verdict = self._trainer.run_training(run.directory, run.options.budget)
        del self._trainer
        return self._alignment_verdict & verdict

    def write_report(self, run: Run) -> None:
        write_translator_report(run, self._dev, self._data.corpora)

    def _compute_alignment(self, run: Run) -> Alignment:
        if self._alignment_recipe:
            return self._align_by_recipe(run, self._alignment_recipe)
        # The default method is fast and deterministic, so its result is not saved.
        corpora, seed = self._data.corpora, run.options.seed
        result = align_corpora(corpora, self._extract_seed_pairs(), AlignSettings(), seed)
        return Alignment(
            run.metadata.model_copy(update={"verdict": result.build_verdict()}), result
        )

    def _align_by_recipe(self, run: Run, requested: AlignSettings) -> Alignment:
        """Align in a nested run, since it can take hours and fastText is not deterministic."""
        run.initialize_directory()
        directory = ModelDirectory(run.directory.path / ALIGNMENT_DIRECTORY)
        corpora = self._data.corpora
        settings = select_method(requested, corpora, {})
        is_finished = (
            directory.has_file(METADATA_FILE)
            and (metadata := directory.read_metadata()).verdict is not None
        )
        if (
            is_finished
            and all(
                metadata.data.get(name, {}).get("digest") == corpora[name].digest
                for name in corpora
            )
            and directory.read_json(CONFIG_FILE, AlignSettings) == settings
        ):
            return Alignment.from_directory(directory)
        sizes = {
            name: len(select_usable_words(corpus, settings)) for name, corpus in corpora.items()
        }
        seed_pairs = {
            name: pairs[:, (pairs[0] < sizes[next(iter(corpora))]) & (pairs[1] < sizes[name])]
            for name, pairs in self._extract_seed_pairs().items()
        }
        seed_pairs = {name: pairs for name, pairs in seed_pairs.items() if pairs.shape[1] > 1}
        budget = run.options.budget
        minutes = budget.minutes and _ALIGNMENT_FRACTION * budget.minutes
        options = replace(
            run.options,
            output=directory.path,
            budget=replace(budget, steps=None, minutes=minutes),
            resume=not is_finished,
            overwrite=is_finished,
        )
        execute_run(AlignmentJob(settings, corpora, seed_pairs), options)
        return Alignment.from_directory(directory)

    def _extract_seed_pairs(self) -> dict[str, IntArray]:
        """Return seed words by language, from the pairs that have the anchor on one side."""
        corpora = self._data.corpora
        anchor = next(iter(corpora))
        return {
            target: extract_seed_words(bitext.lines, corpora[anchor], corpora[target])
            for bitext in self._data.pairs
            for source, target in [bitext.languages]
            if source == anchor
        }
