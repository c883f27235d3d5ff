"""Which files of a directory belong to the fewglot model in it. All others are the user's."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fewglot.errors import UserError, format_option
from fewglot.storage.directory import (
    ALIGNERS_FILE,
    ALIGNMENT_DIRECTORY,
    CHECKPOINT_FILE,
    CONFIG_FILE,
    CONTEXTS_FILE,
    ENCODER_DIRECTORY,
    ENCODER_PATTERNS,
    ENTRIES_FILE,
    FINETUNING_CONFIG_FILE,
    LEXICON_FILE,
    LOSSES_FILE,
    METADATA_FILE,
    METRICS_FILE,
    ORTHOGRAPHY_FILE,
    PAIR_FINGERPRINTS_FILE,
    PHRASES_FILE,
    REPORT_FILE,
    REVIEW_FILE,
    SEED_ENTRIES_FILE,
    TERMS_FILE,
    TRIAL_DIRECTORY,
    VECTORS_CHECKPOINT_FILE,
    VOCABULARIES_FILE,
    WEIGHTS_FILE,
    WORD_VECTORS_FILE,
    ModelDirectory,
)
from fewglot.storage.metadata import FIRST_FORMAT_WITH_ORTHOGRAPHY, ModelMetadata

CORE_FILES = METADATA_FILE, CONFIG_FILE, VOCABULARIES_FILE, WEIGHTS_FILE
_TRAINING_LOOP_FILES = CHECKPOINT_FILE, WEIGHTS_FILE, METRICS_FILE, LOSSES_FILE
_ALIGNMENT_FILES = {
    "pairs": (TERMS_FILE, ENTRIES_FILE, ALIGNERS_FILE, CONTEXTS_FILE),
    "seed_entries": (SEED_ENTRIES_FILE,),
    "decisions": (REVIEW_FILE,),
}
"""The optional files of an alignment, by the key of its metadata's `data` that implies them."""
_FIRST_FORMAT_WITH_REPORT = 4


def list_model_entries(
    metadata: ModelMetadata, config: dict[str, Any], encoder_kind: str | None
) -> set[str]:
    """Return the names of the files and subdirectories that a run may write.

    `config` is the content of its config.json. `encoder_kind` is a parser's, and otherwise None.
    """
    names = {*CORE_FILES, REPORT_FILE}
    if metadata.kind != "alignment" or config.get("method") == "adversarial":
        names.update(_TRAINING_LOOP_FILES)
    if metadata.kind == "alignment":
        names.add(VECTORS_CHECKPOINT_FILE)
        names.update(*(files for key, files in _ALIGNMENT_FILES.items() if metadata.has_data(key)))
    elif metadata.kind == "parser":
        names.update([TRIAL_DIRECTORY, WORD_VECTORS_FILE])
        if encoder_kind == "folder":
            names.add(ENCODER_DIRECTORY)
    elif metadata.fine_tuned:
        names.update([PAIR_FINGERPRINTS_FILE, FINETUNING_CONFIG_FILE])
        names.update(metadata.list_previous_weight_files())
    else:
        has_recipe = config.get("alignment", "auto") != "auto" and metadata.given_alignment is None
        names.update([PAIR_FINGERPRINTS_FILE, *[ALIGNMENT_DIRECTORY] * has_recipe])
    if metadata.kind == "translator" and metadata.format_version >= FIRST_FORMAT_WITH_ORTHOGRAPHY:
        names.add(LEXICON_FILE)
    if metadata.kind == "translator" and config.get("phrases", "never") != "never":
        names.add(PHRASES_FILE)
    if metadata.format_version >= FIRST_FORMAT_WITH_ORTHOGRAPHY:
        names.add(ORTHOGRAPHY_FILE)
    if metadata.format_version < _FIRST_FORMAT_WITH_REPORT:
        names -= {REPORT_FILE, LOSSES_FILE}
    return names


def list_owned_entries(path: Path) -> set[str]:
    """Return `list_model_entries` for the model in `path`: none if it has no valid meta.json."""
    directory = ModelDirectory(path)
    try:
        metadata = directory.read_metadata()
    except UserError:
        return set()
    vocabularies = _read_object(directory, VOCABULARIES_FILE) if metadata.kind == "parser" else {}
    encoder_kind = vocabularies.get("encoder", {}).get("kind")
    return list_model_entries(metadata, _read_object(directory, CONFIG_FILE), encoder_kind)


def list_owned_files(path: Path) -> set[Path]:
    """Return the existing files of the model in `path`, relative to it."""
    files: set[Path] = set()
    for name in list_owned_entries(path):
        files.update(_expand_entry(path, name))
    return {file for file in files if (path / file).is_file()}


def check_no_collision(path: Path, new_entries: Iterable[str]) -> None:
    """Raise a UserError if writing `new_entries` in `path` would replace a file of the user's."""
    foreign_names = set(new_entries) - list_owned_entries(path)
    if collisions := sorted(
        name for name in foreign_names if (path / name).exists(follow_symlinks=False)
    ):
        raise UserError(
            f"{path} contains {', '.join(collisions)}, which no fewglot model there accounts for, "
            "and the new model needs the same names. Move them, or give another directory with "
            f"{format_option('output')}.",
            code="output_collision",
            parameter="output",
        )


def _expand_entry(path: Path, name: str) -> Iterable[Path]:
    if name == ALIGNMENT_DIRECTORY:
        return (name / file for file in list_owned_files(path / name))
    if name == TRIAL_DIRECTORY:
        return (Path(name, file) for file in _TRAINING_LOOP_FILES)
    if name == ENCODER_DIRECTORY:
        return (
            Path(name, file.name) for glob in ENCODER_PATTERNS for file in (path / name).glob(glob)
        )
    return [Path(name)]


def _read_object(directory: ModelDirectory, name: str) -> dict[str, Any]:
    """Return the JSON object in the file `name`, or an empty one if it is missing or damaged."""
    try:
        return directory.read_json(name, dict[str, Any])
    except UserError:
        return {}
