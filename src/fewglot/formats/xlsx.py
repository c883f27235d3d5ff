"""Excel workbooks."""

import io
import re
import tempfile
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

lazy import xlsxwriter  # type: ignore[import-untyped]
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fewglot.data.documents import Document, Unit
from fewglot.errors import UserError
from fewglot.formats.delimited import ID_LABEL
from fewglot.formats.sources import Source
from fewglot.formats.tables import Row, Table, build_document
from fewglot.formats.text import COMPRESSION_OPENERS
from fewglot.storage.directory import write_atomically
from fewglot.text.tokenization import normalize_unit_text

MAX_UNPACKED_BYTES = 500_000_000
MAX_CELL_COUNT = 10_000_000
_MAX_ROW_COUNT = 1_048_576
MAX_CELL_CHARACTERS = 32_767
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)[^<>]*+(?<!/)>""")
_STRING_INDEX = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")


def read_xlsx(source: Source) -> Document:
    """Read one unit for each row of the sheets that `read_tables` selects."""
    return build_document(source.name, *read_tables(source))


def read_tables(source: Source) -> tuple[list[Table], list[str]]:
    """Return the sheet that has the requested columns, or else the largest visible sheet.

    Sheets with the same header as that one follow it, unless one is named: `Sheet!Column`.
    Also return a note for each other sheet.
    """
    with source.open_bytes() as stream:
        content = stream.read(MAX_UNPACKED_BYTES + 1)
    try:
        _check_size(content, source.name)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            tables = list(_iterate_tables(workbook, source.column_names))
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(
            f"not a readable Excel workbook ({error}). "
            "Open it in a spreadsheet program and save it as .xlsx, without a password.",
            code="invalid_workbook",
            path=source.name,
        ) from error
    if not tables:
        raise UserError("the file holds no text.", code="empty_file", path=source.name)
    groups: dict[object, list[Table]] = defaultdict(list)
    for table in tables:
        is_named = any(name.startswith(f"{table.sheet_name}!") for name in source.column_names)
        labels = tuple(table.header) if table.header and not is_named else None
        groups[labels or table.sheet_name].append(table)
    selected = max(
        groups.values(),
        key=lambda group: (
            group[0].count_matches(source.column_names),
            sum(len(table.rows) for table in group),
        ),
    )
    selected_names = [table.sheet_name for table in selected]
    notes = [
        f"The sheet '{table.sheet_name}' ({len(table.rows):,} rows) is not read. To read it, "
        f"name a column: #{table.sheet_name}!{next(filter(None, table.header or []), '1')}"
        for table in tables
        if table.sheet_name not in selected_names
    ]
    return selected, notes


def write_xlsx(path: Path, languages: Sequence[str], units: Iterable[Unit]) -> None:
    """Write a header, then the id and the text in each of `languages`. Every cell is a string."""
    rows = ([unit.id, *(unit.texts.get(name, "") for name in languages)] for unit in units)
    content = io.BytesIO()
    with (
        tempfile.TemporaryDirectory() as directory,
        xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": directory}) as workbook,
    ):
        sheet = workbook.add_worksheet()
        # The text format keeps a cell from turning into a formula or a date when it is edited.
        text_format = workbook.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        header_format = workbook.add_format({"num_format": "@", "bold": True})
        sheet.set_column(0, 0, 16, text_format)
        sheet.set_column(1, len(languages), 60, text_format)
        sheet.freeze_panes(1, 0)
        for row_index, cells in enumerate(chain([[ID_LABEL, *languages]], rows)):
            if row_index >= _MAX_ROW_COUNT or max(map(len, cells)) > MAX_CELL_CHARACTERS:
                raise UserError(
                    f"unit {cells[0]} exceeds Excel's limits of {_MAX_ROW_COUNT:,} rows "
                    f"and {MAX_CELL_CHARACTERS:,} characters in a cell. Write .tsv instead.",
                    code="workbook_too_large",
                    path=path,
                )
            cell_format = text_format if row_index else header_format
            for index, text in enumerate(cells):
                if text.startswith("<r>") and text.endswith("</r>"):
                    # xlsxwriter would take it for its own rich-text markup and not escape it.
                    sheet.write_rich_string(row_index, index, *text.partition("r"), cell_format)
                elif text:
                    sheet.write_string(row_index, index, text, cell_format)
    path.parent.mkdir(parents=True, exist_ok=True)
    opener = COMPRESSION_OPENERS.get(path.suffix.lower(), open)
    with write_atomically(path) as partial, opener(partial, "wb") as stream:
        stream.write(content.getbuffer())


def _iterate_tables(workbook: CalamineWorkbook, column_names: Sequence[str]) -> Iterator[Table]:
    for metadata in workbook.sheets_metadata:
        is_named = any(name.startswith(f"{metadata.name}!") for name in column_names)
        if metadata.visible != SheetVisibleEnum.Visible and not is_named:
            continue
        sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
        if sheet.start is not None:
            rows = [
                Row(number, list(map(_format_cell, cells)))
                for number, cells in enumerate(sheet.iter_rows(), start=1)
            ]
            if (table := Table.from_rows(rows, column_names, metadata.name)).rows:
                yield replace(table, column_offset=sheet.start[1])


def _format_cell(value: Any) -> str:
    if isinstance(value, str):
        return normalize_unit_text(value) if value else ""
    if isinstance(value, bool):
        return str(value).lower()  # Excel turns the words "true" and "false" into booleans
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _check_size(content: bytes, name: str) -> None:
    """Refuse a workbook that would take gigabytes, before calamine allocates them."""

    def check_limit(size: int, limit: int, what: str) -> None:
        if size > limit:
            raise UserError(
                f"the workbook unpacks to {size:,} {what}, over the limit of {limit:,}. "
                "Delete any cells far outside the table, or save the sheet as .csv.",
                code="workbook_too_large",
                path=name,
            )

    check_limit(len(content), MAX_UNPACKED_BYTES, "bytes or more")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        check_limit(sum(member.file_size for member in members), MAX_UNPACKED_BYTES, "bytes")
        string_lengths: list[int] = []
        string_uses: Counter[bytes] = Counter()
        cell_count = 0
        for member in members:
            with archive.open(member) as stream:  # fails if the declared size is false
                data = stream.read(member.file_size + 1)
            if member.filename.lower().endswith("sharedstrings.xml"):
                string_lengths = list(map(len, _SHARED_STRING.split(data)[1:]))
            elif b"sheetData" in data:
                cell_count += _measure_area(data)
                check_limit(cell_count, MAX_CELL_COUNT, "cells")
                string_uses.update(_STRING_INDEX.findall(data))
    uses = ((int(index), count) for index, count in string_uses.items())
    text_size = sum(string_lengths[i] * count for i, count in uses if i < len(string_lengths))
    check_limit(text_size, MAX_UNPACKED_BYTES, "bytes")


def _measure_area(sheet_xml: bytes) -> int:
    """Return the number of cells from A1 to the last filled row and column."""
    row_count, column_labels = 0, set()
    for match in _FILLED_CELL.finditer(sheet_xml):
        column_labels.add(match[1].upper())
        row_count = max(row_count, int(match[2][:12]))
    column_count = 0
    for letter in max(column_labels, key=lambda label: (len(label), label), default=b"")[:8]:
        column_count = 26 * column_count + letter - ord("A") + 1
    return row_count * column_count
