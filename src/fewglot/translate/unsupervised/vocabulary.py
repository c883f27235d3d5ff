"""Vocabulary selection: the network's words, the glossary of rare words, and the copied words."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from fewglot.data.corpus import Corpus
from fewglot.data.privacy import find_private_words
from fewglot.data.vectors import BilingualDictionary
from fewglot.errors import UserError
from fewglot.text.privacy import is_private
from fewglot.text.tokenization import has_letter, is_headword
from fewglot.translate.codecs.copying import is_verbatim_token
from fewglot.translate.codecs.correspondence import MAX_SHORT_WORD_LENGTH
from fewglot.translate.codecs.morphology import Morphology
from fewglot.translate.codecs.word import MIN_NAME_COUNT, WordCodec
from fewglot.translate.settings import TranslatorSettings

_DIGIT_ORTHOGRAPHY_THRESHOLD = 0.03
"""If a larger fraction of tokens mixes letters and digits, the digits denote tones or sounds."""
_MIN_LENGTH_LIMIT = 12
_MIN_CONFIDENCE, _MIN_NAME_CONFIDENCE, _MIN_SHORT_WORD_CONFIDENCE = 0.1, 0.5, 0.5
"""The confidence that a dictionary entry needs to be used as a gloss."""
_LOW_CONFIDENCE = 0.2
_FREQUENT_NAME_COUNT = 200
"""A name with this count is in the vocabulary, so that its articles and endings are learned."""
_LEXICALIZED_COUNT = 10
"""A compound with this count is not split, unless it has a hyphen."""


class _Candidate(NamedTuple):
    word: str
    confidence: float


def build_word_codec(
    name: str,
    corpora: Mapping[str, Corpus],
    dictionary: BilingualDictionary,
    settings: TranslatorSettings,
) -> WordCodec:
    """Return the codec of the language `name` of `corpora`, with glossaries from `dictionary`."""
    vocabulary_settings = settings.vocabulary
    corpus, words = corpora[name], corpora[name].vocabulary
    private_words = find_private_words(corpus)
    rows = _map_translatable_words(corpus, dictionary, name, private_words)
    other_languages = [
        language
        for language in corpora
        if language != name and vocabulary_settings.rare_words == "translate"
    ]
    candidates = {
        language: _find_top_candidates(dictionary, (name, language), rows)
        for language in other_languages
    }
    name_indices = _find_shared_names(corpus, candidates)
    frequent_indices = [
        index
        for index in rows
        if words.counts[index] >= vocabulary_settings.min_count and index not in name_indices
    ]
    if len(frequent_indices) < 2:
        raise UserError(
            f"{name}: fewer than 2 words have an aligned vector and occur at least "
            f"vocabulary.min_count={vocabulary_settings.min_count} times. Give more text, or an "
            "alignment trained on similar text.",
            code="too_few_words",
        )
    morphology = Morphology()
    if vocabulary_settings.rare_words == "translate":
        frequent_indices, morphology = _remove_compounds(
            corpus, frequent_indices, vocabulary_settings.max_words
        )
    known_indices = frequent_indices[: vocabulary_settings.max_words]
    rare_indices = sorted(rows.keys() - known_indices)
    lengths = np.concatenate([chunk.lengths for chunk in corpus.spool])
    lengths = lengths.clip(max=settings.schedule.max_length)
    glossaries = {
        language: _build_glossary(corpus, rare_indices, candidates[language], corpora[language])
        for language in other_languages
    }
    capitalised = (
        corpus.orthography.fold_case(words.words[index])
        for index in rare_indices
        if _starts_with_capital(words.words[index], corpus)
    )
    return WordCodec(
        words.select_rows(known_indices),
        corpus.orthography,
        longest=max(_MIN_LENGTH_LIMIT, int(np.quantile(lengths, 0.998))),
        morphology=morphology,
        glossaries=glossaries,
        capitalised=[
            key for key in capitalised if any(key in glossary for glossary in glossaries.values())
        ],
        has_slot_kinds=True,
    )


def _starts_with_capital(word: str, corpus: Corpus) -> bool:
    return corpus.orthography.get_initial(word).isupper()


def _map_translatable_words(
    corpus: Corpus, dictionary: BilingualDictionary, name: str, private_words: Collection[str]
) -> dict[int, int]:
    """Map vocabulary indices to dictionary rows, omitting identifiers, numbers, private words."""
    word_counts = list(zip(corpus.vocabulary.words, corpus.vocabulary.counts, strict=True))
    digit_word_counts = {
        word: count
        for word, count in word_counts
        if has_letter(word) and any(map(str.isdigit, word))
    }
    has_digit_orthography = (
        sum(digit_word_counts.values()) > _DIGIT_ORTHOGRAPHY_THRESHOLD * corpus.spool.token_count
    )
    aligned_vocabulary = dictionary.vectors[name].vocabulary
    return {
        index: row
        for index, (word, _) in enumerate(word_counts)
        if not is_verbatim_token(word, corpus.orthography)
        and (has_digit_orthography or word not in digit_word_counts)
        if corpus.orthography.fold_case(word) not in private_words
        if (row := aligned_vocabulary.find_index(word)) is not None
    }


def _find_top_candidates(
    dictionary: BilingualDictionary, direction: tuple[str, str], rows: Mapping[int, int]
) -> dict[int, _Candidate]:
    if not rows:
        return {}
    ids, scores = dictionary.find_candidates(direction, np.array(list(rows.values())), 1)
    targets = dictionary.vectors[direction[1]].vocabulary.words
    entries = zip(rows, ids[:, 0].tolist(), scores[:, 0].tolist(), strict=True)
    return {
        index: _Candidate(targets[target_row], score if target_row >= 0 else 0)
        for index, target_row, score in entries
    }


def _find_shared_names(
    corpus: Corpus, candidates: Mapping[str, Mapping[int, _Candidate]]
) -> set[int]:
    """Return the indices of names with no confident, different translation in any language.

    They are copied, since a network would confuse them with each other.
    """

    def is_copied(word: str, candidate: _Candidate) -> bool:
        is_low_confidence = (
            candidate.confidence < _LOW_CONFIDENCE and corpus.orthography.capitals_mark_names
        )
        return candidate.word == word or is_low_confidence

    words = corpus.vocabulary
    return {
        index
        for index in next(iter(candidates.values()), ())
        if _starts_with_capital(word := words.words[index], corpus)
        and words.counts[index] < _FREQUENT_NAME_COUNT
        if all(is_copied(word, entries[index]) for entries in candidates.values())
    }


def _remove_compounds(
    corpus: Corpus, frequent_indices: list[int], max_words: int
) -> tuple[list[int], Morphology]:
    """Return `frequent_indices` without splittable compounds, and the morphology to split them."""
    words = corpus.vocabulary
    known_indices = frequent_indices[:max_words]
    known_words = words.select_rows(known_indices)
    rare_words = [
        word for word in words.words if known_words.find_index(word) is None and word[0].isalpha()
    ]
    morphology = Morphology.from_words(rare_words, known_words)
    # Components must stay in the vocabulary, so that every removed compound can still be split.
    component_words = words.select_rows(
        [index for index in known_indices if words.counts[index] >= _LEXICALIZED_COUNT]
    )

    def is_split(index: int) -> bool:
        word, count = words.words[index], words.counts[index]
        is_splittable = "-" in word or count < _LEXICALIZED_COUNT
        return is_splittable and bool(morphology.split_compound(word, component_words))

    return [index for index in frequent_indices if not is_split(index)], morphology


def _build_glossary(
    corpus: Corpus,
    rare_indices: list[int],
    candidates: Mapping[int, _Candidate],
    target_corpus: Corpus,
) -> dict[str, str]:
    glossary, private_glosses = {}, find_private_words(target_corpus)
    for index in rare_indices:
        word, (gloss, confidence) = corpus.vocabulary.words[index], candidates[index]
        if corpus.orthography.capitals_mark_names and _starts_with_capital(word, corpus):
            is_frequent = corpus.vocabulary.counts[index] >= MIN_NAME_COUNT
            is_trusted = is_frequent and confidence >= _MIN_NAME_CONFIDENCE
        elif len(word) <= MAX_SHORT_WORD_LENGTH and not corpus.orthography.is_legacy:
            # It may be a negator, which a wrong gloss would hide and a copy does not.
            is_trusted = confidence >= _MIN_SHORT_WORD_CONFIDENCE
        else:
            is_trusted = confidence >= _MIN_CONFIDENCE
        # A user's alignment may contain private words that are not in the target corpus.
        is_public = target_corpus.orthography.fold_case(
            gloss
        ) not in private_glosses and not is_private(gloss)
        if is_trusted and is_public and is_headword(word) and has_letter(gloss):
            glossary[corpus.vocabulary.get_key(word)] = gloss
    return glossary
