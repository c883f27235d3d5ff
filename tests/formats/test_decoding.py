"""Character encodings: byte order marks, encodings by file, and mismatches."""

import codecs
import gzip

import pytest

import fewglot
from fewglot import UserError
from fewglot.cli.app import run_command
from fewglot.formats.text import read_lines

TEXT = "garçon thé\nMädchen\n"
LINES = TEXT.splitlines()


@pytest.fixture
def files(tmp_path):
    paths = {encoding: tmp_path / f"{encoding}.txt" for encoding in ("utf-8", "cp1252")}
    for encoding, path in paths.items():
        path.write_bytes(TEXT.encode(encoding))
    return paths


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.encode("utf-8-sig"),
    ],
)
def test_byte_order_mark_selects_the_encoding(tmp_path, content, encoding):
    (tmp_path / "text.gz").write_bytes(gzip.compress(content))
    assert list(read_lines(tmp_path / "text.gz", encoding)) == LINES


def test_decoding_error_reports_file_line_and_option(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"plain\n" * 20_000 + "thé\n".encode("cp1252"))
    with pytest.raises(UserError, match=r"a.txt:20001: .*encoding=.*a.txt': 'cp1252'") as raised:
        list(read_lines(tmp_path / "a.txt"))
    assert (raised.value.code, raised.value.line) == ("invalid_encoding", 20_001)


def test_encoding_of_one_file_leaves_the_others_in_utf8(files):
    encodings = {str(files["cp1252"]): "cp1252"}
    assert [list(read_lines(path, encodings)) for path in files.values()] == [LINES, LINES]


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "mac-roman", "gbk", "utf-16-le"])
def test_shared_encoding_rejects_a_utf8_file(tmp_path, encoding):
    (tmp_path / "late.txt").write_bytes(b"plain text\n" * 10_000 + TEXT.encode())
    with pytest.raises(UserError, match=r"late\.txt") as raised:
        list(read_lines(tmp_path / "late.txt", encoding))
    assert raised.value.code == "encoding_mismatch"


@pytest.mark.parametrize("encoding", ["cp1252", "cp850", "utf-16-le"])
def test_shared_encoding_reads_a_file_in_that_encoding(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes(TEXT.encode(encoding))
    assert list(read_lines(tmp_path / "a.txt", encoding)) == LINES


def test_utf16_without_a_byte_order_mark_is_rejected(tmp_path):
    (tmp_path / "a.txt").write_bytes("plain\n".encode("utf-16-le"))
    with pytest.raises(UserError, match="utf-16-le") as raised:
        list(read_lines(tmp_path / "a.txt"))
    assert raised.value.code == "binary_file"


def test_encoding_for_a_missing_file_is_rejected(files):
    with pytest.raises(UserError, match="'de': 'cp1252'") as raised:
        list(read_lines(files["utf-8"], {"de": "cp1252"}))
    assert raised.value.code == "file_not_found"


@pytest.mark.slow
def test_command_takes_an_encoding_for_one_file(texts, tmp_path, capsys):
    german_file = tmp_path / "de.txt"
    german_file.write_bytes(texts["de"].read_text("utf-8").encode("cp1252"))
    command = ["align", f"fr={texts['fr']}", f"de={german_file}", "-o", str(tmp_path / "model")]
    assert run_command([*command, "--encoding", "cp1252"]) == 2
    assert f"{texts['fr']} is UTF-8" in capsys.readouterr().err
    assert run_command([*command, "--encoding", f"{german_file}=cp1252"]) == 0
    vectors = fewglot.load(tmp_path / "model").vectors
    assert "garçon" in vectors["fr"].vocabulary.words
    assert not any("Ã" in word for name in vectors for word in vectors[name].vocabulary.words)
