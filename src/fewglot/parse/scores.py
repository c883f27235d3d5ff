"""Attachment scores (UAS, LAS), calibration error, and a paired permutation test."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewglot.data.sentence import BLANK, NO_HEAD, Sentence, strip_relation_subtype

PERMUTATION_COUNT = 10_000
_UNSCORED_TAGS = ("PUNCT", "SYM")
_CONFIDENCE_BINS = 10

type ScoreReport = dict[str, Any]


class GoldComparison:
    """A word-by-word comparison of parsed sentences with gold trees.

    The arrays cover the words that have a gold head. Without a gold relation, only the head counts.
    """

    def __init__(
        self, gold: Sequence[Sentence], parsed: Sequence[Sentence], has_tagger: bool = True
    ) -> None:
        heads = np.array([head for sentence in gold for head in sentence.heads])
        has_head = heads != NO_HEAD
        tags, predicted_tags = (
            np.array([tag for sentence in sentences for tag in sentence.tags])
            for sentences in (gold, parsed)
        )
        self.sentence_count, self.unscored_count = len(gold), int((~has_head).sum())
        self.sentence_indices = np.repeat(
            np.arange(len(gold)), [len(sentence) for sentence in gold]
        )[has_head]
        self.gold_labels, self.labels = (
            np.array(
                [
                    strip_relation_subtype(label)
                    for sentence in sentences
                    for label in sentence.labels
                ]
            )[has_head]
            for sentences in (gold, parsed)
        )
        self.is_head_correct = (heads == [head for sentence in parsed for head in sentence.heads])[
            has_head
        ]
        self.has_label = self.gold_labels != BLANK
        self.is_arc_correct = self.is_head_correct & (
            (self.labels == self.gold_labels) | ~self.has_label
        )
        self.is_non_punctuation = ~np.isin(tags, _UNSCORED_TAGS)[has_head]
        self.is_tag_correct = (tags == predicted_tags)[(tags != BLANK) & has_tagger]
        self.confidences = np.array(
            [confidence for sentence in parsed for confidence in sentence.confidences or ()]
        )[has_head]

    def compute_scores(self) -> dict[str, float | None]:
        """Return percentages. "uas" and "las" exclude PUNCT and SYM; the official ones do not."""
        return {
            "uas": _compute_percentage(self.is_head_correct[self.is_non_punctuation]),
            "las": _compute_percentage(self.is_arc_correct[self.is_non_punctuation]),
            "official_uas": _compute_percentage(self.is_head_correct),
            "official_las": _compute_percentage(self.is_arc_correct),
            "upos": _compute_percentage(self.is_tag_correct),
            "calibration_error": 100 * self._compute_calibration_error(),
        }

    def get_counts(self) -> dict[str, int]:
        """Return the numbers of sentences, scored words and words without a gold head."""
        return {
            "sentences": self.sentence_count,
            "words": len(self.sentence_indices),
            "unscored": self.unscored_count,
        }

    def compute_sentence_las(self) -> Any:
        """Return (sentences,): each sentence's contribution to the LAS."""
        correct = np.bincount(
            self.sentence_indices,
            self.is_arc_correct & self.is_non_punctuation,
            self.sentence_count,
        )
        return 100 * correct / max(1, self.is_non_punctuation.sum())

    def _compute_calibration_error(self) -> float:
        bins = (self.confidences * _CONFIDENCE_BINS).astype(int).clip(max=_CONFIDENCE_BINS - 1)
        gaps = np.bincount(bins, self.confidences - self.is_arc_correct)
        return float(np.abs(gaps).sum() / len(bins))


def build_score_report(comparisons: Mapping[str, GoldComparison]) -> ScoreReport:
    """Return macro-averaged scores, summed counts, and both for each language of `comparisons`."""
    scores = {name: comparison.compute_scores() for name, comparison in comparisons.items()}
    counts = {name: comparison.get_counts() for name, comparison in comparisons.items()}
    means = {}
    for key in next(iter(scores.values())):
        values = [value for row in scores.values() if (value := row[key]) is not None]
        means[key] = fmean(values) if values else None
    totals = {key: sum(row[key] for row in counts.values()) for key in next(iter(counts.values()))}
    languages = {name: _round_scores(scores[name]) | counts[name] for name in comparisons}
    return _round_scores(means) | totals | {"languages": languages}


def score_by_relation(comparisons: Sequence[GoldComparison]) -> ScoreReport:
    """Return precision, recall and F1 per relation, pooled over `comparisons`.

    An arc is correct if both its head and its relation are.
    """
    gold = Counter(
        label
        for comparison in comparisons
        for label in comparison.gold_labels[comparison.has_label].tolist()
    )
    predicted = Counter(
        label
        for comparison in comparisons
        for label in comparison.labels[comparison.has_label].tolist()
    )
    correct = Counter(
        label
        for comparison in comparisons
        for label in comparison.labels[comparison.is_arc_correct & comparison.has_label].tolist()
    )
    return {
        label: {"words": gold[label]}
        | _round_scores(
            {
                "precision": 100 * correct[label] / predicted[label] if predicted[label] else None,
                "recall": 100 * correct[label] / gold[label] if gold[label] else None,
                "f1": 200 * correct[label] / (gold[label] + predicted[label]),
            }
        )
        for label in sorted(gold | predicted, key=lambda label: (-gold[label], label))
    }


def run_permutation_test(
    comparisons: Mapping[str, GoldComparison], baselines: Mapping[str, GoldComparison]
) -> ScoreReport:
    """Return the LAS gain of `comparisons` over `baselines`, and its two-sided p-value.

    The null distribution swaps the two parsers' outputs for random sentences.
    """
    rng = np.random.default_rng(0)
    gains, null_gains = {}, {}
    for name in comparisons:
        differences = (
            comparisons[name].compute_sentence_las() - baselines[name].compute_sentence_las()
        )
        differences = differences[differences != 0]
        gains[name] = differences.sum()
        sign_samples = (
            rng.integers(2, size=len(differences)) * 2 - 1 for _ in range(PERMUTATION_COUNT)
        )
        null_gains[name] = np.array([differences @ signs for signs in sign_samples])

    def compute_significance(gain: float, null_samples: Any) -> dict[str, float]:
        extreme_count = np.count_nonzero(np.abs(null_samples) >= abs(gain) - 1e-9)
        p_value = (1 + extreme_count) / (1 + PERMUTATION_COUNT)
        return {"las_gain": round(float(gain), 2), "p_value": round(p_value, 4)}

    overall = compute_significance(
        fmean(gains.values()), np.mean(list(null_gains.values()), axis=0)
    )
    return overall | {
        "languages": {
            name: compute_significance(gains[name], null_gains[name]) for name in comparisons
        }
    }


def _compute_percentage(is_correct: NDArray[np.bool_]) -> float | None:
    return 100 * float(is_correct.mean()) if len(is_correct) else None


def _round_scores(scores: Mapping[str, float | None]) -> ScoreReport:
    return {key: None if value is None else round(value, 2) for key, value in scores.items()}
