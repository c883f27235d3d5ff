"""Choosing the orthography profile and the clitics for a parser's input, and applying them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain, pairwise

from fewglot.parse import UNNAMED_LANGUAGE
from fewglot.parse.clitics import COMMON_WORD_COUNT, Clitics
from fewglot.text.orthography import (
    DEFAULT_PROFILE,
    LEGACY_PROFILE,
    OrthographyProfile,
    estimate_profile,
)
from fewglot.text.orthography.characters import APOSTROPHES
from fewglot.text.orthography.clitics import CliticSplitter
from fewglot.text.tokenization import has_letter

MIN_ESTIMATION_WORDS = 2_000
_MIN_COMMON_TOKEN_FRACTION = 0.2
_MIN_COMMON_TYPE_FRACTION = 0.35
"""Related languages share frequent tokens, but few of their frequent types."""
_NO_CLITICS = CliticSplitter((), (), DEFAULT_PROFILE.fold_case)
_APOSTROPHES = frozenset(APOSTROPHES)

type Span = tuple[int, int]


@dataclass(frozen=True)
class Tokenizer:
    """Tokenizes for one parser, given the `clitics` of its treebanks and its saved `profiles`.

    A parser without `profiles` is of format 3 or 4, and has version 1 for every language.
    """

    clitics: Mapping[str, Clitics] = field(default_factory=dict)
    profiles: Mapping[str, OrthographyProfile] = field(default_factory=dict)

    def get_profile(self, language: str | None) -> OrthographyProfile:
        """Return the saved profile of `language`, or the default of this parser's version."""
        default = DEFAULT_PROFILE if self.profiles else LEGACY_PROFILE
        return self.profiles.get(language or "", default)

    def needs_sample(self, language: str | None) -> bool:
        """Return whether the result of `build_segmenter` for `language` depends on its sample."""
        return bool(self.profiles) and language not in self.profiles

    def build_segmenter(self, language: str | None, sample: Sequence[str] = ()) -> Segmenter:
        """Return the segmenter of a text in `language` whose first raw lines are `sample`.

        If `language` is None, it is identified. One without a saved profile gets a profile
        estimated from a `sample` of at least `MIN_ESTIMATION_WORDS` words.
        """
        identifier = None if language else self
        if self.needs_sample(language):
            tokens = DEFAULT_PROFILE.split_words(" ".join(map(DEFAULT_PROFILE.normalize, sample)))
            words = list(filter(has_letter, tokens))
            if len(words) >= MIN_ESTIMATION_WORDS:
                language = language or self._identify_by_types(words)
                if language not in self.profiles:
                    profile = estimate_profile(sample)
                    # No sentence is split at an apostrophe that is a letter of the language.
                    is_letter = profile.apostrophe.isalpha() or profile.apostrophe_words
                    return Segmenter(profile, None, None if is_letter else identifier)
            elif not (language := language or self.identify_language(words)):
                return Segmenter(self._fallback_profile, _NO_CLITICS, identifier)
        return Segmenter(self.get_profile(language), self.splitters.get(language or ""), identifier)

    def identify_language(self, tokens: list[str]) -> str | None:
        """Return the language whose common words cover most of `tokens`, if any covers enough."""
        best_language, best_fraction = None, _MIN_COMMON_TOKEN_FRACTION
        for language, common_words in self._common_words.items():
            parts = self.splitters.get(language, _NO_CLITICS).split_tokens(tokens)
            keys = map(self.get_profile(language).fold_case, filter(has_letter, parts))
            # An apostrophe is no evidence, since its tokenization depends on the language.
            flags = [key in common_words for key in keys if "'" not in key]
            if (fraction := sum(flags) / max(1, len(flags))) >= best_fraction:
                best_language, best_fraction = language, fraction
        return best_language

    def normalize_forms(self, forms: list[str], language: str | None) -> list[str]:
        """Return the `forms` of one sentence as the training data of `language` spells them."""
        text = "".join(forms)
        if not self.profiles or (text.isascii() and _APOSTROPHES.isdisjoint(text)):
            return forms
        if language in (None, UNNAMED_LANGUAGE) and language not in self.profiles:
            language = self.identify_language(forms)
            profile = self.get_profile(language) if language else self._fallback_profile
        else:
            profile = self.get_profile(language)
        return [_normalize_form(form, profile) for form in forms]

    @cached_property
    def splitters(self) -> dict[str, CliticSplitter]:
        """For each language with a treebank, a splitter that detaches every enclitic."""
        return {
            language: CliticSplitter(
                clitics.before,
                clitics.after,
                self.get_profile(language).fold_case,
                is_recursive=True,
            )
            for language, clitics in self.clitics.items()
        }

    @cached_property
    def _common_words(self) -> dict[str, frozenset[str]]:
        sources: dict[str, OrthographyProfile | Clitics] = {**self.profiles, **self.clitics}
        languages = dict.fromkeys([*self.clitics, *self.profiles])
        return {language: frozenset(sources[language].common_words) for language in languages}

    @property
    def _fallback_profile(self) -> OrthographyProfile:
        """The profile of a text that is too short to identify."""
        return next(iter(self.profiles.values())) if len(self.profiles) == 1 else DEFAULT_PROFILE

    def _identify_by_types(self, words: Iterable[str]) -> str | None:
        counts = Counter(map(DEFAULT_PROFILE.fold_case, words))
        frequent_words = {word for word, _ in counts.most_common(COMMON_WORD_COUNT)}
        overlaps = {
            name: len(frequent_words & common) for name, common in self._common_words.items()
        }
        language = max(overlaps, key=overlaps.__getitem__)
        is_match = overlaps[language] >= _MIN_COMMON_TYPE_FRACTION * len(frequent_words)
        return language if is_match else None


@dataclass(frozen=True)
class Segmenter:
    """Splits the lines of one text into sentences and tokens."""

    profile: OrthographyProfile
    splitter: CliticSplitter | None
    """The clitics of the language's treebank. If None, those of `profile` apply."""
    identifier: Tokenizer | None
    """If set, a sentence that is in the language of a treebank is also split at its clitics."""

    def segment_line(self, line: str) -> list[list[Span]]:
        """Return the (start, end) in the clean `line` of each token, by sentence."""
        sentences = filter(None, self.profile.segment_line(line, self.splitter))
        return [self._split_identified_clitics(line, spans) for spans in sentences]

    def _split_identified_clitics(self, line: str, spans: list[Span]) -> list[Span]:
        # One sentence is too little evidence to split at U+02BC or U+A78C, which are letters.
        text = line[spans[0][0] : spans[-1][1]]
        if not self.identifier or not ("'" in text or "’" in text):
            return spans
        tokens = [line[start:end] for start, end in spans]
        splitter = self.identifier.splitters.get(self.identifier.identify_language(tokens) or "")
        if splitter is None:
            return spans
        parts = (self.profile.detach_clitics([token], splitter) for token in tokens)
        return list(
            chain.from_iterable(
                pairwise(accumulate(map(len, token_parts), initial=start))
                for (start, _), token_parts in zip(spans, parts, strict=True)
            )
        )


def _normalize_form(form: str, profile: OrthographyProfile) -> str:
    if form.isalpha() and form.isascii():
        return form
    form = profile.normalize(form) or form
    if profile.is_legacy or not profile.apostrophe or "/" in form:
        return form
    # `normalize` takes an apostrophe at an edge for a quote mark, but in `l’` it is in the word.
    variants = set(profile.apostrophe_variants) - {profile.apostrophe.upper()}
    if variants.isdisjoint(form) or not has_letter(form):
        return form
    return "".join(profile.apostrophe if mark in variants else mark for mark in form)
