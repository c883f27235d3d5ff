"""Character decoding: UTF-8, the encoding of a byte order mark, or the user's encoding."""

import codecs
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import webencodings

from fewglot.config import FilePath
from fewglot.errors import UserError, format_option
from fewglot.formats.file_arguments import split_column_name

type Encodings = str | Mapping[Any, str]
"""One encoding for all files, or encodings by file, with that of all other files under None."""


def decode_chunks(
    chunks: Iterable[bytes], file: FilePath | None, encodings: Encodings
) -> Iterator[str]:
    """Yield the text of `chunks`, which are the content of `file`, or of standard input for None.

    Raise a UnicodeError for bytes that are invalid in the file's encoding.
    """
    codec = get_codec(file, encodings)
    if not _get_specific_name(file, encodings) and not codec.name.startswith("utf-8"):
        chunks = _reject_utf8(chunks, file, codec)
    text: Iterator[str]
    text, _ = webencodings.iter_decode(chunks, webencodings.Encoding(codec.name, codec), "strict")
    yield from text


def get_codec(file: FilePath | None, encodings: Encodings) -> codecs.CodecInfo:
    """Return the codec that `encodings` give for `file`, if it has no byte order mark."""
    default_name = encodings if isinstance(encodings, str) else encodings.get(None, "utf-8")
    return _find_codec(_get_specific_name(file, encodings) or default_name)


def _get_specific_name(file: FilePath | None, encodings: Encodings) -> str | None:
    by_file = {} if isinstance(encodings, str) else encodings
    by_path = {_resolve_file(key, name): name for key, name in by_file.items() if key is not None}
    return by_path.get(Path(file).resolve()) if file is not None else None


def _resolve_file(file: FilePath, encoding: str) -> Path:
    path, _ = split_column_name(file)
    if not path.exists():
        raise UserError(
            f"{format_option('encoding', {str(file): encoding})}: no such file. "
            "Name an input file, not its language.",
            code="file_not_found",
            parameter="encoding",
        )
    return path.resolve()


def _find_codec(name: str) -> codecs.CodecInfo:
    try:
        "".encode(name)  # unlike codecs.lookup, this rejects non-text codecs
    except LookupError as error:
        raise UserError(
            f"{format_option('encoding', name)}: no such text encoding. Try cp1252.",
            code="unknown_encoding",
            parameter="encoding",
        ) from error
    return codecs.lookup(name)


def _reject_utf8(
    chunks: Iterable[bytes], file: FilePath | None, codec: codecs.CodecInfo
) -> Iterator[bytes]:
    """Yield `chunks`, or raise a UserError if they are UTF-8 that `codec` would misdecode."""
    remaining = iter(chunks)
    for chunk in remaining:
        try:
            text, length = codecs.utf_8_decode(chunk, "strict", False)
        except UnicodeDecodeError:
            text, length = "\0", 0
        if "\0" in text or text.startswith("\ufeff"):
            yield chunk
            break
        if text != chunk[:length].decode(codec.name, "ignore"):
            raise UserError(
                f"{file or 'standard input'} is UTF-8, and {format_option('encoding', codec.name)} "
                "would corrupt it. Name only the files that need another encoding: "
                f"{format_option('encoding', {'FILE': codec.name})}",
                code="encoding_mismatch",
                parameter="encoding",
            )
        yield chunk
    yield from remaining
