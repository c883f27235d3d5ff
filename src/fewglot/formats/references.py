"""Verse references, and the alignment of translations by reference."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

_REFERENCE = re.compile(r"([A-Z0-9]{3}) (\d{1,3}):(\d{1,3})(?:-(\d{1,3}))?")


class Reference(NamedTuple):
    """A verse, or a range of verses within one chapter."""

    book: str
    chapter: int
    first_verse: int
    last_verse: int

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Parse `MAT 5:3` or `MAT 5:3-4`. Return None for anything else."""
        if match := _REFERENCE.fullmatch(text):
            return cls(match[1], int(match[2]), int(match[3]), int(match[4] or match[3]))
        return None

    def __str__(self) -> str:
        suffix = f"-{self.last_verse}" if self.last_verse != self.first_verse else ""
        return f"{self.book} {self.chapter}:{self.first_verse}{suffix}"


class Verse(NamedTuple):
    reference: Reference
    text: str


class VerseGroup(NamedTuple):
    """The smallest span of verses that splits no verse range of any translation."""

    reference: Reference
    sides: list[list[Verse]]
    """The verses of each translation in the span."""
    problem: str | None
    """Why the sides are not translations of each other, or None if they are."""


def align_verses(
    sides: Sequence[Iterable[Verse]], *, versifications_differ: bool = False
) -> Iterator[VerseGroup]:
    """Group the verses of `sides` by reference, in the chapter order of the first side.

    If `versifications_differ`, a chapter that ends at different verse numbers is not aligned,
    because its numbering may be shifted.
    """
    chapters: dict[tuple[str, int], list[tuple[int, Verse]]] = defaultdict(list)
    for side_index, side in enumerate(sides):
        for verse in side:
            chapters[verse.reference.book, verse.reference.chapter].append((side_index, verse))
    for verses in chapters.values():
        verses.sort(key=lambda item: item[1].reference)
        chapter_ends = {side_index: verse.reference.last_verse for side_index, verse in verses}
        is_shifted = versifications_differ and len(set(chapter_ends.values())) > 1
        for reference, members in _merge_overlapping(verses):
            grouped = [[verse for i, verse in members if i == index] for index in range(len(sides))]
            problem = "in chapters that the versifications number differently"
            yield VerseGroup(reference, grouped, problem if is_shifted else _find_problem(grouped))


def _merge_overlapping(
    verses: Sequence[tuple[int, Verse]],
) -> Iterator[tuple[Reference, list[tuple[int, Verse]]]]:
    span = verses[0][1].reference
    members: list[tuple[int, Verse]] = []
    for side_index, verse in verses:
        if verse.reference.first_verse > span.last_verse and members:
            yield span, members
            span, members = verse.reference, []
        elif verse.reference.last_verse > span.last_verse:
            span = span._replace(last_verse=verse.reference.last_verse)
        members.append((side_index, verse))
    yield span, members


def _find_problem(sides: Sequence[Sequence[Verse]]) -> str | None:
    covered_numbers = set()
    for side in sides:
        references = Counter(verse.reference for verse in side)
        if len(references) < len(side):
            return "with a duplicate reference"
        ranges = (range(item.first_verse, item.last_verse + 1) for item in references)
        covered_numbers.add(frozenset().union(*ranges))
    return "on one side only" if len(covered_numbers) > 1 else None
