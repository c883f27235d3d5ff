"""Word lists from lexicons, workbooks and Python data."""

import pytest
import xlsxwriter

import fewglot
from fewglot.data.vocabulary import Vocabulary
from fewglot.errors import UserError
from fewglot.formats.word_lists import LanguageColumn, read_word_list
from fewglot.text.orthography import OrthographyProfile

PAIRS = [("dog", "chien"), ("dog", "chienne"), ("cat", "chat"), ("ice cream", "crème glacée")]
ROWS = [("Dog", "chien; chienne", "n"), ("cat", "chat", "n"), ("ice cream", "crème glacée", "n")]
ENGLISH = LanguageColumn("en", Vocabulary(["dog", "cat", "n"], [1] * 3))
FRENCH = LanguageColumn("fr", Vocabulary(["chien", "chienne", "chat", "n"], [1] * 4))


def write_workbook(path, rows):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    return path


@pytest.mark.parametrize("header", [[], [("en", "fr", "POS")], [("Anglais", "Traduction", "POS")]])
@pytest.mark.parametrize("step", [1, -1])
def test_workbook_columns_are_found_in_any_order(tmp_path, header, step):
    path = write_workbook(tmp_path / "a.xlsx", [row[::step] for row in header + ROWS])
    assert read_word_list(path, ENGLISH, FRENCH) == PAIRS


@pytest.mark.parametrize("extension", ["lift", "tsv", "xlsx", "tmx"])
def test_converted_toolbox_lexicon_gives_the_same_pairs(tmp_path, extension):
    lexicon, output = tmp_path / "a.db", tmp_path / f"b.{extension}"
    lexicon.write_text("".join(f"\\lx {b}\n\\ps n\n\\ge {a}\n\n" for a, b in PAIRS), "utf-8")
    fewglot.convert({"fr": lexicon, "en": lexicon}, output)
    assert read_word_list(lexicon, ENGLISH, FRENCH) == PAIRS
    assert read_word_list(output, ENGLISH, FRENCH) == PAIRS


def test_named_column_of_a_wide_table_is_read(tmp_path):
    rows = [["en", *(f"village{n}" for n in range(14)), "fr"], ["dog", *["chat"] * 14, "chien"]]
    (tmp_path / "a.csv").write_text("\n".join(map(",".join, rows)))
    assert read_word_list(tmp_path / "a.csv", ENGLISH, FRENCH) == PAIRS[:1]


def test_ambiguous_workbook_lists_the_choices(tmp_path):
    rows = [("en", "North", "South"), ("dog", "chien", "chienne"), ("cat", "chat", "chat")]
    path = write_workbook(tmp_path / "a.xlsx", rows)
    with pytest.raises(UserError, match=r"North.*South.*#FIRST,SECOND"):
        read_word_list(path, ENGLISH, FRENCH)
    assert read_word_list(f"{path}#en,South", ENGLISH, FRENCH) == PAIRS[1:3]


@pytest.mark.parametrize(
    "data",
    [
        {"Dog": ["chien", None, "chienne"], "cat": "chat", "x": None, "ice cream": "crème glacée"},
        [*PAIRS, ("cow", float("nan")), (None, "vache"), ("cow", " "), None, PAIRS[0]],
        [[translation, word] for word, translation in PAIRS],
    ],
)
def test_python_data_is_a_word_list(data):
    assert read_word_list(data, ENGLISH, FRENCH) == PAIRS


def test_each_side_is_folded_by_its_own_orthography(tmp_path):
    profile = OrthographyProfile(case_mapping="turkic")
    turkish = LanguageColumn("tr", Vocabulary(["ışık", "kedi"], [1, 1]).with_orthography(profile))
    (tmp_path / "a.txt").write_text("Cat,Kedi\nILLUMINATION,IŞIK\n", "utf-8")
    expected = [("cat", "kedi"), ("illumination", "ışık")]
    assert read_word_list(tmp_path / "a.txt", ENGLISH, turkish) == expected


def test_strings_that_spell_a_missing_value_are_words():
    assert read_word_list(iter([("nan", "None")]), ENGLISH, FRENCH) == [("nan", "none")]


@pytest.mark.parametrize("data", [["to", "be"], [("a", "b", "c")], {"dog": 1}, {"dog": b"x"}, 3])
def test_invalid_python_data_is_refused(data):
    with pytest.raises(UserError) as error:
        read_word_list(data, ENGLISH, FRENCH)
    assert error.value.code == "invalid_word_list"
