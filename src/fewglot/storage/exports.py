"""Writing an export so that it replaces only files that an earlier export wrote."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from fewglot.config import FilePath
from fewglot.errors import UserError, format_option
from fewglot.storage.directory import ModelDirectory, find_writable_ancestor, write_atomically

MANIFEST_FILE = ".fewglot-export.json"
"""For each exported file, the SHA-256 digests of the versions that fewglot wrote."""


def write_export(
    output_directory: Path,
    writers: Mapping[Path, Callable[[Path], object]],
    overwrite: bool,
    inputs: Iterable[FilePath] = (),
) -> None:
    """Create each file of `writers`, below `output_directory`, by calling its function.

    No file is replaced before all are complete. With `overwrite`, a file is replaced if it is
    unchanged since an earlier export. None of `inputs` is ever replaced.
    """
    directory = ModelDirectory(output_directory)
    manifest = (
        directory.read_json(MANIFEST_FILE, dict[str, list[str]])
        if directory.has_file(MANIFEST_FILE)
        else {}
    )
    keys = {path: path.relative_to(output_directory).as_posix() for path in writers}
    input_paths = list(inputs)
    for path, key in keys.items():
        check_output_file(path, overwrite, input_paths)
        digests = [_compute_digest(path)] if path.exists() else []
        if digests and digests[0] not in manifest.get(key, ()):
            raise UserError(
                f"{path} is not from an earlier export, or has been edited since, so it is not "
                "replaced. Move or delete it, or choose another directory with "
                f"{format_option('output')}.",
                code="output_collision",
                parameter="output",
            )
        manifest[key] = digests
    with ExitStack() as replacements:
        for path, write in writers.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write(partial_path := replacements.enter_context(write_atomically(path)))
            manifest[keys[path]].append(_compute_digest(partial_path))
        directory.write_json(MANIFEST_FILE, manifest)  # lists both versions, in case of a crash


def check_output_file(file: FilePath, overwrite: bool, inputs: Iterable[FilePath]) -> None:
    """Raise a UserError if `file` is unwritable, among `inputs`, or exists without `overwrite`."""
    path = Path(file)
    find_writable_ancestor(path.parent)
    if path.exists() and not path.is_file():
        raise UserError(
            f"{file} is not a regular file. Give a file name with {format_option('output')}.",
            code="output_not_a_file",
            parameter="output",
        )
    if any(path.resolve() == Path(input_file).resolve() for input_file in inputs):
        raise UserError(
            f"{file} is the input. Choose another name with {format_option('output')}.",
            code="output_is_input",
            parameter="output",
        )
    if path.exists() and not overwrite:
        raise UserError(
            f"{file} exists. Choose another name with {format_option('output')}, "
            f"or replace it with {format_option('overwrite', True)}.",
            code="output_exists",
            parameter="output",
        )


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
