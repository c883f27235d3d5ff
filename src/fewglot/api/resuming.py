"""Whether a saved run can be resumed with the present command."""

from fewglot.api.output_directory import STAGING_DIRECTORY
from fewglot.config import Settings, flatten_dict
from fewglot.errors import UserError, format_option
from fewglot.storage.directory import CHECKPOINT_FILE, TRIAL_DIRECTORY, WEIGHTS_FILE, ModelDirectory
from fewglot.storage.metadata import ModelKind, ModelMetadata

_OLDEST_RESUMABLE_FORMAT = 2
_CHANGEABLE_SETTINGS = {"training.accumulation"}
_MAX_LISTED_CHANGES = 4


def has_checkpoint(directory: ModelDirectory) -> bool:
    """Return False for a run that stopped before it saved any weights, which can start again."""
    if directory.has_file(CHECKPOINT_FILE):
        directory.read_arrays(CHECKPOINT_FILE)  # fails on damage, before anything is written
        return True
    if directory.has_file(WEIGHTS_FILE):
        raise UserError(
            f"{directory.path} holds a model but no {CHECKPOINT_FILE}, so it cannot be resumed. "
            f"Train into another directory, or replace it with {format_option('overwrite', True)}.",
            code="not_resumable",
            parameter="resume",
        )
    return directory.has_file(f"{TRIAL_DIRECTORY}/{CHECKPOINT_FILE}")


def check_same_command(directory: ModelDirectory, kind: ModelKind, is_fine_tuning: bool) -> None:
    """Raise a UserError unless the run in `directory` is of this command and a resumable format."""
    metadata = directory.read_metadata()
    if metadata.format_version < _OLDEST_RESUMABLE_FORMAT:
        raise UserError(
            f"{directory.path} is from an earlier fewglot. Its model opens, but its run cannot be "
            "resumed. Finish it with that version, or train into another directory.",
            code="not_resumable",
            parameter="resume",
        )
    if (metadata.kind, bool(metadata.fine_tuned)) != (kind, is_fine_tuning):
        raise _build_resume_error(directory, "it holds the run of another command")


def check_same_run(
    directory: ModelDirectory, metadata: ModelMetadata, settings: Settings, name: str
) -> None:
    """Raise a UserError if `metadata` or `settings` (file `name`) differ from the saved ones."""
    saved = _flatten_run(directory.read_metadata(), directory.read_json(name, type(settings)))
    current = _flatten_run(metadata, settings)
    changes = [
        _describe_change(key, saved.get(key), current.get(key))
        for key in saved | current
        if saved.get(key) != current.get(key) and key not in _CHANGEABLE_SETTINGS
    ]
    if changes:
        raise _build_resume_error(directory, "; ".join(changes[:_MAX_LISTED_CHANGES]))


def _flatten_run(metadata: ModelMetadata, settings: Settings) -> dict[str, object]:
    fields = metadata.model_dump(exclude={"verdict", "format_version"})
    return flatten_dict(fields) | flatten_dict(settings.model_dump(mode="json"))


def _describe_change(key: str, saved: object, current: object) -> str:
    if key.endswith(("digest", "crc")):
        return f"the content of {key.rpartition('.')[0]} has changed"
    if key in ("given_alignment", "started_from"):
        return "the model that it started from has been replaced"
    return f"{key} was {saved} and is now {current}"


def _build_resume_error(directory: ModelDirectory, cause: str) -> UserError:
    remedy = "Repeat the first command on the same files, or train into another directory."
    if directory.path.name == STAGING_DIRECTORY:
        remedy += " It is an unfinished replacement: delete it to resume the model beside it."
    return UserError(
        f"{directory.path} cannot be resumed: {cause}. {remedy}",
        code="resume_mismatch",
        parameter="resume",
    )
