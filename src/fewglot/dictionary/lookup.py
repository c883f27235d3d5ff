"""Dictionary lookup: from the words that a caller typed to their entries."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from fewglot.dictionary.decisions import Decision
from fewglot.dictionary.entries import Entry
from fewglot.dictionary.lexicon import Lexicon
from fewglot.dictionary.result import AlignmentResult, Direction
from fewglot.dictionary.search import TermSearch, VectorSearch
from fewglot.dictionary.terms import TermIndex
from fewglot.errors import UserError, format_option
from fewglot.storage.metadata import ModelMetadata
from fewglot.text.privacy import is_private

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EntryFinder:
    """Looks terms up in the parts of an `Alignment`, which documents the fields."""

    metadata: ModelMetadata
    result: AlignmentResult
    lexicon: Lexicon
    seed_entries: Sequence[Decision]
    decisions: Sequence[Decision]
    _indexes: dict[str, TermIndex] = field(default_factory=dict)
    _searches: dict[Direction, TermSearch] = field(default_factory=dict)

    def suggest_terms(self, word: str, language: str, count: int) -> list[str]:
        """Return up to `count` other terms of `language` that start with `word`."""
        index = self.get_index(language)
        prefix, get_key = index.vocabulary.orthography.normalize(word), index.vocabulary.get_key
        completions = index.prefix_index.find_completions(prefix, count + 1)
        return [other for other in completions if get_key(other) != get_key(prefix)][:count]

    def iterate_entries(
        self,
        words: str | Iterable[str] | None,
        direction: Direction,
        top: int,
        unknown_words: list[str],
        warn: bool = True,
    ) -> Iterator[Entry]:
        """Yield the entries of `words`, and append those that have none to `unknown_words`.

        With `warn`, those are also logged. None selects every term.
        """
        self.metadata.check_direction(*direction)
        if top < 1:
            raise UserError(
                f"{format_option('top', top)}: give a number above zero.",
                code="invalid_option",
                parameter="top",
            )
        sources, targets = map(self.get_index, direction)
        normalize, missing_words = sources.vocabulary.orthography.normalize, []
        queries: Sequence[tuple[str, int | None]]
        if words is None:
            queries = [(sources.vocabulary.words[i], i) for i in sources.list_headword_ids()]
        else:
            queries = [
                (w, sources.find_id(w)) for w in ([words] if isinstance(words, str) else words)
            ]
        source_ids = [term_id for _, term_id in queries if term_id is not None]
        rankings = self.get_search(direction).iterate_candidates(source_ids, top)
        for word, source_id in queries:
            if source_id is None or not (candidates := next(rankings)):
                missing_words.append(word)
                continue
            spelling = word if words is None else normalize(word)
            for candidate in candidates[:top]:
                if not is_private(translation := targets.vocabulary.words[candidate.target_id]):
                    stems = sources.get_stem(source_id), targets.get_stem(candidate.target_id)
                    yield Entry.from_candidate((spelling, translation), stems, candidate)
        if words is not None:
            unknown_words += missing_words
            if warn:
                self._log_missing_words(list(map(normalize, missing_words)), direction[0])

    def get_index(self, language: str) -> TermIndex:
        """Return the cached index of the terms of `language`."""
        self.metadata.check_language(language)
        if language not in self._indexes:
            listed_terms = [
                term
                for pair in [*self.seed_entries, *self.decisions]
                for name, term in zip(pair[:2], (pair.source, pair.target), strict=True)
                if name == language and pair.action == "accept"
            ]
            self._indexes[language] = TermIndex(
                self.result.vectors[language].vocabulary,
                self.lexicon.terms.get(language),
                listed_terms,
            )
        return self._indexes[language]

    def get_search(self, direction: Direction) -> TermSearch:
        """Return the cached search of `direction`."""
        if direction not in self._searches:
            # The vectors of a model from pairs alone are derived from its entries.
            vector_search = VectorSearch(self.result, direction) if self.result.agreement else None
            self._searches[direction] = TermSearch(
                direction,
                {language: self.get_index(language) for language in direction},
                vector_search,
                self.lexicon.tables.get(direction),
                self.seed_entries,
                self.decisions,
            )
        return self._searches[direction]

    def _log_missing_words(self, words: Sequence[str], language: str) -> None:
        find_id = self.get_index(language).find_id
        if unknown_words := [word for word in words if find_id(word) is None]:
            suggestions = ", ".join(self.suggest_terms(unknown_words[0], language, 5))
            log.warning(
                f"Not among this alignment's {language} words {_format_examples(unknown_words)}"
                + (f". It has {suggestions}." if suggestions else "")
            )
        if untranslated_words := [word for word in words if find_id(word) is not None]:
            log.warning(f"Words with no known translation {_format_examples(untranslated_words)}")


def _format_examples(words: Sequence[str]) -> str:
    return f"({len(words)}): {', '.join(words[:10])}{', ...' if len(words) > 10 else ''}"
