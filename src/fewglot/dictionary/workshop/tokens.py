"""The tokens that a model was trained on, and their offsets in the user's own spelling."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from fewglot.text.orthography import OrthographyProfile
from fewglot.text.orthography.characters import ETHIOPIC_WORDSPACE, ZERO_WIDTH_SPACE
from fewglot.text.tokenization import is_punctuation

_CACHE_SIZE = 100_000
_SEPARATORS = " " + ZERO_WIDTH_SPACE + ETHIOPIC_WORDSPACE


class LineTokenizer:
    """Tokenizes raw lines by one profile, with a cache."""

    def __init__(self, profile: OrthographyProfile) -> None:
        self.profile = profile
        self._tokenize_chunk = lru_cache(_CACHE_SIZE)(profile.tokenize_chunk)
        self._tokenize_raw_chunk = lru_cache(_CACHE_SIZE)(self.tokenize_line)

    def tokenize_line(self, line: str) -> list[str]:
        """Return the normalized tokens of `line`."""
        chunks = self.profile.split_chunks(self.profile.normalize(line))
        return list(chain.from_iterable(map(self._tokenize_chunk, chunks)))

    def tokenize_chunks(self, line: str) -> list[str]:
        """Like `tokenize_line`, but tokenize each space-separated chunk of `line` on its own."""
        return list(chain.from_iterable(map(self._tokenize_raw_chunk, line.split())))

    def tokenize_term(self, term: str) -> list[str]:
        """Return the tokens that the dictionary's word or phrase `term` has in running text."""
        if term.isascii() and term.isalpha():
            return [term]
        tokens = self.tokenize_line(term)
        # Out of context, the apostrophe of a clitic such as 's is taken for a quotation mark.
        return [term] if " " not in term and any(map(is_punctuation, tokens)) else tokens

    def map_tokens_to_chunks(self, chunks: Sequence[str]) -> list[int]:
        """Return the index in `chunks` of each token, or -1 for punctuation attached to a word."""
        indices = []
        for index, tokens in enumerate(map(self._tokenize_raw_chunk, chunks)):
            if len(tokens) == 1 or all(map(is_punctuation, tokens)):
                indices += [index] * len(tokens)
            else:
                indices += [-1 if is_punctuation(token) else index for token in tokens]
        return indices

    def locate_tokens(self, text: str, tokens: Sequence[str]) -> list[tuple[int, int]]:
        """Return the (start, end) in `text` of each of its `tokens`.

        `text` is in NFC with single spaces, but has its own apostrophes and invisible characters.
        """
        normalized = self.profile.normalize(text)
        offsets = (
            range(len(text)) if len(normalized) == len(text) else _map_offsets(normalized, text)
        )
        spans, start = [], 0
        for token in tokens:
            start = normalized.index(token, start)
            spans.append((offsets[start], offsets[start + len(token) - 1] + 1))
            start += len(token)
        return spans


def _map_offsets(normalized: str, text: str) -> list[int]:
    """Return the offset in `text` of each character of its `normalized` form."""
    offsets, offset, last_offset = [], 0, len(text) - 1
    for character in normalized:
        equivalents = _SEPARATORS if character == " " else character
        while (
            offset < last_offset and text[offset] not in equivalents and _is_removable(text[offset])
        ):
            offset += 1
        offsets.append(min(offset, last_offset))
        offset += 1
    return offsets


def _is_removable(character: str) -> bool:
    return character in _SEPARATORS or unicodedata.category(character) == "Cf"
