"""USFM books, Paratext projects, and pairing by verse reference."""

import gzip

import pytest
import usfmtc
from hypothesis import given, settings
from hypothesis import strategies as st

from fewglot.errors import UserError
from fewglot.formats.selection import read_aligned_units, read_units


def write_book(path, body, book="MAT", encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"\\id {book} draft\n\\h Title\n\\mt1 Title\n{body}\n", encoding=encoding)
    return path


def write_settings(directory, extra=""):
    directory.mkdir(exist_ok=True)
    (directory / "Settings.xml").write_text(f"<ScriptureText>{extra}</ScriptureText>")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (r"a\f + \fr 1:1 \ft note \+it x\+it*\f* b", "a b"),
        (r"a\x - \xo 1:1 \xt Gen 1:1\x*, b \rq Isa 1\rq*", "a, b"),
        ("a \\f + \\ft never closed\n\\q2 b", "a b"),
        (r'\w a|lemma="x"\w* \w b|y\w*. \wj \+w c|z\+w* d\wj*', "a b. c d"),
        (r'\w \+nd a\+nd*|strong="H1"\w*', "a"),
        (r'\zaln-s |x-strong="G1"\*\w a|x-n="1"\w*\zaln-e\* \qt-s |Jesus\*b\qt-e\*\ts\*', "a b"),
        ('\\k-s | x-tw="rc://*/a"\n\\w a|lemma="x"\\w*\n\\k-e\\*', "a"),
        (r"\wj राम आया |\wj* फिर |", "राम आया | फिर |"),
        ("a\n\\s1 Heading\ncontinued\n\\r (Luke 1)\n\\p b", "a b"),
        ("a\n\\q1 b \\qs Selah\\qs*\n\\b\n\\qa ALEPH\n\\d Title\n\\sp Job\n\\q2 c", "a b Selah c"),
        (r'a \fig Caption|src="a.jpg" size="col"\fig* b', "a b"),
        (r"\va 2\va* \vp 1b\vp* a", "a"),
        ("a\n\\tr \\tc1 b\\tcr2 c\n\\tr \\tc1-2 d\n\\li1 e", "a b c d e"),
        ("a\n\\esb \\ms Side\n\\p sidebar\n\\esbe\n\\p b", "a b"),
        ("a\n\\rem a comment\nb", "a b"),
        (r"a \1 b \é c", r"a \1 b \é c"),
        (r"10~000 a//b", "10 000 a b"),
        (r"\pn 亚\pn*王\add 在\add*\rb 漢|kan\rb*", "亚王在漢"),
        ("a\n\\s5\n\\p b \\zcustom c\\zcustom*", "a b c"),
    ],
)
def test_only_verse_text_is_read(tmp_path, markup, expected):
    book = write_book(tmp_path / "a.usfm", f"\\ip Intro\n\\c 1\n\\p\n\\v 1 {markup}\n\\v 2 end")
    assert list(read_units(book)) == [("MAT 1:1", expected), ("MAT 1:2", "end")]


def test_verse_numbers(tmp_path):
    body = "\\c 2\n\\d \\v 1 a\n\\p \\v 2a b \\v 2b c \\v 3\u200f-4 d \\v 5 \\v6,7 e \\v 8 9 f"
    assert dict(read_units(write_book(tmp_path / "a.txt", body))) == {
        "MAT 2:1": "a",
        "MAT 2:2": "b c",
        "MAT 2:3-4": "d",
        "MAT 2:6-7": "e",
        "MAT 2:8": "9 f",
    }


def test_missing_verse_number_is_reported_with_its_line(tmp_path):
    book = write_book(tmp_path / "a.usfm", "\\c 1\n\\v 1 a\n\\v b")
    with pytest.raises(UserError, match=r"a\.usfm:6: \\v must be followed by a verse number"):
        read_units(book)


WORDS = st.text("abɛŋ'éʼ.,漢", min_size=1, max_size=6)
WRAPPERS = [
    "{}",
    '\\w {}|lemma="x"\\w*',
    "\\add {}\\add*",
    "{}\\f + \\fr 1:1 \\ft note\\f*",
    "{}\\x - \\xt ref\\x*",
    "\n\\q2 {}",
    "\n\\s1 heading\n\\p {}",
]
VERSES = st.lists(st.tuples(WORDS, st.sampled_from(WRAPPERS)), min_size=1, max_size=6)


@settings(max_examples=40)
@given(st.lists(VERSES, min_size=1, max_size=5))
def test_markup_never_changes_the_words(tmp_path_factory, verses):
    lines = (
        f"\\v {number} " + " ".join(wrapper.format(word) for word, wrapper in verse)
        for number, verse in enumerate(verses, start=1)
    )
    book = write_book(tmp_path_factory.getbasetemp() / "p.SFM", "\\c 1\n\\p\n" + "\n".join(lines))
    units = list(read_units(book))
    assert [text for _, text in units] == [" ".join(w for w, _ in verse) for verse in verses]
    tree = usfmtc.USX.fromUsfm(book.read_text(encoding="utf-8")).getroot()
    numbers = [verse.get("number") for verse in tree.iter("verse") if verse.get("number")]
    assert [reference for reference, _ in units] == [f"MAT 1:{number}" for number in numbers]


def test_project_is_read_in_canonical_order_with_its_settings(tmp_path):
    write_settings(
        tmp_path,
        "<Encoding>1252</Encoding><LanguageIsoCode>fr:::</LanguageIsoCode>"
        '<Naming PrePart="" PostPart="X.ptu" BookNameForm="MAT"/>',
    )
    for book in ("ACT", "MAT", "GEN", "XXA"):
        write_book(tmp_path / f"{book}X.PTU", f"\\c 1\n\\v 1 é {book}", book, "cp1252")
    write_book(tmp_path / "MATX.BAK", "\\c 1\n\\v 1 old")
    write_book(tmp_path / "other.SFM", "\\c 1\n\\v 1 other", "MRK")
    assert [text for _, text in read_units(tmp_path, language="any")] == ["é GEN", "é MAT", "é ACT"]


def test_encoding_of_a_directory_overrides_its_settings(tmp_path):
    write_settings(tmp_path, "<Encoding>65001</Encoding>")
    book = write_book(tmp_path / "a.SFM", "\\v 1 é")
    assert list(read_units(tmp_path, "cp1252")) == [("MAT 1:1", "é")]
    write_book(book, "\\v 1 é", encoding="cp1252")
    assert list(read_units(tmp_path, {str(tmp_path): "cp1252"})) == [("MAT 1:1", "é")]


def test_directory_without_settings(tmp_path):
    with pytest.raises(UserError, match="without USFM books"):
        read_units(tmp_path)
    (tmp_path / "a.usfm.gz").write_bytes(gzip.compress(b"\\id REV\n\\c 1\n\\v 1 last"))
    write_book(tmp_path / "b.usfm", "\\v 1 first", "JUD", "utf-8-sig")
    (tmp_path / "readme.txt").write_text("Not a book.")
    assert list(read_units(tmp_path)) == [("JUD 1:1", "first"), ("REV 1:1", "last")]
    write_book(tmp_path / "c.usfm", "\\v 1 again", "JUD")
    with pytest.raises(UserError, match="both hold the book JUD"):
        read_units(tmp_path)


def test_ranges_are_merged_on_both_sides_and_skipped_verses_are_counted(tmp_path, caplog):
    source = write_book(tmp_path / "a.usfm", r"\c 1 \v 1-2 A \v 3 B \v 4 C \v 5 D \v 7 E \v 7 F")
    target = write_book(tmp_path / "b.usfm", r"\c 1 \v 1 a \v 2-3 b \v 5 d \v 6 x \v 7 e")
    units = read_aligned_units({"x": source, "y": target})
    assert [(unit.id, *unit.texts.values()) for unit in units] == [
        ("MAT 1:1-3", "A B", "a b"),
        ("MAT 1:5", "D", "d"),
    ]
    assert units.skipped == {
        "on one side only": 2,
        "with a duplicate reference": 2,
    }
    assert "skipped 2 verses on one side only, first at MAT 1:4" in caplog.text


@settings(max_examples=40)
@given(st.lists(st.sets(st.integers(2, 12)), min_size=2, max_size=2))
def test_any_verse_ranges_give_equal_sides(tmp_path_factory, boundaries):
    files = {}
    for language, starts in zip("xy", boundaries, strict=True):
        starts = [1, *sorted(starts)]
        ranges = map(range, starts, [*starts[1:], 13], strict=True)
        body = "".join(f"\\v {r[0]}-{r[-1]} {' '.join(map(str, r))}\n" for r in ranges)
        files[language] = write_book(tmp_path_factory.getbasetemp() / f"{language}.usfm", body)
    units = list(read_aligned_units(files))
    assert len(units) == len(boundaries[0] & boundaries[1]) + 1
    assert all(unit.texts["x"] == unit.texts["y"] for unit in units)
    assert " ".join(unit.texts["x"] for unit in units) == "1 2 3 4 5 6 7 8 9 10 11 12"


def test_chapters_that_versifications_number_differently_are_not_paired(tmp_path):
    write_settings(tmp_path / "a", "<Versification>4</Versification>")
    write_settings(tmp_path / "b", "<Versification>1</Versification>")
    write_book(tmp_path / "a/1.SFM", r"\c 2 \v 1 A \c 3 \v 1 B", "PSA")
    write_book(tmp_path / "b/1.SFM", r"\c 2 \v 1 a \c 3 \v 1 title \v 2 b", "PSA")
    units = read_aligned_units({"x": tmp_path / "a", "y": tmp_path / "b"})
    assert [unit.id for unit in units] == ["PSA 2:1"]
    assert units.skipped.total() == 2


def test_scripture_is_never_paired_by_line(tmp_path):
    book = write_book(tmp_path / "a.usfm", r"\c 1 \v 1 A \v 2 B")
    (tmp_path / "b.txt").write_text("a\nb\n")
    with pytest.raises(UserError, match="paired by verse reference"):
        read_aligned_units({"x": book, "y": tmp_path / "b.txt"})
    (tmp_path / "b.tsv").write_text("id\ty\nMAT 1:2\tsecond verse\nMAT 1:1\tfirst verse\n")
    units = read_aligned_units({"x": book, "y": tmp_path / "b.tsv"})
    assert [unit.texts["y"] for unit in units] == ["first verse", "second verse"]
