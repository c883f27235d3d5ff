"""Fills in the target column of a `.csv` or `.tsv` file. All other cells keep their bytes."""

import re
from itertools import pairwise

from fewglot.errors import UserError
from fewglot.formats.delimited import build_table, read_rows
from fewglot.formats.rewriting.passages import Request, Rewrite, escape_formula
from fewglot.formats.rewriting.tables import get_data_rows, rewrite_tables
from fewglot.formats.rewriting.text_files import TextFile
from fewglot.formats.sources import Source, get_extension

_QUOTED_FIELD = r' *"(?:[^"]|"")*+"'


def rewrite_delimited(source: Source, request: Request) -> Rewrite:
    """Return the draft of the empty target cells of the delimited file `source`."""
    sheet = _DelimitedSheet(source)
    return rewrite_tables([sheet], source, request, sheet.serialize_content)


class _DelimitedSheet:
    def __init__(self, source: Source) -> None:
        self._dialect, rows = read_rows(source)
        if self._dialect.delimiter == " ":
            raise UserError(
                "the columns are separated by spaces, so they cannot hold a translation of "
                "several words. Save the table as .tsv, .csv or .xlsx.",
                code="unsupported_format",
                path=source.name,
            )
        self.table = build_table(rows, self._dialect, source)
        self.column_count = max(
            (index + 1 for row in rows for index, cell in enumerate(row.cells) if cell), default=0
        )
        # A spreadsheet program needs the byte order mark to recognize UTF-8.
        self._file = TextFile.from_source(source).convert_to_unicode(has_bom=True)
        is_csv = get_extension(source.path) == ".csv"
        self._delimiter = self._dialect.delimiter or ("," if is_csv else "\t")
        self._is_quoted = self._dialect.is_quoted or self._delimiter != "\t"
        lines = re.findall(r"[^\n]*\n|[^\n]+", self._file.text)
        numbers = [*(row.number for row in rows), len(lines) + 1]
        self._records = {a: "".join(lines[a - 1 : b - 1]) for a, b in pairwise(numbers)}
        self._edited_fields: dict[int, list[str]] = {}
        self._width = 0

    def is_writable(self, row_number: int, index: int) -> bool:
        return True

    def write_cell(self, row_number: int, index: int, value: str | float, model_index: int) -> None:
        if row_number not in self._edited_fields:
            self._edited_fields[row_number] = self._split_record(self._records[row_number])
        fields = self._edited_fields[row_number]
        fields += [""] * (index + 1 - len(fields))
        is_model_quoted = self._dialect.is_quoted and fields[model_index].lstrip().startswith('"')
        fields[index] = self._format_field(escape_formula(str(value)), is_model_quoted)
        self._width = max(self._width, index + 1)

    def serialize_content(self) -> bytes:
        """Return the content. If a column was added, the rows that were not written get it too."""
        records = self._records.copy()
        padded_numbers = [row.number for row in get_data_rows(self.table) if any(row.cells)]
        for number in {*self._edited_fields, *padded_numbers * (self._width > self.column_count)}:
            fields = self._edited_fields.get(number) or self._split_record(records[number])
            line_end = records[number].removeprefix(records[number].rstrip("\r\n"))
            padding = [""] * (self._width - len(fields))
            records[number] = self._delimiter.join(fields + padding) + line_end
        return self._file.encode("".join(records.values()))

    def _split_record(self, record: str) -> list[str]:
        """Return the fields of `record` as they are written."""
        record = record.rstrip("\r\n")
        if self._dialect.delimiter is None:
            return [record if self._dialect.is_quoted else self._format_field(record, False)]
        if not self._dialect.is_quoted:
            return record.split(self._delimiter)
        delimiter = re.escape(self._delimiter)
        pattern = f"((?:{_QUOTED_FIELD})?[^{delimiter}]*+){delimiter}"
        return re.findall(pattern, record + self._delimiter)

    def _format_field(self, text: str, prefers_quotes: bool) -> str:
        needs_quotes = '"' in text or self._delimiter in text
        if self._is_quoted and (needs_quotes or prefers_quotes):
            return '"' + text.replace('"', '""') + '"'
        return text
