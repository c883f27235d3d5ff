"""The `train_parser` job: from treebanks and raw text to a saved parser."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewglot.api.lifecycle import Job, Run, RunOptions, execute_run
from fewglot.api.models import load_alignment, load_parser
from fewglot.api.reports import write_parser_report
from fewglot.config import FilePath, load_settings
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.parse.datasets import (
    FilesByLanguage,
    check_readable,
    read_parser_data,
    read_unlabeled,
    summarize_sentences,
)
from fewglot.parse.reading import ParserInput
from fewglot.parse.settings import ParserSettings
from fewglot.parse.training.sizing import check_same_architecture, fit_to_encoder, suggest_settings
from fewglot.parse.unlabeled_inputs import UnlabeledSource, open_unlabeled
from fewglot.storage.directory import (
    METADATA_FILE,
    VOCABULARIES_FILE,
    ModelDirectory,
    compute_checksum,
)
from fewglot.storage.metadata import ModelMetadata
from fewglot.text.orthography import LEGACY_PROFILE, OrthographyProfile, write_orthographies
from fewglot.text.orthography.estimation import SAMPLE_CHARACTER_COUNT
from fewglot.training.budget import Budget
from fewglot.verdict import Verdict
lazy from fewglot.parse.encoders.sources import EncoderOrigin, EncoderSource
lazy from fewglot.parse.model.vocabulary import ParserVocabulary
lazy from fewglot.parse.parser import Parser
lazy from fewglot.parse.training.trainer import ParserTrainer
lazy from fewglot.training.weights import convert_to_arrays


def train_parser(
    treebanks: FilesByLanguage,
    output: FilePath,
    *,
    dev: FilesByLanguage | FilePath | None = None,
    unlabeled: Mapping[str, UnlabeledSource] | None = None,
    encoder: FilePath | None = None,
    gold_tags: bool = False,
    start: FilePath | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    recipe: FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    resume: bool = False,
    overwrite: bool = False,
    encoding: Encodings = "utf-8",
    samples: bool = False,
) -> Parser:
    """Train a parser for every language that its encoder knows, save it in `output`, and return it.

    `treebanks`, `dev` and `unlabeled` map languages to files; a bare `dev` file is in the first
    treebank's language. A value of `unlabeled` may also be an iterable of lines: a list counts as
    files if each item exists or has a file extension. `encoder` is a name on the Hugging Face hub,
    a directory with such a model, or an alignment. `start` is a parser whose training is continued.
    """
    options = RunOptions(
        output=output,
        budget=Budget(minutes, steps),
        seed=seed,
        device=device,
        resume=resume,
        overwrite=overwrite,
        encoding=encoding,
        samples=samples,
    )
    overrides = {**(settings or {}), **({"network.gold_tags": True} if gold_tags else {})}
    requested = load_settings(ParserSettings, "parser", recipe, overrides)
    if not treebanks or not isinstance(treebanks, Mapping):
        raise UserError(
            "Give a treebank and its language, such as: en=train.conllu",
            code="no_input",
            parameter="treebanks",
        )
    if encoder and start:
        raise UserError(
            f"A parser keeps its encoder, so give {format_option('start')} without "
            f"{format_option('encoder')}.",
            code="conflicting_options",
            parameter="encoder",
        )
    dev_files = dev if isinstance(dev, Mapping) else {next(iter(treebanks)): dev} if dev else {}
    # No reference to the job remains, or two encoders would be in memory.
    execute_run(
        _ParserJob(requested, treebanks, dev_files, unlabeled or {}, encoder, start), options
    )
    return load_parser(Path(output), device=device)


@dataclass
class _ParserJob(Job):
    requested: ParserSettings
    treebank_files: FilesByLanguage
    dev_files: FilesByLanguage
    unlabeled_sources: Mapping[str, UnlabeledSource]
    encoder_name: FilePath | None
    start_path: FilePath | None

    def __post_init__(self) -> None:
        self.kind, self.input_models = "parser", [self.encoder_name, self.start_path]

    def read_inputs(self, run: Run) -> None:
        options, requested = run.options, self.requested
        files = self.treebank_files, self.dev_files
        self._data = read_parser_data(*files, options.encoding, requested.schedule.max_length)
        self._runtime = run.select_runtime(requested.training.precision)
        self._base_model = None
        if self.start_path is not None:
            self._base_model = load_parser(self.start_path, device=options.device)
        name = str(self.encoder_name or requested.encoder.name)
        self._encoder_source = (
            self._base_model.encoder_source if self._base_model else _find_encoder(name)
        )
        self.encoder_kind = self._encoder_source.origin.kind
        is_on_alignment = self.encoder_kind == "vectors" and not self._base_model
        self._unlabeled_inputs: dict[str, Iterator[ParserInput]] = {}
        self._profiles = self._resolve_profiles(run, name if is_on_alignment else None)

    def _resolve_profiles(self, run: Run, alignment: str | None) -> dict[str, OrthographyProfile]:
        """Open the unlabeled text, and return each language's profile: none if all are legacy."""
        resolver = run.create_resolver(self.requested, alignment)
        trees, base_model = self._data.all_trees, self._base_model
        if base_model:
            tokenizer = base_model.predictor.vocabulary.build_tokenizer()
            names = [*base_model.languages, *tokenizer.profiles]
            names += [] if tokenizer.profiles else base_model.supported_languages or []
            resolver.inherit_profiles({name: tokenizer.get_profile(name) for name in names})
        languages = dict.fromkeys([*trees, *self.unlabeled_sources, *resolver.profiles])
        resolver.check_languages(languages)
        parser_languages = [*trees, *(base_model.languages if base_model else [])]
        legacy = {name for name, p in resolver.profiles.items() if p.is_legacy}
        if is_legacy := legacy.issuperset(parser_languages):
            resolver.inherit_profiles(dict.fromkeys(languages, LEGACY_PROFILE))
        for language, source in self.unlabeled_sources.items():
            sample_size = 1 if language in resolver.profiles else SAMPLE_CHARACTER_COUNT
            sample, self._unlabeled_inputs[language] = open_unlabeled(
                source, language, run.options.encoding, sample_size
            )
            resolver.add_sample(language, sample)
        if is_legacy:
            return {}
        return {
            language: resolver.resolve_profile(language, (s.text for s in trees.get(language, ())))
            for language in languages
            if language in parser_languages or language not in legacy  # as they are loaded
        }

    def resolve_settings(self, run: Run) -> ParserSettings:
        base_model, source = self._base_model, self._encoder_source
        layer_count = source.count_layers()
        defaults = suggest_settings(
            self.requested, layer_count, base_model.settings if base_model else None
        )
        settings = run.fill_settings(self.requested, defaults)
        self._settings = settings = fit_to_encoder(settings, source.origin.name, layer_count)
        if base_model:
            check_same_architecture(settings, base_model.settings)
        return settings

    def build_metadata(self, run: Run) -> ModelMetadata:
        base_model, data, settings = self._base_model, self._data, self._settings
        vocabulary = (
            base_model.predictor.vocabulary
            if base_model
            else ParserVocabulary(encoder=self._encoder_source.origin)
        )
        self._vocabulary = (
            vocabulary.replace_orthographies(self._profiles)
            .extend_with_trees(data.all_trees, settings.network.subtypes)
            .override_clitics(
                name for name, keys in settings.orthography.items() if "clitics" in keys
            )
        )
        # Read this late because its tokenization and sample size depend on the trees and settings.
        self._unlabeled = read_unlabeled(
            self._unlabeled_inputs, self._vocabulary.build_tokenizer(), settings
        )
        datasets = {"trees": data.trees, "dev": data.dev, "unlabeled": self._unlabeled}
        summaries: dict[str, dict[str, int | str]] = {}
        for split, dataset in datasets.items():
            for language, sentences in dataset.items():
                summaries.setdefault(language, {}).update(summarize_sentences(sentences, split))
        weights = base_model.predictor.network.state_dict() if base_model else {}
        return ModelMetadata(
            kind=self.kind,
            languages=list(
                dict.fromkeys([*(base_model.languages if base_model else []), *data.trees])
            ),
            seed=run.options.seed,
            data=summaries,
            started_from=compute_checksum(convert_to_arrays(weights)) or None,
            chosen_by=f"LAS on the dev trees of {', '.join(data.dev)}",
        )

    def build_trainer(self, run: Run) -> None:
        data, settings, vocabulary = self._data, self._settings, self._vocabulary
        if run.checkpoint:
            saved = run.checkpoint.read_json(VOCABULARIES_FILE, ParserVocabulary)
            vocabulary = saved.replace_orthographies(self._profiles)
            self._encoder_source = self._encoder_source.from_resumed_run(
                vocabulary.encoder, run.checkpoint
            )
        tokenizer = vocabulary.build_tokenizer()
        source = self._encoder_source.attach_profiles(tokenizer.get_profile)
        encoder = source.load_encoder(settings.encoder, self._runtime)
        tags = vocabulary.tags if settings.network.gold_tags else None
        for dataset in (data.trees, data.dev, self._unlabeled):
            for language, sentences in dataset.items():
                check_readable(sentences, language, language, encoder, tokenizer, tags)
        network = self._base_model.predictor.network if self._base_model else None
        self._trainer = ParserTrainer(
            data,
            self._unlabeled,
            encoder,
            vocabulary,
            network,
            settings,
            self._runtime,
            run.options.seed,
        )

    def write_artifacts(self, run: Run) -> None:
        # Written first, since it records that the encoder's files belong to the model.
        run.directory.write_json(VOCABULARIES_FILE, self._vocabulary)
        self._encoder_source.copy_to_directory(run.directory)

    def train_model(self, run: Run) -> Verdict:
        # The lifecycle saves only the treebanks' languages, also when it resumes.
        write_orthographies(run.directory, self._profiles)
        verdict = self._trainer.run_training(run.directory, run.options.budget)
        del self._trainer, self._base_model
        return verdict

    def write_report(self, run: Run) -> None:
        write_parser_report(run, self._data.dev)


def _find_encoder(name: str) -> EncoderSource:
    if not ModelDirectory(Path(name)).has_file(METADATA_FILE):
        return EncoderSource.from_name(name)
    alignment = load_alignment(name)
    origin = EncoderOrigin(kind="vectors", name="aligned vectors", revision=str(alignment.checksum))
    return EncoderSource(origin, alignment.vectors)
