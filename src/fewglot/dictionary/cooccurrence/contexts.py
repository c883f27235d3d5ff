"""Context profiles: each word's scaled co-occurrence counts with the most frequent words."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.corpus import Corpus
from fewglot.data.ragged import RaggedIds
from fewglot.data.repetition import select_rows
from fewglot.data.vectors import normalize_rows
from fewglot.dictionary.cooccurrence.spelling import compute_stem_similarity
from fewglot.dictionary.settings import AlignSettings
from fewglot.text.tokenization import fold_case

_MAX_DIRECTIONAL_CONTEXTS = 1_000
_TOPIC_RADIUS = 20
_WORD_BATCH_SIZE = 2_500
_TOKEN_BATCH_SIZE = 5_000
_THREAD_COUNT = 2
_MAX_SAMPLED_OCCURRENCES = 4_000
_COLUMN_NORM_EXPONENT = 0.4
_CLIPPED_FRACTION = 0.0015
_SMOOTHING_PSEUDOCOUNT = 6
_MAX_SMOOTHING_WEIGHT = 0.5
_MIN_DISTINCT_TOKEN_FRACTION = 0.95
"""Below this fraction, duplicate sentences distort the counts, so the corpus is deduplicated."""


class ContextView(NamedTuple):
    """A context window, and the part of the word vector that is derived from its counts."""

    offsets: Mapping[int, float]
    """The weight of a co-occurrence at each signed distance."""
    context_count: int
    """The number of most frequent words that serve as contexts."""
    pools_forms: bool
    """Whether a word's counts are smoothed with those of its inflected forms."""
    dimension_fraction: float
    weight: float


def _build_views(settings: AlignSettings, word_count: int) -> list[ContextView]:
    """Return the symmetric window, the topic window, the left context and the right context.

    The search uses only the first, which is independent of word order. The directional contexts
    then separate words of one topic, such as a noun and its verb.
    """
    context_count = min(word_count, settings.context_words)
    directional_count = min(context_count, _MAX_DIRECTIONAL_CONTEXTS)
    window_offsets = range(-settings.window, settings.window + 1)
    window = {offset: 1 / abs(offset) for offset in window_offsets if offset}
    topic = {offset: 1.0 for offset in range(-_TOPIC_RADIUS, _TOPIC_RADIUS + 1) if abs(offset) > 2}
    return [
        ContextView(window, context_count, True, 1 / 2, 1),
        ContextView(topic, context_count, True, 1 / 4, 0.5),
        ContextView({-1: 1, -2: 0.3}, directional_count, False, 1 / 8, 0.25),
        ContextView({1: 1, 2: 0.3}, directional_count, False, 1 / 8, 0.2),
    ]


def count_cooccurrences(
    chunks: Iterable[RaggedIds], word_ids: IntArray, views: Sequence[ContextView], strides: IntArray
) -> list[FloatArray]:
    """Return, for each of `views`, the weighted co-occurrence counts (words, contexts) in `chunks`.

    `word_ids` and `strides` are (words,). A stride of n samples about every n-th occurrence.
    """
    radius = max(abs(offset) for view in views for offset in view.offsets)
    row_by_word = np.full(word_ids.max() + 2, -1, np.int32)
    row_by_word[word_ids] = np.arange(len(word_ids))
    # An extra column collects non-context words and the padding outside the sentence.
    tables = [np.zeros((len(word_ids), view.context_count + 1), np.float32) for view in views]
    for chunk in chunks:
        rows = row_by_word.take(chunk.ids, mode="clip")
        positions = np.flatnonzero(rows >= 0)
        positions = positions[positions % strides[rows[positions]] == 0]
        for batch in np.array_split(positions, 1 + len(positions) // _TOKEN_BATCH_SIZE):
            windows = chunk.gather_windows(batch, radius, fill_value=np.iinfo(np.int32).max)
            for view, table in zip(views, tables, strict=True):
                window_columns = [radius + offset for offset in view.offsets]
                cells = windows[:, window_columns].clip(max=view.context_count)
                cells = cells + rows[batch, None].astype(np.int64) * table.shape[1]
                weights = np.tile(np.array(list(view.offsets.values()), np.float32), len(batch))
                np.add.at(table.reshape(-1), cells.reshape(-1), weights)
    for view, table in zip(views, tables, strict=True):
        table[np.arange(len(word_ids)), word_ids.clip(max=view.context_count)] = 0
    return [table[:, :-1] for table in tables]


class CountScaler(NamedTuple):
    """Rescales and clips counts, so that no context and no single cell dominates a profile."""

    column_scales: FloatArray
    max_value: float

    @classmethod
    def from_counts(cls, counts: FloatArray) -> Self:
        """Fit the column scales and the clipping value to `counts`, (words, contexts)."""
        column_norms = np.linalg.norm(normalize_rows(np.sqrt(counts)), axis=0).clip(min=1e-6)
        column_scales = column_norms**-_COLUMN_NORM_EXPONENT
        sample = cls(column_scales, 1.0).scale_counts(counts).reshape(-1)[::7]
        return cls(column_scales, float(np.quantile(sample, 1 - _CLIPPED_FRACTION)) or 1.0)

    def scale_counts(self, counts: FloatArray) -> FloatArray:
        """Return the profiles of `counts`. Both are (words, contexts)."""
        scaled: FloatArray = np.sqrt(counts)
        scaled *= self.column_scales
        scaled /= np.sqrt(np.vecdot(scaled, scaled)).clip(min=1e-9)[:, None]
        return scaled.clip(max=self.max_value, out=scaled)


class ContextProfiles:
    """The profiles of a corpus's `max_words` most frequent words, batched to bound memory."""

    def __init__(self, corpus: Corpus, settings: AlignSettings, max_words: int) -> None:
        min_distinct_tokens = _MIN_DISTINCT_TOKEN_FRACTION * corpus.spool.token_count
        if corpus.deduplicated.spool.token_count < min_distinct_tokens:
            corpus = corpus.deduplicated
        self.corpus = corpus
        self.vocabulary = corpus.vocabulary.take_most_frequent(max_words)
        self.views = _build_views(settings, len(self.vocabulary))
        self.stem_similarity = compute_stem_similarity(self.vocabulary.words)
        occurrences = np.array(self.vocabulary.counts)
        self._strides = 1 + occurrences // _MAX_SAMPLED_OCCURRENCES
        # Rare forms have too few counts, so each word gets pseudocounts from its inflected forms.
        weights = _SMOOTHING_PSEUDOCOUNT * self._strides / occurrences
        smoothing = self.stem_similarity * weights.clip(max=_MAX_SMOOTHING_WEIGHT)
        smoothing = smoothing + sparse.eye_array(len(weights))
        self._smoothing_weights = sparse.csr_array(smoothing, dtype=np.float32)
        counts = self._count_contexts(np.arange(self.views[0].context_count))
        self._scalers = [CountScaler.from_counts(table[: table.shape[1]]) for table in counts]
        self.frequent_profiles = self._compute_profiles(counts)
        """For each view, (context words, contexts): the profiles of the first view's contexts."""

    def compute_split_profiles(self, word_count: int) -> list[FloatArray]:
        """Return the first view's profiles, (word_count, word_count), in each half of the corpus.

        Near duplicates are excluded: a sentence in both halves would make them agree on any links.
        """
        view = self.views[0]._replace(context_count=min(word_count, self.views[0].context_count))
        split_profiles, corpus = [], self.corpus.deduplicated
        assignments, word_ids = corpus.assign_halves(), np.arange(view.context_count)
        for half in (0, 1):
            chunks = select_rows(corpus.iterate_chunks(), assignments == half)
            (counts,) = count_cooccurrences(chunks, word_ids, [view], self._strides)
            profiles = CountScaler.from_counts(counts).scale_counts(counts)
            # A zero diagonal would leak each word's own link, and so confirm arbitrary links.
            np.fill_diagonal(profiles, profiles.mean(axis=0))
            split_profiles.append(profiles)
        return split_profiles

    def compute_vectors(
        self, project_profiles: Callable[[list[FloatArray]], FloatArray]
    ) -> FloatArray:
        """Return (words, dimensions): `project_profiles` applied to all views of every word."""
        frequent_vectors, words = project_profiles(self.frequent_profiles), self.vocabulary.words
        vectors = np.empty((len(words), frequent_vectors.shape[1]), np.float32)
        vectors[: len(frequent_vectors)] = frequent_vectors

        def fill_rows(batch: list[int]) -> None:
            counts = self._count_contexts(np.array(batch))
            vectors[batch] = project_profiles(self._compute_profiles(counts))

        # Alphabetical order puts most of a word's inflected forms in the same batch.
        rows = sorted(range(len(frequent_vectors), len(words)), key=lambda i: fold_case(words[i]))
        batches = (rows[i : i + _WORD_BATCH_SIZE] for i in range(0, len(rows), _WORD_BATCH_SIZE))
        with ThreadPoolExecutor(_THREAD_COUNT) as pool:
            list(pool.map(fill_rows, batches))
        return vectors

    def _count_contexts(self, word_ids: IntArray) -> list[FloatArray]:
        """Return the smoothed counts of `word_ids` for each view, as (words, contexts)."""
        smoothing = self._smoothing_weights[word_ids]
        counted_ids = np.append(word_ids, np.setdiff1d(smoothing.indices, word_ids))
        tables = count_cooccurrences(
            self.corpus.iterate_chunks(), counted_ids, self.views, self._strides[counted_ids]
        )
        return [
            smoothing[:, counted_ids] @ table if view.pools_forms else table[: len(word_ids)]
            for view, table in zip(self.views, tables, strict=True)
        ]

    def _compute_profiles(self, counts: list[FloatArray]) -> list[FloatArray]:
        return [
            scaler.scale_counts(table) for scaler, table in zip(self._scalers, counts, strict=True)
        ]
