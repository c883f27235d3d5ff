"""Multilingual documents: what every structured format is read into and written from."""

import json
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import batched
from typing import NamedTuple

GLOSS_SEPARATOR = "; "
"""Separates the glosses of an entry within one column."""
SAMPLE_SIZE = 1_000
_BATCH_SIZE = 1_000
_MAX_MEMORY_BYTES = 16 << 20


class Role(StrEnum):
    """What a column holds."""

    PRIMARY = "primary text"
    """The transcription of a text, or the headwords of a lexicon."""
    TRANSLATION = "translation"
    LANGUAGE = "text"
    """Text in some language, where the file does not say which column is the original."""
    PART_OF_SPEECH = "part of speech"
    IDENTIFIER = "identifier"
    ANNOTATION = "annotation"
    """Morphemes, interlinear glosses, notes and review marks."""

    @property
    def is_language(self) -> bool:
        return self in (Role.PRIMARY, Role.TRANSLATION, Role.LANGUAGE)


class DocumentKind(StrEnum):
    TEXT = "text"
    SCRIPTURE = "scripture"
    LEXICON = "lexicon"
    TABLE = "table"
    """The rows may be sentences or lexical entries."""


@dataclass(frozen=True)
class Column:
    """A language, tier, marker or table column."""

    name: str
    role: Role
    aliases: tuple[str, ...] = ()
    """Other names that select the column if no column has that name."""
    names_language: bool = False
    """Whether `name` identifies a language, as `fr` does and `translation` does not."""


class Unit(NamedTuple):
    """A verse, translation unit, phrase, annotation, record, entry or row."""

    id: str
    texts: Mapping[str, str]
    """Normalized, non-empty text by column name."""


class MarkedText(NamedTuple):
    """A sentence, and the character offsets of one word or phrase in it."""

    text: str
    start: int
    end: int

    def __str__(self) -> str:
        """Return the text with square brackets around the marked words."""
        return f"{self.text[: self.start]}[{self.words}]{self.text[self.end :]}"

    @property
    def words(self) -> str:
        """The marked word or phrase."""
        return self.text[self.start : self.end]


class Example(NamedTuple):
    """A sentence pair in which the two sides of a dictionary entry translate each other."""

    reference: str
    """The verse reference, record id or line number."""
    source: MarkedText
    target: MarkedText


class SenseEvidence(NamedTuple):
    """What supports a sense. It is written in the language of the sense's first gloss."""

    note: str
    examples: Sequence[Example]


class LexicalEntry(NamedTuple):
    headword: str
    senses: Sequence[Mapping[str, str]]
    """For each sense, its gloss by language."""
    part_of_speech: str = ""
    variants: Sequence[str] = ()
    """Other forms of the headword."""
    evidence: Sequence[SenseEvidence] = ()
    """Empty, or one item for each sense."""


class UnitStore:
    """Units that can be iterated repeatedly, spooled to a temporary file when there are many.

    A format such as TMX declares no columns, so they are known only after a full pass.
    """

    def __init__(self, units: Iterable[Unit]) -> None:
        self.counts: Counter[str] = Counter()
        """The number of units that have text, by column name, in order of first appearance."""
        self.samples: dict[str, list[str]] = defaultdict(list)
        """The first `SAMPLE_SIZE` texts of each column."""
        self._unit_count = 0
        self._file = tempfile.SpooledTemporaryFile(_MAX_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for batch in batched(units, _BATCH_SIZE, strict=False):
            for unit in batch:
                for name, text in unit.texts.items():
                    self.counts[name] += 1
                    if self.counts[name] <= SAMPLE_SIZE:
                        self.samples[name].append(text)
            self._unit_count += len(batch)
            self._file.write(json.dumps(batch, ensure_ascii=False).encode() + b"\n")

    def __len__(self) -> int:
        return self._unit_count

    def __iter__(self) -> Iterator[Unit]:
        offset = 0
        while True:
            self._file.seek(offset)  # another iterator may have moved the file position
            if not (line := self._file.readline()):
                return
            offset += len(line)
            yield from map(Unit._make, json.loads(line))


@dataclass(frozen=True)
class Document:
    """The content of a structured file or of a Paratext project directory."""

    name: str
    """The file name, for messages."""
    kind: DocumentKind
    columns: Sequence[Column]
    units: UnitStore
    unit_name: str
    """The plural noun for the units in messages, such as `verses`."""
    has_ids: bool = True
    """False if the ids are only positions in the file."""
    versification: str | None = None
    notes: Sequence[str] = ()
    """Sentences about parts of the file that were not read, such as other sheets."""

    @property
    def language_columns(self) -> list[Column]:
        """The columns that hold a language, with the primary text first."""
        columns = [column for column in self.columns if column.role.is_language]
        return sorted(columns, key=lambda column: column.role != Role.PRIMARY)


class PlainText(NamedTuple):
    """A file without structure. `lines` are raw and can be iterated once."""

    name: str
    lines: Iterator[str]


def get_singular(unit_name: str) -> str:
    """Return the singular of a `Document.unit_name`."""
    return "entry" if unit_name == "entries" else unit_name.removesuffix("s")
