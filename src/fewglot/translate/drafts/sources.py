"""Encoding of a source sentence, with names, unknown words and key terms resolved."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import regex

from fewglot.text.privacy import find_private_spans
from fewglot.translate.codecs.tokens import Segment
from fewglot.translate.codecs.word import TargetWord
from fewglot.translate.drafts.terms import TermMatch
from fewglot.translate.drafts.unknown_words import UnknownWordResolver
from fewglot.translate.drafts.words import TokenizedSentence, WordSplitter
from fewglot.translate.engines.lines import LineCodec, Sentence

_WORD_MASK, _NAME_MASK = "\U00010428\U00010429\U0001042a", "\U00010400\U00010429\U0001042a"
"""Deseret words without and with a capital. Unknown words become placeholders in every codec."""
_MASK = regex.compile(rf"(?:\p{{L}}+['’])?(?:{_WORD_MASK}|{_NAME_MASK})(?:['’]\p{{L}}+)?")
"""Includes the clitics that a codec copies along with a mask."""
_LETTER = re.compile(r"[^\W\d_]")


@dataclass
class SourceSentence:
    """A sentence as the network and the checks see it."""

    sentence: Sentence
    words: TokenizedSentence
    terms: Sequence[TermMatch]
    forced_terms: Sequence[TermMatch]
    """The terms and names that placeholders stand for."""
    segments: list[Segment] = field(default_factory=list)
    unknown_words: list[str] = field(default_factory=list)
    """Source words that the model has no translation for."""
    guesses: list[str] = field(default_factory=list)
    """What the output has in place of those `unknown_words` that the network does not see."""
    inserted_texts: list[str] = field(default_factory=list)
    """Target-language text that replaces placeholders."""

    def is_in_term(self, index: int) -> bool:
        """Return whether the token at `index` is part of a key term."""
        return any(term.start <= index < term.stop for term in self.terms)


@dataclass(frozen=True)
class SourceEncoder:
    """Encodes sentences with `codec`. `splitter` tokenizes the source language."""

    codec: LineCodec
    splitter: WordSplitter
    resolver: UnknownWordResolver

    def encode_sentence(
        self,
        sentence: Sentence,
        words: TokenizedSentence,
        terms: Sequence[TermMatch],
        forced_terms: Sequence[TermMatch] = (),
    ) -> SourceSentence:
        """Return `sentence`, whose tokens are `words`, with its segments.

        `forced_terms`, and those of `terms` that have an unknown word, become placeholders.
        """
        source = SourceSentence(sentence, words, terms, forced_terms)
        masked_terms = {term.start: term for term in forced_terms} | {
            term.start: term
            for term in terms
            if not all(map(self.resolver.is_known, words.tokens[term.start : term.stop]))
        }
        edits = list(self._iterate_edits(source, masked_terms))
        text = words.text
        for start, stop, replacement in reversed(edits):
            span = words.get_span(start, stop)
            text = text[: span[0]] + replacement + text[span[1] :]
        source.segments = self.codec.encode_text(text)
        pending_texts = iter(source.inserted_texts.copy())
        for segment in source.segments:
            segment.copied_tokens[:] = [
                self._resolve_copied_text(copied_text, pending_texts, source)
                for copied_text in segment.copied_tokens
            ]
        return source

    def _iterate_edits(
        self, source: SourceSentence, masked_terms: dict[int, TermMatch]
    ) -> Iterator[tuple[int, int, str]]:
        """Yield (start index, stop index, new source text), and record the text of each mask."""
        words, stop = source.words, 0
        substitutes = list(map(self.resolver.substitutes.__getitem__, words.tokens))
        spellings = self.resolver.find_usual_spellings(words)
        if not (masked_terms or spellings or any(substitutes)):
            return
        private_spans = find_private_spans(words.text)
        for index, substitute in enumerate(substitutes):
            if index < stop or not (substitute or index in masked_terms or index in spellings):
                continue
            if any(start <= words.spans[index][0] < end for start, end in private_spans):
                continue
            if term := masked_terms.get(index):
                stop = term.stop
                yield index, stop, _add_mask(term.preferred_text, source)
            elif substitute and not source.is_in_term(index):
                text, is_target_text = substitute
                yield index, index + 1, _add_mask(text, source) if is_target_text else text
                # A capital at the start of a sentence does not make a word unknown.
                is_same_word = words.keys[index] == self.splitter.orthography.fold_case(text)
                if not is_target_text and (words.is_in_mid_sentence(index) or not is_same_word):
                    source.unknown_words.append(words.tokens[index])
            elif index in spellings:
                yield index, index + 1, spellings[index]

    def _resolve_copied_text(
        self, text: str, pending_texts: Iterator[str], source: SourceSentence
    ) -> str:
        """Return the output for the copied `text`. Its masks take the next of `pending_texts`."""
        if isinstance(text, TargetWord) or not _LETTER.search(text):
            return text
        parts = _MASK.split(text)
        resolved = self._resolve_words(parts[0], source)
        for part in parts[1:]:
            resolved += next(pending_texts, "") + self._resolve_words(part, source)
        return resolved

    def _resolve_words(self, text: str, source: SourceSentence) -> str:
        if find_private_spans(text):
            return text
        parts, end = [], 0
        for start, word in self.splitter.orthography.find_token_spans(text):
            if resolution := self.resolver.resolve_copied_word(word, source.words):
                output = resolution.text
                if output != word:
                    output = self.codec.target_codec.orthography.normalize(output)
                    source.inserted_texts.append(output)
                if resolution.is_guess:
                    source.unknown_words.append(word)
                    source.guesses.append(output)
                parts += [text[end:start], output]
                end = start + len(word)
        return "".join(parts) + text[end:]


def _add_mask(target_text: str, source: SourceSentence) -> str:
    """Record `target_text` in `source`, and return the mask that stands for it."""
    source.inserted_texts.append(target_text)
    return _WORD_MASK if target_text.islower() else _NAME_MASK
