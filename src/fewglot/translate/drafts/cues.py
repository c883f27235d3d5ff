"""Extraction of each source word's cues (see `lexicon`) from word alignment counts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import exp

from fewglot.translate.drafts.lexicon import LexiconEntry
from fewglot.translate.drafts.words import BoundedCache, TokenizedSentence

_MIN_CUE_LENGTH = 5
"""Including word boundaries. A shorter word is a cue only as a whole."""
_MAX_WORD_LENGTH = 30
_MAX_CUE_COUNT = 5
_MAX_TRANSLATION_COUNT = 40
_MIN_LINK_COUNT = 0.3
_MIN_CUE_PROBABILITY = 0.05
_RECALL_SMOOTHING = 1.5
"""Added to a word's count, because its cues were selected on the same occurrences."""

type LinkCounts = Mapping[str, Mapping[str, float]]
"""By source word, the expected number of links to each target word."""


def build_entries(
    link_counts: LinkCounts,
    sources: Sequence[TokenizedSentence],
    targets: Sequence[TokenizedSentence],
) -> dict[str, LexiconEntry]:
    """Return the entries, in sorted order, of the words that have cues in `link_counts`.

    `sources` and `targets` are the sentence pairs that the links were counted in.
    """
    source_counts, target_counts = (
        Counter(key for sentence in side for key in sentence.word_keys)
        for side in (sources, targets)
    )
    substrings = BoundedCache(_list_substrings)
    substring_counts: defaultdict[str, int] = defaultdict(int)
    for word, count in target_counts.items():
        for substring in substrings[word]:
            substring_counts[substring] += count
    cues = {
        word: word_cues
        for word, links in sorted(link_counts.items())
        if (word_cues := _select_cues(links, source_counts[word], substrings, substring_counts))
    }
    hit_counts = Counter(
        key
        for source, target in zip(sources, targets, strict=True)
        for key in source.word_keys
        if any(map(target.padded_text.__contains__, cues.get(key, ())))
    )

    def compute_reliability(word: str) -> float:
        chance = 1 - exp(-sum(substring_counts[cue] for cue in cues[word]) / len(targets))
        recall = hit_counts[word] / (source_counts[word] + _RECALL_SMOOTHING)
        return round(max(0, recall - chance), 2)

    return {word: LexiconEntry(compute_reliability(word), cues[word]) for word in cues}


def _list_substrings(word: str) -> list[str]:
    padded = f" {word} "
    if len(word) > _MAX_WORD_LENGTH or len(padded) <= _MIN_CUE_LENGTH:
        return [padded]
    return sorted(
        {
            padded[start:stop]
            for start in range(len(padded))
            for stop in range(start + _MIN_CUE_LENGTH, len(padded) + 1)
        }
    )


def _select_cues(
    links: Mapping[str, float],
    word_count: int,
    substrings: Mapping[str, list[str]],
    substring_counts: Mapping[str, int],
) -> dict[str, float]:
    """Cover `links` greedily with the substrings that have the highest Dice coefficient."""
    pending = {
        word: count
        for word, count in Counter(links).most_common(_MAX_TRANSLATION_COUNT)
        if count >= _MIN_LINK_COUNT
    }
    cues: dict[str, float] = {}
    while pending and len(cues) < _MAX_CUE_COUNT:
        masses: defaultdict[str, float] = defaultdict(float)
        for word, count in pending.items():
            for substring in substrings[word]:
                masses[substring] += count
        min_mass = _MIN_CUE_PROBABILITY * word_count
        candidates = [
            (mass / (word_count + substring_counts[cue]), len(cue), cue)
            for cue, mass in masses.items()
            if mass >= min_mass
        ]
        if not candidates:
            break
        *_, best_cue = max(candidates)
        cues[best_cue] = round(min(1, masses[best_cue] / word_count), 2)
        pending = {word: count for word, count in pending.items() if best_cue not in f" {word} "}
    return cues
