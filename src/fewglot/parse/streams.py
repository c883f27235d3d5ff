"""Windowing and external sorting of sentence streams, in bounded memory."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from statistics import fmean

from fewglot.data.batches import iterate_chunks
from fewglot.data.sentence import Sentence

_WINDOW_WORDS = 20_000


def iterate_sentence_windows(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    """Yield `sentences` in windows of about `_WINDOW_WORDS` words.

    A short final window is merged into the previous one, so that input validation never sees only a
    few atypical sentences.
    """
    buffer: list[Sentence] = []
    for window in iterate_chunks(sentences, _WINDOW_WORDS):
        if buffer and sum(map(len, window)) >= _WINDOW_WORDS / 4:
            yield buffer
            buffer = []
        buffer = buffer + window
    yield buffer


def sort_by_confidence(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yield `sentences` by ascending mean confidence, buffering them in a temporary file."""
    with tempfile.TemporaryFile() as file:
        sort_keys = []
        for sentence in sentences:
            sort_keys.append((fmean(sentence.confidences or [2]), file.tell()))
            fields = (
                sentence.words,
                sentence.non_word_lines,
                sentence.line_number,
                sentence.confidences,
            )
            file.write(json.dumps(fields).encode() + b"\n")
        for _, offset in sorted(sort_keys):
            file.seek(offset)
            yield Sentence(*json.loads(file.readline()))
