import numpy as np
import pytest

import fewglot
from fewglot import UserError
from fewglot.data.vectors import normalize_rows
from fewglot.demo import vocabulary
from fewglot.formats.inputs import read_input

pytestmark = pytest.mark.slow

FAST_SETTINGS = {"dimensions": 16, "epochs": 2, "threads": 1}


def test_nearest_neighbours_have_the_same_animacy(texts, tmp_path):
    fewglot.embed(texts["en"], tmp_path / "en.vec.gz")
    vectors = read_input(tmp_path / "en.vec.gz", "utf-8", 1_000)
    assert "</s>" not in vectors.vocabulary.words
    animate, inanimate = [
        [forms["en"][0] for forms in nouns.values()]
        for nouns in (vocabulary.ANIMATE_NOUNS, vocabulary.INANIMATE_NOUNS)
    ]
    rows = vectors.matrix[list(map(vectors.vocabulary.find_index, animate + inanimate))]
    rows, is_animate = normalize_rows(rows), np.arange(len(rows)) < len(animate)
    nearest = (rows @ rows.T - np.eye(len(rows))).argmax(axis=1)
    assert np.mean(is_animate[nearest] == is_animate) > 0.9


def test_single_threaded_training_is_determined_by_the_seed(texts, tmp_path):
    original, same_seed, different_seed = (
        fewglot.embed(texts["fr"], tmp_path / str(index), settings=FAST_SETTINGS, seed=seed).matrix
        for index, seed in enumerate([1, 1, 2])
    )
    assert np.array_equal(original, same_seed) and not np.array_equal(original, different_seed)


def test_published_recipe_has_300_dimensions(texts, tmp_path):
    options = {"recipe": "bojanowski2017", "settings": {"buckets": 1_000, "epochs": 1}}
    assert fewglot.embed(texts["de"], tmp_path / "de.vec", **options).dimensions == 300


def test_time_limit_reduces_the_epochs(texts, tmp_path, caplog):
    caplog.set_level("INFO")
    fewglot.embed(texts["en"], tmp_path / "en.vec", minutes=0.001)
    assert " 1 epochs" in caplog.text


@pytest.mark.usefixtures("short_agreement_retry")
def test_raw_text_is_embedded_with_the_dimensions_of_input_vectors(texts, embeddings, tmp_path):
    files = {"aa": embeddings.files["aa"], "en": texts["en"]}
    settings = {"embed": FAST_SETTINGS, "self_learning.patience": 1}
    alignment = fewglot.align(files, tmp_path, settings=settings)
    assert alignment.vectors["en"].dimensions == 32
    assert len(alignment.lookup("boat", "en", "aa")) == 5


def test_failures_raise_user_errors_and_write_no_file(texts, embeddings, tmp_path):
    with pytest.raises(UserError, match=r"fastText stopped.*NaN") as error:
        fewglot.embed(
            texts["en"], tmp_path / "out", settings=FAST_SETTINGS | {"learning_rate": 1e20}
        )
    assert error.value.code == "fasttext_failed"
    with pytest.raises(UserError) as error:
        fewglot.embed(texts["en"], tmp_path / "out", settings={"min_count": 10**6})
    assert error.value.code == "min_count_too_high"
    with pytest.raises(UserError, match="these are word vectors"):
        fewglot.embed(embeddings.files["aa"], tmp_path / "out")
    with pytest.raises(UserError, match="is the input"):
        fewglot.embed(texts["en"], texts["en"], overwrite=True)
    assert not list(tmp_path.iterdir())
