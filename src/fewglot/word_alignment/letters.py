"""Words as matrices of letters."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from fewglot.data.arrays import IntArray

WORD_START, WORD_END = "\x02", "\x03"


def strip_diacritics(word: str) -> str:
    """Return `word` decomposed, and without the combining marks that inflection often changes."""
    if word.isascii():
        return word
    letters = unicodedata.normalize("NFD", word)
    return "".join([letter for letter in letters if not unicodedata.combining(letter)]) or word


def is_alphabetic(word: str) -> bool:
    """Return whether `word` has a letter and no digit. It may have marks and punctuation."""
    return any(map(str.isalpha, word)) and not any(map(str.isdigit, word))


def encode_code_points(words: Sequence[str], max_length: int) -> IntArray:
    """Return (words, `max_length`): the code points of `words`, truncated or padded with 0."""
    return np.array(words, f"U{max_length}").view(np.int32).reshape(len(words), max_length)


def index_letters(code_points: IntArray) -> tuple[list[str], IntArray]:
    """Return the alphabet of `code_points`, and their indices in it. Padding is "" at index 0."""
    is_present = np.bincount(code_points.ravel(), minlength=1) > 0
    is_present[0] = True
    alphabet = ["", *map(chr, np.flatnonzero(is_present)[1:].tolist())]
    return alphabet, (np.cumsum(is_present) - 1)[code_points]
