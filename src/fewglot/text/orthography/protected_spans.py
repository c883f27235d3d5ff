"""Placeholders and inline markup, which must pass through a translation unchanged."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Literal, NamedTuple

import regex

from fewglot.text.orthography.characters import ADDRESS

type SpanKind = Literal["tag", "placeholder", "entity"]

_ATTRIBUTE = r"""\s++[\w:.@-]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++))?+"""
_TAG = (
    rf"</?(?:[A-Za-z][A-Za-z0-9_:.-]*+|[0-9]{{1,3}})(?:{_ATTRIBUTE}){{0,64}}+\s*+/?>"
    r"|<!--(?:(?!<!--|-->).)*+-->"
)
_PRINTF_FORMAT = r"[-+#0]?\d{0,2}(?:\.\d{1,2})?l{0,2}[sdifuxXeg@]"
_PLACEHOLDER = (
    r"\{\{\{[^{}]{1,100}+\}\}\}|\$?\{\{[^{}]{1,100}+\}\}|\$\{[^{}]{1,100}+\}"
    r"|%?\{[\w.\[\]]{0,100}+(?:![rsa])?(?:[:,][^{}]{0,40}+)?\}"
    rf"|%\(\w{{1,100}}+\)(?:{_PRINTF_FORMAT}|r)|%\d{{1,2}}\${_PRINTF_FORMAT}"
    # After a digit or before a longer word, `%` is a per cent sign.
    rf"|(?<!\d)%{_PRINTF_FORMAT}(?![\p{{Latin}}\p{{M}}]|['’]\p{{Latin}}{{2}})"
)
ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
PROTECTED = rf"(?=[<{{$%&])(?:{_TAG}|{_PLACEHOLDER}|{ENTITY})"

OPENING_TAG_MASK, CLOSING_TAG_MASK, VERBATIM_MASK = "\x01", "\x02", "\x03"

_PROTECTED = regex.compile(PROTECTED)
_PROTECTED_OR_ADDRESS = regex.compile(rf"{PROTECTED}|(?<!\w)(?P<address>{ADDRESS})")
_SPAN_START = re.compile(r"[<{%&]")
_SPAN_OR_ADDRESS_HINT = re.compile(r"[<{%&/@]")
_POSITIONAL = regex.compile(rf"%{_PRINTF_FORMAT}|\{{(?:[!:].*)?\}}")


class ProtectedSpan(NamedTuple):
    """A placeholder, tag or entity, with its character offsets in the source."""

    start: int
    end: int
    text: str

    @property
    def kind(self) -> SpanKind:
        return "tag" if self.text[0] == "<" else "entity" if self.text[0] == "&" else "placeholder"


def is_protected(token: str) -> bool:
    """Return whether `token` is exactly one placeholder, tag or entity."""
    return _PROTECTED.fullmatch(token) is not None


def find_protected_spans(text: str) -> list[ProtectedSpan]:
    """Return the placeholders, tags and entities of `text`, except those inside a URL."""
    if not _SPAN_START.search(text):
        return []
    matches = _PROTECTED_OR_ADDRESS.finditer(text)
    return [ProtectedSpan(*match.span(), match[0]) for match in matches if not match["address"]]


def mask_verbatim_text(text: str) -> str:
    """Return `text` at the same length, with mask characters for protected spans and addresses."""
    if not _SPAN_OR_ADDRESS_HINT.search(text) and "www." not in text:
        return text
    return _PROTECTED_OR_ADDRESS.sub(_build_mask, text)


def enforce_protected_spans(
    spans: Sequence[ProtectedSpan], source_length: int, tokens: Sequence[str]
) -> list[str]:
    """Return the output `tokens` with each of the source's `spans` exactly once.

    Repeated and invented spans are removed. A missing span is inserted at the relative offset
    that it has in the source, which is `source_length` characters long. Tags keep their source
    order, and hence their nesting. So do positional placeholders (`%s`, `{}`), whose arguments
    are matched by order. Named placeholders and entities stay where the output has them.
    """
    unmatched: defaultdict[str, deque[int]] = defaultdict(deque)
    for span_index, span in enumerate(spans):
        unmatched[span.text].append(span_index)
    words: list[str] = []
    # By span index: (number of words before the span, rank among the spans in that gap).
    positions: dict[int, tuple[int, float]] = {}
    for token in tokens:
        if unmatched.get(token):
            positions[unmatched[token].popleft()] = len(words), len(positions)
        elif token not in unmatched and not is_protected(token):
            words.append(token)
    tags = [i for i, span in enumerate(spans) if span.kind == "tag"]
    positional = [i for i, span in enumerate(spans) if _POSITIONAL.fullmatch(span.text)]
    _estimate_missing_positions(spans, source_length, len(words), positions)
    for group in (tags, positional):
        positions.update(zip(group, sorted(positions[i] for i in group), strict=True))
    gaps: defaultdict[int, list[str]] = defaultdict(list)
    for span_index in sorted(positions, key=lambda i: (positions[i], i)):
        gaps[positions[span_index][0]].append(spans[span_index].text)
    return [text for i in range(len(words) + 1) for text in (*gaps.get(i, ()), *words[i : i + 1])]


def _estimate_missing_positions(
    spans: Sequence[ProtectedSpan],
    source_length: int,
    word_count: int,
    positions: dict[int, tuple[int, float]],
) -> None:
    """Add each missing span to `positions`, interpolating between its neighbours in the source."""
    offsets, masked_length = [], 0  # offsets count only the characters outside spans
    for span in spans:
        offsets.append(span.start - masked_length)
        masked_length += span.end - span.start
    anchors = [(i, offsets[i], positions[i]) for i in sorted(positions)]
    anchors.append((len(spans), source_length - masked_length, (word_count, len(spans))))
    left_index, left_offset, (left_gap, left_rank) = -1, 0, (0, -1.0)
    for right_index, right_offset, (right_gap, right_rank) in anchors:
        for i in range(left_index + 1, right_index):
            fraction = (offsets[i] - left_offset) / max(1, right_offset - left_offset)
            gap = left_gap + round(fraction * (right_gap - left_gap))
            positions[i] = gap, left_rank + 0.5 if gap == left_gap else right_rank - 0.5
        left_index, left_offset, left_gap, left_rank = (
            right_index,
            right_offset,
            right_gap,
            right_rank,
        )


def _build_mask(match: regex.Match[str]) -> str:
    text = match[0]
    if text[0] != "<":
        return VERBATIM_MASK * len(text)
    return (CLOSING_TAG_MASK if text[1] == "/" else OPENING_TAG_MASK) * len(text)
