"""Telling an apostrophe that is a letter from a quote mark, and respelling its variants."""

import re
from collections.abc import Callable, Collection, Iterator
from enum import IntEnum
from typing import NamedTuple

import regex

from fewglot.text.orthography.characters import APOSTROPHES, SPACED_LETTER, build_class
from fewglot.text.orthography.protected_spans import mask_verbatim_text

_MAX_WORD_LENGTH = 60
_SINGLE_QUOTE = "['’‘`´]"
_POSSIBLE_OPENING = re.compile(rf"{_SINGLE_QUOTE}(?<!\w.)")


class _Evidence(IntEnum):
    """How strongly an apostrophe at the edge of a word suggests a quote mark."""

    KNOWN_WORD = 0
    AMBIGUOUS = 1
    CERTAIN = 2


class _Edge(NamedTuple):
    offset: int
    is_opening: bool
    evidence: _Evidence


class ApostropheRules:
    """The apostrophe of one orthography. The parameters are fields of `OrthographyProfile`."""

    def __init__(
        self,
        *,
        apostrophe: str,
        variants: str,
        initial_letters: str,
        final_letters: str,
        known_words: Collection[str],
        quotes: Collection[str],
        fold_case: Callable[[str], str],
    ) -> None:
        self._apostrophe, self._fold_case = apostrophe, fold_case
        self._is_initial = bool(apostrophe) and apostrophe in initial_letters
        self._is_final = bool(apostrophe) and apostrophe in final_letters
        self._known_words, self._quote_marks = frozenset(known_words), "".join(quotes)
        self._known_edges = {edge for word in known_words for edge in (word[:2], word[-2:])}
        self.can_be_quote = (self._is_initial or self._is_final) and not apostrophe.isalpha()
        """Whether tokenization depends on the pairing of quotes."""
        marks = "".join(sorted(set(initial_letters + final_letters) - set(APOSTROPHES)))
        letter = rf"(?:{SPACED_LETTER}|{build_class(marks.replace('!', '').replace('?', ''))})"
        word = rf"(?:{letter}|(?<={letter}){_SINGLE_QUOTE}(?={letter})){{1,{_MAX_WORD_LENGTH}}}"
        self._letter = regex.compile(letter)
        self._word_after, self._word_before = regex.compile(word), regex.compile(f"(?r){word}")
        self._edge = regex.compile(
            rf"{_SINGLE_QUOTE}(?:(?<![^ \p{{Ps}}\p{{Pi}}\p{{Pd}}\"'¿¡\x01].)(?=[^ .,;])"
            rf"(?P<opening>)|(?<=[^ ].)(?!{letter}|\d))"
        )
        own_forms = {apostrophe, apostrophe.upper()}
        self._variant = re.compile(
            build_class("".join(v for v in variants if apostrophe and v not in own_forms))
        )

    def find_paired_quotes(self, text: str) -> list[int]:
        """Return the sorted offsets of the single quotes of `text` that enclose a quotation."""
        if not _POSSIBLE_OPENING.search(text) or len(self._edge.findall(text)) < 2:
            return []
        masked = mask_verbatim_text(text)
        offsets: list[int] = []
        for opening, closing in self._pair_edges(masked):
            evidence = opening.evidence, closing.evidence
            if _Evidence.KNOWN_WORD not in evidence and (
                _Evidence.CERTAIN in evidence
                or masked[closing.offset] in self._quote_marks
                or " " not in masked[opening.offset : closing.offset]
            ):
                offsets += opening.offset, closing.offset
        return offsets

    def respell_variants(self, text: str) -> str:
        """Return `text` with the corpus's apostrophe for each variant that is part of a word."""
        if not self._apostrophe or not self._variant.search(text):
            return text
        masked, characters = mask_verbatim_text(text), list(text)
        has_edges = self._is_initial or self._is_final
        quote_offsets = set(self.find_paired_quotes(text)) if has_edges else set()
        # A text that has the corpus's apostrophe uses the corpus's quote marks as quotes.
        has_own_apostrophe = self._apostrophe in text
        for match in self._variant.finditer(masked):
            offset = match.start()
            follows_letter = offset > 0 and self._letter.match(masked, offset - 1) is not None
            precedes_letter = self._letter.match(masked, offset + 1) is not None
            # `90’s` has an apostrophe, and `12‘Go` a quote mark after a verse number.
            follows_number = masked[offset - 1 : offset].isdigit() and match[0] != "‘"
            if precedes_letter and (follows_letter or follows_number):
                characters[offset] = self._apostrophe
            elif (follows_letter or precedes_letter) and offset not in quote_offsets:
                evidence = self._get_evidence(masked, offset, is_opening=precedes_letter)
                edge = f"'{masked[offset + 1]}" if precedes_letter else f"{masked[offset - 1]}'"
                is_quote = match[0] in self._quote_marks and (
                    has_own_apostrophe or self._fold_case(edge) not in self._known_edges
                )
                if evidence < (_Evidence.AMBIGUOUS if is_quote else _Evidence.CERTAIN):
                    characters[offset] = self._apostrophe
        return "".join(characters)

    def _pair_edges(self, text: str) -> Iterator[tuple[_Edge, _Edge]]:
        """Yield each opening edge with the closing edge after it that has the most evidence."""
        opening: _Edge | None = None
        closing: _Edge | None = None
        for match in self._edge.finditer(text):
            is_opening = match["opening"] is not None
            edge = _Edge(
                match.start(), is_opening, self._get_evidence(text, match.start(), is_opening)
            )
            if not is_opening:
                if opening and (not closing or edge.evidence > closing.evidence):
                    closing = edge
                if opening and edge.evidence == _Evidence.CERTAIN:
                    yield opening, edge
                    opening = closing = None
            elif opening and closing and edge.evidence >= opening.evidence:
                yield opening, closing
                opening, closing = edge, None
            elif not opening or edge.evidence > min(opening.evidence, _Evidence.AMBIGUOUS):
                opening = edge
        if opening and closing:
            yield opening, closing

    def _get_evidence(self, text: str, offset: int, is_opening: bool) -> _Evidence:
        if is_opening:
            match = self._word_after.match(text, offset + 1) if self._is_initial else None
        else:
            match = self._word_before.match(text, 0, offset) if self._is_final else None
        if not match:
            return _Evidence.CERTAIN
        word = self._fold_case(f"'{match[0]}" if is_opening else f"{match[0]}'")
        return _Evidence.KNOWN_WORD if word in self._known_words else _Evidence.AMBIGUOUS
