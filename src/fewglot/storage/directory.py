"""The model directory: its file names, atomic writes, and reads with checksum validation."""

import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from fewglot.errors import UserError, format_option
from fewglot.runtime.process_group import SINGLE_PROCESS, ProcessGroup
from fewglot.storage.metadata import FORMAT_VERSION, ModelMetadata
from fewglot.storage.migrations import migrate_metadata

METADATA_FILE = "meta.json"
CONFIG_FILE = "config.json"
VOCABULARIES_FILE = "vocabularies.json"
ORTHOGRAPHY_FILE = "orthography.json"
WEIGHTS_FILE = "model.safetensors"
METRICS_FILE = "metrics.jsonl"
LOSSES_FILE = "losses.json"
REPORT_FILE = "report.html"
CHECKPOINT_FILE = "resume.safetensors"
VECTORS_CHECKPOINT_FILE = "resume-vectors.safetensors"
ALIGNMENT_DIRECTORY = "alignment"
FINETUNING_CONFIG_FILE = "finetune.json"
PAIR_FINGERPRINTS_FILE = "learned-pairs.safetensors"
LEXICON_FILE = "lexicon.json"
PHRASES_FILE = "phrases.safetensors"
WORD_VECTORS_FILE = "word-vectors.safetensors"
TERMS_FILE = "terms.json"
ENTRIES_FILE = "entries.safetensors"
CONTEXTS_FILE = "contexts.safetensors"
ALIGNERS_FILE = "word-aligners.safetensors"
SEED_ENTRIES_FILE = "seed-entries.json"
REVIEW_FILE = "review.json"
ENCODER_DIRECTORY = "encoder"
TRIAL_DIRECTORY = "resume-trial"
PARTIAL_SUFFIX = ".fewglot-partial"
COMMITTED_DIRECTORY = ".fewglot-committed"
"""A complete new model, present only while its files are copied over those of the old one."""
ENCODER_PATTERNS = (
    "config.json",
    "*token*.json",
    "vocab.*",
    "merges.txt",
    "*.model",
    "model*.safetensors*",
)

type NamedArrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class ModelDirectory:
    """Reads and writes the files of one model. I/O errors become UserErrors."""

    path: Path
    process_group: ProcessGroup = SINGLE_PROCESS
    """Every rank calls each writing method, and only rank 0 writes."""

    @classmethod
    def locate_model(cls, path: Path) -> ModelDirectory:
        """Return the model at `path` for reading, even if its replacement was interrupted."""
        committed = path / COMMITTED_DIRECTORY
        return cls(committed if (committed / METADATA_FILE).is_file() else path)

    def has_file(self, name: str) -> bool:
        """Return whether the file `name` exists."""
        return (self.path / name).is_file()

    def create_subdirectory(self, name: str) -> ModelDirectory:
        """Return the subdirectory `name`, creating it if necessary."""
        self.modify_path(self.path / name, lambda path: path.mkdir(exist_ok=True))
        return ModelDirectory(self.path / name, self.process_group)

    def read_metadata(self) -> ModelMetadata:
        """Return the content of meta.json, migrated to the current schema."""
        if not self.has_file(METADATA_FILE):
            cause = f"it has no {METADATA_FILE}" if self.path.is_dir() else "no such directory"
            raise UserError(f"{self.path} is not a fewglot model: {cause}.", code="not_a_model")
        fields = self.read_json(METADATA_FILE, dict[str, Any])
        version = fields.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise UserError(
                f"{self.path} has format version {version}, and this fewglot reads up to "
                f"version {FORMAT_VERSION}. Upgrade fewglot.",
                code="unsupported_format_version",
            )
        with self.guard_reading(METADATA_FILE):
            return ModelMetadata.model_validate(migrate_metadata(fields))

    def write_json(self, name: str, value: object) -> None:
        """Serialize `value` as JSON to the file `name`."""
        self.write_bytes(name, TypeAdapter(type(value)).dump_json(value, indent=1) + b"\n")

    def read_json[T](self, name: str, value_type: type[T]) -> T:
        """Return the JSON file `name`, validated as `value_type`."""
        with self.guard_reading(name) as path:
            return TypeAdapter(value_type).validate_json(path.read_text(encoding="utf-8-sig"))

    def write_arrays(self, name: str, arrays: NamedArrays, notes: object = None) -> None:
        """Write `arrays` and their checksum to the safetensors file `name`.

        `notes` is any JSON value. It is stored in the header, so that both are replaced atomically.
        """
        arrays = {key: np.asarray(array, order="C") for key, array in arrays.items()}
        header = json.dumps({"crc32": compute_checksum(arrays), "notes": notes})
        self.write_bytes(name, safetensors.numpy.save(arrays, metadata={"fewglot": header}))

    def read_arrays(self, name: str) -> tuple[NamedArrays, Any]:
        """Return the arrays and notes of the safetensors file `name`, verifying its checksum."""
        with self.guard_reading(name) as path, safetensors.safe_open(path, "numpy") as file:
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            header = json.loads((file.metadata() or {})["fewglot"])
            if header["crc32"] != compute_checksum(arrays):
                raise ValueError("its checksum is wrong")
        return arrays, header["notes"]

    def write_bytes(self, name: str, content: bytes) -> None:
        """Write `content` to the file `name` atomically."""

        def write_content(path: Path) -> None:
            with write_atomically(path) as partial_path:
                partial_path.write_bytes(content)

        self.modify_path(self.path / name, write_content)

    def copy_files(self, subdirectory: str, source: Path, patterns: Sequence[str]) -> None:
        """Copy the files of `source` that match `patterns` into `subdirectory`."""

        def copy_matches(target: Path) -> None:
            for file in {path for pattern in patterns for path in source.glob(pattern)}:
                copy_atomically(file, target / file.name)

        self.modify_path(self.path / subdirectory, copy_matches)

    @contextmanager
    def guard_reading(self, name: str) -> Iterator[Path]:
        """Yield the path of `name`. Convert errors in the block to a UserError that names it."""
        path = self.path / name
        if not path.exists():
            raise UserError(
                f"{path} is missing. If its run was interrupted, repeat the run with "
                f"{format_option('resume', True)}; otherwise restore the file from a backup.",
                code="missing_model_file",
            )
        try:
            yield path
        except (
            OSError,
            ValueError,
            LookupError,
            RuntimeError,
            safetensors.SafetensorError,
        ) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
            raise UserError(
                f"{path} is damaged or belongs to another model ({' '.join(cause.split())[:200]}). "
                "Restore the directory from a backup, or train again.",
                code="damaged_model_file",
            ) from error

    def modify_path(self, path: Path, modify: Callable[[Path], object]) -> None:
        """Call `modify(path)` on rank 0, between barriers, so that all ranks see the same files."""
        self.process_group.wait_at_barrier()
        if self.process_group.is_main_process:
            with self._guard_writing(path):
                modify(path)
        self.process_group.wait_at_barrier()

    @contextmanager
    def _guard_writing(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"{path} cannot be written ({error.strerror}). The files saved earlier are intact: "
                f"remove the cause, then repeat the run with {format_option('resume', True)}.",
                code="write_failed",
            ) from error


def find_writable_ancestor(directory: Path) -> Path:
    """Return `directory` or its nearest existing ancestor. Raise a UserError if not writable."""
    existing = next(path for path in (directory, *directory.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UserError(
            f"{existing} is not a writable directory. "
            f"Choose another path with {format_option('output')}.",
            code="output_not_writable",
            parameter="output",
        )
    return existing


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary file, which atomically replaces `path` if the block succeeds."""
    partial_path = path.with_name(f".{path.name}{PARTIAL_SUFFIX}")
    try:
        yield partial_path
        with partial_path.open("r+b") as file:
            os.fsync(file.fileno())
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def copy_atomically(source: Path, target: Path) -> None:
    """Replace `target` with a copy of the file `source`, creating its parent directories."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(target) as partial_path:
        shutil.copyfile(source, partial_path)
        status = source.stat()  # not copystat, which would copy a read-only mode
        os.utime(partial_path, ns=(status.st_atime_ns, status.st_mtime_ns))


def compute_checksum(arrays: Mapping[str, NDArray[Any]]) -> int:
    """Return the CRC-32 of the data of `arrays`, in key order."""
    crc = 0
    for key in sorted(arrays):
        crc = zlib.crc32(np.ascontiguousarray(arrays[key]).data, crc)
    return crc
