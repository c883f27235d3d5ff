"""VecMap's unsupervised self-learning (Artetxe, Labaka and Agirre 2018)."""

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.csls import CosineMatrix, CslsScorer
from fewglot.data.vectors import normalize_rows
from fewglot.dictionary.mapping.procrustes import EmbeddingPair, merge_directions
from fewglot.dictionary.settings import SelfLearningSettings

_ROWS_PER_DROPOUT_MASK = 128


def induce_initial_pairs(embeddings: EmbeddingPair, word_count: int) -> IntArray:
    """Return an initial dictionary, (2, pairs), of the first `word_count` words of `embeddings`.

    Words are matched by their sorted monolingual similarities, which are invariant to rotation.
    """
    word_count = min(word_count, len(embeddings.anchor), len(embeddings.other))
    anchor = _compute_sorted_similarities(embeddings.anchor[:word_count])
    other = _compute_sorted_similarities(embeddings.other[:word_count])
    csls = CslsScorer.from_vectors(anchor, other, word_count)
    return merge_directions(
        csls.find_nearest(1).ids[:, 0], csls.swap_sides().find_nearest(1).ids[:, 0]
    )


def run_self_learning(
    embeddings: EmbeddingPair,
    pairs: IntArray,
    settings: SelfLearningSettings,
    rng: np.random.Generator,
) -> FloatArray:
    """Alternate Procrustes and dictionary induction from the initial `pairs`; return the rotation.

    Dropout on the candidates avoids poor local optima. It decreases on each plateau.
    """
    keep_probability, best_objective, plateau_length = settings.keep, -np.inf, 0
    while True:
        rotation = embeddings.solve_procrustes(pairs)
        csls = embeddings.build_csls(rotation, settings.words)
        objective = float(csls.source_hubness.mean() + csls.target_hubness.mean()) / 2
        if objective >= best_objective + settings.gain:
            best_objective, plateau_length = objective, 0
        else:
            plateau_length += 1
        if plateau_length >= settings.patience:
            if keep_probability == 1:
                return rotation
            keep_probability, plateau_length = min(1, 2 * keep_probability), 0
        forward = _match_with_dropout(csls, keep_probability, rng)
        backward = _match_with_dropout(csls.swap_sides(), keep_probability, rng)
        pairs = merge_directions(forward, backward)


def _compute_sorted_similarities(vectors: FloatArray) -> FloatArray:
    left, singular_values, _ = np.linalg.svd(vectors, full_matrices=False)
    rows = normalize_rows(np.sort(left * singular_values @ left.T, axis=1))
    return normalize_rows(rows - rows.mean(axis=0))


def _match_with_dropout(
    csls: CslsScorer, keep_probability: float, rng: np.random.Generator
) -> IntArray:
    """Return (sources,): the best target of each source within a random sample of the targets.

    A batch of sources has one dropout mask, so the dropped scores are never computed.
    """
    cosines = csls.similarity
    assert isinstance(cosines, CosineMatrix)
    source_count, target_count = cosines.shape
    best_targets = np.empty(source_count, np.int64)
    batch_count = max(min(8, source_count), source_count // _ROWS_PER_DROPOUT_MASK)
    for rows in np.array_split(rng.permutation(source_count), batch_count):
        columns = rng.permutation(target_count)[: max(1, round(keep_probability * target_count))]
        similarity = CosineMatrix(cosines.sources, cosines.targets[columns])
        scorer = CslsScorer(similarity, csls.source_hubness, csls.target_hubness[columns])
        best_targets[rows] = columns[scorer.find_nearest(1, rows).ids[:, 0]]
    return best_targets
