"""`translate` with `-o`, `--terms` and `--confidence`."""

import subprocess
import sys
from pathlib import Path

import pytest

import fewglot
from fewglot.cli.app import run_command

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODEL = FIXTURES / "format-5" / "translator"
DIRECTION = "--from", "en", "--to", "fr"
SENTENCE, TRANSLATION = "The girl buys a red car.", "La fille achète une voiture rouge."
BOOK = "\\id RUT\n\\c 1\n\\q1\n\\v 1 {}\n"


@pytest.fixture
def run_translate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text(f"{SENTENCE}\n\nThe xylophone.\n")

    def capture_command(*arguments, model=MODEL):
        exit_code = run_command(["translate", str(model), *arguments, *DIRECTION])
        return exit_code, capsys.readouterr().out

    return capture_command


def test_markers_follow_the_words_of_the_translation(run_translate, caplog):
    verse = "The girl buys\n\\q2 a \\add red\\add* car.\n\\v 2 The xylophone."
    Path("in.usfm").write_text(BOOK.format(verse))
    assert run_translate("in.usfm", "-o", "out.usfm") == (0, "out.usfm: 2 drafted, 0 kept\n")
    expected = BOOK.format("La fille achète\n\\q2 une voiture \\add rouge\\add*.")
    assert Path("out.usfm").read_text("utf-8").startswith(expected)
    assert "RUT 1:2 (xylophone)" in caplog.text


def test_model_of_an_old_format_is_given_no_tags(run_translate):
    model = FIXTURES / "format-4" / "translator"
    Path("in.usfm").write_text(BOOK.format("The girl buys\n\\q2 a red car."))
    run_translate("in.usfm", "-o", "out.usfm", model=model)
    expected = BOOK.format(fewglot.load(model).translate(SENTENCE, "en", "fr"))
    assert Path("out.usfm").read_text("utf-8").replace("\n\\q2", "") == expected


def test_confidence_has_three_columns_on_standard_output_and_in_a_file(run_translate):
    _, stdout = run_translate("in.txt", "--confidence")
    texts, confidences, flags = zip(*(row.split("\t") for row in stdout.splitlines()), strict=True)
    assert list(texts) == run_translate("in.txt")[1].splitlines()
    assert 0 <= float(confidences[2]) < float(confidences[0]) <= 1
    assert flags[0] == "" and "unknown_word" in flags[2].split(",")
    run_translate("in.txt", "--confidence", "-o", "out.tsv")
    assert Path("out.tsv").read_text("utf-8") == stdout


def test_terms_are_read_in_their_encoding_and_followed(run_translate):
    Path("terms.tsv").write_text("en\tfr\ncar\tclé\n", "cp1252")
    Path("in.csv").write_text(f"en\n{SENTENCE}\n")
    options = "--terms", "terms.tsv", "--encoding", "terms.tsv=cp1252"
    expected = TRANSLATION.replace("voiture", "clé")
    assert run_translate("in.txt", *options)[1].startswith(expected)
    run_translate("in.csv", "-o", "in.csv", *options)
    assert Path("in.csv").read_text("utf-8") == f"en,fr\n{SENTENCE},{expected}\n"


@pytest.mark.slow
def test_standard_input_is_written_as_plain_text(tmp_path):
    command = [sys.executable, "-m", "fewglot", "translate", MODEL, *DIRECTION, "-o", "out.txt"]
    subprocess.run(command, input=SENTENCE.encode(), cwd=tmp_path, check=True)
    assert (tmp_path / "out.txt").read_text("utf-8") == f"{TRANSLATION}\n"
