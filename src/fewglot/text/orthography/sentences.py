"""Finding the sentence boundaries of a normalized line."""

from collections.abc import Callable, Collection, Iterator

import regex

from fewglot.text.orthography.casing import get_initial, is_lower_case
from fewglot.text.orthography.characters import QUOTES, build_class
from fewglot.text.orthography.protected_spans import (
    CLOSING_TAG_MASK,
    OPENING_TAG_MASK,
    VERBATIM_MASK,
    mask_verbatim_text,
)
from fewglot.text.orthography.tokenizer import ABBREVIATION_SHAPE, UNSPACED_FULL_STOP, VERSE_NUMBER

_WIDE_END = r"[。！？][。！？\p{Pe}\p{Pf}]*+"
WIDE_FINAL_STOP = regex.compile(rf"(?r){_WIDE_END.removesuffix('+')}$")
_LEGACY_BOUNDARY = regex.compile(
    r"""(?<!\p{STerm})(?:\p{STerm}++(?: ?»(?= )|["'\p{Pe}\p{Pf}“])*+ |"""
    rf"{_WIDE_END}(?=\p{{L}}))"
)
_LEGACY_ABBREVIATION = regex.compile(rf"(?<=(?:^|[ (]){ABBREVIATION_SHAPE}|\p{{L}}\.\p{{L}})\. ")
_ABBREVIATION = regex.compile(
    rf"(?<=(?:^|[ ({OPENING_TAG_MASK}]){ABBREVIATION_SHAPE}|\p{{L}}\.\p{{L}})\."
)
_PREVIOUS_WORD = regex.compile(r"(?r)[\p{L}\p{M}]{1,20}")
_NEXT_WORD = regex.compile(r"[\p{L}\p{M}]{1,20}")
_QUOTE = regex.compile(build_class(QUOTES))
_INNER_OPENING_QUOTE = regex.compile(rf"(?<=[^ {OPENING_TAG_MASK}] )(?:«|{build_class(QUOTES)}\w)")
_SHADS = r"\u0f0d-\u0f12"
_MAX_FINAL_MARK_LENGTH = 200


class SentenceSplitter:
    """The sentence boundaries of one orthography. The parameters are fields of the profile."""

    def __init__(
        self,
        *,
        sentence_ends: str,
        letters: str,
        abbreviations: Collection[str],
        quotes: Collection[str],
        common_words: Collection[str],
        has_verse_numbers: bool,
        fold_case: Callable[[str], str],
    ) -> None:
        self._abbreviations, self._common_words = frozenset(abbreviations), frozenset(common_words)
        self._fold_case = fold_case
        extra = build_class(sentence_ends)
        # `;` is the Greek question mark in NFC, and `:` is typed for the Armenian full stop.
        stop = (
            rf"(?:[\p{{STerm}}{_SHADS}]|{extra}|፡፡|;(?<=\p{{Greek}}{{2}}[»”\")]? ?;)"
            r"|:(?<=\p{Armenian}[»”\")]? ?:)|::(?<=\p{Ethiopic} ?::))"
        )
        openers = {pair[0] for pair in quotes}
        spaced_closers = "".join(sorted({*"»›”’", *(p[1] for p in quotes if p[1] not in openers)}))
        closer = rf"[\p{{Pe}}{CLOSING_TAG_MASK}]|{build_class(QUOTES)}"
        closers = rf"(?:{closer}| {build_class(spaced_closers)}(?![\w¿¡(]))*+"
        next_sentence = rf"{OPENING_TAG_MASK}*+[¿¡]?\p{{Lu}}\p{{M}}*+\p{{Ll}}"
        unspaced_ends = [
            rf"(?<=[!?])(?<!{build_class(letters)})(?<=\p{{Ll}}\p{{M}}?.)(?={next_sentence})",
            rf"(?<=[{CLOSING_TAG_MASK}])(?=[{OPENING_TAG_MASK}\p{{Lu}}])",
            rf"(?<!\d.)(?={OPENING_TAG_MASK}{{3}}{next_sentence})",
            *([rf"(?<!\d.)(?={VERSE_NUMBER}[\p{{L}}“‘«])"] if has_verse_numbers else []),
        ]
        script_stop = rf"(?![.!?．․﹒‼‽⁇-⁉])(?:[\p{{STerm}}{_SHADS}]|፡፡)"
        candidates = build_class(sentence_ends + ";:፡")[1:-1]
        self._boundary = regex.compile(
            rf"(?=[\p{{STerm}}{_SHADS}{candidates}])(?:{UNSPACED_FULL_STOP}"
            rf"|{stop}++(?: [{_SHADS}]++)*+{closers}(?: |{'|'.join(unspaced_ends)})"
            rf"|(?:{script_stop})++[\p{{Pe}}\p{{Pf}}{CLOSING_TAG_MASK}]*+"
            rf"(?=[\p{{L}}{OPENING_TAG_MASK}{VERBATIM_MASK}])"
            # Skipping a failed run keeps the search linear in its length.
            rf"|{stop}++(?: [{_SHADS}]++)*+(*SKIP)(*FAIL))"
        )
        # A cheap test that most lines fail: a possible stop that is not the last character.
        self._candidate = regex.compile(
            rf"[\p{{STerm}}{_SHADS}{candidates}](?=.)"
            rf"(?:(?<![;:])|(?<={extra}|[\p{{Greek}}\p{{Armenian}}\p{{Ethiopic}}].{{1,3}}))"
        )
        self._final_mark = regex.compile(rf"(?P<mark> ?(?:{stop}|…)++){closers}$")

    def find_boundaries(self, line: str) -> Iterator[int]:
        """Yield the offset in `line` of each sentence but the first. In doubt there is none."""
        if not (candidate := self._candidate.search(line)):
            return
        masked, start = mask_verbatim_text(line), 0
        is_cased = line != line.lower()
        for match in self._boundary.finditer(masked, candidate.start()):
            end = match.end()
            if is_cased and self._continues_in_lower_case(masked, end):
                continue
            if self._is_abbreviation(masked, match) or self._is_reported(masked, start, match):
                continue
            if end < len(line):
                yield end
                start = end

    def find_final_mark(self, sentence: str) -> tuple[int, int]:
        """Return the span of the final stops of `sentence`, before any closing quotes and tags."""
        tail_start = max(0, len(sentence) - _MAX_FINAL_MARK_LENGTH)
        match = self._final_mark.search(mask_verbatim_text(sentence), tail_start)
        return match.span("mark") if match else (len(sentence), len(sentence))

    def _continues_in_lower_case(self, line: str, offset: int) -> bool:
        while line.startswith(OPENING_TAG_MASK, offset):
            offset += 1
        head = line[offset : offset + 3]
        return head[:1].isalpha() and is_lower_case(get_initial(head))

    def _is_abbreviation(self, line: str, match: regex.Match[str]) -> bool:
        if match[0] not in (".", ". "):
            return False
        if _ABBREVIATION.match(line, match.start()):
            return True
        word = _PREVIOUS_WORD.match(line, 0, match.start())
        return word is not None and not self._abbreviations.isdisjoint(
            (word[0], self._fold_case(word[0]))
        )

    def _is_reported(self, line: str, start: int, match: regex.Match[str]) -> bool:
        """Return whether a reporting clause may follow, as in `"Where?" Mary asked.`"""
        if match[0][0] not in "?!" or not _QUOTE.search(match[0]):
            return False
        word = _NEXT_WORD.match(line, match.end())
        if not word or not word[0][0].isupper():
            return False
        if len(word[0]) > 1 and self._fold_case(word[0]) in self._common_words:
            return False
        # A quotation that opens inside the sentence has its reporting clause before it.
        search_start = max(start, match.start() - _MAX_FINAL_MARK_LENGTH)
        return not _INNER_OPENING_QUOTE.search(line, search_start, match.start())


def find_legacy_boundaries(line: str) -> Iterator[int]:
    """Yield the offset in `line` of each sentence but the first, as model formats 1 to 4 do."""
    is_cased = line != line.lower()
    for match in _LEGACY_BOUNDARY.finditer(line):
        continues = is_cased and line[match.end() : match.end() + 1].islower()
        if not continues and not _LEGACY_ABBREVIATION.match(line, match.start()):
            yield match.end()
