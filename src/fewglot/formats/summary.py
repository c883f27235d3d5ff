"""A summary of a structured file's content, for `check`."""

from pydantic import BaseModel

from fewglot.data.documents import Document, DocumentKind, Role, get_singular
from fewglot.formats.columns import get_example


class ColumnSummary(BaseModel, frozen=True):
    """A language, tier, marker or table column."""

    name: str
    """The name that selects it after `#`."""
    role: Role
    unit_count: int
    """The number of units that have text in it."""
    example: str


class FileSummary(BaseModel, frozen=True):
    """The format, units and columns of a structured file."""

    format: str
    kind: DocumentKind
    unit_name: str
    unit_count: int
    books: list[str]
    """The book codes of scripture."""
    columns: list[ColumnSummary]
    """The language columns, then the others."""
    notes: list[str]
    """The parts of the file that were not read."""

    def format_lines(self) -> list[str]:
        """Return one line for the file, one for each language column, and one for the others."""
        books = f" in {' '.join(self.books)}" if self.books else ""
        lines = [f"{self.format}, {self._format_count(self.unit_count)}{books}"]
        lines += [
            f"{column.role}: #{column.name} "
            f"({self._format_count(column.unit_count)}: “{column.example}”)"
            for column in self.columns
            if column.role.is_language
        ]
        if others := [
            f"#{c.name} ({c.unit_count:,})" for c in self.columns if not c.role.is_language
        ]:
            lines.append(f"other: {', '.join(others)}")
        return lines + self.notes

    def _format_count(self, count: int) -> str:
        return f"{count:,} {get_singular(self.unit_name) if count == 1 else self.unit_name}"


def summarize_document(document: Document, format_name: str) -> FileSummary:
    """Return the summary of `document`, which was read from a file of format `format_name`."""
    is_scripture = document.kind == DocumentKind.SCRIPTURE
    books = dict.fromkeys(unit.id.split()[0] for unit in document.units) if is_scripture else {}
    others = [column for column in document.columns if not column.role.is_language]
    return FileSummary(
        format=format_name,
        kind=document.kind,
        unit_name=document.unit_name,
        unit_count=len(document.units),
        books=list(books),
        columns=[
            ColumnSummary(
                name=column.name,
                role=column.role,
                unit_count=document.units.counts[column.name],
                example=get_example(document, column),
            )
            for column in document.language_columns + others
        ],
        notes=list(document.notes),
    )
