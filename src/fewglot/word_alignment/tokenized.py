"""The aligner's input: one language of a parallel corpus, as ids and their word strings."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds


@dataclass(frozen=True)
class TokenizedText:
    """Sentences as indices into `words`. The caller tokenises and folds case."""

    sentences: RaggedIds
    words: Sequence[str]
    """Distinct strings, including punctuation. A word need not occur in `sentences`."""

    @classmethod
    def from_tokens(cls, sentences: Iterable[Iterable[str]]) -> Self:
        """Encode `sentences` in one pass. Ids follow the order of first occurrence."""
        word_ids: defaultdict[str, int] = defaultdict(count().__next__)
        ids, offsets = array("i"), array("q", [0])
        for tokens in sentences:
            ids.extend(map(word_ids.__getitem__, tokens))
            offsets.append(len(ids))
        return cls(RaggedIds(np.array(ids, np.int32), np.diff(offsets)), list(word_ids))

    def __len__(self) -> int:
        return len(self.sentences)

    def select_rows(self, rows: IntArray) -> Self:
        """Return the sentences at the indices `rows`, with the same `words`."""
        return type(self)(self.sentences.select_rows(rows), self.words)

    def count_words(self) -> IntArray:
        """Return (words,): the number of occurrences of each word."""
        return np.bincount(self.sentences.ids, minlength=len(self.words))


def check_sentence_counts(source: TokenizedText, target: TokenizedText) -> None:
    """Raise `ValueError` unless `source` and `target` have equally many sentences."""
    if len(source) != len(target):
        raise ValueError(f"source has {len(source)} sentences, but target has {len(target)}.")
