"""Detection and removal of decoder loops: a phrase that is repeated three times running."""

import re
from collections.abc import Sequence

from fewglot.text.orthography.protected_spans import is_protected
from fewglot.text.tokenization import has_letter, is_punctuation
from fewglot.translate.drafts.words import TokenizedSentence, WordSplitter

_MAX_PHRASE_LENGTH = 60
"""In words. The bound keeps the search linear in the length of a line."""
_LOOP = re.compile(rf"(.{{1,{_MAX_PHRASE_LENGTH}}}?)\1{{2,}}", re.DOTALL)
_LOOP_INSIDE_WORD = re.compile(r"([^\W\d]{2,10}?)\1{3,}")
"""Four copies, because reduplication makes up to three."""
_MIN_LOOPED_WORD_LENGTH = 8


def has_loop(output: TokenizedSentence, source: TokenizedSentence) -> bool:
    """Return whether `output` repeats a phrase or syllable more often than `source` justifies."""
    return _find_excess_span(output, source) is not None


def remove_loops(
    output: TokenizedSentence, source: TokenizedSentence, splitter: WordSplitter
) -> TokenizedSentence:
    """Return `output` with each loop of `has_loop` reduced. `splitter` tokenizes its language."""
    while span := _find_excess_span(output, source):
        output = splitter.split_sentence(output.text[: span[0]] + output.text[span[1] :])
    return output


def _find_excess_span(
    output: TokenizedSentence, source: TokenizedSentence
) -> tuple[int, int] | None:
    """Return the (start, end) in `output.text` of the excess copies of its first loop."""
    for loop in _find_loops(output.word_keys):
        allowed_count = max(map(_count_copies, _find_loops(source.word_keys)), default=1)
        phrase = output.word_keys[loop.start() : loop.start() + len(loop[1])]
        has_copied_tokens = any(
            source.word_keys.count(key) >= _count_copies(loop)
            for key in phrase
            if not has_letter(key) or is_protected(key)
        )
        if _count_copies(loop) > allowed_count and not has_copied_tokens:
            indices = [i for i, key in enumerate(output.keys) if not is_punctuation(key)]
            kept_stop = loop.start() + allowed_count * len(loop[1])
            return output.spans[indices[kept_stop - 1]][1], output.spans[indices[loop.end() - 1]][1]
    long_words = " ".join([key for key in output.word_keys if len(key) >= _MIN_LOOPED_WORD_LENGTH])
    if not _LOOP_INSIDE_WORD.search(long_words) or _LOOP_INSIDE_WORD.search(source.text):
        return None
    match = _LOOP_INSIDE_WORD.search(output.text)
    return match and (match.end(1), match.end())


def _find_loops(words: Sequence[str]) -> list[re.Match[str]]:
    """Return the loops of `words`. Each word becomes one character, so offsets are indices."""
    codes = dict(zip(words, map(chr, range(0x110000)), strict=False))
    if len(words) - len(codes) < 2:
        return []
    return list(_LOOP.finditer("".join(map(codes.__getitem__, words))))


def _count_copies(loop: re.Match[str]) -> int:
    return len(loop[0]) // len(loop[1])
