"""Fills in the target column of a workbook, by editing the XML of the sheets that hold it.

Every other part is copied. A library that loads and saves the workbook would drop what it does not
model: drawings, extensions, and the cached values of formulas.
"""

import io
import logging
import posixpath
import re
import zipfile
from bisect import bisect_left
from copy import deepcopy

lazy from lxml import etree  # type: ignore[import-untyped]
lazy from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell  # type: ignore[import-untyped]

from fewglot.errors import UserError
from fewglot.formats.rewriting.passages import Request, Rewrite
from fewglot.formats.rewriting.tables import rewrite_tables
from fewglot.formats.sources import Source
from fewglot.formats.tables import Table
from fewglot.formats.xlsx import MAX_CELL_CHARACTERS, read_tables
from fewglot.formats.xml import Element, get_local_name

log = logging.getLogger(__name__)

_ESCAPE_START = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
"""In a cell, `_x0041_` is the escape of `A`."""


def rewrite_xlsx(source: Source, request: Request) -> Rewrite:
    """Return the draft of the empty target cells of the workbook `source`."""
    tables, notes = read_tables(source)  # refuses a damaged or oversized workbook
    for note in notes:
        log.warning(f"{source.name}: {note}")
    with source.open_bytes() as stream:
        archive = zipfile.ZipFile(io.BytesIO(stream.read()))
    try:
        part_names = _find_sheet_parts(archive)
        sheets = {
            (name := part_names[table.sheet_name]): _Worksheet(table, _parse_part(archive, name))
            for table in tables
        }
    except (KeyError, ValueError, AttributeError, etree.XMLSyntaxError) as error:
        raise UserError(
            f"the workbook cannot be edited ({error}). "
            "Open it in a spreadsheet program and save it as .xlsx.",
            code="invalid_workbook",
            path=source.name,
        ) from error

    def serialize_content() -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as output:
            for member in archive.infolist():
                sheet = sheets.get(member.filename)
                data = sheet.serialize_content() if sheet else archive.read(member)
                output.writestr(deepcopy(member), data)
        return content.getvalue()

    return rewrite_tables(list(sheets.values()), source, request, serialize_content)


class _Worksheet:
    def __init__(self, table: Table, root: Element) -> None:
        self.table, self._root = table, root
        self._namespace = root.tag.removesuffix("worksheet")
        self._rows: dict[int, Element] = {}
        self._cells: dict[int, dict[int, Element]] = {}
        """By row number, then by column index from 0 for A."""
        number = 0
        for row in root.iterfind("{*}sheetData/{*}row"):
            number, column = int(row.get("r", number + 1)), -1  # the references are optional
            self._rows[number], self._cells[number] = row, {}
            for cell in row.iterfind("{*}c"):
                column = xl_cell_to_rowcol(cell.get("r"))[1] if cell.get("r") else column + 1
                cell.set("r", xl_rowcol_to_cell(number - 1, column))
                self._cells[number][column] = cell
        self._merged_ranges = [
            [xl_cell_to_rowcol(corner) for corner in merge.get("ref").split(":")]
            for merge in root.iterfind("{*}mergeCells/{*}mergeCell")
        ]
        used = (column for cells in self._cells.values() for column, c in cells.items() if len(c))
        first_row = min(table.header_numbers or [table.rows[0].number]) - 1
        merged = (corners[-1][1] for corners in self._merged_ranges if corners[-1][0] >= first_row)
        self.column_count = max([*used, *merged]) + 1 - table.column_offset
        self._written_columns: dict[int, int] = {}
        """For each, the column that is its model."""

    def is_writable(self, row_number: int, index: int) -> bool:
        row, column = row_number - 1, index + self.table.column_offset
        cell = self._cells[row_number].get(column)
        if cell is not None and (cell.get("t") == "e" or cell.find("{*}f") is not None):
            return False
        return not any(
            first[0] <= row <= last[0] and first[1] <= column <= last[1] and (row, column) != first
            for first, last in ((corners[0], corners[-1]) for corners in self._merged_ranges)
        )

    def write_cell(self, row_number: int, index: int, value: str | float, model_index: int) -> None:
        column, model_column = (i + self.table.column_offset for i in (index, model_index))
        self._written_columns[column] = model_column
        cells = self._cells[row_number]
        if (cell := cells.get(column)) is None:
            cell = self._add_cell(row_number, column)
            formats = self._find_column_format(column)
            style = None if formats is None else formats.get("style")
            if style in (None, "0") and index >= self.column_count and model_column in cells:
                style = cells[model_column].get("s")
            if style:
                cell.set("s", style)
        cell[:] = [child for child in cell if get_local_name(child) not in ("v", "is")]
        cell.attrib.pop("t", None)
        if isinstance(value, float):
            cell.insert(0, element := self._create_element("v"))
            element.text = str(value)
        elif value:
            if len(value) > MAX_CELL_CHARACTERS:
                raise UserError(
                    f"the translation of row {row_number} exceeds Excel's limit of "
                    f"{MAX_CELL_CHARACTERS:,} characters in a cell. Split the row.",
                    code="workbook_too_large",
                )
            cell.set("t", "inlineStr")  # never evaluated, whatever it starts with
            cell.insert(0, element := self._create_element("is"))
            element.append(text := self._create_element("t"))
            text.text = _ESCAPE_START.sub("_x005F_", value)

    def serialize_content(self) -> bytes:
        dimension = self._root.find("{*}dimension")
        if dimension is not None and self._written_columns:
            corners = dimension.get("ref", "A1").split(":")
            row, column = xl_cell_to_rowcol(corners[-1])
            last = xl_rowcol_to_cell(row, max(column, *self._written_columns))
            dimension.set("ref", f"{corners[0]}:{last}")
        first_new_column = self.column_count + self.table.column_offset
        for column, model_column in sorted(self._written_columns.items()):
            model = self._find_column_format(model_column)
            is_new = column >= first_new_column and self._find_column_format(column) is None
            if is_new and model is not None and model.get("width"):
                self._add_column_format(model.getparent(), column, model.get("width"))
        tree = self._root.getroottree()
        return bytes(etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=True))

    def _create_element(self, name: str) -> Element:
        return etree.Element(self._namespace + name, nsmap=self._root.nsmap)

    def _add_cell(self, row_number: int, column: int) -> Element:
        row, cells = self._rows[row_number], self._cells[row_number]
        cell = self._create_element("c")
        cell.set("r", xl_rowcol_to_cell(row_number - 1, column))
        row.insert(sum(other < column for other in cells), cell)
        row.attrib.pop("spans", None)  # an optional hint, which no longer holds
        cells[column] = cell
        return cell

    def _find_column_format(self, column: int) -> Element | None:
        formats = self._root.iterfind("{*}cols/{*}col")
        return next(
            (f for f in formats if int(f.get("min")) <= column + 1 <= int(f.get("max"))), None
        )

    def _add_column_format(self, formats: Element, column: int, width: str) -> None:
        element = self._create_element("col")
        number = str(column + 1)
        element.attrib.update({"min": number, "max": number, "width": width, "customWidth": "1"})
        formats.insert(bisect_left([int(f.get("min")) for f in formats], column + 1), element)


def _parse_part(archive: zipfile.ZipFile, name: str) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(archive.read(name), parser)


def _find_sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the name in `archive` of each sheet's XML, by the sheet's name."""
    targets = {
        relationship.get("Id"): posixpath.normpath(
            posixpath.join("/xl", relationship.get("Target"))
        )
        for relationship in _parse_part(archive, "xl/_rels/workbook.xml.rels")
    }
    return {
        sheet.get("name"): targets[value].lstrip("/")
        for sheet in _parse_part(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.attrib.items()
        if key.endswith("}id")
    }
