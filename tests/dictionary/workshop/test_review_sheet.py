"""Review sheets are read as reviewers save them, also where they are given as word lists."""

import csv
import zipfile
from html import escape

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from fewglot import UserError
from fewglot.data.documents import Example, MarkedText
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.decisions import Decision
from fewglot.dictionary.workshop.review import read_review_sheet
from fewglot.formats.review_workbook import SheetRow, write_review_workbook
from fewglot.formats.word_lists import LanguageColumn, read_word_list

PAIRS = [("dog", "avu"), ("dog", "dadi"), ("cat", "to"), ("house", "xɔ"), ("high priest", "nunɔla")]
PAIRS += [("1/2", "afã"), ("true", "nyateƒe")]
EXAMPLE = Example("MAT 1:1", MarkedText('=A "dog", <r>', 4, 7), MarkedText("Avu la", 0, 3))
REVIEW = 4
SUFFIXES = [".xlsx", ".ods", ".csv", ".tsv"]


def make_decision(source, target, action, *corrections):
    return Decision("en", "ewe", source, target, action, corrections)


@pytest.fixture
def rows(tmp_path):
    """The cells of an exported sheet, header first."""
    sheet_rows = [SheetRow(*pair, 0.5, 3, example=EXAMPLE) for pair in PAIRS]
    write_review_workbook(tmp_path / "exported.xlsx", "en", "ewe", sheet_rows)
    with CalamineWorkbook.from_path(tmp_path / "exported.xlsx") as workbook:
        return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()


def write_ods(path, rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(
        f"<table:table-row>{''.join(cell.format(escape(str(v))) for v in row)}</table:table-row>"
        for row in rows
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="review">{body}</table:table>')


@pytest.fixture
def save_sheet(tmp_path):
    def save_rows(rows, suffix=".xlsx", encoding="utf-8-sig"):
        path = tmp_path / f"reviewed{suffix}"
        if suffix == ".ods":
            write_ods(path, rows)
        elif suffix == ".xlsx":
            with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as workbook:
                sheet = workbook.add_worksheet()
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        else:
            with path.open("w", encoding=encoding, errors="replace", newline="") as file:
                csv.writer(file, delimiter=";" if suffix == ".csv" else "\t").writerows(rows)
        return path

    return save_rows


@pytest.fixture
def read_decisions(save_sheet):
    return lambda *arguments: set(read_review_sheet(save_sheet(*arguments), ["ewe", "fr", "en"]))


def test_exported_cells_stay_text(rows):
    assert rows[1][:8] == ["dog", "avu", 0.5, 3, "", '=A "[dog]", <r>', "[Avu] la", "MAT 1:1"]
    assert [tuple(row[:2]) for row in rows[1:]] == PAIRS


def test_unreviewed_sheet_has_no_decisions(rows, tmp_path):
    assert read_review_sheet(tmp_path / "exported.xlsx", ["en", "ewe"]) == []


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("is_rearranged", [False, True])
def test_decisions_survive_saving(rows, read_decisions, suffix, is_rearranged):
    rows[1][REVIEW], rows[2][REVIEW], rows[3][REVIEW] = "Accept ", "REJECT.", "dadi; dzidzi"
    rows[4][1] = "aƒe"
    rows[6][0], rows[7][0] = "02-Jan", "TRUE"  # converted by a spreadsheet program
    rows.append(["water", "tsi", *[""] * (len(rows[0]) - 2)])
    if is_rearranged:
        rows = [
            [*map(str.upper, rows[0]), "notes"],
            *([*row, "ask Ama"] for row in reversed(rows[1:])),
        ]
        rows = [["Ewe words"], [], *(row[::-1] for row in rows)]
    assert read_decisions(rows, suffix) == {
        make_decision("dog", "avu", "accept"),
        make_decision("dog", "dadi", "reject"),
        make_decision("cat", "to", "correct", "dadi", "dzidzi"),
        make_decision("house", "xɔ", "correct", "aƒe"),
        make_decision("water", "tsi", "accept"),
    }


@pytest.mark.parametrize(
    ("mark", "action"),
    [("y", "accept"), ("OK", "accept"), ("✔️", "accept"), (True, "accept"), ("No", "reject")],
)
def test_short_marks(rows, read_decisions, mark, action):
    rows[1][REVIEW], rows[2][REVIEW] = mark, "not sure?"
    assert read_decisions(rows) == {make_decision("dog", "avu", action)}


@pytest.mark.parametrize("mark", ["x", "acept", "rejcet", "reject: dadi", "wrong tone", "7"])
def test_ambiguous_mark_names_its_row(rows, read_decisions, mark):
    rows[3][REVIEW] = mark
    with pytest.raises(UserError, match=rf"row 4 \(cat = to\): '{mark}'") as error:
        read_decisions(rows)
    assert (error.value.code, error.value.line) == ("ambiguous_review", 4)


def test_mark_that_is_also_a_translation_is_ambiguous(read_decisions):
    rows = [["en", "fr", "review"], ["there", "y", ""], ["here", "là", "y"]]
    with pytest.raises(UserError, match="also a word"):
        read_decisions(rows)


def test_rejection_that_is_also_a_translation_warns(read_decisions, caplog):
    rows = [["fr", "en", "review"], ["non", "no", ""], ["aucun", "any", "no"]]
    assert read_decisions(rows) == {Decision("fr", "en", "aucun", "any", "reject")}
    assert "'no' is read as reject" in caplog.text


def test_mark_in_another_language_is_no_correction(read_decisions):
    rows = [["en", "fr", "review"], *([f"w{x}", f"m{x}", "oui"] for x in "abcdefgh")]
    with pytest.raises(UserError, match="beside 8 different words"):
        read_decisions(rows)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("dadi (pet), ame/nu", ("dadi", "ame", "nu")), ("/hôas; |gam", ("/hôas", "|gam"))],
)
def test_several_corrections(rows, read_decisions, cell, expected):
    rows[3][REVIEW] = cell
    assert read_decisions(rows) == {make_decision("cat", "to", "correct", *expected)}


def test_conflict_names_both_rows(rows, read_decisions):
    rows[1][REVIEW], rows[2][REVIEW] = "dadi", "reject"
    with pytest.raises(UserError, match=r"row 2 .* rejected in row 3"):
        read_decisions(rows)


def test_rejected_edit_is_ambiguous(rows, read_decisions):
    rows[3][1], rows[3][REVIEW] = "dadi", "reject"
    with pytest.raises(UserError, match="changed from 'to'"):
        read_decisions(rows)


def test_copied_row_adds_a_translation(rows, read_decisions):
    rows.append(["house", "aƒe", *rows[4][2:]])
    assert read_decisions(rows) == {make_decision("house", "aƒe", "accept")}


def test_sorting_without_the_hidden_column_edits_nothing(rows, read_decisions):
    rows[1][:-1], rows[2][:-1] = rows[2][:-1], rows[1][:-1]
    assert read_decisions(rows) == set()


def test_renamed_review_column(rows, read_decisions):
    rows[0][REVIEW], rows[1][REVIEW] = "Ama", "reject"
    assert read_decisions(rows) == {make_decision("dog", "avu", "reject")}


def test_letters_lost_in_saving_are_reported(rows, save_sheet):
    rows[4][REVIEW] = "accept"
    with pytest.raises(UserError, match="CSV UTF-8"):
        read_review_sheet(save_sheet(rows, ".csv", "cp1252"), ["en", "ewe"], "cp1252")


def test_sheet_of_other_languages(rows, save_sheet):
    with pytest.raises(UserError, match="two of the languages en, fr"):
        read_review_sheet(save_sheet(rows), ["en", "fr"])


def read_as_word_list(path, names=("ewe", "en")):
    english, ewe = (Vocabulary(list(words), [1] * len(words)) for words in zip(*PAIRS, strict=True))
    return read_word_list(path, LanguageColumn(names[0], ewe), LanguageColumn(names[1], english))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("names", [("ewe", "en"), ("ee", "english")])
def test_word_list_has_only_accepted_pairs(rows, save_sheet, suffix, names):
    rows[1][REVIEW], rows[2][REVIEW], rows[3][REVIEW] = "accept", "reject", "dadi"
    assert read_as_word_list(save_sheet(rows, suffix), names) == [("avu", "dog"), ("dadi", "cat")]


def test_word_list_with_only_rejections_keeps_the_rest(rows, save_sheet):
    rows[2][REVIEW] = "reject"
    expected = [pair[::-1] for pair in PAIRS if pair != ("dog", "dadi")]
    assert read_as_word_list(save_sheet(rows)) == expected


@pytest.mark.parametrize("suffix", [".xlsx", ".tsv"])
@pytest.mark.parametrize(
    ("label", "mark", "is_skipped"),
    [("status", "Rejected", True), (None, "wrong", True), ("ok", "n", True), ("pos", "n", False)],
)
def test_rejections_in_other_word_lists(save_sheet, suffix, label, mark, is_skipped):
    rows = [["en", "ewe", "score", label]] if label else []
    rows += [[*pair, 0.5, mark if pair[1] == "dadi" else ""] for pair in PAIRS[:5]]
    pairs = read_as_word_list(save_sheet(rows, suffix))
    assert pairs == [(b, a) for a, b in PAIRS[:5] if b != "dadi" or not is_skipped]
