"""The regular expression that cuts a normalized sentence into words, numbers and marks."""

from collections.abc import Collection

import regex

from fewglot.text.orthography.characters import (
    ADDRESS,
    APOSTROPHES,
    ETHIOPIC_WORDSPACE,
    TSHEGS,
    build_class,
)
from fewglot.text.orthography.protected_spans import ENTITY, PROTECTED

# Beside letters: combining marks, digits, joiners such as U+200C, and tone letters such as ˥˩.
_WORD_CHARACTERS = r"\p{L}\p{M}\p{N}\p{Cf}_\u02c2-\u02ff\ua700-\ua721"
_MODIFIER_COLON_AND_EQUALS = r"\ua789\ua78a"
_LINKS = r"'’‘`´\-‐‑·׳״՛՜՞"
_DIGIT_LINK = r"(?<=\d)[,:/](?=\d)"
_HEIGHT = r"""\d'\d\d?\""""
_WORD_START = r"(?:[#@]|(?<![^ (])[-+−±]?\.?(?=\d))?(?!\d\ufe0f?\u20e3)"
_OTHER = r"\.{2,}|(?! )\X"

VERSE_NUMBER = r"(?:\d{1,3}+|[⁰¹²³⁴-⁹]{1,3}+)"
ABBREVIATION_SHAPE = r"(?:\p{Lu}\p{Ll}?|[A-Z][b-df-hj-np-tv-xz]{2}|\d\d?)"
"""What a full stop follows without ending the sentence: J, Dr, Mrs, the ordinal 3."""
UNSPACED_FULL_STOP = (
    r"\.(?=\p{Lu})(?<=(?<![\w.])\w{1,40}\p{Ll}\p{M}{0,3}[ʼꞌ]?\.)"
    rf"(?<!\b{ABBREVIATION_SHAPE}\.)"
    r"(?!Com\b|Org\b|\w{1,40}+[.(]\w)"
    r"(?:(?=\p{Lu}\p{M}{0,3}['’ʼ]?\p{Ll})|(?<=\p{Ll}{3}\.)(?=\p{Lu}(?![\w.])))"
)
"""The stop of `sleeps.The`, but not of `example.org`, `java.util.List`, `St.Louis` or `U.S.`"""

LEGACY_TOKEN_PATTERN = regex.compile(
    rf" ?(\p{{L}}++(?= |$)|{ADDRESS}|{_HEIGHT}|{_WORD_START}[{_WORD_CHARACTERS}]+"
    rf"(?:(?:[{_LINKS}.&]|{_DIGIT_LINK})[{_WORD_CHARACTERS}]+)*|{_OTHER})"
)
"""The tokens of model formats 1 to 4."""


def compile_token_pattern(
    initial_letters: str,
    medial_letters: str,
    final_letters: str,
    verse_words: Collection[str] | None,
    *,
    splits_braces: bool = False,
) -> regex.Pattern[str]:
    """Return a pattern whose group 1 matches each token of a sentence.

    The first three parameters are the marks that are letters in each position. `verse_words` is
    None if verse numbers are not attached to words; otherwise they are split from capitalised
    words, long words and these short ones. With `splits_braces`, `{name}` is three tokens.
    """
    core = f"[{_WORD_CHARACTERS}{_MODIFIER_COLON_AND_EQUALS}]"
    after_letter, before_letter = r"(?<=[\p{L}\p{M}])", r"(?=\p{L})"
    segment = f"{core}++"
    if marks := "".join(mark for mark in medial_letters if mark not in APOSTROPHES):
        medial = rf"(?:['’]?{build_class(marks)}){{1,3}}+['’]?"
        segment += rf"(?:{after_letter}{medial}{before_letter}{core}++)*+"
    if initial_letters:
        segment = rf"(?:{_build_edge(initial_letters)}{before_letter})?{segment}"
    if final_letters:
        segment += rf"(?:{after_letter}{_build_edge(final_letters)}(?!{core}))?"
    link = rf"[{_LINKS}{TSHEGS}]|(?!{UNSPACED_FULL_STOP})\.|(?!{ENTITY})&|{_DIGIT_LINK}"
    final_apostrophe = "".join(f"{mark}?" for mark in final_letters if mark in APOSTROPHES)
    alternatives = [
        # Shortcuts for the most frequent tokens.
        rf"\p{{L}}++(?:['’-]\p{{L}}++){{0,3}}+{final_apostrophe}(?=[,.]?(?: |$))|[,.](?= |$)",
        rf"(?!\{{){PROTECTED}" if splits_braces else PROTECTED,
        # Where `/` is a click letter, `/a/b` is a word and no file path.
        f"(?!/)(?:{ADDRESS})" if "/" in initial_letters else ADDRESS,
        *([] if verse_words is None else [_build_verse_number(verse_words, initial_letters)]),
        _HEIGHT,
        rf"{_WORD_START}{segment}(?:(?:{link}){segment})*+[{TSHEGS}]?",
        ETHIOPIC_WORDSPACE * 2,
        r"\p{Regional_Indicator}{1,2}\p{M}*+",  # `\X` takes quadratic time on a run of flags
        _OTHER,
    ]
    return regex.compile(f" ?({'|'.join(alternatives)})")


def _build_edge(letters: str) -> str:
    """Return a pattern for up to three of `letters`, without a doubled apostrophe."""
    return rf"(?:{build_class(letters)}(?<!''|’’)){{1,3}}"


def _build_verse_number(verse_words: Collection[str], initial_letters: str) -> str:
    """Return a pattern for a number before a word, but not before a suffix as in `2nd` or `3D`."""
    prefix = rf"(?:{build_class(initial_letters)}|[\p{{Lm}}ꞌ\u01c0-\u01c3]){{0,2}}"
    word_starts = [
        r"\p{Lu}\p{M}*+['’ʼ]?\p{Ll}|\p{Lu}{3}|(?:\p{Lo}\p{M}*+){2}|(?:\p{Ll}\p{M}*+){4}",
        r"‘\p{L}|'\p{Lu}",
        *([rf"(?i:{'|'.join(map(regex.escape, verse_words))})\b"] if verse_words else []),
    ]
    word = "|".join(word_starts)
    return rf"{VERSE_NUMBER}(?:(?={prefix}(?:{word}))|(?<=\p{{No}})(?={prefix}\p{{L}}))"
