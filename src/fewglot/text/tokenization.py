"""Normalization and token classes that need no profile. The tokenizer is in `orthography`."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

_CHARACTER_CACHE_SIZE = 4_096
_LETTER = regex.compile(r"\p{L}")
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")
_VERBATIM = regex.compile(r"/.|^www\.|[@#].|^(?=\P{L}*+$).*?[\p{N}\p{So}]")
_FINAL_TERMINATOR = regex.compile(r" ?\p{STerm}$")
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}\p{Yi}"
UNSPACED_CHARACTER = f"[{UNSPACED_SCRIPTS}]"
_UNSPACED_SCRIPT = regex.compile(UNSPACED_CHARACTER)

_LONG_LINE_LENGTH = 2_000
_COMBINING_MARK_RUN = regex.compile(r"\p{M}{100}(?=\p{M})")
"""NFC takes quadratic time on a run of combining marks, unless U+034F interrupts it."""


def separate_unspaced_characters(text: str) -> str:
    """Return `text` with spaces around each character of a script written without spaces."""
    return _UNSPACED_SCRIPT.sub(r" \g<0> ", text)


@lru_cache(_CHARACTER_CACHE_SIZE)
def is_sentence_terminator(character: str) -> bool:
    """Return whether `character` can end a sentence."""
    return _FINAL_TERMINATOR.match(character) is not None


def strip_sentence_terminators(text: str) -> str:
    """Return `text` without its last character if that is a sentence terminator."""
    return _FINAL_TERMINATOR.sub("", text)


def split_by_max_length(tokens: Sequence[str], max_length: int) -> Iterator[slice]:
    """Yield slices of at most `max_length` that cover `tokens`, preferably cut at punctuation."""
    start = 0
    while (remaining_count := len(tokens) - start) > max_length:
        # Avoids a very short final segment.
        max_stop = start + min(max_length, remaining_count - max_length // 4)
        candidates = range(max_stop, start + max_length // 3, -1)
        stop = next((i for i in candidates if is_punctuation(tokens[i - 1])), max_stop)
        yield slice(start, stop)
        start = stop
    if start < len(tokens):
        yield slice(start, len(tokens))


def fold_case(token: str) -> str:
    """Return `token` in lower case with U+0027 for U+2019, where its language is unknown."""
    # str.lower would add a combining dot to İ.
    return token.lower() if token.isascii() else token.replace("İ", "i").lower().replace("’", "'")


def strip_diacritics(word: str) -> str:
    """Return `word` case-folded and without combining marks."""
    letters = unicodedata.normalize("NFD", fold_case(word))
    if letters.isascii():
        return letters
    return "".join(letter for letter in letters if not unicodedata.combining(letter)) or letters


def has_letter(token: str) -> bool:
    """Return whether `token` contains a letter of any script."""
    return token.isalpha() or _LETTER.search(token) is not None


def is_punctuation(token: str) -> bool:
    """Return whether `token` contains neither a letter nor a digit."""
    return not token.isalpha() and _LETTER_OR_DIGIT.search(token) is None


def is_headword(token: str) -> bool:
    """Return whether `token` is a headword: not punctuation, a tag or a spreadsheet formula."""
    return not is_punctuation(token) and not token.startswith(("@", "+", "-", "=", "<"))


def is_verbatim(token: str) -> bool:
    """Return whether `token` is a number, an address or an emoji, which translation must copy."""
    return _VERBATIM.search(token) is not None


@lru_cache(_CHARACTER_CACHE_SIZE)
def needs_space(character: str) -> bool:
    """Return whether `character` would merge with an adjacent word without a space."""
    return _LETTER_OR_DIGIT.match(character) is not None and not is_unsegmented(character, 0)


def is_unsegmented(token: str, max_word_length: int = 8) -> bool:
    """Return whether `token` is in a script without spaces and longer than `max_word_length`."""
    return len(token) > max_word_length and _UNSPACED_SCRIPT.search(token) is not None


def normalize_line(line: str) -> str:
    """Return `line` in Unicode NFC, stripped, with each run of whitespace replaced by one space."""
    return normalize_unit_text(line.replace("\u200b", " "))


def normalize_unit_text(text: str) -> str:
    """Like `normalize_line`, but keep each inner U+200B, which may be the word separator."""
    text = text.replace("\ufeff", "")
    if len(text) > _LONG_LINE_LENGTH and not text.isascii():
        text = _COMBINING_MARK_RUN.sub("\\g<0>\u034f", text)
    return " ".join(unicodedata.normalize("NFC", text).split()).strip(" \u200b")
