"""Reading and writing word2vec's text format."""

import fasttext
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewglot import UserError
from fewglot.data.corpus import Corpus
from fewglot.formats.inputs import read_input, read_inputs
from fewglot.formats.word2vec import read_vectors, write_vectors
from fewglot.text.tokenization import normalize_line

ROWS = "the 0.5 -1 2e-1\n2004 1 2 3\ncafé .25 0 -4.\n"
MATRIX = [[0.5, -1, 0.2], [1, 2, 3], [0.25, 0, -4]]


@pytest.fixture
def read_content(tmp_path):
    def write_and_read(content, name="vectors.txt", max_words=100):
        (tmp_path / name).write_bytes(content.encode())
        return read_input(tmp_path / name, "utf-8", max_words)

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        "3 3\n" + ROWS,
        "\ufeff3 3 \r\n" + ROWS.replace("\n", " \r\n"),
        "\n" + ROWS.replace(" ", "\t").replace("é", "e\u0301") + "\n\n",
        ROWS.strip(),
    ],
)
def test_header_whitespace_and_bom_variants_parse_identically(read_content, content, caplog):
    vectors = read_content(content)
    assert vectors.vocabulary.words == ["the", "2004", "café"]
    assert np.allclose(vectors.matrix, MATRIX)
    assert not caplog.records


@pytest.mark.parametrize("header", ["", "6 3\n"])
def test_word_may_contain_spaces(read_content, header):
    vectors = read_content(header + "New York 1 1 1\nroute 66 2 2 2\nà\u00a0la 3 3 3\n" + ROWS)
    assert vectors.vocabulary.words[:3] == ["New York", "route 66", "à la"]
    assert vectors.matrix[:3].tolist() == [[1] * 3, [2] * 3, [3] * 3]


def test_duplicates_zero_vectors_blank_words_and_wrong_row_count_are_logged(read_content, caplog):
    vectors = read_content("9 3\n" + ROWS + "the 9 9 9\nnil 0 0 0\n\u00a0 1 1 1\nThe 7 7 7\n")
    assert vectors.vocabulary.words == ["the", "2004", "café", "The"]
    assert np.allclose(vectors.matrix[:3], MATRIX)
    indices = [vectors.vocabulary.find_index_prefer_exact(word) for word in ("the", "The", "THE")]
    assert indices == [0, 3, 0]
    assert vectors.vocabulary.find_index("The") == 0
    for warning in ("repeated word, first on line 5", "only zeros", "blank word", "9 rows, but"):
        assert warning in caplog.text


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        (ROWS + "bad 1 nan 3\n", "non_finite_vector", ":4: "),
        (ROWS + "bad 1 1e99 3\n", "non_finite_vector", ":4: "),
        (ROWS + "cut 1 2", "invalid_vector_row", ":4: .*2 of 3"),
        ("cut 1 2\n" + ROWS, "invalid_vector_row", ":1: .*2 of 3"),
        (ROWS + "glued 1 2 3rows 4 5 6\n", "invalid_vector_row", ":4: .*over 3"),
        (ROWS + "bad 1 x 3\n", "invalid_vector_row", ":4: .*'x'"),
        ("3 2\n" + ROWS, "dimension_mismatch", "2 dimensions.* 3"),
        ("the 0,5 0,1\n", "no_vectors", "decimal points"),
        ("", "no_vectors", "no vectors"),
        ("the 0 0\n", "no_vectors", "no usable vector"),
    ],
)
def test_malformed_file_is_rejected_with_its_line_number(read_content, content, code, message):
    with pytest.raises(UserError, match=message) as raised:
        read_content(content, "damaged.vec")
    assert raised.value.code == code


def test_unequal_dimensions_and_identical_vectors_are_rejected(tmp_path):
    files = {"a": tmp_path / "a", "b": tmp_path / "b"}
    files["a"].write_text(ROWS, "utf-8")
    for content, message in [("x 1 2\ny 2 1\n", "3 and 2 dimensions"), (ROWS, "same vectors")]:
        files["b"].write_text(content, "utf-8")
        with pytest.raises(UserError, match=message):
            read_inputs(files, "utf-8", 100)


def test_reading_stops_at_max_words():
    unbounded_lines = (f"w{i} 1 {i}\n" for i in range(10**15))
    assert len(read_vectors(unbounded_lines, "endless", 50).vocabulary) == 50


@pytest.mark.parametrize(
    "text", ["12 3\nThe dog barks.\nIn 2004 it won 3 2\n", "Genesis 1\nPsalm 23\n"]
)
def test_text_with_numbers_is_detected_as_a_corpus(read_content, text):
    assert isinstance(read_content(text), Corpus)


@given(
    st.sets(st.text(st.characters(categories="LMNPSZ"), max_size=6).map(normalize_line), max_size=5)
)
def test_vectors_round_trip(tmp_path_factory, words):
    words = ["first", *filter(None, words - {"first"})]
    file = tmp_path_factory.getbasetemp() / "w.vec"
    matrix = np.random.default_rng(0).standard_normal((len(words), 4), np.float32)
    write_vectors(file, zip(words, matrix, strict=True))
    vectors = read_input(file, "utf-8", 100)
    assert vectors.vocabulary.words == words
    assert np.allclose(vectors.matrix, matrix, rtol=1e-5)


def test_fasttext_reads_written_vectors(tmp_path):
    words = ["café", "ọ̀rọ̀", "."]  # fastText ends a word at a space
    write_vectors(tmp_path / "vectors", zip(words, np.array(MATRIX), strict=True))
    (tmp_path / "text").write_text("__label__a\n")
    options = {"pretrainedVectors": str(tmp_path / "vectors"), "epoch": 0, "thread": 1}
    model = fasttext.train_supervised(str(tmp_path / "text"), dim=3, verbose=0, **options)
    assert np.allclose(model.get_input_matrix()[list(map(model.get_word_id, words))], MATRIX)
