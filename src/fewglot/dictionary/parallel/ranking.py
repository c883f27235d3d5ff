"""The confidence of an entry from sentence pairs, by which a term's translations are ranked."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.dictionary.confidence import SHORTLIST_SIZE
from fewglot.dictionary.lexicon import EntryTable
from fewglot.dictionary.parallel.counts import LinkCounts
from fewglot.dictionary.parallel.phrases import MIN_PHRASE_COUNT
from fewglot.dictionary.parallel.stems import compute_row_products, normalize_sparse_rows

_MAX_CANDIDATES = 20
_MAX_INFORMATIVE_COUNT = 20
_MIN_PHRASE_FRACTION, _MIN_WORD_FRACTION = 0.15, 0.4
"""The fractions of a phrase's occurrences, and of a word's, that a phrase entry must cover."""


class TermFeatures(NamedTuple):
    """The ranking features of one language. Each array has one row for each term."""

    word_count: int
    """The terms from this index are phrases."""
    spellings: sparse.csr_array
    """(terms, n-grams), from `build_spelling_matrix`."""
    substrings: sparse.csr_array
    """(terms, terms), from `find_contained_words`."""
    stem_ids: IntArray
    word_lengths: FloatArray
    """In characters. For a phrase, the mean of its words."""
    is_headword: NDArray[np.bool_]
    is_public: NDArray[np.bool_]


class RankingWeights(NamedTuple):
    """The weights that order a term's translations. `benchmarks/pair_dictionaries.py` fits them.

    The last three prefer a bare stem to its inflected forms, as a dictionary does.
    """

    log_context_count: float
    """The link count, in which links beside the same word count once."""
    log_repetition: float
    """The links per context. It is high for a translation that belongs to a fixed expression."""
    log_centrality: float
    """The similarity in spelling to the source's other translations."""
    log_extension_count: float
    """The number of the source's other translations that contain this one."""
    log_length: float


class PairCalibration(NamedTuple):
    """The coefficients of a logistic regression. `benchmarks/pair_dictionaries.py` fits them."""

    log_softmax: float
    log_count: float
    """This and the next describe the source's first entry, so they preserve the order."""
    source_fraction: float
    bias: float


RANKING_WEIGHTS = RankingWeights(
    log_context_count=1.48,
    log_repetition=-0.13,
    log_centrality=0.7,
    log_extension_count=1.63,
    log_length=-0.17,
)
PAIR_CALIBRATION = PairCalibration(
    log_softmax=1.07, log_count=0.46, source_fraction=1.24, bias=0.06
)


def rank_entries(counts: LinkCounts, sources: TermFeatures, targets: TermFeatures) -> EntryTable:
    """Return the best entries of each public term of `sources`, given the link `counts`."""
    table, features = compute_features(counts, sources, targets)
    logits: FloatArray = features @ np.array(PAIR_CALIBRATION, np.float32)
    return table._replace(confidences=np.asarray(expit(logits), np.float32))


def compute_features(
    counts: LinkCounts, sources: TermFeatures, targets: TermFeatures
) -> tuple[EntryTable, FloatArray]:
    """Return the ranked entries, and their features: (entries, fields of `PairCalibration`)."""
    table = select_candidates(counts, sources, targets)
    scores = np.array(RANKING_WEIGHTS, np.float32) @ compute_ranking_features(
        table, counts, targets
    )
    table = EntryTable.from_tables([table._replace(confidences=scores)]).take_top_k(SHORTLIST_SIZE)
    rows, columns, scores, _ = table
    firsts = np.searchsorted(rows, rows)
    scores = scores - scores[firsts]
    # The links of the first entry's inflected forms support it too.
    stem_links = counts.expected @ _build_stem_matrix(targets)
    first_stems = targets.stem_ids[columns[firsts]]
    support = get_cells(stem_links, rows, first_stems)
    totals: FloatArray = np.bincount(rows, np.exp(scores)).astype(np.float32)[rows]
    fractions: FloatArray = support / (counts.source_counts[rows] + 1)
    support = support.clip(max=_MAX_INFORMATIVE_COUNT)
    features = scores - np.log(totals), np.log(support), fractions.clip(max=1), 1
    return table, np.stack(np.broadcast_arrays(*features), axis=-1, dtype=np.float32)


def select_candidates(
    counts: LinkCounts, sources: TermFeatures, targets: TermFeatures
) -> EntryTable:
    """Return the pairs of public terms that may be entries, with expected counts as confidences."""
    cells = counts.expected.tocoo()
    rows, columns = cells.coords
    is_kept = sources.is_public[rows] & targets.is_public[columns]
    is_kept &= sources.is_headword[rows] == targets.is_headword[columns]
    is_phrase = rows >= sources.word_count, columns >= targets.word_count
    is_covered = cells.data >= MIN_PHRASE_COUNT
    occurrences = counts.source_counts[rows], counts.target_counts[columns]
    for mask, totals in zip(is_phrase, occurrences, strict=True):
        is_covered &= (
            cells.data >= np.where(mask, _MIN_PHRASE_FRACTION, _MIN_WORD_FRACTION) * totals
        )
    is_kept &= is_covered | ~(is_phrase[0] | is_phrase[1])
    link_counts = get_cells(counts.observed, rows, columns).astype(np.int32)
    table = EntryTable(rows, columns, cells.data, link_counts).select_rows(np.flatnonzero(is_kept))
    return EntryTable.from_tables([table]).take_top_k(_MAX_CANDIDATES)


def compute_ranking_features(
    table: EntryTable, counts: LinkCounts, targets: TermFeatures
) -> FloatArray:
    """Return (fields of `RankingWeights`, entries) for `table`, from `select_candidates`."""
    rows, columns, expected, _ = table
    links = sparse.csr_array((expected, (rows, columns)), counts.expected.shape)
    word_links = links.multiply(np.arange(links.shape[1]) < targets.word_count).tocsr()
    profiles = normalize_sparse_rows(links, order=1) @ targets.spellings
    context_counts = get_cells(counts.source_contexts, rows, columns) + 0.1
    centralities = compute_row_products(profiles, targets.spellings, rows, columns)
    extension_counts = get_cells(word_links.minimum(1) @ targets.substrings, rows, columns)
    values = (
        context_counts,
        (expected + 0.1) / context_counts,
        centralities + 0.02,
        extension_counts + 1,
        targets.word_lengths[columns],
    )
    return np.log(np.array(values, np.float32))


def _build_stem_matrix(terms: TermFeatures) -> sparse.csr_array:
    """Return (terms, terms): 1 at each term's citation form."""
    size = len(terms.stem_ids)
    return sparse.csr_array(
        (np.ones(size, np.float32), terms.stem_ids, np.arange(size + 1)), (size, size)
    )


def get_cells(matrix: sparse.csr_array, rows: IntArray, columns: IntArray) -> FloatArray:
    """Return (cells,): the values of `matrix` at `rows` and `columns`, which may be empty."""
    return matrix.sorted_indices()[rows, columns] if len(rows) else np.zeros(0, np.float32)


def compose_tables(first: EntryTable, second: EntryTable) -> EntryTable:
    """Return the entries from the sources of `first` to the targets of `second`, through a pivot.

    A confidence is that of the best path, and the link count is 0.
    """
    first, second = first.take_top_k(3), second.take_top_k(3)
    starts, stops = (
        np.searchsorted(second.source_ids, first.target_ids, s) for s in ("left", "right")
    )
    left = np.repeat(np.arange(len(starts)), stops - starts)
    right = starts[left] + np.arange(len(left)) - np.searchsorted(left, left)
    confidences = first.confidences[left] * second.confidences[right]
    paths = EntryTable(
        first.source_ids[left], second.target_ids[right], confidences, np.zeros(len(left), np.int32)
    )
    paths = EntryTable.from_tables([paths])
    first_rows = np.unique(np.stack(paths[:2]), axis=1, return_index=True)[1]
    return paths.select_rows(np.sort(first_rows))
