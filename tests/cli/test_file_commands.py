"""`check`, `convert` and `translate` on structured files."""

import json
from pathlib import Path

import pytest

import fewglot
from fewglot.cli.app import run_command

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-4"
TABLE = "id\tMaya\tEspañol\tEnglish\tnotes\n1\tha'\tagua\twater\tx\n2\tk'áak'\tfuego\t\ty\n"


@pytest.fixture
def run_cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("words.tsv").write_text(TABLE, "utf-8")

    def capture_command(*arguments):
        return run_command([str(argument) for argument in arguments]), *capsys.readouterr()

    return capture_command


def write_book(path, verses):
    path = Path(path)
    path.parent.mkdir(exist_ok=True)
    body = "".join(f"\\v {number} {text}\\f + \\ft note\\f*\n" for number, text in verses.items())
    path.write_text(f"\\id MAT\n\\c 1\n\\s Heading\n\\p\n{body}", "utf-8")


def test_convert_pairs_a_project_directory_with_a_book_by_reference(run_cli):
    write_book("EN/mat.sfm", {1: "One.", 2: "Two.", 3: "Three.", 4: "Four."})
    write_book("fr.usfm", {"1-2": "Un deux.", 4: "Quatre."})
    command = "convert", "en=EN", "fr=fr.usfm", "-o", "out.tsv"
    assert run_cli(*command)[:2] == (0, "out.tsv: 2 units in en, fr\n")
    expected = "id\ten\tfr\nMAT 1:1-2\tOne. Two.\tUn deux.\nMAT 1:4\tFour.\tQuatre.\n"
    assert Path("out.tsv").read_text("utf-8") == expected
    exit_code, _, stderr = run_cli(*command)
    assert exit_code == 2 and "--overwrite" in stderr
    assert run_cli(*command, "--overwrite")[0] == 0
    exit_code, stdout, _ = run_cli("check", "en=EN", "fr=fr.usfm")
    assert exit_code == 0 and "4 verses in MAT" in stdout and "Pairs of en and fr: 2" in stdout


def test_convert_never_replaces_its_input(run_cli):
    assert run_cli("convert", "es=words.tsv#Español", "-o", "words.tsv", "--overwrite")[0] == 2
    assert Path("words.tsv").read_text("utf-8") == TABLE


@pytest.mark.parametrize("file", ["old.tsv", "old.tsv#Español"])
def test_encoding_applies_to_a_file_with_a_column_name(run_cli, file):
    Path("old.tsv").write_text(TABLE, "cp1252")
    arguments = "es=old.tsv#Español", "--encoding", f"{file}=cp1252"
    assert run_cli("convert", *arguments, "-o", "es.txt")[0] == 0
    assert Path("es.txt").read_text("utf-8") == "agua\nfuego\n"
    assert "Español" in run_cli("check", *arguments)[1]


def test_column_name_may_contain_path_syntax_and_an_equals_sign(run_cli):
    Path("odd.tsv").write_text("a=b//c/\tother\nuno\tone\n", "utf-8")
    stdout = run_cli("check", "es=odd.tsv#a=b//c/", "--json")[1]
    assert json.loads(stdout)["languages"]["es"]["column"] == "a=b//c/"
    assert run_cli("convert", "odd.tsv#a=b//c/", "-o", "es.txt")[0] == 0
    assert Path("es.txt").read_text("utf-8") == "uno\n"


def test_check_lists_the_columns_when_the_choice_is_ambiguous(run_cli):
    exit_code, stdout, stderr = run_cli("check", "xyz=words.tsv")
    assert exit_code == 2 and "Choices: Maya" in stderr
    assert "#Español (2 rows: “agua”)" in stdout and "#English (1 row: “water”)" in stdout


def test_check_accepts_a_lexicon_and_a_small_table(run_cli):
    result = fewglot.convert({"yua": "words.tsv#Maya", "es": "words.tsv#Español"}, "words.lift")
    assert (result.languages, result.unit_count) == (["yua", "es"], 2)
    exit_code, stdout, _ = run_cli("check", "yua=words.lift", "english=words.tsv", "--json")
    lexicon, table = json.loads(stdout)["languages"].values()
    assert exit_code == 0 and "word list" in lexicon["enough_for"] and not lexicon["warnings"]
    assert [column["name"] for column in lexicon["contents"]["columns"]] == ["yua", "es"]
    assert table["column"] == "English" and table["warnings"]


def test_check_prints_the_orthography_and_applies_a_correction(run_cli):
    write_book("a.usfm", {1: "Ka: na ka: mi."})
    setting = "--set", "orthography.moh.final_letters=:"
    learned, corrected = (
        json.loads(run_cli("check", "moh=a.usfm", "--json", *options)[1])["languages"]["moh"]
        for options in ((), setting)
    )
    assert (learned["figures"]["tokens"], corrected["figures"]["tokens"]) == (7, 5)
    (line,) = set(corrected["orthography"]) - set(learned["orthography"])
    assert ": (word end)" in line and line in run_cli("check", "moh=a.usfm", *setting)[1]
    assert run_cli("check", "other=a.usfm", *setting)[0] == 2
    assert run_cli("check", "moh=a.usfm", "--set", "network.width=8")[0] == 2


def test_translate_writes_one_line_for_each_unit(run_cli):
    Path("text.csv").write_text(
        'id,en,de\n1,"The girl\nbuys a car.",x\n2,,y\n3,The dog sleeps.,z\n'
    )
    Path("text.txt").write_text("The girl buys a car.\n\nThe dog sleeps.\n")
    command = "translate", FIXTURES / "translator", "--from", "en", "--to", "fr"
    expected = run_cli(*command, "text.txt")[1]
    assert [bool(line) for line in expected.splitlines()] == [True, False, True]
    assert run_cli(*command, "text.csv")[1] == run_cli(*command, "text.csv#2")[1] == expected
