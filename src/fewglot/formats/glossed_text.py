"""Interlinear text as aligned columns or as a table."""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import lru_cache

from rich.cells import cell_len

from fewglot.data.glosses import GlossedLine, GlossedWord

UNKNOWN_GLOSS = "???"
_MIN_CONFIDENCE = 0.2
"""In columns, a less confident gloss is followed by a question mark."""
_CACHE_SIZE = 100_000
_GAP = "  "
_TABLE_HEADER = "reference", "position", "word", "gloss", "confidence", "basis"


def format_columns(lines: Iterable[GlossedLine], width: int) -> Iterator[str]:
    """Yield a block for each of `lines`: its reference, then each word above its gloss.

    Rows wrap at `width` terminal cells. Empty lines have no block.
    """
    for line in lines:
        rows: list[list[str]] = []
        used_width = width
        for column in _iterate_columns(line):
            text, gloss, column_width = _pad_column(*column)
            if used_width + column_width > width or not rows:
                rows.append(["", ""])
                used_width = 0
            rows[-1][0] += text
            rows[-1][1] += gloss
            used_width += column_width + len(_GAP)
        if rows:
            blocks = (f"{words.rstrip()}\n{glosses.rstrip()}\n\n" for words, glosses in rows)
            yield f"({line.reference})\n{''.join(blocks)}"


def format_table(lines: Iterable[GlossedLine]) -> Iterator[str]:
    """Yield a header, then a tab-separated row for each token of `lines`. Positions start at 1."""
    yield "\t".join(_TABLE_HEADER) + "\n"
    for line in lines:
        block = io.StringIO()
        # Quoted as in CSV, or a token that is a quotation mark would swallow the following rows.
        csv.writer(block, delimiter="\t", lineterminator="\n").writerows(
            (line.reference, position, w.text, _get_gloss(w), f"{w.confidence:.2f}", w.basis)
            for position, w in enumerate(line.words, start=1)
        )
        yield block.getvalue()


@lru_cache(_CACHE_SIZE)
def _pad_column(text: str, gloss: str) -> tuple[str, str, int]:
    """Return both cells with padding and the gap, and the column's width in terminal cells."""
    text_width, gloss_width = cell_len(text), cell_len(gloss)
    width = max(text_width, gloss_width)
    return (
        text + " " * (width - text_width) + _GAP,
        gloss + " " * (width - gloss_width) + _GAP,
        width,
    )


def _get_gloss(word: GlossedWord) -> str:
    return UNKNOWN_GLOSS if word.basis == "unknown" else word.gloss


def _iterate_columns(line: GlossedLine) -> Iterator[tuple[str, str]]:
    """Yield (text, gloss) for each word, with the punctuation that touches it.

    Neither has a space, so that both rows have equally many items, as the Leipzig rules require.
    """
    text = gloss = ""
    end = 0
    for word in line.words:
        is_word = word.basis != "punctuation"
        if text and (word.offset > end or (is_word and gloss)):
            yield text, gloss or text
            text = gloss = ""
        if is_word:
            is_guess = word.gloss and (word.basis == "stem" or word.confidence < _MIN_CONFIDENCE)
            gloss = _get_gloss(word).replace(" ", ".") + ("?" if is_guess else "")
        text, end = text + word.text, word.offset + len(word.text)
    if text:
        yield text, gloss or text
