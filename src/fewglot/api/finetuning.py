"""The `finetune` job: from a saved translator and pairs to a fine-tuned translator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from fewglot.api.fingerprints import PairFingerprints
from fewglot.api.lifecycle import Job, Run, RunOptions, execute_run
from fewglot.api.metadata import describe_pairs
from fewglot.api.models import load_translator
from fewglot.api.reports import write_translator_report
from fewglot.config import FilePath, load_settings
from fewglot.data.bitext import Bitext, compute_fingerprint, split_train_dev
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.formats.parallel import ParallelFiles, read_bitexts
from fewglot.storage.directory import (
    CONFIG_FILE,
    FINETUNING_CONFIG_FILE,
    ModelDirectory,
    compute_checksum,
)
from fewglot.storage.metadata import FORMAT_VERSION, ModelMetadata
from fewglot.training.budget import Budget
from fewglot.translate import FineTuningObjective
from fewglot.translate.codecs.redaction import redact_codecs
from fewglot.translate.drafts.lexicon import write_lexicons
from fewglot.translate.finetuning.settings import FineTuneSettings
from fewglot.translate.phrases.model import write_phrase_models
from fewglot.verdict import Verdict
lazy from fewglot.api.lexicons import update_lexicons
lazy from fewglot.translate.finetuning.sizing import suggest_settings
lazy from fewglot.translate.finetuning.trainer import FineTuner
lazy from fewglot.translate.translator import Translator

_MAX_LEARNED_FRACTION_OF_NEW_PAIRS = 0.8


def finetune(
    model: FilePath,
    output: FilePath,
    *,
    pairs: ParallelFiles,
    dev: ParallelFiles = (),
    objective: FineTuningObjective | None = None,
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
) -> Translator:
    """Fine-tune `model` from the first language of `pairs` to the second, into `output`.

    The other directions keep their weights, and so does this one unless `dev` shows a gain.
    Return the saved translator.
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
    overrides = {**(settings or {}), **({"objective": objective} if objective else {})}
    requested = load_settings(FineTuneSettings, "finetune", recipe, overrides)
    execute_run(_FineTuningJob(requested, model, pairs, dev), options)
    return load_translator(output, device=device)


@dataclass
class _FineTuningJob(Job):
    requested: FineTuneSettings
    model_path: FilePath
    pair_files: ParallelFiles
    dev_files: ParallelFiles

    def __post_init__(self) -> None:
        self.kind, self.settings_file = "translator", FINETUNING_CONFIG_FILE
        self.input_models = [self.model_path]

    def read_inputs(self, run: Run) -> None:
        base_model = load_translator(self.model_path, device="cpu")
        resolver = run.create_resolver(parent_model=self.model_path)
        self._pairs = read_bitexts(self.pair_files, run.options.encoding, "pairs", resolver)
        self._dev = read_bitexts(self.dev_files, run.options.encoding, "dev", resolver)
        self._base_model = replace(base_model, codecs=redact_codecs(base_model.codecs))
        self._direction = _check_direction(self._base_model, self._pairs, self._dev)
        self._fingerprints = PairFingerprints.from_directory(
            ModelDirectory.locate_model(Path(self.model_path))
        )
        self._network_name = ".".join(
            str(self._base_model.languages.index(language)) for language in self._direction
        )
        learned_hashes = self._fingerprints.get_hashes(self._network_name)
        (self._training_set,), (validation_set,) = split_train_dev(
            self._pairs, self._dev, learned_hashes
        )
        self._validation_set = validation_set.orient_from(self._direction[0])
        self._learned_fraction = _compute_learned_fraction(self._training_set, learned_hashes)

    def resolve_settings(self, run: Run) -> FineTuneSettings:
        requested = self.requested
        self._runtime = run.select_runtime(requested.training.precision)
        is_new = self._learned_fraction < _MAX_LEARNED_FRACTION_OF_NEW_PAIRS
        defaults = suggest_settings(requested.objective, run.options.budget, self._runtime, is_new)
        if self._direction in self._base_model.phrase_models:  # long pairs cost phrases nothing
            defaults["max_length"] = self._base_model.settings.schedule.max_length
        self._settings = run.fill_settings(requested, defaults)
        return self._settings

    def build_metadata(self, run: Run) -> ModelMetadata:
        base_model, direction = self._base_model, self._direction
        fields = describe_pairs(base_model.languages, self._pairs, self._dev, run.options.seed)
        fields["data"] = {
            name: base_model.metadata.data[name] | {f"fine_tuning_{key}": data[key] for key in data}
            for name, data in fields["data"].items()
        }
        fields |= {
            "format_version": FORMAT_VERSION,
            "fine_tuned": [
                *(other for other in base_model.fine_tuned_networks if other != direction),
                direction,
            ],
            "started_from": compute_checksum(base_model.get_saved_network(*direction).arrays),
            "verdict": None,
        }
        return base_model.metadata.model_copy(update=fields)

    def build_trainer(self, run: Run) -> None:
        data = self._training_set, self._validation_set
        self._tuner = FineTuner(
            self._base_model, *data, self._settings, self._runtime, run.options.seed
        )

    def write_artifacts(self, run: Run) -> None:
        directory, base_model = run.directory, self._base_model
        directory.write_json(CONFIG_FILE, base_model.settings)
        networks = [
            base_model.shared_network,
            *(base_model.fine_tuned_networks[other] for other in run.metadata.fine_tuned[:-1]),
        ]
        for name, network in zip(run.metadata.list_previous_weight_files(), networks, strict=True):
            directory.write_arrays(name, network.arrays)
        if base_model.settings.phrases != "never":
            write_phrase_models(directory, base_model.phrase_models)
        self._fingerprints.save_to_directory(directory)
        if base_model.lexicons:
            write_lexicons(directory, base_model.lexicons)

    def train_model(self, run: Run) -> Verdict:
        requires_network = bool(
            self.requested.model_fields_set or run.options.budget.steps or run.checkpoint
        )
        verdict = self._tuner.run_training(run.directory, run.options.budget, requires_network)
        if self._tuner.has_improved:
            fingerprints = self._fingerprints.add_pairs([self._training_set], self._network_name)
            fingerprints.save_to_directory(run.directory)
            data = self._training_set, self._validation_set
            update_lexicons(run.directory, self._base_model.lexicons, *data)
        del self._tuner, self._base_model
        return verdict

    def write_report(self, run: Run) -> None:
        write_translator_report(run, [self._validation_set])


def _check_direction(
    base_model: Translator, pairs: Sequence[Bitext], dev: Sequence[Bitext]
) -> tuple[str, str]:
    """Return the (source, target) of `pairs`, if `base_model` suits them and `dev`."""
    if not pairs:
        example = format_option("pairs", {"en": "a.txt", "fr": "b.txt"})
        raise UserError(
            f"Give the pairs to fine-tune on, such as: {example}",
            code="no_input",
            parameter="pairs",
        )
    source, target = pairs[0].languages
    if len(base_model.metadata.find_pivot_route(source, target)) > 2:
        raise UserError(
            f"This translator translates {source} to {target} through another language, so there "
            "is nothing to fine-tune. Train it again, with these pairs too.",
            code="untrained_direction",
            parameter="pairs",
        )
    for bitext in [*pairs, *dev]:
        if set(bitext.languages) != {source, target}:
            raise UserError(
                f"{bitext.name} are not in {source} and {target}. Give one direction at a time.",
                code="invalid_language_pair",
            )
        bitext.check_languages(
            {name: codec.vocabulary for name, codec in base_model.codecs.items()}
        )
    return source, target


def _compute_learned_fraction(bitext: Bitext, learned_hashes: set[int]) -> float:
    return fmean(compute_fingerprint(pair) in learned_hashes for pair in bitext.lines)
