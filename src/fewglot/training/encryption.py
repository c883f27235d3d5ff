"""Encryption of checkpoint state that would otherwise reveal sentences of the corpus.

The key is derived from the corpus, which a resumed run has and the model's recipient does not.
"""

import hashlib
import hmac
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from fewglot.data.arrays import IntArray

_TAG_BYTES = 32


def derive_key(token_ids: Iterable[IntArray]) -> bytes:
    """Return a key from each corpus's `token_ids`. No saved digest reveals it."""
    digest = hashlib.blake2b(person=b"checkpoint key")
    for ids in token_ids:
        digest.update(np.ascontiguousarray(ids).data)
    return digest.digest()


def encrypt_bytes(plaintext: bytes, key: bytes) -> Tensor:
    """Return (32 + len(plaintext),) uint8: an HMAC, which is also the nonce, and the ciphertext."""
    tag = hmac.digest(key, plaintext, "sha256")
    return torch.tensor(np.frombuffer(tag + _apply_keystream(plaintext, key, tag), np.uint8))


def decrypt_bytes(encrypted: Tensor, key: bytes) -> bytes | None:
    """Return the plaintext of `encrypt_bytes`, or None if `key` is not the one that it used."""
    content = encrypted.numpy().tobytes()
    tag = content[:_TAG_BYTES]
    plaintext = _apply_keystream(content[_TAG_BYTES:], key, tag)
    return plaintext if hmac.digest(key, plaintext, "sha256") == tag else None


def _apply_keystream(content: bytes, key: bytes, nonce: bytes) -> bytes:
    keystream = hashlib.shake_256(key + nonce).digest(len(content))
    return (np.frombuffer(content, np.uint8) ^ np.frombuffer(keystream, np.uint8)).tobytes()
