"""Turns rows of cells into a document: finds the header, the id column and the languages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from fewglot.data.documents import (
    SAMPLE_SIZE,
    Column,
    Document,
    DocumentKind,
    Role,
    Unit,
    UnitStore,
)
from fewglot.formats.labels import (
    LANGUAGE_TAG,
    are_identifiers,
    classify_column,
    compute_mean_word_count,
    is_generic_label,
    split_label,
)

_MAX_TITLE_ROWS = 20
_MAX_LABEL_WORDS = 6
_SENTENCE_END = re.compile(r"[.!。！।]['\"”’»]?$")


class Row(NamedTuple):
    number: int
    """The 1-based row number in the sheet, or the line number in a delimited file."""
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """A sheet or a delimited file, without its title rows."""

    sheet_name: str
    header: list[str] | None
    rows: list[Row]
    header_numbers: Sequence[int] = ()
    """The row numbers of the header and of its repetitions."""
    title_rows: Sequence[Row] = ()
    """The rows that precede the header, or the first row of usual width."""
    column_offset: int = 0
    """The number of empty sheet columns that precede the first cell of each row."""

    @classmethod
    def from_rows(cls, rows: list[Row], column_names: Sequence[str], sheet_name: str = "") -> Self:
        """Locate the header in `rows`, using the requested `column_names` as evidence."""
        filled_rows = [row for row in rows if any(row.cells)]
        widths = Counter(_count_cells(row.cells) for row in filled_rows[:SAMPLE_SIZE])
        if max(widths, default=0) <= 1:  # as in plain text, an empty line keeps its position
            rows = [row for row in rows if filled_rows and row.number <= filled_rows[-1].number]
        else:
            rows = filled_rows
        index, is_header = _find_first_row(rows, column_names)
        if not is_header:
            return cls(sheet_name, None, rows[index:], title_rows=rows[:index])
        header = rows[index].cells  # an export with page breaks repeats it
        numbers = [row.number for row in rows[index:] if row.cells == header]
        body = [row for row in rows[index:] if row.cells != header]
        return cls(sheet_name, header, body, numbers, rows[:index])

    def count_matches(self, column_names: Sequence[str]) -> int:
        """Return how many of `column_names` name this sheet or a cell of its header."""
        sheet = self.sheet_name.casefold()
        on_sheet = [n for n in column_names if sheet and n.casefold().split("!")[0] == sheet]
        return 2 * len(on_sheet) + _count_matches(self.header or [], column_names)


def build_document(name: str, tables: Sequence[Table], notes: Sequence[str] = ()) -> Document:
    """Return the rows of `tables`, which have the same header, as one document."""
    columns, id_index = find_columns(tables)

    def iterate_units() -> Iterator[Unit]:
        for table in tables:
            prefix = f"{table.sheet_name}!" if len(tables) > 1 else ""
            for number, cells in table.rows:
                texts = {columns[index].name: text for index, text in enumerate(cells) if text}
                unit_id = None if id_index is None else texts.get(columns[id_index].name)
                yield Unit(unit_id or f"{prefix}{number}", texts)

    units = UnitStore(iterate_units())
    has_ids = id_index is not None
    return Document(
        name, DocumentKind.TABLE, list(columns.values()), units, "rows", has_ids, notes=notes
    )


def find_columns(tables: Sequence[Table]) -> tuple[dict[int, Column], int | None]:
    """Return the non-empty columns of `tables` by cell index, and the index of the id column."""
    sample = [row.cells for table in tables for row in table.rows[:SAMPLE_SIZE]]
    header = tables[0].header
    width = max([len(header or []), *(len(row.cells) for table in tables for row in table.rows)])
    columns: dict[int, Column] = {}
    id_index = None
    for index in range(width):
        label = header[index] if header and index < len(header) else ""
        values = [cells[index] for cells in sample if index < len(cells) and cells[index]]
        values = values or [
            row.cells[index] for t in tables for row in t.rows if any(row.cells[index : index + 1])
        ]
        if not values:
            continue
        role = classify_column(label, values)
        if role is None and not columns and not label and width > 2 and are_identifiers(values):
            role = Role.IDENTIFIER
        if role == Role.IDENTIFIER and id_index is None and 2 * len(set(values)) > len(values):
            id_index = index
        role = role or Role.LANGUAGE
        position = str(len(columns) + 1)
        column_name = label or position
        if any(column.name == column_name for column in columns.values()):
            column_name = f"{column_name} ({position})"
        aliases = [position, label, *split_label(label)]
        aliases += [f"{t.sheet_name}!{column_name}" for t in tables[:1] if t.sheet_name]
        names_language = bool(label) and not is_generic_label(label)
        columns[index] = Column(column_name, role, tuple(aliases), names_language)
    return columns, id_index


def _count_cells(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _count_matches(cells: Sequence[str], column_names: Sequence[str]) -> int:
    labels = {cell.casefold() for cell in cells}
    labels |= {label.partition("-")[0] for label in labels if LANGUAGE_TAG.fullmatch(label)}
    names = (name.casefold().rpartition("!")[2] for name in column_names if not name.isdigit())
    return sum(name in labels for name in names)


def _find_first_row(rows: Sequence[Row], column_names: Sequence[str]) -> tuple[int, bool]:
    """Return the index of the first row after any title rows, and whether it is a header."""
    sample = [row.cells for row in rows[:SAMPLE_SIZE]]
    widths = Counter(map(_count_cells, sample))
    if not any(widths):
        return len(rows), False
    if max(widths) == 1:
        first = next(index for index, cells in enumerate(sample) if any(cells))
        label = next(filter(None, sample[first]))
        is_header = bool(_count_matches([label], column_names)) or is_generic_label(label)
        return (first, True) if is_header else (0, False)
    usual_width = max((width for width in widths if width > 1), key=lambda w: (widths[w], w))
    candidates = []
    for index, cells in enumerate(sample[:_MAX_TITLE_ROWS]):
        if _count_cells(cells) > 1 and not _is_metadata(cells):
            candidates.append(index)
            if _count_cells(cells) >= usual_width:
                break
    if not candidates:
        return 0, False
    # A title block may be as wide as the table, so a row that has all names may follow it.
    later = range(candidates[-1] + 1, min(len(sample), _MAX_TITLE_ROWS))
    candidates_with_names = candidates + [
        index for index in later if _count_matches(sample[index], column_names) > 1
    ]
    best = max(candidates_with_names, key=lambda i: _count_matches(sample[i], column_names))
    if _count_matches(sample[best], column_names):
        return best, True
    for index in reversed(candidates):
        if _is_header(sample[index], sample[index + 1 :]):
            return index, True
    return candidates[0], False


def _is_metadata(cells: Sequence[str]) -> bool:
    """Return whether a row is a comment, or a `Key:` and its value, above the header."""
    first = next(filter(None, cells))
    return first.startswith("# ") or (first.endswith(":") and len(first.split()) <= 2)


def _is_header(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    labels = [cell for cell in cells if cell]
    if any(
        len(label.split()) > _MAX_LABEL_WORDS
        or not re.search(r"[^\W\d]|#", label)
        or (_SENTENCE_END.search(label) and not is_generic_label(label))
        for label in labels
    ):
        return False
    if 2 * sum(map(is_generic_label, labels)) > len(labels) or labels[0].casefold() == "id":
        return True
    is_capitalised, differs_from_body = [], []
    for index, label in enumerate(cells):
        values = [row[index] for row in body if index < len(row) and row[index]]
        if label and values:
            is_numeric = not any(map(str.isalpha, "".join(values[:10])))
            is_running_text = compute_mean_word_count(values) >= 2 * len(label.split()) + 1
            differs_from_body.append(is_numeric or is_running_text)
            capitalised_count = sum(value[0].isupper() for value in values)
            is_capitalised.append(label[0].isupper() and 2 * capitalised_count < len(values))
    has_label = any(map(is_generic_label, labels))
    are_codes = all(re.fullmatch(r"[a-z]{2}(?:-[A-Za-z]{2,4})?", label) for label in labels)
    # Short words at the top of a frequency list look like language codes too.
    are_codes = are_codes and len(set(labels)) > 1 and any(len(c) > 3 for r in body[:1] for c in r)
    return (
        any(differs_from_body)
        or are_codes
        or (has_label and (any(is_capitalised) or len(labels) > 2))
        or 2 * sum(is_capitalised) > len(is_capitalised)
    )
