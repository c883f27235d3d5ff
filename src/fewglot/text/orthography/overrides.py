"""A user's corrections to a learned profile."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches

from pydantic import ValidationError

from fewglot.errors import UserError
from fewglot.text.orthography.characters import APOSTROPHES
from fewglot.text.orthography.profile import LEGACY_VERSION, OrthographyProfile
from fewglot.text.orthography.spacing import Attachment
from fewglot.text.tokenization import normalize_line

_POSITION_FIELDS = "initial_letters", "medial_letters", "final_letters"
_SEPARATORS = {"space": " ", "zero-width": "\u200b", "wordspace": "\u1361"}
_CLITIC_KEY = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))


def build_clitic_table(clitics: Iterable[str]) -> dict[str, Attachment]:
    """Return the side on which each of the folded `clitics` attaches to its host."""
    return {clitic: "left" if clitic.startswith("'") else "right" for clitic in clitics}


def apply_overrides(
    profile: OrthographyProfile, overrides: Mapping[str, object], *, prefix: str = ""
) -> OrthographyProfile:
    """Return `profile` with each key of `overrides` replaced by its value.

    A value is a string, as on the command line, or a list or boolean, as in TOML. `letters` sets
    all three positions, and the key of one position takes precedence over it. An invalid key or
    value raises `UserError`, which names the setting as `prefix` + key.
    """
    if overrides and profile.version == LEGACY_VERSION:
        raise UserError(
            f"{prefix}{next(iter(overrides))}: this model is from an older version and keeps its "
            "tokenization. Remove the setting, or train a new model.",
            code="invalid_setting",
            parameter="settings",
        )
    for key in sorted(overrides, key=lambda key: key != "letters"):
        if key not in _PARSERS:
            suggestion = "".join(f" Did you mean {k}?" for k in get_close_matches(key, _PARSERS, 1))
            raise UserError(
                f"{prefix}{key}: no such orthography setting.{suggestion} "
                f"The settings are {', '.join(_PARSERS)}.",
                code="unknown_setting",
                parameter="settings",
            )
        try:
            value = _PARSERS[key](overrides[key])
            fields = _POSITION_FIELDS if key == "letters" else (key,)
            profile = profile.replace_fields(**dict.fromkeys(fields, value))
        except ValueError as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
            cause = cause.removeprefix("Value error, ")
            raise UserError(
                f"{prefix}{key}={overrides[key]!r}: {cause[0].lower()}{cause[1:]}.",
                code="invalid_setting",
                parameter="settings",
            ) from error
    return _unify_apostrophes(profile) if overrides else profile


def _unify_apostrophes(profile: OrthographyProfile) -> OrthographyProfile:
    """Return `profile` with its own apostrophe for any variant that is listed as a letter."""
    letters = {field: getattr(profile, field) for field in _POSITION_FIELDS}
    listed = [mark for mark in "".join(letters.values()) if mark in APOSTROPHES]
    if not listed:
        return profile
    apostrophe = profile.apostrophe or listed[0]
    table = str.maketrans(dict.fromkeys(APOSTROPHES, apostrophe))
    unified = {field: "".join(dict.fromkeys(m.translate(table))) for field, m in letters.items()}
    return profile.replace_fields(apostrophe=apostrophe, **unified)


def _parse_list(value: object) -> list[str]:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        value = " ".join(value)
    if not isinstance(value, str):
        raise ValueError("expected text, with spaces between its items, or a list of strings")
    return normalize_line(value).split()


def _parse_marks(value: object) -> str:
    return "".join(dict.fromkeys("".join(_parse_list(value))))


def _parse_abbreviations(value: object) -> list[str]:
    words = [word.rstrip(",").removesuffix(".").rpartition(".")[2] for word in _parse_list(value)]
    if "" in words:
        raise ValueError("expected words such as Prof, with spaces between them")
    return words


def _parse_quotes(value: object) -> list[str]:
    pairs = _parse_list(value)
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("expected pairs of an opening and a closing mark, such as «» “”")
    return pairs


def _parse_clitics(value: object) -> dict[str, Attachment]:
    clitics = [clitic.lower().translate(_CLITIC_KEY) for clitic in _parse_list(value)]
    for clitic in clitics:
        stem = clitic[1:] if clitic[0] == "'" else clitic[:-1] if clitic[-1] in "'-" else ""
        if not 0 < len(stem) <= 6 - (clitic[0] == "'") or "'" in stem or "-" in stem:
            raise ValueError(f"{clitic} is not a short clitic of the form l', il- or 's")
    return build_clitic_table(clitics)


def _parse_separator(value: object) -> str:
    if not isinstance(value, str) or value not in (*_SEPARATORS, *_SEPARATORS.values()):
        raise ValueError(f"expected one of {', '.join(_SEPARATORS)}")
    return _SEPARATORS.get(value, value)


def _parse_boolean(value: object) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise ValueError("expected true or false")
    return str(value).lower() == "true"


_PARSERS: dict[str, Callable[[object], object]] = {
    "letters": _parse_marks,
    **dict.fromkeys(_POSITION_FIELDS, _parse_marks),
    "apostrophe": _parse_marks,
    "apostrophe_variants": _parse_marks,
    "word_separator": _parse_separator,
    "unsegmented_tibetan": _parse_boolean,
    "sentence_ends": _parse_marks,
    "abbreviations": _parse_abbreviations,
    "quotes": _parse_quotes,
    "case_mapping": str,
    "verse_numbers": _parse_boolean,
    "clitics": _parse_clitics,
    "starts_with_capital": _parse_boolean,
    "capitals_mark_names": _parse_boolean,
}
OVERRIDE_KEYS = tuple(_PARSERS)
