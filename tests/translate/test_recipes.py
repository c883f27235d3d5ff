"""The `sen2019` recipes, which reproduce the published unsupervised system."""

import pytest
import torch

import fewglot
from fewglot.demo.grammar import render_sentence
from fewglot.storage.directory import ALIGNMENT_DIRECTORY, WEIGHTS_FILE
from fewglot.training.loop import TrainingLoop
from fewglot.translate.scores import compute_translation_scores

pytestmark = pytest.mark.slow

SMALL_SETTINGS = {
    "network.width": 16,
    "schedule.batch_sentences": 4,
    "training.precision": "float32",
}


def test_small_recipe_translates_zero_shot_directions(
    texts, alignment_directory, unseen_clauses, tmp_path
):
    settings = {
        "network.width": 48,
        "schedule.batch_sentences": 30,
        "training.learning_rate": 0.015,
    }
    model = fewglot.train_translator(
        texts,
        tmp_path,
        alignment=alignment_directory,
        recipe="sen2019-small",
        settings=settings,
        steps=75,
    )
    inputs, references = (
        [render_sentence(clause, language) for clause in unseen_clauses]
        for language in ("de", "fr")
    )
    assert compute_translation_scores(model.translate(inputs, "de", "fr"), references)["bleu"] > 20


def test_a_step_denoises_each_language_and_back_translates_only_with_the_anchor(
    texts, alignment_directory, tmp_path, monkeypatch
):
    batches_by_update = []

    def record_step(loop, fraction):
        loop.task.network.compute_loss = lambda batch, _: (
            batches_by_update[-1].append((batch.source_languages, batch[3])) or 0
        )
        for update in loop.task.iterate_updates(fraction):
            batches_by_update.append([])
            list(update.iterate_losses(slice(None)))
        loop.state.step += 1

    monkeypatch.setattr(TrainingLoop, "run_step", record_step)
    options = {
        "alignment": alignment_directory,
        "recipe": "sen2019-small",
        "settings": SMALL_SETTINGS,
    }
    fewglot.train_translator(texts, tmp_path, steps=1, **options)
    directions = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 0), (2, 0)]
    assert batches_by_update == [[([(source, 4)], target)] for source, target in directions]


@pytest.fixture
def train_published(pair, short_agreement_retry, tmp_path):
    """Return a function that runs the full recipe at toy sizes, with fastText and MUSE."""
    recipe = tmp_path / "align.toml"
    recipe.write_text(
        'method = "adversarial"\n[embed]\ndimensions = 8\nepochs = 1\nthreads = 1\n'
        "[adversarial]\nsteps = 5\nrestarts = 2\nhidden = 8\n"
    )
    settings = SMALL_SETTINGS | {"alignment": str(recipe), "network.embedding": 8}

    def train_model(name, overrides=None, **options):
        options |= {"recipe": "sen2019", "settings": settings | (overrides or {}), "device": "cpu"}
        return fewglot.train_translator(pair, tmp_path / name, **options)

    return train_model


def test_full_recipe_uses_the_aligned_vectors_as_embeddings(train_published, tmp_path):
    model = train_published("model", steps=2)
    aligned = fewglot.load(tmp_path / "model" / ALIGNMENT_DIRECTORY).vectors["fr"]
    words = model.codecs["fr"].vocabulary.words
    aligned_vectors = torch.tensor(
        aligned.matrix[[aligned.vocabulary.find_index(word) for word in words]]
    )
    embeddings = model.shared_network.build_network().embeddings[1].vectors[-len(words) :]
    assert torch.allclose(embeddings @ embeddings.T, aligned_vectors @ aligned_vectors.T, atol=1e-2)
    assert not model.verdict.worked


def test_the_full_recipe_resumes_without_aligning_again(train_published, tmp_path):
    train_published("resumed", steps=2)
    alignment_mtime = (tmp_path / "resumed" / ALIGNMENT_DIRECTORY / WEIGHTS_FILE).stat().st_mtime_ns
    train_published("resumed", steps=4, resume=True)
    train_published("uninterrupted", steps=4)
    assert (
        tmp_path / "resumed" / ALIGNMENT_DIRECTORY / WEIGHTS_FILE
    ).stat().st_mtime_ns == alignment_mtime
    expected = (tmp_path / "uninterrupted" / WEIGHTS_FILE).read_bytes()
    assert (tmp_path / "resumed" / WEIGHTS_FILE).read_bytes() == expected


@pytest.mark.parametrize(
    ("overrides", "expected_code"),
    [
        ({"vocabulary.min_count": 10**6}, "too_few_words"),
        ({"schedule.max_length": 2}, "too_few_sentences"),
    ],
)
def test_input_error_after_alignment_preserves_the_existing_model(
    train_published, tmp_path, overrides, expected_code
):
    train_published("model", steps=1)
    with pytest.raises(fewglot.UserError) as error:
        train_published("model", overrides, steps=1, overwrite=True)
    assert error.value.code == expected_code
    assert fewglot.load(tmp_path / "model").verdict is not None
