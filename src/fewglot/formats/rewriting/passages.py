"""The types that the rewriters of all formats share."""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from fewglot.data.documents import Column
from fewglot.errors import UserError
from fewglot.formats.columns import ColumnRequest
from fewglot.formats.sources import Source

_FORMULA_START = re.compile(r"""[\s"]*[=+\-@](?![\d.,]*$)""")


class Mark(Enum):
    """The kind of markup between two text runs of a passage."""

    OPENING = auto()
    CLOSING = auto()
    POINT = auto()
    """Markup without a partner: a line break, the anchor of a note, a placeholder."""


class Passage(NamedTuple):
    """A verse, heading, note, segment or cell, which is translated as a whole."""

    id: str
    runs: Sequence[str]
    """The text between the markup, unescaped, with its white space."""
    marks: Sequence[Mark] = ()
    """One fewer than `runs`."""


class LineTranslation(NamedTuple):
    text: str
    confidence: float | None = None
    flags: Sequence[str] = ()

    def format_confidence(self) -> tuple[str, str]:
        """Return the confidence and the flags as text. Both are empty without an estimate."""
        return "" if self.confidence is None else f"{self.confidence:.3f}", ",".join(self.flags)

    def format_row(self) -> str:
        """Return the text, followed by the confidence and the flags if there is an estimate."""
        estimate = () if self.confidence is None else self.format_confidence()
        return "\t".join([self.text, *estimate])


class PassageTranslation(NamedTuple):
    runs: Sequence[str]
    """The replacement of each of the passage's runs."""
    line: LineTranslation
    """The whole translation, without markup."""


class Request(NamedTuple):
    """The columns to translate from and into, and whether confidence is written."""

    source: ColumnRequest
    target: ColumnRequest
    has_confidence: bool = False

    @property
    def target_name(self) -> str:
        return self.target.name or self.target.language or ""

    def select_target(self, matches: Sequence[Column], file: Source) -> str:
        """Return the name of the only one of `matches` in `file`, or else of a new column."""
        if len(matches) > 1:
            source_name = self.source.name or self.source.language
            raise UserError(
                f"'{self.target_name}' matches {', '.join(column.name for column in matches)}. "
                f"Name the source and the target: {file.name}#{source_name},{matches[0].name}",
                code="ambiguous_column",
                path=file.name,
            )
        return matches[0].name if matches else self.target_name


class Rewrite(NamedTuple):
    """The passages that a file lacks in the target language, and how to write them into it."""

    passages: Sequence[Passage]
    render_file: Callable[[Sequence[PassageTranslation]], bytes]
    """Returns the file's new content, given a translation for each of `passages`."""
    kept_count: int
    """The number of verses, segments or cells that have target text already."""
    pairs: Sequence[tuple[str, str]] = ()
    """The source text and any target text of every row or unit of a bilingual file."""


class Edit[Text: (str, bytes)](NamedTuple):
    start: int
    end: int
    replacement: Text


def apply_edits[Text: (str, bytes)](content: Text, edits: Sequence[Edit[Text]]) -> Text:
    """Return `content` with the disjoint `edits`. Insertions at one offset keep their order."""
    parts: list[Text] = []
    offset = 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit.start):
        parts += [content[offset:start], replacement]
        offset = max(offset, end)
    parts.append(content[offset:])
    return content[:0].join(parts)


def escape_formula(cell: str) -> str:
    """Return `cell`, after an apostrophe if a spreadsheet program would evaluate it."""
    return f"'{cell}" if _FORMULA_START.match(cell) else cell
