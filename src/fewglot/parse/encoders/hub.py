"""Finding an encoder's files in the Hugging Face cache, or downloading them from the hub."""

import json
import logging
import sys
from functools import partial
from pathlib import Path
from typing import Any

lazy from huggingface_hub import (
    constants,
    get_cached_repo_tree,
    scan_cache_dir,
    snapshot_download,
    try_to_load_from_cache,
)
lazy from huggingface_hub.errors import (
    CachedRepoTreeNotFoundError,
    CacheNotFound,
    GatedRepoError,
    HFValidationError,
    LocalEntryNotFoundError,
)
lazy from huggingface_hub.utils.tqdm import tqdm

from fewglot.errors import UserError, format_option
from fewglot.storage.directory import ENCODER_PATTERNS

log = logging.getLogger(__name__)

# The hub's patterns also match in subdirectories, which hold exports for other runtimes.
_FILE_FILTER: dict[str, Any] = {
    "allow_patterns": list(ENCODER_PATTERNS),
    "ignore_patterns": ["*/*"],
}
_PICKLE_SUFFIXES = ".bin", ".ckpt", ".pt", ".pth"
_VOCABULARY_FILE_SETS = ["tokenizer.json"], ["vocab.txt"], ["vocab.json", "merges.txt"]


def fetch_snapshot(name: str, revision: str | None) -> Path:
    """Return the cache directory of the hub model `name`. Its name is the commit hash.

    A complete cached snapshot is used without any request. `revision` is a commit hash, or None
    for the cached revision, which is the hub's latest on first use.
    """
    if snapshot := _find_cached_snapshot(name, revision):
        return snapshot
    snapshot = _download_snapshot(name, revision)
    if not _has_safetensors(snapshot):
        hub_file_names = _list_hub_files(name, snapshot)
        _reject_pickles(name, hub_file_names or [path.name for path in snapshot.iterdir()])
        if hub_file_names:
            raise UserError(
                f"The hub model {name} has no model.safetensors. Give an encoder like BERT, with "
                "weights in safetensors.",
                code="missing_weights",
                parameter="encoder",
            )
    if not _has_required_files(snapshot) and not _list_hub_files(name, snapshot):
        raise UserError(
            f"The download of the encoder {name} is incomplete, and the Hugging Face hub is "
            "unreachable. Check the connection and repeat the command.",
            code="incomplete_download",
            parameter="encoder",
        )
    return snapshot


def check_weight_format(directory: Path) -> None:
    """Raise `UserError` if the only weights in `directory` are pickles."""
    if not _has_safetensors(directory):
        _reject_pickles(str(directory), [path.name for path in directory.iterdir()])


def _reject_pickles(name: str, file_names: list[str]) -> None:
    if any(
        file_name.startswith("model") and ".safetensors" in file_name for file_name in file_names
    ):
        return  # a shard is missing, which is a different error
    pickles = [file_name for file_name in file_names if file_name.endswith(_PICKLE_SUFFIXES)]
    if pickles:
        raise UserError(
            f"The encoder {name} has its weights only in {min(pickles)}. That is a pickle, which "
            "can run code when it is loaded, so fewglot never reads it. Choose an encoder with "
            "model.safetensors or, if you trust this one, convert it and give "
            f"{format_option('encoder', 'converted')}: "
            f'python -c "import transformers as t; [c.from_pretrained({name!r})'
            ".save_pretrained('converted') for c in (t.AutoModel, t.AutoTokenizer)]\"",
            code="pickled_weights",
            parameter="encoder",
        )


def _find_cached_snapshot(name: str, revision: str | None) -> Path | None:
    try:
        snapshot = Path(
            snapshot_download(name, revision=revision, local_files_only=True, **_FILE_FILTER)
        )
    except HFValidationError:
        return None
    except LocalEntryNotFoundError:  # also if the cached file listing names a missing file
        commit_hash = None if revision else _find_pinned_revision(name)
        return _find_cached_snapshot(name, commit_hash) if commit_hash else None
    if _list_hub_files(name, snapshot):
        is_complete = _has_safetensors(snapshot)
    else:
        # Without tokenizer_config.json, a cased tokenizer would silently lower-case its input.
        is_complete = _has_required_files(snapshot) and _has_tokenizer_config(name, snapshot)
    return snapshot if is_complete else None


def _find_pinned_revision(name: str) -> str | None:
    """A saved parser downloads its encoder by commit hash, which leaves no `main` reference."""
    try:
        repositories = scan_cache_dir(constants.HF_HUB_CACHE).repos
    except CacheNotFound, OSError:
        return None
    revisions = [
        (revision.last_modified, revision.commit_hash)
        for repository in repositories
        if repository.repo_id == name and "main" not in repository.refs
        for revision in repository.revisions
        if not revision.refs
    ]
    return max(revisions)[1] if revisions else None


def _list_hub_files(name: str, snapshot: Path) -> list[str]:
    """Read the cached file listing. It is empty in caches of older huggingface-hub releases."""
    try:
        return [file.path for file in get_cached_repo_tree(name, revision=snapshot.name)]
    except CachedRepoTreeNotFoundError:
        return []


def _has_required_files(snapshot: Path) -> bool:
    has_vocabulary = any(
        all((snapshot / file_name).is_file() for file_name in file_names)
        for file_names in _VOCABULARY_FILE_SETS
    )
    return has_vocabulary and (snapshot / "config.json").is_file() and _has_safetensors(snapshot)


def _has_tokenizer_config(name: str, snapshot: Path) -> bool:
    """Return True also if the cache records that the hub has no such file."""
    return try_to_load_from_cache(name, "tokenizer_config.json", revision=snapshot.name) is not None


def _has_safetensors(directory: Path) -> bool:
    if (directory / "model.safetensors").is_file():
        return True
    try:
        index = json.loads((directory / "model.safetensors.index.json").read_bytes())
        return all((directory / shard).is_file() for shard in set(index["weight_map"].values()))
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return False


def _download_snapshot(name: str, revision: str | None) -> Path:
    log.info(f"Downloading {name} from the Hugging Face hub")
    progress_bar: Any = partial(tqdm, disable=not sys.stderr.isatty())
    try:
        return Path(
            snapshot_download(name, revision=revision, tqdm_class=progress_bar, **_FILE_FILTER)
        )
    except Exception as error:  # a failed download raises the errors of its HTTP client
        if isinstance(error, GatedRepoError) or isinstance(error.__cause__, GatedRepoError):
            raise UserError(
                f"The encoder {name} is gated: its authors require you to accept their terms. "
                f"Request access at https://huggingface.co/{name}, then run `hf auth login` or set "
                "HF_TOKEN, and repeat the command.",
                code="gated_encoder",
                parameter="encoder",
            ) from error
        cause = " ".join(str(error).split())[:160]
        raise UserError(
            f"The encoder {name} is not a directory, and downloading it from the Hugging Face hub "
            f"failed ({cause}). Check the name and the connection. A private model needs `hf auth "
            "login`.",
            code="download_failed",
            parameter="encoder",
        ) from error
