"""Cached tokenization of source sentences and hypotheses, for the checks on a draft."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import itemgetter

from fewglot.text.orthography import OrthographyProfile
from fewglot.text.tokenization import is_punctuation
from fewglot.translate.codecs.word import continues_sentence

_MAX_CACHE_SIZE = 100_000


class BoundedCache[K, V](dict[K, V]):
    """Memoizes `compute`. Unlike `functools.lru_cache`, it can be pickled with a translator."""

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        if len(self) >= _MAX_CACHE_SIZE:
            self.clear()
        self[key] = value = self._compute(key)
        return value


@dataclass(frozen=True)
class TokenizedSentence:
    """A normalized sentence and its tokens, with clitics detached."""

    text: str
    tokens: Sequence[str]
    keys: Sequence[str]
    """The case-folded `tokens`."""
    word_keys: Sequence[str]
    """`keys` without punctuation."""

    @cached_property
    def padded_text(self) -> str:
        """`word_keys` with a space before and after each, for substring search."""
        return f" {' '.join(self.word_keys)} "

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        """The (start, end) of each token in `text`."""
        spans, end = [], 0
        for token in self.tokens:
            start = self.text.index(token, end)
            spans.append((start, end := start + len(token)))
        return spans

    def is_in_mid_sentence(self, index: int) -> bool:
        """Return whether a capital on the token at `index` would be significant."""
        return continues_sentence(list(self.tokens[max(0, index - 2) : index]))

    def get_span(self, start: int, stop: int) -> tuple[int, int]:
        """Return the (start, end) in `text` of the tokens from index `start` up to `stop`."""
        return self.spans[start][0], self.spans[stop - 1][1]


class WordSplitter:
    """Tokenizes text of one `orthography`. In unspaced text, each character is a token."""

    def __init__(self, orthography: OrthographyProfile) -> None:
        self.orthography = orthography
        self._chunks = BoundedCache(self._split_chunk)

    def split_sentence(self, text: str) -> TokenizedSentence:
        """Return the normalized `text` with its tokens."""
        chunks = list(map(self._chunks.__getitem__, text.split()))
        fields = (list(chain.from_iterable(map(itemgetter(i), chunks))) for i in range(3))
        return TokenizedSentence(text, *fields)

    def _split_chunk(self, chunk: str) -> tuple[list[str], list[str], list[str]]:
        orthography = self.orthography
        if chunk.isascii() and chunk.isalpha():
            keys = [orthography.fold_case(chunk)]
            return [chunk], keys, keys
        words = [word for _, word in orthography.find_token_spans(chunk)]
        tokens = orthography.detach_clitics(words)
        keys = list(map(orthography.fold_case, tokens))
        return tokens, keys, [key for key in keys if not is_punctuation(key)]
