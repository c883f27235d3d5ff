"""The checks behind a parser's verdict."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from fewglot.data.sentence import NO_HEAD, Sentence
from fewglot.parse.scores import GoldComparison, build_score_report, run_permutation_test
from fewglot.verdict import SIGNIFICANCE_LEVEL, Check, CheckCode, Verdict

MIN_BASELINE_MARGIN = 10


def build_verdict(
    comparisons: Mapping[str, GoldComparison],
    initial_comparisons: Mapping[str, GoldComparison] | None,
    gold: Mapping[str, Sequence[Sentence]],
    keeps_initial_weights: bool,
) -> Verdict:
    """Check the dev `comparisons` against the adjacency baseline of `gold`.

    After fine-tuning, also check for a regression from `initial_comparisons`.
    """
    scores = build_score_report(comparisons)
    uas, las = scores["official_uas"], scores["official_las"]
    baseline_uas = fmean(map(_compute_adjacency_baseline, gold.values()))
    measures = {"dev_uas": uas, "dev_las": las, "neighbour_uas": round(baseline_uas, 2)}
    message = (
        f"UAS {uas:.1f} and LAS {las:.1f} on {scores['sentences']:,} trees that it had not seen; "
        f"attaching each word to its neighbour gives UAS {baseline_uas:.1f} "
        f"(needed: {MIN_BASELINE_MARGIN} more)"
    )
    checks = [
        Check(
            code=CheckCode.DEV_SCORE,
            passed=uas >= baseline_uas + MIN_BASELINE_MARGIN,
            message=message,
            measures=measures,
        )
    ]
    if initial_comparisons:
        initial_las = build_score_report(initial_comparisons)["official_las"]
        p_value = run_permutation_test(comparisons, initial_comparisons)["p_value"]
        measures = {"start_las": initial_las, "p_value": p_value}
        message = (
            f"the parser that it started from has LAS {initial_las:.1f} there (p = {p_value:.2g})"
        )
        code, passed = CheckCode.NO_REGRESSION, las > initial_las
        if keeps_initial_weights:
            code, passed = CheckCode.IMPROVEMENT, False
            message = "training brought no gain, so the starting weights are kept"
        elif p_value >= SIGNIFICANCE_LEVEL:
            passed, message = True, f"{message}, so these trees do not tell the two apart"
        check = Check(code=code, passed=passed, message=message, measures=measures)
        checks.insert(0 if keeps_initial_weights else len(checks), check)
    return Verdict(checks=checks)


def _compute_adjacency_baseline(sentences: Sequence[Sentence]) -> float:
    offsets = [
        head - word
        for sentence in sentences
        for word, head in enumerate(sentence.heads, start=1)
        if head != NO_HEAD
    ]
    return 100 * max(offsets.count(-1), offsets.count(1)) / len(offsets)
