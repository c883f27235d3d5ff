"""The part of `Alignment` that this package uses. `Alignment` itself is in a higher layer."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from fewglot.data.language_detection import detect_unexpected_language
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.decisions import Decision
from fewglot.dictionary.entries import Entry
from fewglot.dictionary.lexicon import Lexicon
from fewglot.storage.metadata import ModelMetadata
lazy from fewglot.word_alignment.links import CorpusLinks


class Dictionary(Protocol):
    """See `Alignment` for each member."""

    @property
    def metadata(self) -> ModelMetadata: ...

    @property
    def decisions(self) -> Sequence[Decision]: ...

    @property
    def seed_entries(self) -> Sequence[Decision]: ...

    @property
    def lexicon(self) -> Lexicon: ...

    def stream(
        self,
        words: str | Iterable[str] | None,
        source: str,
        target: str,
        *,
        top: int = 5,
        warn: bool = True,
    ) -> Iterator[Entry]: ...

    def get_vocabulary(self, language: str) -> Vocabulary: ...

    def has_aligner(self, source: str, target: str) -> bool: ...

    def link_tokens(
        self,
        source: str,
        target: str,
        source_sentences: Iterable[Sequence[str]],
        target_sentences: Iterable[Sequence[str]],
    ) -> CorpusLinks: ...


def detect_other_language(
    dictionary: Dictionary, lines: Sequence[str], expected: str
) -> str | None:
    """Return the language of `dictionary` that `lines` are clearly in, unless it is `expected`."""
    vocabularies = {name: dictionary.get_vocabulary(name) for name in dictionary.metadata.languages}
    return detect_unexpected_language(lines, expected, vocabularies)
