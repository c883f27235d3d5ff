"""The possible glosses of a word or phrase, before its context is considered."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from fewglot.data.glosses import GlossBasis
from fewglot.dictionary.browsing import is_public_headword
from fewglot.dictionary.decisions import select_pairs
from fewglot.dictionary.entries import Entry
from fewglot.dictionary.workshop.interface import Dictionary
from fewglot.dictionary.workshop.related_forms import FormIndex
from fewglot.text.tokenization import has_letter, is_punctuation, is_verbatim

_CANDIDATE_COUNT = 8
_CONFIDENCE_WEIGHT = 5.0
"""In links. It ranks the entries of rare words, and those of an alignment without pairs."""
_MIN_WEIGHT = 1e-4
_MIN_PHRASE_FRACTION = 0.8
_SIMILARITY_EXPONENT = 4
_MIN_STEM_CONFIDENCE = 0.15


class GlossCandidate(NamedTuple):
    """One translation of a word."""

    key: str
    """The case-folded translation, by which contexts are counted."""
    gloss: str
    prior: float
    confidence: float
    basis: GlossBasis


class CandidateFinder:
    """Finds the candidates of many words at once."""

    def __init__(self, dictionary: Dictionary, source: str, target: str) -> None:
        self._dictionary, self._direction = dictionary, (source, target)
        self._vocabulary = dictionary.get_vocabulary(source)
        self._fold_target = dictionary.get_vocabulary(target).fold_case
        self._rejected_pairs = {
            (self._vocabulary.fold_case(word), self._fold_target(translation))
            for word, translation in select_pairs(dictionary.decisions, self._direction, "reject")
        }
        self._entries: dict[str, list[Entry]] = {}

    def find_entries(self, terms: Iterable[str]) -> dict[str, list[Entry]]:
        """Return the entries of those `terms` that have any, best first."""
        get_key = self._vocabulary.get_key
        keys = {t: get_key(t) for t in terms if self._vocabulary.find_index(t) is not None}
        new_keys = [key for key in dict.fromkeys(keys.values()) if key not in self._entries]
        self._entries |= {key: [] for key in new_keys}
        stream = self._dictionary.stream
        for entry in stream(new_keys, *self._direction, top=_CANDIDATE_COUNT, warn=False):
            # `source` has the corpus's apostrophe, whereas a key has U+0027.
            self._entries.setdefault(get_key(entry.source), []).append(entry)
        return {term: self._entries[key] for term, key in keys.items() if self._entries[key]}

    def find_candidates(self, words: Sequence[str]) -> list[list[GlossCandidate]]:
        """Return at least one candidate for each of `words`, which are vocabulary keys."""
        entries = self.find_entries(words)
        related_forms = {
            word: self._form_index.find_forms(self._vocabulary.fold_case(word))
            for word in words
            if word not in entries and has_letter(word) and not is_verbatim(word)
        }
        entries |= self.find_entries(form for item in related_forms.values() for form, _ in item)
        results = []
        for word in words:
            if word in related_forms:
                candidate = self._vote_on_gloss(word, related_forms[word], entries)
            elif is_punctuation(word):
                candidate = GlossCandidate("", "", 1, 1, "punctuation")
            elif word not in entries or (is_verbatim(word) and not is_certain(entries[word][0])):
                candidate = GlossCandidate("", "", 1, 1, "copy")
            else:
                candidate = None
            results.append([candidate] if candidate else self._convert_entries(entries[word]))
        return results

    @cached_property
    def _form_index(self) -> FormIndex:
        words = (word for word in self._vocabulary.words if " " not in word)
        return FormIndex(list(map(self._vocabulary.fold_case, filter(is_public_headword, words))))

    def _convert_entries(self, entries: Sequence[Entry]) -> list[GlossCandidate]:
        entries = list(filter(is_certain, entries)) or entries
        keys = [self._fold_target(entry.target) for entry in entries]
        total = sum(entry.link_count for entry in entries) + _CONFIDENCE_WEIGHT
        phrases = [(key.split(), e) for key, e in zip(keys, entries, strict=True) if " " in key]
        candidates = []
        for key, entry in zip(keys, entries, strict=True):
            # A word that is mostly linked as a part of one phrase is shown as that phrase.
            min_count = max(1, _MIN_PHRASE_FRACTION * entry.link_count)
            containing = (e for words, e in phrases if key in words and e.link_count >= min_count)
            shown = next(containing, entry)
            prior = (entry.link_count + _CONFIDENCE_WEIGHT * entry.score + _MIN_WEIGHT) / total
            candidates.append(GlossCandidate(key, shown.target, prior, shown.score, "entry"))
        return candidates

    def _vote_on_gloss(
        self, word: str, forms: Sequence[tuple[str, float]], entries: dict[str, list[Entry]]
    ) -> GlossCandidate:
        """Return the translation that the related `forms`, (form, similarity), support most."""
        votes: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
        key = self._vocabulary.fold_case(word)
        for form, similarity in forms:
            for entry in entries.get(form, [])[:3]:
                if (key, self._fold_target(entry.target)) not in self._rejected_pairs:
                    weight = similarity**_SIMILARITY_EXPONENT * entry.score
                    votes[entry.target_stem].append(
                        (weight, similarity * entry.score, entry.target)
                    )
        winners = max(votes.values(), key=lambda item: sum(vote[0] for vote in item), default=[])
        _, confidence, gloss = max(winners, default=(0, 0, ""))
        if confidence < _MIN_STEM_CONFIDENCE:
            return GlossCandidate("", "", 1, 0, "unknown")
        return GlossCandidate(self._fold_target(gloss), gloss, 1, confidence, "stem")


def is_certain(entry: Entry) -> bool:
    """Return whether `entry` comes from a reviewer or from the user's word list."""
    return entry.is_accepted or entry.score >= 1
