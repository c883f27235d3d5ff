"""The interface of an inference engine."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from fewglot.data.ragged import RaggedIds
from fewglot.translate.codecs.tokens import DirectionIndices


class SearchRequest(NamedTuple):
    """The translation direction and the beam search options."""

    direction: DirectionIndices
    beam_size: int
    uses_shortlist: bool = False


class ScoredHypothesis(NamedTuple):
    """One entry of an n-best list."""

    ids: list[int]
    score: float
    """The mean log-probability per token."""


class Searcher(Protocol):
    """Anything that runs beam search over token ids."""

    def translate_ids(
        self, request: SearchRequest, sources: RaggedIds, length_ratio: float
    ) -> Iterable[list[int]]:
        """Return the translations of `sources` for `request`. Iterating over them may block.

        `length_ratio` is the expected number of output tokens per source token.
        """

    def list_hypotheses(
        self, request: SearchRequest, sources: RaggedIds, length_ratio: float
    ) -> Iterable[list[ScoredHypothesis]]:
        """Return the n-best list of each of `sources`. Parameters are as in `translate_ids`."""


class Engine(Searcher, Protocol):
    """A backend that runs a network."""

    def score_pairs(
        self, direction: DirectionIndices, sources: RaggedIds, targets: RaggedIds
    ) -> list[list[float]]:
        """Return the log-probability of each token of `targets`, then of EOS, given `sources`."""
