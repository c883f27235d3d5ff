"""Unsupervised morphology: compound splitting and suffix rules, which map rare to known words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import OrthographyProfile
from fewglot.translate.codecs.tokens import FIRST_LINK_ID, FIRST_WORD_ID, LINK_COUNT

_HYPHEN = "-"
_MIN_PART_LENGTH = 4
_MAX_LINK_LENGTH = 2
_MAX_WORD_LENGTH = 60
_MIN_COMPOUND_FRACTION = 0.1
"""A language has closed compounds if at least this fraction of its rare words can be split."""
_MIN_LINK_FRACTION = 0.04
_MIN_STEM_LENGTH = 4
_MAX_SUFFIX_LENGTH = 3
_MAX_SUFFIX_RULES = 60
_MIN_PATTERN_COUNT = 8
_SAMPLE_SIZE = 5_000


@dataclass(frozen=True)
class Morphology:
    """The linking elements and suffix rules of one language. The field names are serialized."""

    links: list[str] = field(default_factory=list)
    """Linking elements between the parts of a compound: a hyphen, nothing, the `s` of German."""
    endings: list[tuple[str, str]] = field(default_factory=list)
    """Suffix rules, (suffix of a rare form, suffix of a known form), most frequent first."""

    @classmethod
    def from_words(cls, rare_words: Sequence[str], vocabulary: Vocabulary) -> Self:
        """Learn the patterns that relate `rare_words` to the frequent words in `vocabulary`."""
        words = [
            word for word in map(vocabulary.fold_case, rare_words) if len(word) <= _MAX_WORD_LENGTH
        ]
        words = words[:: 1 + len(words) // _SAMPLE_SIZE]
        return cls(
            [_HYPHEN, *_find_links(words, vocabulary)], _find_suffix_rules(words, vocabulary)
        )

    def split_compound(self, word: str, vocabulary: Vocabulary) -> list[int] | None:
        """Return the ids of the parts of `word` in `vocabulary` and of their links, or None."""
        if not self.links or len(word) > _MAX_WORD_LENGTH:
            return None
        if _HYPHEN not in word:
            return self._split_closed_compound(vocabulary.fold_case(word), vocabulary, max_parts=3)
        ids: list[int] = []
        for part in word.split(_HYPHEN):
            if not (
                part_ids := self._encode_whole_or_split(
                    vocabulary.fold_case(part), vocabulary, max_parts=2
                )
            ):
                return None
            ids += [FIRST_LINK_ID, *part_ids]
        return ids[1:]

    def find_known_form(self, word: str, vocabulary: Vocabulary) -> int | None:
        """Return the id of the form in `vocabulary` that a suffix rule maps `word` to, or None."""
        word = vocabulary.fold_case(word)
        for rare_suffix, known_suffix in self.endings:
            stem = word.removesuffix(rare_suffix)
            rule_applies = word.endswith(rare_suffix) and len(stem) >= _MIN_STEM_LENGTH
            if rule_applies and (index := vocabulary.find_index(stem + known_suffix)) is not None:
                return FIRST_WORD_ID + index
        return None

    def join_compound(
        self, left: str, link_id: int, right: str, orthography: OrthographyProfile
    ) -> str:
        """Join `left` and `right` with the linking element `link_id`.

        A closed compound is capitalized if `right` is, by the case mapping of `orthography`.
        """
        link_text = self.links[link_id - FIRST_LINK_ID]
        if link_text == _HYPHEN:
            return left + link_text + right
        head = orthography.capitalize(left) if right[0].isupper() else left
        return head + link_text + orthography.convert_to_lower_case(right[0]) + right[1:]

    def _encode_whole_or_split(
        self, word: str, vocabulary: Vocabulary, max_parts: int
    ) -> list[int] | None:
        if (index := vocabulary.find_index(word)) is not None:
            return [FIRST_WORD_ID + index]
        return self._split_closed_compound(word, vocabulary, max_parts)

    def _split_closed_compound(
        self, word: str, vocabulary: Vocabulary, max_parts: int
    ) -> list[int] | None:
        """Return the split with the fewest parts. Ties go to the most frequent rarest part."""
        candidates = [
            [FIRST_WORD_ID + first_index, FIRST_LINK_ID + self.links.index(link), *tail_ids]
            for first_index, link, tail in (
                _iterate_splits(word, vocabulary) if max_parts > 1 else ()
            )
            if link in self.links
            and (tail_ids := self._encode_whole_or_split(tail, vocabulary, max_parts - 1))
        ]
        return min(candidates, key=lambda ids: (len(ids), max(ids)), default=None)


def _iterate_splits(word: str, vocabulary: Vocabulary) -> Iterator[tuple[int, str, str]]:
    """Yield (vocabulary index of a prefix of `word`, linking element, remaining text)."""
    for end in range(_MIN_PART_LENGTH, len(word) - _MIN_PART_LENGTH + 1):
        if (first_index := vocabulary.find_index(word[:end])) is not None:
            for start in range(end, min(end + _MAX_LINK_LENGTH, len(word) - _MIN_PART_LENGTH) + 1):
                yield first_index, word[end:start], word[start:]


def _find_links(words: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """Return the frequent linking elements in `words`, or none if few of them are compounds."""
    counts: Counter[str] = Counter()
    for word in words:
        links = [
            link
            for _, link, tail in _iterate_splits(word, vocabulary)
            if vocabulary.find_index(tail) is not None
        ]
        if links and _HYPHEN not in word:
            counts[min(links, key=len)] += 1
    if counts.total() < max(_MIN_COMPOUND_FRACTION * len(words), _MIN_PATTERN_COUNT):
        return []
    return [
        link
        for link, count in counts.most_common(LINK_COUNT - 1)
        if count >= _MIN_LINK_FRACTION * counts.total()
    ]


def _find_suffix_rules(words: Sequence[str], vocabulary: Vocabulary) -> list[tuple[str, str]]:
    """Return the most frequent suffix substitutions that turn `words` into known words."""

    def iterate_stem_splits(word: str) -> Iterator[tuple[str, str]]:
        ends = range(max(_MIN_STEM_LENGTH, len(word) - _MAX_SUFFIX_LENGTH), len(word) + 1)
        return ((word[:end], word[end:]) for end in ends if word.isalpha() or word[end:])

    suffixes_by_stem = defaultdict(list)
    for word in vocabulary.words:
        for stem, suffix in iterate_stem_splits(vocabulary.fold_case(word)):
            suffixes_by_stem[stem].append(suffix)
    counts = Counter(
        (rare_suffix, known_suffix)
        for word in words
        for stem, rare_suffix in iterate_stem_splits(word)
        for known_suffix in suffixes_by_stem.get(stem, ())
        if rare_suffix[:1] != known_suffix[:1]
    )
    return [
        rule for rule, count in counts.most_common(_MAX_SUFFIX_RULES) if count >= _MIN_PATTERN_COUNT
    ]
