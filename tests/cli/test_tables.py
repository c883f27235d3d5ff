"""Formatting scores as tab-separated text."""

from fewglot.cli.tables import format_scores


def test_missing_score_is_a_dash():
    scores = {"upos": None, "languages": {"en": {"las": 90.0, "upos": None}}}
    assert format_scores(scores) == "upos\t-\n\nlanguages\tlas\tupos\nen\t90.0\t-"


def test_unnamed_language_has_no_language_table():
    scores = {"las": 90.0, "languages": {"_": {"las": 90.0}}}
    assert format_scores(scores) == "las\t90.0"
