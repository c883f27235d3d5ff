"""Typed settings: defaults, overridden by a recipe, overridden by single `key=value` pairs."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from fewglot.errors import UserError, format_option

type FilePath = str | PathLike[str]


class Settings(BaseModel):
    """The base class of all settings: immutable, and rejecting unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TextSettings(Settings):
    """The settings of a job that reads running text."""

    orthography: dict[str, dict[str, str | bool | list[str]]] = {}
    """Corrections to the learned orthography, by language and key: `orthography.LANG.KEY`."""


def load_settings[S: Settings](
    settings_class: type[S], job: str, recipe: FilePath | None, overrides: Mapping[str, Any] | None
) -> S:
    """Return the settings of `job`, from `recipe` (a packaged name or TOML file) and `overrides`.

    The keys of `overrides` are nested or dotted, as in `network.width`.
    """
    recipe_values = flatten_dict(_read_recipe(job, recipe)) if recipe else {}
    return _build_settings(settings_class, recipe_values | flatten_dict(overrides or {}))


def apply_defaults[S: Settings](settings: S, defaults: Mapping[str, Any]) -> S:
    """Return `settings` with the fields that the user has not set taken from `defaults`."""
    explicit_values = settings.model_dump(exclude_unset=True)
    return _build_settings(type(settings), flatten_dict(defaults) | flatten_dict(explicit_values))


def flatten_dict(nested: Mapping[str, Any]) -> dict[str, Any]:
    """Return the leaf values of `nested` under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{subkey}": leaf for subkey, leaf in flatten_dict(value).items()}
        else:
            flat[key] = value
    return flat


def _build_settings[S: Settings](settings_class: type[S], values: Mapping[str, Any]) -> S:
    valid_keys = list(flatten_dict(settings_class().model_dump()))
    nested: dict[str, Any] = {}
    for key, value in values.items():
        if key.partition(".")[0] == "orthography" and issubclass(settings_class, TextSettings):
            language, name = _split_orthography_key(key)
            nested.setdefault("orthography", {}).setdefault(language, {})[name] = value
            continue
        if key not in valid_keys:
            suggestions = get_close_matches(key, valid_keys, cutoff=0.5) or valid_keys
            raise UserError(
                f"There is no setting '{key}'. Did you mean: {', '.join(suggestions)}?",
                code="unknown_setting",
                parameter="settings",
            )
        *groups, name = key.split(".")
        table = nested
        for group in groups:
            table = table.setdefault(group, {})
        table[name] = value
    try:
        return settings_class.model_validate(nested)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = first_error["loc"]  # ends in the union member for an orthography value
        key = ".".join(map(str, location[:3] if location[:1] == ("orthography",) else location))
        assignment = f"{key}={values[key]}" if key in values else key
        raise UserError(
            f"Setting {assignment}: {first_error['msg']}.",
            code="invalid_setting",
            parameter="settings",
        ) from error


def _split_orthography_key(key: str) -> tuple[str, str]:
    """Return (LANG, KEY) of `orthography.LANG.KEY`. LANG may contain a dot."""
    language, _, name = key.partition(".")[2].rpartition(".")
    if not language:
        raise UserError(
            f"There is no setting '{key}'. Name the language and the property, such as "
            "orthography.quc.letters.",
            code="unknown_setting",
            parameter="settings",
        )
    return language, name


def _read_recipe(job: str, recipe: FilePath) -> dict[str, Any]:
    recipe_directory = files("fewglot") / "recipes" / job
    packaged_recipes = {
        file.name.removesuffix(".toml"): file for file in recipe_directory.iterdir()
    }
    source = packaged_recipes.get(str(recipe), Path(recipe))
    if not source.is_file():
        raise UserError(
            f"{format_option('recipe', recipe)}: no such recipe or file. Give a TOML file or "
            f"one of: {', '.join(sorted(packaged_recipes))}.",
            code="unknown_recipe",
            parameter="recipe",
        )
    try:
        return tomllib.loads(source.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(
            f"not a readable UTF-8 TOML file ({error}).",
            code="invalid_recipe",
            parameter="recipe",
            path=recipe,
        ) from error
