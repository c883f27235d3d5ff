"""Translates passages whole, and splits each translation at the passage's markup.

The translator carries tags to the translation of the words around them. These offsets are then
adjusted, so that a poetry line ends at a space, preferably after punctuation, and is not empty.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import regex
from numpy.typing import NDArray

from fewglot.formats.rewriting.passages import LineTranslation, Mark, Passage, PassageTranslation
from fewglot.text.tokenization import normalize_unit_text

type TranslateLines = Callable[[Sequence[str], Sequence[str]], Iterable[LineTranslation]]
"""Given lines and an id for each, returns their translations, with any tags in the same order."""

_MAX_SPAN_WORDS = 3
"""A longer span, such as a quotation, is delimited better by two independent boundaries."""
_PUNCTUATION_COST = 16
"""The characters that a boundary may move in order to follow punctuation, as in the source."""
_EMPTY_RUN_COST = 200
_TAG = re.compile(r"(</?fg\d+/?>)", re.IGNORECASE)
_TAG_FORMATS = {Mark.OPENING: "<fg{}>", Mark.CLOSING: "</fg{}>", Mark.POINT: "<fg{}/>"}
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\ufffe\uffff]")
_WORD_CHARACTER = regex.compile(r"[\p{L}\p{N}]")
_PUNCTUATION = regex.compile(r"\p{P}")
_BREAK_OPPORTUNITY = regex.compile(
    r"^|$|(?= )|(?<=[\p{lb=ID}\p{lb=SA}\p{lb=CL}\u200b])(?=[\p{lb=ID}\p{lb=SA}])(?!\p{M})"
)
"""Before a space, or between characters of a script that is written without spaces."""


def translate_passages(
    passages: Sequence[Passage],
    translate_lines: TranslateLines,
    known_translations: Mapping[str, str] = frozendict(),
    *,
    use_tags: bool = True,
) -> list[PassageTranslation]:
    """Return the translation of each of `passages`, from one call of `translate_lines`.

    A passage without a letter is copied, and one whose text is in `known_translations` is looked
    up. Without `use_tags`, markup is placed by relative position.
    """
    layouts = list(map(_Layout.from_passage, passages))
    lines = [layout.format_line() if use_tags else layout.text for layout in layouts]
    ids: dict[str, str] = {}
    outputs: dict[str, LineTranslation] = {}
    for passage, layout, line in zip(passages, layouts, lines, strict=True):
        if layout.text in known_translations or not any(map(str.isalpha, layout.text)):
            outputs[line] = LineTranslation(known_translations.get(layout.text, layout.text))
        else:
            ids.setdefault(line, passage.id)
    outputs.update(zip(ids, translate_lines(list(ids), list(ids.values())), strict=True))
    return [
        layout.split_translation(outputs[line]) for layout, line in zip(layouts, lines, strict=True)
    ]


@dataclass(frozen=True)
class _Boundary:
    """Consecutive marks that stay together."""

    mark_count: int
    kind: Mark
    """POINT for all but the marks of a short span."""
    number: int
    offset: int
    """In the normalized source text."""
    is_at_space: bool
    """Whether it may only lie between words."""
    follows_punctuation: bool

    @property
    def tag(self) -> str:
        return _TAG_FORMATS[self.kind].format(self.number)


@dataclass(frozen=True)
class _Layout:
    runs: Sequence[str]
    marks: Sequence[Mark]
    span_numbers: dict[int, int]
    """For both marks of each short span, by their index, the index of the opening one."""
    text: str
    leading_count: int
    """The number of marks that precede all text."""
    boundaries: list[_Boundary]

    @classmethod
    def from_passage(cls, passage: Passage) -> Self:
        _, runs, marks = passage
        text, offsets = _join_runs(runs)
        spans = _find_short_spans(runs, marks)
        # Index -1 stands for the start of the passage, and len(marks) for its end.
        groups = [[-1]]
        for index, run in enumerate(runs):
            if run.strip() or index in spans or index - 1 in spans:
                groups.append([])
            groups[-1].append(index)
        boundaries = []
        for group in groups[1:-1]:
            first, offset = group[0], offsets[group[0]]
            kind = marks[first] if first in spans else Mark.POINT
            boundary = _Boundary(
                mark_count=len(group),
                kind=kind,
                number=spans.get(first, first),
                offset=offset,
                is_at_space=kind is Mark.POINT and text[offset : offset + 1] in ("", " "),
                follows_punctuation=kind is Mark.POINT and _follows_punctuation(text, offset),
            )
            boundaries.append(boundary)
        return cls(runs, marks, spans, text, len(groups[0]) - 1, boundaries)

    def format_line(self) -> str:
        """Return `text` with the tag of each boundary."""
        parts, offset = [], 0
        for boundary in self.boundaries:
            is_closing = boundary.kind is Mark.CLOSING
            end = boundary.offset + (not is_closing and self.text.startswith(" ", boundary.offset))
            parts += [self.text[offset:end], boundary.tag]
            offset = max(offset, end)
        return "".join(parts) + self.text[offset:]

    def split_translation(self, output: LineTranslation) -> PassageTranslation:
        """Split `output`, the translation of `format_line()` or of `text`, into runs."""
        line = _CONTROL_CHARACTER.sub(" ", output.text)
        parts = _TAG.split(line) if self.boundaries else [line]
        text, offsets = _join_runs(parts[::2])
        is_tagged = list(map(str.lower, parts[1::2])) == [b.tag for b in self.boundaries]
        if text == self.text:
            return PassageTranslation(self.runs, output._replace(text=text))
        if not is_tagged:
            offsets = [b.offset * len(text) // len(self.text) for b in self.boundaries]
        mark_offsets = [0] * self.leading_count
        adjusted = self._adjust_offsets(text, offsets, is_tagged) if offsets else []
        for boundary, offset in zip(self.boundaries, adjusted, strict=True):
            mark_offsets += [offset] * boundary.mark_count
        mark_offsets += [len(text)] * (len(self.marks) - len(mark_offsets))
        segments = [text[start:end] for start, end in pairwise([0, *mark_offsets, len(text)])]
        return PassageTranslation(self._restore_spaces(segments), output._replace(text=text))

    def _adjust_offsets(self, text: str, proposals: Sequence[int], is_tagged: bool) -> list[int]:
        """Return the ascending offsets in `text` of least total cost, by dynamic programming."""
        opportunities = {match.start() for match in _BREAK_OPPORTUNITY.finditer(text)}
        offsets = np.array(sorted(opportunities.union(proposals)))
        is_opportunity = np.isin(offsets, list(opportunities))
        lacks_punctuation = np.array([not _follows_punctuation(text, o) for o in offsets.tolist()])
        is_word = [bool(_WORD_CHARACTER.search(text, a, b)) for a, b in pairwise(offsets.tolist())]
        word_counts = np.array([0, *accumulate(is_word)])
        # The offsets below first_equal[i] leave a word before offsets[i].
        first_equal = np.searchsorted(word_counts, word_counts)
        empty_costs = [_EMPTY_RUN_COST * needs_word for needs_word in self._list_required_runs()]
        totals = [np.where(offsets == 0, 0, np.inf)]  # (boundaries + 1, offsets)
        for boundary, proposal, cost in zip(self.boundaries, proposals, empty_costs, strict=False):
            best: NDArray[np.float64] = np.minimum.accumulate(totals[-1])
            best_before: NDArray[np.float64] = np.append(np.inf, best)
            total: NDArray[np.float64] = best_before[first_equal]
            total = np.minimum(total, best + cost)
            total += np.abs(offsets - proposal)
            total += _PUNCTUATION_COST * boundary.follows_punctuation * lacks_punctuation
            is_proposal = (offsets == proposal) & (is_tagged and not boundary.is_at_space)
            totals.append(np.where(is_opportunity | is_proposal, total, np.inf))
        indices = [len(offsets) - 1]
        for total, cost in zip(totals[:0:-1], empty_costs[:0:-1], strict=True):
            is_empty = word_counts == word_counts[indices[-1]]
            indices.append(int(np.argmin((total + cost * is_empty)[: indices[-1] + 1])))
        return [int(offsets[index]) for index in indices[:0:-1]]

    def _list_required_runs(self) -> list[bool]:
        """Return, for the text before each boundary and after the last, whether it needs a word.

        The words around a short span may all move to its other side.
        """
        offsets = [0, *(boundary.offset for boundary in self.boundaries), len(self.text)]
        kinds = [Mark.POINT, *(boundary.kind for boundary in self.boundaries), Mark.POINT]
        return [
            left is not Mark.CLOSING
            and right is not Mark.OPENING
            and _WORD_CHARACTER.search(self.text, start, end) is not None
            for (start, end), (left, right) in zip(pairwise(offsets), pairwise(kinds), strict=True)
        ]

    def _restore_spaces(self, segments: Sequence[str]) -> list[str]:
        """Return `segments` with the source's white space at each mark outside a short span."""
        runs: list[str] = []
        last_index = 0  # of the last run that has text
        for index, (source, segment) in enumerate(zip(self.runs, segments, strict=True)):
            leading = "" if index - 1 in self.span_numbers else source.removesuffix(source.lstrip())
            trailing = "" if index in self.span_numbers else source.removeprefix(source.rstrip())
            if leading == source:
                trailing = ""
            if segment.startswith(" ") and not (
                leading or "".join(runs[last_index:])[-1].isspace()
            ):
                # A space belongs outside the style that starts with the next word.
                openings = (i for i in range(last_index, index) if self.marks[i] is Mark.OPENING)
                if (opening := next(openings, None)) is None:
                    leading = " "
                else:
                    runs[opening] += "\n" if self.runs[opening].endswith("\n") else " "
            runs.append(leading + segment.strip() + trailing)
            last_index = index if segment.strip() else last_index
        return runs


def _join_runs(runs: Sequence[str]) -> tuple[str, list[int]]:
    """Return the normalized text of `runs`, and where each but the last ends, before any space."""
    text, offsets, has_space = "", [], False
    for run in runs:
        if words := normalize_unit_text(run):
            text += " " * (bool(text) and (has_space or run[0].isspace())) + words
            has_space = False
        has_space = has_space or run[-1:].isspace()
        offsets.append(len(text))
    return text, offsets[:-1]


def _find_short_spans(runs: Sequence[str], marks: Sequence[Mark]) -> dict[int, int]:
    """Return `_Layout.span_numbers`. A short span is a name or term, which moves as a unit."""
    spans: dict[int, int] = {}
    openings: list[int] = []
    for index, mark in enumerate(marks):
        if mark is Mark.OPENING:
            openings.append(index)
        elif mark is Mark.CLOSING and openings:
            opening = openings.pop()
            content = "".join(runs[opening + 1 : index + 1]).strip()
            is_whole_line = not (runs[opening] + runs[index + 1]).strip() and (
                Mark.CLOSING not in marks[opening - 1 : opening]
                and Mark.OPENING not in marks[index + 1 : index + 2]
            )
            if (
                0 < len(content.split()) <= _MAX_SPAN_WORDS
                and not _follows_punctuation(content, len(content))
                and not is_whole_line
            ):
                spans[opening] = spans[index] = opening
    return spans


def _follows_punctuation(text: str, offset: int) -> bool:
    return offset > 0 and _PUNCTUATION.match(text, offset - 1) is not None
