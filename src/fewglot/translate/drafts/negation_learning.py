"""Learning of a `NegationModel` from sentence pairs, without a table of languages.

The main negator is taken to be a frequent word that can be deleted from its context, is reliably
predictable from the translation, and starts with the letter N, as it does in most of the languages
that are translated from. Statistics alone do not separate it from `all` or `when`. The other
negators are the words whose translations the same classifier recognizes.
"""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.linalg import lsqr
from scipy.special import expit

from fewglot.translate.drafts.lexicon import NegationModel
from fewglot.translate.drafts.negation import list_word_features
from fewglot.translate.drafts.words import TokenizedSentence

_MAX_SENTENCE_COUNT = 20_000
_MIN_NEGATED_COUNT = 20
_MIN_SEED_FRACTION = 0.04
_MAX_SHORT_LENGTH, _MIN_LONG_SEED_FRACTION = 3, 0.12
"""A longer word must be more frequent, or an adjective such as `noir` would qualify."""
_MIN_DELETABILITY = 0.3
_MIN_CORRELATION = 0.57
_MIN_WORD_COUNT, _MIN_FEATURE_COUNT = 2, 10
_MAX_LIFT = 1.8
_SUFFIX_LENGTH = 3
_MIN_RELATIVE_EFFECT = 0.35
"""A negator raises the classifier's probability by this fraction of what the seed word does."""
_EXPANSION_ROUNDS = 2
_L2_WEIGHT = 8.0
_MIN_WEIGHT = 0.02
_FALSE_ALARM_RATE = 0.2
"""Among human translations. A model translates more literally, so its rate is lower."""
_PRESENCE_PROBABILITY = 0.8

type _Vector = NDArray[np.float64]
type _Mask = NDArray[np.bool_]
type _Matrix = sparse.csr_array[np.float64]


class _NegationFit(NamedTuple):
    """A `NegationModel`, with its cross-validated correlation between label and prediction."""

    correlation: float
    model: NegationModel


def learn_negation(
    language: str,
    sources: Sequence[TokenizedSentence],
    targets: Sequence[TokenizedSentence],
    public_words: tuple[Collection[str], Collection[str]],
    negators: Collection[str] = (),
) -> NegationModel | None:
    """Return the model for `language`, that of `sources`, or None if it has no clear negator.

    `targets` are their translations. Only the `public_words` of each side are stored. The
    case-folded `negators`, if any, replace the search for them.
    """
    stride = 1 + len(sources) // _MAX_SENTENCE_COUNT
    sources, targets = sources[::stride], targets[::stride]
    seeds = [] if negators else _list_seed_words(sources)
    if not (negators or seeds):
        return None
    words, word_matrix = _build_count_matrix(
        ({key for key in s.word_keys if key in public_words[0]} for s in sources), _MIN_WORD_COUNT
    )
    target_words, target_matrix = _build_count_matrix(
        ({key for key in s.word_keys if key in public_words[1]} for s in targets), 1
    )
    features, feature_matrix = _build_count_matrix(map(list_word_features, target_words), 1)
    matrix = target_matrix @ feature_matrix
    columns = np.flatnonzero(matrix.sum(axis=0) >= _MIN_FEATURE_COUNT)
    features, matrix = [features[column] for column in columns], matrix[:, columns]

    def fit_model(word_set: Collection[str]) -> _NegationFit | None:
        labels = np.array([any(key in word_set for key in s.word_keys) for s in sources])
        if min(labels.sum(), (~labels).sum()) < _MIN_NEGATED_COUNT:
            return None
        logits = _cross_validate(matrix, labels)
        *weights, bias = _fit_logistic(matrix, labels).tolist()
        model = NegationModel(
            language=language,
            negators=sorted(word_set),
            weights={
                feature: round(weight, 2)
                for feature, weight in zip(features, weights, strict=True)
                if abs(weight) >= _MIN_WEIGHT
            },
            bias=bias,
            # A sentence that is more likely negated than not is never reported.
            absence_threshold=min(0, float(np.quantile(logits[labels], _FALSE_ALARM_RATE))),
            presence_threshold=float(np.log(_PRESENCE_PROBABILITY / (1 - _PRESENCE_PROBABILITY))),
        )
        return _NegationFit(float(np.corrcoef(expit(logits), labels)[0, 1]), model)

    if negators:
        return fit.model if (fit := fit_model(negators)) else None
    fits = (
        fit_model(_expand_seed(seed, words, word_matrix, matrix)) for seed in seeds if seed in words
    )
    return next((fit.model for fit in fits if fit and fit.correlation >= _MIN_CORRELATION), None)


def _list_seed_words(sentences: Sequence[TokenizedSentence]) -> list[str]:
    """Return the deletable, frequent words with the initial N, most frequent first."""
    sentence_counts = Counter(key for sentence in sentences for key in set(sentence.word_keys))
    min_count = max(_MIN_NEGATED_COUNT, _MIN_SEED_FRACTION * len(sentences))
    outcomes: dict[str, list[bool]] = {
        word: []
        for word, count in sorted(sentence_counts.items(), key=lambda item: (-item[1], item[0]))
        if count >= min_count
        and _has_initial_n(word)
        and (len(word) <= _MAX_SHORT_LENGTH or count >= _MIN_LONG_SEED_FRACTION * len(sentences))
    }
    rows = [["", *sentence.keys, ""] for sentence in sentences] if outcomes else []
    unigrams = Counter(key for row in rows for key in row)
    bigrams, total = Counter(pair for row in rows for pair in pairwise(row)), unigrams.total()
    for row in rows:
        for left, word, right in zip(row, row[1:], row[2:], strict=False):
            if word in outcomes:
                chance_count = unigrams[left] * unigrams[right] / total
                outcomes[word].append(bigrams[left, right] >= max(1, chance_count))
    return [word for word, values in outcomes.items() if np.mean(values) >= _MIN_DELETABILITY]


def _has_initial_n(word: str) -> bool:
    return unicodedata.name(word[0], "").endswith(("LETTER N", "LETTER EN"))


def _expand_seed(
    seed: str, words: Sequence[str], word_matrix: _Matrix, feature_matrix: _Matrix
) -> list[str]:
    """Return those of `words`, the columns of `word_matrix`, that are translated as `seed` is.

    The classifier's probabilities are regressed on all source words together, so that a word
    which merely co-occurs with a negator gets no effect.
    """
    is_seed = np.array([word == seed for word in words])
    has_seed = word_matrix @ is_seed.astype(float) > 0
    has_initial_n = np.array(list(map(_has_initial_n, words)))
    counts: _Vector = word_matrix.T @ np.ones(len(has_seed))
    counts_alone: _Vector = word_matrix.T @ (1.0 - has_seed)
    # The classifier also learns the translation of a word that often accompanies `seed`: `but`.
    is_independent = counts - counts_alone <= _MAX_LIFT * has_seed.mean() * counts + 1
    margins = np.where(has_initial_n, 0.5, 1) / np.sqrt(counts_alone + 1)
    _, suffix_ids = np.unique([word[-_SUFFIX_LENGTH:] for word in words], return_inverse=True)
    members = is_seed
    for _ in range(_EXPANSION_ROUNDS):
        labels = word_matrix @ members.astype(float) > 0
        probabilities = expit(_cross_validate(feature_matrix, labels))
        residuals = probabilities - probabilities[~labels].mean()
        residuals /= residuals[has_seed].mean()
        effects = np.minimum(
            lsqr(word_matrix, residuals, damp=1, iter_lim=50)[0],
            word_matrix.T @ (residuals * ~has_seed) / (counts_alone + 1),
        )
        members = (has_initial_n | is_independent) & (effects - margins >= _MIN_RELATIVE_EFFECT)
        # Rare words join the members with their suffix, if that is a negator itself: `n't`.
        suffix_effects, suffix_counts, member_counts = (
            np.bincount(suffix_ids, values) for values in (effects * counts, counts, members)
        )
        is_negative = (member_counts > 1) & (suffix_effects >= _MIN_RELATIVE_EFFECT * suffix_counts)
        members |= is_seed | is_negative[suffix_ids]
    return list(compress(words, members))


def _build_count_matrix(
    rows: Iterable[Collection[str]], min_count: int
) -> tuple[list[str], _Matrix]:
    """Return the sorted items that are in `min_count` of `rows`, and the (rows, items) matrix."""
    row_list = list(rows)
    counts = Counter(item for row in row_list for item in row)
    items = sorted(item for item, count in counts.items() if count >= min_count)
    columns = {item: column for column, item in enumerate(items)}
    indices = [sorted(columns[item] for item in row if item in columns) for row in row_list]
    flat_indices = np.array([column for row in indices for column in row], int)
    data = np.ones(len(flat_indices)), flat_indices, np.cumsum([0, *map(len, indices)])
    return items, sparse.csr_array(data, shape=(len(row_list), len(items)))


def _cross_validate(matrix: _Matrix, labels: _Mask) -> _Vector:
    """Return each row's logit under a classifier that was fitted to the other half of the rows."""
    logits = np.zeros(len(labels))
    for fold in range(2):
        weights = _fit_logistic(matrix[1 - fold :: 2], labels[1 - fold :: 2])
        logits[fold::2] = matrix[fold::2] @ weights[:-1] + weights[-1]
    return logits


def _fit_logistic(matrix: _Matrix, labels: _Mask) -> _Vector:
    """Return the L2-regularized weights of the columns of `matrix`, then the bias."""

    def compute_loss(parameters: _Vector) -> tuple[float, _Vector]:
        weights = parameters[:-1]
        logits = matrix @ weights + parameters[-1]
        errors = expit(logits) - labels
        loss = (
            np.logaddexp(0, logits) - labels * logits
        ).sum() + _L2_WEIGHT * weights @ weights / 2
        return loss, np.append(matrix.T @ errors + _L2_WEIGHT * weights, errors.sum())

    start = np.zeros(matrix.shape[1] + 1)
    return minimize(compute_loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
