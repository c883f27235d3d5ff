"""Decides which cells of a table are drafted, for workbooks and delimited files alike."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from fewglot.data.documents import Column, Document, Role
from fewglot.errors import UserError, format_option
from fewglot.formats.columns import is_abbreviation, match_name, select_columns
from fewglot.formats.labels import are_identifiers, classify_label, split_label
from fewglot.formats.rewriting.passages import Passage, PassageTranslation, Request, Rewrite
from fewglot.formats.sources import Source
from fewglot.formats.tables import Row, Table, build_document, find_columns

log = logging.getLogger(__name__)

_TARGET_LABELS = frozenset({"target", "tgt", "translation"})


class Sheet(Protocol):
    """An editable table. Column indices are those of `Row.cells`."""

    @property
    def table(self) -> Table: ...

    @property
    def column_count(self) -> int:
        """The index from which all columns are unused."""

    def is_writable(self, row_number: int, index: int) -> bool:
        """Return False for a cell that has a formula or error, or that a merged cell covers."""

    def write_cell(self, row_number: int, index: int, value: str | float, model_index: int) -> None:
        """Set a cell. If it is new, format it like the cell at `model_index` of its row."""


@dataclass(frozen=True)
class _Layout:
    """The columns that are written in one sheet."""

    sheet: Sheet
    output_indices: list[int]
    """The target column, then those of confidence and flags if they are written or exist."""
    new_labels: dict[int, str]


def rewrite_tables(
    sheets: Sequence[Sheet],
    source: Source,
    request: Request,
    serialize_content: Callable[[], bytes],
) -> Rewrite:
    """Return the draft of the empty target cells of `sheets`, which have the same header.

    `serialize_content` returns the content of the file `source` once the cells are written.
    """
    tables = [sheet.table for sheet in sheets]
    source_index, target_index = _select_indices(tables, source, request)
    layouts = [_plan_layout(sheet, target_index, request) for sheet in sheets]
    gaps, passages, pairs = [], [], []
    for layout in layouts:
        table, index = layout.sheet.table, layout.output_indices[0]
        for row in get_data_rows(table):
            if not (text := _get_cell(row, source_index)):
                continue
            pairs.append((text, _get_cell(row, index)))
            if not _get_cell(row, index) and layout.sheet.is_writable(row.number, index):
                gaps.append((layout, row.number))
                passages.append(Passage(f"{table.sheet_name} row {row.number}".strip(), [text]))

    def render_file(translations: Sequence[PassageTranslation]) -> bytes:
        if target_index is None and (header := tables[0].header):
            log.info(
                f"{source.name}: the column '{request.target_name}' is added. To fill another "
                f"instead, give FILE#{header[source_index]},COLUMN."
            )
        for layout in layouts:
            for number in layout.sheet.table.header_numbers:
                for index, label in layout.new_labels.items():
                    layout.sheet.write_cell(number, index, label, source_index)
        for (layout, number), (_, line) in zip(gaps, translations, strict=True):
            confidence, flags = line.format_confidence()
            values: list[str | float] = [line.text, confidence and float(confidence), flags]
            for index, value in zip(layout.output_indices, values, strict=False):
                if layout.sheet.is_writable(number, index):
                    layout.sheet.write_cell(number, index, value, source_index)
        return serialize_content()

    return Rewrite(passages, render_file, len(pairs) - len(gaps), pairs)


def get_data_rows(table: Table) -> Sequence[Row]:
    """Return the rows to translate. Without a header, a row that lacks its target is no title."""
    return table.rows if table.header else [*table.title_rows, *table.rows]


def _select_indices(
    tables: Sequence[Table], source: Source, request: Request
) -> tuple[int, int | None]:
    """Return the indices of the source and the target column. The latter is None if it is new."""
    document, header = build_document(source.name, tables), tables[0].header
    indices = {column: index for index, column in find_columns(tables)[0].items()}
    selected = _select_existing_columns(document, request)
    source_index = indices[selected[0]]
    if header is None:
        return source_index, indices[selected[1]] if selected[1:] else None
    if not request.source.name and selected[0].name.casefold() == request.target_name.casefold():
        raise UserError(
            f"the only text is in the column '{selected[0].name}', which is the target. "
            f"Check {format_option('source')} and {format_option('target')}.",
            code="wrong_language",
            path=source.name,
        )
    candidates = {
        index: Column(label, Role.LANGUAGE, () if classify_label(label) else (*split_label(label),))
        for index, label in enumerate(header)
        if label and index != source_index
    }
    roles = {index: column.role for column, index in indices.items()}
    languages = [  # `id` or `no` may be a language code, so the values decide
        column
        for index, column in candidates.items()
        if roles.get(index) is not Role.IDENTIFIER
        and (not classify_label(column.name) or column.name == request.target_name)
    ]
    name = request.target_name.rpartition("!")[2]
    matches = match_name(name, [*candidates.values()] if request.target.name else languages)
    if not matches and not request.target.name:
        matches = [column for column in languages if is_abbreviation(name, column)]
        matches = matches or [c for c in languages if c.name.casefold() in _TARGET_LABELS]
    label = request.select_target(matches, source)
    if not matches:
        return source_index, None
    if label.casefold() != name.casefold():
        log.info(f"{source.name}: '{name}' is written to #{label}")
    return source_index, next(i for i, column in candidates.items() if column is matches[0])


def _select_existing_columns(document: Document, request: Request) -> list[Column]:
    """Return the source column, and the target column too if the two are found as a pair."""
    try:
        pair = select_columns(document, [request.source, request.target])
    except UserError:
        return select_columns(document, [request.source])
    # The reader takes the first of two unlabelled columns for a language, whatever it holds.
    has_ids = not request.source.name and are_identifiers(document.units.samples[pair[0].name])
    return pair[1:] if has_ids and pair[0].name.isdigit() else pair


def _plan_layout(sheet: Sheet, target_index: int | None, request: Request) -> _Layout:
    header = sheet.table.header or []
    new_labels: dict[int, str] = {}

    def add_column(label: str) -> int:
        new_labels[index := sheet.column_count + len(new_labels)] = label
        return index

    has_label = header and target_index is not None
    label = header[target_index or 0] if has_label else request.target_name.rpartition("!")[2]
    indices = [add_column(label) if target_index is None else target_index]
    labels = [f"{label} confidence", f"{label} flags"]
    # Without an estimate, the values of an earlier draft of the row are cleared.
    if request.has_confidence or set(labels) <= set(header):
        indices += [header.index(x) if x in header else add_column(x) for x in labels]
    return _Layout(sheet, indices, new_labels)


def _get_cell(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""
