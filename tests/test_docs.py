"""The documented settings match the code."""

import re
from pathlib import Path

from fewglot.config import flatten_dict
from fewglot.dictionary.settings import AlignSettings
from fewglot.parse.settings import ParserSettings
from fewglot.runtime.device import Runtime
from fewglot.training.budget import Budget
from fewglot.translate.finetuning.settings import FineTuneSettings
from fewglot.translate.finetuning.sizing import suggest_settings
from fewglot.translate.settings import TranslatorSettings

TRANSLATOR_AUTO_SIZED = dict.fromkeys(
    (
        "network.width",
        "network.hidden",
        "network.dropout",
        "schedule.batch_tokens",
        "training.learning_rate",
    )
)
PARSER_AUTO_SIZED = dict.fromkeys(
    ("encoder.layer", "network.layers", "network.input_dropout", "unlabeled.weight")
)


def format_default(value):
    if value is None:
        return "sized"
    return str(value).lower() if isinstance(value, str | bool) else f"{value:g}"


def parse_documented_defaults(section):
    return dict(re.findall(r"^\| `([\w.]+)` \| ([\w./-]+) \|", section, re.MULTILINE))


def test_the_settings_page_lists_every_setting_with_its_default():
    page = (Path(__file__).parent.parent / "docs" / "settings.md").read_text("utf-8")
    page, parser_section = page.split("## `train parser`")
    defaults = flatten_dict(ParserSettings().model_dump(exclude={"training"})) | PARSER_AUTO_SIZED
    assert parse_documented_defaults(parser_section.lower()) == {
        key: format_default(value) for key, value in defaults.items()
    }
    translator_section, finetune_section = page.partition("## `train translator`")[2].split(
        "## `finetune`"
    )
    defaults = (
        flatten_dict(TranslatorSettings().model_dump() | AlignSettings().model_dump())
        | TRANSLATOR_AUTO_SIZED
    )
    assert parse_documented_defaults(translator_section) == {
        key: format_default(value) for key, value in defaults.items()
    }
    defaults = flatten_dict(FineTuneSettings().model_dump(exclude={"training"}))
    auto_sized = suggest_settings(
        "adversarial", Budget(), Runtime.from_options("cpu"), has_new_pairs=True
    )
    assert parse_documented_defaults(finetune_section) == {
        key: format_default(None if key in auto_sized else value) for key, value in defaults.items()
    }
