"""Language identification by the unigram frequencies of a model's vocabularies."""

import math
from collections.abc import Mapping, Sequence

from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import DEFAULT_PROFILE
from fewglot.text.tokenization import has_letter, is_verbatim

_PREFIX_LENGTH = 1_000
_SMOOTHING = 1e-7
_SAMPLE_LINE_COUNT, _SAMPLE_LINE_LENGTH = 50, 300
_MIN_FREQUENCY_RATIO = 10
"""A word is evidence for a language if it is this many times more frequent there."""
_MIN_EVIDENCE_WORDS, _MIN_EVIDENCE_FRACTION, _MIN_EVIDENCE_RATIO = 4, 0.3, 4


def detect_language(text: str, vocabularies: Mapping[str, Vocabulary]) -> tuple[str, float]:
    """Return the most likely language of `vocabularies` for `text`, and its vocabulary coverage.

    Only a prefix of `text` is read. Coverage is the fraction of its words in that vocabulary.
    """
    prefix = DEFAULT_PROFILE.normalize(text[:_PREFIX_LENGTH])
    words = [word for _, word in DEFAULT_PROFILE.find_token_spans(prefix) if has_letter(word)]
    frequencies = {
        name: list(map(vocabulary.get_frequency, words))
        for name, vocabulary in vocabularies.items()
    }
    language = max(
        frequencies,
        key=lambda name: sum(math.log(frequency + _SMOOTHING) for frequency in frequencies[name]),
    )
    return language, sum(map(bool, frequencies[language])) / max(1, len(words))


def detect_unexpected_language(
    lines: Sequence[str], expected: str, vocabularies: Mapping[str, Vocabulary]
) -> str | None:
    """Return the language of the normalized `lines` if it clearly differs from `expected`.

    The candidates are the keys of `vocabularies`. Only a sample of `lines` is read. The result is
    None if the evidence is weak: unknown words, names and numbers count for no language.
    """
    sample = lines[:: 1 + len(lines) // _SAMPLE_LINE_COUNT]
    words = [word for line in sample for word in _extract_words(line[:_SAMPLE_LINE_LENGTH])]
    if len(words) < _MIN_EVIDENCE_WORDS:
        return None
    evidence_counts: dict[str, int] = {}
    for language in (name for name in vocabularies if name != expected):
        supporting = _select_typical_words(words, vocabularies[language], vocabularies[expected])
        opposing = _select_typical_words(words, vocabularies[expected], vocabularies[language])
        min_count = max(_MIN_EVIDENCE_FRACTION * len(words), _MIN_EVIDENCE_RATIO * len(opposing))
        if len(set(supporting)) >= _MIN_EVIDENCE_WORDS and len(supporting) >= min_count:
            evidence_counts[language] = len(supporting)
    return max(evidence_counts, key=evidence_counts.__getitem__, default=None)


def _extract_words(line: str) -> list[str]:
    """Return the case-folded words, except non-initial capitalized ones, which may be names."""
    words = [
        word
        for _, word in DEFAULT_PROFILE.find_token_spans(line)
        if has_letter(word) and not is_verbatim(word)
    ]
    if not line.isupper():
        words[1:] = [word for word in words[1:] if not word[0].isupper()]
    return list(map(DEFAULT_PROFILE.fold_case, words))


def _select_typical_words(words: list[str], vocabulary: Vocabulary, other: Vocabulary) -> list[str]:
    """Return the `words` that are far more frequent in `vocabulary` than in `other`."""
    # A word that `other` lacks may be just rarer than its rarest word.
    min_frequency = other.get_frequency(other.words[-1]) if other.words else 0
    return [
        word
        for word in words
        if vocabulary.get_frequency(word) > _MIN_FREQUENCY_RATIO * other.get_frequency(word)
        and vocabulary.get_frequency(word) > min_frequency
    ]
