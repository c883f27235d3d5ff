"""Rebuilds a phrase from the words and punctuation tokens of an interlinear analysis."""

import unicodedata
from collections.abc import Sequence

_STRAIGHT_QUOTES = "\"'"
_QUOTE_OPENERS = {"“": "„", "‘": "‚"}
"""Marks that open a quotation, unless the mapped mark has opened one."""


def join_tokens(tokens: Sequence[str]) -> str:
    """Join `tokens` with spaces, attaching opening and closing punctuation to the adjacent word."""
    parts: list[str] = []
    open_marks: set[str] = set()
    attach_next = True
    for index, token in enumerate(tokens):
        is_opening = is_closing = False
        if all(unicodedata.category(mark)[0] == "P" or mark == " " for mark in token):
            is_opening = _is_opening(token[-1], open_marks) and index < len(tokens) - 1
            is_closing = not (is_opening and _is_opening(token[0], open_marks))
            is_closing = is_closing and unicodedata.category(token[0]) != "Pd"
            if is_opening:
                open_marks.update(token)
            else:
                open_marks -= {_QUOTE_OPENERS.get(mark, mark) for mark in token} | set(token)
        parts.append(token if attach_next or is_closing else f" {token}")
        attach_next = is_opening and (len(token) == 1 or not is_closing or " " in token)
    return "".join(parts)


def _is_opening(mark: str, open_marks: set[str]) -> bool:
    if mark in _STRAIGHT_QUOTES:
        return mark not in open_marks
    if _QUOTE_OPENERS.get(mark) in open_marks:
        return False
    return mark in "¿¡" or unicodedata.category(mark) in ("Ps", "Pi")
