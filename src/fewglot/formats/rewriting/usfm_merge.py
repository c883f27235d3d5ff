"""Decides which parts of a source book are drafted into a partly translated one, and where."""

import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from fewglot.formats.rewriting.usfm_book import Block, Book, Section

log = logging.getLogger(__name__)


class Copy(NamedTuple):
    """The draft of a range of the source, which goes at `start` of the existing book."""

    start: int
    end: int
    """Greater than `start` if it replaces markers that the range holds too."""
    source_start: int
    source_end: int
    starts_line: bool


def plan_copies(source: Book, existing: Book) -> list[Copy]:
    """Return the copies that give `existing` the verses of `source` that are empty or absent in it.

    The headings before such a verse are copied too, and any heading that is empty in `existing`.
    """
    targets = _find_targets(source.sections, existing.sections)
    trailing_blocks = [section.blocks[section.count_lines() :] for section in source.sections]
    # The blocks after a verse introduce the next one, so they are drafted if that one is.
    introductions = [[], *trailing_blocks[:-1]]
    expected_introductions = {
        target.section_index - 1: blocks
        for target, blocks in reversed(list(zip(targets, introductions, strict=True)))
        if target.exists and existing.sections[target.section_index].is_verse
    }
    merge, previous = _Merge(source, existing), None
    for section, target, blocks in zip(source.sections, targets, introductions, strict=True):
        if (
            target.exists
            and previous
            and previous.exists
            and previous.section_index == target.section_index
        ):
            merge.extend_verse(target, blocks, section)
        elif target.exists:
            if blocks:
                merge.merge_trailing(max(0, target.section_index - 1), blocks, target.is_drafted)
            if target.is_drafted and section.has_text:
                merge.fill_verse(target.section_index, section)
        else:
            if section.is_verse:
                merge.introduce_verse(
                    target.section_index, blocks, expected_introductions.get(target.section_index)
                )
            else:
                merge.merge_trailing(target.section_index, blocks, target.is_drafted)
            merge.insert(target.section_index, section.blocks[: section.count_lines()])
        previous = target
    merge.merge_trailing(targets[-1].section_index, trailing_blocks[-1], targets[-1].is_drafted)
    return merge.copies


class _Target(NamedTuple):
    """Where a source section belongs in the existing book."""

    section_index: int
    """Of the section with its reference if that `exists`, or else of the one that it follows."""
    exists: bool
    is_drafted: bool
    """For a book or chapter marker, whether the next verse is drafted."""


def _find_targets(sections: Sequence[Section], existing: Sequence[Section]) -> list[_Target]:
    indices_by_key = defaultdict(list)
    for index, section in enumerate(existing):
        for key in _iterate_keys(section):
            indices_by_key[key].append(index)
    order = sorted((section.reference, index) for index, section in enumerate(existing))
    targets, unfilled, is_drafted = [], set[int](), True
    for section in reversed(sections):
        overlapping = sorted({i for key in _iterate_keys(section) for i in indices_by_key[key]})
        label = section.reference, section.segment
        equal = [i for i in overlapping if (existing[i].reference, existing[i].segment) == label]
        if section.is_verse:
            is_drafted = not any(existing[index].has_text for index in equal or overlapping)
        if overlapping:
            targets.append(_Target((equal or overlapping)[0], True, is_drafted))
            unfilled.update(index for index in overlapping if not existing[index].has_text)
        else:
            reference, index = order[bisect_left(order, (section.reference, 0)) - 1]
            is_same_book = reference.book == section.reference.book
            targets.append(_Target(index if is_same_book else len(existing) - 1, False, is_drafted))
    unfilled -= {target.section_index for target in targets if target.exists and target.is_drafted}
    if verses := [existing[index] for index in sorted(unfilled) if existing[index].is_verse]:
        log.warning(
            "These verses stay empty, because the source joins them with another verse: "
            f"{', '.join(f'{verse.reference}{verse.segment}' for verse in verses)}."
        )
    return targets[::-1]


class _Merge:
    """Collects copies. Each `index` is that of an existing section."""

    def __init__(self, source: Book, existing: Book) -> None:
        self._source, self._existing = source, existing
        self.copies: list[Copy] = []
        self._cursors = [section.count_lines() for section in existing.sections]
        """For each existing section, the number of its blocks that precede the next copy."""

    def fill_verse(self, index: int, section: Section) -> None:
        """Copy the verse `section`, into the existing empty lines if they have its markers."""
        lines, blocks = (
            section.blocks[: section.count_lines()],
            self._existing.sections[index].blocks,
        )
        # If the next verse has a paragraph marker, the last existing one is taken for that.
        has_spare_block = len(blocks) >= min(len(lines) + 1, len(section.blocks))
        has_lines = has_spare_block and _starts_with(blocks, lines)
        count = self._cursors[index] = len(lines) if has_lines else 1
        self._fill_blocks(lines[:count], blocks)
        self.insert(index, lines[count:])

    def extend_verse(
        self, target: _Target, introduction: Sequence[Block], section: Section
    ) -> None:
        """Copy the verse `section` without its number, to continue an existing verse range."""
        if target.is_drafted:
            first, *lines = section.blocks[: section.count_lines()]
            self.insert(target.section_index, introduction)
            offset = self._get_offset(target.section_index)
            self.copies.append(Copy(offset, offset, first.content_start, first.end, False))
            self.insert(target.section_index, lines)

    def introduce_verse(
        self, index: int, introduction: Sequence[Block], next_introduction: Sequence[Block] | None
    ) -> None:
        """Copy the `introduction` of an absent verse, unless the existing book has it.

        `next_introduction` is that of the chapter's next existing verse, if there is one.
        """
        blocks = self._existing.sections[index].blocks[self._cursors[index] :]
        has_spare_block = len(blocks) >= len(introduction) + len(next_introduction or ())
        if has_spare_block and _starts_with(blocks, introduction):
            self._fill_blocks(introduction, blocks)
            self._cursors[index] += len(introduction)
        elif next_introduction is None:
            self.merge_trailing(index, introduction, may_insert=True)
        else:
            self.insert(index, introduction)

    def merge_trailing(self, index: int, source_blocks: Sequence[Block], may_insert: bool) -> None:
        """Align `source_blocks` with the rest of the section, and fill or insert them."""
        first = self._cursors[index]
        blocks = self._existing.sections[index].blocks[first:]
        source_styles, styles = (
            ["p" if block.is_body and block.marker != "b" else _get_style(block) for block in side]
            for side in (source_blocks, blocks)
        )
        matcher = SequenceMatcher(None, source_styles, styles, autojunk=False)
        for operation, source_start, source_end, start, end in matcher.get_opcodes():
            self._cursors[index] = first + end
            if operation == "equal":
                self._fill_blocks(source_blocks[source_start:source_end], blocks[start:])
            elif may_insert:
                self.insert(index, source_blocks[source_start:source_end])

    def insert(self, index: int, blocks: Sequence[Block]) -> None:
        """Copy the consecutive source `blocks` with their markers."""
        if not blocks:
            return
        offset, last = self._get_offset(index), self.copies[-1] if self.copies else None
        if last and (last.end, last.source_end) == (offset, blocks[0].start):
            self.copies[-1] = last._replace(source_end=blocks[-1].end)
        else:
            self.copies.append(Copy(offset, offset, blocks[0].start, blocks[-1].end, True))

    def _get_offset(self, index: int) -> int:
        return self._existing.sections[index].blocks[self._cursors[index] - 1].end

    def _fill_blocks(self, source_blocks: Sequence[Block], blocks: Sequence[Block]) -> None:
        for line, block in zip(source_blocks, blocks, strict=False):
            if line.has_text and not block.has_text:
                is_template = _get_markup(self._source, line) == _get_markup(self._existing, block)
                start = block.content_start if is_template else block.end
                self.copies.append(Copy(start, block.end, line.content_start, line.end, False))


def _starts_with(blocks: Sequence[Block], prefix: Sequence[Block]) -> bool:
    return list(map(_get_style, blocks[: len(prefix)])) == list(map(_get_style, prefix))


def _iterate_keys(section: Section) -> Iterator[tuple[str, int, int | None]]:
    book, chapter, first, last = section.reference
    for verse in range(first, last + 1):
        yield book, chapter, verse if section.is_verse else None


def _get_style(block: Block) -> str:
    return block.marker.removesuffix("1")  # `\q` is `\q1`


def _get_markup(book: Book, block: Block) -> str:
    """Return the content of `block` without its runs and without white space."""
    starts = [block.content_start, *(run.end for run in block.runs)]
    ends = [*(run.start for run in block.runs), block.end]
    parts = (book.content[start:end] for start, end in zip(starts, ends, strict=True))
    return "".join("".join(parts).split())
