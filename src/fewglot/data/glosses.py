"""Interlinear text: the tokens of a line, each with its gloss."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

type GlossBasis = Literal["entry", "stem", "copy", "unknown", "punctuation"]


class GlossedWord(NamedTuple):
    """A token in its original spelling, and its gloss in this context."""

    text: str
    gloss: str
    """Empty for punctuation and for an unknown word."""
    confidence: float
    basis: GlossBasis
    """`entry`: the word's own entries. `stem`: a related form's. `copy`: a number or address."""
    offset: int
    """The index of the token's first character in the line."""


class GlossedLine(NamedTuple):
    """A line, verse or other unit. `reference` is its id, or its line number."""

    reference: str
    text: str
    words: Sequence[GlossedWord]
