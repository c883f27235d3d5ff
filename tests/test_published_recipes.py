"""Recipes resolve to the settings of their sources, including those left to a default."""

import pytest

from fewglot.config import flatten_dict, load_settings
from fewglot.dictionary.settings import AlignSettings, EmbedSettings
from fewglot.parse.settings import ParserSettings
from fewglot.translate.finetuning.settings import FineTuneSettings
from fewglot.translate.settings import TranslatorSettings

SETTINGS_CLASSES = {
    "alignment": AlignSettings,
    "embedding": EmbedSettings,
    "finetune": FineTuneSettings,
    "parser": ParserSettings,
    "translator": TranslatorSettings,
}
EXPECTED_SETTINGS = {
    "embedding/bojanowski2017": {"window": 5, "negatives": 5, "learning_rate": 0.05},
    "alignment/artetxe2018": {"self_learning.keep": 0.1, "self_learning.reweight": True},
    "alignment/conneau2018": {
        "adversarial.layers": 2,
        "adversarial.smoothing": 0.1,
        "adversarial.input_dropout": 0.1,
        "adversarial.clip_norm": 1_000,
    },
    "translator/sen2019": {
        "network.encoder_layers": 2,
        "network.decoder_layers": 2,
        "schedule.label_smoothing": 0,
        "training.average": 0,
    },
    "translator/rnnsearch": {"training.clip_norm": 1, "vocabulary.subwords": 30_000},
    "finetune/br-csgan": {"discriminator.clip": 1, "mrt.samples": 8},
    "finetune/shen2016": {"objective": "mrt", "mrt.samples": 100, "mrt.sharpness": 0.005},
    "parser/ahmad2019-graph": {"unlabeled.discriminator": "linear", "encoder.tuned_layers": 0},
    "parser/ahmad2019-stack": {"unlabeled.discriminator": "linear", "encoder.tuned_layers": 0},
}


@pytest.mark.parametrize(("recipe", "expected"), EXPECTED_SETTINGS.items())
def test_recipe_resolves_to_its_documented_settings(recipe, expected):
    job, name = recipe.split("/")
    settings = flatten_dict(load_settings(SETTINGS_CLASSES[job], job, name, None).model_dump())
    assert {key: settings[key] for key in expected} == expected
