"""Reading text files by line: normalization, compression, limits and parallel files."""

import bz2
import gzip
import lzma
import unicodedata

import pytest

from fewglot import UserError
from fewglot.formats.parallel import open_parallel_lines
from fewglot.formats.text import MAX_LINE_CHARACTERS, read_lines, split_lines
from fewglot.text.tokenization import normalize_line

LINES = ["Un café, s'il vous plaît.", "", "Ọ̀rọ̀ ha'u tʰa⁵⁵", "The end"]
NORMALIZED_TEXT = "\n".join(LINES) + "\n"


def write_and_read(tmp_path, content, name="text.txt", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_lines(path, **options))


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(NORMALIZED_TEXT, id="clean"),
        pytest.param(NORMALIZED_TEXT.replace("\n", "\r\n"), id="crlf"),
        pytest.param(NORMALIZED_TEXT.replace("\n", "\r\n", 2), id="mixed line ends"),
        pytest.param("\ufeff" + NORMALIZED_TEXT, id="bom"),
        pytest.param(NORMALIZED_TEXT.rstrip(), id="no last line end"),
        pytest.param(NORMALIZED_TEXT.replace("\n", " \t\n"), id="trailing spaces"),
        pytest.param(NORMALIZED_TEXT.replace(" ", "\u00a0"), id="no-break spaces"),
        pytest.param(unicodedata.normalize("NFD", NORMALIZED_TEXT), id="decomposed"),
    ],
)
def test_whitespace_bom_and_unicode_form_are_normalized(tmp_path, content):
    assert write_and_read(tmp_path, content) == LINES


@pytest.mark.parametrize("separator", ["\u2028", "\u0085", "\f", "\r"])
def test_only_a_line_feed_ends_a_line(tmp_path, separator):
    assert write_and_read(tmp_path, f"one{separator}two\nthree\n") == ["one two", "three"]


@pytest.mark.parametrize("content", ["a\rb\r", "a\rb", "a\rb\rc\rd\re\n"])
def test_carriage_return_line_endings_are_rejected(tmp_path, content):
    with pytest.raises(UserError, match=r"text\.txt:1: ") as raised:
        write_and_read(tmp_path, content)
    assert raised.value.code == "invalid_line_ending"


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_and_corrupt_ones_rejected(tmp_path, suffix, module):
    compressed = module.compress(NORMALIZED_TEXT.encode())
    assert write_and_read(tmp_path, compressed, f"text.{suffix}") == LINES
    for corrupt in (compressed[:-12], NORMALIZED_TEXT.encode()):
        with pytest.raises(UserError, match=f"text.{suffix}: ") as raised:
            write_and_read(tmp_path, corrupt, f"text.{suffix}")
        assert raised.value.code == "unreadable_file"


def test_an_unknown_encoding_is_rejected(tmp_path):
    with pytest.raises(UserError, match="encoding='klingon'") as raised:
        write_and_read(tmp_path, NORMALIZED_TEXT, encoding="klingon")
    assert raised.value.code == "unknown_encoding"


def test_missing_file_and_directory_are_rejected(tmp_path):
    for path, code in [(tmp_path / "missing", "file_not_found"), (tmp_path, "is_directory")]:
        with pytest.raises(UserError) as raised:
            list(read_lines(path))
        assert (raised.value.code, raised.value.path) == (code, str(path))


def test_a_line_over_the_limit_is_rejected(tmp_path):
    with pytest.raises(UserError, match=r"text\.txt:2: ") as raised:
        write_and_read(tmp_path, "short\n" + "x" * (MAX_LINE_CHARACTERS + 1))
    assert raised.value.code == "line_too_long"


def test_parallel_files_must_match_apart_from_blank_lines_at_the_end(tmp_path):
    paths = {"en": tmp_path / "en", "fr": tmp_path / "fr"}
    paths["en"].write_text("one\rmore\n\ntwo\n\n\n", newline="")
    paths["fr"].write_text("un\n\ndeux")
    assert list(open_parallel_lines(paths)) == [("one more", "un"), ("", ""), ("two", "deux")]
    paths["fr"].write_text("un\ndeux")
    with pytest.raises(UserError, match=r"en has 3, .*fr has 2"):
        list(open_parallel_lines(paths))


def test_only_overlong_runs_of_combining_marks_are_split():
    assert normalize_line("a" + "\u0301\u0316" * 5_000).count("\u034f") == 99
    assert "\u034f" not in normalize_line("ọ̀rọ̀ " * 5_000)


@pytest.mark.parametrize("text", ["a\rb\r", "a\rb\n", "a\rb\r\n", "a\r\nb\r\n"])
def test_split_lines_accepts_cr_lf_and_crlf(text):
    assert list(map(normalize_line, split_lines(text))) == ["a", "b", ""]
