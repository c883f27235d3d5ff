"""The co-occurrence pipeline: from corpora to aligned vectors and translation shortlists."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.corpus import Corpus
from fewglot.data.csls import NearestNeighbours
from fewglot.data.vectors import WordVectors, normalize_rows
from fewglot.dictionary.cooccurrence.calibration import calibrate_shortlist
from fewglot.dictionary.cooccurrence.contexts import ContextProfiles
from fewglot.dictionary.cooccurrence.links import (
    SHARP_WEIGHTING,
    LinkMatrix,
    find_row_top_k,
    sum_directions,
)
from fewglot.dictionary.cooccurrence.matching import (
    SEARCH_WORD_COUNT,
    ContextMatcher,
    measure_split_agreement,
)
from fewglot.dictionary.cooccurrence.projection import Projection
from fewglot.dictionary.cooccurrence.ranking import WordFeatures, rank_candidates
from fewglot.dictionary.cooccurrence.refinement.pipeline import (
    estimate_first_rates,
    link_stems,
    should_refine,
)
from fewglot.dictionary.cooccurrence.spelling import SpellingSimilarity, learn_transliteration
from fewglot.dictionary.result import AlignmentResult, Direction
from fewglot.dictionary.settings import MAX_CORPUS_WORDS, AlignSettings
from fewglot.text.tokenization import strip_diacritics

log = logging.getLogger(__name__)

_SEED_WEIGHT = 0.5
_INTERPOLATION_WEIGHT = 0.35


@dataclass(frozen=True)
class LanguageFeatures:
    """The context profiles and spellings of one language's words."""

    contexts: ContextProfiles
    spellings: list[str]
    """Without case and diacritics, and transliterated to the anchor's script where possible."""
    split_profiles: list[FloatArray]

    @classmethod
    def from_corpus(cls, corpus: Corpus, settings: AlignSettings) -> Self:
        contexts = ContextProfiles(corpus, settings, settings.max_words or MAX_CORPUS_WORDS)
        spellings = [strip_diacritics(word) for word in contexts.vocabulary.words]
        return cls(contexts, spellings, contexts.compute_split_profiles(SEARCH_WORD_COUNT))

    @property
    def profiles(self) -> FloatArray:
        """(context words, context words): the profiles of the symmetric window."""
        return self.contexts.frequent_profiles[0]

    def build_word_features(self, vectors: FloatArray) -> WordFeatures:
        return WordFeatures.from_vocabulary(
            vectors, self.contexts.corpus.vocabulary, self.contexts.stem_similarity
        )


def align_corpora(
    corpora: Mapping[str, Corpus],
    seed_words: Mapping[str, IntArray],
    settings: AlignSettings,
    seed: int,
) -> AlignmentResult:
    """Align each of `corpora` independently with the first, the anchor, and return the result.

    `seed_words` maps a language to (2, pairs) vocabulary indices. `seed` is the random seed.
    """
    anchor_language, *other_languages = corpora
    anchor = LanguageFeatures.from_corpus(corpora[anchor_language], settings)
    anchor_projection = Projection.from_anchor(anchor.contexts, settings.dimensions)
    features = {anchor_language: anchor.build_word_features(anchor_projection.project_all_words())}
    spellings = {anchor_language: anchor.spellings}
    result = AlignmentResult({}, {})
    stem_links: dict[Direction, LinkMatrix | None] = {}
    for language in other_languages:
        log.info(f"Aligning {language} with {anchor_language}")
        other = LanguageFeatures.from_corpus(corpora[language], settings)
        other, projection, result.agreement[language], links = _align_pair(
            anchor, other, anchor_projection, seed_words.get(language), settings, seed
        )
        stem_links[anchor_language, language] = links
        features[language] = other.build_word_features(projection.project_all_words())
        spellings[language] = other.spellings

    for source, target in combinations(corpora, 2):
        spelling = SpellingSimilarity.from_words(spellings[source], spellings[target])
        seed_pairs = seed_words.get(target) if source == anchor_language else None
        seed_links = _build_seed_matrix(seed_pairs, *spelling.shape)
        result.shortlists[source, target], result.shortlists[target, source] = _build_shortlists(
            features[source],
            features[target],
            spelling,
            seed_links,
            stem_links.get((source, target)),
            result.get_min_agreement((source, target)),
            settings,
        )
    anchor_vectors = features[anchor_language].vectors
    for language, corpus in corpora.items():
        matrix = features[language].vectors
        if language != anchor_language:
            forward = result.shortlists[anchor_language, language]
            backward = result.shortlists[language, anchor_language]
            matrix = _interpolate_with_matches(matrix, anchor_vectors, forward, backward)
        vocabulary = corpus.vocabulary.take_most_frequent(len(matrix))
        result.vectors[language] = WordVectors(vocabulary, matrix)
    return result


def _align_pair(
    anchor: LanguageFeatures,
    other: LanguageFeatures,
    anchor_projection: Projection,
    seed_pairs: IntArray | None,
    settings: AlignSettings,
    seed: int,
) -> tuple[LanguageFeatures, Projection, float, LinkMatrix | None]:
    """Return `other` transliterated, its projection, the agreement and any refinement's links."""
    seed_links = _build_seed_matrix(seed_pairs, len(anchor.profiles), len(other.profiles))
    other, links, agreement = match_languages(anchor, other, seed_links, settings, seed)
    stem_links = context_stem_links = None
    if should_refine(anchor.contexts, other.contexts, agreement):
        shape = len(anchor.spellings), len(other.spellings)
        first_rates = estimate_first_rates(links, agreement, shape)
        stem_links = link_stems(
            anchor.contexts,
            other.contexts,
            first_rates,
            _build_seed_matrix(seed_pairs, *shape),
            settings.spelling_weight > 0,
            np.random.default_rng(seed),
        )
        context_words = slice(links.shape[0]), slice(links.shape[1])
        context_stem_links = stem_links[context_words]
        links = _select_stem_links(context_stem_links) + first_rates[context_words]
    projection = anchor_projection.transfer_to_language(other.contexts, links)
    links = _rerank_links(
        anchor, other, anchor_projection, projection, seed_links, context_stem_links, settings
    )
    if stem_links is not None:
        # The restarts' agreement describes links that the refinement has replaced.
        halves = list(zip(anchor.split_profiles, other.split_profiles, strict=True))
        agreement = measure_split_agreement(links, halves)
    projection = anchor_projection.transfer_to_language(other.contexts, links)
    return other, projection, agreement, stem_links


def match_languages(
    anchor: LanguageFeatures,
    other: LanguageFeatures,
    seed_links: LinkMatrix,
    settings: AlignSettings,
    seed: int,
) -> tuple[LanguageFeatures, LinkMatrix, float]:
    """Return `other` transliterated, the links between the context words, and the agreement."""

    def build_matcher(other: LanguageFeatures) -> ContextMatcher:
        similarity = _build_context_word_spelling(anchor, other).compute_matrix()
        priors = similarity * np.float32(settings.spelling_weight) + _SEED_WEIGHT * seed_links
        return ContextMatcher(anchor.profiles, other.profiles, priors)

    matcher, rng = build_matcher(other), np.random.default_rng(seed)
    split_profiles = list(zip(anchor.split_profiles, other.split_profiles, strict=True))
    links, agreement = matcher.search_links(settings.restarts, split_profiles, rng)
    links = matcher.extend_links(links)
    if settings.spelling_weight and (
        letter_map := learn_transliteration(anchor.spellings, other.spellings, links)
    ):
        log.info(f"Letters transliterated to the anchor's script: {len(letter_map)}")
        other = replace(other, spellings=[word.translate(letter_map) for word in other.spellings])
        links = build_matcher(other).extend_links(links)
    return other, links, agreement


def _rerank_links(
    anchor: LanguageFeatures,
    other: LanguageFeatures,
    anchor_projection: Projection,
    other_projection: Projection,
    seed_links: LinkMatrix,
    stem_links: LinkMatrix | None,
    settings: AlignSettings,
) -> LinkMatrix:
    """Return links between the context words, re-ranked with all features."""
    forward, backward = rank_candidates(
        anchor.build_word_features(anchor_projection.project_frequent_words()),
        other.build_word_features(other_projection.project_frequent_words()),
        _build_context_word_spelling(anchor, other),
        settings.spelling_weight,
        seed_links,
        stem_links,
    )
    return SHARP_WEIGHTING.build_links(forward, backward)


def _select_stem_links(stem_links: LinkMatrix) -> LinkMatrix:
    """Return each word's strongest `stem_links`, on the scale of the first search's links."""
    directions = stem_links, stem_links.T.tocsr()
    return sum_directions(
        *(find_row_top_k(links, SHARP_WEIGHTING.match_count) for links in directions)
    )


def _build_shortlists(
    sources: WordFeatures,
    targets: WordFeatures,
    spelling: SpellingSimilarity,
    seed_links: LinkMatrix,
    stem_links: LinkMatrix | None,
    agreement: float,
    settings: AlignSettings,
) -> tuple[NearestNeighbours, NearestNeighbours]:
    """Return the calibrated shortlists of `sources` and of `targets`."""
    forward, backward = rank_candidates(
        sources, targets, spelling, settings.spelling_weight, seed_links, stem_links
    )
    reverse_links = None if stem_links is None else stem_links.T.tocsr()
    return (
        calibrate_shortlist(forward, sources, targets, spelling, stem_links, agreement),
        calibrate_shortlist(
            backward, targets, sources, spelling.swap_sides(), reverse_links, agreement
        ),
    )


def _build_context_word_spelling(*languages: LanguageFeatures) -> SpellingSimilarity:
    return SpellingSimilarity.from_words(
        *(language.spellings[: len(language.profiles)] for language in languages)
    )


def _build_seed_matrix(pairs: IntArray | None, source_count: int, target_count: int) -> LinkMatrix:
    rows, columns = np.zeros((2, 0), np.int64) if pairs is None else pairs
    is_in_range = (rows < source_count) & (columns < target_count)
    cells = np.ones(is_in_range.sum(), np.float32), (rows[is_in_range], columns[is_in_range])
    return sparse.csr_array(cells, (source_count, target_count))


def _interpolate_with_matches(
    other: FloatArray, anchor: FloatArray, forward: NearestNeighbours, backward: NearestNeighbours
) -> FloatArray:
    """Move each row of `other` towards its matches in `anchor`, so it reflects all features."""
    matched_vectors = sum_directions(forward.take_top_k(3), backward.take_top_k(3)).T @ anchor
    return normalize_rows(other + _INTERPOLATION_WEIGHT * matched_vectors)
