"""The results of a dictionary lookup."""

from collections.abc import Iterable
from typing import NamedTuple, Self


class Candidate(NamedTuple):
    """A translation of a source term, as an index into the target language's terms."""

    target_id: int
    score: float
    link_count: int = 0
    is_accepted: bool = False


class _EntryFields(NamedTuple):
    source: str
    target: str
    score: float
    """The confidence that the entry is correct, from 0 to 1."""


class Entry(_EntryFields):
    """A word or phrase and one of its translations. It unpacks into (source, target, score)."""

    link_count: int = 0
    """The number of times that the two are linked in the training pairs."""
    stem: str = ""
    """The citation form of the stem group of `source`."""
    target_stem: str = ""
    is_accepted: bool = False
    """Whether a reviewer accepted the entry."""

    @classmethod
    def from_candidate(
        cls, texts: tuple[str, str], stems: tuple[str, str], candidate: Candidate
    ) -> Self:
        """Return the entry of `candidate`, whose (source, target) have `texts` and `stems`."""
        entry = cls(*texts, round(candidate.score, 4))
        entry.stem, entry.target_stem = stems
        entry.link_count, entry.is_accepted = candidate.link_count, candidate.is_accepted
        return entry

    def format_row(self, counts: bool = False) -> str:
        """Return the entry as a tab-separated line. `counts` adds the link count and both stems."""
        details = f"\t{self.link_count}\t{self.stem}\t{self.target_stem}" if counts else ""
        return f"{self.source}\t{self.target}\t{self.score:.4f}{details}\n"


class LookupResult(list[Entry]):
    """A list of entries, with the queries that the dictionary does not contain."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        super().__init__(entries)
        self.unknown_words: list[str] = []
        """The queries without an entry, as the caller spelt them and in that order."""
