"""Which files are plain text, which are structured, and which are refused."""

import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys
import zipfile

import pytest

from fewglot.errors import UserError
from fewglot.formats.selection import read_aligned_units, read_input_lines, read_units

TMX = '<tmx><body><tu><tuv xml:lang="en"><seg>é {}</seg></tuv></tu></body></tmx>'
USFM = "\\id MAT\n\\c 1\n\\p\n\\v 1 é text\n"
CONLLU = "# text = a\n1\ta\ta\tX\t_\t_\t0\troot\t_\t_\n"


def create_zip(member):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(member, "text")
    return content.getvalue()


@pytest.mark.parametrize(
    "first_line",
    [
        "<b>Hello</b> there",
        "<b><i>Hello</i></b>",
        "<s> a sentence </s>",
        "<unk> said so",
        "<2fr> <name> Hello",
        "<<Come>>, he said.",
        "<laughs>",
        "{name} has {count} items",
        "[1] A footnote",
        '["Yes", he said]',
        "\\n is a line feed",
        "\\id is a marker",
        "ID3 tags and RIFF files",
        "PK is a name",
        "% of people",
        "a\tb",
        "1",
    ],
)
def test_prose_is_plain_text(tmp_path, first_line):
    lines = [f"{first_line}\n", "The second line.\n", "\n", "The \\v 1 marker, and <tmx>.\n"]
    (tmp_path / "a.txt").write_text("".join(lines))
    assert list(read_input_lines(tmp_path / "a.txt", language="en")) == lines


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (create_zip("word/document.xml"), "Word document"),
        (create_zip("a.txt"), "ZIP archive"),
        (b"%PDF-1.7\n", "PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", r"\.xls"),
        (b"<!doctype html>\n<p>a</p>", "HTML"),
        (b"<html><body>a</body></html>", "HTML"),
        (b'{"text": "a"}\n{"text": "b"}\n', "JSON"),
        (b'[\n  {\n    "en": "a"}]', "JSON"),
        ('File type = "ooTextFile"\n'.encode("utf-16"), "TextGrid"),
        (b'<?xml version="1.0"?>\n<corpus>a</corpus>', r"XML of an unknown kind \(<corpus>"),
        (b"<corpus>\n<s>a</s>\n</corpus>", "XML"),
        (b"{\\rtf1 a}", "RTF"),
        (b"1\n00:00:01,000 --> 00:00:02,000\na\n", "subtitle"),
        (gzip.compress(b"a"), "gzip"),
        (CONLLU.encode(), "CoNLL-U"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(tmp_path, content, kind):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(UserError, match=f"a.txt: this is .*{kind}"):
        read_input_lines(tmp_path / "a.txt")


def test_vectors_are_not_a_table(tmp_path):
    lines = [word + "\t-0.25" * 8 + "\n" for word in ("dog", "cat")]
    (tmp_path / "a.tsv").write_text("".join(lines))
    assert list(read_input_lines(tmp_path / "a.tsv", language="en")) == lines


def test_conllu_is_passed_to_the_parser(tmp_path):
    (tmp_path / "a.tsv").write_text(CONLLU)
    assert "".join(read_input_lines(tmp_path / "a.tsv", accept_conllu=True)) == CONLLU


@pytest.mark.parametrize(("extension", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
@pytest.mark.parametrize("content", [TMX.format("text"), USFM, "\\ref 1\n\\tx é text\n"])
def test_content_is_recognised_under_compression(tmp_path, extension, module, content):
    path = tmp_path / f"a.txt.{extension}"
    path.write_bytes(module.compress(content.encode()))
    assert list(read_input_lines(path)) == ["é text\n"]
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(UserError, match="cannot be read"):
        read_input_lines(path)


@pytest.mark.parametrize(
    "name", ["a.tmx", "a.eaf", "a.lift", "a.flextext", "a.xlsx", "a.sfm", "a.usfm"]
)
def test_wrong_content_for_the_extension_is_a_user_error(tmp_path, name):
    (tmp_path / name).write_text("Only a sentence.\n")
    with pytest.raises(UserError, match=name):
        read_input_lines(tmp_path / name)


def test_entities(tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("secret")
    path = tmp_path / "a.tmx"
    nested = "".join(f'<!ENTITY e{i} "{f"&e{i + 1};" * 10}">' for i in range(10))
    for declarations in (f'<!ENTITY e0 SYSTEM "{secret.as_uri()}">', nested + '<!ENTITY e10 "a">'):
        path.write_text(f"<!DOCTYPE tmx [{declarations}]>{TMX.format('&e0;')}", encoding="utf-8")
        with pytest.raises(UserError, match="entity"):
            read_input_lines(path)
    (tmp_path / "a.dtd").write_text('<!ENTITY e0 "secret">')
    doctype = f'<!DOCTYPE tmx SYSTEM "{(tmp_path / "a.dtd").as_uri()}">'
    path.write_text(doctype + TMX.format("&e0;"), encoding="utf-8")
    with pytest.raises(UserError, match="e0"):
        read_input_lines(path)
    path.write_text(f'<!DOCTYPE tmx [<!ENTITY e0 "a">]>{TMX.format("&e0;")}', encoding="utf-8")
    assert list(read_input_lines(path)) == ["é a\n"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\na\nb\n", ["\n", "a\n", "b\n"]),
        ("<laughs>\nb\n", ["<laughs>\n", "b\n"]),
        (USFM, ["é text\n"]),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>' + TMX.format("text"), ["é text\n"]),
    ],
)
def test_pipe_is_read_once(content, expected):
    reader, writer = os.pipe()
    os.write(writer, content.encode())
    os.close(writer)
    assert list(read_input_lines(f"/dev/fd/{reader}")) == expected
    os.close(reader)


def test_first_line_of_an_open_pipe_is_available():
    reader, writer = os.pipe()
    os.write(writer, b"<b>first</b>\n")
    assert next(read_input_lines(f"/dev/fd/{reader}")) == "<b>first</b>\n"
    os.close(writer)
    os.close(reader)


def test_number_sign_in_a_file_name(tmp_path):
    (tmp_path / "take#2.txt").write_text("plain\n")
    (tmp_path / "take#2.csv").write_text("en,C#\nword,value\n")
    assert list(read_units(tmp_path / "take#2.txt")) == [("1", "plain")]
    assert list(read_units(tmp_path / "take#2.csv#C#")) == [("2", "value")]
    with pytest.raises(UserError, match=r"nothing is called 'fr'.*Choices: "):
        read_units(tmp_path / "take#2.csv#fr")


def test_plain_files_are_paired_by_line(tmp_path):
    files = {"en": tmp_path / "a.txt", "fr": tmp_path / "b.txt"}
    files["en"].write_text("a\n\nc\n\n\n")
    files["fr"].write_text("A\nB\nC")
    units = read_aligned_units(files)
    assert [unit.id for unit in units] == ["1", "3"]
    assert units.skipped == {"with one side empty": 1}
    files["fr"].write_text("A\nB\n")
    with pytest.raises(UserError, match=r"a\.txt has 3, .*b\.txt has 2"):
        list(read_aligned_units(files))


@pytest.mark.slow
def test_plain_text_imports_no_format_library():
    libraries = {"lxml", "usfmtc", "pympi", "python_calamine", "xlsxwriter", "torch"}
    code = (
        "import sys, fewglot.formats.conversion\n"
        "from fewglot.formats.selection import read_input_lines\n"
        f"list(read_input_lines({__file__!r}))\n"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert libraries.isdisjoint(modules)
