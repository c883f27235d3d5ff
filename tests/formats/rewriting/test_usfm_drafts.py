"""Drafting USFM books and project directories."""

import re
from pathlib import Path

import pytest
from usfmtc import USX

from fewglot.errors import UserError
from fewglot.formats.selection import read_units

# Text in «» is translated.
TEMPLATE = r"""\id RUT Sample text
\usfm 3.1
\rem Not checked
\h «Ruth»
\toc1 «The book»
\toc3 Rut
\mt1 «Ruth»
\ip «About» \bk «this book»\bk*«.»
\io1 «Outline» \ior ch. 1-2\ior*
\c 1
\s1 «The famine»\f + \fr 1:1 \ft «Or hunger»\f*
\r (Judges 2:16)
\p
\v 1 \va 2\va* «There was» \add «a»\add* «famine.»\f + \fr 1:1 \fq «famine» \ft «Some read»
\fqa «war» \ft «as in» \ref Gen 1:1|GEN 1:1\ref* «and» \+xt Exo 2:2\+xt* «too.»\f*
\v 2-3 \x - \xo 1:2 \xq «man» \xt Luke 3:4\x*«A» \w «man»|lemma="man" strong="H1"\w* «said,»
\q1 \wj «Go to the» \+nd «Lord»\+nd*«,»\wj*
\s2 «Within a verse»
\q2 \qt-s |who="Naomi"\*«and» // «stay.»\qt-e\*\f + \ft Acts 1:2; 3:4\f*
\b
\p \v 4a «One part.» \fig «A field»|src="a.png" size="col" ref="1:4"\fig*
\v 4b «Another» \w «part»|piece\w*«.»
\c 2
\d «A song»
\p
\v 1 «These came:»
\tr \th1 «Tribe» \thr2 «Men»
\tr \tc1 «Judah» \tcr2 74,600
\p «That is all.»
\esb
\ms «Sidebar»
\p «Its text.»
\esbe
"""
BOOK = re.sub("[«»]", "", TEMPLATE)
SOURCE = r"""\id RUT
\h Ruth
\c 1
\s1 First
\p
\v 1 One.
\q1
\v 2 Two,\f + \ft Note\f*
\q2 too.
\s1 Second
\p
\v 3 Three.
\c 2
\p
\v 1 Four.
"""


def list_structure(text):
    document = USX.fromUsfm(text)
    assert not document.errors
    return [(element.tag, element.attrib) for element in document.getroot().iter()]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_identity_translation_reproduces_the_file(fake, line_end, encoding):
    content = BOOK.replace("\n", line_end).encode(encoding)
    assert fake.rewrite("in.usfm", content, str) == content


def test_only_text_is_translated(fake):
    expected = re.sub("«(.*?)»", lambda match: match[1].upper(), TEMPLATE)
    assert fake.rewrite("in.usfm", BOOK) == expected


def test_verse_is_one_line_and_a_cell_is_its_own(fake):
    fake.rewrite("in.usfm", BOOK, use_tags=False)
    expected = ["A man said, Go to the Lord, and stay.", "Some read war as in and too.", "famine"]
    assert {*expected, "Judah", "Tribe", "Within a verse"} <= set(fake.lines)


@pytest.mark.parametrize(
    "output", ["x", "1 a b c d e f g", r"\v 9 a|b \f* c // d ~ \\p" + "\n\\c 7"]
)
def test_any_translation_keeps_the_structure_and_is_read_back(fake, output):
    assert list_structure(fake.rewrite("in.usfm", BOOK, lambda _: output)) == list_structure(BOOK)
    texts = dict(read_units("out.usfm"))
    assert texts["RUT 1:1"] == texts["RUT 1:2-3"] == " ".join(output.split())


def test_caption_of_a_usfm_2_figure_is_translated(fake):
    book = "\\id RUT\n\\c 1\n\\p\n\\v 1 \\fig desc|a.png|col|||field|1:1\\fig*\n"
    assert fake.rewrite("in.usfm", book) == book.replace("field", "FIELD")


def test_legacy_encoding_becomes_utf8(fake):
    book = "\\id RUT\n\\ide CP-1252\n\\c 1\n\\p\n\\v 1 é\n"
    output = fake.rewrite("in.usfm", book.encode("cp1252"), lambda _: "ŋ", encoding="cp1252")
    assert output.decode() == book.replace("CP-1252", "UTF-8").replace("é", "ŋ")


@pytest.mark.parametrize(
    ("existing", "expected"),
    [
        pytest.param(
            r"\c 1;\p;\v 1 Un.;\v 2;\v 3 Trois.;\c 2;\p;\v 1 Quatre.",
            r"\c 1;\p;\v 1 Un.;\q1;\v 2 TWO,\f + \ft NOTE\f*;\q2 TOO.;\v 3 Trois.;"
            r"\c 2;\p;\v 1 Quatre.",
            id="empty verse",
        ),
        pytest.param(
            r"\h;\c 1;\s Titre;\p;\v 1;\q1;\v 2 \f + \ft \f*;\q2;\s;\m;\v 3;\c 2;\p;\v 1",
            r"\h RUTH;\c 1;\s Titre;\p;\v 1 ONE.;\q1;\v 2 TWO,\f + \ft NOTE\f*;\q2 TOO.;\s SECOND;"
            r"\m;\v 3 THREE.;\c 2;\p;\v 1 FOUR.",
            id="template",
        ),
        pytest.param(
            r"\c 1;\p;\v 1 Un.;\v 2 Deux.",
            r"\c 1;\p;\v 1 Un.;\v 2 Deux.;\s1 SECOND;\p;\v 3 THREE.;\c 2;\p;\v 1 FOUR.",
            id="absent end",
        ),
        pytest.param(
            r"\h Rut;\c 2;\p;\v 1 Quatre.",
            r"\h Rut;\c 1;\s1 FIRST;\p;\v 1 ONE.;\q1;\v 2 TWO,\f + \ft NOTE\f*;\q2 TOO.;\s1 SECOND;"
            r"\p;\v 3 THREE.;\c 2;\p;\v 1 Quatre.",
            id="absent chapter",
        ),
        pytest.param(
            r"\c 1;\p;\v 1 Un.;\s Titre;\p;\v 3 Trois.;\c 2;\p;\v 1 \f + \ft Omis\f*",
            r"\c 1;\p;\v 1 Un.;\q1;\v 2 TWO,\f + \ft NOTE\f*;\q2 TOO.;\s Titre;\p;\v 3 Trois.;"
            r"\c 2;\p;\v 1 \f + \ft Omis\f*",
            id="absent verse, and one that is only a note",
        ),
        pytest.param(
            r"\c 1;\p;\v 1-2 Un, deux.;\v 3;\rem Ask;\c 2;\p;\v 1 Quatre.",
            r"\c 1;\p;\v 1-2 Un, deux.;\s1 SECOND;\p;\v 3 THREE.;\rem Ask;\c 2;\p;\v 1 Quatre.",
            id="filled range",
        ),
        pytest.param(
            r"\c 1;\p;\v 1 Un.;\q1;\v 2-3;\c 2;\p;\v 1 Quatre.",
            r"\c 1;\p;\v 1 Un.;\q1;\v 2-3 TWO,\f + \ft NOTE\f*;\q2 TOO.;\s1 SECOND;\p THREE.;"
            r"\c 2;\p;\v 1 Quatre.",
            id="empty range",
        ),
        pytest.param(
            r"\c 1;\p;\v 1 Un.;\v 2 Deux.;\s Titre;\p;\v 4 Ajout.",
            r"\c 1;\p;\v 1 Un.;\v 2 Deux.;\s Titre;\p;\v 3 THREE.;\v 4 Ajout.;\c 2;\p;\v 1 FOUR.",
            id="heading of an absent verse, and a verse that the source lacks",
        ),
    ],
)
def test_existing_book_gets_only_what_it_lacks(fake, existing, expected):
    existing, expected = (f"\\id RUT;{text};".replace(";", "\r\n") for text in (existing, expected))
    assert fake.rewrite("in.usfm", SOURCE, existing=existing) == expected
    assert all(line[:3].upper() in expected for line in fake.lines)
    fake.lines.clear()
    assert fake.rewrite("in.usfm", SOURCE, existing=expected) == expected and not fake.lines


def test_source_range_does_not_fill_half_of_a_translated_one(fake, caplog):
    existing = "\\id RUT\n\\c 1\n\\p\n\\v 1 Un.\n\\v 2\n"
    assert fake.rewrite("in.usfm", "\\id RUT\n\\c 1\n\\v 1-2 Both.", existing=existing) == existing
    assert "RUT 1:2" in caplog.text


@pytest.mark.parametrize("existing", ["\\id JON\n\\c 1\n\\p\n\\v 1\n", "Notes of the team.\n"])
def test_unrelated_output_is_refused(fake, existing):
    with pytest.raises(UserError) as error:
        fake.rewrite("in.usfm", SOURCE, existing=existing)
    assert error.value.path == "out.usfm" and not fake.lines
    assert Path("out.usfm").read_text() == existing


def test_project_is_drafted_under_the_file_names_of_the_output_project(fake):
    for directory in ("EN", "FR"):
        Path(directory).mkdir()
    Path("EN/ruth.usfm").write_text(SOURCE)
    Path("EN/mat.usfm").write_text(SOURCE.replace("RUT", "MAT"))
    naming = '<Naming PrePart="" PostPart="FR.SFM" BookNameForm="41MAT"/>'
    Path("FR/Settings.xml").write_text(f"<ScriptureText>{naming}</ScriptureText>")
    Path("FR/08RUTFR.SFM").write_text("\\id RUT\n\\c 1\n\\p\n\\v 1 Un.\n")
    assert fake("EN", "FR").kept_count == 1
    assert {path.name for path in Path("FR").iterdir()} == {
        "Settings.xml",
        "08RUTFR.SFM",
        "41MATFR.SFM",
    }
    texts = dict(read_units("FR"))
    assert (texts["RUT 1:1"], texts["RUT 2:1"], texts["MAT 1:1"]) == ("Un.", "FOUR.", "ONE.")
    fake("EN", "new")
    assert dict(read_units("new")) == texts | {"RUT 1:1": "ONE."}
    for file, output in ("EN", "EN"), ("EN/mat.usfm", "EN"), ("EN/mat.usfm", "EN/mat.usfm"):
        with pytest.raises(UserError, match="is the input"):
            fake(file, output)


def test_confidence_table_names_the_drafted_passages_and_grows(fake):
    existing = "\\id RUT\n\\c 1\n\\p\n\\v 1 Un.\n\\v 2 Deux.\n\\v 3 Trois.\n"
    fake.rewrite("in.usfm", SOURCE, lambda _: '="x', existing=existing, has_confidence=True)
    header = "reference\tconfidence\tflags\ttranslation\tsource\n"
    row = 'RUT 2:1\t0.250\ttoo_short,repetition\t"\'=""x"\tFour.\n'
    assert fake.result.confidence_file.read_text() == header + row
    fake.rewrite("in.usfm", SOURCE, has_confidence=True)
    report = Path("out.usfm.confidence.tsv").read_text()
    assert report.startswith(header + row) and "RUT 1:2 \\f\t" in report
