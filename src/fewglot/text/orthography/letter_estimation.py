"""Estimating which marks of a corpus are letters, and how it spells the apostrophe."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import regex

from fewglot.text.orthography.characters import APOSTROPHES, PLAIN_APOSTROPHES, TURNED_APOSTROPHES
from fewglot.text.tokenization import UNSPACED_SCRIPTS

_MIN_TYPE_FRACTION = 0.003
_MIN_TYPE_COUNT = 4
_TINY_CORPUS_TYPE_FRACTION = 0.08
"""In a corpus of a few word types, this fraction of them is enough."""
_MIN_TOKEN_COUNT = 5
_PERVASIVE_TYPE_FRACTION = 0.05
_MAX_SINGLE_CONTEXT_FRACTION = 0.8
_MAX_CONTRAST_OVERLAP = 0.1
_MAX_APOSTROPHE_WORDS = 1_000
_MAX_WORD_LENGTH = 60

_LETTER = rf"[[\p{{L}}\p{{M}}]--[{APOSTROPHES}{UNSPACED_SCRIPTS}]]"
# Brackets, dashes, quotes, stops and commas touch words in every orthography.
_CANDIDATE = regex.compile(
    rf"(?V1)[[:!?;]||[[\p{{Po}}\p{{Sm}}\p{{Sk}}\p{{Sc}}]--[\p{{Terminal_Punctuation}}{APOSTROPHES}"
    r"\"¿¡…<>•§¶†‡\u0f00-\u0fff\u02c2-\u02ff\ua700-\ua78a\U0001f3fb-\U0001f3ff׳״՛՜՞]]]"
)
_OUTER_PUNCTUATION = '"“”„‟«»‹›()[]{}¿¡—–…\x01\x02\x03'
_FINAL_PUNCTUATION = _OUTER_PUNCTUATION + ".,;:!?"
_ANY_APOSTROPHE = re.compile(f"[{APOSTROPHES}]")
_QUOTE_LIKE = regex.compile("['’‘`´]")
_HAS_LETTER = regex.compile(f"(?V1){_LETTER}")
_WORD_APOSTROPHE = regex.compile(
    rf"(?V1)(?<={_LETTER})(?:[{APOSTROPHES}](?={_LETTER})|[ʼʻꞌ])|[ʼʻꞌ](?={_LETTER})"
)
_OPENING_QUOTE = regex.compile(r"['’‘`](?<![^ \p{Ps}\p{Pi}\p{Pd}\"].)(?=[^ ])")
_LAST_CLOSING_QUOTE = regex.compile(r"(?r)(?<=[^ ])['’‘´](?![\p{L}\p{N}])|(?<=\p{Lo})['’]")
"""In Korean and other caseless scripts a suffix may follow the closing quote."""


class LetterEstimator:
    """Word statistics of clean `lines`, in which protected spans and addresses are masked.

    A mark is a letter in a position if enough word types have it there, and most of them are
    bound: the word does not occur more often without the mark.
    """

    def __init__(self, lines: Sequence[str]) -> None:
        self._text = " ".join(lines)
        self._spellings: Counter[str] = Counter()
        for chunk, count in Counter(self._text.split(" ")).items():
            if len(word := _strip_punctuation(chunk)) <= _MAX_WORD_LENGTH:
                self._spellings[word] += count
        self._words: Counter[str] = Counter()
        for spelling, count in self._spellings.items():
            if _HAS_LETTER.search(spelling):
                self._words[_fold_word(spelling)] += count
        self._initial_words, self._final_words = self._find_unpaired_words(lines)
        type_count = len(self._words)
        self._min_type_count = max(
            _MIN_TYPE_FRACTION * type_count,
            min(_MIN_TYPE_COUNT, _TINY_CORPUS_TYPE_FRACTION * type_count),
        )

    def estimate_fields(self) -> dict[str, object]:
        """Return the letter and apostrophe fields of `OrthographyProfile`."""
        initial, medial, final = self._estimate_letter_marks()
        initial_words, final_words = self._initial_words, self._final_words
        has_initial = self._is_edge_letter(initial_words, "'", is_initial=True)
        has_final = self._is_edge_letter(final_words, "'", is_initial=False)
        apostrophe, turned_words = self._estimate_apostrophe(
            initial_words if has_initial else set(), final_words if has_final else set()
        )
        has_final = has_final and (apostrophe.isalpha() or not self._is_possessive(final_words))
        variants = APOSTROPHES
        if apostrophe:
            initial += apostrophe * has_initial
            final += apostrophe * has_final
            is_turned = apostrophe in TURNED_APOSTROPHES
            if self._is_contrastive(turned_words):
                variants = TURNED_APOSTROPHES if is_turned else PLAIN_APOSTROPHES
            elif not (has_initial or has_final or apostrophe.isalpha()):
                variants = APOSTROPHES.replace("ʻ", "")  # keeps the spelling of `Hawaiʻi`
        return {
            "initial_letters": initial,
            "medial_letters": medial,
            "final_letters": final,
            "apostrophe": apostrophe,
            "apostrophe_variants": variants,
        }

    def find_apostrophe_words(self, *, has_initial: bool, has_final: bool) -> tuple[str, ...]:
        """Return frequent bound words with an apostrophe at the edges where it is a letter."""
        words = [
            word
            for word, _ in self._words.most_common()
            if (has_initial and word in self._initial_words and self._is_bound(word, word[1:]))
            or (has_final and word in self._final_words and self._is_bound(word, word[:-1]))
        ]
        return tuple(words[:_MAX_APOSTROPHE_WORDS])

    def _estimate_letter_marks(self) -> tuple[str, str, str]:
        words_by_mark = defaultdict(list)
        for word in self._words:
            for mark in () if word.isalpha() else set(_CANDIDATE.findall(word)):
                words_by_mark[mark].append(word)
        initial = medial = final = ""
        for mark, words in sorted(words_by_mark.items()):
            token_count = sum(self._words[word] * word.count(mark) for word in words)
            is_pervasive = len(words) >= max(
                2 * _MIN_TYPE_COUNT, _PERVASIVE_TYPE_FRACTION * len(self._words)
            )
            if 2 * token_count < self._text.count(mark) and not is_pervasive:
                continue  # it is normally followed by a space
            is_medial = self._is_medial_letter(words, mark)
            if mark in "#@$*" and not is_medial:
                continue  # hashtags, user names, variables and footnote signs
            initial_words = [w for w in words if w.lstrip("'").startswith(mark)]
            final_words = [w for w in words if w.rstrip("'").endswith(mark)]
            is_initial = self._is_edge_letter(initial_words, mark, is_initial=True)
            is_final = is_medial and self._is_edge_letter(final_words, mark, is_initial=False)
            initial += mark * is_initial
            medial += mark * (is_medial or is_initial)
            final += mark * is_final
        return initial, medial, final

    def _is_medial_letter(self, words: Iterable[str], mark: str) -> bool:
        inner = regex.compile(rf"[\p{{L}}\p{{M}}]'?{regex.escape(mark)}{{1,2}}'?\p{{L}}")
        medial_words = [word for word in words if inner.search(word)]
        # `and/or` and `said:then` consist of words that also occur alone.
        bound_words = [w for w in medial_words if not all(p in self._words for p in w.split(mark))]
        return self._has_support(bound_words, len(medial_words))

    def _is_edge_letter(self, words: Iterable[str], mark: str, *, is_initial: bool) -> bool:
        stems = {word: word.lstrip(mark) if is_initial else word.rstrip(mark) for word in words}
        stems = {
            w: s for w, s in stems.items() if _HAS_LETTER.search(s[:2] if is_initial else s[-2:])
        }
        bound_words = [word for word, stem in stems.items() if self._is_bound(word, stem)]
        return self._has_support(bound_words, len(stems))

    def _is_bound(self, word: str, stem: str) -> bool:
        return self._words[word] >= max(1, self._words[stem])

    def _has_support(self, bound_words: Sequence[str], candidate_count: int) -> bool:
        return (
            len(bound_words) >= max(self._min_type_count, candidate_count / 2)
            and sum(self._words[word] for word in bound_words) >= _MIN_TOKEN_COUNT
        )

    def _estimate_apostrophe(
        self, initial_words: set[str], final_words: set[str]
    ) -> tuple[str, Mapping[bool, Counter[str]]]:
        """Return the usual apostrophe, and folded word counts by whether theirs is turned."""
        counts: Counter[str] = Counter()
        words: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}
        for spelling, count in self._spellings.items():
            if not _ANY_APOSTROPHE.search(spelling):
                continue
            word = _fold_word(spelling)
            edges = spelling[0] * (word in initial_words) + spelling[-1] * (word in final_words)
            for character in _WORD_APOSTROPHE.findall(spelling) + _QUOTE_LIKE.findall(edges):
                counts[character.lower()] += count
                words[character in TURNED_APOSTROPHES][word] += count
        usual = max(APOSTROPHES, key=counts.__getitem__)
        return usual if counts[usual] >= _MIN_TOKEN_COUNT else "", words

    def _is_contrastive(self, words: Mapping[bool, Counter[str]]) -> bool:
        """Return whether turned and plain apostrophes occur in different words, as in Uzbek."""
        minority, majority = sorted(words.values(), key=Counter.total)
        overlap = sum(min(count, majority[word]) for word, count in minority.items())
        return self._has_support(list(minority), 0) and (
            overlap < _MAX_CONTRAST_OVERLAP * minority.total()
        )

    def _find_unpaired_words(self, lines: Sequence[str]) -> tuple[set[str], set[str]]:
        """Return the folded words with an initial, and with a final, unpaired apostrophe."""
        initial_chunks, final_chunks = set[str](), set[str]()
        for line in filter(_ANY_APOSTROPHE.search, lines):
            opening, closing = _OPENING_QUOTE.search(line), _LAST_CLOSING_QUOTE.search(line)
            initial_chunks.update(line[closing.end() if closing else 0 :].split(" "))
            final_chunks.update(line[: opening.start() if opening else len(line)].split(" "))
        initial_words, final_words = (
            {_fold_word(_strip_punctuation(c)) for c in chunks if _ANY_APOSTROPHE.search(c)}
            for chunks in (initial_chunks, final_chunks)
        )
        # U+02BC and its like are never quotes.
        unquoted = [spelling for spelling in self._spellings if spelling.strip("ʼʻꞌꞋ") != spelling]
        initial_words.update(_fold_word(word) for word in unquoted if word[0].isalpha())
        final_words.update(_fold_word(word) for word in unquoted if word[-1].isalpha())
        return (
            {w for w in initial_words if w[:1] == "'" and w[1:2] not in ".,;:!?'"},
            {w for w in final_words if w[-1:] == "'" and w[-2:-1] not in ".,;:!?'"},
        )

    def _is_possessive(self, final_words: set[str]) -> bool:
        """Return whether `final_words` are like `dogs'`, and unlike `wang'` beside `ng'ato`."""
        endings = Counter(word[-2:] for word in final_words if "'" not in word[:-1])
        if not endings:
            return False
        ending, count = endings.most_common(1)[0]
        follows_vowel = ending[0] in "aeiou" or not ending.isascii()
        if follows_vowel or count < _MAX_SINGLE_CONTEXT_FRACTION * len(final_words):
            return False
        return 4 * sum(ending in word[:-1] and word[-2:] != "'s" for word in self._words) < count


def _strip_punctuation(chunk: str) -> str:
    return chunk.lstrip(_OUTER_PUNCTUATION).rstrip(_FINAL_PUNCTUATION)


def _fold_word(word: str) -> str:
    return (
        word.lower()
        if word.isalpha() and word.isascii()
        else _ANY_APOSTROPHE.sub("'", word.lower())
    )
