"""Attachment scores, the permutation test, calibration and the language probe."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from udtools import udeval

from fewglot.formats.conllu import read_conllu
from fewglot.parse.model.calibration import ArcCalibration
from fewglot.parse.scores import (
    GoldComparison,
    build_score_report,
    run_permutation_test,
    score_by_relation,
)


def build_sentence(*words):
    """Return a sentence of `words`, each given as "tag head label"."""
    rows = [
        f"{i}\tw\t_\t" + "{}\t_\t_\t{}\t{}\t_\t_".format(*word.split())
        for i, word in enumerate(words, 1)
    ]
    return replace(next(read_conllu(rows, "")), confidences=[0.5] * len(words))


def test_official_scores_equal_udeval(parser, gold_files, tmp_path):
    output = tmp_path / "out.conllu"
    output.write_text("".join(map(str, parser.stream(gold_files["fr"]))), "utf-8")
    expected = udeval.evaluate(
        *(udeval.load_conllu_file(str(file)) for file in (gold_files["fr"], output))
    )
    scores = parser.evaluate({"fr": gold_files["fr"]})
    assert 0 < scores["official_las"] < scores["official_uas"] < 100
    for key, name in (("official_uas", "UAS"), ("official_las", "LAS"), ("upos", "UPOS")):
        assert scores[key] == round(100 * expected[name].f1, 2)


def test_las_excludes_punctuation_and_all_scores_exclude_missing_heads():
    gold = build_sentence(
        "X 0 root", "X 1 nmod:poss", "X 1 unseen", "X _ _", "PUNCT 1 punct", "SYM 1 dep"
    )
    predicted = build_sentence("X 0 root", "X 1 nmod", "X 1 dep", "X 1 dep", "X 2 punct", "X 2 dep")
    comparison = GoldComparison([gold], [predicted])
    scores = build_score_report({"a": comparison, "b": GoldComparison([predicted], [predicted])})
    row = scores["languages"]["a"]
    assert [row[key] for key in ("uas", "las", "official_uas", "official_las")] == [
        100,
        66.67,
        60,
        40,
    ]
    assert (row["unscored"], row["calibration_error"]) == (1, 10)
    assert (scores["official_las"], scores["words"]) == (70, 11)
    relations = score_by_relation([comparison])
    assert relations["unseen"] == {"words": 1, "precision": None, "recall": 0, "f1": 0}
    assert relations["nmod"]["f1"] == 100


def test_only_head_is_scored_without_gold_relation():
    comparison = GoldComparison(
        [build_sentence("X 0 _", "X 1 _")], [build_sentence("X 0 root", "X 1 dep")]
    )
    assert comparison.compute_scores()["las"] == 100 and not score_by_relation([comparison])


def test_permutation_test_approximates_exact_p_value():
    correct, incorrect = (
        build_sentence("X 0 root", "X 1 dep"),
        build_sentence("X 0 root", "X 1 other"),
    )
    wins = [1] * 8 + [-1] * 2
    comparisons = {
        "a": GoldComparison([correct] * 10, [correct if win > 0 else incorrect for win in wins])
    }
    baselines = {
        "a": GoldComparison([correct] * 10, [incorrect if win > 0 else correct for win in wins])
    }
    exact = np.mean([abs(np.dot(signs, wins)) >= 6 for signs in product((-1, 1), repeat=10)])
    result = run_permutation_test(comparisons, baselines)
    assert result["las_gain"] == 30 and result["p_value"] == pytest.approx(exact, abs=0.01)
    assert run_permutation_test(comparisons, comparisons)["p_value"] == 1


def test_calibration_corrects_overconfidence():
    rng = np.random.default_rng(0)
    accuracies = rng.uniform(0.05, 0.95, 20_000)
    overconfident = accuracies**3 / (accuracies**3 + (1 - accuracies) ** 3)
    calibration = ArcCalibration.from_predictions(
        overconfident, rng.random(len(accuracies)) < accuracies
    )
    assert np.abs(calibration(overconfident) - accuracies).max() < 0.03


def test_language_probe_separates_only_different_languages(parser, gold_files, treebank):
    assert parser.evaluate(gold_files, language_test=True)["language_test"]["accuracy"] > 80
    same_language = {"a": gold_files["en"], "b": treebank("en", 50, 100)}
    assert parser.evaluate(same_language, language_test=True)["language_test"]["accuracy"] < 62
