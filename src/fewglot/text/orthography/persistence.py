"""Reading and writing orthography.json, the profiles of a model's languages."""

from collections.abc import Mapping

from fewglot.storage.directory import ORTHOGRAPHY_FILE, ModelDirectory
from fewglot.storage.metadata import FIRST_FORMAT_WITH_ORTHOGRAPHY
from fewglot.text.orthography.profile import LEGACY_PROFILE, LEGACY_VERSION, OrthographyProfile


def read_orthographies(directory: ModelDirectory) -> dict[str, OrthographyProfile]:
    """Return the version 2 profiles of the model in `directory`, by language.

    A language that is absent has version 1: all of formats 1 to 4, and of models that continue one.
    """
    if directory.read_metadata().format_version < FIRST_FORMAT_WITH_ORTHOGRAPHY:
        return {}
    return directory.read_json(ORTHOGRAPHY_FILE, dict[str, OrthographyProfile])


def read_model_profiles(directory: ModelDirectory) -> dict[str, OrthographyProfile]:
    """Return a profile for every language of the model: the saved one, or `LEGACY_PROFILE`."""
    saved = read_orthographies(directory)
    return {name: saved.get(name, LEGACY_PROFILE) for name in directory.read_metadata().languages}


def write_orthographies(
    directory: ModelDirectory, profiles: Mapping[str, OrthographyProfile]
) -> None:
    """Write the version 2 `profiles`. Those of version 1 are part of vocabularies.json."""
    current = {name: p for name, p in profiles.items() if p.version != LEGACY_VERSION}
    directory.write_json(ORTHOGRAPHY_FILE, current)
