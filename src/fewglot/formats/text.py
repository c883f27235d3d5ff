"""Reading and writing text files by line, with compression, decoding and validation."""

import bz2
import gzip
import logging
import lzma
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from io import BufferedIOBase
from itertools import zip_longest
from pathlib import Path
from typing import Any

import regex

from fewglot.config import FilePath
from fewglot.data.documents import PlainText
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings, decode_chunks
from fewglot.storage.directory import write_atomically
from fewglot.text.tokenization import normalize_line, normalize_unit_text

log = logging.getLogger(__name__)

MAX_LINE_CHARACTERS = 5_000_000
_MAX_CARRIAGE_RETURNS_PER_LINE = 3
_CHUNK_BYTES = 1 << 16
_INVALID_FILE_NAME_CHARACTER = regex.compile(r'[/\\:*?"<>|%\x00-\x1f\x7f-\x9f]|^\.(?=\.?$)')
COMPRESSION_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def split_lines(text: str) -> list[str]:
    """Split `text` at LF. If it has no interior LF, split it at CR too."""
    stripped = text.strip()
    return regex.split(r"\r\n?|\n" if "\r" in stripped and "\n" not in stripped else r"\n", text)


def get_display_name(file: FilePath | None) -> str:
    """Return the name of `file` in messages. None is standard input."""
    return "standard input" if file is None else str(file)


def read_lines(file: FilePath | None, encoding: Encodings = "utf-8") -> Iterator[str]:
    """Yield the normalized lines of `file`, or of standard input for None. Only LF ends a line."""
    return map(normalize_line, read_raw_lines(file, encoding))


def read_raw_lines(file: FilePath | None, encoding: Encodings = "utf-8") -> Iterator[str]:
    """Yield the lines of `file` without a byte order mark, preserving their whitespace."""
    name = get_display_name(file)
    line_number = 0
    try:
        with open_binary(file) as stream:
            chunks = iter(partial(stream.read1, _CHUNK_BYTES), b"")
            for line_number, line in enumerate(
                _split_chunks(decode_chunks(chunks, file, encoding)), 1
            ):
                _check_line(line, name, line_number)
                yield line.removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line_number += 1 + error.object[: error.start].count(b"\n")
        option = format_option("encoding", {str(file): "cp1252"} if file else "cp1252")
        raise UserError(
            f"this is not {error.encoding.replace('charmap', 'valid')} text. "
            f"Save it as UTF-8, or name its encoding, such as: {option}",
            code="invalid_encoding",
            parameter="encoding",
            path=name,
            line=line_number,
        ) from error
    except FileNotFoundError as error:
        raise UserError(
            "no such file. Check the path.", code="file_not_found", path=name
        ) from error
    except IsADirectoryError as error:
        raise UserError(
            "this is a directory. Name a text file.", code="is_directory", path=name
        ) from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"cannot be read ({error}).", code="unreadable_file", path=name) from error


def zip_parallel_lines(texts: Sequence[PlainText]) -> Iterator[tuple[str, str]]:
    """Yield the line pairs of two `texts`, with their U+200B. Unequal counts raise at the end."""
    line_counts, yielded_count = [0, 0], 0
    sides = (map(normalize_unit_text, text.lines) for text in texts)
    names = [text.name for text in texts]
    for line_number, (source_line, target_line) in enumerate(
        zip_longest(*sides, fillvalue=""), start=1
    ):
        line_counts = [
            line_number if source_line else line_counts[0],
            line_number if target_line else line_counts[1],
        ]
        if source_line or target_line:  # blank lines at the end do not count
            yield from [("", "")] * (line_number - 1 - yielded_count)
            yield source_line, target_line
            yielded_count = line_number
    for file, count in zip(names, line_counts, strict=True):
        if not count:
            raise UserError("the file holds no text.", code="empty_input", path=file)
    if line_counts[0] != line_counts[1]:
        file_counts = zip(names, line_counts, strict=True)
        sizes = ", ".join(f"{file} has {count}" for file, count in file_counts)
        raise UserError(
            f"Parallel files need the same number of lines, but {sizes}.",
            code="line_count_mismatch",
        )


def log_skipped_rows(file: FilePath, skipped: Mapping[str, Sequence[int]]) -> None:
    """Log a warning for each reason in `skipped`, which maps reasons to line numbers in `file`."""
    for reason, line_numbers in skipped.items():
        if line_numbers:
            rows = "1 row" if len(line_numbers) == 1 else f"{len(line_numbers):,} rows"
            log.warning(f"{file}: skipped {rows} {reason}, first on line {line_numbers[0]}.")


def escape_file_name(language: str) -> str:
    """Return `language` with percent-encoding for the characters that are invalid in file names."""
    return _INVALID_FILE_NAME_CHARACTER.sub(
        lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), language
    )


def write_lines(file: FilePath, lines: Iterable[str]) -> None:
    """Write `lines` to `file` atomically, as UTF-8 with LF. The suffix selects the compression."""
    path = Path(file)
    path.parent.mkdir(parents=True, exist_ok=True)
    opener = COMPRESSION_OPENERS.get(path.suffix.lower(), open)
    with (
        write_atomically(path) as partial_path,
        opener(partial_path, "wt", encoding="utf-8", newline="\n") as stream,
    ):
        stream.writelines(lines)


def open_binary(file: FilePath | None) -> BufferedIOBase:
    if file is None:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    stream: BufferedIOBase = COMPRESSION_OPENERS.get(Path(file).suffix.lower(), open)(file, "rb")
    return stream


def _split_chunks(chunks: Iterable[str]) -> Iterator[str]:
    """Yield the lines of `chunks`, with their LF. Stop at one over the length limit."""
    pending = ""
    for chunk in chunks:
        *lines, pending = (pending + chunk).split("\n")
        yield from (line + "\n" for line in lines)
        if len(pending) > MAX_LINE_CHARACTERS:
            break
    if pending:
        yield pending


def _check_line(line: str, name: str, line_number: int) -> None:
    if "\0" in line:
        raise UserError(
            f"the line holds a NUL character, so this is not plain text. "
            "If it is UTF-16 without a byte order mark, add: "
            f"{format_option('encoding', {'FILE': 'utf-16-le'})}",
            code="binary_file",
            path=name,
            line=line_number,
        )
    carriage_return_count = line.strip().count("\r")
    is_whole_file = line_number == 1 and not line.endswith("\n")
    if carriage_return_count > (0 if is_whole_file else _MAX_CARRIAGE_RETURNS_PER_LINE):
        raise UserError(
            "lines end in a carriage return (CR) alone. "
            "Save the file with LF or CRLF line endings.",
            code="invalid_line_ending",
            path=name,
            line=line_number,
        )
    check_line_length(line, name, line_number)


def check_line_length(line: str, name: str, line_number: int) -> None:
    """Raise a UserError if `line`, at `line_number` of the input `name`, is over the limit."""
    if len(line) > MAX_LINE_CHARACTERS:
        raise UserError(
            f"the line is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
            "Put each sentence or paragraph on a line of its own.",
            code="line_too_long",
            path=name,
            line=line_number,
        )
