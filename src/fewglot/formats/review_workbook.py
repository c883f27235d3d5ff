"""Writing a review sheet as an Excel workbook."""

import io
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from rich.cells import cell_len
lazy import xlsxwriter  # type: ignore[import-untyped]

from fewglot.data.documents import Example, MarkedText
from fewglot.errors import UserError, format_option
from fewglot.formats.review_marks import ACCEPT, REJECT
from fewglot.formats.review_sheet import (
    ARROW,
    CONFIDENCE_LABEL,
    COUNT_LABEL,
    ORIGINAL_LABEL,
    REVIEW_LABEL,
)

_MAX_ROW_COUNT = 1_048_575
_SPARE_ROW_COUNT = 1_000
"""Rows below the table that have the drop-down, for entries that the reviewer adds."""
_REVIEW_INDEX = 4
_EXAMPLE_WIDTH = 60
_LINE_HEIGHT, _MAX_ROW_HEIGHT = 16, 400
"""In points."""
_INSTRUCTIONS = (
    f"Choose {ACCEPT} or {REJECT}, or type the correct translation (separate several with ;). "
    "Empty rows stay undecided. You may sort, filter, and add rows or columns."
)


class SheetRow(NamedTuple):
    """One entry of a review sheet. `decision` is `accept`, `reject` or empty."""

    source: str
    target: str
    confidence: float
    link_count: int
    stem: str = ""
    decision: str = ""
    example: Example | None = None


def write_review_workbook(path: Path, source: str, target: str, rows: Sequence[SheetRow]) -> None:
    """Write `rows`, entries from the language `source` into `target`, to `path`."""
    if len(rows) > _MAX_ROW_COUNT:
        raise UserError(
            f"{len(rows):,} entries exceed Excel's limit of {_MAX_ROW_COUNT:,} rows. "
            f"Select fewer with {format_option('top', 1)}.",
            code="workbook_too_large",
        )
    columns = [(source, 22), (target, 22), (CONFIDENCE_LABEL, 13), (COUNT_LABEL, 9)]
    columns.append((REVIEW_LABEL, 24))
    if has_examples := any(row.example for row in rows):
        columns += [(f"example ({name})", _EXAMPLE_WIDTH) for name in (source, target)]
        columns.append(("reference", 14))
    if has_stems := any(row.stem not in ("", row.source) for row in rows):
        columns.append(("stem", 18))
    columns += [("comment", 30), (ORIGINAL_LABEL.format(source=source, target=target), 30)]
    content = io.BytesIO()  # xlsxwriter would wrap an OSError in an exception of its own
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        writer = _SheetWriter(workbook)
        writer.write_layout(columns, len(rows))
        for index, row in enumerate(rows, start=1):
            cells: list[str | float | MarkedText] = [*row[:4], row.decision]
            if has_examples:
                example = row.example
                cells += (
                    [example.source, example.target, example.reference] if example else [""] * 3
                )
            cells += [row.stem] if has_stems else []
            writer.write_row(index, [*cells, "", f"{row.source}{ARROW}{row.target}"])
    path.write_bytes(content.getbuffer())


class _SheetWriter:
    def __init__(self, workbook: Any) -> None:
        self._workbook, self._sheet = workbook, workbook.add_worksheet("review")
        # The text format keeps a cell from turning into a formula or a date when it is edited.
        text = {"num_format": "@", "text_wrap": True, "valign": "top"}
        self._text_format = workbook.add_format(text)
        self._right_to_left_format = workbook.add_format(text | {"reading_order": 2})
        self._review_format = workbook.add_format(text | {"bg_color": "#FFF9E5"})
        self._header_format = workbook.add_format(text | {"bold": True, "bg_color": "#E7E6E6"})
        self._mark_format = workbook.add_format({"bold": True, "font_color": "#0B57D0"})
        self._float_format = workbook.add_format({"num_format": "0.00", "valign": "top"})
        self._integer_format = workbook.add_format({"num_format": "0_ ", "valign": "top"})

    def write_layout(self, columns: Sequence[tuple[str, int]], row_count: int) -> None:
        """Write the header of `columns`, (label, width), of which the last is hidden."""
        sheet, last_index = self._sheet, len(columns) - 1
        for index, (label, width) in enumerate(columns):
            cell_format = self._review_format if index == _REVIEW_INDEX else self._text_format
            sheet.set_column(index, index, width, cell_format, {"hidden": index == last_index})
            sheet.write_string(0, index, label, self._header_format)
        sheet.set_row(0, 2 * _LINE_HEIGHT)
        sheet.freeze_panes(1, 2)
        # The filter range includes the hidden column, so that sorting keeps it with its row.
        sheet.autofilter(0, 0, row_count, last_index)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        last_row = min(_MAX_ROW_COUNT, row_count + _SPARE_ROW_COUNT)
        review_cells = 1, _REVIEW_INDEX, last_row, _REVIEW_INDEX
        drop_down = {"validate": "list", "source": [ACCEPT, REJECT], "show_error": False}
        sheet.data_validation(*review_cells, drop_down)
        prompt = {"validate": "any", "input_message": _INSTRUCTIONS}
        sheet.data_validation(0, _REVIEW_INDEX, 0, _REVIEW_INDEX, prompt)
        for decision, color in (ACCEPT, "#C6EFCE"), (REJECT, "#FFC7CE"):
            rule = {"type": "cell", "criteria": "==", "value": f'"{decision}"'}
            highlight = self._workbook.add_format({"bg_color": color})
            sheet.conditional_format(*review_cells, rule | {"format": highlight})

    def write_row(self, row_index: int, cells: Sequence[str | float | MarkedText]) -> None:
        """Write `cells`. A string is never converted to a formula, number or date."""
        # LibreOffice does not fit a row to wrapped text when it opens the file.
        lengths = [cell_len(cell.text) for cell in cells if isinstance(cell, MarkedText)]
        if extra_line_count := max(lengths, default=0) // _EXAMPLE_WIDTH:
            self._sheet.set_row(
                row_index, min(_MAX_ROW_HEIGHT, _LINE_HEIGHT * (1 + extra_line_count))
            )
        for index, cell in enumerate(cells):
            if isinstance(cell, MarkedText):
                self._write_marked_text(row_index, index, cell)
            elif not isinstance(cell, str):
                number_format = self._integer_format if type(cell) is int else self._float_format
                self._sheet.write_number(row_index, index, cell, number_format)
            elif cell.startswith("<r>"):  # xlsxwriter would take it for its own markup
                self._sheet.write_rich_string(row_index, index, *cell.partition("r"))
            elif cell:
                self._sheet.write_string(row_index, index, cell)

    def _write_marked_text(self, row_index: int, index: int, cell: MarkedText) -> None:
        directions = map(unicodedata.bidirectional, cell.text)
        is_right_to_left = next((d for d in directions if d in ("L", "R", "AL")), "L") != "L"
        cell_format = self._right_to_left_format if is_right_to_left else self._text_format
        # Brackets keep the mark visible in a copy without formatting, such as CSV.
        boundaries = [0, cell.start, cell.end, len(cell.text)]
        before, marked, after = (cell.text[start:end] for start, end in pairwise(boundaries))
        # xlsxwriter requires at least two non-empty fragments.
        fragments = [f"{before}[", self._mark_format, marked, f"]{after}"]
        self._sheet.write_rich_string(row_index, index, *fragments, cell_format)
