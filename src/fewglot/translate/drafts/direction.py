"""What a translator has for one direction, with the caches that outlive a call."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

from fewglot.data.ragged import RaggedIds
from fewglot.translate.codecs.correspondence import WordMatcher
from fewglot.translate.codecs.tokens import DirectionIndices
from fewglot.translate.drafts.lexicon import Lexicon
from fewglot.translate.drafts.negation import NegationChecker
from fewglot.translate.drafts.sources import SourceEncoder
from fewglot.translate.drafts.unknown_words import UnknownWordResolver
from fewglot.translate.drafts.words import WordSplitter
from fewglot.translate.engines.base import Engine, ScoredHypothesis, Searcher, SearchRequest
from fewglot.translate.engines.ctranslate.layout import build_input_embeddings
from fewglot.translate.engines.lines import LineCodec
from fewglot.translate.engines.reranking import NumberReranker, is_rerankable
from fewglot.translate.model.saved import SavedNetwork
from fewglot.translate.phrases.language_model import LanguageModel

_MAX_NETWORK_NAME_COUNT, _MAX_PHRASE_NAME_COUNT = 40, 5
"""A network needs more examples of a name than a phrase table does."""


@dataclass(frozen=True)
class DirectionModel:
    """The network, codecs and lexicons that translate in the direction `indices`."""

    indices: DirectionIndices
    codec: LineCodec
    network: SavedNetwork
    engine: Searcher
    """The network's engine, or that of a phrase-based model."""
    reverse_engine: Searcher | None
    """None if the reverse direction is untrained."""
    network_engine: Engine | None
    """For token scores. None beside a phrase-based model, whose network may be barely trained."""
    reverse_network_engine: Engine | None
    lexicon: Lexicon | None
    reverse_lexicon: Lexicon | None
    is_corrected: bool
    """False for formats 1 to 5, whose output changes only for key terms."""
    language_model: LanguageModel | None = None
    """That of a phrase-based `engine`."""

    @cached_property
    def splitters(self) -> tuple[WordSplitter, WordSplitter]:
        """The tokenizers of the source and the target language."""
        source, target = self.codec.source_codec, self.codec.target_codec
        return WordSplitter(source.orthography), WordSplitter(target.orthography)

    @cached_property
    def source_encoder(self) -> SourceEncoder:
        """The encoder of source sentences."""
        max_count = _MAX_NETWORK_NAME_COUNT if self.network_engine else _MAX_PHRASE_NAME_COUNT
        resolver = UnknownWordResolver(self.codec.source_codec, self.lexicon, max_count)
        return SourceEncoder(self.codec, self.splitters[0], resolver)

    @cached_property
    def negation_checker(self) -> NegationChecker | None:
        """None unless the lexicon knows the negators of one language."""
        if not (self.lexicon and self.lexicon.negation):
            return None
        return NegationChecker(self.lexicon.negation, self.lexicon.source)

    @cached_property
    def word_matcher(self) -> WordMatcher:
        """The comparison of words by the network's embeddings."""
        embeddings = (build_input_embeddings(self.network, index) for index in self.indices)
        return WordMatcher(self.codec.source_codec, self.codec.target_codec, *embeddings)

    @cached_property
    def mean_length_ratio(self) -> float:
        """The expected number of output tokens per source token, which may be below 1."""
        source, target = self.codec.source_codec, self.codec.target_codec
        return source.estimate_length_ratio(target) / target.estimate_length_ratio(source)

    def list_hypotheses(
        self, request: SearchRequest, sources: RaggedIds
    ) -> Iterable[list[ScoredHypothesis]]:
        """Start the search for `request`, and return the hypotheses of `sources`, best first."""
        arguments = request, sources, self.codec.length_ratio
        is_beam_search = request.beam_size > 1
        if is_beam_search and is_rerankable(self.codec.source_codec, self.codec.target_codec):
            outputs: Iterable[list[int]] = self._number_reranker.translate_ids(*arguments)
        elif is_beam_search and self.is_corrected:
            rank = partial(sorted, key=lambda hypothesis: -hypothesis.score)
            return map(rank, self.engine.list_hypotheses(*arguments))
        else:
            outputs = self.engine.translate_ids(*arguments)
        return ([ScoredHypothesis(ids, 0)] for ids in outputs)

    @cached_property
    def _number_reranker(self) -> NumberReranker:
        return NumberReranker(self.engine, self.word_matcher)
