"""The translations of a term: those of the vectors, the pairs and the user's lists, combined."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import batched

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.csls import MASKED_SCORE, CosineMatrix, CslsScorer, NearestNeighbours
from fewglot.dictionary.confidence import CSLS_CALIBRATION, SHORTLIST_SIZE
from fewglot.dictionary.decisions import Decision, select_pairs
from fewglot.dictionary.entries import Candidate
from fewglot.dictionary.lexicon import EntryTable
from fewglot.dictionary.result import AlignmentResult, Direction, sort_padding_last
from fewglot.dictionary.review import ReviewRules
from fewglot.dictionary.terms import TermIndex
from fewglot.text.tokenization import is_headword

_CANDIDATES_PER_BATCH = 100_000


class VectorSearch:
    """Ranks the words of one direction by their shortlists, or by CSLS."""

    def __init__(self, result: AlignmentResult, direction: Direction) -> None:
        self._result, self._direction = result, direction

    def find_candidates(self, rows: IntArray, top: int) -> NearestNeighbours:
        """Return target rows and confidences, (rows, at most `top`). An id of -1 is padding."""
        shortlist = self._result.shortlists.get(self._direction)
        if shortlist and top <= SHORTLIST_SIZE:
            return NearestNeighbours(shortlist.ids[rows, :top], shortlist.scores[rows, :top])
        ids, scores = self._scorer.find_nearest(top + SHORTLIST_SIZE, rows)
        nearest = NearestNeighbours(
            np.where(np.isfinite(scores), ids, -1), scores.clip(MASKED_SCORE)
        )
        if not shortlist:
            agreement = self._result.get_min_agreement(self._direction)
            ids, scores = CSLS_CALIBRATION.calibrate_scores(nearest, rows, agreement).take_top_k(
                top
            )
            # In a small vocabulary even chance matches have a high margin, so penalise failed runs.
            discount = min(1, agreement / self._result.agreement_threshold) ** 2
            return NearestNeighbours(ids, scores * discount)
        # The shortlist is extended by the nearest neighbours, with a confidence of 0.
        is_shortlisted = (nearest.ids[:, :, None] == shortlist.ids[rows, None, :]).any(axis=2)
        ids = np.hstack([shortlist.ids[rows], np.where(is_shortlisted, -1, nearest.ids)])
        scores = np.hstack([shortlist.scores[rows], np.zeros_like(nearest.scores)])
        return sort_padding_last(ids, scores).take_top_k(top)

    @cached_property
    def _scorer(self) -> CslsScorer:
        """The CSLS scorer, which masks non-headword targets."""
        direction = self._direction
        sources, targets = (self._result.vectors[language] for language in direction)
        if direction in (hubness := self._result.hubness):
            cosines = CosineMatrix(sources.matrix, targets.matrix)
            csls = CslsScorer(cosines, hubness[direction], hubness[direction[::-1]])
        else:
            csls = sources.build_csls(targets)
        headword_mask = [is_headword(word) for word in targets.vocabulary.words]
        masked_hubness = np.where(headword_mask, csls.target_hubness, np.float32(np.inf))
        return replace(csls, target_hubness=masked_hubness)


class TermSearch:
    """Ranks the terms of one direction. Ids are those of the `TermIndex` of each language."""

    def __init__(
        self,
        direction: Direction,
        indexes: Mapping[str, TermIndex],
        vector_search: VectorSearch | None,
        table: EntryTable | None,
        seed_entries: Sequence[Decision],
        decisions: Sequence[Decision],
    ) -> None:
        self._sources, self._targets = (indexes[name] for name in direction)
        self._vector_search, self._table = vector_search, table
        self._lexicon_ids = {index: row for row, index in enumerate(self._sources.lexicon_ids)}
        self._seed_ids = defaultdict(list)
        for source, target in select_pairs(seed_entries, direction, "accept"):
            target_id = self._targets.vocabulary.find_index_prefer_exact(target)
            assert target_id is not None  # `TermIndex` has added it
            self._seed_ids[self._sources.vocabulary.find_index(source)].append(target_id)
        self._review = ReviewRules(decisions, direction, indexes)
        self._has_explicit_entries = bool(table or seed_entries or decisions)

    def iterate_candidates(self, source_ids: Sequence[int], top: int) -> Iterator[list[Candidate]]:
        """Yield all candidates of each of `source_ids`, best first, in bounded memory.

        `top` is the number that the vectors contribute, if they have that many.
        """
        count = min(top, self._targets.vector_count)
        if self._has_explicit_entries:  # which reorder the shortlist, and remove from it
            rejection_count = max(map(self._review.count_rejections, source_ids), default=0)
            count = max(count + rejection_count, SHORTLIST_SIZE)
        batch_size = max(1, _CANDIDATES_PER_BATCH // max(count, SHORTLIST_SIZE))
        for batch in batched(source_ids, batch_size, strict=False):
            vector_candidates = self._search_vectors(batch, count)
            for source_id in batch:
                candidates = vector_candidates.get(source_id, [])
                if self._has_explicit_entries:
                    candidates = self._add_explicit_entries(source_id, candidates)
                    candidates = self._review.rerank_candidates(source_id, candidates)
                yield candidates

    def find_candidates(self, rows: IntArray, top: int, id_limit: int) -> NearestNeighbours:
        """Return (rows, at most `top`) target ids below `id_limit`, and their confidences.

        An id of -1 is padding.
        """
        if self._vector_search and not self._has_explicit_entries:
            return self._vector_search.find_candidates(rows, top)
        shape = len(rows), min(top, id_limit)
        found = NearestNeighbours(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
        for row, candidates in enumerate(self.iterate_candidates(rows.tolist(), top)):
            for rank, item in enumerate([c for c in candidates if c.target_id < id_limit][:top]):
                found.ids[row, rank], found.scores[row, rank] = item.target_id, item.score
        return found

    def _search_vectors(self, source_ids: Sequence[int], top: int) -> dict[int, list[Candidate]]:
        rows = [index for index in source_ids if index < self._sources.vector_count]
        if not (self._vector_search and rows):
            return {}
        ids, scores = self._vector_search.find_candidates(np.array(rows), top)
        return {
            row: [Candidate(*item) for item in zip(*columns, strict=True) if item[0] >= 0]
            for row, *columns in zip(rows, ids.tolist(), scores.tolist(), strict=True)
        }

    def _add_explicit_entries(self, source_id: int, implied: list[Candidate]) -> list[Candidate]:
        by_id = {item.target_id: item for item in self._list_table_entries(source_id)}
        # The vectors were seeded with the confident table entries, so they cannot confirm those.
        weight = 1 - max((item.score for item in by_id.values()), default=0)
        seeds = (Candidate(target_id, 1.0) for target_id in self._seed_ids.get(source_id, ()))
        for item in [*(item._replace(score=weight * item.score) for item in implied), *seeds]:
            known = by_id.get(item.target_id, item)
            by_id[item.target_id] = known._replace(score=max(known.score, item.score))
        return sorted(by_id.values(), key=lambda item: -item.score)

    def _list_table_entries(self, source_id: int) -> list[Candidate]:
        if not self._table or (lexicon_id := self._lexicon_ids.get(source_id)) is None:
            return []
        rows = slice(*self._table_offsets[lexicon_id : lexicon_id + 2])
        columns = (column[rows].tolist() for column in self._table[1:])
        return [
            Candidate(self._targets.lexicon_ids[target_id], confidence, link_count)
            for target_id, confidence, link_count in zip(*columns, strict=True)
        ]

    @cached_property
    def _table_offsets(self) -> list[int]:
        assert self._table
        source_ids = np.arange(len(self._sources.lexicon_ids) + 1)
        return np.searchsorted(self._table.source_ids, source_ids).tolist()
