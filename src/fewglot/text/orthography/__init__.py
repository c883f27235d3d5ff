"""How a language is written: normalization, tokens, sentences, case and spacing."""

from fewglot.text.orthography.description import describe_profile
from fewglot.text.orthography.estimation import (
    estimate_legacy_profile,
    estimate_profile,
    take_sample,
)
from fewglot.text.orthography.overrides import apply_overrides
from fewglot.text.orthography.persistence import (
    read_model_profiles,
    read_orthographies,
    write_orthographies,
)
from fewglot.text.orthography.profile import DEFAULT_PROFILE, LEGACY_PROFILE, OrthographyProfile
from fewglot.text.orthography.resolver import ProfileResolver

__all__ = [
    "DEFAULT_PROFILE",
    "LEGACY_PROFILE",
    "OrthographyProfile",
    "ProfileResolver",
    "apply_overrides",
    "describe_profile",
    "estimate_legacy_profile",
    "estimate_profile",
    "read_model_profiles",
    "read_orthographies",
    "take_sample",
    "write_orthographies",
]
