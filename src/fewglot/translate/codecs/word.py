"""The codec of a whole-word network: between text and word ids.

Copying unknown words: an out-of-vocabulary word is replaced by an indexed placeholder. The network
learns to position it in the translation, and decoding copies the word or its gloss there.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Annotated, Self

from pydantic import Field

from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import OrthographyProfile
from fewglot.text.orthography.casing import compute_capital_fraction
from fewglot.text.orthography.spacing import find_spaces
from fewglot.text.privacy import flag_address_tokens, format_placeholder, is_private
from fewglot.text.tokenization import has_letter, is_punctuation
from fewglot.translate.codecs.copying import find_acronyms, is_protected_token, is_title_case
from fewglot.translate.codecs.morphology import Morphology
from fewglot.translate.codecs.tokens import (
    FIRST_LINK_ID,
    FIRST_WORD_ID,
    NUMBER_PLACEHOLDER,
    WORD_PLACEHOLDER,
    Segment,
    Token,
    create_placeholder,
    fill_placeholders,
    is_link,
    split_into_segments,
)

MIN_NAME_COUNT = 10
"""A name with a lower count has no reliable translation, so it is copied."""
_QUOTES = frozenset('"“”„«»')
"""Always copied: quoting conventions differ between corpora, so the network mistranslates them."""


class TargetWord(str):
    """A word of the target language. Unlike copied text, it may be capitalized."""


@dataclass(frozen=True)
class WordCodec:
    """A `TextCodec` of whole words. The field names are serialized."""

    vocabulary: Vocabulary
    orthography: Annotated[OrthographyProfile, Field(exclude=True)]
    """For tokenization, casing and detokenization. It is saved in a file of its own."""
    longest: int
    """The maximum input length in tokens that the network was trained on."""
    morphology: Morphology = field(default_factory=Morphology)
    glossaries: dict[str, dict[str, str]] = field(default_factory=dict)
    """By target language, the translations of words that are too rare for the vocabulary."""
    capitalised: list[str] = field(default_factory=list)
    """The glossary keys that are capitalized in the corpus."""
    has_slot_kinds: bool = False
    """Whether names and numbers have their own placeholder kinds. False in model format 1."""

    def __len__(self) -> int:
        return FIRST_WORD_ID + len(self.vocabulary)

    def encode_sentence(self, sentence: str, target: str) -> list[Segment]:
        """Return the encoder inputs for translating `sentence` into the language `target`."""
        tokens = [
            token for token in self.tokenize_sentence(sentence, target) if not is_link(token.id)
        ]
        texts = [token.text or self._get_word(token.id) for token in tokens]
        return split_into_segments([[token] for token in tokens], texts, self.longest)

    def tokenize_sentence(self, sentence: str, target: str | None) -> list[Token]:
        """Return the tokens of `sentence`, with placeholders for names and unknown words.

        With a `target` language, an unknown word gets its gloss or a known inflection if possible.
        """
        words = self.orthography.tokenize(sentence)
        word_tokens = [
            [self.create_placeholder(word, is_name)]
            if is_name
            else self._tokenize_word(word, target)
            for word, is_name in zip(words, self._detect_names(words), strict=True)
        ]
        if target is not None:
            for index in find_acronyms(words, self.orthography):
                word_tokens[index] = [self._tokenize_acronym(words[index])]
        for index in compress(range(len(words)), flag_address_tokens(sentence, words)):
            word = words[index]
            word_tokens[index] = [self.create_placeholder(word, self.looks_like_name(word))]
        if all(map(_needs_no_translation, words, word_tokens, strict=True)):
            return [Token(WORD_PLACEHOLDER, sentence)]
        tokens: list[Token] = []
        spaces = find_spaces(sentence, words)
        for group, has_space in zip(word_tokens, spaces, strict=True):
            if tokens and _can_be_merged(tokens[-1]) and _can_be_merged(group[0]):
                merged_text = tokens[-1].text + " " * has_space + group[0].text
                tokens[-1] = Token(self._get_merged_id(tokens[-1].id, group[0].id), merged_text)
            else:
                tokens += group
        return tokens

    def _get_merged_id(self, first_id: int, second_id: int) -> int:
        """An unknown word before a number must not hide that the next noun is counted."""
        is_count = (first_id, second_id) == (WORD_PLACEHOLDER, NUMBER_PLACEHOLDER)
        return second_id if is_count and not self.orthography.is_legacy else first_id

    def tokenize_pair(
        self, source_text: str, target_text: str, target_codec: Self
    ) -> tuple[list[Token], list[Token]]:
        """Return the tokens of `source_text`, and those of `target_text` by `target_codec`."""
        source_tokens = self.tokenize_sentence(source_text, None)
        return source_tokens, target_codec.tokenize_sentence(target_text, None)

    def encode_word(self, word: str) -> list[int]:
        """Return the ids of `word` in training text, regardless of its context."""
        return [token.id for token in self._tokenize_word(word, None)]

    def create_placeholder(self, word: str, is_name: bool) -> Token:
        """Return the placeholder for `word`, of the name kind if `is_name` and kinds exist."""
        if not self.has_slot_kinds:
            return Token(WORD_PLACEHOLDER, word)
        return create_placeholder(word, is_name)

    def decode_sentence(self, sources: Sequence[Segment], outputs: Sequence[list[int]]) -> str:
        """Return the sentence for `outputs`, the decoder's ids for each segment of `sources`."""
        filled = [
            item for pair in zip(sources, outputs, strict=True) for item in fill_placeholders(*pair)
        ]
        tokens: list[str] = []
        link_id = None
        for item in filled:
            if isinstance(item, int) and is_link(item):
                link_id = item if item - FIRST_LINK_ID < len(self.morphology.links) else None
                continue
            text = TargetWord(self._get_word(item)) if isinstance(item, int) else item
            if link_id and tokens and _can_be_linked(tokens[-1]) and _can_be_linked(text):
                text = TargetWord(
                    self.morphology.join_compound(tokens.pop(), link_id, text, self.orthography)
                )
            tokens.append(text)
            link_id = None
        start = self.orthography.find_first_word(tokens)
        starts_with_target_word = start < len(tokens) and isinstance(tokens[start], TargetWord)
        if self.orthography.starts_with_capital and starts_with_target_word:
            tokens[start] = self.orthography.capitalize(tokens[start])
        return self.orthography.detokenize(tokens)

    def contains_unknown_id(self, ids: Iterable[int]) -> bool:
        """Return False for any `ids`, because every unknown word becomes a placeholder."""
        return False

    def estimate_length_ratio(self, target_codec: Self) -> float:
        """Return 1 for any `target_codec`, because word codecs save no mean sentence length."""
        return 1.0

    def get_token_texts(self) -> Sequence[str]:
        """Return the word of each id from `FIRST_WORD_ID` on."""
        return self.vocabulary.words

    def get_sentencepiece_model(self) -> bytes | None:
        """Return None, because whole words need no SentencePiece model."""
        return None

    def redact_private_text(self) -> Self:
        """Return a copy with the same ids and without private words or glossary entries."""
        words = [
            format_placeholder(index) if is_private(word) else word
            for index, word in enumerate(self.vocabulary.words)
        ]
        glossaries = {
            target: dict(entry for entry in glossary.items() if not any(map(is_private, entry)))
            for target, glossary in self.glossaries.items()
        }
        return replace(
            self,
            vocabulary=replace(self.vocabulary, words=words),
            glossaries=glossaries,
            capitalised=[key for key in self.capitalised if not is_private(key)],
        )

    def _get_word(self, token_id: int) -> str:
        return self.vocabulary.words[token_id - FIRST_WORD_ID]

    def _tokenize_acronym(self, word: str) -> Token:
        """Copy `word` unless the vocabulary has exactly this spelling: `WHO` is not `who`."""
        index = self.vocabulary.find_index_prefer_exact(word)
        if index is not None and self.vocabulary.words[index] == word:
            return Token(FIRST_WORD_ID + index)
        return self.create_placeholder(word, self.looks_like_name(word))

    def _tokenize_word(self, word: str, target: str | None) -> list[Token]:
        if is_protected_token(word, self.orthography):
            return [Token(WORD_PLACEHOLDER, word)]
        if target is not None and word in _QUOTES:
            return [Token(WORD_PLACEHOLDER, word)]
        if (index := self.vocabulary.find_index(word)) is not None:
            return [Token(FIRST_WORD_ID + index)]
        if part_ids := self.morphology.split_compound(word, self.vocabulary):
            return list(map(Token, part_ids))
        if target is not None:
            if gloss := self.glossaries.get(target, {}).get(self.orthography.fold_case(word)):
                placeholder = self.create_placeholder(word, self.looks_like_name(gloss))
                return [Token(placeholder.id, TargetWord(gloss))]
            if form_id := self._find_known_form(word):
                return [Token(form_id)]
        return [self.create_placeholder(word, self.looks_like_name(word))]

    def _find_known_form(self, word: str) -> int | None:
        """A capitalized `word` matches only a capitalized form: `Kleist` is not `klein`."""
        form_id = self.morphology.find_known_form(word, self.vocabulary)
        if form_id and is_title_case(word, self.orthography):
            return form_id if self._starts_with_capital(self._get_word(form_id)) else None
        return form_id

    def _starts_with_capital(self, word: str) -> bool:
        return not word.islower() and self.orthography.get_initial(word).isupper()

    @cached_property
    def _capitalized_words(self) -> set[str]:
        return set(self.capitalised)

    def looks_like_name(self, word: str) -> bool:
        """Return whether `word` is capitalized in a language where that indicates a name."""
        return self.orthography.capitals_mark_names and self._starts_with_capital(word)

    def _detect_names(self, words: list[str]) -> list[bool]:
        """Return for each of `words` whether its position and case identify it as a name."""
        indices = [self.vocabulary.find_index(word) for word in words]
        later_words = words[self.orthography.find_first_word(words) + 1 :]
        can_be_heading = None not in indices or len(later_words) > 4
        is_heading = (
            can_be_heading
            and not " ".join(later_words).islower()
            and compute_capital_fraction(map(self.orthography.get_initial, later_words)) > 0.75
        )
        name_flags = [False] * len(words)
        follows_name = False
        for i, (word, index) in enumerate(zip(words, indices, strict=True)):
            if not self._starts_with_capital(word):
                follows_name = False
                continue
            is_mid_sentence = continues_sentence(words[max(0, i - 2) : i])
            if is_heading or not self.orthography.capitals_mark_names:
                # Other words are capitalized too, so require two in a row: `Frau Rosenberg`.
                follows_capital = i > self.orthography.find_first_word(
                    words
                ) + 1 and self._starts_with_capital(words[i - 1])
                is_unknown = index is None and not self._find_known_form(word)
                name_flags[i] = is_unknown and follows_capital and not is_heading
                continue
            name_flags[i] = (
                follows_name and is_title_case(word, self.orthography)
            ) or self._is_name(word, index, is_mid_sentence)
            follows_name = is_mid_sentence and (name_flags[i] or index is None)
            if (
                follows_name
                and words[i - 1] == "."
                and (name_flags[i - 2] or indices[i - 2] is None)
            ):
                name_flags[i - 1] = True  # keeps `Mr. Brown` in one placeholder
        return name_flags

    def _is_name(self, word: str, index: int | None, is_mid_sentence: bool) -> bool:
        """Classify a capitalized `word`, such as `Brown` in `Mr Brown` or the rare `Oslo`."""
        if index is None:
            key = self.orthography.fold_case(word)
            if is_mid_sentence or (is_title_case(word, self.orthography) and "-" in word):
                return key not in self._capitalized_words
            return "-" not in word and not any(
                key in glossary for glossary in self.glossaries.values()
            )
        if self.vocabulary.words[index].islower():
            return is_mid_sentence and is_title_case(word, self.orthography) and len(word) > 2
        return self.vocabulary.counts[index] < MIN_NAME_COUNT


def continues_sentence(previous_tokens: list[str]) -> bool:
    """Return whether the word after up to two `previous_tokens` is in mid-sentence.

    It is not after `1.`, `:` or a quotation mark, where any word may be capitalized.
    """
    if previous_tokens[1:] == ["."]:
        return previous_tokens[0].istitle()  # Mr. Brown
    return bool(previous_tokens) and (has_letter(previous_tokens[-1]) or previous_tokens[-1] == ",")


def _is_copied(token: Token) -> bool:
    return token.id < FIRST_LINK_ID and not isinstance(token.text, TargetWord)


def _can_be_merged(token: Token) -> bool:
    return _is_copied(token) and token.text not in _QUOTES


def _needs_no_translation(word: str, word_tokens: list[Token]) -> bool:
    return is_punctuation(word) or _is_copied(word_tokens[0])


def _can_be_linked(text: str) -> bool:
    return isinstance(text, TargetWord) and text[0].isalpha() and text[-1].isalpha()
