"""Data leakage: dev pairs that duplicate training text or one another, exactly or nearly."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fewglot.data.corpus import Corpus
from fewglot.data.ragged import RaggedIds
from fewglot.text.duplicates import (
    is_near_duplicate,
    iterate_near_duplicates,
    normalize_words,
)

type NormalizedWords = tuple[str, ...]

_MIN_WORDS_PER_EDIT = 8
"""In raw text no translation confirms a match, and short sentences differ in one word by chance."""


class Overlap(NamedTuple):
    """The indices of the pairs that have a duplicate in the other set."""

    dev_rows: set[int]
    training_rows: set[int]


def find_overlap(dev: Sequence[tuple[str, str]], training: Sequence[tuple[str, str]]) -> Overlap:
    """Return the indices of the overlapping pairs in `dev` and `training`.

    Two pairs overlap if one side has the same words, or both sides are near duplicates. `dev` and
    `training` have the same direction. `training` is streamed once.
    """
    sources, targets = ([normalize_words(pair[side]) for pair in dev] for side in (0, 1))
    rows_by_side: defaultdict[tuple[int, NormalizedWords], list[int]] = defaultdict(list)
    for row, sides in enumerate(zip(sources, targets, strict=True)):
        for key in enumerate(sides):
            rows_by_side[key].append(row)
    overlap = Overlap(set(), set())

    def iterate_training_sources() -> Iterator[NormalizedWords]:
        """Also record the exact matches, so that each line is normalized only once."""
        for row, (source, target) in enumerate(training):
            words = normalize_words(source), normalize_words(target)
            for key in filter(rows_by_side.__contains__, enumerate(words)):
                overlap.dev_rows.update(rows_by_side[key])
                overlap.training_rows.add(row)
            yield words[0]

    for dev_row, row in iterate_near_duplicates(sources, iterate_training_sources()):
        if is_near_duplicate(targets[dev_row], normalize_words(training[row][1])):
            overlap.dev_rows.add(dev_row)
            overlap.training_rows.add(row)
    return overlap


def find_repeated_pairs(pairs: Sequence[tuple[str, str]]) -> set[int]:
    """Return the indices of the `pairs` whose two sides nearly duplicate an earlier pair's."""
    first_rows: dict[tuple[NormalizedWords, NormalizedWords], int] = {}
    for row, (source, target) in enumerate(pairs):
        first_rows.setdefault((normalize_words(source), normalize_words(target)), row)
    sources, targets = ([key[side] for key in first_rows] for side in (0, 1))
    rows = list(first_rows.values())
    repeated = set(range(len(pairs))).difference(rows)
    for later, earlier in iterate_near_duplicates(sources, sources):
        if earlier < later and is_near_duplicate(targets[earlier], targets[later]):
            repeated.add(rows[later])
    return repeated


def find_lines_in_corpus(lines: Sequence[str], corpus: Corpus) -> set[int]:
    """Return the indices of the `lines` that are mostly near duplicates of `corpus` sentences."""
    word_ids: dict[str, int] = {}

    def encode_text(text: str) -> list[int]:
        return [word_ids.setdefault(word, len(word_ids)) for word in normalize_words(text)]

    # Tokens without letters are dropped, as `normalize_words` drops them from a sentence.
    tokens = corpus.vocabulary.words
    normalized_tokens = RaggedIds.from_lists(
        [encode_text(token) if any(map(str.isalpha, token)) else [] for token in tokens]
    )
    split_sentences = corpus.orthography.split_sentences
    sentences = [(row, text) for row, line in enumerate(lines) for text in split_sentences(line)]
    queries = [encode_text(sentence) for _, sentence in sentences]
    collection = (
        sentence_ids
        for chunk in corpus.iterate_chunks()
        for sentence_ids in chunk.replace_tokens(normalized_tokens).tolist()
    )
    current_sentence: list[int] = []
    # `iterate_near_duplicates` streams, so `current_sentence` is the corpus side of each match.
    matches = iterate_near_duplicates(queries, (current_sentence := item for item in collection))
    matched = {index for index, _ in matches if _is_copy(queries[index], current_sentence)}
    margins = [0] * len(lines)
    for index, (row, _) in enumerate(sentences):
        margins[row] += len(queries[index]) * (1 if index in matched else -1)
    return {row for row, margin in enumerate(margins) if margin > 0}


def _is_copy(query: list[int], near_duplicate: list[int]) -> bool:
    """Return whether the sentences differ in at most one word per `_MIN_WORDS_PER_EDIT`."""
    query_counts, duplicate_counts = Counter(query), Counter(near_duplicate)
    deletions, insertions = query_counts - duplicate_counts, duplicate_counts - query_counts
    edit_count = max(deletions.total(), insertions.total())
    return edit_count * _MIN_WORDS_PER_EDIT <= min(len(query), len(near_duplicate))
