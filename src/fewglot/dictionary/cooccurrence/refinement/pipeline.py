"""The refinement of one language pair: from corpora and a first dictionary to word links."""

import json
import logging
from importlib.resources import files

import numpy as np
from scipy.special import expit

from fewglot.dictionary.cooccurrence.contexts import ContextProfiles
from fewglot.dictionary.cooccurrence.links import LinkMatrix
from fewglot.dictionary.cooccurrence.refinement.cognates import find_cognates
from fewglot.dictionary.cooccurrence.refinement.matrices import (
    build_matrix,
    prune_values,
    scale_rows,
)
from fewglot.dictionary.cooccurrence.refinement.self_learning import UnitMatcher
from fewglot.dictionary.cooccurrence.refinement.text import RunningText

log = logging.getLogger(__name__)

WEIGHTS_FILE = files(__package__) / "weights.json"
"""For each stage, the weight of each feature. `benchmarks/refinement.py` fits them."""
STAGES = ((0.3, 4), (0.6, 5), (1, 6))
"""(fraction of the units, iterations)"""
_MIN_COHESION = 2.5
_MAX_AGREEMENT = 0.4
_MIN_SWAP_RATIO = 1.5
_FIRST_AGREEMENT_RANGE, _MAX_FIRST_WEIGHT = (0.15, 0.45), 0.4
_SEED_RATE = 0.8
_FORM_WEIGHT = 0.5
_MIN_WORD_LINK = 0.005


def should_refine(anchor: ContextProfiles, other: ContextProfiles, agreement: float) -> bool:
    """Return whether both texts are connected, and the first search's `agreement` is low.

    The refinement depends on passages, and does not improve a dictionary that is already good.
    """
    return agreement < _MAX_AGREEMENT and all(
        _read_text(side).measure_cohesion() >= _MIN_COHESION for side in (anchor, other)
    )


def link_stems(
    anchor: ContextProfiles,
    other: ContextProfiles,
    first_rates: LinkMatrix,
    seed_links: LinkMatrix,
    uses_spelling: bool,
    rng: np.random.Generator,
) -> LinkMatrix:
    """Return (anchor words, other words): the strength, up to 1, of the link between their stems.

    `first_rates`, the starting dictionary, and `seed_links` have that shape too.
    """
    anchor_richness, other_richness = (
        _read_text(side).measure_form_richness() for side in (anchor, other)
    )
    if anchor_richness > _MIN_SWAP_RATIO * other_richness:
        transposed = first_rates.T.tocsr(), seed_links.T.tocsr()
        return link_stems(other, anchor, *transposed, uses_spelling, rng).T.tocsr()
    matcher = build_matcher(anchor, other, seed_links, uses_spelling)
    links = matcher.initialize_links(first_rates)
    stage_weights = json.loads(WEIGHTS_FILE.read_text("utf-8"))
    for stage, (fraction, iteration_count) in enumerate(STAGES):
        log.info(f"Matching stems: stage {stage + 1} of {len(STAGES)}")
        weights = stage_weights[stage]
        for _ in range(iteration_count):
            candidates = matcher.find_candidates(links, fraction, rng)
            log_odds = sum(weights[name] * values for name, values in candidates.features.items())
            links = matcher.update_links(links, candidates, np.asarray(expit(log_odds)))
    word_links = matcher.convert_to_word_links(links)
    # A word too rare for the self-learning inherits the links of its other forms or its spelling.
    is_rare = ~np.isin(np.arange(word_links.shape[0]), matcher.source_ids)
    inherited = (_FORM_WEIGHT * anchor.stem_similarity @ word_links).maximum(matcher.known_rates)
    inherited = scale_rows(inherited.minimum(1), is_rare.astype(np.float32))
    return prune_values(word_links + inherited, _MIN_WORD_LINK)


def build_matcher(
    source: ContextProfiles, target: ContextProfiles, seed_links: LinkMatrix, uses_spelling: bool
) -> UnitMatcher:
    """Return the matcher of `source`'s words and `target`'s units, given the known links."""
    source_text = _read_text(source)
    target_text = _read_text(target).scale_to_text(source_text)
    known_rates = _SEED_RATE * seed_links
    if uses_spelling:
        counts = source_text.counts, target_text.counts * target_text.scale
        cognates = find_cognates(source_text.words, target_text.words, *counts)
        known_rates = known_rates.maximum(cognates)
    return UnitMatcher(source_text, target_text, source.stem_similarity, known_rates)


def estimate_first_rates(links: LinkMatrix, agreement: float, shape: tuple[int, int]) -> LinkMatrix:
    """Return the first search's `links` as a matrix of `shape`, discounted by its `agreement`."""
    weight = np.interp(agreement, _FIRST_AGREEMENT_RANGE, (0, _MAX_FIRST_WEIGHT))
    cells = links.tocoo()
    return build_matrix(weight * cells.data, cells.row, cells.col, shape)


def _read_text(side: ContextProfiles) -> RunningText:
    return RunningText.from_corpus(side.corpus, len(side.vocabulary))
