"""The mapping between words and their indices and counts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field

from fewglot.text.orthography import LEGACY_PROFILE, OrthographyProfile
from fewglot.text.orthography.casing import is_acronym


@dataclass(frozen=True)
class Vocabulary:
    """A language's words, each in its canonical spelling, most frequent first."""

    words: list[str]
    counts: list[int]
    """Occurrence counts. Zero for words from a vector file."""
    orthography: Annotated[OrthographyProfile, Field(exclude=True)] = field(
        default_factory=lambda: LEGACY_PROFILE, repr=False, compare=False
    )
    """Defines which spellings are one word. Not serialized: see `with_orthography`."""

    def __post_init__(self) -> None:
        if len(self.words) != len(self.counts):
            raise ValueError(f"{len(self.words)} words have {len(self.counts)} counts")

    def __len__(self) -> int:
        return len(self.words)

    def with_orthography(self, orthography: OrthographyProfile) -> Self:
        """Return a copy that folds case by `orthography`, as a loaded vocabulary must."""
        return replace(self, orthography=orthography)

    def fold_case(self, token: str) -> str:
        """Return `token` without capitals and apostrophe variants, by this language's rules."""
        return self.orthography.fold_case(token)

    def get_key(self, token: str) -> str:
        """Return `fold_case(token)`, except for an acronym that is a separate entry (`WHO`)."""
        return token if token in self._acronyms else self.fold_case(token)

    def get_frequency(self, word: str) -> float:
        """Return the relative frequency of `word`, or 0 if it is unknown."""
        return self.get_count(word) / max(1, self._total_count)

    def get_count(self, word: str) -> int:
        """Return the occurrence count of `word`, ignoring case, or 0 if it is unknown."""
        return 0 if (index := self.find_index(word)) is None else self.counts[index]

    @cached_property
    def _total_count(self) -> int:
        return sum(self.counts)

    def find_index(self, token: str) -> int | None:
        """Return the index of the most frequent case variant of `token`, or None if unknown.

        An acronym that is a separate entry is found only by its exact spelling.
        """
        return self._indices_by_key.get(self.get_key(token))

    def find_index_prefer_exact(self, token: str) -> int | None:
        """Like `find_index`, but prefer the exact `token`: vector files may have case variants."""
        index = self.find_index(token)
        return index if index is None else self._exact_indices.get(token, index)

    def count_frequent_words(self, min_count: int) -> int:
        """Return the number of words that occur at least `min_count` times."""
        return sum(count >= min_count for count in self.counts)

    def take_most_frequent(self, count: int) -> Self:
        """Return the vocabulary of the `count` most frequent words."""
        return replace(self, words=self.words[:count], counts=self.counts[:count])

    def select_rows(self, indices: Sequence[int]) -> Self:
        """Return the vocabulary of the words at `indices`, in that order."""
        words, counts = [self.words[i] for i in indices], [self.counts[i] for i in indices]
        return replace(self, words=words, counts=counts)

    @cached_property
    def _indices_by_key(self) -> dict[str, int]:
        return {self.get_key(word): index for word, index in reversed(self._exact_indices.items())}

    @cached_property
    def _acronyms(self) -> set[str]:
        """The acronyms that have the same folded form as an entry that is not an acronym."""
        if self.orthography.is_legacy or not (acronyms := set(filter(is_acronym, self.words))):
            return set()
        other_keys = {self.fold_case(word) for word in self.words if word not in acronyms}
        return {word for word in acronyms if self.fold_case(word) in other_keys}

    @cached_property
    def _exact_indices(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self)), strict=True))
