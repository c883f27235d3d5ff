"""Aligns the units of several languages: by unit, by verse reference, by id or by position."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from fewglot.data.documents import Document, DocumentKind, PlainText, Unit, get_singular
from fewglot.errors import UserError
from fewglot.formats.references import Reference, Verse, align_verses
from fewglot.text.tokenization import normalize_unit_text

log = logging.getLogger(__name__)

_ONE_SIDED = "with one side empty"


class Side(NamedTuple):
    """One language's text: a plain file, or a column of a document."""

    language: str
    content: Document | PlainText
    column_name: str = ""

    def iterate_texts(self) -> Iterator[tuple[str, str]]:
        """Yield the id and the normalized text, possibly empty, of each unit or line."""
        if isinstance(self.content, PlainText):
            return (
                (str(n), normalize_unit_text(line))
                for n, line in enumerate(self.content.lines, start=1)
            )
        return ((unit.id, unit.texts.get(self.column_name, "")) for unit in self.content.units)

    def iterate_lines(self) -> Iterator[str]:
        """Return the raw lines of a plain file, or one line for each unit of a document."""
        if isinstance(self.content, PlainText):
            return self.content.lines
        return (f"{text}\n" for _, text in self.iterate_texts())


class _Row(NamedTuple):
    id: str
    texts: Sequence[str]
    """One for each side."""
    problem: str | None = None
    unit_count: int = 1
    """The number of units that the row stands for in a report."""


@dataclass
class AlignedUnits:
    """The units that have text on every side, keyed by language. It can be iterated once."""

    sides: Sequence[Side]
    _rows: Iterator[_Row]
    unit_name: str
    skipped: Counter[str] = field(default_factory=Counter)
    """The number of skipped units by reason. It is complete after iteration."""

    @property
    def name(self) -> str:
        return " and ".join(dict.fromkeys(side.content.name for side in self.sides))

    def __iter__(self) -> Iterator[Unit]:
        languages = [side.language for side in self.sides]
        first_ids: dict[str, str] = {}
        is_empty = True
        for row in self._rows:
            if row.problem is None and all(row.texts):
                is_empty = False
                yield Unit(row.id, dict(zip(languages, row.texts, strict=True)))
            elif any(row.texts):
                self.skipped[row.problem or _ONE_SIDED] += row.unit_count
                first_ids.setdefault(row.problem or _ONE_SIDED, row.id)
        for problem, count in self.skipped.items():
            noun = self.unit_name if count > 1 else get_singular(self.unit_name)
            location = "on line" if self._is_plain else "at"
            log.warning(
                f"{self.name}: skipped {count:,} {noun} {problem}, "
                f"first {location} {first_ids[problem]}."
            )
        if is_empty:
            noun = "no line" if self._is_plain else f"none of the {self.unit_name}"
            raise UserError(f"{self.name}: {noun} has text in both {' and '.join(languages)}.")

    @property
    def _is_plain(self) -> bool:
        return all(isinstance(side.content, PlainText) for side in self.sides)


def align_sides(sides: Sequence[Side]) -> AlignedUnits:
    """Align `sides` by the most reliable key that all of them have."""
    documents = [side.content for side in sides if isinstance(side.content, Document)]
    are_documents = len(documents) == len(sides)
    if are_documents and all(document is documents[0] for document in documents):
        rows = (
            _Row(unit.id, [unit.texts.get(side.column_name, "") for side in sides])
            for unit in documents[0].units
        )
        return AlignedUnits(sides, rows, documents[0].unit_name)
    if are_documents and all(map(_has_references, documents)):
        versifications = {document.versification for document in documents} - {None}
        return AlignedUnits(sides, _align_by_reference(sides, len(versifications) > 1), "verses")
    if scripture := next((d for d in documents if d.kind == DocumentKind.SCRIPTURE), None):
        other = next(
            side.content
            for side in sides
            if isinstance(side.content, PlainText) or not _has_references(side.content)
        )
        raise UserError(
            f"{scripture.name} is paired by verse reference, but {other.name} has none. "
            "Give USFM on both sides, or a table with an id column of references such as MAT 5:3."
        )
    if are_documents and all(map(_has_unique_ids, documents)):
        return AlignedUnits(sides, _align_by_id(sides), documents[0].unit_name)
    return AlignedUnits(sides, _align_by_position(sides), "rows")


def _has_references(document: Document) -> bool:
    return document.kind == DocumentKind.SCRIPTURE or all(
        Reference.parse(unit.id) for unit in document.units
    )


def _has_unique_ids(document: Document) -> bool:
    return document.has_ids and len({unit.id for unit in document.units}) == len(document.units)


def _align_by_reference(sides: Sequence[Side], versifications_differ: bool) -> Iterator[_Row]:
    verses = [
        (
            Verse(reference, text)
            for unit_id, text in side.iterate_texts()
            if text and (reference := Reference.parse(unit_id))
        )
        for side in sides
    ]
    for group in align_verses(verses, versifications_differ=versifications_differ):
        texts = [" ".join(verse.text for verse in side) for side in group.sides]
        yield _Row(str(group.reference), texts, group.problem, max(map(len, group.sides)))


def _align_by_id(sides: Sequence[Side]) -> Iterator[_Row]:
    texts_by_id = [dict(side.iterate_texts()) for side in sides]
    for unit_id in dict.fromkeys(key for texts in texts_by_id for key in texts):
        yield _Row(unit_id, [texts.get(unit_id, "") for texts in texts_by_id])


def _align_by_position(sides: Sequence[Side]) -> Iterator[_Row]:
    # Blank lines at the end of a plain file do not count; a unit without text does.
    counts = [len(s.content.units) if isinstance(s.content, Document) else 0 for s in sides]
    last_positions = [0] * len(sides)
    rows = zip_longest(*(side.iterate_texts() for side in sides), fillvalue=("", ""))
    for position, row in enumerate(rows, start=1):
        texts = [text for _, text in row]
        for index, text in enumerate(texts):
            if text:
                last_positions[index] = position
        yield _Row(row[0][0] or str(position), texts)
    for side, position in zip(sides, last_positions, strict=True):
        if not position:
            raise UserError(f"{side.content.name}: the file holds no text.")
    counts = list(map(max, counts, last_positions, strict=True))
    if len(set(counts)) > 1 and len(set(last_positions)) > 1:
        sizes = (f"{s.content.name} has {n}" for s, n in zip(sides, counts, strict=True))
        raise UserError(f"Parallel files need the same number of lines, but {', '.join(sizes)}.")
