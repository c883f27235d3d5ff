"""Which output files are written, converted to or refused."""

import gzip
from pathlib import Path

import pytest

from fewglot.errors import UserError

FILES = {
    "a.txt": "one\n\ntwo\n",
    "a.csv": "en,fr\none,\ntwo,deux\n",
    "a.usfm": "\\id RUT\n\\c 1\n\\s Title\n\\p\n\\v 1 one\n",
    "a.db": "\\_sh v3.0\n\\ref 1\n\\tx one\n\\ft un\n",
}


@pytest.fixture(autouse=True)
def write_inputs(fake):
    for name, content in FILES.items():
        Path(name).write_text(content)


def read_directory():
    return {path.name: path.read_text() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("file", "expected"),
    [("a.txt", "ONE\n\nTWO\n"), ("a.usfm", "ONE\n"), ("a.db", "ONE\n"), ("a.csv#fr", "\nDEUX\n")],
)
def test_txt_output_has_a_line_for_each_unit(fake, file, expected):
    fake(file, "new/out.txt.gz")
    assert gzip.decompress(Path("new/out.txt.gz").read_bytes()).decode() == expected


def test_book_keeps_its_name_in_an_output_directory(fake):
    fake("a.usfm", "new/")
    assert Path("new/a.usfm").read_text().endswith("\\v 1 ONE\n")


def test_plain_text_with_confidence_has_three_columns(fake):
    fake("a.txt", "out.tsv", "={}".format, has_confidence=True)
    assert Path("out.tsv").read_text().startswith("'=one\t0.250\ttoo_short,repetition\n")


@pytest.mark.parametrize(
    ("file", "output", "code"),
    [
        ("a.txt", "a.txt", "output_exists"),
        ("a.usfm", "a.txt", "output_exists"),
        ("a.usfm", "a.usfm", "output_exists"),
        ("a.txt", "out.xlsx", "output_format_mismatch"),
        ("a.csv", "out.tsv", "output_format_mismatch"),
        ("a.usfm", "out.usx", "output_format_mismatch"),
        ("a.db", "out.db", "unsupported_format"),
        ("a.csv", ".", "output_not_a_file"),
        ("a.csv", "new/", "output_not_a_file"),
        ("a.csv", "a.txt/out.csv", "output_not_writable"),
        ("absent.csv", "out.csv", "file_not_found"),
    ],
)
def test_refusal_precedes_translation(fake, file, output, code):
    with pytest.raises(UserError) as error:
        fake(file, output)
    assert error.value.code == code and not fake.lines and read_directory() == FILES


def test_table_is_filled_in_place_through_a_link_with_its_mode(fake):
    Path("link.csv").symlink_to("a.csv")
    Path("a.csv").chmod(0o640)
    fake("a.csv", "link.csv")
    assert Path("a.csv").read_text() == "en,fr\none,ONE\ntwo,deux\n"
    assert Path("link.csv").is_symlink() and Path("a.csv").stat().st_mode & 0o777 == 0o640


def test_interruption_changes_no_file(fake):
    def interrupt(line):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fake("a.csv", "a.csv", interrupt)
    assert read_directory() == FILES


def test_output_saved_during_the_translation_is_not_replaced(fake):
    with pytest.raises(UserError) as error:
        fake("a.csv", "a.csv", lambda _: str(Path("a.csv").write_text("en,fr\none,un\n")))
    assert error.value.code == "output_changed"
    assert read_directory() == FILES | {"a.csv": "en,fr\none,un\n"}
