"""The terms of one language that an alignment can look up, whichever input they came from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.browsing import PrefixIndex, is_public_headword
from fewglot.dictionary.lexicon import Terms
from fewglot.text.tokenization import is_headword

_MIN_STEM_LENGTH, _MIN_STEM_FRACTION = 4, 0.75
"""Without sentence pairs, forms of one stem are recognized by their common prefix."""


class TermIndex:
    """The words that have vectors, at their rows, followed by the other words and phrases."""

    def __init__(self, words: Vocabulary, terms: Terms | None, listed_terms: Iterable[str]) -> None:
        """Index the vectors' `words`, the `terms` of the pairs, and the user's `listed_terms`."""
        self.vector_count = len(words)
        self.lexicon_ids: list[int] = []
        """The index of each of `terms`."""
        added_terms: list[str] = []
        counts = list(words.counts)
        if terms:
            for term, count in zip(terms.vocabulary.words, terms.vocabulary.counts, strict=True):
                if (index := words.find_index_prefer_exact(term)) is None:
                    index = len(counts)
                    added_terms.append(term)
                    counts.append(count)
                self.lexicon_ids.append(index)
        known = replace(words, words=words.words + added_terms, counts=counts)
        new_terms = {known.fold_case(t): t for t in listed_terms if known.find_index(t) is None}
        self.vocabulary = (
            replace(known, words=[*known.words, *new_terms.values()], counts=counts + [0] * size)
            if (size := len(new_terms))
            else known
        )
        self._stem_ids = {
            self.lexicon_ids[index]: self.lexicon_ids[stem_id]
            for index, stem_id in enumerate(terms.stem_ids if terms else ())
        }

    @cached_property
    def prefix_index(self) -> PrefixIndex:
        return PrefixIndex(self.vocabulary)

    def find_id(self, term: str) -> int | None:
        """Return the index of the raw `term`, or None if it is unknown or punctuation."""
        term = self.vocabulary.orthography.normalize(term)
        index = self.vocabulary.find_index_prefer_exact(term)
        # A reviewer may write a bound stem with a hyphen, and has a count of 0.
        is_listed = index is not None and index >= self.vector_count
        return index if is_headword(term) or (is_listed and term.startswith("-")) else None

    def list_headword_ids(self) -> list[int]:
        """Return the indices of the terms of the whole dictionary, by descending frequency."""
        words, counts = self.vocabulary.words, self.vocabulary.counts
        ids = [index for index, word in enumerate(words) if is_public_headword(word)]
        # The words of a vector file have no counts, but are sorted.
        return sorted(ids, key=lambda index: -counts[index]) if counts[0] else ids

    def get_stem(self, index: int) -> str:
        """Return the citation form of the stem group of the term at `index`."""
        return self.vocabulary.words[self._stem_ids.get(index, index)]

    def list_form_ids(self, index: int) -> list[int]:
        """Return the stem group of the term at `index`: its citation form, then by frequency."""
        stem_id = self._stem_ids.get(index, index)
        return [stem_id, *self._forms_by_stem.get(stem_id, ())]

    def find_related_ids(self, index: int) -> set[int]:
        """Return the probable forms of the stem of the term at `index`, including that term."""
        if index in self._stem_ids:
            return set(self.list_form_ids(index))
        key = self.vocabulary.fold_case(self.vocabulary.words[index])
        return {index} | {
            other_id
            for other_id, other in self._keys_by_prefix.get(key[:_MIN_STEM_LENGTH], ())
            if _is_suffixed_form(*sorted((key, other), key=len))
        }

    @cached_property
    def _forms_by_stem(self) -> dict[int, list[int]]:
        forms = defaultdict(list)
        for index, stem_id in self._stem_ids.items():
            if index != stem_id:
                forms[stem_id].append(index)
        return forms

    @cached_property
    def _keys_by_prefix(self) -> dict[str, list[tuple[int, str]]]:
        keys = defaultdict(list)
        for index, key in enumerate(map(self.vocabulary.fold_case, self.vocabulary.words)):
            if len(key) >= _MIN_STEM_LENGTH and " " not in key:
                keys[key[:_MIN_STEM_LENGTH]].append((index, key))
        return keys


def _is_suffixed_form(shorter: str, longer: str) -> bool:
    """Return whether `longer` is `shorter` with a suffix, which may replace its last letter."""
    stem_length = len(shorter) - (not longer.startswith(shorter))
    return (
        len(shorter) < len(longer)
        and longer.startswith(shorter[:stem_length])
        and 2 * stem_length >= _MIN_STEM_FRACTION * (len(shorter) + len(longer))
    )
