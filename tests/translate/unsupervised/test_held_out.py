"""Held-out sentences count only if no training sentence is a near duplicate."""

import pytest

import fewglot
from fewglot.config import load_settings
from fewglot.formats.parallel import read_translation_data
from fewglot.runtime.device import Runtime
from fewglot.text.duplicates import find_near_duplicates
from fewglot.translate.settings import TranslatorSettings
from fewglot.translate.unsupervised import checks
from fewglot.translate.unsupervised.trainer import UnsupervisedTrainer
from fewglot.verdict import CheckCode


@pytest.fixture
def evaluate_identity(lines, write_files, alignment_directory, monkeypatch):
    """Return a function that checks an identity translator: (corpus, scored ids, verdict)."""

    def run_evaluator(english):
        data = read_translation_data(write_files(en=english, fr=lines["fr"]), [], "utf-8")
        settings = load_settings(TranslatorSettings, "translator", "demo", None)
        alignment = fewglot.load(alignment_directory)
        trainer = UnsupervisedTrainer(data, [], alignment, settings, Runtime.from_options("cpu"), 0)
        evaluator = trainer.task.evaluator
        inputs = []

        def copy_input(process_group, network, sentences, source, target):
            inputs.append(sentences)
            return sentences.replace_ids(
                sentences.ids.clip(max=len(evaluator.languages[target].codec) - 1)
            )

        monkeypatch.setattr(checks, "generate_distributed", copy_input)
        verdict = checks.build_verdict(evaluator.compute_metrics(None))
        return evaluator.languages[0], inputs[0].tolist(), verdict

    return run_evaluator


@pytest.mark.slow
def test_near_duplicates_of_training_rows_are_not_scored(lines, evaluate_identity):
    edited = ["Today " + line.lower() for line in lines["en"][:500]]
    language, scored, verdict = evaluate_identity(lines["en"] + edited)
    training, held_out, scored = (
        [ids[:-1] for ids in sentences]  # without the full stop
        for sentences in (
            language.text.select_rows(language.training_rows),
            language.held_out,
            scored,
        )
    )
    assert len(find_near_duplicates(held_out, training)) > 50
    assert len(scored) > 50 and not find_near_duplicates(scored, training)
    assert "held_out_overlap" not in verdict.measures


@pytest.mark.slow
def test_verdict_fails_if_too_few_sentences_are_independent(lines, evaluate_identity):
    copies = [f"{copy} {line[:-1]}!" for copy in range(20) for line in lines["en"][:100]]
    _, _, verdict = evaluate_identity(copies)
    assert verdict.measures["held_out_overlap"] > 0.9
    assert verdict.checks[0].code == CheckCode.INDEPENDENCE and not verdict.checks[0].passed


def test_text_that_repeats_every_sentence_still_gets_an_independent_verdict(
    pair, write_files, train_tiny, tmp_path
):
    doubled = {name: 2 * file.read_text("utf-8").splitlines() for name, file in pair.items()}
    verdict = train_tiny(tmp_path, texts=write_files(**doubled), steps=1).verdict
    assert "round_trip_bleu" in verdict.measures and "held_out_overlap" not in verdict.measures
