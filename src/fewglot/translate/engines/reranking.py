"""N-best reranking of sentences in whose translation a number has lost its neighbouring words.

A small network that sees several similar noun phrases tends to drop or repeat one of their nouns.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from fewglot.data.ragged import RaggedIds
from fewglot.text.tokenization import is_punctuation
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.codecs.correspondence import WordMatcher
from fewglot.translate.codecs.tokens import FIRST_LINK_ID, FIRST_WORD_ID, is_number_placeholder
from fewglot.translate.codecs.word import WordCodec
from fewglot.translate.engines.base import ScoredHypothesis, Searcher, SearchRequest

_BEAM_SIZE = 24
_OMISSION_RADIUS, _ADDITION_RADIUS, _COUNTERPART_RADIUS = 2, 1, 3
"""Words on each side of a number: checked in the source, checked in the output, and searched."""
_COVERAGE_WEIGHT = 20.0
"""The penalty, in log-probability, for each unit of cosine that a word lacks."""


def is_rerankable(*codecs: TextCodec) -> bool:
    """Return False for subword `codecs`, and for version 1 profiles, whose outputs are fixed."""
    return all(isinstance(codec, WordCodec) and not codec.orthography.is_legacy for codec in codecs)


@dataclass(frozen=True)
class NumberReranker:
    """Wraps `engine`, and searches again where the words around a number are untranslated."""

    engine: Searcher
    matcher: WordMatcher

    def translate_ids(
        self, request: SearchRequest, sources: RaggedIds, length_ratio: float
    ) -> Iterator[list[int]]:
        """Return what `Engine.translate_ids` returns, with the reranked outputs substituted."""
        outputs = self.engine.translate_ids(request, sources, length_ratio)
        return self._rerank_outputs(request, sources, outputs, length_ratio)

    def compute_penalty(self, source: list[int], output: list[int]) -> float:
        """Return how much the words around each number differ between `source` and `output`.

        Source words count if they are omitted, and the output's adjacent words if they are added.
        """
        penalty = 0.0
        for number in filter(is_number_placeholder, dict.fromkeys(source)):
            for matcher, ids, radius, other_ids in (
                (self.matcher, source, _OMISSION_RADIUS, output),
                (self._reverse_matcher, output, _ADDITION_RADIUS, source),
            ):
                penalty += matcher.compute_coverage_deficit(
                    _get_context(ids, number, radius, matcher.source_codec),
                    _get_context(other_ids, number, _COUNTERPART_RADIUS, matcher.target_codec),
                )
        return penalty

    def _rerank_outputs(
        self,
        request: SearchRequest,
        sources: RaggedIds,
        first_outputs: Iterable[list[int]],
        length_ratio: float,
    ) -> Iterator[list[int]]:
        outputs = list(first_outputs)
        source_lists = sources.tolist()
        rows = [
            row
            for row, source in enumerate(source_lists)
            if sum(map(is_number_placeholder, source)) > 1
            and self.compute_penalty(source, outputs[row])
        ]
        if rows:
            request = request._replace(beam_size=max(request.beam_size, _BEAM_SIZE))
            n_best_lists = self.engine.list_hypotheses(
                request, sources.select_rows(np.array(rows)), length_ratio
            )
            for row, hypotheses in zip(rows, n_best_lists, strict=True):
                outputs[row] = self._select_hypothesis(source_lists[row], hypotheses)
        yield from outputs

    def _select_hypothesis(
        self, source: list[int], hypotheses: list[ScoredHypothesis]
    ) -> list[int]:
        def compute_score(hypothesis: ScoredHypothesis) -> float:
            penalty = self.compute_penalty(source, hypothesis.ids)
            return hypothesis.score * len(source) - _COVERAGE_WEIGHT * penalty

        return max(hypotheses, key=compute_score).ids

    @cached_property
    def _reverse_matcher(self) -> WordMatcher:
        return self.matcher.swap_languages()


def _get_context(ids: list[int], number: int, radius: int, codec: TextCodec) -> list[int]:
    """Return the words of `ids` within `radius` of `number`, and within its phrase."""
    if number not in ids:
        return []
    index, texts = ids.index(number), codec.get_token_texts()

    def continues_phrase(token_id: int) -> bool:
        if token_id < FIRST_WORD_ID:
            return token_id >= FIRST_LINK_ID
        return not is_punctuation(texts[token_id - FIRST_WORD_ID])

    sides = ids[max(0, index - radius) : index][::-1], ids[index + 1 : index + 1 + radius]
    return [i for side in sides for i in takewhile(continues_phrase, side) if i >= FIRST_WORD_ID]
