"""The default hyperparameters and budget of unsupervised training."""

import pytest

from fewglot.formats.parallel import read_translation_data
from fewglot.runtime.device import Runtime
from fewglot.training.budget import Budget
from fewglot.translate.settings import TranslatorSettings
from fewglot.translate.unsupervised.sizing import fit_budget, suggest_sizes


@pytest.fixture(scope="module")
def corpora(pair):
    return read_translation_data(pair, [], "utf-8").corpora


@pytest.mark.slow
def test_only_explicit_steps_exceed_the_epoch_limit(corpora):
    token_count = sum(corpus.spool.token_count for corpus in corpora.values())
    settings = TranslatorSettings(schedule={"batch_tokens": 100})
    timed_budget = fit_budget(Budget(minutes=600), corpora, settings)
    assert (timed_budget.minutes, timed_budget.steps) == (600, 35 * token_count // 100)
    assert fit_budget(Budget(minutes=600, steps=10**6), corpora, settings).steps == 10**6


def test_dropout_is_enabled_only_for_many_epochs(corpora):
    short_run, long_run = (
        suggest_sizes(corpora, Budget(steps=steps), Runtime.from_options())
        for steps in (100, 10_000)
    )
    assert short_run["network.dropout"] == 0 < long_run["network.dropout"]


def test_minimum_steps_on_a_tiny_corpus_enable_dropout(pair, tmp_path):
    for name, file in pair.items():
        (tmp_path / name).write_bytes(b"\n".join(file.read_bytes().split(b"\n")[:200]))
    corpora = read_translation_data({name: tmp_path / name for name in pair}, [], "utf-8").corpora
    assert suggest_sizes(corpora, Budget(), Runtime.from_options())["network.dropout"] > 0
