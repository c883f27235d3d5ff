"""Example sentences for dictionary entries, from the user's files."""

import math
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from fewglot.data.documents import Example, MarkedText
from fewglot.dictionary.workshop.interface import Dictionary
from fewglot.dictionary.workshop.linking import LinkedPair, PairLinker, RawPair, read_raw_pairs
from fewglot.dictionary.workshop.tokens import LineTokenizer
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import TextInput, get_input_name
from fewglot.formats.parallel import ParallelFiles, list_file_pairs
from fewglot.text.privacy import find_private_spans
from fewglot.text.tokenization import normalize_unit_text

_IDEAL_TOKEN_COUNT = 16
"""Of both sides. A shorter pair is no better: it is often a heading or a fragment."""
_LINK_WEIGHT, _UNLINKED_WEIGHT, _REPETITION_COST = 2.0, 1.5, 0.4
_MAX_CONTEXT_TOKEN_COUNT = 40
"""A longer line is cut at this distance from the marked words."""
_MAX_FILTER_SIZE = 200
_CACHE_SIZE = 100_000

type _Phrase = tuple[str, ...]


class _Occurrence(NamedTuple):
    """One entry in one sentence pair. Occurrences sort from the best example to the worst."""

    cost: float
    pair_index: int
    pair: RawPair
    source_start: int
    target_start: int


def find_examples(
    dictionary: Dictionary,
    entries: Iterable[Sequence[object]],
    direction: tuple[str, str],
    pairs: ParallelFiles,
    count: int,
    encoding: Encodings,
    *,
    skip_private: bool = False,
) -> list[list[Example]]:
    """Return up to `count` examples from `pairs` for each of `entries`, best first.

    An entry starts with its source and its target, in the languages `direction`. With
    `skip_private`, no example contains an address or a telephone number.
    """
    if count < 1:
        raise UserError(
            f"{format_option('examples', count)}: give a number above zero.",
            code="invalid_option",
            parameter="examples",
        )
    linker = PairLinker(dictionary, *direction)
    index = _EntryIndex(linker.tokenizers, [(str(entry[0]), str(entry[1])) for entry in entries])
    raw_pairs = _read_pairs(dictionary, _select_files(pairs, direction), encoding)
    if linker.has_saved_aligner and len(index.phrases) <= _MAX_FILTER_SIZE:
        raw_pairs = filter(index.may_contain_entry, raw_pairs)
    rankings: list[list[_Occurrence]] = [[] for _ in index.phrases]
    for pair_index, (pair, linked) in enumerate(linker.link_pairs(raw_pairs)):
        if skip_private and any(map(find_private_spans, pair[1:])):
            continue
        for (entry_index, *starts), cost in index.find_occurrences(linked):
            ranking = rankings[entry_index]
            if len(ranking) == count and cost >= ranking[-1].cost:
                continue
            if all(other.pair.source.split() != pair.source.split() for other in ranking):
                insort(ranking, _Occurrence(cost, pair_index, pair, *starts))
                del ranking[count:]
    mark_source, mark_target = (_TextMarker(item).mark_tokens for item in linker.tokenizers)
    return [
        [
            Example(
                item.pair.reference,
                mark_source(item.pair.source, item.source_start, len(source)),
                mark_target(item.pair.target, item.target_start, len(target)),
            )
            for item in ranking
        ]
        for ranking, (source, target) in zip(rankings, index.phrases, strict=True)
    ]


def format_example_rows(entry_row: str, examples: Sequence[Example]) -> str:
    """Return the tab-separated line `entry_row` once for each of `examples`, and at least once.

    The reference and the two marked sentences are appended as columns.
    """
    suffixes = ["\t".join(map(str, example)) for example in examples] or ["\t\t"]
    return "".join(f"{entry_row.removesuffix('\n')}\t{suffix}\n" for suffix in suffixes)


class _EntryIndex:
    """Finds the entries whose two sides are linked in a sentence pair."""

    def __init__(self, tokenizers: Sequence[LineTokenizer], entries: list[tuple[str, str]]) -> None:
        self._profiles = [tokenizer.profile for tokenizer in tokenizers]
        self._fold_source, self._fold_target = (
            lru_cache(_CACHE_SIZE)(profile.fold_case) for profile in self._profiles
        )
        self.phrases: list[tuple[_Phrase, _Phrase]] = [
            (
                tuple(map(self._fold_source, tokenizers[0].tokenize_term(source))),
                tuple(map(self._fold_target, tokenizers[1].tokenize_term(target))),
            )
            for source, target in entries
        ]
        self._entries_by_words: dict[tuple[str, str], list[tuple[int, int, int]]] = defaultdict(
            list
        )
        for entry_index, (source, target) in enumerate(self.phrases):
            for i, source_word in enumerate(source):
                for j, target_word in enumerate(target):
                    self._entries_by_words[source_word, target_word].append((entry_index, i, j))

    def may_contain_entry(self, pair: RawPair) -> bool:
        """Return False if no entry can occur in `pair`. This is much faster than linking it."""
        source_profile, target_profile = self._profiles
        source = source_profile.fold_case(source_profile.normalize(pair.source))
        words = [second for first, second in self._entries_by_words if first in source]
        target = target_profile.fold_case(target_profile.normalize(pair.target)) if words else ""
        return any(word in target for word in words)

    def find_occurrences(self, pair: LinkedPair) -> list[tuple[tuple[int, int, int], float]]:
        """Return ((entry index, source start, target start), cost) for `pair`, cheapest first."""
        sources = tuple(map(self._fold_source, pair.source_tokens))
        targets = tuple(map(self._fold_target, pair.target_tokens))
        strengths: dict[tuple[int, int, int], float] = defaultdict(float)
        for i, j, probability in pair.links:
            for entry_index, k, m in self._entries_by_words.get((sources[i], targets[j]), ()):
                source, target = self.phrases[entry_index]
                if (
                    sources[i - k : i - k + len(source)] == source
                    and targets[j - m : j - m + len(target)] == target
                ):
                    strengths[entry_index, i - k, j - m] += probability
        if not strengths:
            return []
        token_count = len(sources) + len(targets)
        # A free or misplaced translation has few strong links.
        linked_fraction = min(1, 2 * sum(link[2] for link in pair.links) / token_count)
        pair_cost = math.log(max(token_count, _IDEAL_TOKEN_COUNT))
        pair_cost += _UNLINKED_WEIGHT * (1 - linked_fraction)
        word_counts = Counter(sources)
        costs = []
        for key, strength in strengths.items():
            source, target = self.phrases[key[0]]
            cost = pair_cost + _LINK_WEIGHT * (1 - min(1, strength / min(len(source), len(target))))
            costs.append((key, cost + _REPETITION_COST * (word_counts[source[0]] > 1)))
        return sorted(costs, key=itemgetter(1))


class _TextMarker:
    def __init__(self, tokenizer: LineTokenizer) -> None:
        self._tokenizer = tokenizer
        self._locate_tokens = cache(self._locate_line_tokens)

    def mark_tokens(self, line: str, start: int, count: int) -> MarkedText:
        """Return the raw `line` with a mark on `count` tokens from the index `start`."""
        text, spans = self._locate_tokens(line)
        first = max(0, start - _MAX_CONTEXT_TOKEN_COUNT)
        last = min(len(spans), start + count + _MAX_CONTEXT_TOKEN_COUNT) - 1
        mark_start, mark_end = spans[start][0], spans[start + count - 1][1]
        before = f"… {text[spans[first][0] : mark_start]}" if first else text[:mark_start]
        rest = f"{text[mark_start : spans[last][1]]} …" if spans[last + 1 :] else text[mark_start:]
        return MarkedText(before + rest, len(before), len(before) + mark_end - mark_start)

    def _locate_line_tokens(self, line: str) -> tuple[str, list[tuple[int, int]]]:
        text = normalize_unit_text(line)
        return text, self._tokenizer.locate_tokens(text, self._tokenizer.tokenize_line(text))


def _select_files(pairs: ParallelFiles, direction: tuple[str, str]) -> list[dict[str, TextInput]]:
    """Return the items of `pairs` that are in the languages `direction`, in that order."""
    selected = [
        {language: files[language] for language in direction}
        for files in list_file_pairs(pairs)
        if set(direction) == set(files)
    ]
    if not selected:
        raise UserError(
            "A model stores no sentences, so examples need the text and its translation: "
            f"{format_option('pairs', dict.fromkeys(direction, 'FILE'))}",
            code="missing_pairs",
            parameter="pairs",
        )
    return selected


def _read_pairs(
    dictionary: Dictionary, file_pairs: list[dict[str, TextInput]], encoding: Encodings
) -> Iterator[RawPair]:
    """Yield the pairs of all `file_pairs`. With several, a line number follows its file's name."""
    for files in file_pairs:
        language, text = next(iter(files.items()))
        prefix = f"{Path(get_input_name(text, language)).name}:" if len(file_pairs) > 1 else ""
        for pair in read_raw_pairs(dictionary, files, encoding):
            is_number = prefix and pair.reference.isdecimal()
            yield pair._replace(reference=prefix + pair.reference) if is_number else pair
