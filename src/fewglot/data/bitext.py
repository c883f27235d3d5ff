"""Parallel sentences: validation, merging and the training/dev split."""

import hashlib
import logging
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.corpus import Corpus
from fewglot.data.leakage import find_lines_in_corpus, find_overlap, find_repeated_pairs
from fewglot.data.spool import PairSpool
from fewglot.data.vocabulary import Vocabulary
from fewglot.errors import UserError, format_option
from fewglot.text.duplicates import compute_key
from fewglot.text.orthography import DEFAULT_PROFILE, OrthographyProfile
from fewglot.text.tokenization import fold_case, has_letter

log = logging.getLogger(__name__)

MIN_HELD_OUT_PAIRS, _MAX_HELD_OUT_PAIRS, _HELD_OUT_FRACTION = 10, 1_000, 0.03
_SAMPLE_PAIR_COUNT, _MIN_FOREIGN_WORDS, _MIN_FOREIGN_FRACTION = 200, 20, 0.6
_MIN_RUNNING_WORDS, _FREQUENT_WORD_COUNT, _MIN_FREQUENT_WORD_RATIO = 200, 100, 0.15
_MAX_LENGTH_DEVIATION = 1.6
"""The largest factor between a sentence pair's length ratio and that of its paragraph."""

_WARNING_FRACTION = 0.1
_TRAINING_OVERLAP_CAUSE = "the training text has exact or near duplicates of"

type LinePairs = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Bitext:
    """Parallel text: pairs of lines, each in the order of the two `languages`."""

    languages: tuple[str, str]
    lines: LinePairs
    name: str
    """The file names, for messages."""
    is_bidirectional: bool = False
    """Whether the user supplied pairs in both directions."""
    contamination: str | None = None
    """For a dev set that overlaps the training data: the cause, as a clause for messages."""
    orthographies: Mapping[str, OrthographyProfile] = field(default_factory=dict)
    """The profile of each of the `languages`, in that order. `lines` are normalized by them."""

    def __post_init__(self) -> None:
        profiles = {name: self.orthographies.get(name, DEFAULT_PROFILE) for name in self.languages}
        object.__setattr__(self, "orthographies", profiles)

    def orient_from(self, language: str) -> Self:
        """Return this bitext with `language` as the source side."""
        if language == self.languages[0]:
            return self
        lines = PairSpool((target, source) for source, target in self.lines)
        return replace(self, languages=self.languages[::-1], lines=lines)

    def iterate_sentence_pairs(self) -> Iterator[tuple[str, str]]:
        """Yield the pairs, with paragraphs split if their sentence counts and lengths match."""
        profiles = list(self.orthographies.values())
        return chain.from_iterable(_split_pair(pair, profiles) for pair in self.lines)

    def compute_fingerprints(self) -> IntArray:
        """Return (2 * pairs,): the hashes of each pair's exact text and normalized words."""
        return np.fromiter(chain.from_iterable(map(_compute_fingerprints, self.lines)), np.int64)

    def exclude_rows(self, rows: Collection[int]) -> Self:
        """Return a copy without the pairs at the indices `rows`."""
        remaining_pairs = (pair for row, pair in enumerate(self.lines) if row not in rows)
        return replace(self, lines=PairSpool(remaining_pairs)) if rows else self

    def check_languages(self, vocabularies: Mapping[str, Vocabulary]) -> None:
        """Raise `UserError` if a side does not match its language's entry in `vocabularies`."""
        sample = self.lines[:_SAMPLE_PAIR_COUNT]
        sides = [
            [
                word
                for line in side
                for _, word in profile.find_token_spans(line)
                if has_letter(word)
            ]
            for profile, *side in zip(self.orthographies.values(), *sample, strict=True)
        ]
        expected = [vocabularies[language] for language in self.languages]
        if all(map(_is_other_language, sides, expected, expected[::-1], strict=True)):
            raise UserError(
                f"{self.name} seem to be the wrong way round: each has the other language's "
                f"words. Swap the files of {' and '.join(self.languages)}.",
                code="swapped_languages",
            )
        for language, words, vocabulary in zip(self.languages, sides, expected, strict=True):
            is_running_text = len(words) > max(_MIN_RUNNING_WORDS, 4 * len(sample))
            if is_running_text and _lacks_frequent_words(words, vocabulary):
                raise UserError(
                    f"{self.name}: the side given as '{language}' has next to none of that "
                    "language's most frequent words. Check the language name of each file.",
                    code="wrong_language",
                )


def expand_directions(bitexts: Iterable[Bitext]) -> list[Bitext]:
    """Return each of `bitexts` in both translation directions."""
    return [bitext.orient_from(language) for bitext in bitexts for language in bitext.languages]


def list_requested_directions(bitexts: Iterable[Bitext]) -> list[tuple[str, str]]:
    """Return the (source, target) directions in which the user gave `bitexts`."""
    return [
        direction
        for bitext in bitexts
        for direction in [bitext.languages, bitext.languages[::-1]][: 1 + bitext.is_bidirectional]
    ]


def merge_bitexts(bitexts: Iterable[Bitext]) -> list[Bitext]:
    """Concatenate `bitexts` into one per language pair, in the direction of its first bitext."""
    merged: dict[frozenset[str], Bitext] = {}
    for bitext in bitexts:
        if previous := merged.get(key := frozenset(bitext.languages)):
            oriented = bitext.orient_from(previous.languages[0])
            lines = PairSpool(chain(previous.lines, oriented.lines))
            is_bidirectional = previous.is_bidirectional or previous.languages != bitext.languages
            name = f"{previous.name}, {bitext.name}"
            bitext = replace(previous, lines=lines, name=name, is_bidirectional=is_bidirectional)
        merged[key] = bitext
    return list(merged.values())


def merge_in_order(bitexts: Iterable[Bitext], languages: Sequence[str]) -> list[Bitext]:
    """Concatenate `bitexts` into one per language pair, oriented in the order of `languages`."""
    return merge_bitexts(
        bitext.orient_from(min(bitext.languages, key=languages.index)) for bitext in bitexts
    )


def split_train_dev(
    pairs: Sequence[Bitext], dev: Sequence[Bitext], trained_fingerprints: Collection[int] = ()
) -> tuple[list[Bitext], list[Bitext]]:
    """Return the training and dev sets. A language pair absent from `dev` holds out some `pairs`.

    `trained_fingerprints` identify the pairs that the model was already trained on. A dev set has
    no pair that is among them, repeats another, or nearly duplicates a training pair. If too few
    pairs would remain, it keeps them and its `contamination` is set.
    """
    training_sets = []
    dev_sets = {frozenset(bitext.languages): bitext for bitext in merge_bitexts(dev)}
    for bitext in merge_bitexts(pairs):
        user_dev = dev_sets.get(key := frozenset(bitext.languages))
        training_set, dev_set = (
            (bitext, user_dev) if user_dev else _hold_out_pairs(bitext, trained_fingerprints)
        )
        trained_rows = {
            row
            for row, pair in enumerate(dev_set.lines)
            if _is_trained_pair(pair, trained_fingerprints)
        }
        dev_set = _exclude_dev_rows(dev_set, trained_rows, "the model has learned from")
        training_set, dev_sets[key] = _remove_overlap(
            training_set, _exclude_repeats(dev_set), is_user_supplied=bool(user_dev)
        )
        training_sets.append(training_set)
    return training_sets, list(dev_sets.values())


def exclude_corpus_overlap(dev: Iterable[Bitext], corpora: Mapping[str, Corpus]) -> list[Bitext]:
    """Return the `dev` sets without repeated pairs and pairs that have a side in `corpora`.

    As in `split_train_dev`, a set that would become too small has its `contamination` set instead.
    """
    filtered = []
    for bitext in map(_exclude_repeats, dev):
        rows: set[int] = set()
        for side, language in enumerate(bitext.languages):
            if language in corpora:
                lines = [pair[side] for pair in bitext.lines]
                rows |= find_lines_in_corpus(lines, corpora[language])
        filtered.append(_exclude_dev_rows(bitext, rows, _TRAINING_OVERLAP_CAUSE))
    return filtered


def compute_fingerprint(pair: tuple[str, str]) -> int:
    """Return a 63-bit hash of `pair` that is independent of the order of its two sides."""
    return int.from_bytes(hashlib.sha1(repr(sorted(pair)).encode()).digest()[:8]) >> 1


def summarize_bitexts(bitexts: Iterable[Bitext], language: str, key: str) -> dict[str, int | str]:
    """Return the count and CRC-32 of the pairs of `bitexts` that include `language`.

    The result has the entries `key` and `key_crc`, or is empty if there are no such pairs.
    """
    pairs = (pair for bitext in bitexts if language in bitext.languages for pair in bitext.lines)
    pair_count = checksum = 0
    # Streams the `repr` of the list of pairs, whose checksum saved runs contain.
    for pair_count, pair in enumerate(pairs, start=1):
        checksum = zlib.crc32(f"{', ' if pair_count > 1 else '['}{pair!r}".encode(), checksum)
    return {key: pair_count, f"{key}_crc": zlib.crc32(b"]", checksum)} if pair_count else {}


def _hold_out_pairs(bitext: Bitext, trained_fingerprints: Collection[int]) -> tuple[Bitext, Bitext]:
    """Return (training set, dev set). The split depends only on the text, so it is reproducible."""
    fingerprints = np.fromiter(map(compute_fingerprint, bitext.lines), np.int64)
    _, rows = np.unique(fingerprints, return_index=True)
    is_trained = np.fromiter(
        (_is_trained_pair(pair, trained_fingerprints) for pair in bitext.lines), bool
    )
    distinct_rows = rows[np.argsort(is_trained[rows], kind="stable")]
    pair_count = len(distinct_rows)
    if pair_count < 2 * MIN_HELD_OUT_PAIRS:
        raise UserError(
            f"{bitext.name}: {pair_count} distinct pairs are too few to hold out a dev set. "
            f"Provide at least {2 * MIN_HELD_OUT_PAIRS}; good results require thousands.",
            code="too_few_pairs",
        )
    dev_size = max(_HELD_OUT_FRACTION * pair_count, min(5 * MIN_HELD_OUT_PAIRS, pair_count / 10))
    dev_size = int(min(_MAX_HELD_OUT_PAIRS, max(MIN_HELD_OUT_PAIRS, dev_size)))
    dev_rows = distinct_rows[:dev_size].tolist()
    pairs_by_row = {row: bitext.lines[row] for row in sorted(dev_rows)}
    dev_pairs = [pairs_by_row[row] for row in dev_rows]
    dev_sides = {fold_case(side) for pair in dev_pairs for side in pair}
    training_set = PairSpool(
        pair for pair in bitext.lines if dev_sides.isdisjoint(map(fold_case, pair))
    )
    if not training_set:
        raise UserError(
            f"{bitext.name}: one side repeats only a few distinct lines, so no training pair "
            "remains after holding out a dev set. Provide more varied pairs.",
            code="repetitive_pairs",
        )
    log.info(f"{'-'.join(bitext.languages)}: {len(dev_pairs):,} pairs are held out as the dev set")
    return replace(bitext, lines=training_set), replace(bitext, lines=dev_pairs)


def _compute_fingerprints(pair: tuple[str, str]) -> tuple[int, int]:
    normalized_pair = compute_key(pair[0]), compute_key(pair[1])
    return compute_fingerprint(pair), compute_fingerprint(normalized_pair)


def _is_trained_pair(pair: tuple[str, str], fingerprints: Collection[int]) -> bool:
    return bool(fingerprints) and any(key in fingerprints for key in _compute_fingerprints(pair))


def _remove_overlap(training: Bitext, dev: Bitext, is_user_supplied: bool) -> tuple[Bitext, Bitext]:
    """Remove the overlap from one of the two sets, preferably not from a user-supplied `dev`."""
    overlap = find_overlap(dev.orient_from(training.languages[0]).lines, training.lines)
    remaining_dev_count = len(dev.lines) - len(overlap.dev_rows)
    can_shrink_dev = remaining_dev_count >= max(MIN_HELD_OUT_PAIRS, len(dev.lines) / 2)
    can_shrink_training = 0 < 2 * len(overlap.training_rows) <= len(training.lines)
    if not can_shrink_training or (can_shrink_dev and not is_user_supplied):
        return training, _exclude_dev_rows(dev, overlap.dev_rows, _TRAINING_OVERLAP_CAUSE)
    log.log(
        logging.WARNING if is_user_supplied else logging.INFO,
        f"{training.name}: excluded {len(overlap.training_rows):,} pairs from training that are "
        "exact or near duplicates of dev pairs.",
    )
    return training.exclude_rows(overlap.training_rows), dev


def _exclude_repeats(dev: Bitext) -> Bitext:
    return _exclude_dev_rows(dev, find_repeated_pairs(dev.lines), "earlier dev pairs duplicate")


def _exclude_dev_rows(dev: Bitext, rows: Collection[int], cause: str) -> Bitext:
    """Return `dev` without `rows`, or with `contamination` set if too few pairs would remain.

    `cause` is the clause that precedes the row count in the message.
    """
    if not rows or dev.contamination:
        return dev
    problem = f"{cause} {len(rows):,} of the {len(dev.lines):,} dev pairs"
    if len(dev.lines) - len(rows) >= min(MIN_HELD_OUT_PAIRS, len(dev.lines) / 2):
        level = logging.WARNING if len(rows) > _WARNING_FRACTION * len(dev.lines) else logging.INFO
        log.log(level, f"{dev.name}: {problem}, so these are not scored.")
        return dev.exclude_rows(rows)
    log.warning(
        f'{dev.name}: {problem}, so the verdict will be "did not work". '
        f"Provide other pairs with {format_option('dev')}."
    )
    return replace(dev, contamination=problem)


def _is_other_language(words: Sequence[str], expected: Vocabulary, other: Vocabulary) -> bool:
    foreign_count = sum(other.get_frequency(word) > expected.get_frequency(word) for word in words)
    return foreign_count > _MIN_FOREIGN_FRACTION * len(words) > _MIN_FOREIGN_WORDS


def _lacks_frequent_words(words: Sequence[str], vocabulary: Vocabulary) -> bool:
    frequent_tokens = vocabulary.words[:_FREQUENT_WORD_COUNT]
    frequent_words = set(map(vocabulary.fold_case, filter(has_letter, frequent_tokens)))
    expected_count = sum(map(vocabulary.get_frequency, frequent_words)) * len(words)
    actual_count = sum(vocabulary.fold_case(word) in frequent_words for word in words)
    return actual_count < _MIN_FREQUENT_WORD_RATIO * expected_count


def _split_pair(
    line_pair: tuple[str, str], profiles: Sequence[OrthographyProfile]
) -> Iterator[tuple[str, str]]:
    source, target = line_pair
    sources, targets = profiles[0].split_sentences(source), profiles[1].split_sentences(target)
    pairs, length_ratio = list(zip(sources, targets, strict=False)), len(target) / len(source)
    deviations = (len(pair[1]) / len(pair[0]) / length_ratio for pair in pairs)
    lengths_match = all(
        1 / _MAX_LENGTH_DEVIATION < deviation < _MAX_LENGTH_DEVIATION for deviation in deviations
    )
    yield from pairs if len(sources) == len(targets) and lengths_match else [(source, target)]


@dataclass(frozen=True)
class TranslationData:
    """The monolingual and parallel training data of a translator."""

    corpora: dict[str, Corpus]
    """Each language's raw text, followed by its side of the pairs."""
    pairs: list[Bitext]
    """One bitext per language pair, with its languages in the order of `corpora`."""
