"""Temporary-file storage for text, so that memory use does not grow with the corpus size."""

import json
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from fewglot.data.ragged import RaggedIds
from fewglot.errors import UserError

_PAIRS_PER_CHUNK = 2_000


class SentenceSpool:
    """Token ids in a temporary file: appended by chunk, then read repeatedly and thread-safely."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._offsets: list[int] = []
        self.sentence_count = self.token_count = 0

    def append_chunk(self, chunk: RaggedIds) -> None:
        """Write the sentences of `chunk` to the end of the file."""
        self._offsets.append(self._file.tell())
        with _handle_spool_errors():
            np.save(self._file, chunk.ids)
            np.save(self._file, chunk.lengths)
        self.sentence_count += len(chunk)
        self.token_count += len(chunk.ids)

    def __iter__(self) -> Iterator[RaggedIds]:
        for offset in self._offsets:
            with self._lock:
                self._file.seek(offset)
                chunk = RaggedIds(np.load(self._file), np.load(self._file))
            yield chunk


class PairSpool(Sequence[tuple[str, str]]):
    """A sequence of line pairs in a temporary file, with one chunk cached in memory."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: list[int] = []
        self._pair_count, self._cached_chunk = 0, (-1, list[tuple[str, str]]())
        remaining = iter(pairs)
        while chunk := list(islice(remaining, _PAIRS_PER_CHUNK)):
            self._offsets.append(self._file.tell())
            with _handle_spool_errors():
                self._file.write(json.dumps(chunk, ensure_ascii=False).encode() + b"\n")
                self._file.flush()
            self._pair_count += len(chunk)

    def __len__(self) -> int:
        return self._pair_count

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return (pair for index in range(len(self._offsets)) for pair in self._load_chunk(index))

    def __getitem__(self, key: Any) -> Any:
        rows = range(self._pair_count)[key]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return self._load_chunk(rows // _PAIRS_PER_CHUNK)[rows % _PAIRS_PER_CHUNK]

    def _load_chunk(self, index: int) -> list[tuple[str, str]]:
        if self._cached_chunk[0] != index:
            self._file.seek(self._offsets[index])
            self._cached_chunk = index, list(map(tuple, json.loads(self._file.readline())))
        return self._cached_chunk[1]


def build_memory_map(chunks: Iterable[RaggedIds]) -> RaggedIds:
    """Concatenate `chunks` for random access, with the ids in a memory-mapped temporary file."""
    lengths = []
    with _handle_spool_errors(), tempfile.TemporaryFile() as file:
        for chunk in chunks:
            file.write(chunk.ids.astype(np.int32, copy=False).data)
            lengths.append(chunk.lengths)
        file.write(bytes(4))  # an empty file cannot be mapped
        file.flush()
        return RaggedIds(np.asarray(np.memmap(file, np.int32, "r"))[:-1], np.concatenate(lengths))


@contextmanager
def _handle_spool_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write the text to the temporary directory {tempfile.gettempdir()} ({error}). "
            "Raw text needs 10 bytes per word there, and pairs five times their file size. "
            "Free disk space, or set TMPDIR to another directory.",
            code="temporary_storage_failed",
        ) from error
