"""The statistics, warnings and problems that `fewglot.check` reports."""

from itertools import islice

import pytest

import fewglot
from fewglot.demo.grammar import generate_clauses, render_sentence


def test_statistics_match_the_text(tmp_path):
    lines = [f"The dog number {i} saw the word{i % 20}." for i in range(60)]
    (tmp_path / "text").write_text("\n".join(lines + lines[:40] + ["Дoм собака"]), "utf-8")
    survey = fewglot.check({"xx": tmp_path / "text"})
    file_survey = survey.languages["xx"]
    assert list(file_survey.figures.values()) == [101, 40, 802, 26, 24, 2]
    assert (
        list(file_survey.scripts) == ["Latin", "Cyrillic"] and file_survey.scripts["Latin"] > 0.99
    )
    assert (
        "mix scripts (1)" in file_survey.warnings[0]
        and "40% of the sentences" in file_survey.warnings[1]
    )
    assert not survey.problems


@pytest.mark.slow
def test_expected_quality_depends_on_the_deduplicated_size(texts, tmp_path):
    lines = texts["en"].read_text("utf-8").splitlines()
    (tmp_path / "copies").write_text("\n".join(f"{i} {line}" for i in range(8) for line in lines))
    distinct_lines = (
        render_sentence(clause, "en") for clause in islice(generate_clauses(seed=2), 8_000)
    )
    (tmp_path / "more").write_text("\n".join(distinct_lines))
    files = {"a": texts["en"], "b": tmp_path / "copies", "c": tmp_path / "more"}
    small, copies, large = fewglot.check(files).languages.values()
    assert small.enough_for == copies.enough_for != large.enough_for


def test_all_problems_are_listed_with_the_statistics(texts, tmp_path):
    (tmp_path / "empty").write_text("")
    (tmp_path / "vectors").write_text("dog 1 2\ncat 2 1\n")
    files = {"a": texts["en"], "b": texts["en"], "c": tmp_path / "empty", "d": tmp_path / "vectors"}
    survey = fewglot.check(files)
    assert "holds no words" in survey.problems[0] and "the same text" in survey.problems[1]
    assert survey.languages["c"].enough_for == "nothing"
    assert survey.languages["d"].figures == {"vectors": 2, "dimensions": 2}
