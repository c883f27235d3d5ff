"""Seed dictionaries: word lists from the user that initialize any alignment method."""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.decisions import Decision, merge_decisions, select_pairs
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import is_path
from fewglot.formats.word_lists import LanguageColumn, WordList, get_word_list_name, read_word_list

log = logging.getLogger(__name__)

_MAX_LOGGED_PAIRS = 30
_MAX_TERM_LENGTH = 5
_MIN_TRIGRAM_FRACTION = 0.3


def check_languages(
    files: Mapping[str, WordList], languages: Sequence[str], required: bool
) -> Mapping[str, WordList]:
    """Validate the keys of the word list `files`, and return the files by non-anchor language.

    With two `languages`, the key may be either. If `required`, each non-anchor one needs a list.
    """
    other_languages = languages[1:]
    if len(other_languages) == 1 and list(files) == [languages[0]]:
        return {other_languages[0]: files[languages[0]]}
    for language, file in files.items():
        if language not in other_languages:
            raise UserError(
                f"{format_option('seed_words', {language: get_word_list_name(file)})}: "
                "a word list pairs the first language with another, and is named after that other: "
                f"{', '.join(other_languages)}.",
                code="unknown_language",
                parameter="seed_words",
            )
    if required and (missing := [name for name in other_languages if name not in files]):
        raise UserError(
            "The procrustes method needs a word list. "
            f"Add {format_option('seed_words', {missing[0]: 'FILE'})}.",
            code="missing_seed_words",
            parameter="seed_words",
        )
    return files


def read_seed_words(
    files: Mapping[str, WordList], vocabularies: Mapping[str, Vocabulary], encoding: Encodings
) -> list[Decision]:
    """Return the pairs of the word list `files`, by language, as merged `accept` decisions.

    Each list is between the first of `vocabularies` and its language.
    """
    anchor, *other_columns = (LanguageColumn(*item) for item in vocabularies.items())
    seeds = []
    for other in other_columns:
        if other.language in files:
            pairs = _read_pairs(files[other.language], anchor, other, encoding)
            name = get_word_list_name(files[other.language])
            pairs = _remove_sentences(name, pairs)
            _log_coverage(name, pairs, anchor, other)
            seeds += [Decision(anchor.language, other.language, *pair, "accept") for pair in pairs]
    return merge_decisions(seeds, {name: words.orthography for name, words in vocabularies.items()})


def index_seed_pairs(
    decisions: Sequence[Decision], vocabularies: Mapping[str, Vocabulary]
) -> dict[str, IntArray]:
    """Return the accepted `decisions` between the first of `vocabularies` and each other language.

    Each array is (2, pairs): indices into the two vocabularies, which contain both words.
    """
    (anchor, anchor_words), *others = vocabularies.items()
    seed_pairs = {}
    for language, words in others:
        pairs = select_pairs(decisions, (anchor, language), "accept")
        indices = ((anchor_words.find_index(a), words.find_index(b)) for a, b in pairs)
        if known_indices := sorted(pair for pair in indices if None not in pair):
            seed_pairs[language] = np.array(known_indices).T
    return seed_pairs


def select_unindexed_pairs(
    seeds: Sequence[Decision], vocabularies: Mapping[str, Vocabulary]
) -> list[Decision]:
    """Return the `seeds` with a phrase or a word outside `vocabularies`, which need own entries.

    They follow the other seeds of their terms, which they would otherwise displace.
    """

    def list_terms(seed: Decision) -> list[tuple[str, str]]:
        sides = (seed.source_language, seed.source), (seed.target_language, seed.target)
        return [(name, vocabularies[name].fold_case(term)) for name, term in sides]

    def is_unindexed(seed: Decision) -> bool:
        return any(vocabularies[name].find_index(term) is None for name, term in list_terms(seed))

    terms = {term for seed in filter(is_unindexed, seeds) for term in list_terms(seed)}
    return sorted((s for s in seeds if not terms.isdisjoint(list_terms(s))), key=is_unindexed)


class _SpellingColumn(LanguageColumn):
    """Recognizes a language by its letter sequences, for a list of phrases or new words."""

    def compute_coverage(self, words: Sequence[str]) -> float:
        """Return a score from 0 to 1 for how many letter trigrams of `words` the language has."""
        trigrams = _list_trigrams(self.vocabulary.fold_case(" ".join(words)))
        known_count = sum(trigram in self._known_trigrams for trigram in trigrams)
        fraction = known_count / max(1, len(trigrams))
        return fraction if fraction >= _MIN_TRIGRAM_FRACTION else 0

    @cached_property
    def _known_trigrams(self) -> set[str]:
        return set(_list_trigrams(self.vocabulary.fold_case(" ".join(self.vocabulary.words))))


def _list_trigrams(text: str) -> list[str]:
    words = (f" {word} " for word in text.split())
    return [word[i : i + 3] for word in words for i in range(len(word) - 2)]


def _read_pairs(
    word_list: WordList, anchor: LanguageColumn, other: LanguageColumn, encoding: Encodings
) -> list[tuple[str, str]]:
    """Return the pairs of `word_list`. If it has no known pair, spelling identifies its columns."""
    try:
        pairs = read_word_list(word_list, anchor, other, encoding, keep_case=True)
        if any(anchor.compute_coverage([a]) and other.compute_coverage([b]) for a, b in pairs):
            return pairs
        word_list = word_list if is_path(word_list) else pairs  # data may be an iterator
    except UserError as error:
        if error.code != "no_word_pairs" or not is_path(word_list):
            raise
    columns = _SpellingColumn(*anchor), _SpellingColumn(*other)
    pairs = read_word_list(word_list, *columns, encoding, keep_case=True)
    sources, targets = zip(*pairs, strict=True)
    scores = [[column.compute_coverage(side) for side in (sources, targets)] for column in columns]
    # Running text also splits into two columns, but then both are in one language.
    if is_path(word_list) and (scores[0][0] < scores[1][0] or scores[1][1] < scores[0][1]):
        raise UserError(
            f"no row holds a word of {anchor.language} beside a word of {other.language}. "
            "Give one pair per line, such as: dog,chien",
            code="no_word_pairs",
            path=word_list,
        )
    return pairs


def _remove_sentences(name: str, pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    short_pairs = [pair for pair in pairs if max(len(s.split()) for s in pair) <= _MAX_TERM_LENGTH]
    if long_count := len(pairs) - len(short_pairs):
        log.warning(
            f"{name}: {long_count:,} pairs have over {_MAX_TERM_LENGTH} words on a side and are "
            f"not used. Give translated sentences with {format_option('pairs')}."
        )
    return short_pairs


def _log_coverage(
    name: str, pairs: Sequence[tuple[str, str]], anchor: LanguageColumn, other: LanguageColumn
) -> None:
    unknown_pairs = [
        pair
        for pair in pairs
        if not (anchor.compute_coverage(pair[:1]) and other.compute_coverage(pair[1:]))
    ]
    known_count = len(pairs) - len(unknown_pairs)
    log.info(f"{name}: {known_count:,} seed pairs for {anchor.language}-{other.language}")
    if unknown_pairs:
        examples = "; ".join(" = ".join(pair) for pair in unknown_pairs[:_MAX_LOGGED_PAIRS])
        ellipsis = "; ..." if len(unknown_pairs) > _MAX_LOGGED_PAIRS else ""
        log.warning(
            f"{name}: {len(unknown_pairs):,} of {len(pairs):,} pairs have a phrase, or a word that "
            f"the input lacks. They become entries, but guide no other word: {examples}{ellipsis}"
        )
