"""Each reference-free check detects its failure mode."""

import numpy as np
import pytest

import fewglot
from fewglot.config import load_settings
from fewglot.formats.parallel import read_translation_data
from fewglot.runtime.device import Runtime
from fewglot.translate.codecs.tokens import FIRST_PLACEHOLDER_ID
from fewglot.translate.settings import TranslatorSettings
from fewglot.translate.unsupervised import checks
from fewglot.translate.unsupervised.trainer import UnsupervisedTrainer
from fewglot.verdict import CheckCode


@pytest.fixture(scope="module")
def evaluator(pair, alignment_directory):
    settings = load_settings(TranslatorSettings, "translator", "demo", None)
    data, alignment = read_translation_data(pair, [], "utf-8"), fewglot.load(alignment_directory)
    trainer = UnsupervisedTrainer(data, [], alignment, settings, Runtime.from_options("cpu"), 0)
    return trainer.task.evaluator


def get_failed_codes(monkeypatch, evaluator, translate):
    monkeypatch.setattr(checks, "generate_distributed", lambda _, __, *request: translate(*request))
    verdict = checks.build_verdict(evaluator.compute_metrics(None))
    assert not verdict.worked
    return verdict.failed_codes


@pytest.mark.slow
def test_identity_translation_passes_the_round_trip_but_fails_other_checks(monkeypatch, evaluator):
    monolingual_evaluator = checks.UnsupervisedEvaluator(
        [evaluator.languages[0]] * 2, {(0, 1): evaluator.word_by_word[0, 1]}
    )
    failed_codes = get_failed_codes(
        monkeypatch, monolingual_evaluator, lambda sentences, *_: sentences
    )
    assert failed_codes >= {CheckCode.COPY_RATE, CheckCode.OUTPUT_LANGUAGE}
    assert CheckCode.ROUND_TRIP not in failed_codes


def test_fluent_output_that_ignores_the_input_fails_two_checks(monkeypatch, evaluator):
    def translate_constantly(sentences, _, target):
        return evaluator.languages[target].held_out.select_rows(np.zeros(len(sentences), int))

    failed_codes = get_failed_codes(monkeypatch, evaluator, translate_constantly)
    assert failed_codes >= {CheckCode.ROUND_TRIP, CheckCode.PLAUSIBILITY}


def test_placeholders_count_towards_the_copy_rate(monkeypatch, evaluator):
    def translate_to_placeholders(sentences, *_):
        return sentences.replace_ids(np.full_like(sentences.ids, FIRST_PLACEHOLDER_ID))

    assert CheckCode.COPY_RATE in get_failed_codes(
        monkeypatch, evaluator, translate_to_placeholders
    )


def test_word_by_word_output_fails_only_the_plausibility_check(monkeypatch, evaluator):
    def translate_word_by_word(sentences, *direction):
        return evaluator.word_by_word[direction].translate_greedily(sentences)

    failed_codes = get_failed_codes(monkeypatch, evaluator, translate_word_by_word)
    assert failed_codes == {CheckCode.PLAUSIBILITY}


def test_held_out_sentences_are_not_trained_on(evaluator):
    for language in evaluator.languages:
        training = set(map(tuple, language.text.select_rows(language.training_rows).tolist()))
        assert training.isdisjoint(map(tuple, language.held_out.tolist()))
        assert len(training) + len(language.held_out) == 3_000
