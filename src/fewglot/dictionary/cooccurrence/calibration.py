"""The confidence of shortlisted entries: a logistic regression on the evidence for each."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from fewglot.data.arrays import FloatArray
from fewglot.data.csls import NearestNeighbours
from fewglot.dictionary.confidence import compute_features
from fewglot.dictionary.cooccurrence.links import LinkMatrix
from fewglot.dictionary.cooccurrence.ranking import WordFeatures
from fewglot.dictionary.cooccurrence.spelling import SpellingSimilarity

_SUMMARY_WORD_COUNT = 500
"""The number of most frequent words from which features of the whole language pair are taken."""

# `benchmarks/calibration.py` fits both.
CONTEXT_WEIGHTS = {
    "score": 5.43,
    "log_softmax": 0.56,
    "log_rank": -0.72,
    "log_agreement": 0.72,
    "bias": 4.5,
}
STEM_WEIGHTS = {
    "score": 2.52,
    "log_softmax": 0.57,
    "log_rank": -0.98,
    "bias": 8.6,
    "spelling": 4.97,
    "look_alike": -9.95,
    "look_alike_by_relatedness": 22.7,
    "link": -1.33,
    "log_link": 0.25,
    "source_max_link": 0.52,
    "target_max_link": 0.44,
    "rarer_target": -0.4,
    "more_frequent_target": 0.21,
    "log_mean_link": 1.48,
}


def calibrate_shortlist(
    shortlist: NearestNeighbours,
    sources: WordFeatures,
    targets: WordFeatures,
    spelling: SpellingSimilarity,
    stem_links: LinkMatrix | None,
    agreement: float,
) -> NearestNeighbours:
    """Return `shortlist` with probabilities as scores, in descending order.

    `stem_links`, (sources, targets), are those of the refinement. With them the order may change.
    """
    features = extract_entry_features(shortlist, sources, targets, spelling, stem_links, agreement)
    weights = CONTEXT_WEIGHTS if stem_links is None else STEM_WEIGHTS
    log_odds = sum(weight * features[name] for name, weight in weights.items())
    scores = np.where(shortlist.ids >= 0, expit(log_odds), 0).astype(np.float32)
    if stem_links is None:
        return NearestNeighbours(shortlist.ids, scores)
    order = np.argsort(-scores, axis=1, kind="stable")
    ids = np.take_along_axis(shortlist.ids, order, 1)
    return NearestNeighbours(ids, np.take_along_axis(scores, order, 1))


def extract_entry_features(
    shortlist: NearestNeighbours,
    sources: WordFeatures,
    targets: WordFeatures,
    spelling: SpellingSimilarity,
    stem_links: LinkMatrix | None,
    agreement: float,
) -> Mapping[str, FloatArray]:
    """Return the features of the arguments of `calibrate_shortlist`, each (words, candidates)."""
    shape, rows = shortlist.ids.shape, np.arange(len(shortlist.ids))
    cells = np.repeat(rows, shape[1]), shortlist.ids.clip(min=0).ravel()
    names = "score", "log_softmax", "log_rank", "log_agreement", "bias"
    features = dict(
        zip(names, np.unstack(compute_features(shortlist, rows, agreement), axis=-1), strict=True)
    )
    if stem_links is None:
        return features
    similarity = spelling.score_pairs(*cells).reshape(shape) * sources.is_headword[:, None]
    # A look-alike is evidence for a name, or if many common words of the languages look alike.
    common_similarity = similarity * sources.is_common_word[:, None]
    relatedness = np.sqrt(common_similarity[:_SUMMARY_WORD_COUNT, 0].mean())
    features |= {
        "spelling": similarity,
        "look_alike": common_similarity,
        "look_alike_by_relatedness": common_similarity * relatedness,
    }
    del features["log_agreement"]  # the mean link predicts the quality of the refinement better
    links = stem_links[cells].reshape(shape)
    source_maxima, target_maxima = (stem_links.max(axis=axis).toarray() for axis in (1, 0))
    log_ratios = targets.log_frequency[shortlist.ids] - sources.log_frequency[:, None]
    return features | {
        "link": links,
        "log_link": np.log(links + 0.01),
        "source_max_link": np.broadcast_to(np.sqrt(source_maxima)[:, None], shape),
        "target_max_link": np.sqrt(target_maxima)[shortlist.ids],
        "rarer_target": (-log_ratios).clip(min=0),
        "more_frequent_target": log_ratios.clip(min=0),
        "log_mean_link": np.full(shape, np.log(source_maxima[:_SUMMARY_WORD_COUNT].mean() + 0.01)),
    }
