"""What to write for a source word that the network cannot translate."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import NamedTuple

from fewglot.text.orthography.casing import is_acronym
from fewglot.text.tokenization import has_letter
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.codecs.copying import is_verbatim_token
from fewglot.translate.codecs.subword import SubwordCodec
from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.drafts.lexicon import Lexicon
from fewglot.translate.drafts.words import BoundedCache, TokenizedSentence
lazy from fewglot.word_alignment.transliteration import Transliterator

GAP_MARK = "[…]"
"""Stands for an untranslated common word, which would otherwise look like the target language."""
_MIN_COMMON_WORD_COUNT = 3
_MAX_FUNCTION_WORD_LENGTH = 3
_DOUBLE_QUOTES = frozenset('"“”')
_MIN_QUOTE_COUNT = 10
_SAMPLE_SIZE = 2_000


class Substitute(NamedTuple):
    """What replaces a source word before encoding."""

    text: str
    is_target_text: bool = False
    """False for another form of the source word."""


class Resolution(NamedTuple):
    """What the output has for a word that the codec copies."""

    text: str
    is_guess: bool


@dataclass(frozen=True)
class UnknownWordResolver:
    """Resolves words of the language of `codec`. Without a `lexicon`, no text is changed."""

    codec: TextCodec
    lexicon: Lexicon | None
    max_rare_name_count: int
    """The lexicon translates a name up to this count, which the engine would misspell or lose."""

    def is_known(self, token: str) -> bool:
        """Return whether `token` is in the vocabulary, or is no word."""
        return not has_letter(token) or self.codec.vocabulary.find_index(token) is not None

    @cached_property
    def substitutes(self) -> BoundedCache[str, Substitute | None]:
        """By source token, what the network gets in its place, or None."""
        return BoundedCache(self._find_substitute)

    def find_usual_spellings(self, sentence: TokenizedSentence) -> dict[int, str]:
        """Return, by token index of `sentence`, the training text's spelling of a variant.

        The codec would copy the variants: another style of quotation mark, and the words of an
        upper-case sentence, which look like acronyms beside a mask or a truecased first word.
        """
        if not self.lexicon:
            return {}
        orthography, vocabulary = self.codec.orthography, self.codec.vocabulary
        spellings: dict[int, str] = {}
        is_upper_case = sentence.text.isupper() and len(sentence.word_keys) > 1
        if not is_upper_case and self._quote_variants.isdisjoint(sentence.tokens):
            return {}
        for index, token in enumerate(sentence.tokens):
            if token in self._quote_variants:
                start = sentence.spans[index][0]
                is_closing = start > 0 and sentence.text[start - 1] not in " (["
                spellings[index] = orthography.quotes[0][is_closing]
            elif is_upper_case and not is_verbatim_token(token, orthography):
                row = vocabulary.find_index(token)
                spellings[index] = token if row is None else vocabulary.words[row]
        return spellings

    def resolve_copied_word(self, word: str, sentence: TokenizedSentence) -> Resolution | None:
        """Return the output for `word` of `sentence`, or None if it needs no translation."""
        orthography, lexicon = self.codec.orthography, self.lexicon
        if not has_letter(word) or is_verbatim_token(word, orthography):
            return None
        host = max(orthography.detach_clitics([word]), key=len)
        if (
            lexicon
            and (name := lexicon.names.get(orthography.fold_case(host)))
            and not host.islower()
        ):
            return Resolution(name, is_guess=False)
        if not lexicon or is_acronym(host) or not self._is_in_source_script(host):
            return Resolution(word, is_guess=not self.is_known(host))
        if self._is_name(host, sentence):
            spelling = self._respellings[host] if lexicon.transliterator else word
            return Resolution(spelling, is_guess=True)
        if isinstance(self.codec, SubwordCodec) and word in self.codec.spellings.copied:
            return None  # the training pairs copy it too
        # The lexicon knows more words than the codec after fine-tuning.
        translation = lexicon.find_whole_translation(orthography.fold_case(host))
        return Resolution(
            translation or (word if lexicon.borrows_words else GAP_MARK), is_guess=True
        )

    def _find_substitute(self, token: str) -> Substitute | None:
        codec, lexicon = self.codec, self.lexicon
        if not (lexicon and isinstance(codec, SubwordCodec) and has_letter(token)):
            return None
        vocabulary, key = codec.vocabulary, codec.orthography.fold_case(token)
        if key in lexicon.names and not token.islower():
            is_rare = vocabulary.get_count(token) <= self.max_rare_name_count
            return Substitute(lexicon.names[key], is_target_text=True) if is_rare else None
        if lexicon.borrows_words or codec.spellings.get_count(token) >= _MIN_COMMON_WORD_COUNT:
            return None
        if (index := vocabulary.find_index(token)) is not None:
            # The codec would copy a common word with an unusual capital, as if it were a name.
            is_common = vocabulary.words[index].islower() and token.istitle()
            return Substitute(vocabulary.words[index]) if is_common else None
        form_id = codec.spellings.morphology.find_known_form(token, vocabulary)
        if form_id and token.isalpha() and token.islower():
            return Substitute(vocabulary.words[form_id - FIRST_WORD_ID])
        return None

    def _is_in_source_script(self, word: str) -> bool:
        return not self._letters.isdisjoint(self.codec.orthography.fold_case(word))

    def _is_name(self, word: str, sentence: TokenizedSentence) -> bool:
        """Decide by the capital of `word`, or by its letters where any word would have one."""
        orthography = self.codec.orthography
        # The codec capitalizes a word that the training text has only with a capital.
        is_respelt = (
            word not in sentence.tokens
            and orthography.convert_to_lower_case(word) in sentence.tokens
        )
        if word.islower() or is_respelt:
            return False
        if not orthography.is_capitalized(word):
            return True  # it has a capital inside, or its script has none
        index = sentence.tokens.index(word) if word in sentence.tokens else 0
        if sentence.is_in_mid_sentence(index) and not _is_heading(sentence):
            return True
        names, other_words = self._ngram_counts
        log_odds = sum(
            log((names[ngram] + 1) / (other_words[ngram] + 1))
            + log((other_words[" "] + 1) / (names[" "] + 1))  # normalizes by the word counts
            for ngram in _list_ngrams(orthography.fold_case(word))
            if ngram in names or ngram in other_words
        )
        return log_odds >= 0

    @cached_property
    def _quote_variants(self) -> set[str]:
        """The double quotation marks that the training text lacks, if it quotes with others."""
        quotes, get_count = self.codec.orthography.quotes, self.codec.vocabulary.get_count
        if not (quotes and set(quotes[0]) <= _DOUBLE_QUOTES):
            return set()
        is_learned = min(map(get_count, quotes[0])) >= _MIN_QUOTE_COUNT
        return {mark for mark in _DOUBLE_QUOTES if is_learned and not get_count(mark)}

    @cached_property
    def _respellings(self) -> BoundedCache[str, str]:
        return BoundedCache(self._respell_name)

    def _respell_name(self, name: str) -> str:
        respelling = self._transliterator.respell_word(name)
        return respelling.spelling if respelling.confidence else name

    @cached_property
    def _transliterator(self) -> Transliterator:
        assert self.lexicon and self.lexicon.transliterator
        return Transliterator.from_json(self.lexicon.transliterator)

    @cached_property
    def _letters(self) -> set[str]:
        return set(filter(str.isalpha, "".join(self.codec.get_token_texts())))

    @cached_property
    def _ngram_counts(self) -> tuple[Counter[str], Counter[str]]:
        """The letter n-grams of the vocabulary's names, and of its other words."""
        vocabulary = self.codec.vocabulary
        names = [word for word in vocabulary.words if not word.islower()]
        other_words = [word for word in vocabulary.words if word.islower()]
        # The rarest words are the most like unknown ones.
        return (
            Counter(_list_ngrams(vocabulary.fold_case(" ".join(names[-_SAMPLE_SIZE:])))),
            Counter(_list_ngrams(vocabulary.fold_case(" ".join(other_words[-_SAMPLE_SIZE:])))),
        )


def _is_heading(sentence: TokenizedSentence) -> bool:
    """Return whether `sentence` is in title case and has no final mark."""
    tokens = sentence.tokens
    long_tokens = [token for token in tokens if len(token) > _MAX_FUNCTION_WORD_LENGTH]
    return has_letter(tokens[-1]) and not any(map(str.islower, [tokens[0], *long_tokens]))


def _list_ngrams(text: str) -> list[str]:
    padded = f" {text} "
    return [padded[start : start + n] for n in (1, 2, 3) for start in range(len(padded) - n + 1)]
