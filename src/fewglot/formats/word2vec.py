"""Word embeddings in word2vec's text format (.vec): a word and its vector on each line."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from tempfile import TemporaryFile

import numpy as np
import regex

from fewglot.config import FilePath
from fewglot.data.arrays import FloatArray
from fewglot.data.vectors import WordVectors
from fewglot.data.vocabulary import Vocabulary
from fewglot.errors import UserError
from fewglot.formats.text import log_skipped_rows, write_lines
from fewglot.text.privacy import is_private
from fewglot.text.tokenization import normalize_line

log = logging.getLogger(__name__)

SAMPLE_LINE_COUNT = 20
_HEADER = regex.compile(r"(\d+) (\d+)")
_NUMBER = regex.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)", regex.I | regex.A)

type VectorRow = tuple[str, FloatArray]


def looks_like_vectors(first_lines: Sequence[str]) -> bool:
    """Return whether most of `first_lines` are a word or phrase followed by numbers."""
    rows = [fields for line in first_lines if (fields := line.split())]
    numeric = [_count_dimensions(fields) >= max(2, len(fields) / 2) for fields in rows]
    return sum(numeric) > len(rows) / 2 or (any(numeric) and _parse_header(first_lines) is not None)


def read_vectors(lines: Iterable[str], file: FilePath, max_words: int) -> WordVectors:
    """Return the first `max_words` usable rows of the raw `lines` of `file`, with counts of 0."""
    words, matrix = [], bytearray()
    for word, vector in read_vector_rows(lines, file, max_words):
        words.append(word)
        matrix += vector.data
    vocabulary = Vocabulary(words, [0] * len(words))
    return WordVectors(vocabulary, np.frombuffer(matrix, np.float32).reshape(len(words), -1))


def read_vector_rows(
    lines: Iterable[str], file: FilePath, max_words: int | None = None
) -> Iterator[VectorRow]:
    """Yield up to `max_words` distinct words of `lines` with their vectors. Log skipped rows."""
    numbered_lines = (
        (line_number, line)
        for line_number, line in enumerate(lines, 1)
        if normalize_line(line[:99])
    )
    sample = list(islice(numbered_lines, SAMPLE_LINE_COUNT))
    header = _parse_header([line for _, line in sample])
    sample = sample[bool(header) :]
    dimensions = _infer_dimensions(sample, header, file)
    seen_words: set[str] = set()
    skipped: dict[str, list[int]] = {}
    for line_number, line in chain(sample, numbered_lines):
        if len(seen_words) == max_words:
            log.info(f"{file}: only the first {max_words:,} words are used (max_words).")
            header = None
            break
        word, vector = _parse_row(line, dimensions, file, line_number)
        if word and word not in seen_words and vector.any():
            seen_words.add(word)
            yield word, vector
        else:
            reason = (
                "a repeated word"
                if word in seen_words
                else "only zeros"
                if word
                else "a blank word"
            )
            skipped.setdefault(f"with {reason}", []).append(line_number)
    log_skipped_rows(file, skipped)
    if not seen_words:
        raise UserError("the file holds no usable vector.", code="no_vectors", path=file)
    if header and (row_count := len(seen_words) + sum(map(len, skipped.values()))) != header[0]:
        log.warning(f"{file}: the header declares {header[0]:,} rows, but there are {row_count:,}.")


def write_vectors(file: FilePath, rows: Iterable[VectorRow]) -> None:
    """Write `rows` to `file`, omitting private words.

    A space inside a word becomes U+00A0, which other readers do not treat as a delimiter.
    """
    row_count = dimensions = private_count = 0
    try:
        # Buffer the rows in a temporary file, since the header needs their count.
        with TemporaryFile("w+", encoding="utf-8", newline="\n") as body:
            for word, vector in rows:
                if is_private(word):
                    private_count += 1
                    continue
                row_count, dimensions = row_count + 1, len(vector)
                numbers = " %.6g" * dimensions % tuple(vector.tolist())
                body.write(word.replace(" ", "\u00a0") + numbers + "\n")
            body.seek(0)
            write_lines(file, chain([f"{row_count} {dimensions}\n"], body))
    except OSError as error:
        raise UserError(
            f"{file} cannot be written ({error.strerror}).", code="write_failed"
        ) from error
    if private_count:
        log.info(f"{file}: omitted {private_count:,} addresses, identifiers and overlong words.")


def _parse_header(lines: Sequence[str]) -> tuple[int, int] | None:
    """Return (row count, dimensions) if the first non-blank line of `lines` is a header."""
    match = _HEADER.fullmatch(next(filter(None, map(normalize_line, lines)), ""))
    return (int(match[1]), int(match[2])) if match else None


def _count_dimensions(fields: Sequence[str]) -> int:
    return len(list(takewhile(_NUMBER.fullmatch, fields[:0:-1])))


def _infer_dimensions(
    sample: Sequence[tuple[int, str]], header: tuple[int, int] | None, file: FilePath
) -> int:
    size_counts = Counter(_count_dimensions(line.split()) for _, line in sample)
    modal_size = max(size_counts, key=lambda size: (size_counts[size], size), default=0)
    if header and header[1] > 0 and size_counts[header[1]]:
        return header[1]
    if not modal_size:
        raise UserError(
            "the file holds no vectors. Each line should be a word and its numbers, "
            "with spaces between them and decimal points.",
            code="no_vectors",
            path=file,
        )
    if header:
        raise UserError(
            f"the header declares {header[1]} dimensions, but the rows have {modal_size}. "
            "Correct or delete the header.",
            code="dimension_mismatch",
            path=file,
        )
    return modal_size


def _parse_row(line: str, dimensions: int, file: FilePath, line_number: int) -> VectorRow:
    fields = line.split()
    # `split` drops a word that consists of a no-break space.
    if len(fields) < dimensions + (not line[0].isspace()):
        raise UserError(
            f"the row has {len(fields) - 1} of {dimensions} numbers. "
            "The file is truncated or damaged: download it again, or delete the line.",
            code="invalid_vector_row",
            path=file,
            line=line_number,
        )
    if sum(map(bool, map(_NUMBER.fullmatch, fields[1:-dimensions]))) > 1:
        raise UserError(
            f"the row has over {dimensions} numbers. Correct or delete it.",
            code="invalid_vector_row",
            path=file,
            line=line_number,
        )
    try:
        with np.errstate(over="ignore"):
            vector = np.array(fields[-dimensions:], np.float32)
    except ValueError as error:
        raise UserError(
            f"{error}. Correct or delete the line.",
            code="invalid_vector_row",
            path=file,
            line=line_number,
        ) from error
    if not np.isfinite(vector).all():
        raise UserError(
            "the vector holds NaN or infinity. Delete the line.",
            code="non_finite_vector",
            path=file,
            line=line_number,
        )
    return normalize_line(" ".join(fields[:-dimensions])), vector
