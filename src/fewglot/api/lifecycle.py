"""The lifecycle of every training run: validate, lock, resume or initialize, train, commit."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from fewglot.api.output_directory import OutputDirectory
from fewglot.api.ownership import check_no_collision, list_model_entries
from fewglot.api.resuming import check_same_command, check_same_run, has_checkpoint
from fewglot.config import FilePath, Settings, TextSettings, apply_defaults
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.runtime.process_group import SINGLE_PROCESS, is_distributed_launch
from fewglot.storage.directory import (
    CONFIG_FILE,
    FINETUNING_CONFIG_FILE,
    METADATA_FILE,
    ORTHOGRAPHY_FILE,
    REPORT_FILE,
    ModelDirectory,
)
from fewglot.storage.metadata import ModelKind, ModelMetadata
from fewglot.text.orthography import (
    LEGACY_PROFILE,
    ProfileResolver,
    read_model_profiles,
    write_orthographies,
)
from fewglot.training.budget import Budget
from fewglot.verdict import Verdict
lazy from fewglot.runtime.device import Precision, Runtime
lazy from fewglot.runtime.distributed import DistributedProcessGroup

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The options that every training function takes, apart from its settings."""

    output: FilePath
    budget: Budget
    seed: int = 0
    device: str = "auto"
    resume: bool = False
    overwrite: bool = False
    encoding: Encodings = "utf-8"
    samples: bool = False
    """Whether the report quotes sentences of the user's data."""

    def __post_init__(self) -> None:
        check_seed(self.seed)


class Job(Protocol):
    """What differs between the training commands. `execute_run` calls the methods in this order."""

    kind: ModelKind
    settings_file: str = CONFIG_FILE
    """The file that holds the result of `resolve_settings`."""
    input_models: Sequence[FilePath | None] = ()
    """Directories that the job reads, none of which may be the output."""
    needs_checkpoint: bool = True
    """False if a resumed run recomputes its result."""
    encoder_kind: str | None = None

    def read_inputs(self, run: Run) -> None:
        """Read and validate the user's files."""

    def resolve_settings(self, run: Run) -> Settings:
        """Return the settings with every size chosen."""

    def build_metadata(self, run: Run) -> ModelMetadata:
        """Return the content of meta.json, without a verdict."""

    def build_trainer(self, run: Run) -> None:
        """Do the rest of the work that can reject the input."""

    def write_artifacts(self, run: Run) -> None:
        """Write the files that training does not modify. Skipped when a checkpoint is resumed."""

    def train_model(self, run: Run) -> Verdict:
        """Train and save the model in `run.directory`, and release the trainer's memory."""

    def write_report(self, run: Run) -> None:
        """Write report.html beside the finished model."""


@dataclass
class Run:
    """The state of one call of `execute_run`, as a job sees it."""

    job: Job
    options: RunOptions
    output: OutputDirectory
    resolver: ProfileResolver = field(default_factory=ProfileResolver, init=False)
    """Its profiles are saved as orthography.json. Jobs configure it with `create_resolver`."""
    _is_initialized: bool = field(default=False, init=False)

    @property
    def directory(self) -> ModelDirectory:
        """Where the job writes."""
        return self.output.working

    @cached_property
    def checkpoint(self) -> ModelDirectory | None:
        """The directory whose checkpoint this run continues, if any."""
        saved = self.output.saved
        return saved if saved and self.job.needs_checkpoint and has_checkpoint(saved) else None

    @cached_property
    def previous(self) -> ModelDirectory | None:
        """The run that this one must equal: any with a checkpoint, or that replaces a model."""
        saved = self.output.saved
        is_staged = (
            saved is not None and self.output.is_staged and saved.has_file(self.job.settings_file)
        )
        return self.checkpoint or (saved if is_staged else None)

    @cached_property
    def settings(self) -> Settings:
        return self.job.resolve_settings(self)

    @cached_property
    def metadata(self) -> ModelMetadata:
        return self.job.build_metadata(self)

    def select_runtime(self, precision: Precision) -> Runtime:
        """Return the device that the options name, computing in `precision`."""
        return Runtime.from_options(self.options.device, precision, self.directory.process_group)

    def create_resolver(
        self, requested: TextSettings | None = None, parent_model: FilePath | None = None
    ) -> ProfileResolver:
        """Set and return `resolver`. Call it in `read_inputs`, before any text is read.

        A language has the profile of the resumed run, else that of `parent_model`, else one that
        is estimated. The overrides of `requested` apply to the last two.
        """
        saved = {}
        if self.previous and self.previous.has_file(ORTHOGRAPHY_FILE):
            saved = read_model_profiles(self.previous)
        elif self.previous:  # formats 1 to 4, even if meta.json was rewritten by an earlier resume
            saved = dict.fromkeys(self.previous.read_metadata().languages, LEGACY_PROFILE)
        self.resolver = ProfileResolver(requested.orthography if requested else None, saved)
        if parent_model is not None:
            parent = ModelDirectory.locate_model(Path(parent_model))
            data = parent.read_metadata().data
            # A language that was aligned from a vector file has no learned profile to inherit.
            self.resolver.inherit_profiles(
                {
                    language: profile
                    for language, profile in read_model_profiles(parent).items()
                    if "dimensions" not in data.get(language, {})
                }
            )
        return self.resolver

    def fill_settings[S: Settings](self, requested: S, defaults: Mapping[str, Any]) -> S:
        """Fill unset fields of `requested` from `defaults`, or from the run that is resumed."""
        if self.previous:
            defaults = self.previous.read_json(self.job.settings_file, type(requested)).model_dump()
        return apply_defaults(requested, defaults)

    def initialize_directory(self) -> None:
        """Create `directory` with meta.json, the profiles and the settings. Later calls do nothing.

        A job calls this early only to nest another run in the directory.
        """
        if self._is_initialized:
            return
        self._is_initialized = True
        self.output.prepare_working_directory(keep_saved_files=self.checkpoint is not None)
        self.directory.write_json(METADATA_FILE, self.metadata)
        profiles = self.resolver.profiles
        languages = [language for language in self.metadata.languages if language in profiles]
        write_orthographies(self.directory, {name: profiles[name] for name in languages})
        self.directory.write_json(self.job.settings_file, self.settings)
        process_group = self.directory.process_group
        if process_group.world_size > 1 and process_group.all_reduce_max(not self._is_visible())[0]:
            raise UserError(
                f"The processes do not see the same run in {self.output.final.path}. Give all of "
                "them the same command and files, and a directory that all machines share.",
                code="inconsistent_ranks",
            )

    def _is_visible(self) -> bool:
        """Return whether this rank reads back its own metadata and settings."""
        directory, name = self.directory, self.job.settings_file
        return (
            directory.has_file(name)
            and directory.read_metadata() == self.metadata
            and directory.read_json(name, type(self.settings)) == self.settings
        )


def execute_run(job: Job, options: RunOptions) -> None:
    """Run `job`, leaving its model in `options.output`.

    Until the new model is complete, any model that was there stays unchanged.
    """
    path = Path(options.output)
    for model in filter(None, job.input_models):
        if Path(model).resolve() == path.resolve():
            raise UserError(
                f"{model} is an input of this run. "
                f"Choose another directory with {format_option('output')}.",
                code="output_is_input",
                parameter="output",
            )
    group = (
        DistributedProcessGroup.from_environment() if is_distributed_launch() else SINGLE_PROCESS
    )
    final = ModelDirectory(path, group)
    with OutputDirectory.open_locked(
        final, resume=options.resume, overwrite=options.overwrite
    ) as output:
        run = Run(job, options, output)
        if output.saved and (run.checkpoint or output.is_staged):
            check_same_command(output.saved, job.kind, job.settings_file == FINETUNING_CONFIG_FILE)
        job.read_inputs(run)
        settings, metadata = run.settings, run.metadata
        if run.previous:
            check_same_run(run.previous, metadata, settings, job.settings_file)
        check_no_collision(
            path, list_model_entries(metadata, settings.model_dump(), job.encoder_kind)
        )
        job.build_trainer(run)
        run.initialize_directory()
        if not run.checkpoint:
            job.write_artifacts(run)
        verdict = job.train_model(run)
        run.directory.write_json(METADATA_FILE, metadata.model_copy(update={"verdict": verdict}))
        job.write_report(run)
        output.commit_model()
    log.info(f"Report: {path / REPORT_FILE}")


def check_seed(seed: int) -> None:
    """Raise a UserError unless `seed` fits the random number generators."""
    if not 0 <= seed < 2**63:
        raise UserError(
            f"{format_option('seed', seed)}: give a number from 0 to {2**63 - 1}.",
            code="invalid_option",
            parameter="seed",
        )
