"""Checked translation in one direction: search, selection, further searches and flags."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from fewglot.translate.drafts.checks import FaultFinder
from fewglot.translate.drafts.direction import DirectionModel
from fewglot.translate.drafts.repetition import has_loop, remove_loops
from fewglot.translate.drafts.result import Draft, Flag, FlaggedWords, merge_flagged_words
from fewglot.translate.drafts.selection import Candidate, CandidateSelector, DraftedLine, NBestLists
from fewglot.translate.drafts.sources import SourceSentence
from fewglot.translate.drafts.terms import TermList, TermMatch, TermMatcher
from fewglot.translate.engines.base import ScoredHypothesis, SearchRequest
from fewglot.translate.engines.lines import Line, Sentence
lazy from fewglot.translate.drafts.confidence import add_confidences

_WIDE_BEAM_SIZE = 12
_MAX_FORCING_ROUNDS = 3
"""A search with placeholders for some terms can lose others. The last round forces them all."""
_MIN_LENGTH_RATIO, _MAX_LENGTH_RATIO = 0.6, 1.7
"""Of a line's token count to the expected one."""
_LENGTH_SMOOTHING = 5
"""Added to both token counts, because the length of a short line varies more."""


@dataclass(frozen=True)
class Drafter:
    """Translates lines with `model`, searching as `request` specifies, and follows `terms`."""

    model: DirectionModel
    request: SearchRequest
    terms: TermList | None = None

    def draft_lines(self, lines: Sequence[str], *, confidence: bool) -> Iterator[Draft]:
        """Start translating `lines`, and return their drafts, with a confidence if `confidence`.

        Iterating over the result blocks until the search has finished.
        """
        drafted_lines = self.select_candidates(lines)
        if confidence:
            return add_confidences(self.model, drafted_lines)
        return (draft for draft, _ in drafted_lines)

    def select_candidates(self, lines: Sequence[str]) -> Iterator[DraftedLine]:
        """Like `draft_lines` without confidence, but with the candidates behind each draft."""
        split_lines = list(map(self.model.codec.split_line, lines))
        sources = [self._encode_sentence(s) for line in split_lines for s in line.sentences]
        return self._finish_lines(split_lines, self._start_search(sources, self.request))

    def _encode_sentence(self, sentence: Sentence) -> SourceSentence:
        words = self.model.splitters[0].split_sentence(sentence.network_text)
        terms = self._term_matcher.find_terms(words) if self._term_matcher else []
        return self.model.source_encoder.encode_sentence(sentence, words, terms)

    def _start_search(
        self, sources: Sequence[SourceSentence], request: SearchRequest
    ) -> Iterator[Candidate]:
        inputs = self.model.codec.collect_inputs([source.segments for source in sources])
        results = iter(self.model.list_hypotheses(request, inputs) if len(inputs) else ())

        def read_n_best_lists(source: SourceSentence) -> NBestLists:
            return [
                next(results) if segment.has_words else [ScoredHypothesis(segment.ids, 0)]
                for segment in source.segments
            ]

        select = self._selector.select_candidate
        return (select(source, read_n_best_lists(source)) for source in sources)

    def _finish_lines(
        self, lines: Sequence[Line], first_candidates: Iterable[Candidate]
    ) -> Iterator[DraftedLine]:
        candidates = list(first_candidates)
        for round_index in range(_MAX_FORCING_ROUNDS):
            self._force_lost_words(candidates, round_index)
        if self.request.beam_size > 1 and self._has_cheap_search:
            self._search_for_negations(candidates)
        remaining = iter(candidates)
        for line in lines:
            line_candidates = list(islice(remaining, len(line.sentences)))
            yield self._build_draft(line, line_candidates), line_candidates

    def _force_lost_words(self, candidates: list[Candidate], round_index: int) -> None:
        """Translate again each of `candidates` that lacks a term or name, with its placeholder."""
        sources, forces_names = {}, round_index == 0 and self._has_cheap_search
        for row, (source, _, output, faults) in enumerate(candidates):
            lost_names = faults.get(Flag.MISSING_NAME, ()) if forces_names else ()
            if not (lost_names or Flag.MISSING_TERM in faults):
                continue
            forced_terms: list[TermMatch] = [*source.forced_terms]
            forced_terms += self._selector.fault_finder.find_lost_names(source, lost_names)
            if round_index < _MAX_FORCING_ROUNDS - 1:
                forced_terms += self._selector.fault_finder.find_missing_terms(source, output)
            else:
                forced_terms += source.terms
            sources[row] = self.model.source_encoder.encode_sentence(
                source.sentence, source.words, source.terms, forced_terms
            )
        results = self._start_search(list(sources.values()), self.request)
        for row, candidate in zip(sources, results, strict=True):
            candidates[row] = candidate

    def _search_for_negations(self, candidates: list[Candidate]) -> None:
        """Replace each of `candidates` that lacks a negation by a better one of a wider beam."""
        rows = [row for row, item in enumerate(candidates) if Flag.MISSING_NEGATION in item.faults]
        request = self.request._replace(beam_size=max(_WIDE_BEAM_SIZE, self.request.beam_size))
        results = self._start_search([candidates[row].source for row in rows], request)
        for row, candidate in zip(rows, results, strict=True):
            loses_term = Flag.MISSING_TERM in candidate.faults
            if Flag.MISSING_NEGATION not in candidate.faults and not loses_term:
                candidates[row] = candidate

    def _build_draft(self, line: Line, candidates: Sequence[Candidate]) -> Draft:
        model, translations = self.model, []
        flagged_words = [self._check_length(candidates)]
        for candidate in candidates:
            source, _, output, faults = candidate
            if Flag.REPETITION in faults and model.is_corrected:
                output = remove_loops(output, source.words, model.splitters[1])
            matcher = model.word_matcher if source.sentence.tags else None
            translations.append(model.codec.insert_tags(source.sentence, output.text, matcher))
            flagged_words += [faults, self._flag_rare_words(candidate)]
        text = model.codec.join_line(line, iter(translations))
        if len(candidates) > 1 and len(line.parts) == 1:
            text, line_flags = self._check_line_for_loops(text, candidates)
            flagged_words.append(line_flags)
        return Draft(text, flagged_words=merge_flagged_words(flagged_words))

    def _check_line_for_loops(
        self, text: str, candidates: Sequence[Candidate]
    ) -> tuple[str, FlaggedWords]:
        """Return `text` without a loop across its sentences, and the flag for one."""
        source_splitter, splitter = self.model.splitters
        source = source_splitter.split_sentence(" ".join(c.source.words.text for c in candidates))
        output = splitter.split_sentence(splitter.orthography.normalize(text))
        if not has_loop(output, source):
            return text, {}
        if self.model.is_corrected and not any(c.source.sentence.tags for c in candidates):
            text = splitter.orthography.restore(remove_loops(output, source, splitter).text)
        return text, {Flag.REPETITION: ()}

    def _flag_rare_words(self, candidate: Candidate) -> FlaggedWords:
        source, model = candidate.source, self.model
        flagged_words = {Flag.UNKNOWN_WORD: tuple(source.unknown_words)}
        # Where negation is too rare for the lexicon to learn, a negator is among these words.
        if model.network_engine and not (model.negation_checker or model.codec.is_legacy):
            tokens = source.words.tokens
            if source.terms:
                tokens = [token for i, token in enumerate(tokens) if not source.is_in_term(i)]
            dropped_words = model.word_matcher.find_dropped_words(tokens, candidate.output.tokens)
            flagged_words[Flag.MISSING_WORD] = tuple(dropped_words)
        return {flag: words for flag, words in flagged_words.items() if words}

    def _check_length(self, candidates: Sequence[Candidate]) -> FlaggedWords:
        output_length = sum(len(item.ids) for c in candidates for item in c.hypotheses)
        source_length = sum(len(item.ids) for c in candidates for item in c.source.segments)
        expected_length = source_length * self.model.mean_length_ratio
        ratio = (output_length + _LENGTH_SMOOTHING) / (expected_length + _LENGTH_SMOOTHING)
        if ratio < _MIN_LENGTH_RATIO or (source_length and not output_length):
            return {Flag.TOO_SHORT: ()}
        return {Flag.TOO_LONG: ()} if ratio > _MAX_LENGTH_RATIO else {}

    @property
    def _has_cheap_search(self) -> bool:
        """False for a network, whose second searches for names and negation add a third in time."""
        return self.model.network_engine is None

    @cached_property
    def _term_matcher(self) -> TermMatcher | None:
        codec = self.model.codec
        vocabularies = codec.source_codec.vocabulary, codec.target_codec.vocabulary
        return TermMatcher(self.terms, self.model.splitters, vocabularies) if self.terms else None

    @cached_property
    def _selector(self) -> CandidateSelector:
        return CandidateSelector(self.model, FaultFinder(self.model, self._term_matcher))
