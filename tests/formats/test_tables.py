"""Delimited tables and workbooks."""

import csv
import zipfile

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from fewglot.errors import UserError
from fewglot.formats import xlsx
from fewglot.formats.selection import (
    is_free_form_word_list,
    read_aligned_units,
    read_units,
    read_word_pairs,
)

EXPECTED = [("dog", "chien"), ("big house", "grande maison"), ("summer", "été")]
BODY = "dog,chien\nbig house,grande maison\nsummer,été\n"


def read_pairs(path, source="en", target="fr"):
    return [tuple(u.texts.values()) for u in read_aligned_units({source: path, target: path})]


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 1, 1, row)
    return path


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.csv", "en,fr\n" + BODY, "utf-8-sig"),
        ("a.csv", BODY, "utf-8"),
        ("a.csv", "English,French\n" + BODY, "utf-8"),
        ("a.csv", "source,target\n" + BODY, "utf-8"),
        ("a.csv", "sep=;\n" + ("EN,FR\n" + BODY).replace(",", ";"), "utf-8"),
        ("a.csv", "My words, 2024\nBy:,me\n\nen,fr\n,\n" + BODY + ",\n", "utf-8"),
        ("a.csv", ("A list,\nText (en),Text (fr)\n" + BODY).replace(",", ";"), "utf-8"),
        ("a.txt", ("en,fr\n" + BODY).replace(",", "\t").replace("\n", "\r\n"), "utf-8"),
        ("a.tsv", '"en"\t"fr"\n' + "".join(f'"{a}"\t"{b}"\n' for a, b in EXPECTED), "utf-8"),
    ],
)
def test_layouts_give_the_same_pairs(tmp_path, name, content, encoding):
    (tmp_path / name).write_text(content, encoding=encoding)
    assert read_pairs(tmp_path / name) == EXPECTED


def test_utf16_table(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text(("en,fr\n" + BODY).replace(",", "\t"), encoding="utf-16")
    assert [text for _, text in read_units(path, language="fr")] == [b for _, b in EXPECTED]


def test_quotes_in_unquoted_tsv_are_text(tmp_path):
    rows = [('"Come here', "Viens"), ("and sit", 'assis"'), ('"Go."', '"Va", dit-il.')]
    (tmp_path / "a.tsv").write_text("en\tfr\n" + "".join(f"{a}\t{b}\n" for a, b in rows))
    assert read_pairs(tmp_path / "a.tsv") == rows


CELLS = st.text("aé ,;\"'=|\n", max_size=8).map(lambda text: f"ka{text}mi")


@settings(max_examples=60)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_csv_round_trip(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "p.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("en", "fr"), *rows])
    assert read_pairs(path) == [tuple(" ".join(cell.split()) for cell in row) for row in rows]


def test_malformed_csv_is_reported_with_its_line(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("en,fr\n" + BODY + "yes, sir,oui\n")
    with pytest.raises(UserError, match=r"a\.csv:5: the row has more cells"):
        read_pairs(path)
    path.write_text("en,fr\n" + BODY + 'cat,"chat\n')
    with pytest.raises(UserError, match=r"a\.csv:5: invalid CSV"):
        read_pairs(path)


def test_one_column_keeps_its_first_row_and_its_empty_lines(tmp_path):
    (tmp_path / "a.csv").write_text("Hello there\n\nWell, good morning\nGood night\nBye\n")
    texts = [text for _, text in read_units(tmp_path / "a.csv", language="en")]
    assert texts == ["Hello there", "", "Well, good morning", "Good night", "Bye"]
    with pytest.raises(UserError, match="Give each language its own file"):
        read_pairs(tmp_path / "a.csv")


@pytest.mark.parametrize("header", [["id", "word", "pos", "gloss", "checked", "Notes"], None])
def test_annotation_columns_are_never_translations(tmp_path, header):
    rows = [[1, "ka", "n", "dog; hound", "x", ""], [2, "mi lo", "v", "to eat (food)", "ok", ""]]
    if header:
        rows = [header, *rows, [3, "?", "n", "cat", "", "ask again"]]
    path = write_workbook(tmp_path / "a.xlsx", words=rows)

    def score_language(language, texts):
        return float(("ka" in texts) == (language == "xyz"))

    assert read_word_pairs(path, "xyz", "en", score_language=score_language) == [
        ("ka", "dog"),
        ("ka", "hound"),
        ("mi lo", "to eat"),
    ]


def test_language_code_that_is_also_a_label(tmp_path):
    path = tmp_path / "a.tsv"
    path.write_text("id\ten\tid\n1\tdog\tanjing\n2\tcat\tkucing\n")
    assert read_pairs(path, "en", "id") == [("dog", "anjing"), ("cat", "kucing")]


def test_ambiguous_columns_are_listed(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("form,English,Dutch\nka,dog,hond\n")
    with pytest.raises(UserError, match=r"Choices: form .*; English .*; Dutch"):
        read_pairs(path, "xyz", "nl")
    assert read_word_pairs(f"{path}#form", "english", "xyz") == [("dog", "ka")]
    assert is_free_form_word_list(path, ["xyz", "nl"])
    assert not is_free_form_word_list(path, ["english", "dutch"])


def test_sheets(tmp_path):
    path = write_workbook(
        tmp_path / "a.xlsx",
        About=[["Sources", "Year"], *([f"book {year}", year] for year in range(9))],
        Mark=[["My list"], ["en", "fr"], *EXPECTED[:2]],
        Luke=[["en", "fr"], EXPECTED[2], [7, True]],
    )
    assert read_pairs(path) == [*EXPECTED, ("7", "true")]
    assert list(read_units(f"{path}#Luke!fr")) == [("3", "été"), ("4", "true")]


def test_workbook_with_a_distant_cell_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "en")
        sheet.write("XFD1048576", "x")
    with pytest.raises(UserError, match="17,179,869,184 cells"):
        read_units(tmp_path / "a.xlsx")


def test_workbook_that_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_UNPACKED_BYTES", 1_000_000)
    path = write_workbook(tmp_path / "a.xlsx", words=[["a" * 30_000]] * 40)  # one shared string
    with pytest.raises(UserError, match="over the limit"):
        read_units(path)
    path = write_workbook(tmp_path / "b.xlsx", words=EXPECTED)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", " " * 2_000_000)
    with pytest.raises(UserError, match="over the limit"):
        read_units(path)
