"""Detection of private text (personal data), which no model, report or export may store.

`is_private` classifies one token. Some addresses span several tokens that are public in isolation
(`612 345 678`, `example.org/ana`), so `find_private_spans` locates those in running text.
"""

import unicodedata
from collections.abc import Sequence

import regex

from fewglot.text.tokenization import UNSPACED_CHARACTER, is_punctuation, is_unsegmented

_MAX_WORD_LENGTH = 60
_MAX_IDEOGRAPH_COUNT = 8
_MAX_UNSPACED_WORD_LENGTH = 24
"""In code points. Thai, Khmer and Burmese words take several per syllable."""
_MAX_ONE_WORD_SENTENCE_LENGTH = 30
MAX_UNSPACED_FRAGMENT_LENGTH = 4
"""Unsegmented text of at most this many characters is indistinguishable from a word."""
MIN_TELEPHONE_DIGIT_COUNT = 7

# Excludes unspaced scripts, or an address would extend over the sentence that it touches.
_WORD_CHARACTER = rf"[\w--{UNSPACED_CHARACTER}]"
_LABEL = rf"{_WORD_CHARACTER}[{_WORD_CHARACTER}\-]{{0,62}}+"
_UNSPACED_LABEL = rf"{UNSPACED_CHARACTER}{{1,8}}"
# Some orthographies write a full stop inside words, so an arbitrary suffix is no evidence.
_GENERIC_SUFFIXES = (
    "com|org|net|edu|gov|mil|int|info|biz|name|pro|app|dev|xyz|online|site|website|shop|store|"
    "blog|tech|cloud|club|email|news|wiki|page|link|live|social|museum|coop|travel|africa|asia|"
    "example|test|invalid|local|onion"
)
_DOMAIN = (
    rf"(?:{_LABEL}\.){{0,8}}(?={_WORD_CHARACTER}[\w\-]){_LABEL}\."
    rf"(?:(?i:{_GENERIC_SUFFIXES})|\p{{Ll}}{{2}}|(?<=[A-Z\d]{{3}}\.)[A-Z]{{2}}|xn--[a-z\d]+)"
    rf"(?!{_WORD_CHARACTER})"
)
_URL_TAIL = r"""(?:[^\s<>"()]|\([^\s<>"()]{1,100}\))+(?<![.,;:!?'\]\p{Pf}])"""
_URL = (
    rf"(?:[A-Za-z]{{2,10}}://|(?i:www\.|mailto:|tel:(?=[+\d]))|(?<![^ (])~?/(?=[\w.\-]+/)"
    rf"|(?:{_LABEL}\.){{1,8}}\p{{Ll}}{{2,}}+/){_URL_TAIL}"
    rf"|(?:{_DOMAIN}|\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?!\.?\d))(?::\d+)?(?:[/?]{_URL_TAIL})?"
)
_HOST = rf"(?:{_LABEL}|{_UNSPACED_LABEL})(?:\.{_LABEL}|\.{UNSPACED_CHARACTER}{{2,3}})+"
_EMAIL = rf"{_WORD_CHARACTER}[{_WORD_CHARACTER}.+%'’=\-]{{0,63}}+[@＠]{_HOST}"
_HANDLE = rf"[@＠](?=\w\w)(?:{_LABEL}(?:[.@]{_LABEL})*|{_UNSPACED_LABEL})"
_IPV6 = r"(?i:(?:[\da-f]{1,4}:){7}[\da-f]{1,4}|(?:[\da-f]{1,4}:){1,6}(?::[\da-f]{1,4}){1,6})"
_POSTAL_CODE = r"[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d]"
_DIGIT_GROUP = r"(?:\(\+?\d++\)|\d++)"
_TELEPHONE = rf"(?P<digit_groups>\+?{_DIGIT_GROUP}(?:(?: ?[\p{{Pd}}/] ?|[ .])?{_DIGIT_GROUP})*)"
_ADDRESS = regex.compile(
    rf"(?<!{_WORD_CHARACTER})(?:{_EMAIL}|{_URL}|{_HANDLE}"
    rf"|(?:{_IPV6}|{_POSTAL_CODE}|(?<!\d[,:.]){_TELEPHONE}(?![,:.]\d))(?!{_WORD_CHARACTER}))"
    rf"|{_UNSPACED_LABEL}[@＠]{_HOST}",
    regex.V1,
)
_ADDRESS_HINT = regex.compile(r"[\d@＠/]|[.:]\S")

DIGIT = regex.compile(r"\d")
# Digits that follow a letter may be tones (`qan1`), so only `_IDENTIFIER` applies to them.
_NUMBER = regex.compile(r"(?<![\p{L}\p{M}\p{N}_])\d+(?:[.,:/'’\p{Pd}]\d+)*")
_YEAR = r"(?:1\d|20)\d\d"
_PUBLIC_NUMBER = regex.compile(
    r"0+|\d\d?|[1-9]\d\d"
    r"|[1-9]\d{0,2}(?:[,.'’]?000)+|[1-9][,.'’]?\d00"  # round numbers
    rf"|{_YEAR}(?:[/\p{{Pd}}](?:{_YEAR}|\d\d))?"
    r"|(?=.{3,5}$)\d+\D\d+"  # decimals, times, fractions and ranges
)
_IDENTIFIER = regex.compile(
    r"^\+\d|\d{6}(?<!000)"
    r"|^\d{2,3}[A-Da-d]$|^[A-Z]{2}\d[A-Z]$"  # a house number, half of a postal code
    r"|^(?=(?:\D*\d){3})(?:[A-Z\d\-]{8,}(?<=[A-Z].*)|[a-f\d\-]{16,})$"  # serial numbers, hashes
)
_IDEOGRAPH = regex.compile(r"[\p{Han}\p{Hiragana}\p{Yi}]")
_ADDRESS_PUNCTUATION = regex.compile(r"[/:?=&%~+\-]+|@.+\..+|[.#].*\w")


def is_private(token: str) -> bool:
    """Return whether `token` contains an address or an identifier, or is too long for a word.

    Small numbers, round numbers, years and words with tone digits are not private.
    """
    if token.isalpha():
        return _exceeds_word_length(token)
    if _exceeds_word_length(token):
        return True
    if not DIGIT.search(token):
        return bool(find_private_spans(token))
    token = DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], 0)), token)
    if _PUBLIC_NUMBER.fullmatch(token):
        return False
    if _IDENTIFIER.search(token) or find_private_spans(token):
        return True
    return not all(map(_PUBLIC_NUMBER.fullmatch, _NUMBER.findall(token)))


def find_private_spans(sentence: str) -> list[tuple[int, int]]:
    """Return the (start, end) offsets of the addresses and telephone numbers in `sentence`."""
    if not _ADDRESS_HINT.search(sentence):
        return []
    return [
        match.span()
        for match in _ADDRESS.finditer(sentence)
        if not match["digit_groups"] or count_digits(match[0]) >= MIN_TELEPHONE_DIGIT_COUNT
    ]


def flag_address_tokens(sentence: str, tokens: Sequence[str]) -> list[bool]:
    """Return, for each of the `tokens` of `sentence`, whether it overlaps a private span."""
    if not (spans := find_private_spans(sentence)):
        return [False] * len(tokens)
    is_covered = bytearray(len(sentence))
    for start, end in spans:
        is_covered[start:end] = b"\1" * (end - start)
    flags, end = [], 0
    for token in tokens:
        start = sentence.index(token, end)
        end = start + len(token)
        flags.append(any(is_covered[start:end]))
    return flags


def remove_private_spans(sentence: str) -> str:
    """Return `sentence` with each address and telephone number replaced by a space."""
    for start, end in reversed(find_private_spans(sentence)):
        sentence = f"{sentence[:start]} {sentence[end:]}"
    return sentence


def flag_private_tokens(tokens: Sequence[str]) -> list[bool]:
    """Return whether each of `tokens`, a sentence with unknown spacing, is in a private span."""
    words = [token for token in tokens if not is_punctuation(token)]
    if len(words) == 1 and is_unsegmented_sentence(words[0]):
        return [token == words[0] for token in tokens]
    fragments, is_attached = [], True
    for token in tokens:
        is_connector = _ADDRESS_PUNCTUATION.fullmatch(token) is not None
        fragments.append(token if is_attached or is_connector or token == ")" else f" {token}")
        is_attached = token == "(" or (is_connector and is_punctuation(token))
    return flag_address_tokens("".join(fragments), tokens)


def is_unsegmented_sentence(text: str) -> bool:
    """Return whether `text`, the only token of its sentence, probably contains several words."""
    is_long = len(text) > _MAX_ONE_WORD_SENTENCE_LENGTH
    return is_long or is_unsegmented(text, MAX_UNSPACED_FRAGMENT_LENGTH)


def format_placeholder(index: int) -> str:
    """Return a unique placeholder for the private vocabulary entry at `index`, to keep its id."""
    return f"<redacted{index}>"


def _exceeds_word_length(token: str) -> bool:
    if len(token) <= _MAX_IDEOGRAPH_COUNT or token.isascii():
        return len(token) > _MAX_WORD_LENGTH
    return (
        len(token) > _MAX_WORD_LENGTH
        or is_unsegmented(token, _MAX_UNSPACED_WORD_LENGTH)
        or len(_IDEOGRAPH.findall(token)) > _MAX_IDEOGRAPH_COUNT
    )


def count_digits(text: str) -> int:
    """Return the number of decimal digits in `text`, in any script."""
    return 0 if text.isalpha() else sum(map(str.isdecimal, text))
