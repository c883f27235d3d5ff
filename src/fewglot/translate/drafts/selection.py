"""Selection of a sentence's translation from the n-best lists of its segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fewglot.text.orthography.casing import find_initial_index
from fewglot.translate.drafts.checks import FaultFinder
from fewglot.translate.drafts.direction import DirectionModel
from fewglot.translate.drafts.editing import attach_marks, replace_translations
from fewglot.translate.drafts.result import Draft, Flag, FlaggedWords
from fewglot.translate.drafts.sources import SourceSentence
from fewglot.translate.drafts.words import TokenizedSentence
from fewglot.translate.engines.base import ScoredHypothesis

_FAULT_PENALTIES = {
    Flag.REPETITION: 1.0,
    Flag.MISSING_NEGATION: 1.0,
    Flag.MISSING_NUMBER: 1.0,
    Flag.MISSING_TERM: 1.0,
    Flag.MISSING_NAME: 0.3,
    Flag.MISSING_WORD: 0.2,
}
"""For each lost word, in mean log-probability per token."""
_MAX_RERANKED_SEGMENTS = 4
"""The cost of reranking is quadratic in the number of a sentence's segments."""

type NBestLists = Sequence[Sequence[ScoredHypothesis]]
"""For each segment of a sentence, its hypotheses, best first."""


class Candidate(NamedTuple):
    """One translation of a sentence."""

    source: SourceSentence
    hypotheses: Sequence[ScoredHypothesis]
    """One for each segment of `source`."""
    output: TokenizedSentence
    faults: FlaggedWords

    @property
    def score(self) -> float:
        """The network's score, less the penalties for `faults`."""
        penalty = sum(
            _FAULT_PENALTIES[flag] * max(1, len(words)) for flag, words in self.faults.items()
        )
        return sum(hypothesis.score for hypothesis in self.hypotheses) - penalty


type DraftedLine = tuple[Draft, Sequence[Candidate]]
"""A line's draft, and the candidate of each of its sentences."""


@dataclass(frozen=True)
class CandidateSelector:
    """Decodes the hypotheses of `model`, and compares them by score and faults."""

    model: DirectionModel
    fault_finder: FaultFinder

    def select_candidate(self, source: SourceSentence, n_best_lists: NBestLists) -> Candidate:
        """Return the best candidate. Hypotheses are decoded only while they can still win."""
        best = self._build_candidate(source, [entries[0] for entries in n_best_lists])
        for index, entries in enumerate(n_best_lists[:_MAX_RERANKED_SEGMENTS]):
            for hypothesis in entries[1:]:
                hypotheses = [*best.hypotheses[:index], hypothesis, *best.hypotheses[index + 1 :]]
                if sum(entry.score for entry in hypotheses) <= best.score:
                    break
                best = max(best, self._build_candidate(source, hypotheses), key=lambda c: c.score)
        return self._edit_terms(best) if Flag.MISSING_TERM in best.faults else best

    def _edit_terms(self, candidate: Candidate) -> Candidate:
        """Return `candidate` with missing terms in place of the model's words, if possible."""
        source, model, finder = candidate.source, self.model, self.fault_finder
        terms = finder.find_missing_terms(source, candidate.output)
        text = replace_translations(model, terms, source.words, candidate.output)
        output = model.splitters[1].split_sentence(text)
        if model.lexicon and any(finder.has_other_rendering(source, t, output) for t in terms):
            return candidate
        return candidate._replace(output=output, faults=finder.find_faults(source, output))

    def _build_candidate(
        self, source: SourceSentence, hypotheses: Sequence[ScoredHypothesis]
    ) -> Candidate:
        """Return the candidate that has one of `hypotheses` for each segment of `source`."""
        ids = [hypothesis.ids for hypothesis in hypotheses]
        text = self.model.codec.decode_sentence(source.sentence, source.segments, ids)
        orthography = self.model.splitters[1].orthography
        if not self.model.network_engine:
            text = attach_marks(text, orthography)
        starts_with_insertion = source.inserted_texts and text.startswith(
            tuple(source.inserted_texts), find_initial_index(text)
        )
        if starts_with_insertion and orthography.starts_with_capital:
            text = orthography.capitalize(text)
        output = self.model.splitters[1].split_sentence(text)
        return Candidate(source, hypotheses, output, self.fault_finder.find_faults(source, output))
