"""Reading and writing a translator's codecs: vocabularies.json and orthography.json."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from fewglot.storage.directory import ORTHOGRAPHY_FILE, VOCABULARIES_FILE, ModelDirectory
from fewglot.text.orthography import OrthographyProfile
from fewglot.text.orthography.persistence import read_orthographies, write_orthographies
from fewglot.text.orthography.profile import LEGACY_VERSION
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.codecs.spellings import WordStatistics
from fewglot.translate.codecs.subword import SubwordCodec
from fewglot.translate.codecs.word import WordCodec

_LEGACY_CASE_FIELDS = {"starts_with_capital", "capitals_mark_names"}


def write_codecs(directory: ModelDirectory, codecs: Mapping[str, TextCodec]) -> None:
    """Save `codecs`, by language, and their orthography profiles in `directory`."""
    write_orthographies(directory, {name: codec.orthography for name, codec in codecs.items()})
    fields = {name: _serialize_codec(codec) for name, codec in codecs.items()}
    directory.write_json(VOCABULARIES_FILE, fields)


def read_codecs_of_type[T: TextCodec](
    directory: ModelDirectory, codec_type: type[T]
) -> dict[str, T]:
    """Return the codecs in `directory`, by language. All must be instances of `codec_type`."""
    codecs = read_codecs(directory)
    with directory.guard_reading(VOCABULARIES_FILE):
        matches = {name: codec for name, codec in codecs.items() if isinstance(codec, codec_type)}
        if len(matches) < len(codecs):
            raise ValueError("it has another kind of vocabulary")
    return matches


def read_codecs(directory: ModelDirectory) -> dict[str, TextCodec]:
    """Return the codecs in `directory`, by language.

    A version 1 profile, that of formats 1 to 4, is among the codec's own fields.
    """
    saved_codecs = directory.read_json(VOCABULARIES_FILE, dict[str, dict[str, Any]])
    profiles = read_orthographies(directory)
    with directory.guard_reading(VOCABULARIES_FILE):
        return {
            name: _build_codec(fields, profiles.get(name)) for name, fields in saved_codecs.items()
        }


def _serialize_codec(codec: TextCodec) -> dict[str, Any]:
    fields: dict[str, Any] = TypeAdapter(type(codec)).dump_python(codec, mode="json")
    profile = codec.orthography
    if profile.version == LEGACY_VERSION and isinstance(codec, WordCodec):
        fields["writing"] = profile.model_dump(mode="json", exclude_defaults=True)
    elif profile.version == LEGACY_VERSION:
        fields["spellings"] |= profile.model_dump(include=_LEGACY_CASE_FIELDS)
    return fields


def _build_codec(fields: dict[str, Any], profile: OrthographyProfile | None) -> TextCodec:
    if "subwords" not in fields:
        if "writing" in fields:
            profile = OrthographyProfile.from_legacy_writing(fields["writing"])
        return _validate_fields(WordCodec, fields, profile)
    statistics = TypeAdapter(dict[str, Any]).validate_python(fields["spellings"])
    if legacy_fields := {key: statistics[key] for key in _LEGACY_CASE_FIELDS if key in statistics}:
        profile = OrthographyProfile.from_legacy_writing(legacy_fields)
    spellings = _validate_fields(WordStatistics, statistics, profile)
    return TypeAdapter(SubwordCodec).validate_python(fields | {"spellings": spellings})


def _validate_fields[T: (WordCodec, WordStatistics)](
    value_type: type[T], fields: dict[str, Any], profile: OrthographyProfile | None
) -> T:
    """Return `fields` as a `value_type` that has `profile`, and folds its vocabulary by it."""
    if profile is None:
        raise ValueError(f"{ORTHOGRAPHY_FILE} lacks one of its languages")
    value = TypeAdapter(value_type).validate_python(fields | {"orthography": profile})
    return replace(value, vocabulary=value.vocabulary.with_orthography(profile))
