"""The input of a reader, and byte-level access to it."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

from fewglot.errors import UserError
from fewglot.formats.decoding import Encodings
from fewglot.formats.text import COMPRESSION_OPENERS, open_binary, read_raw_lines


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    """The name for messages. It differs from `path` for a spooled pipe."""
    encoding: Encodings = "utf-8"
    column_names: tuple[str, ...] = ()
    """The requested columns. They help to locate the sheet and the header row of a table."""

    @contextmanager
    def open_bytes(self) -> Iterator[BufferedIOBase]:
        """Open the decompressed content. I/O errors are raised as `UserError`."""
        try:
            with open_binary(self.path) as stream:
                yield stream
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise UserError(f"{self.name}: cannot be read ({error}).") from error

    def read_lines(self) -> Iterator[str]:
        """Return the decoded lines, with their line terminators."""
        return read_raw_lines(self.path, self.encoding)


def strip_compression(path: Path) -> Path:
    """Return `path` without a final `.gz`, `.bz2` or `.xz`."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_OPENERS else path


def get_extension(path: Path) -> str:
    """Return the lower-case extension that names the format: `.tmx` for `a.TMX.gz`."""
    return strip_compression(path).suffix.lower()
