"""Phrase extraction, against the definition applied to every pair of spans."""

import random
from itertools import combinations, product

import numpy as np
import pytest

from fewglot.word_alignment.links import CorpusLinks
from fewglot.word_alignment.phrases import extract_phrase_spans
from fewglot.word_alignment.tokenized import TokenizedText


def enumerate_phrases(source_length, target_length, links, max_length, max_margin):
    spans = (combinations(range(length + 1), 2) for length in (source_length, target_length))
    for (a, b), (c, d) in product(*spans):
        inside = [(i, j) for i, j in links if a <= i < b or c <= j < d]
        if inside and all(a <= i < b and c <= j < d for i, j in inside):
            rows, columns = zip(*inside, strict=True)
            margin = max(min(rows) - a, b - 1 - max(rows), min(columns) - c, d - 1 - max(columns))
            if margin <= max_margin and max(b - a, d - c) <= max_length:
                yield a, b, c, d


@pytest.mark.parametrize(("max_length", "max_margin"), [(1, 0), (3, 0), (4, 1), (4, 9)])
def test_spans_match_the_definition(max_length, max_margin):
    rng, rows, expected = random.Random(0), [], []
    lengths = [(rng.randrange(7), rng.randrange(7)) for _ in range(40)]
    for index, shape in enumerate(lengths):
        cells = [cell for cell in np.ndindex(shape) if rng.random() < 0.25]
        links = [cell for cell in cells if rng.random() < 0.7]
        rows += [(index, *cell, 1, cell in links) for cell in cells]
        expected += [(index, *s) for s in enumerate_phrases(*shape, links, max_length, max_margin)]
    source, target = (TokenizedText.from_tokens("a" * n[side] for n in lengths) for side in (0, 1))
    links = CorpusLinks.from_unsorted(len(lengths), list(np.array(rows).T))
    spans = extract_phrase_spans(
        links, source, target, max_length=max_length, max_unlinked_margin=max_margin
    )
    assert len(expected) > 10
    assert sorted(map(tuple, np.stack(spans, axis=1).tolist())) == sorted(expected)
