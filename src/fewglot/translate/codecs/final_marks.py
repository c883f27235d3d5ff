"""Sentence-final question marks, exclamation marks and ellipses, which a corpus may lack."""

import unicodedata
from collections.abc import Iterator
from typing import Literal

import regex

from fewglot.translate.codecs.base import TextCodec

type _MarkKind = Literal["question", "exclamation", "ellipsis", "stop"]

_MIN_RELATIVE_COUNT = 0.02
"""A mark with a lower count, relative to the usual stop, is not passed to the network."""
_SPELLINGS: dict[_MarkKind, str] = {"question": "?？؟፧", "exclamation": "!！"}
_OPENING_MARKS: dict[_MarkKind, str] = {"question": "¿", "exclamation": "¡"}
_GREEK_QUESTION_MARK = ";"
_GREEK_LETTER = regex.compile(r"\p{Greek}")
_LEADING_QUOTES = regex.compile(r"""(?:["'\p{Pi}\p{Pf}\p{Ps}\p{Pd}] ?)*+""")
_SAMPLE_SIZE = 200
"""The usual stop is looked for among this many of the most frequent words."""


def replace_rare_mark(sentence: str, codec: TextCodec) -> tuple[str, str]:
    """Return `sentence` as the network of `codec` should see it, and its final mark.

    The mark is "" for a full stop. One that is rare in the corpus is replaced by the usual stop.
    """
    start, end = codec.orthography.find_final_mark(sentence)
    mark = sentence[start:end].strip()
    if not start or not mark or _classify_mark(mark) == "stop":
        return sentence, ""
    stop = next(_iterate_stops(codec), "")
    if not _is_rare(mark, codec):
        return sentence, mark
    head = sentence[:start].replace(_OPENING_MARKS.get(_classify_mark(mark), mark), "")
    return head + stop + sentence[end:], mark


def restore_mark(output: str, mark: str, source_codec: TextCodec, target_codec: TextCodec) -> str:
    """Return `output` ending once in the source's final `mark`, as the target language writes it.

    If the network has learned `mark` and ended `output` with a single mark, its choice stands.
    """
    orthography = target_codec.orthography
    start, end = orthography.find_final_mark(output)
    if len(set(output[start:end].strip())) == 1 and not _is_rare(mark, source_codec):
        return output
    head, kind = output[:start].rstrip(" ,:") or output[:start], _classify_mark(mark)
    mark = "".join(_convert_mark(character, head, target_codec) for character in mark)
    space = " " * (" " in orthography.detokenize(["a", mark[0]]))
    opening_mark = _OPENING_MARKS.get(kind)
    if opening_mark in orthography.marks and opening_mark not in head:
        head = _LEADING_QUOTES.sub(rf"\g<0>{opening_mark}", head, count=1)
    return head + space + mark + output[end:]


def _classify_mark(mark: str) -> _MarkKind:
    names = " ".join(unicodedata.name(character, "") for character in mark)
    if "QUESTION" in names or mark == _GREEK_QUESTION_MARK:
        return "question"
    if "EXCLAMATION" in names:
        return "exclamation"
    return "ellipsis" if "…" in mark or ".." in mark else "stop"


def _is_rare(mark: str, codec: TextCodec) -> bool:
    stop_count = codec.vocabulary.get_count(next(_iterate_stops(codec), ""))
    return codec.vocabulary.get_count(mark) <= _MIN_RELATIVE_COUNT * stop_count


def _iterate_stops(codec: TextCodec) -> Iterator[str]:
    """Yield the full stops of the corpus of `codec`, most frequent first."""
    for word in codec.vocabulary.words[:_SAMPLE_SIZE]:
        if len(word) == 1 and not word.isalnum() and _classify_mark(word) == "stop":
            start, end = codec.orthography.find_final_mark(word)
            if start < end:
                yield word


def _convert_mark(character: str, head: str, codec: TextCodec) -> str:
    """Return the mark of the same kind as `character` that follows `head` in `codec`'s language."""
    if not (spellings := _SPELLINGS.get(_classify_mark(character))):
        return character
    if "?" in spellings and _GREEK_LETTER.match(head[-1:]):
        spellings = _GREEK_QUESTION_MARK + spellings
    return max(spellings, key=codec.vocabulary.get_count)
