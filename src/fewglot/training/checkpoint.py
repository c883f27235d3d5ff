"""Checkpoint serialization: a nested state dict with tensors, in one safetensors file."""

from typing import Any

import torch
from torch import Tensor

from fewglot.storage.directory import CHECKPOINT_FILE, ModelDirectory, NamedArrays

type StateDict = dict[str, Any]


def save_checkpoint(directory: ModelDirectory, state: StateDict) -> None:
    """Write `state`, which holds tensors and JSON values, to the checkpoint of `directory`."""
    arrays: NamedArrays = {}

    def extract_tensors(value: Any) -> Any:
        if isinstance(value, Tensor):
            key = str(len(arrays))
            arrays[key] = value.numpy(force=True)
            return {"tensor": key}
        if isinstance(value, dict):  # as pairs, since JSON would turn integer keys into strings
            return {"items": [[key, extract_tensors(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return [extract_tensors(item) for item in value]
        return value

    directory.write_arrays(CHECKPOINT_FILE, arrays, notes=extract_tensors(state))


def load_checkpoint(directory: ModelDirectory) -> StateDict:
    """Return the state dict saved in `directory`, with tensors on the CPU and tuples as lists."""
    arrays, structure = directory.read_arrays(CHECKPOINT_FILE)

    def restore_tensors(value: Any) -> Any:
        match value:
            case {"tensor": key}:
                return torch.tensor(arrays[key])
            case {"items": items}:
                return {key: restore_tensors(item) for key, item in items}
            case list():
                return [restore_tensors(item) for item in value]
        return value

    state: StateDict = restore_tensors(structure)
    return state
