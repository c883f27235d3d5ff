"""The mapping methods, on synthetic embeddings with a known rotation."""

import re

import numpy as np
import pytest

import fewglot
from fewglot import UserError
from fewglot.data.vectors import normalize_rows
from fewglot.dictionary.mapping import muse
from fewglot.dictionary.mapping.procrustes import NO_PAIRS, EmbeddingPair
from fewglot.dictionary.settings import RefinementSettings
from fewglot.formats.word2vec import write_vectors
from fewglot.storage.directory import CHECKPOINT_FILE, WEIGHTS_FILE

pytestmark = pytest.mark.slow

SMALL_SETTINGS = {
    "adversarial.hidden": 128,
    "adversarial.restarts": 2,
    "adversarial.discriminator_steps": 1,
    "adversarial.principal_start": False,  # it would solve the task without the discriminator
}


@pytest.fixture
def no_search_settings(monkeypatch):
    """Settings under which self-learning fails unless it has initial pairs."""
    random_pairs = np.stack([np.arange(600), np.random.default_rng(0).permutation(600)])
    monkeypatch.setattr(
        "fewglot.dictionary.mapping.pipeline.induce_initial_pairs", lambda *_: random_pairs
    )
    return {"self_learning.keep": 1, "self_learning.patience": 1, "self_learning.gain": 1}


def run_alignment(files, output_directory, method, **options):
    settings = SMALL_SETTINGS | options.pop("settings", {})
    return fewglot.align(
        files, output_directory, method=method, settings=settings, device="cpu", **options
    )


@pytest.mark.parametrize("method", ["self-learning", "auto"])
def test_self_learning_recovers_the_rotations(embeddings, tmp_path, method):
    alignment = run_alignment(embeddings.files, tmp_path, method)
    assert alignment.verdict.worked
    assert embeddings.compute_precision(alignment) > 0.95
    assert embeddings.compute_precision(fewglot.load(tmp_path), "cc", "bb") > 0.95


def test_adversarial_training_recovers_the_rotation(embeddings, tmp_path):
    settings = {"adversarial.restarts": 6}
    alignment = run_alignment(
        embeddings.get_files("aa", "bb"), tmp_path, "adversarial", steps=600, settings=settings
    )
    assert alignment.verdict.worked
    assert embeddings.compute_precision(alignment) > 0.95
    matrix = alignment.result.mappings["bb"].matrix
    assert np.allclose(matrix.T @ matrix, np.eye(len(matrix)), atol=1e-4)


def test_one_correct_restart_from_pca_initialization_passes(embeddings, tmp_path):
    options = {"steps": 1, "settings": {"adversarial.principal_start": True}}
    alignment = run_alignment(embeddings.get_files("aa", "bb"), tmp_path, "adversarial", **options)
    assert alignment.verdict.worked
    assert embeddings.compute_precision(alignment) > 0.95


def test_untrained_adversarial_mapping_fails_the_verdict(embeddings, tmp_path):
    alignment = run_alignment(embeddings.get_files("aa", "bb"), tmp_path, "adversarial", steps=1)
    assert not alignment.verdict.worked
    assert embeddings.compute_precision(alignment) < 0.3


@pytest.mark.parametrize(
    ("method", "steps"), [("procrustes", None), ("adversarial", 1), ("self-learning", None)]
)
def test_seed_words_initialize_every_method(
    embeddings, no_search_settings, tmp_path, method, steps
):
    word_lists = {
        name: embeddings.write_word_list(tmp_path / name, name, range(80)) for name in ("bb", "cc")
    }
    options = {"seed_words": word_lists, "steps": steps, "settings": no_search_settings}
    alignment = run_alignment(embeddings.files, tmp_path / "model", method, **options)
    assert alignment.verdict.worked
    assert embeddings.compute_precision(alignment, "bb", "cc") > 0.95


@pytest.mark.parametrize("method", ["self-learning", "procrustes"])
def test_unrelated_vectors_fail_the_verdict_with_low_confidence(embeddings, tmp_path, method):
    noise = np.random.default_rng(0).standard_normal(embeddings.points.shape)
    files = {"aa": embeddings.files["aa"], "xx": embeddings.write_language("xx", noise)}
    word_lists = {"xx": embeddings.write_word_list(tmp_path / "list", "xx", range(80))}
    word_lists = word_lists if method == "procrustes" else {}
    alignment = run_alignment(files, tmp_path / "model", method, seed_words=word_lists)
    assert not alignment.verdict.worked
    assert np.median([entry.score for entry in alignment.lookup(None, "aa", "xx", top=1)]) < 0.2


@pytest.mark.parametrize("shape", [(1, 4), (5, 40), (40, 32), (300, 3)])
def test_small_random_matrices_fail_the_verdict(tmp_path, shape):
    rng, files = np.random.default_rng(0), {name: tmp_path / name for name in ("a", "b")}
    for name, file in files.items():
        write_vectors(file, ((f"{name}{i}", row) for i, row in enumerate(rng.normal(size=shape))))
    assert not fewglot.align(files, tmp_path / "model").verdict.worked


def test_unused_settings_are_logged(embeddings, tmp_path, caplog):
    settings = {"restarts": 2, "self_learning.restarts": 2, "adversarial": {"steps": 5}}
    fewglot.align(embeddings.get_files("aa", "bb"), tmp_path, settings=settings)
    assert "no use for the settings restarts, adversarial.steps." in caplog.text


@pytest.mark.usefixtures("short_agreement_retry")
def test_mapping_is_independent_of_additional_languages(embeddings, tmp_path):
    options = {"settings": {"self_learning.patience": 2, "self_learning.restarts": 2}}
    bilingual = run_alignment(embeddings.get_files("aa", "cc"), tmp_path / "2", "auto", **options)
    trilingual = run_alignment(embeddings.files, tmp_path / "3", "auto", **options)
    for name in bilingual.languages:
        assert np.array_equal(bilingual.vectors[name].matrix, trilingual.vectors[name].matrix)


@pytest.mark.parametrize("recipe", ["conneau2018", "artetxe2018"])
def test_published_recipes_recover_the_rotation(embeddings, tmp_path, recipe):
    word_lists = {"bb": embeddings.write_word_list(tmp_path / "list", "bb", range(80))}
    options = {"recipe": recipe, "seed_words": word_lists, "steps": 2, "device": "cpu"}
    alignment = fewglot.align(embeddings.get_files("aa", "bb"), tmp_path / "model", **options)
    assert embeddings.compute_precision(alignment) > 0.95


@pytest.mark.usefixtures("short_agreement_retry")
@pytest.mark.parametrize("from_text", [False, True])
def test_interrupted_adversarial_run_resumes_bit_identically(
    embeddings, pair, tmp_path, monkeypatch, from_text
):
    files = pair if from_text else embeddings.get_files("aa", "bb")
    settings = {"adversarial.checkpoint_seconds": 0, "adversarial.decay": 0.5}
    settings |= {"embed.threads": 1, "embed.epochs": 1, "embed.dimensions": 8}
    options = {"steps": 40, "settings": settings, "resume": True}
    uninterrupted = run_alignment(files, tmp_path / "uninterrupted", "adversarial", **options)
    iterate_updates = muse._MuseTask.iterate_updates

    def interrupt_updates(task, fraction):
        if fraction > 0.6:
            raise KeyboardInterrupt
        return iterate_updates(task, fraction)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(muse._MuseTask, "iterate_updates", interrupt_updates)
        run_alignment(files, tmp_path / "resumed", "adversarial", **options)
    with pytest.raises(UserError) as error:
        fewglot.load(tmp_path / "resumed")
    assert error.value.code == "unfinished_run"
    monkeypatch.delattr("fewglot.api.alignment_job.embed_inputs")
    assert (
        run_alignment(files, tmp_path / "resumed", "adversarial", **options).verdict
        == uninterrupted.verdict
    )
    expected_weights = (tmp_path / "uninterrupted" / WEIGHTS_FILE).read_bytes()
    assert (tmp_path / "resumed" / WEIGHTS_FILE).read_bytes() == expected_weights


@pytest.mark.usefixtures("short_agreement_retry")
def test_resuming_without_a_checkpoint_keeps_the_finished_model(embeddings, tmp_path):
    run_alignment(embeddings.get_files("aa", "bb"), tmp_path, "adversarial", steps=1)
    (tmp_path / CHECKPOINT_FILE).unlink()
    with pytest.raises(UserError, match="cannot be resumed"):
        run_alignment(
            embeddings.get_files("aa", "bb"), tmp_path, "adversarial", steps=2, resume=True
        )
    assert fewglot.load(tmp_path).verdict is not None


def test_only_auto_initializes_from_identical_words(embeddings, no_search_settings, tmp_path):
    files = embeddings.get_files("aa") | {"bb": tmp_path / "bb.vec"}
    files["bb"].write_text(re.sub(r"bb(\d*[05] )", r"aa\1", embeddings.files["bb"].read_text()))
    for method, expects_success in (("auto", True), ("self-learning", False)):
        alignment = run_alignment(files, tmp_path / method, method, settings=no_search_settings)
        assert (embeddings.compute_precision(alignment) > 0.95) == expects_success


def test_procrustes_finds_the_exact_rotation():
    rng = np.random.default_rng(0)
    anchor = rng.standard_normal((50, 6), np.float32)
    rotation = np.linalg.qr(rng.standard_normal((6, 6), np.float32)).Q
    embedding_pair = EmbeddingPair(
        anchor, anchor @ rotation.T, seed_pairs=np.tile(np.arange(6), (2, 1))
    )
    assert np.allclose(embedding_pair.solve_procrustes(NO_PAIRS), rotation, atol=1e-4)


def test_reweighting_shrinks_an_uncorrelated_axis():
    rng = np.random.default_rng(0)
    anchor = rng.standard_normal((300, 20), np.float32)
    other = np.hstack([anchor[:, :-1], rng.standard_normal((300, 1), np.float32)])
    embedding_pair = EmbeddingPair(normalize_rows(anchor), normalize_rows(other))
    row_norms = np.linalg.norm(
        embedding_pair.reweight_mapping(np.eye(20, dtype=np.float32), 300), axis=1
    )
    assert row_norms[-1] < 0.3 and row_norms[:-1].min() > 0.9


def test_refinement_stages_double_the_word_count():
    assert RefinementSettings().stages == [(2_000, 16), (4_000, 8), (8_000, 4), (16_000, 2)]
    assert RefinementSettings(first_words=900, words=500, rounds=5).stages == [(500, 5)]
