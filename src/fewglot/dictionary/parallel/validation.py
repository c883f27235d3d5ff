"""The verdict on pairs: whether an aligner recognizes translations that are new to it."""

import numpy as np
from scipy.special import bdtrc

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.dictionary.parallel.corpus import TextPair, select_evenly
from fewglot.dictionary.parallel.ranking import get_cells
from fewglot.dictionary.result import Direction
from fewglot.text.tokenization import is_headword
from fewglot.verdict import SIGNIFICANCE_LEVEL, Check, CheckCode
from fewglot.word_alignment.training import train_aligner

_MIN_HELD_OUT_PAIRS, _MAX_HELD_OUT_PAIRS, _HELD_OUT_FRACTION = 10, 200, 0.2
_SAMPLE_TOKEN_COUNTS = 20_000, 400_000
"""Validating on a sample lets the saved aligner train on every pair. The larger is a retry."""
_MAX_SKIPPED_LINES = 50
_CHANCE_ACCURACY, _MIN_ACCURACY, _CONCLUSIVE_ACCURACY = 1 / 3, 0.55, 0.8


def check_held_out_pairs(pair: TextPair, direction: Direction) -> Check:
    """Return the check that an aligner, trained on a sample of `pair`, matches held-out sentences.

    Each translation competes with the next line, which has its topic, and with one of its length.
    """
    row_count = len(pair.source)
    size = int(np.clip(_HELD_OUT_FRACTION * row_count, _MIN_HELD_OUT_PAIRS, _MAX_HELD_OUT_PAIRS))
    rows = select_evenly(row_count - 1, size)
    candidates = TextPair(
        pair.source.select_rows(np.tile(rows, 3)),
        pair.target.select_rows(np.concatenate([rows, *_select_distractors(pair, rows)])),
    )
    other_rows = np.setdiff1d(np.arange(row_count), rows)
    token_count = len(pair.source.sentences.ids) + len(pair.target.sentences.ids)
    for sample_token_count in _SAMPLE_TOKEN_COUNTS:
        max_count = max(_MIN_HELD_OUT_PAIRS, sample_token_count * row_count // token_count)
        training = pair.select_rows(other_rows[select_evenly(len(other_rows), max_count)])
        scores = _score_pairs(training, candidates).reshape(3, -1)
        correct_count = int(np.sum(scores[0] > scores[1:].max(axis=0)))
        if (accuracy := correct_count / size) >= _CONCLUSIVE_ACCURACY or max_count >= len(
            other_rows
        ):
            break
    is_significant = bdtrc(correct_count - 1, size, _CHANCE_ACCURACY) < SIGNIFICANCE_LEVEL / 5
    passed = bool(accuracy >= _MIN_ACCURACY and is_significant)
    name = "-".join(direction)
    message = (
        f"word links learned from {len(training.source):,} other {name} pairs pick the right "
        f"translation among three for {accuracy:.0%} of {size} held-out sentences "
        f"(chance is {_CHANCE_ACCURACY:.0%}; at least {_MIN_ACCURACY:.0%} needed)"
    )
    if not passed:
        message += ". That is too few sentences to exclude chance" * (accuracy >= _MIN_ACCURACY)
        message += ". Check that the lines translate each other, or give more pairs"
        if np.median(pair.source.sentences.lengths) < 2:
            message += ". Give a word list as seed words"
    return Check(
        code=CheckCode.HELD_OUT_PAIRS,
        passed=passed,
        message=message,
        language=direction[1],
        measures={f"held-out accuracy {name}": accuracy},
    )


def compute_discount(check: Check) -> float:
    """Return the factor for the confidences of a language pair: 1 unless its `check` failed."""
    (accuracy,) = check.measures.values()
    margin = (accuracy - _CHANCE_ACCURACY) / (_MIN_ACCURACY - _CHANCE_ACCURACY)
    return 1.0 if check.passed else float(np.clip(margin, 0.2, 0.8)) ** 2


def _select_distractors(pair: TextPair, rows: IntArray) -> IntArray:
    """Return (2, rows): for each row, the next line and a line with a target of similar length.

    A line with nearly the same source, as in a sorted file, is skipped: its target may be right.
    """

    def get_words(row: int) -> set[int]:
        return set(pair.source.sentences.select_rows(np.array([row])).ids.tolist())

    def find_different_row(row: int, candidates: IntArray) -> int:
        words = get_words(row)
        others = ((other, get_words(other)) for other in candidates.tolist() if other != row)
        return next(
            (i for i, other in others if 2 * len(words & other) < len(words | other)),
            int(candidates[candidates != row][0]),
        )

    lengths, offsets = pair.target.sentences.lengths, np.arange(1, _MAX_SKIPPED_LINES)
    distractors = []
    for row in rows.tolist():
        rows_by_length = rows[np.argsort(abs(lengths[rows] - lengths[row]), kind="stable")]
        candidates = (row + offsets) % len(lengths), rows_by_length
        distractors.append([find_different_row(row, others) for others in candidates])
    return np.array(distractors).T


def _score_pairs(training: TextPair, pair: TextPair) -> FloatArray:
    """Return (sentences,): the information per token in the links of `pair`, given `training`."""
    aligner, _ = train_aligner(*training)
    links = aligner.align_pairs(*pair)
    source_tokens, target_tokens = links.compute_token_indices(*pair)
    rows = pair.source.sentences.ids[source_tokens]
    columns = pair.target.sentences.ids[target_tokens]
    expected = (training.source.count_words()[rows] + 1) * (
        training.target.count_words()[columns] + 1
    )
    link_counts = get_cells(aligner.link_counts, rows, columns)
    information = np.log1p(link_counts * len(training.source.sentences.ids) / expected)
    # Punctuation would match the sentences of unrelated texts by their type.
    information *= [is_headword(pair.source.words[row]) for row in rows.tolist()]
    totals = np.bincount(
        links.sentence_indices, links.probabilities * information, len(pair.source)
    )
    scores: FloatArray = totals / (pair.source.sentences.lengths + pair.target.sentences.lengths)
    return scores
