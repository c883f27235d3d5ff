"""Case folding and capitalisation."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

import regex

type CaseMapping = Literal["standard", "turkic", "saltillo"]
"""`turkic` pairs I with ı and İ with i. `saltillo` capitalises an initial ꞌ as Ꞌ."""

# Marks, modifier letters, the saltillo, click letters and the glottal stop leave the capital to
# the letter after them.
_CASELESS_PREFIX = regex.compile(r"(?:[^\p{L}\p{N}]|[\p{Lm}ꞌ\u01c0-\u01c3\u0294]){0,20}+")


def find_initial_index(text: str) -> int:
    """Return the index of the character of `text` that would carry a sentence's capital."""
    prefix = _CASELESS_PREFIX.match(text)
    return prefix.end() if prefix else 0


def get_initial(text: str) -> str:
    """Return the character of `text` that would carry a capital, or "" if there is none."""
    index = find_initial_index(text)
    return text[index : index + 1]


def is_lower_case(character: str) -> bool:
    """Return whether a sentence start would capitalise `character`. Georgian letters give False."""
    return character.islower() and character.title() != character


def is_capitalized(word: str) -> bool:
    """Return whether the initial of `word` is its only capital, as in `ʻIke` and `Ha'u`."""
    index = find_initial_index(word)
    rest = word[index + 1 :]
    return word[index : index + 1].istitle() and rest == rest.lower()


def is_acronym(word: str) -> bool:
    """Return whether `word` has two or more capitals and no lower-case letter."""
    return word.isupper() and sum(map(str.isupper, word)) > 1


def convert_to_lower_case(text: str, mapping: CaseMapping) -> str:
    """Return `text` in lower case under `mapping`, at the same length."""
    if mapping == "turkic":
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()  # str.lower would add a combining dot


def capitalize_initial(text: str, mapping: CaseMapping) -> str:
    """Return `text` with its first cased letter in title case under `mapping`."""
    index = find_initial_index(text)
    if mapping == "saltillo" and "ꞌ" in text[:index]:
        return text.replace("ꞌ", "Ꞌ", 1)
    initial = text[index : index + 1]
    capital = "İ" if initial == "i" and mapping == "turkic" else initial.title()
    return text[:index] + capital + text[index + 1 :]


def compute_capital_fraction(initials: Iterable[str]) -> float:
    """Return the fraction of capitals among the cased characters of `initials`."""
    counts = Counter(initials)
    upper_count = sum(count for letter, count in counts.items() if letter.isupper())
    lower_count = sum(count for letter, count in counts.items() if letter.islower())
    return upper_count / max(1, upper_count + lower_count)
