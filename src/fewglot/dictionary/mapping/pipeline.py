"""The pipeline of the mapping methods: restarts, model selection, refinement and agreement."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.csls import CslsScorer
from fewglot.data.vectors import WordVectors, normalize_rows
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.checks import compute_vector_agreement_threshold
from fewglot.dictionary.mapping.procrustes import NO_PAIRS, EmbeddingPair
from fewglot.dictionary.mapping.vecmap import induce_initial_pairs, run_self_learning
from fewglot.dictionary.result import AlignmentResult, LinearMap
from fewglot.dictionary.settings import AlignSettings, RefinementSettings, SelfLearningSettings

log = logging.getLogger(__name__)

_MIN_IDENTICAL_WORDS, _MAX_IDENTICAL_WORD_RANK = 20, 16_000

type RotationTrainer = Callable[[Sequence[EmbeddingPair]], list[FloatArray]]
"""Returns an adversarially trained rotation for each restart."""


def align_vectors(
    vectors: Mapping[str, WordVectors],
    seed_words: Mapping[str, IntArray],
    settings: AlignSettings,
    seed: int,
    train_rotations: RotationTrainer | None = None,
) -> AlignmentResult:
    """Map each language of `vectors` independently to the first, the anchor, and return the result.

    `seed_words` maps a language to (2, pairs) vocabulary indices. `seed` is the random seed.
    The adversarial method needs `train_rotations`.
    """
    anchor, *other_languages = vectors
    mappings = {name: _build_centring_map(vectors[name].matrix, settings) for name in vectors}
    matrices = {
        name: mappings[name].map_vectors(original.matrix) if settings.normalise else original.matrix
        for name, original in vectors.items()
    }
    embeddings = {
        name: EmbeddingPair(matrices[anchor], matrices[name], seed_words.get(name, NO_PAIRS))
        for name in other_languages
    }
    restarts = {name: _build_restarts(embeddings[name], settings) for name in other_languages}
    if train_rotations:
        trained_rotations = iter(train_rotations([*restarts[name] for name in other_languages]))
    result = AlignmentResult({}, {}, mappings=mappings)
    for name in other_languages:
        log.info(f"Aligning {name} with {anchor}")
        if train_rotations:
            rotations = [next(trained_rotations) for _ in restarts[name]]
        elif settings.method == "procrustes":
            rotations = [restart.solve_procrustes(NO_PAIRS) for restart in restarts[name]]
        else:
            identical_pairs = NO_PAIRS  # the published method does not use identical words
            if settings.method == "auto":
                vocabularies = vectors[anchor].vocabulary, vectors[name].vocabulary
                identical_pairs = _find_identical_words(*vocabularies)
            rotations = _run_self_learning_restarts(
                restarts[name], identical_pairs, settings.self_learning, seed
            )
        rotation, agreement = _select_best_restart(restarts[name], rotations, settings.refinement)
        if settings.method == "procrustes":
            rotation = embeddings[name].solve_procrustes(NO_PAIRS)
        matrix = _finalize_mapping(embeddings[name], rotation, settings)
        if agreement < compute_vector_agreement_threshold(len(matrix)):
            retry_agreement = _compute_independent_agreement(embeddings[name], matrix, seed)
            agreement = max(agreement, retry_agreement)
        mappings[name], result.agreement[name] = mappings[name]._replace(matrix=matrix), agreement
    del matrices, embeddings, restarts  # frees as much memory as the mapped vectors need

    for name, original in vectors.items():
        mapped = mappings[name].map_vectors(original.matrix)
        result.vectors[name] = WordVectors(original.vocabulary, mapped)
    for source, target in combinations(vectors, 2):
        csls = CslsScorer.from_vectors(
            result.vectors[source].matrix, result.vectors[target].matrix, settings.hub_words
        )
        result.hubness[source, target] = csls.source_hubness
        result.hubness[target, source] = csls.target_hubness
    return result


def _build_centring_map(matrix: FloatArray, settings: AlignSettings) -> LinearMap:
    identity = np.eye(matrix.shape[1], dtype=np.float32)
    if settings.normalise:
        return LinearMap(normalize_rows(matrix).mean(axis=0), identity)
    return LinearMap(np.zeros(matrix.shape[1], np.float32), identity)


def _build_restarts(embeddings: EmbeddingPair, settings: AlignSettings) -> list[EmbeddingPair]:
    """Return each restart's input. Even and odd ones get disjoint seed pairs, for independence."""
    count_by_method = {"adversarial": settings.adversarial.restarts, "procrustes": 2}
    restart_count = count_by_method.get(settings.method, settings.self_learning.restarts)
    parities = np.unique(embeddings.seed_pairs[0], return_inverse=True)[1] % 2
    return [
        replace(embeddings, seed_pairs=embeddings.seed_pairs[:, parities == index % 2])
        for index in range(restart_count)
    ]


def _find_identical_words(anchor: Vocabulary, other: Vocabulary) -> IntArray:
    """Return the (2, pairs) indices of identically spelt words, or none if there are too few."""
    other_rows = map(other.find_index, anchor.words[:_MAX_IDENTICAL_WORD_RANK])
    pairs = [(row, other_row) for row, other_row in enumerate(other_rows) if other_row is not None]
    return np.array(pairs).T if len(pairs) >= _MIN_IDENTICAL_WORDS else NO_PAIRS


def _run_self_learning_restarts(
    restarts: Sequence[EmbeddingPair],
    identical_pairs: IntArray,
    settings: SelfLearningSettings,
    seed: int,
) -> list[FloatArray]:
    """Return each restart's rotation. Two start from known pairs, the others unsupervised."""
    rng = np.random.default_rng(seed)
    unsupervised_pairs = induce_initial_pairs(restarts[0], settings.first_words)
    rotations = []
    for index, restart in enumerate(restarts):
        known_pairs = np.hstack([restart.seed_pairs, identical_pairs[:, index % 2 :: 2]])
        initial_pairs = known_pairs if index < 2 and known_pairs.size else unsupervised_pairs
        rotations.append(run_self_learning(restart, initial_pairs, settings, rng))
    return rotations


def _select_best_restart(
    restarts: Sequence[EmbeddingPair], rotations: Sequence[FloatArray], settings: RefinementSettings
) -> tuple[FloatArray, float]:
    """Return the best of `rotations` after the first refinement stage, and its agreement."""
    word_count, iteration_count = settings.stages[0]
    rotations = [
        restart.refine_rotation(rotation, word_count, iteration_count)
        for restart, rotation in zip(restarts, rotations, strict=True)
    ]
    embeddings = restarts[0]
    criteria = [embeddings.compute_criterion(rotation, word_count) for rotation in rotations]
    best_index = int(np.argmax(criteria))
    # Restarts of equal parity have the same seed pairs, so they are not independent.
    other_rotations = [
        rotation
        for index, rotation in enumerate(rotations)
        if ((index - best_index) % 2 if embeddings.seed_pairs.size else index != best_index)
    ]
    best_rotation = rotations[best_index]
    return best_rotation, embeddings.compute_agreement(best_rotation, other_rotations)


def _compute_independent_agreement(
    embeddings: EmbeddingPair, matrix: FloatArray, seed: int
) -> float:
    """Return the agreement of `matrix` with new restarts, in case only one restart converged."""
    log.info("The restarts disagree. Comparing the best one with new self-learning restarts")
    settings = SelfLearningSettings()
    restarts = [replace(embeddings, seed_pairs=NO_PAIRS)] * settings.restarts
    other_rotations = _run_self_learning_restarts(restarts, NO_PAIRS, settings, seed + 1)
    return embeddings.compute_agreement(matrix, other_rotations)


def _finalize_mapping(
    embeddings: EmbeddingPair, rotation: FloatArray, settings: AlignSettings
) -> FloatArray:
    """Return `rotation` after the remaining refinement stages and the optional re-weighting."""
    # The first stage is repeated with all seed pairs, because each restart had only half of them.
    first_stage = 0 if embeddings.seed_pairs.size else 1
    for word_count, iteration_count in settings.refinement.stages[first_stage:]:
        rotation = embeddings.refine_rotation(rotation, word_count, iteration_count)
    if settings.self_learning.reweight and settings.method in ("auto", "self-learning"):
        return embeddings.reweight_mapping(rotation, settings.refinement.words)
    return rotation
