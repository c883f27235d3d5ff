"""Names and loanwords, found by a stochastic edit distance that is learned from the vocabularies.

Spellings are romanized, so that the scripts may differ. The target word may carry affixes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.dictionary.cooccurrence.refinement.matrices import build_matrix, prune_values
from fewglot.dictionary.cooccurrence.spelling import SpellingSimilarity

_SYMBOLS = "\0abcdefghijklmnopqrstuvwxyz0123456789"
"""The symbol with index 0 is padding."""
_MIN_SOURCE_LENGTH, _MAX_SOURCE_LENGTH, _MAX_TARGET_LENGTH = 3, 14, 22
_CANDIDATES_PER_WORD = 6
_BATCH_SIZE = 4_000
_TRAINING_PAIR_COUNT = 4_000
_EM_ITERATIONS = 5
_INITIAL_IDENTITY, _INITIAL_GAP, _PSEUDOCOUNT = 0.65, 0.08, 8
_AFFIX_DECAY = 0.6
_NAME_PRIOR, _COMMON_WORD_PRIOR = 1e-3, 1e-5
"""The prior odds that a target word derives from one given source word."""
_UNCAPITALIZED_DISCOUNT = 0.02
_MIN_PROBABILITY = 0.05


def romanize_word(word: str) -> str:
    """Return `word` in lower-case ASCII letters and digits, whatever its script."""
    return "".join(filter(str.isalnum, anyascii(word).lower()))


def find_cognates(
    sources: Sequence[str],
    targets: Sequence[str],
    source_counts: FloatArray,
    target_counts: FloatArray,
) -> sparse.csr_array:
    """Return (sources, targets): the probability that a target is a respelling of a source word.

    Each word is in its usual case. The counts are scaled to texts of equal size.
    """
    shape = len(sources), len(targets)
    source_spellings, target_spellings = (list(map(romanize_word, w)) for w in (sources, targets))
    source_ids = _encode_spellings(source_spellings, _MAX_SOURCE_LENGTH)
    target_ids = _encode_spellings(target_spellings, _MAX_TARGET_LENGTH)
    rows, columns = _find_candidates(source_spellings, target_spellings)
    is_comparable = (source_ids[rows, _MIN_SOURCE_LENGTH - 1] > 0) & (target_ids[columns, 0] > 0)
    rows, columns = rows[is_comparable], columns[is_comparable]
    if not len(rows):
        return sparse.csr_array(shape, dtype=np.float32)
    source_ids, target_ids = source_ids[rows], target_ids[columns]

    is_name, is_capitalized = (np.array([w != w.lower() for w in ws]) for ws in (sources, targets))
    name_priors = np.full(len(targets), _NAME_PRIOR)
    if is_capitalized.mean() > is_name.mean() / 10:
        name_priors[~is_capitalized] *= _UNCAPITALIZED_DISCOUNT
    priors = np.where(is_name[rows], name_priors[columns], _COMMON_WORD_PRIOR)
    # Few words are frequent, so two of them rarely match by chance. A form is not more frequent
    # than the word that it translates.
    shared_counts = np.minimum(source_counts[rows], target_counts[columns]).clip(min=1)
    priors *= (
        shared_counts * (2 * shared_counts / target_counts[columns].clip(min=1)).clip(max=1) ** 3
    )

    model = initial = _EditModel.from_frequencies(
        np.bincount(target_ids.ravel(), None, len(_SYMBOLS))
    )
    odds = priors * model.compute_likelihood_ratios(source_ids, target_ids)
    sample = np.argsort(-odds)[:_TRAINING_PAIR_COUNT]
    for _ in range(_EM_ITERATIONS):
        pairs = source_ids[sample], target_ids[sample]
        sample_odds = priors[sample] * model.compute_likelihood_ratios(*pairs)
        weights = _normalize_odds(sample_odds, columns[sample])
        # Each source counts once, so that the forms of one name cannot define a substitution.
        weights /= np.bincount(rows[sample], weights).clip(min=1)[rows[sample]]
        model = model.reestimate_parameters(*pairs, weights, initial)
    odds = priors * model.compute_likelihood_ratios(source_ids, target_ids)
    cognates = build_matrix(_normalize_odds(odds, columns), rows, columns, shape)
    return prune_values(cognates, _MIN_PROBABILITY)


def _normalize_odds(odds: NDArray[np.float64], columns: IntArray) -> NDArray[np.float64]:
    """Return posteriors, given that a target word derives from at most one source word."""
    posteriors: NDArray[np.float64] = odds / (1 + np.bincount(columns, odds)[columns])
    return posteriors


def _encode_spellings(spellings: Sequence[str], max_length: int) -> IntArray:
    """Return (words, max_length): padded symbol indices. A longer word is all padding."""
    codes = np.array([s if len(s) <= max_length else "" for s in spellings], f"S{max_length}")
    indices = np.zeros(128, np.uint8)
    indices[list(_SYMBOLS.encode())] = range(len(_SYMBOLS))
    return indices[codes.view(np.uint8).reshape(-1, max_length)]


def _find_candidates(sources: Sequence[str], targets: Sequence[str]) -> tuple[IntArray, ...]:
    spelling = SpellingSimilarity.from_words(sources, targets)
    pairs = (
        spelling.find_similar_pairs(2 * _CANDIDATES_PER_WORD),
        spelling.swap_sides().find_similar_pairs(_CANDIDATES_PER_WORD)[::-1],
    )
    rows, columns = map(np.concatenate, zip(*pairs, strict=True))
    return build_matrix(1, rows, columns, spelling.shape).nonzero()


@dataclass(frozen=True)
class _EditModel:
    """A pair HMM. Weights are likelihood ratios against a unigram model of the target letters."""

    frequencies: FloatArray
    """(symbols,): that unigram model."""
    substitutions: FloatArray
    """(source symbols, target symbols)"""
    deletions: FloatArray
    insertions: FloatArray

    @classmethod
    def from_frequencies(cls, counts: IntArray) -> Self:
        """Return the model that mostly copies letters. `counts` are the target symbols'."""
        is_letter = np.arange(len(counts)) > 0
        frequencies = (counts + 1) / (counts + 1)[is_letter].sum()
        # The offset limits the evidence of a rare letter, which the source may also have by chance.
        ratios = np.diag(_INITIAL_IDENTITY / (frequencies + 0.01)) + 1 - _INITIAL_IDENTITY
        substitutions = (1 - 2 * _INITIAL_GAP) * ratios * np.outer(is_letter, is_letter)
        arrays = substitutions, np.where(is_letter, _INITIAL_GAP, 1), _INITIAL_GAP * is_letter
        return cls(*(array.astype(np.float32) for array in (frequencies, *arrays)))

    def compute_likelihood_ratios(
        self, sources: IntArray, targets: IntArray
    ) -> NDArray[np.float64]:
        """Return (pairs,): the ratio of each pair of padded `sources` and `targets`."""
        ratios = np.empty(len(sources))
        order = np.lexsort([np.count_nonzero(ids, axis=1) // 2 for ids in (targets, sources)])
        for batch in np.array_split(order, 1 + len(order) // _BATCH_SIZE):
            source, target = (ids[batch].T[ids[batch].any(axis=0)] for ids in (sources, targets))
            substitution, deletion, insertion, start, end = self._gather_weights(source, target)
            forward = _run_forward(substitution, deletion, insertion, start)
            ratios[batch] = (forward[-1] * end).sum(axis=0)
        return ratios

    def reestimate_parameters(
        self, sources: IntArray, targets: IntArray, weights: NDArray[np.float64], prior: Self
    ) -> Self:
        """Return the model after one EM step on pairs with `weights`, smoothed towards `prior`."""
        source, target, size = sources.T.astype(int), targets.T.astype(int), len(_SYMBOLS)
        substitution, deletion, insertion, start, end = self._gather_weights(source, target)
        forward = _run_forward(substitution, deletion, insertion, start)
        reversed_weights = substitution[::-1, ::-1], deletion[::-1], insertion[::-1, ::-1]
        backward = _run_forward(*reversed_weights, end[::-1])[::-1, ::-1]
        backward *= weights / (forward[-1] * end).sum(axis=0)
        substituted = forward[:-1, :-1] * substitution * backward[1:, 1:]
        deleted = (forward[:-1] * backward[1:]).sum(axis=1) * deletion
        inserted = (forward[:, :-1] * insertion * backward[:, 1:]).sum(axis=0)
        cells = (source[:, None] * size + target).ravel()
        pair_counts = np.bincount(cells, substituted.ravel(), size**2).reshape(size, size)
        deletion_counts = np.bincount(source.ravel(), deleted.ravel(), size)
        insertion_counts = np.bincount(target.ravel(), inserted.ravel(), size)
        totals = pair_counts.sum(axis=1) + deletion_counts + _PSEUDOCOUNT
        arrays = (
            (pair_counts / self.frequencies + _PSEUDOCOUNT * prior.substitutions) / totals[:, None],
            (deletion_counts + _PSEUDOCOUNT * prior.deletions) / totals,
            (insertion_counts + _PSEUDOCOUNT * prior.insertions)
            / (pair_counts.sum() * self.frequencies + _PSEUDOCOUNT),
        )
        return type(self)(self.frequencies, *(array.astype(np.float32) for array in arrays))

    def _gather_weights(self, source: IntArray, target: IntArray) -> tuple[FloatArray, ...]:
        """Return the arguments of `_run_forward`, and the weights of the target's suffixes."""
        offsets = np.arange(len(target) + 1)[:, None]
        suffix_lengths = np.count_nonzero(target, axis=0) - offsets
        # Insertions outside the source word are affixes, which `start` and `end` weight.
        is_inside = np.pad(source[1:] > 0, ((1, 1), (0, 0)))
        start, end = (
            ((1 - _AFFIX_DECAY) * _AFFIX_DECAY**lengths * (suffix_lengths >= 0)).astype(np.float32)
            for lengths in (offsets, suffix_lengths)
        )
        insertion = is_inside[:, None] * self.insertions[target]
        substitution = self.substitutions[source[:, None], target]
        return substitution, self.deletions[source], insertion, start, end


def _run_forward(
    substitution: FloatArray, deletion: FloatArray, insertion: FloatArray, start: FloatArray
) -> FloatArray:
    """Return (I + 1, J + 1, pairs): the total weight of the edit paths to each pair of prefixes.

    The arguments are (I, J, pairs), (I, pairs), (I + 1, J, pairs) and (J + 1, pairs).
    """
    table = np.empty((len(insertion), *start.shape), np.float32)
    table[0] = start
    for i in range(len(substitution)):
        row = np.multiply(table[i], deletion[i], out=table[i + 1])
        row[1:] += table[i, :-1] * substitution[i]
        for j in range(len(start) - 1):
            row[j + 1] += row[j] * insertion[i + 1, j]
    return table
