"""Unsupervised validation of an alignment, by the agreement of independent restarts."""

from collections.abc import Collection, Iterable

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.verdict import Check, CheckCode, Verdict

TEXT_AGREEMENT_THRESHOLD = 0.25
_MAX_SOURCES_PER_TARGET = 8
_MIN_WORD_COUNT = 30
"""A smaller vocabulary cannot reach full agreement, because its words match by chance."""
_FORECAST_WORD_COUNT = 500


def compute_agreement(best_matches: IntArray, other_matches: Iterable[IntArray]) -> float:
    """Return the largest fraction of `best_matches` that one of `other_matches` reproduces.

    Each array is (words,): the target that one restart assigns to each source word.
    """
    # Many sources on one hub indicate a lack of evidence, even if the restarts agree on it.
    is_informative = np.bincount(best_matches)[best_matches] <= _MAX_SOURCES_PER_TARGET
    counts = (int(np.sum(is_informative & (best_matches == other))) for other in other_matches)
    return max(counts) / max(len(best_matches), _MIN_WORD_COUNT)


def compute_vector_agreement_threshold(dimensions: int) -> float:
    """Return the agreement that a mapping between vectors of `dimensions` needs to pass.

    In few dimensions even unrelated embeddings have one best rotation, on which restarts agree.
    """
    return float(np.interp(dimensions, (4, 32), (0.95, 0.4)))


def build_verdict(
    anchor: str, language: str, agreement: float, threshold: float, confidences: FloatArray | None
) -> Verdict:
    """Return the check that the `agreement` of `anchor` and `language` reaches `threshold`.

    `confidences`, (anchor words,), are those of the co-occurrence method's first entries.
    """
    searches = "searches" if confidences is None else "searches on two halves of the text"
    message = (
        f"independent {searches} agree on {agreement:.0%} of the frequent words for "
        f"{anchor}-{language} (at least {threshold:.0%} needed)"
    )
    if agreement < threshold:
        message += ". Use more text, texts on the same topics, or seed words"
    elif confidences is not None:
        confidences = confidences[:_FORECAST_WORD_COUNT]
        message += (
            f". Expect the first entry to be right for about {round(10 * confidences.mean())} in "
            f"10 of the {len(confidences)} most frequent words"
        )
    check = Check(
        code=CheckCode.AGREEMENT,
        passed=agreement >= threshold,
        message=message,
        language=language,
        measures={f"agreement {language}": agreement},
    )
    return Verdict(checks=[check])


def extract_agreements(verdict: Verdict) -> dict[str, float]:
    """Return the agreement of each language in an alignment's `verdict`."""
    return {
        check.language: agreement
        for check in verdict.checks
        if check.code == CheckCode.AGREEMENT and check.language
        for agreement in check.measures.values()
    }


def combine_verdicts(
    pair_verdict: Verdict, text_verdict: Verdict, languages: Collection[str]
) -> Verdict:
    """Return the verdict of a run on pairs and raw text. Pairs join `languages` to the anchor.

    If the pairs pass, raw text that adds little to those languages does not spoil their entries.
    """
    checks = list(pair_verdict.checks)
    for check in text_verdict.checks:
        if not check.passed and pair_verdict.worked and check.language in languages:
            message = (
                f"the entries of {check.language} rest on the pairs. Searches on the raw text "
                "disagree, so check the entries with a count of 0, which come from there"
            )
            checks.append(check.model_copy(update={"passed": True, "message": message}))
        else:
            checks.append(check)
    return Verdict(checks=checks)
