"""Word statistics of one side of a parallel corpus, for truecasing and copying unknown words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field

from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import OrthographyProfile
from fewglot.text.orthography.casing import compute_capital_fraction, is_acronym
from fewglot.text.privacy import (
    flag_address_tokens,
    is_private,
    is_unsegmented_sentence,
    remove_private_spans,
)
from fewglot.text.tokenization import has_letter, is_punctuation
from fewglot.translate.codecs.copying import find_acronyms, is_title_case, is_verbatim_token
from fewglot.translate.codecs.morphology import Morphology
from fewglot.translate.codecs.word import continues_sentence

_RARE_WORD_COUNT = 20
"""A word with a lower count is copied if most of its translations contain the word itself."""
_RARE_NAME_COUNT = 3
_RARE_PUNCTUATION_COUNT = 10
"""Names and punctuation with counts below these two thresholds are always copied."""
_MAX_VOCABULARY_SIZE = 100_000
_HEADING_CAPITAL_FRACTION = 0.75
"""A sentence with a larger fraction of capitalized words is a heading, so they are not names."""


@dataclass(frozen=True)
class WordStatistics:
    """The whole words of a subword model's training text. The field names are serialized."""

    vocabulary: Vocabulary
    """Every spelling in the training text, with sentence-initial words truecased."""
    copied: list[str]
    """Copied words: rare words that the training pairs mostly leave untranslated."""
    morphology: Morphology
    """An unknown word is translated only if it is a compound or inflection of known words."""
    orthography: Annotated[OrthographyProfile, Field(exclude=True)]
    """It is saved in a file of its own."""

    @classmethod
    def from_pairs(cls, pairs: Sequence[tuple[str, str]], orthography: OrthographyProfile) -> Self:
        """Count the words in the first sentence of each of `pairs`, omitting private text.

        `orthography` is the profile of those sentences.
        """
        fold_case = orthography.fold_case
        word_counts, initial_counts, copy_counts = Counter[str](), Counter[str](), Counter[str]()
        for sentence, translation in pairs:
            words = [
                word for _, word in orthography.find_token_spans(remove_private_spans(sentence))
            ]
            if sum(not is_punctuation(word) for word in words) == 1:
                words = [word for word in words if not is_unsegmented_sentence(word)]
            copy_counts.update(
                word
                for word in words
                if word in translation
                and has_letter(word)
                and count_occurrences(word, translation, orthography)
            )
            if (start := orthography.find_first_word(words)) < len(words):
                initial_counts[words.pop(start)] += 1
            word_counts.update(words)
        for word in filter(is_private, word_counts.keys() | initial_counts.keys()):
            del word_counts[word], initial_counts[word], copy_counts[word]
        copied_words = sorted(
            word
            for word, count in copy_counts.items()
            if word_counts[word] + initial_counts[word] < min(_RARE_WORD_COUNT, 2 * count)
            and not orthography.is_unsegmented(word, 0)
        )
        canonical_spellings = {
            fold_case(word): word for word, _ in reversed(word_counts.most_common())
        }
        for word, count in initial_counts.most_common():
            word_counts[canonical_spellings.setdefault(fold_case(word), word)] += count
        # Ties in order of first occurrence would leak the sentences that contain rare words.
        sorted_counts = dict(
            sorted(
                word_counts.most_common(_MAX_VOCABULARY_SIZE),
                key=lambda entry: (-entry[1], fold_case(entry[0])),
            )
        )
        vocabulary = Vocabulary(list(sorted_counts), list(sorted_counts.values()), orthography)
        repeated_words = vocabulary.take_most_frequent(vocabulary.count_frequent_words(2))
        morphology = Morphology.from_words(vocabulary.words[len(repeated_words) :], repeated_words)
        return cls(vocabulary, copied_words, morphology, orthography)

    def is_copied(self, word: str, previous_tokens: list[str]) -> bool:
        """Return whether `word`, after up to two `previous_tokens`, is copied untranslated."""
        if self.orthography.is_unsegmented(word, 0):
            return False
        if is_punctuation(word):
            return self.vocabulary.get_count(word) < _RARE_PUNCTUATION_COUNT
        if self._is_name(word, previous_tokens):
            return True
        if self.vocabulary.find_index(word) is not None:
            return False
        known_form_id = self.morphology.find_known_form(word, self.vocabulary)
        may_be_name = self.orthography.capitals_mark_names and self._starts_with_capital(word)
        return not known_form_id and (
            may_be_name or not self.morphology.split_compound(word, self.vocabulary)
        )

    def truecase_sentence(self, sentence: str) -> str:
        """Return `sentence` with its first word in the case that it has inside sentences."""
        start, word = self.find_first_word_span(sentence)
        if not is_title_case(word, self.orthography) and self.get_count(word):
            return sentence  # `US` is not `us`
        if is_acronym(word) and word in self.find_unknown_acronyms(self._split_words(sentence)):
            return sentence
        return sentence[:start] + self._get_canonical_spelling(word) + sentence[start + len(word) :]

    def normalize_spellings(self, sentence: str) -> str:
        """Return `sentence` truecased, with known spellings for case and apostrophe variants."""
        sentence = self.truecase_sentence(sentence)
        spans = self.orthography.find_token_spans(sentence)
        words, parts, end = [word for _, word in spans], [], 0
        is_address = flag_address_tokens(sentence, words)  # URL paths are case-sensitive
        acronyms = self.find_unknown_acronyms(words)
        unseen_indices = [
            i
            for i, word in enumerate(words)
            if not (word in self._counts or is_address[i] or word in acronyms)
        ]
        is_heading = (
            unseen_indices
            and len(words) > 3
            and compute_capital_fraction(map(self.orthography.get_initial, words[1:]))
            > _HEADING_CAPITAL_FRACTION
        )
        for i in unseen_indices:
            start, word = spans[i]
            is_name = (
                is_title_case(word, self.orthography)
                and not is_heading
                and self._is_name(word, words[max(0, i - 2) : i])
            )
            parts += [sentence[end:start], word if is_name else self._get_canonical_spelling(word)]
            end = start + len(word)
        return "".join(parts) + sentence[end:]

    def find_unknown_acronyms(self, words: Sequence[str]) -> set[str]:
        """Return the acronyms among a sentence's `words` that the training text lacks."""
        acronyms = (words[index] for index in find_acronyms(words, self.orthography))
        return {word for word in acronyms if not self.get_count(word)}

    def find_first_word_span(self, sentence: str) -> tuple[int, str]:
        """Return (offset, token) of the word that has the capital of `sentence`, or (0, "")."""
        prefix = sentence.partition(" ")[0]
        # Only a tag, a placeholder or a pair of quotes makes a token depend on later text.
        for text in (prefix, sentence) if prefix.isalpha() else (sentence,):
            spans = self.orthography.find_token_spans(text)
            index = self.orthography.find_first_word([token for _, token in spans])
            if index < len(spans):
                return spans[index]
        return 0, ""

    def _split_words(self, sentence: str) -> list[str]:
        return [word for _, word in self.orthography.find_token_spans(sentence)]

    def _starts_with_capital(self, word: str) -> bool:
        return self.orthography.get_initial(word).isupper()

    def _is_name(self, word: str, previous_tokens: list[str]) -> bool:
        if word in self._copied_words:
            return True
        if not self._starts_with_capital(word) or not continues_sentence(previous_tokens):
            return False
        if self.orthography.capitals_mark_names:
            return self.get_count(word) < _RARE_NAME_COUNT
        # This language capitalizes other words too, so require two in a row: `Frau Rosenberg`.
        return (
            self._starts_with_capital(previous_tokens[-1])
            and self.vocabulary.find_index(word) is None
        )

    def get_count(self, word: str) -> int:
        """Return the count of `word` in exactly this spelling."""
        return self._counts.get(word, 0)

    @cached_property
    def _counts(self) -> dict[str, int]:
        return dict(zip(self.vocabulary.words, self.vocabulary.counts, strict=True))

    def _get_canonical_spelling(self, word: str) -> str:
        index = self.vocabulary.find_index(word)
        if index is None or word in self._copied_words or is_verbatim_token(word, self.orthography):
            return word
        return self.vocabulary.words[index]

    @cached_property
    def _copied_words(self) -> set[str]:
        return set(self.copied)


def count_occurrences(word: str, sentence: str, orthography: OrthographyProfile) -> int:
    """Return how many tokens of `sentence`, as `orthography` splits it, equal `word`."""
    return sum(word == token for _, token in orthography.find_token_spans(sentence))
