"""The tokens that both codecs copy to the output untranslated."""

from collections.abc import Sequence

from fewglot.text.orthography import OrthographyProfile
from fewglot.text.orthography.casing import is_acronym
from fewglot.text.orthography.profile import LEGACY_VERSION
from fewglot.text.orthography.protected_spans import is_protected
from fewglot.text.tokenization import has_letter, is_verbatim

_VERBATIM_MARKS = "#@/"


def is_protected_token(token: str, orthography: OrthographyProfile) -> bool:
    """Return whether `token` is a placeholder, tag or entity that `orthography` keeps whole."""
    return orthography.version != LEGACY_VERSION and not token.isalpha() and is_protected(token)


def is_verbatim_token(token: str, orthography: OrthographyProfile) -> bool:
    """Return whether `token` is a number, address, emoji or protected span.

    A mark that is a letter in `orthography`, such as `#` for a click, does not make an address.
    """
    if is_protected_token(token, orthography):
        return True
    if not is_verbatim(token):
        return False
    letters = orthography.initial_letters + orthography.medial_letters
    is_word = has_letter(token) and "." not in token
    if is_word and (marks := [mark for mark in _VERBATIM_MARKS if mark in letters]):
        return is_verbatim(token.translate(dict.fromkeys(map(ord, marks))))
    return True


def is_title_case(word: str, orthography: OrthographyProfile) -> bool:
    """Return whether `word` is cased as a name is: `Ha'u` or `Jean-Luc`, but not `T-shirt`."""
    return word.istitle() or ("-" not in word and orthography.is_capitalized(word))


def find_acronyms(tokens: Sequence[str], orthography: OrthographyProfile) -> list[int]:
    """Return the indices of the acronyms among a sentence's `tokens`.

    A sentence that is mostly in upper case has none, and neither has a version 1 `orthography`.
    """
    if orthography.version == LEGACY_VERSION:
        return []
    indices = [index for index, token in enumerate(tokens) if token.isupper() and is_acronym(token)]
    if not indices:
        return indices
    other_count = sum(token != token.upper() and not is_protected(token) for token in tokens)
    return indices if len(indices) <= other_count else []
