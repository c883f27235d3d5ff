"""Serialization of a CTranslate2 model. The library's writer imports PyTorch, which is slow."""

import json
import struct
from collections.abc import Sequence

from fewglot.storage.directory import NamedArrays
from fewglot.text.special_tokens import BOS, EOS, PAD

_BINARY_VERSION, _SPEC_REVISION = 6, 7
_DATA_TYPES = "float32", "int8", "int16"


def build_model_files(
    variables: NamedArrays,
    source_tokens: Sequence[str],
    target_tokens: Sequence[str],
    add_source_eos: bool = True,
) -> dict[str, bytes]:
    """Return the files, by name, of a model with the weights `variables`.

    `source_tokens` and `target_tokens` are its vocabularies. With `add_source_eos`, CTranslate2
    appends EOS to each source.
    """
    config = {
        "unk_token": target_tokens[PAD],
        "bos_token": target_tokens[BOS],
        "decoder_start_token": target_tokens[BOS],
        "eos_token": target_tokens[EOS],
        "add_source_bos": False,
        "add_source_eos": add_source_eos,
    }
    documents = {
        "config": config,
        "source_vocabulary": source_tokens,
        "target_vocabulary": target_tokens,
    }
    files = {f"{name}.json": json.dumps(value).encode() for name, value in documents.items()}
    return files | {"model.bin": _serialize_variables(variables)}


def _serialize_variables(variables: NamedArrays) -> bytes:
    parts = [struct.pack("=I", _BINARY_VERSION), _serialize_string("TransformerSpec")]
    parts.append(struct.pack("=II", _SPEC_REVISION, len(variables)))
    for name, array in variables.items():
        header = array.ndim, *array.shape, _DATA_TYPES.index(array.dtype.name), array.nbytes
        parts += [
            _serialize_string(name),
            struct.pack(f"=B{array.ndim}IBI", *header),
            array.tobytes(),
        ]
    return b"".join([*parts, struct.pack("=I", 0)])  # the number of aliases


def _serialize_string(text: str) -> bytes:
    return struct.pack("=H", len(text) + 1) + text.encode() + b"\0"
