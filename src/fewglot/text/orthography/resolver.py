"""Selection of each language's profile for a run: saved, or estimated once from its text."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, zip_longest

from fewglot.errors import UserError
from fewglot.text.orthography.estimation import estimate_profile, take_sample
from fewglot.text.orthography.overrides import apply_overrides
from fewglot.text.orthography.profile import OrthographyProfile

type OrthographyOverrides = Mapping[str, Mapping[str, object]]
"""The settings `orthography.LANG.KEY`, by language and key."""


class ProfileResolver:
    """Resolves each language's profile once, so that all inputs of a run share it.

    `fixed_profiles` are used unchanged. Other languages are estimated, with `overrides`.
    """

    def __init__(
        self,
        overrides: OrthographyOverrides | None = None,
        fixed_profiles: Mapping[str, OrthographyProfile] | None = None,
    ) -> None:
        self.profiles = dict(fixed_profiles or {})
        """The profiles resolved so far, by language."""
        self._overrides = overrides or {}
        self._samples: dict[str, list[list[str]]] = defaultdict(list)
        for language in self._overrides:  # fail before any input is read
            self._apply_overrides(language, OrthographyProfile())

    def check_languages(self, languages: Collection[str]) -> None:
        """Raise a UserError if an override names a language that is not in `languages`."""
        for language, values in self._overrides.items():
            if language not in languages:
                raise UserError(
                    f"orthography.{language}.{next(iter(values), 'KEY')}: there is no language "
                    f"'{language}' in this command. Its languages are: {', '.join(languages)}.",
                    code="unknown_language",
                    parameter="settings",
                )

    def inherit_profiles(self, profiles: Mapping[str, OrthographyProfile]) -> None:
        """Use the `profiles` of a parent model, with the overrides, for unresolved languages."""
        for language, profile in profiles.items():
            if language not in self.profiles:
                self.profiles[language] = self._apply_overrides(language, profile)

    def add_sample(self, language: str, lines: Iterable[str]) -> Iterator[str]:
        """Keep the first raw `lines` for estimating `language`, and return all of `lines`."""
        remaining = iter(lines)
        if language in self.profiles:
            return remaining
        self._samples[language].append(sample := take_sample(remaining))
        return chain(sample, remaining)

    def resolve_profile(self, language: str, lines: Iterable[str] = ()) -> OrthographyProfile:
        """Return the profile of `language`. The first call estimates it, also from `lines`."""
        if language not in self.profiles:
            self.add_sample(language, lines)
            # Interleaved, so that a large input does not displace a small one from the sample.
            rows = zip_longest(*self._samples.pop(language))
            self.profiles[language] = estimate_profile(
                filter(None, chain.from_iterable(rows)),
                self._overrides.get(language),
                prefix=f"orthography.{language}.",
            )
        return self.profiles[language]

    def _apply_overrides(self, language: str, profile: OrthographyProfile) -> OrthographyProfile:
        overrides = self._overrides.get(language, {})
        return apply_overrides(profile, overrides, prefix=f"orthography.{language}.")
