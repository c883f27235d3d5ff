"""`convert_files`, and the writers."""

import gzip
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from fewglot.errors import UserError
from fewglot.formats.conversion import convert_files
from fewglot.formats.selection import read_aligned_units, read_input_lines, read_word_pairs

VERSES = {
    "en": ['"Come," he said.', "=1+1 & <b>", "<r>They went.</r>", "_x0041_ 007"],
    "xyz": ["ka'i ɛ̀", "-mi lo", "@na", "ŋa 1/2"],
}


def read_pairs(files):
    return [tuple(unit.texts.values()) for unit in read_aligned_units(files)]


@pytest.fixture
def books(tmp_path):
    files = {language: tmp_path / f"{language}.usfm" for language in VERSES}
    for language, verses in VERSES.items():
        body = "".join(
            f"\\v {n} {text}\\f + \\ft x\\f*\n" for n, text in enumerate(verses, start=1)
        )
        files[language].write_text(f"\\id MAT\n\\c 1\n\\p\n{body}", encoding="utf-8")
    return files


@pytest.mark.parametrize("name", ["a.tsv", "a.xlsx", "a.tmx", "a.TMX.gz", "a.xlsx.xz", "a.tsv.bz2"])
def test_every_format_gives_identical_lines_and_pairs(tmp_path, books, name):
    output = tmp_path / "new" / name
    assert convert_files(books, output).unit_count == 4
    expected = list(zip(*VERSES.values(), strict=True))
    assert read_pairs(books) == read_pairs(dict.fromkeys(books, output)) == expected
    assert read_pairs({"en": books["en"], "xyz": output}) == expected
    for language, verses in VERSES.items():
        plain = tmp_path / f"{language}.txt"
        convert_files([f"{language}={output}"], plain)
        for file in (plain, output, books[language]):
            assert list(read_input_lines(file, language=language)) == [f"{v}\n" for v in verses]


TEXTS = st.text("aɛ漢 <&>\"',;=\\|#", max_size=8).map(lambda text: " ".join(f"k{text}".split()))


@settings(max_examples=30)
@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1), st.sampled_from(["tsv", "tmx", "xlsx"]))
@pytest.mark.slow
def test_round_trip(tmp_path_factory, pairs, extension):
    directory = tmp_path_factory.getbasetemp()
    files = {language: directory / f"{language}.txt" for language in ("en", "fr")}
    for index, path in enumerate(files.values()):
        path.write_text("".join(f"{pair[index]}\n" for pair in pairs), encoding="utf-8")
    output = convert_files(files, directory / f"p.{extension}", overwrite=True).output
    assert read_pairs(dict.fromkeys(files, output)) == pairs


def test_tsv_has_a_header_and_ids(tmp_path, books):
    convert_files(books, tmp_path / "a.tmx")
    convert_files(tmp_path / "a.tmx", tmp_path / "a.tsv.gz")
    lines = gzip.decompress((tmp_path / "a.tsv.gz").read_bytes()).decode().split("\n")
    assert lines[:2] == ["id\ten\txyz", 'MAT 1:1\t"Come," he said.\tka\'i ɛ̀']


def test_workbook_has_no_formula(tmp_path, books):
    convert_files(books, tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        sheet = etree.fromstring(archive.read("xl/worksheets/sheet1.xml"))
    assert {cell.get("t") for cell in sheet.iter("{*}c")} == {"inlineStr"}
    assert not list(sheet.iter("{*}f"))


def test_text_files_from_one_table_stay_aligned(tmp_path):
    (tmp_path / "a.csv").write_text("en,fr\na,\nb,B\n")
    convert_files({"fr": tmp_path / "a.csv"}, tmp_path / "fr.txt")
    assert (tmp_path / "fr.txt").read_text() == "\nB\n"


def test_files_of_one_language_are_concatenated(tmp_path, books):
    other_book = tmp_path / "a=b.usfm"
    other_book.write_text("\\id MRK\n\\c 1\n\\v 1 More.")
    for inputs in ([books["en"], str(other_book)], [f"en={books['en']}", f"en={other_book}"]):
        convert_files(inputs, tmp_path / "a.txt", overwrite=True)
        assert (tmp_path / "a.txt").read_text().splitlines() == [*VERSES["en"], "More."]
    with pytest.raises(UserError, match="both hold MAT 1:1"):
        convert_files(list(books.values()), tmp_path / "a.tsv")


def test_lift_from_a_word_list(tmp_path):
    table = tmp_path / "a.csv"
    table.write_text(
        "en,xyz,pos,notes\ndog,ka,n,sure\nhound; R&D,ka,n,\ngo home,mi lo,v,\ncat,,n,\n"
    )
    result = convert_files({"xyz": table, "en": table}, tmp_path / "a.lift")
    assert result.unit_count == 2
    root = etree.parse(result.output).getroot()
    assert (root.tag, root.get("version")) == ("lift", "0.13")
    assert root.xpath("entry/lexical-unit/form[@lang='xyz']/text/text()") == ["ka", "mi lo"]
    assert root.xpath("entry/sense/grammatical-info/@value") == ["n", "n", "n", "v"]
    assert len(set(root.xpath("//@id"))) == 6
    assert read_word_pairs(result.output, "xyz", "en") == read_word_pairs(table, "xyz", "en")


@settings(max_examples=20)
@given(st.dictionaries(*[st.text("aɛ漢&'", max_size=5).map("ka{}".format)] * 2, min_size=1))
def test_lift_round_trip(tmp_path_factory, glosses):
    path = tmp_path_factory.getbasetemp() / "p.txt"
    path.write_text("".join(f"{a} {b}\n" for a, b in glosses.items()), encoding="utf-8")
    output = convert_files({"xyz": path, "en": path}, path.with_suffix(".lift"), overwrite=True)
    assert read_word_pairs(output.output, "xyz", "en") == list(glosses.items())


def test_refusals_leave_existing_files_unchanged(tmp_path, books):
    output = tmp_path / "a.tsv"
    output.write_text("old")
    (tmp_path / "a.txt").write_text("a\nb\n")
    (tmp_path / "b.txt").write_text("a\n")
    for inputs, path, overwrite, message in [
        (books, output, False, "exists"),
        ([output], output, True, "is the input"),
        (books, tmp_path / "a.docx", True, r"\.txt, \.tsv, \.xlsx, \.tmx, \.lift"),
        (books, tmp_path / "c.txt", True, "holds one language"),
        (books, tmp_path / "a.lift", True, "running text"),
        ({"x": tmp_path / "a.txt", "y": tmp_path / "b.txt"}, output, True, "same number of lines"),
    ]:
        before = sorted(tmp_path.iterdir())
        with pytest.raises(UserError, match=message):
            convert_files(inputs, path, overwrite=overwrite)
        assert (sorted(tmp_path.iterdir()), output.read_text()) == (before, "old")
