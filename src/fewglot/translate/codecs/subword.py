"""The codec of a network trained on parallel text only: between text and subword ids.

A small network corrupts text that it should copy, so numbers, rare names and unknown words are
replaced by placeholders, as in `WordCodec`.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import regex

from fewglot.data.privacy import find_public_indices
from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import OrthographyProfile
from fewglot.text.privacy import find_private_spans, flag_address_tokens, is_private
from fewglot.text.subwords import SubwordTokenizer
from fewglot.text.tokenization import (
    has_letter,
    is_punctuation,
    is_sentence_terminator,
    needs_space,
    strip_sentence_terminators,
)
from fewglot.translate.codecs.copying import is_protected_token, is_verbatim_token
from fewglot.translate.codecs.spellings import WordStatistics, count_occurrences
from fewglot.translate.codecs.tokens import (
    FIRST_LINK_ID,
    FIRST_WORD_ID,
    WORD_PLACEHOLDER,
    Segment,
    Token,
    build_segment,
    create_placeholder,
    fill_placeholders,
    split_into_segments,
)

UNKNOWN_ID = FIRST_WORD_ID
"""The id of characters that are in no subword. It is never passed to the network."""
_LIST_MARKER = regex.compile(r"(?:\(?\d{1,3}[.)]|[-–•*]) (?=.)")
_NEEDS_LEADING_SPACE = regex.compile(r"[\p{L}\p{N}\p{S}\p{Ps}@#]")
_SAMPLE_SIZE = 10_000
_MIN_LENGTH_LIMIT = 16


@dataclass(frozen=True)
class SubwordCodec:
    """A `TextCodec` of SentencePiece subwords. The field names are serialized."""

    subwords: SubwordTokenizer
    """The tokenizer."""
    spellings: WordStatistics
    """The word statistics, for truecasing and for selecting the words to copy."""
    longest: int
    """The maximum input length in tokens that the network was trained on."""
    mean_length: float
    """The mean sentence length in subwords."""

    @classmethod
    def from_pairs(
        cls,
        pairs: Sequence[tuple[str, str]],
        orthography: OrthographyProfile,
        vocabulary_size: int,
        max_length: int,
    ) -> Self:
        """Train a codec of `vocabulary_size` subwords on the first sentence of each of `pairs`.

        `orthography` is the profile of those sentences, and `max_length` is an upper bound on the
        codec's input length.
        """
        statistics = WordStatistics.from_pairs(pairs, orthography)
        tokenizer = SubwordTokenizer.from_sentences(
            (statistics.truecase_sentence(sentence) for sentence, _ in pairs), vocabulary_size
        )
        sample = (
            statistics.truecase_sentence(text)
            for text, _ in pairs[:: 1 + len(pairs) // _SAMPLE_SIZE]
        )
        lengths = [len(tokenizer.encode_text(f" {text}")) for text in sample]
        length_limit = int(min(max_length, max(_MIN_LENGTH_LIMIT, np.quantile(lengths, 0.998))))
        return cls(tokenizer, statistics, length_limit, float(np.mean(lengths)))

    @property
    def vocabulary(self) -> Vocabulary:
        """The whole words of the training text."""
        return self.spellings.vocabulary

    @property
    def orthography(self) -> OrthographyProfile:
        """The language's profile."""
        return self.spellings.orthography

    def __len__(self) -> int:
        return FIRST_WORD_ID + len(self.subwords)

    def encode_sentence(self, sentence: str, target: str) -> list[Segment]:
        """Return the encoder inputs for `sentence`. They do not depend on `target`."""
        if marker := _LIST_MARKER.match(sentence):
            return [
                Segment([WORD_PLACEHOLDER], [marker[0]]),
                *self._encode_segments(sentence[marker.end() :]),
            ]
        return self._encode_segments(sentence)

    def encode_word(self, word: str) -> list[int]:
        """Return the ids of `word` in its most frequent spelling, regardless of its context."""
        index = self.vocabulary.find_index(word)
        spelling = word if index is None else self.vocabulary.words[index]
        return [FIRST_WORD_ID + i for i in self.subwords.encode_text(f" {spelling}")]

    def _encode_segments(self, sentence: str) -> list[Segment]:
        normalized = self.spellings.normalize_spellings(sentence)
        tokens = self.tokenize_sentence(normalized, self.find_copied_words(normalized))
        if not any(has_letter(self._get_subword(token.id)) for token in tokens):
            return [Segment([WORD_PLACEHOLDER], [sentence])]
        if len(tokens) <= self.longest:
            return [build_segment(tokens)]
        texts = [token.text or self._get_subword(token.id) for token in tokens]
        boundaries = [
            i for i in range(1, len(texts)) if not needs_space(texts[i][0]) and texts[i - 1] != " "
        ]
        units = [slice(*ends) for ends in pairwise([0, *boundaries, len(texts)])]
        last_texts = [texts[unit][-1] for unit in units]
        return split_into_segments([tokens[unit] for unit in units], last_texts, self.longest)

    def find_copied_words(self, sentence: str) -> set[str]:
        """Return the words of `sentence` to copy to the output: numbers, names, unknown words."""
        words = [word for _, word in self.orthography.find_token_spans(sentence)]
        uncached_indices = (
            i for i, word in enumerate(words) if word not in self._translated_word_cache
        )
        return self.spellings.find_unknown_acronyms(words) | {
            words[i]
            for i in uncached_indices
            if self._is_copied(words[i], words[max(0, i - 2) : i])
        }

    def _is_copied(self, word: str, previous_tokens: list[str]) -> bool:
        is_untranslatable = is_verbatim_token(
            word, self.orthography
        ) or not self.subwords.can_encode(word)
        if is_untranslatable or self.spellings.is_copied(word, previous_tokens):
            return True
        if not self.orthography.get_initial(word).isupper() and self.spellings.get_count(word):
            self._translated_word_cache.add(word)
        return False

    @cached_property
    def _translated_word_cache(self) -> set[str]:
        """Known words that are translated in any context, filled in by `_is_copied`."""
        return set()

    def tokenize_sentence(self, sentence: str, copied_words: Collection[str]) -> list[Token]:
        """Return the subwords of `sentence`, with a placeholder per span of `copied_words`."""
        sentence, tokens, offset = f" {sentence}", [], 0
        for span_start, span_end in [
            *_find_copied_spans(sentence, copied_words, self.orthography),
            (len(sentence), len(sentence)),
        ]:
            tokens += [
                Token(FIRST_WORD_ID + i)
                for i in self.subwords.encode_text(sentence[offset:span_start])
            ]
            if span_text := sentence[span_start:span_end]:
                is_name = self.orthography.get_initial(span_text).isupper()
                is_name |= is_protected_token(span_text, self.orthography)
                tokens.append(create_placeholder(span_text, is_name))
            offset = span_end
        return tokens

    def tokenize_pair(
        self, source_text: str, target_text: str, target_codec: Self
    ) -> tuple[list[Token], list[Token]]:
        """Return the tokens of `source_text`, and those of `target_text` by `target_codec`.

        A word becomes a placeholder if either codec copies it and both sides have it equally often.
        """
        source = self.spellings.truecase_sentence(source_text)
        target = target_codec.spellings.truecase_sentence(target_text)
        shared_words = {
            word
            for codec, text, other in ((self, source, target), (target_codec, target, source))
            for word in codec.find_copied_words(text)
            if word in other
            and count_occurrences(word, source, self.orthography)
            == count_occurrences(word, target, target_codec.orthography)
        }
        sides = (
            self.tokenize_sentence(source, shared_words),
            target_codec.tokenize_sentence(target, shared_words),
        )
        if len({tuple(sorted(token.text for token in side if token.text)) for side in sides}) > 1:
            # Adjacent copied words were merged into different placeholders on the two sides.
            return self.tokenize_sentence(source, ()), target_codec.tokenize_sentence(target, ())
        return sides

    def decode_sentence(self, sources: Sequence[Segment], outputs: Sequence[list[int]]) -> str:
        """Return the sentence for `outputs`, the decoder's ids for each segment of `sources`."""
        text, needs_capital = "", self.orthography.starts_with_capital
        capital_offset, subwords = None, self._subwords_by_id
        for index, (source, output) in enumerate(zip(sources, outputs, strict=True)):
            if index and sources[index - 1].has_words:
                text = strip_sentence_terminators(text)
            follows_copy = False
            repaired_ids = self._repair_placeholders(source, output)
            for item in fill_placeholders(source, repaired_ids, self._starts_word):
                if not (needs_capital or follows_copy or isinstance(item, str)):
                    text += subwords[item]
                    continue
                is_copy = isinstance(item, str)
                part = item if isinstance(item, str) else self._get_subword(item)
                if needs_capital and source.has_words and not is_punctuation(part):
                    capital_offset, needs_capital = None if is_copy else len(text.rstrip()), False
                text = (
                    _append_text(text, part, self.orthography)
                    if is_copy or follows_copy
                    else text + part
                )
                follows_copy = is_copy
            text += "" if source.has_words else " "
        if capital_offset is not None:
            text = self._capitalize_word(text, capital_offset)
        return " ".join(text.split())

    def contains_unknown_id(self, ids: Iterable[int]) -> bool:
        """Return whether any of `ids` stands for a character that is in no subword."""
        return UNKNOWN_ID in ids

    def estimate_length_ratio(self, target_codec: Self) -> float:
        """Return the mean sentence length of `target_codec` over this codec's, at least 1."""
        return max(1, target_codec.mean_length / self.mean_length)

    def get_token_texts(self) -> Sequence[str]:
        """Return the subword of each id from `FIRST_WORD_ID` on."""
        return self.subwords.pieces

    def get_sentencepiece_model(self) -> bytes | None:
        """Return the serialized SentencePiece model."""
        return self.subwords.model

    def redact_private_text(self) -> Self:
        """Return a copy with the same ids and without private words or subwords unique to them."""
        vocabulary = self.vocabulary.select_rows(find_public_indices(self.vocabulary.words))
        fold_case = self.orthography.fold_case
        public_text = fold_case(" ".join(vocabulary.words))
        private_text = fold_case(" ".join(set(self.vocabulary.words).difference(vocabulary.words)))

        def is_private_fragment(subword: str) -> bool:
            key = fold_case(subword)
            is_candidate = len(subword) > 1 and (key in private_text or is_private(subword))
            return is_candidate and key not in public_text

        subwords = self.subwords
        ids = {i for i, text in enumerate(subwords.pieces) if is_private_fragment(text.strip())}
        copied_words = [word for word in self.spellings.copied if not is_private(word)]
        return replace(
            self,
            subwords=subwords.redact_pieces(ids),
            spellings=replace(self.spellings, vocabulary=vocabulary, copied=copied_words),
        )

    def _repair_placeholders(self, source: Segment, output: list[int]) -> list[int]:
        """Replace each unexpected placeholder by a missing one, or delete it and its space."""
        if not source.copied_tokens and min(output, default=FIRST_LINK_ID) >= FIRST_LINK_ID:
            return output
        expected_ids = [token_id for token_id in source.ids if token_id < FIRST_LINK_ID]
        missing_ids = list((Counter(expected_ids) - Counter(output)).elements())
        repaired_ids: list[int] = []
        for token_id in output:
            if token_id < FIRST_LINK_ID and token_id not in expected_ids and missing_ids:
                token_id = missing_ids.pop(0)
            if token_id >= FIRST_LINK_ID:
                repaired_ids.append(token_id)
            elif token_id in expected_ids:
                expected_ids.remove(token_id)
                repaired_ids.append(token_id)
            elif repaired_ids and self._get_subword(repaired_ids[-1]) == " ":
                repaired_ids.pop()
        return repaired_ids

    def _capitalize_word(self, text: str, offset: int) -> str:
        """Capitalize the first word from `offset` on. Its initial may be in a later subword."""
        start = next(i for i in range(offset, len(text)) if not is_punctuation(text[i]))
        return text[:start] + self.orthography.capitalize(text[start:])

    def _get_subword(self, token_id: int) -> str:
        return self._subwords_by_id[token_id]

    @cached_property
    def _subwords_by_id(self) -> list[str]:
        return [""] * FIRST_WORD_ID + self.subwords.pieces

    def _starts_word(self, token_id: int) -> bool:
        return not needs_space(self._get_subword(token_id)[:1])


def _append_text(text: str, part: str, orthography: OrthographyProfile) -> str:
    """Join `text` and `part` at a placeholder, which the network spaced without seeing its text."""
    if is_sentence_terminator(part[:1]):
        if is_sentence_terminator(text[-1:]) and part == ".":
            return text
        return strip_sentence_terminators(text.rstrip()) + part
    if part.startswith(tuple(",;:)")):
        return text.rstrip() + part
    needs_separator = (
        needs_space(text[-1:])
        and (_NEEDS_LEADING_SPACE.match(part) or is_protected_token(part, orthography))
        and not orthography.is_unsegmented(part[0], 0)
    )
    return f"{text} {part}" if needs_separator else text + part


def _find_copied_spans(
    sentence: str, copied_words: Collection[str], orthography: OrthographyProfile
) -> Iterator[tuple[int, int]]:
    """Yield (start, end) of each maximal span of `copied_words` and addresses in `sentence`."""
    span = None
    spans = (
        orthography.find_token_spans(sentence)
        if copied_words or find_private_spans(sentence)
        else []
    )
    flags = flag_address_tokens(sentence, [word for _, word in spans])
    for (start, word), is_in_address in zip(spans, flags, strict=True):
        if is_in_address or word in copied_words:
            span = (span[0] if span else start), start + len(word)
        elif span:
            yield span
            span = None
    if span:
        yield span
