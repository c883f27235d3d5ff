"""Drafts of the sample files."""

import os
from pathlib import Path

import pytest

from fewglot.formats.selection import read_units

DATA = Path(os.environ.get("FEWGLOT_DATA", Path(__file__).parents[4] / "shared" / "data"))
SAMPLES = DATA.resolve() / "formats"
pytestmark = pytest.mark.skipif(not SAMPLES.exists(), reason="no formats/ in FEWGLOT_DATA")


def read_texts(file):
    return [text for _, text in read_units(file)]


@pytest.mark.parametrize("name", ["habakkuk-eng", "habakkuk-fra", "esther-cmn", "titus-grc"])
def test_each_verse_holds_its_translation(fake, name):
    def reverse_words(line):
        return " ".join(reversed(line.split()))

    book = SAMPLES / "usfm" / f"{name}.usfm"
    fake(book, "same.usfm", str)
    assert Path("same.usfm").read_bytes() == book.read_bytes()
    fake(book, "out.usfm", reverse_words, use_tags=False)
    assert read_texts("out.usfm") == list(map(reverse_words, read_texts(book)))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("tmx/omegat-en-fr.tmx", "en"),
        ("tmx/trados-utf16.tmx", "en"),
        ("xlsx/chapacuran.xlsx", "Meaning"),
        ("xlsx/enggano.xlsx", "English"),
    ],
)
def test_added_language_holds_the_translations(fake, name, column):
    file, output = f"{SAMPLES / name}#{column}", f"out{Path(name).suffix}"
    fake(file, output, target="quc")
    assert read_texts(f"{output}#{column}") == read_texts(file)
    assert read_texts(f"{output}#quc") == list(map(str.upper, read_texts(file)))
