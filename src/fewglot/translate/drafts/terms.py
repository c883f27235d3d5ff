"""Key terms: reading a list, finding its terms in a source and their renderings in an output."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from fewglot.data.vocabulary import Vocabulary
from fewglot.formats.decoding import Encodings
from fewglot.formats.word_lists import LanguageColumn, WordList, read_word_list
from fewglot.text.tokenization import has_letter, is_punctuation
from fewglot.translate.drafts.words import BoundedCache, TokenizedSentence, WordSplitter

_WILDCARD = "*"
_UNKNOWN_WORD_COVERAGE = 0.05
_MIN_SOURCE_STEM_LENGTH, _MAX_SUFFIX_LENGTH = 3, 3
_MIN_RELATIVE_SUFFIX_COUNT = 0.2
"""A suffix is an inflection if it attaches to this fraction of the most productive one's words."""
_MIN_SUFFIX_COUNT = 3
_MIN_AFFIXED_LENGTH = 4
"""A shorter rendering is part of too many unrelated words."""
_MIN_AFFIXED_FRACTION = 1 / 3
_STEM_FRACTION = 0.6


class _TermColumn(LanguageColumn):
    """A column that accepts phrases and words that the model lacks."""

    def compute_coverage(self, words: Sequence[str]) -> float:
        parts = [part.strip(_WILDCARD) for word in words for part in word.split()]
        return max(
            super().compute_coverage(parts), _UNKNOWN_WORD_COVERAGE * any(map(has_letter, parts))
        )


@dataclass(frozen=True)
class TermList:
    """Key terms, as returned by `Translator.read_terms`."""

    pairs: tuple[tuple[str, str], ...]
    """(source term, rendering). The first rendering of a term is the preferred one."""

    @classmethod
    def from_word_list(
        cls, word_list: WordList, columns: Sequence[tuple[str, Vocabulary]], encoding: Encodings
    ) -> Self:
        """Read `word_list` in `encoding`. `columns` are the two (language, vocabulary)."""
        if isinstance(word_list, Mapping | list | tuple) and not word_list:
            return cls(())
        source, target = (_TermColumn(*column) for column in columns)
        return cls(tuple(read_word_list(word_list, source, target, encoding, keep_case=True)))

    def map_renderings_to_themselves(self) -> Self:
        """Return the list that carries the renderings through a translation from a pivot."""
        return type(self)(tuple((text.replace(_WILDCARD, ""), text) for _, text in self.pairs))


class TermMatch(NamedTuple):
    """An occurrence of a term: the source tokens from index `start` up to `stop`."""

    start: int
    stop: int
    renderings: Sequence[str]
    is_inflected: bool = False

    @property
    def preferred_text(self) -> str:
        """The text that is written where the output has no rendering."""
        return " ".join(self.renderings[0].replace(_WILDCARD, "").split())


class _Term(NamedTuple):
    tokens: Sequence[str]
    keys: Sequence[str]
    renderings: list[str]
    is_prefix: bool
    """Whether a final wildcard allows any ending."""


class TermMatcher:
    """Matches the terms of a list for the languages with the given splitters and vocabularies."""

    def __init__(
        self,
        terms: TermList,
        splitters: tuple[WordSplitter, WordSplitter],
        vocabularies: tuple[Vocabulary, Vocabulary],
    ) -> None:
        source_splitter, self._target_splitter = splitters
        self._source_vocabulary, self._target_vocabulary = vocabularies
        renderings = defaultdict(list)
        for term, rendering in terms.pairs:
            if not is_punctuation(text := self._target_splitter.orthography.normalize(rendering)):
                renderings[source_splitter.orthography.normalize(term)].append(text)
        self._terms: dict[str, list[_Term]] = {}
        """By the key of the first token."""
        for term, texts in renderings.items():
            sentence = source_splitter.split_sentence(term.strip(_WILDCARD))
            if sentence.word_keys:
                entry = _Term(sentence.tokens, sentence.keys, texts, term.endswith(_WILDCARD))
                self._terms.setdefault(sentence.keys[0], []).append(entry)
        self._candidates = BoundedCache(self._list_candidates)
        self._patterns = BoundedCache(self._build_patterns)

    def find_terms(self, source: TokenizedSentence) -> list[TermMatch]:
        """Return the terms of `source`, in order. Of overlapping ones, the longest is kept."""
        matches = [
            match
            for start, key in enumerate(source.keys)
            if self._candidates[key] and (match := self._match_at(source, start))
        ]
        kept: list[TermMatch] = []
        covered: set[int] = set()
        for match in sorted(matches, key=lambda match: match.start - match.stop):
            if covered.isdisjoint(indices := range(match.start, match.stop)):
                kept.append(match)
                covered.update(indices)
        return sorted(kept)

    def count_renderings(self, match: TermMatch, output: TokenizedSentence) -> int:
        """Return how often `output` has a rendering of `match`."""
        # Doubled spaces let `str.count` find adjacent occurrences.
        text = output.padded_text.replace(" ", "  ")
        return sum(
            max(text.count(pattern.replace(" ", "  ")) for pattern in patterns)
            for patterns in (self._patterns[item, match.is_inflected] for item in match.renderings)
        )

    def _match_at(self, source: TokenizedSentence, start: int) -> TermMatch | None:
        """Prefer the longest term, then the listed form, then the listed capitals: `God`, `god`."""
        ranked_terms = []
        for term in self._candidates[source.keys[start]]:
            stop = start + len(term.keys)
            keys = source.keys[start:stop]
            if len(keys) == len(term.keys) and all(
                self._is_form_of(key, base, term.is_prefix)
                for key, base in zip(keys, term.keys, strict=True)
            ):
                rank = stop, keys == term.keys, source.tokens[start:stop] == term.tokens
                ranked_terms.append((rank, term))
        if not ranked_terms:
            return None
        (stop, is_exact, _), term = max(ranked_terms, key=lambda entry: entry[0])
        return TermMatch(start, stop, term.renderings, not is_exact)

    def _list_candidates(self, key: str) -> list[_Term]:
        return [
            term
            for length in range(len(key), 0, -1)
            for term in self._terms.get(key[:length], ())
            if self._is_form_of(key, key[:length], term.is_prefix)
        ]

    def _is_form_of(self, key: str, base: str, allows_any_suffix: bool) -> bool:
        if key == base or not key.startswith(base):
            return key == base
        if allows_any_suffix:
            return True
        return len(base) >= _MIN_SOURCE_STEM_LENGTH and key[len(base) :] in self._inflections

    @cached_property
    def _inflections(self) -> set[str]:
        """The most productive suffixes of the source language."""
        words = set(map(self._source_vocabulary.fold_case, self._source_vocabulary.words))
        counts = Counter(
            word[-length:]
            for word in words
            for length in range(1, min(_MAX_SUFFIX_LENGTH, len(word) - _MIN_SOURCE_STEM_LENGTH) + 1)
            if word[:-length] in words and word[-length:].isalpha()
        )
        min_count = _MIN_RELATIVE_SUFFIX_COUNT * max(counts.values(), default=0)
        return {suffix for suffix, n in counts.items() if n >= max(_MIN_SUFFIX_COUNT, min_count)}

    def _build_patterns(self, key: tuple[str, bool]) -> list[str]:
        """Return the substrings of a padded output that count as the rendering in `key`."""
        rendering, is_inflected = key
        sentence = self._target_splitter.split_sentence(rendering.replace(_WILDCARD, ""))
        text = " ".join(sentence.word_keys)
        if _WILDCARD in (rendering[0], rendering[-1]):
            return [" " * (rendering[0] != _WILDCARD) + text + " " * (rendering[-1] != _WILDCARD)]
        if len(text) < _MIN_AFFIXED_LENGTH:
            return [f" {text} "]
        if is_inflected:  # so the translation may replace an affix of the rendering
            length = max(_MIN_AFFIXED_LENGTH, round(_STEM_FRACTION * len(text)))
            return [text] if " " in text else [text[:length], text[-length:]]
        takes_affixes = any(
            map(self._takes_affixes, {sentence.word_keys[0], sentence.word_keys[-1]})
        )
        return [text if takes_affixes else f" {text} "]

    def _takes_affixes(self, key: str) -> bool:
        """Return whether the training text often has `key` as part of a longer word."""
        total_count = sum(count for word, count in self._target_counts if key in word)
        bare_count = self._target_vocabulary.get_count(key)
        return (
            len(key) >= _MIN_AFFIXED_LENGTH
            and bare_count < (1 - _MIN_AFFIXED_FRACTION) * total_count
        )

    @cached_property
    def _target_counts(self) -> list[tuple[str, int]]:
        vocabulary = self._target_vocabulary
        return list(
            zip(map(vocabulary.fold_case, vocabulary.words), vocabulary.counts, strict=True)
        )
