"""Ranking of translation candidates by context, spelling, frequency and morphology."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.csls import CosineMatrix, CslsScorer, NearestNeighbours
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.confidence import SHORTLIST_SIZE
from fewglot.dictionary.cooccurrence.links import SOFT_WEIGHTING, find_row_top_k, to_sparse_matrix
from fewglot.dictionary.cooccurrence.spelling import SpellingSimilarity
from fewglot.text.tokenization import has_letter, is_headword

_FREQUENT_WORD_COUNT = 2_500
_MAX_SEARCHED_WORDS = 12_000
_MIN_SEARCHED_OCCURRENCES = 3
_PAIR_BATCH_SIZE = 1_000
_DISTINCTIVENESS_BY_LENGTH = {1: 0.1, 2: 0.3}

# Feature weights, on the scale of CSLS. The first three are multiplied by `spelling_weight`.
_SPELLING_WEIGHT, _RARE_SPELLING_WEIGHT, _NONZERO_SPELLING_BONUS = 2.2, 3.6, 0.35
_FREQUENCY_WEIGHT, _FREQUENCY_GAP_PENALTY, _LENGTH_GAP_PENALTY = 0.032, 0.023, 0.12
_COMPETITOR_PENALTY, _COVERAGE_PENALTY, _VARIANT_PENALTY = 0.29, 0.07, 0.033
_STEM_SUPPORT_WEIGHT, _STEM_LINK_WEIGHT, _SEED_BONUS = 0.07, 0.6, 4.0

type IndexPairs = tuple[IntArray, IntArray]
"""Source indices and target indices, both (pairs,)."""


@dataclass(frozen=True)
class WordFeatures:
    """The ranking features of one language. Each field has one row per word."""

    vectors: FloatArray
    counts: FloatArray
    log_frequency: FloatArray
    log_length: FloatArray
    """Centred on the mean of the language's frequent words."""
    distinctiveness: FloatArray
    """At most 1. Discounts the spelling of short words, which match by chance: `a` and `à`."""
    is_headword: NDArray[np.bool_]
    is_common_word: NDArray[np.bool_]
    """Whether the word has letters, but no capital."""
    stem_similarity: sparse.csr_array

    @classmethod
    def from_vocabulary(
        cls, vectors: FloatArray, vocabulary: Vocabulary, stem_similarity: sparse.csr_array
    ) -> Self:
        """Return the features of the first `len(vectors)` words of `vocabulary`."""
        size = len(vectors)
        words, counts = vocabulary.words[:size], np.array(vocabulary.counts[:size], np.float32)
        log_lengths = np.log([len(word) for word in words], dtype=np.float32)
        distinctiveness = [
            _DISTINCTIVENESS_BY_LENGTH.get(len(word), 1) if has_letter(word) else 1
            for word in words
        ]
        return cls(
            vectors,
            counts,
            np.log(counts / sum(vocabulary.counts)),
            log_lengths - log_lengths[:_FREQUENT_WORD_COUNT].mean(),
            np.array(distinctiveness, np.float32),
            np.array([is_headword(word) for word in words]),
            np.array([has_letter(word) and word == word.lower() for word in words]),
            stem_similarity[:size, :size],
        )


def rank_candidates(
    sources: WordFeatures,
    targets: WordFeatures,
    spelling: SpellingSimilarity,
    spelling_weight: float,
    seed_links: sparse.csr_array,
    stem_links: sparse.csr_array | None = None,
) -> tuple[NearestNeighbours, NearestNeighbours]:
    """Return the shortlists of `sources` and of `targets`, with scores on the scale of CSLS.

    `seed_links`, (sources, targets), is 1 at the seed pairs. `spelling_weight` scales `spelling`.
    `stem_links`, of the same shape, are the result of the refinement.
    """
    csls = CslsScorer.from_vectors(sources.vectors, targets.vectors, _FREQUENT_WORD_COUNT)
    candidates = [
        *_find_context_candidates(sources, targets, csls),
        *(pairs[::-1] for pairs in _find_context_candidates(targets, sources, csls.swap_sides())),
        seed_links.nonzero(),
    ]
    if spelling_weight:
        candidates += [
            spelling.find_similar_pairs(),
            spelling.swap_sides().find_similar_pairs()[::-1],
        ]
    if stem_links is not None:
        candidates += [
            _find_linked_forms(stem_links, targets),
            _find_linked_forms(stem_links.T.tocsr(), sources)[::-1],
        ]
    shape = len(sources.vectors), len(targets.vectors)
    rows, columns = map(np.concatenate, zip(*candidates, strict=True))
    rows, columns = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape).nonzero()
    is_same_token_class = sources.is_headword[rows] == targets.is_headword[columns]
    rows, columns = rows[is_same_token_class], columns[is_same_token_class]

    similarity = spelling.score_pairs(rows, columns)
    similarity *= np.minimum(sources.distinctiveness[rows], targets.distinctiveness[columns])
    # Rare words have unreliable profiles, so their spelling gets a higher weight.
    rarity = np.maximum(sources.counts[rows], targets.counts[columns]) ** -0.5
    spelling_scores = similarity * (_SPELLING_WEIGHT + _RARE_SPELLING_WEIGHT * rarity)
    frequency_gaps = np.abs(sources.log_frequency[rows] - targets.log_frequency[columns])
    scores = (
        2 * _compute_pair_cosines(sources.vectors, targets.vectors, (rows, columns))
        - csls.source_hubness[rows]
        - csls.target_hubness[columns]
        + spelling_weight * (spelling_scores + _NONZERO_SPELLING_BONUS * (similarity > 0))
        - _FREQUENCY_GAP_PENALTY * frequency_gaps
        - _LENGTH_GAP_PENALTY * np.abs(sources.log_length[rows] - targets.log_length[columns])
    )
    if stem_links is not None:
        scores += _STEM_LINK_WEIGHT * np.sqrt(stem_links[rows, columns])
    pair_scores = sparse.csr_array((scores.astype(np.float32), (rows, columns)), shape)
    return (
        _build_shortlist(pair_scores, seed_links, sources, targets),
        _build_shortlist(pair_scores.T.tocsr(), seed_links.T.tocsr(), targets, sources),
    )


def _find_context_candidates(
    sources: WordFeatures, targets: WordFeatures, csls: CslsScorer
) -> list[IndexPairs]:
    """Pair each source with its nearest targets, separately for headwords and punctuation.

    The rarest targets are not searched, so two rare words are paired only by their spelling.
    """
    frequency_weight = _FREQUENCY_WEIGHT + _FREQUENCY_GAP_PENALTY
    target_penalties = csls.target_hubness - frequency_weight * targets.log_frequency
    eligible_count = int(np.sum(targets.counts >= _MIN_SEARCHED_OCCURRENCES))
    searched_count = min(max(eligible_count, _FREQUENT_WORD_COUNT), _MAX_SEARCHED_WORDS)
    candidates: list[IndexPairs] = []
    for selects_headwords in (True, False):
        rows = np.flatnonzero(sources.is_headword == selects_headwords)
        columns = np.flatnonzero(targets.is_headword == selects_headwords)[:searched_count]
        if len(rows) and len(columns):
            cosines = CosineMatrix(sources.vectors, targets.vectors[columns])
            scorer = CslsScorer(cosines, csls.source_hubness, target_penalties[columns])
            ids = scorer.find_nearest(SHORTLIST_SIZE, rows).ids
            candidates.append((np.repeat(rows, ids.shape[1]), columns[ids.ravel()]))
    return candidates


def _find_linked_forms(stem_links: sparse.csr_array, targets: WordFeatures) -> IndexPairs:
    """Pair each source with the most frequent forms of the stems that it is linked to."""
    ids = find_row_top_k(sparse.csr_array(stem_links * np.sqrt(targets.counts)), SHORTLIST_SIZE).ids
    return np.nonzero(ids >= 0)[0], ids[ids >= 0]


def _compute_pair_cosines(
    sources: FloatArray, targets: FloatArray, pairs: IndexPairs
) -> FloatArray:
    batch_count = 1 + len(pairs[0]) // _PAIR_BATCH_SIZE
    batches = zip(*(np.array_split(indices, batch_count) for indices in pairs), strict=True)
    operands: Iterator[tuple[FloatArray, FloatArray]] = (
        (sources[i], targets[j]) for i, j in batches
    )
    cosines: list[FloatArray] = [np.vecdot(source, target) for source, target in operands]
    return np.concatenate(cosines)


def _build_shortlist(
    pair_scores: sparse.csr_array,
    seed_links: sparse.csr_array,
    sources: WordFeatures,
    targets: WordFeatures,
) -> NearestNeighbours:
    """Re-rank `pair_scores` by the matches of other words, and return each source's top targets.

    A target is penalised if other sources match it, and promoted if the inflected forms match too.
    """
    rows, columns = pair_scores.tocoo().coords
    target_count = pair_scores.shape[1]
    log_frequency_ratios = targets.log_frequency[columns] - sources.log_frequency[rows]
    frequency_scores = _FREQUENCY_WEIGHT * log_frequency_ratios
    competitor_scores = np.zeros(target_count, np.float32)
    np.maximum.at(competitor_scores, columns, pair_scores.data - frequency_scores)
    scores = pair_scores.copy()
    # Competitor scores exclude the seed bonus, because a seed's target may translate other words.
    scores.data += (
        frequency_scores
        - _COMPETITOR_PENALTY * competitor_scores[columns]
        + _SEED_BONUS * seed_links[rows, columns]
    )

    top_matches = find_row_top_k(scores, SOFT_WEIGHTING.match_count)
    links = to_sparse_matrix(SOFT_WEIGHTING.compute_weights(top_matches), target_count)
    frequency = np.exp(sources.log_frequency)
    # The part of a target's frequency that is explained by the other sources.
    coverage = (links.T @ frequency)[columns] - links[rows, columns] * frequency[rows]
    stem_links = (sources.stem_similarity @ links @ targets.stem_similarity).sorted_indices()
    has_more_frequent_form = np.diff(sparse.tril(targets.stem_similarity, format="csr").indptr) > 0
    scores.data += (
        _STEM_SUPPORT_WEIGHT * np.sqrt(stem_links[rows, columns])
        - _COVERAGE_PENALTY
        * np.log1p(coverage.clip(min=0) / np.exp(targets.log_frequency[columns]))
        - _VARIANT_PENALTY * has_more_frequent_form[columns]
    )
    return find_row_top_k(scores, SHORTLIST_SIZE)
