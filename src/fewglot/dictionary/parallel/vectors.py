"""Cross-lingual word vectors from sentence pairs alone.

Every word is described by its co-occurrence with the anchor's frequent words. Other languages'
contexts are translated into those by the dictionary.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray
from fewglot.data.ragged import RaggedIds
from fewglot.data.vectors import AlignedVectors, WordVectors, normalize_rows
from fewglot.dictionary.parallel.corpus import ParallelCorpus, select_evenly
from fewglot.dictionary.parallel.stems import normalize_sparse_rows

DEFAULT_DIMENSIONS = 128
_CONTEXT_COUNT, _WINDOW = 600, 3
_MAX_SAMPLE_SENTENCES = 100_000
_TRANSLATION_WEIGHT = 2.0


def embed_words(
    corpus: ParallelCorpus,
    translations: Mapping[str, sparse.csr_array],
    max_words: int,
    dimensions: int,
) -> AlignedVectors:
    """Return unit vectors of `dimensions` for the `max_words` most frequent words of `corpus`.

    `translations` has, for each language with the anchor first, the (words, anchor words) weights.
    """
    anchor = next(iter(translations))
    vectors: AlignedVectors = {}
    for language, weights in translations.items():
        weights = normalize_sparse_rows(weights, order=1)
        counts = _count_neighbours(corpus.list_sentences(language), weights.shape[0])
        profiles = _compute_profiles(counts[:max_words] @ weights[:, :_CONTEXT_COUNT])
        if language == anchor:
            frequent = profiles[: 4 * _CONTEXT_COUNT].toarray()
            centre = frequent.mean(axis=0)
            axes = np.linalg.eigh((frequent - centre).T @ (frequent - centre))[1][:, ::-1]
            axes = np.pad(axes, ((0, 0), (0, max(0, dimensions - len(axes)))))[:, :dimensions]
        matrix: FloatArray = normalize_rows(profiles @ axes - centre @ axes)
        if language != anchor:
            translated = weights[:max_words, :max_words] @ vectors[anchor].matrix
            matrix = normalize_rows(matrix + _TRANSLATION_WEIGHT * translated)
        vocabulary = corpus.corpora[language].vocabulary.take_most_frequent(max_words)
        vectors[language] = WordVectors(vocabulary, matrix.astype(np.float32, copy=False))
    return vectors


def _count_neighbours(texts: Sequence[RaggedIds], word_count: int) -> sparse.csr_array:
    """Return (words, words): the co-occurrence counts in `texts`, weighted by inverse distance."""
    counts = sparse.csr_array((word_count, word_count), dtype=np.float32)
    for text in texts:
        sample = text.select_rows(select_evenly(len(text), _MAX_SAMPLE_SENTENCES))
        positions = sample.compute_positions()
        for distance in range(1, _WINDOW + 1):
            tokens = np.flatnonzero(positions >= distance)
            cells = sample.ids[tokens - distance], sample.ids[tokens]
            weights = np.full(len(tokens), 1 / distance, np.float32)
            counts = counts + sparse.csr_array((weights, cells), shape=(word_count, word_count))
    return sparse.csr_array(counts + counts.T)


def _compute_profiles(counts: sparse.csr_array) -> sparse.csr_array:
    """Return unit rows of the square roots of `counts`, with frequent contexts discounted."""
    scales = sparse.diags_array(counts.sum(axis=0).clip(min=1) ** -0.25)
    return normalize_sparse_rows(counts.sqrt() @ scales)
