import fasttext
import numpy as np
import pytest

import fewglot
from fewglot import UserError
from fewglot.formats.inputs import read_input
from fewglot.formats.word2vec import write_vectors


@pytest.fixture(scope="module")
def vector_alignment(embeddings, tmp_path_factory):
    """An alignment of only 500 of the 600 words."""
    directory = tmp_path_factory.mktemp("alignment")
    fewglot.align(embeddings.get_files("aa", "bb"), directory, settings={"max_words": 500})
    return fewglot.load(directory)


def test_fasttext_loads_the_export(alignment_directory, tmp_path):
    (tmp_path / "text").write_text("__label__a\n")
    alignment = fewglot.load(alignment_directory)
    for language, file in alignment.export(tmp_path).items():
        expected = alignment.vectors[language]
        options = {"dim": expected.dimensions, "epoch": 0, "thread": 1, "verbose": 0}
        model = fasttext.train_supervised(
            str(tmp_path / "text"), pretrainedVectors=str(file), **options
        )
        assert set(model.words) - {"</s>"} == set(expected.vocabulary.words)
        matrix = model.get_input_matrix()[list(map(model.get_word_id, expected.vocabulary.words))]
        assert np.allclose(matrix, expected.matrix, atol=1e-5)


@pytest.mark.slow
def test_saved_mapping_reproduces_saved_vectors(embeddings, vector_alignment):
    for language, aligned in vector_alignment.vectors.items():
        input_matrix = read_input(embeddings.files[language], "utf-8", 500).matrix
        assert np.allclose(
            vector_alignment.map_vectors(input_matrix, language), aligned.matrix, atol=1e-6
        )


def test_out_of_vocabulary_words_are_mapped_to_their_translations(
    embeddings, vector_alignment, tmp_path
):
    files = vector_alignment.export(tmp_path, vectors=embeddings.get_files("aa", "bb"))
    anchor, other = (read_input(file, "utf-8", 1_000) for file in files.values())
    nearest = (anchor.matrix[500:] @ other.matrix.T).argmax(axis=1)
    pairs = zip(anchor.vocabulary.words[500:], nearest, strict=True)
    assert sum(word[2:] == other.vocabulary.words[i][2:] for word, i in pairs) > 95


def test_dimension_mismatch_and_missing_mapping_are_rejected(
    vector_alignment, alignment_directory, tmp_path
):
    write_vectors(tmp_path / "new.vec", [("word", np.ones(3))])
    with pytest.raises(UserError, match="3 dimensions, and the alignment has 32") as error:
        vector_alignment.export(tmp_path / "out", vectors={"bb": tmp_path / "new.vec"})
    assert (error.value.code, error.value.path) == ("dimension_mismatch", tmp_path / "new.vec")
    assert not (tmp_path / "out" / "bb.vec").exists()
    with pytest.raises(UserError, match="32 dimensions") as error:
        vector_alignment.map_vectors(np.ones((2, 3)), "bb")
    assert error.value.code == "dimension_mismatch"
    with pytest.raises(UserError) as error:
        fewglot.load(alignment_directory).map_vectors(np.ones((2, 3)), "fr")
    assert error.value.code == "missing_mapping"


def test_existing_file_needs_overwrite_and_input_is_never_replaced(
    embeddings, vector_alignment, tmp_path
):
    (tmp_path / "bb.vec").write_text("existing")
    with pytest.raises(UserError, match=r"bb.vec exists"):
        vector_alignment.export(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["existing"]
    with pytest.raises(UserError, match="is the input"):
        vector_alignment.export(
            embeddings.directory, vectors=embeddings.get_files("bb"), overwrite=True
        )


@pytest.mark.slow
def test_language_name_is_escaped_against_path_traversal(embeddings, tmp_path):
    files = {"../x": embeddings.files["aa"], "Yorùbá": embeddings.files["bb"]}
    fewglot.align(files, tmp_path / "model").export(tmp_path / "out")
    assert {file.name for file in (tmp_path / "out").glob("*.vec")} == {"..%2Fx.vec", "Yorùbá.vec"}
