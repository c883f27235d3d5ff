"""A run's output directory: locked while the run lasts, and never left without a complete model.

A run that would modify an existing model works in a staging subdirectory. Renaming that to
`COMMITTED_DIRECTORY` is the atomic commit: from then on readers see the new model, and its files
are copied over the old ones.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from fewglot.api.ownership import CORE_FILES, check_no_collision, list_owned_files
from fewglot.errors import UserError, format_option
from fewglot.storage.directory import (
    ALIGNMENT_DIRECTORY,
    COMMITTED_DIRECTORY,
    ENCODER_DIRECTORY,
    METADATA_FILE,
    PARTIAL_SUFFIX,
    ModelDirectory,
    copy_atomically,
    find_writable_ancestor,
)

STAGING_DIRECTORY = ".fewglot-staging"
_LOCK_FILE = ".fewglot-lock"
_SCRATCH_DIRECTORY = f".scratch{PARTIAL_SUFFIX}"
_STALE_FILES = "stale-files.json"


@dataclass(frozen=True)
class OutputDirectory:
    """The directories of one run. Unless the run is staged, `final` and `working` are the same."""

    final: ModelDirectory
    working: ModelDirectory
    """Where the run writes."""
    saved: ModelDirectory | None
    """The earlier run that `resume` continues, if there is one."""

    @classmethod
    @contextmanager
    def open_locked(cls, final: ModelDirectory, *, resume: bool, overwrite: bool) -> Iterator[Self]:
        """Lock `final` and check that the run may write to it. No model is modified."""
        if resume and overwrite:
            raise UserError(
                f"{format_option('resume', True)} and {format_option('overwrite', True)} "
                "exclude each other. Give one of them.",
                code="conflicting_options",
                parameter="overwrite",
            )
        find_writable_ancestor(final.path)
        with ExitStack() as stack:
            final.modify_path(final.path, lambda path: stack.enter_context(_lock_directory(path)))
            final.modify_path(final.path, _finish_commit)
            yield cls._select_directories(final, resume, overwrite)

    @classmethod
    def _select_directories(cls, final: ModelDirectory, resume: bool, overwrite: bool) -> Self:
        path = final.path
        staging = ModelDirectory(path / STAGING_DIRECTORY, final.process_group)
        names = [entry.name for entry in path.iterdir()] if path.is_dir() else []
        if all(name == _LOCK_FILE or name.endswith(PARTIAL_SUFFIX) for name in names):
            return cls(final, final, None)
        if overwrite:
            check_no_collision(path, CORE_FILES)
            return cls(final, staging if final.has_file(METADATA_FILE) else final, None)
        if resume and staging.has_file(METADATA_FILE):
            return cls(final, staging, staging)
        if resume and final.has_file(METADATA_FILE):
            return cls(final, staging if final.read_metadata().verdict else final, final)
        resume_advice = f"{format_option('resume', True)} to continue its run, "
        raise UserError(
            f"{path} is not empty. Give another directory with {format_option('output')}, "
            f"{resume_advice if final.has_file(METADATA_FILE) else ''}"
            f"or {format_option('overwrite', True)} to write the model there anyway.",
            code="output_not_empty",
            parameter="output",
        )

    @property
    def is_staged(self) -> bool:
        return self.working != self.final

    def prepare_working_directory(self, *, keep_saved_files: bool) -> None:
        """Create the working directory. It keeps the files of `saved` if `keep_saved_files`."""

        def create_directory(path: Path) -> None:
            if self.saved != self.working and self.is_staged:
                scratch = _clear_scratch(self.final.path)
                scratch.mkdir()
                for file in list_owned_files(self.final.path) if keep_saved_files else ():
                    copy_atomically(self.final.path / file, scratch / file)
                shutil.rmtree(path, ignore_errors=True)
                scratch.rename(path)
            elif not keep_saved_files:
                # meta.json proves ownership, and a nested alignment is resumed on its own.
                retained = METADATA_FILE, ALIGNMENT_DIRECTORY
                stale = [file for file in list_owned_files(path) if file.parts[0] not in retained]
                _delete_files(path, stale)

        self.final.modify_path(self.working.path, create_directory)

    def commit_model(self) -> None:
        """Replace the old model with the staged one, if the run is staged."""

        def rename_staging(path: Path) -> None:
            new_files = list_owned_files(self.working.path)
            new_entries = {file.parts[0] for file in new_files}
            check_no_collision(path, new_entries)
            # These two can be inputs of other runs, so they are deleted only when replaced.
            retained = {ALIGNMENT_DIRECTORY, ENCODER_DIRECTORY} - new_entries
            stale = [
                str(file)
                for file in list_owned_files(path) - new_files
                if file.parts[0] not in retained
            ]
            ModelDirectory(self.working.path).write_json(_STALE_FILES, stale)
            self.working.path.rename(path / COMMITTED_DIRECTORY)
            _finish_commit(path)

        if self.is_staged:
            self.final.modify_path(self.final.path, rename_staging)


@contextmanager
def _lock_directory(path: Path) -> Iterator[None]:
    """Hold an operating-system lock, which a killed process releases too."""
    new_directories = list(takewhile(lambda parent: not parent.exists(), [path, *path.parents]))
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / _LOCK_FILE, blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise UserError(
            f"Another fewglot run is writing to {path}. Wait until it has ended, or give another "
            f"directory with {format_option('output')}.",
            code="output_locked",
            parameter="output",
        ) from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot delete an open file
            (path / _LOCK_FILE).unlink()
        lock.release()
        with suppress(OSError):  # they are empty only if the run was rejected
            for directory in new_directories:
                directory.rmdir()


def _finish_commit(path: Path) -> None:
    """Copy a committed model into `path`. After a kill, the next run repeats this."""
    if (committed := path / COMMITTED_DIRECTORY).is_dir():
        for file in list_owned_files(committed):
            copy_atomically(committed / file, path / file)
        _delete_files(path, list(map(Path, json.loads((committed / _STALE_FILES).read_bytes()))))
        committed.rename(_clear_scratch(path))
    _clear_scratch(path)


def _clear_scratch(path: Path) -> Path:
    shutil.rmtree(path / _SCRATCH_DIRECTORY, ignore_errors=True)
    return path / _SCRATCH_DIRECTORY


def _delete_files(path: Path, files: list[Path]) -> None:
    """Delete `files`, relative to `path`, and the subdirectories that this leaves empty."""
    for file in files:
        (path / file).unlink(missing_ok=True)
        with suppress(OSError):
            for parent in file.parents[:-1]:
                (path / parent).rmdir()
