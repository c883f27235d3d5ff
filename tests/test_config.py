"""Loading settings from defaults, recipes and overrides."""

from importlib.resources import files

import pytest

from fewglot import UserError
from fewglot.config import apply_defaults, load_settings
from fewglot.dictionary.settings import AlignSettings
from fewglot.translate.settings import TranslatorSettings


def load_translator_settings(recipe=None, **overrides):
    return load_settings(TranslatorSettings, "translator", recipe, overrides)


def test_precedence_is_overrides_then_recipe_then_defaults(tmp_path):
    recipe = tmp_path / "mine.toml"
    recipe.write_bytes(b"\xef\xbb\xbf[network]\r\nhidden = 10\r\nencoder_layers = 5\r\n")
    requested = load_translator_settings(recipe, **{"network.hidden": "20"})
    defaults = {"network.encoder_layers": 7, "network.decoder_layers": 8}
    network = apply_defaults(requested, defaults).network
    assert (network.hidden, network.encoder_layers, network.decoder_layers) == (20, 5, 8)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"network.widht": "64"}, "Did you mean: network.width"),
        ({"network.dropout": "2"}, "network.dropout=2: .*less than 1"),
        ({"training.learning_rate": "nan"}, "learning_rate=nan"),
        ({"network.width": "wide"}, "network.width=wide"),
    ],
)
def test_invalid_setting_is_rejected_by_name(overrides, message):
    with pytest.raises(UserError, match=message) as raised:
        load_translator_settings(**overrides)
    assert raised.value.parameter == "settings"


def test_invalid_recipe_is_rejected(tmp_path):
    with pytest.raises(UserError, match="one of: demo"):
        load_translator_settings("nothing")
    (tmp_path / "bad.toml").write_text("[network")
    with pytest.raises(UserError, match=r"bad\.toml: ") as raised:
        load_translator_settings(tmp_path / "bad.toml")
    assert raised.value.code == "invalid_recipe"


@pytest.mark.parametrize(
    ("job", "settings_class"), [("translator", TranslatorSettings), ("alignment", AlignSettings)]
)
def test_every_packaged_recipe_is_valid_and_differs_from_the_defaults(job, settings_class):
    names = [
        file.name.removesuffix(".toml") for file in (files("fewglot") / "recipes" / job).iterdir()
    ]
    assert names
    assert all(
        load_settings(settings_class, job, name, None).model_dump() != settings_class().model_dump()
        for name in names
    )
