"""Exact and near duplicate detection for sentences in any script."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, pairwise

import regex

from fewglot.text.tokenization import fold_case, separate_unspaced_characters

type Tokens = Sequence[Hashable]
"""One sentence: the result of `normalize_words`, or token ids."""

_MIN_FUZZY_LENGTH = 4
_TOKENS_PER_EDIT = 5
_MIN_INDEPENDENT_COUNT = 25
# Starts at a letter: numbers are dropped, also a verse number that is attached to a word.
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\p{N}]*")
_FORMAT_CHARACTER = regex.compile(r"\p{Cf}")


def normalize_words(text: str) -> tuple[str, ...]:
    """Return the words of `text`, case-folded, without punctuation and numbers.

    In a script without spaces each character is a word. Text without letters is split at
    whitespace, so that two different numbers do not compare equal.
    """
    if not text.isascii():
        text = separate_unspaced_characters(
            unicodedata.normalize("NFKC", _FORMAT_CHARACTER.sub("", text))
        )
    text = fold_case(text).casefold()
    return tuple(_WORD.findall(text) or text.split())


def compute_key(text: str) -> str:
    """Return a deduplication key for `text` that ignores case, punctuation and numbers."""
    return " ".join(normalize_words(text))


def is_near_duplicate(first: Tokens, second: Tokens) -> bool:
    """Return whether `first` and `second` differ by at most one edit per 5 tokens, rounded down.

    One edit is always allowed, unless both sentences have fewer than 4 tokens: then they must be
    equal.
    """
    shorter, longer = sorted((len(first), len(second)))
    max_edits = _get_max_edits(shorter) if longer >= _MIN_FUZZY_LENGTH else 0
    return longer - shorter <= max_edits and _is_within_distance(first, second, max_edits)


def find_near_duplicates(queries: Sequence[Tokens], collection: Iterable[Tokens]) -> dict[int, int]:
    """Map the index of each query that has a near duplicate to its first index in `collection`.

    `collection` is streamed once; memory is proportional to `queries` only.
    """
    return dict(_search_near_duplicates(queries, collection, first_only=True))


def iterate_near_duplicates(
    queries: Sequence[Tokens], collection: Iterable[Tokens]
) -> Iterator[tuple[int, int]]:
    """Yield every (index in `queries`, index in `collection`) that is a near duplicate pair."""
    return _search_near_duplicates(queries, collection, first_only=False)


def find_independent(queries: Sequence[Tokens], collection: Iterable[Tokens]) -> list[int]:
    """Return the indices of the `queries` without a near duplicate in `collection`.

    Of several equal queries, only the first is returned.
    """
    duplicates = find_near_duplicates(queries, collection)
    first_indices: dict[tuple[Hashable, ...], int] = {}
    for index, query in enumerate(queries):
        if index not in duplicates:
            first_indices.setdefault(tuple(query), index)
    return list(first_indices.values())


def has_enough_independent(independent_count: int, total_count: int) -> bool:
    """Return whether a held-out set of `total_count` sentences supports a verdict.

    That requires an `independent_count` of at least 25, or of half the set.
    """
    return independent_count >= min(_MIN_INDEPENDENT_COUNT, total_count / 2)


def _search_near_duplicates(
    queries: Sequence[Tokens], collection: Iterable[Tokens], *, first_only: bool
) -> Iterator[tuple[int, int]]:
    bigram_index = _build_bigram_index(queries)
    indexed_bigrams = set(bigram_index)
    token_sets = [frozenset(query) for query in queries]
    max_edits = [_get_max_edits(len(query)) for query in queries]
    matched: set[int] = set()
    for row, tokens in enumerate(collection):
        shared_bigrams = indexed_bigrams.intersection(_iterate_bigrams(tokens))
        if not shared_bigrams:
            continue
        for index in sorted(set().union(*map(bigram_index.__getitem__, shared_bigrams)) - matched):
            if (
                abs(len(tokens) - len(queries[index])) <= max_edits[index]
                and len(token_sets[index].difference(tokens)) <= max_edits[index]
                and is_near_duplicate(queries[index], tokens)
            ):
                yield index, row
                if first_only:
                    matched.add(index)
        if len(matched) == len(queries):
            return


def _build_bigram_index(queries: Sequence[Tokens]) -> dict[tuple[Hashable, Hashable], list[int]]:
    """Return an inverted index from the rarest bigrams of each query to the query's index.

    An edit removes at most 2 bigrams, so a near duplicate has one of any 2 * max_edits + 1.
    """
    counts = Counter[Hashable](chain.from_iterable(queries))
    counts[None] = len(queries)
    bigram_index = defaultdict(list)
    for index, query in enumerate(queries):
        rarest = sorted(_iterate_bigrams(query), key=lambda pair: counts[pair[0]] * counts[pair[1]])
        for bigram in set(rarest[: 2 * _get_max_edits(len(query)) + 1]):
            bigram_index[bigram].append(index)
    return bigram_index


def _iterate_bigrams(tokens: Tokens) -> Iterator[tuple[Hashable, Hashable]]:
    return pairwise((None, *tokens, None))


def _get_max_edits(length: int) -> int:
    return 0 if length < _MIN_FUZZY_LENGTH - 1 else max(1, length // _TOKENS_PER_EDIT)


def _is_within_distance(first: Tokens, second: Tokens, max_edits: int) -> bool:
    """Levenshtein distance by diagonals (Ukkonen 1985), in O(max_edits * length)."""
    furthest = {0: -1}  # diagonal -> length of the longest prefix of `first` that is reached
    for edits in range(max_edits + 1):
        previous, furthest = furthest, {}
        for diagonal in range(max(-edits, -len(first)), min(edits, len(second)) + 1):
            end = min(len(first), len(second) - diagonal)
            position = max(
                previous.get(diagonal, -2) + 1,
                previous.get(diagonal + 1, -2) + 1,
                previous.get(diagonal - 1, -2),
            )
            while position < end and first[position] == second[position + diagonal]:
                position += 1
            furthest[diagonal] = min(position, end)
        if furthest.get(len(second) - len(first)) == len(first):
            return True
    return False
