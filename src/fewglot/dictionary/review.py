"""The effect of a review on an alignment's entries.

Decisions are applied at lookup, so a later sheet can reverse them and no entry depends on `top`.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fewglot.data.csls import NearestNeighbours
from fewglot.dictionary.decisions import Decision, select_pairs
from fewglot.dictionary.entries import Candidate
from fewglot.dictionary.result import AlignmentResult, Direction
from fewglot.dictionary.stability import CONFIDENT_SCORE, find_reviewed_ids, flag_replaced_terms
from fewglot.dictionary.terms import TermIndex

# Factors of the odds of an entry whose source is an inflected form of a reviewed source.
_ACCEPTED_FORM_FACTOR, _REJECTED_FORM_FACTOR = 4.0, 0.2
_INHERITED_SCORE = 0.3
"""The confidence of an accepted translation for the other forms of its source."""


class ReviewRules:
    """The decisions of one direction, by term index."""

    def __init__(
        self,
        decisions: Sequence[Decision],
        direction: Direction,
        indexes: Mapping[str, TermIndex],
    ) -> None:
        sources, targets = self._sources, self._targets = [indexes[name] for name in direction]
        # Keyed by folded spelling, since a vector file can have several case variants of a word.
        self._accepted: dict[str, list[int]] = defaultdict(list)
        self._rejected: dict[str, set[str]] = defaultdict(set)
        self._odds_factors: dict[int, dict[int, float]] = defaultdict(dict)
        self._inherited: dict[int, list[int]] = defaultdict(list)
        for source, target in select_pairs(decisions, direction, "reject"):
            self._rejected[sources.vocabulary.fold_case(source)].add(
                targets.vocabulary.fold_case(target)
            )
            source_id, target_id = sources.find_id(source), targets.find_id(target)
            if source_id is not None and target_id is not None:
                for form_id in sources.find_related_ids(source_id):
                    self._odds_factors[form_id][target_id] = _REJECTED_FORM_FACTOR
        for source, target in select_pairs(decisions, direction, "accept"):
            source_id = sources.vocabulary.find_index_prefer_exact(source)
            target_id = targets.vocabulary.find_index_prefer_exact(target)
            assert source_id is not None and target_id is not None  # `TermIndex` has added them
            self._accepted[sources.vocabulary.fold_case(source)].append(target_id)
            factors = dict.fromkeys(targets.find_related_ids(target_id), _ACCEPTED_FORM_FACTOR)
            for form_id in sources.find_related_ids(source_id):
                self._odds_factors[form_id] |= factors
                self._inherited[form_id].append(target_id)

    def count_rejections(self, source_id: int) -> int:
        """Return the number of translations of the term `source_id` that are rejected."""
        return len(self._rejected.get(self._get_source_key(source_id), ()))

    def rerank_candidates(self, source_id: int, candidates: list[Candidate]) -> list[Candidate]:
        """Return the `candidates` of the term `source_id` after the review, best first."""
        key = self._get_source_key(source_id)
        is_confident = bool(candidates) and candidates[0].score >= CONFIDENT_SCORE
        is_reviewed = key in self._accepted or key in self._rejected
        if not is_reviewed and (is_confident or source_id not in self._odds_factors):
            return candidates
        by_id = {candidate.target_id: candidate for candidate in candidates}
        for target_id, factor in self._odds_factors.get(source_id, {}).items():
            if candidate := by_id.get(target_id):
                score = factor * candidate.score / (1 + (factor - 1) * candidate.score)
                by_id[target_id] = candidate._replace(score=score)
        for target_id in self._inherited.get(source_id, ()):
            candidate = by_id.get(target_id, Candidate(target_id, 0))
            by_id[target_id] = candidate._replace(score=max(candidate.score, _INHERITED_SCORE))
        for target_id in self._accepted.get(key, ()):
            candidate = by_id.get(target_id, Candidate(target_id, 0))
            by_id[target_id] = candidate._replace(score=1.0, is_accepted=True)
        rejected, vocabulary = self._rejected.get(key, ()), self._targets.vocabulary
        remaining = (
            candidate
            for candidate in by_id.values()
            if vocabulary.fold_case(vocabulary.words[candidate.target_id]) not in rejected
        )
        return sorted(remaining, key=lambda item: (not item.is_accepted, -item.score))

    def _get_source_key(self, source_id: int) -> str:
        return self._sources.vocabulary.fold_case(self._sources.vocabulary.words[source_id])


def keep_confident_entries(
    base: AlignmentResult,
    seeded: AlignmentResult,
    accepted: Sequence[Decision],
    new_seed_count: int,
) -> AlignmentResult:
    """Return `seeded` with the shortlist rows of `base`, except where `seeded` is clearly better.

    Both results are of the same corpora. `seeded` had the pairs `accepted` as seeds, of which
    `base` lacked `new_seed_count`.
    """
    if any(base.vectors[name].vocabulary != v.vocabulary for name, v in seeded.vectors.items()):
        return seeded  # `base` is from a release that selected other words
    shortlists = {}
    for direction, new in seeded.shortlists.items():
        old = base.shortlists[direction]
        ids = find_reviewed_ids(accepted, direction, seeded.vectors[direction[0]].vocabulary)
        is_replaced = flag_replaced_terms(old.scores[:, 0], new.scores[:, 0], ids, new_seed_count)
        columns = (np.where(is_replaced[:, None], *arrays) for arrays in zip(new, old, strict=True))
        shortlists[direction] = NearestNeighbours(*columns)
    return replace(seeded, shortlists=shortlists)
