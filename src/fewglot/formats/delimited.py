"""Tables in text files: `.tsv`, `.csv`, and a `.txt` that a spreadsheet program saved."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from fewglot.data.documents import Document, Unit
from fewglot.errors import UserError
from fewglot.formats.sources import Source, get_extension
from fewglot.formats.tables import Row, Table, build_document
from fewglot.formats.text import write_lines
from fewglot.text.tokenization import normalize_unit_text

ID_LABEL = "id"
_SAMPLE_LINES = 200
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\r?\n')
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"\t]|"")*+)"(?![^\t\r\n])')
_CSV_CONSISTENCY = 0.5
_OTHER_CONSISTENCY = 0.9
"""The fraction of rows that must have equal width for a delimiter that the extension lacks."""


class Dialect(NamedTuple):
    delimiter: str | None
    """None for a file of one column."""
    is_quoted: bool
    """Whether a quotation mark is CSV quoting, not text."""


def read_delimited(source: Source) -> Document:
    """Read one unit for each row. The delimiter is the one that gives rows of equal width."""
    dialect, rows = read_rows(source)
    return build_document(source.name, [build_table(rows, dialect, source)])


def read_rows(source: Source) -> tuple[Dialect, list[Row]]:
    """Return the dialect of `source` and all of its rows, title rows and empty rows included."""
    lines = list(source.read_lines())
    delimiter: str | None
    if lines and (declaration := _SEPARATOR_LINE.match(lines[0])):
        delimiter, lines[0] = declaration[1], "\n"
    else:
        delimiter = _find_delimiter(lines, get_extension(source.path))
    is_quoted = _is_quoted(lines) if delimiter in (None, "\t") else delimiter != " "
    dialect = Dialect(delimiter, is_quoted)
    return dialect, list(_split_rows(lines, dialect, source))


def build_table(rows: list[Row], dialect: Dialect, source: Source) -> Table:
    """Locate the header in the `rows` of `source`, and refuse a row that is wider."""
    table = Table.from_rows(rows, source.column_names)
    for row in table.rows:
        if table.header and any(row.cells[len(table.header) :]):
            raise UserError(
                "the row has more cells than the header. Label "
                "every column, and check for a cell that contains the delimiter "
                f"{dialect.delimiter!r}.",
                code="ragged_row",
                path=source.name,
                line=row.number,
            )
    return table


def write_tsv(path: Path, languages: Sequence[str], units: Iterable[Unit]) -> None:
    """Write a header, then the id and the text in each of `languages` for each unit, unquoted."""
    rows = ([unit.id, *(unit.texts.get(name, "") for name in languages)] for unit in units)
    write_lines(path, ("\t".join(row) + "\n" for row in chain([[ID_LABEL, *languages]], rows)))


def _find_delimiter(all_lines: Sequence[str], extension: str) -> str | None:
    sample = islice(filter(str.strip, all_lines), _SAMPLE_LINES)
    lines = [line.replace("\r", " ") for line in sample]
    if extension != ".csv" and 3 * sum("\t" in line.strip() for line in lines) >= len(lines):
        return "\t"
    candidates = []
    for delimiter in "\t;,|" if extension in (".csv", ".tsv") else "\t;,| ":
        try:
            rows = csv.reader(map(str.strip, lines), delimiter=delimiter, skipinitialspace=True)
            if delimiter == "\t":
                rows = csv.reader(lines, delimiter=delimiter)
            widths = [len(row) for row in rows]
        except csv.Error:
            continue
        title_count = next((i for i, width in enumerate(widths[:10]) if width > 1), 0)
        widths = widths[title_count:] if 2 * title_count < len(widths) else widths
        width, count = max(Counter(widths).items(), key=lambda item: item[::-1], default=(0, 0))
        minimum = _CSV_CONSISTENCY if extension == ".csv" else _OTHER_CONSISTENCY
        if (width == 2 if delimiter == " " else width > 1) and count >= minimum * len(widths):
            candidates.append((count / len(widths), delimiter != " ", width, delimiter))
    if candidates:
        return max(candidates, key=lambda candidate: candidate[:3])[3]
    return "\t" if any("\t" in line.strip() for line in lines) else None


def _split_rows(lines: Sequence[str], dialect: Dialect, source: Source) -> Iterator[Row]:
    delimiter, is_quoted = dialect
    if delimiter is None:
        if not is_quoted:
            yield from (
                Row(number, [normalize_unit_text(line)])
                for number, line in enumerate(lines, start=1)
            )
            return
        delimiter = "\t"
    elif not is_quoted:
        for number, line in enumerate(lines, start=1):
            cells = line.split(None if delimiter == " " else delimiter)
            is_ambiguous = delimiter == " " and len(cells) > 2  # where does the phrase end?
            yield Row(
                number,
                [normalize_unit_text(line)]
                if is_ambiguous
                else list(map(normalize_unit_text, cells)),
            )
        return
    reader = csv.reader(
        (line.rstrip(" \r\n").replace("\r", " ") + "\n" for line in lines),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    number = 1
    try:
        for cells in reader:
            yield Row(number, list(map(normalize_unit_text, cells)))
            number = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"invalid CSV ({error}). Check that each quoted cell is "
            'closed, and that a quote inside it is doubled ("").',
            code="invalid_csv",
            path=source.name,
            line=number,
        ) from error


def _is_quoted(lines: Sequence[str]) -> bool:
    """Return whether the quotes of a tab-separated file are CSV quoting, not part of the text."""
    if not any('"' in line for line in lines):
        return False
    content = "".join(lines)
    remainder = _QUOTED_CELL.sub("", content)
    if '"' in remainder:
        return False
    cells = _QUOTED_CELL.findall(content)
    return (
        any('""' in cell or "\n" in cell for cell in cells)
        or not any(map(str.isalpha, remainder))
        # Excel also quotes each cell that contains a comma.
        or ("," not in remainder and all("," in cell and cell[-1].isalnum() for cell in cells))
    )
