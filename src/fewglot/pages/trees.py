"""Dependency trees as arc diagrams on a CSS grid, so that the browser measures the words."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from fewglot.data.sentence import Sentence
from fewglot.pages.rendering import render_template

CONFIDENCE_THRESHOLD = 0.7
"""An arc with a lower confidence is highlighted."""


class Arc(NamedTuple):
    """A dependency arc. `dependent` and `head` count from 1, and head 0 is the root."""

    dependent: int
    head: int
    label: str
    level: int
    confidence: float


def render_trees(sentences: Sequence[Sentence]) -> str:
    """Return an HTML fragment with a diagram of each non-empty sentence in `sentences`."""
    trees = [
        (sentence, _layout_arcs(sentence), _is_right_to_left(sentence.forms))
        for sentence in sentences
        if len(sentence)
    ]
    return render_template("trees.html", trees=trees, confidence_threshold=CONFIDENCE_THRESHOLD)


def _layout_arcs(sentence: Sentence) -> list[Arc]:
    """Return the arcs of `sentence`, each one level above the shorter arcs that it spans."""
    heads, labels = sentence.heads, sentence.labels
    confidences = sentence.confidences or [1.0] * len(heads)
    heights, arcs = [0] * (len(heads) + 1), []
    # Shortest first, and the root arc last.
    edges = sorted(enumerate(heads, 1), key=lambda edge: (not edge[1], abs(edge[0] - edge[1])))
    for dependent, head in edges:
        start, stop = sorted((dependent, head)) if head else (0, len(heights))
        level = 1 + max(heights[start:stop])
        heights[start:stop] = [level] * (stop - start)
        arcs.append(Arc(dependent, head, labels[dependent - 1], level, confidences[dependent - 1]))
    return arcs


def _is_right_to_left(words: Sequence[str]) -> bool:
    bidi_classes = [unicodedata.bidirectional(character) for word in words for character in word]
    return bidi_classes.count("R") + bidi_classes.count("AL") > bidi_classes.count("L")
