"""The engine that translates token ids with a phrase-based model."""

from dataclasses import dataclass

import numpy as np

from fewglot.data.batches import batch_by_tokens
from fewglot.data.ragged import RaggedIds
from fewglot.translate.engines.base import ScoredHypothesis, SearchRequest
from fewglot.translate.phrases.decoder import PhraseSearch
from fewglot.translate.phrases.model import PhraseModel
from fewglot.translate.phrases.options import collect_options

_HYPOTHESES_PER_BEAM = 2
_MAX_BATCH_CELLS = 80_000
"""Source tokens times the stack size. It bounds the memory of a batch."""


@dataclass(frozen=True)
class PhraseEngine:
    """A `Searcher` for the one direction of `model`. It outputs each placeholder exactly once."""

    model: PhraseModel

    def translate_ids(
        self, request: SearchRequest, sources: RaggedIds, length_ratio: float
    ) -> list[list[int]]:
        return [best.ids for (best,) in self._search_batches(request, sources, 1)]

    def list_hypotheses(
        self, request: SearchRequest, sources: RaggedIds, length_ratio: float
    ) -> list[list[ScoredHypothesis]]:
        return self._search_batches(request, sources, request.beam_size)

    def _search_batches(
        self, request: SearchRequest, sources: RaggedIds, count: int
    ) -> list[list[ScoredHypothesis]]:
        stack_size = _HYPOTHESES_PER_BEAM * request.beam_size
        n_best_lists: list[list[ScoredHypothesis]] = [[] for _ in range(len(sources))]
        for batch in batch_by_tokens(sources.lengths, _MAX_BATCH_CELLS // stack_size):
            rows = batch[np.argsort(-sources.lengths[batch], kind="stable")]
            sentences = sources.select_rows(rows)
            options = collect_options(self.model, sentences)
            search = PhraseSearch(self.model, options, sentences.lengths, stack_size)
            for row, hypotheses in zip(rows.tolist(), search.list_hypotheses(count), strict=True):
                n_best_lists[row] = hypotheses
        return n_best_lists
