"""Word separators other than the space: U+200B and the Ethiopic wordspace."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import regex

from fewglot.text.orthography.characters import ETHIOPIC_WORDSPACE, ZERO_WIDTH_SPACE, build_class
from fewglot.text.orthography.protected_spans import mask_verbatim_text
from fewglot.text.tokenization import is_punctuation

type WordSeparator = Literal[" ", "\u200b", "\u1361"]

_BLOCK_SIZE = 128
_MIN_BLOCK_FRACTION = 0.1
_LETTER = r"[\p{L}\p{M}]"
_WORDSPACE_BETWEEN_LETTERS = regex.compile(rf"፡(?<={_LETTER}.)(?=\p{{L}})")
_WORDSPACE_OUTSIDE_NUMBER = regex.compile(r"፡(?:(?<!\d.)|(?!\d))")


class SeparatorUsage(NamedTuple):
    """The fields of `OrthographyProfile` that describe the word separator."""

    word_separator: WordSeparator = " "
    separator_blocks: tuple[int, ...] = ()
    separator_marks: str = ""


def replace_wordspaces(line: str, separator: WordSeparator) -> str:
    """Return `line` with spaces for wordspaces, and U+1362 for the doubled one.

    Unless it is the corpus's `separator`, a wordspace beside a space is a colon and stays.
    """
    is_separator = separator == ETHIOPIC_WORDSPACE
    pattern = _WORDSPACE_OUTSIDE_NUMBER if is_separator else _WORDSPACE_BETWEEN_LETTERS
    return pattern.sub(" ", line.replace("፡፡", "።"))


def compile_gap_pattern(usage: SeparatorUsage) -> regex.Pattern[str]:
    """Return a pattern for the spaces that the corpus writes as `usage.word_separator`."""
    ranges = "".join(f"\\U{b:08x}-\\U{b + _BLOCK_SIZE - 1:08x}" for b in usage.separator_blocks)
    # Without blocks, as after a user's correction, every letter outside the Latin script counts.
    native = rf"(?={_LETTER})" + (f"[{ranges}]" if ranges else r"\P{Latin}")
    neighbour = rf"(?:{_LETTER}|{build_class(usage.separator_marks)})"
    return regex.compile(rf" (?:(?<={native} )(?={neighbour})|(?<={neighbour} )(?={native}))")


def insert_separators(text: str, gap: regex.Pattern[str], separator: WordSeparator) -> str:
    """Return `text` with `separator` for each match of `gap` outside tags and placeholders."""
    characters = list(text)
    for match in gap.finditer(mask_verbatim_text(text)):
        characters[match.start()] = separator
    return "".join(characters)


def estimate_separator(lines: Sequence[str]) -> SeparatorUsage:
    """Return the separator that stands between most words of the raw `lines`."""
    text = "\n".join(lines).replace("፡፡", "።")
    separator: WordSeparator = (
        "\u200b" if text.count(ZERO_WIDTH_SPACE) > text.count(ETHIOPIC_WORDSPACE) else "\u1361"
    )
    if separator not in text:
        return SeparatorUsage()
    separated = Counter(regex.findall(rf"(?<=(\S)) ?{separator} ?(?=(\S))", text))
    spaced = Counter(regex.findall(rf"(?<=([^\s{separator}])) (?=([^\s{separator}]))", text))
    letter = regex.compile(_LETTER)
    blocks: Counter[int] = Counter()
    mark_votes: Counter[str] = Counter()
    word_votes = 0
    for pairs, vote in ((separated, 1), (spaced, -1)):
        for pair, count in pairs.items():
            non_letters = [character for character in pair if not letter.match(character)]
            word_votes += 0 if non_letters else vote * count
            mark_votes.update(dict.fromkeys(filter(is_punctuation, non_letters), vote * count))
            if vote > 0 and not non_letters:
                blocks[ord(pair[1]) // _BLOCK_SIZE * _BLOCK_SIZE] += count
    if word_votes <= 0:
        return SeparatorUsage()
    minimum = _MIN_BLOCK_FRACTION * blocks.total()
    return SeparatorUsage(
        separator,
        tuple(sorted(block for block, count in blocks.items() if count >= minimum)),
        "".join(sorted(mark for mark, votes in mark_votes.items() if votes > 0)),
    )
