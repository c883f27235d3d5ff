"""Comparison of a hypothesis with its source: what it has lost or repeated."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from fewglot.translate.drafts.direction import DirectionModel
from fewglot.translate.drafts.repetition import has_loop
from fewglot.translate.drafts.result import Flag, FlaggedWords
from fewglot.translate.drafts.sources import SourceSentence
from fewglot.translate.drafts.terms import TermMatch, TermMatcher
from fewglot.translate.drafts.words import TokenizedSentence

_MIN_NAME_RELIABILITY, _MIN_WORD_RELIABILITY = 0.55, 0.75
"""The loss of a less reliable word is not reported: translators often do without its cues."""
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class FaultFinder:
    """Finds the faults of hypotheses, with the evidence that `model` has."""

    model: DirectionModel
    term_matcher: TermMatcher | None

    def find_faults(self, source: SourceSentence, output: TokenizedSentence) -> FlaggedWords:
        """Return the words of `source` that each fault of `output` is about."""
        faults: dict[Flag, tuple[str, ...]] = {}
        for flag, word in self._iterate_losses(source, output):
            faults[flag] = (*faults.get(flag, ()), word)
        if has_loop(output, source.words):
            faults[Flag.REPETITION] = ()
        return faults

    def find_missing_terms(
        self, source: SourceSentence, output: TokenizedSentence
    ) -> list[TermMatch]:
        """Return the occurrences of those terms of `source` that `output` lacks in any of them.

        A translation may use a term fewer times than its source does, unless it has the model's
        own word in the other places.
        """
        if not (matcher := self.term_matcher):
            return []
        occurrence_counts = Counter(term.preferred_text for term in source.terms)
        rendering_counts: dict[tuple[tuple[str, ...], bool], int] = {}
        missing_terms = []
        for term in source.terms:
            # Each count scans `output`, and a long line has the same term many times.
            if (key := (tuple(term.renderings), term.is_inflected)) not in rendering_counts:
                rendering_counts[key] = matcher.count_renderings(term, output)
            count = rendering_counts[key]
            is_partial = count < occurrence_counts[term.preferred_text]
            if not count or (is_partial and self.has_other_rendering(source, term, output)):
                missing_terms.append(term)
        return missing_terms

    def find_lost_names(self, source: SourceSentence, names: tuple[str, ...]) -> list[TermMatch]:
        """Return the occurrences in `source` of `names`, as terms with the lexicon's rendering."""
        renderings = self.model.lexicon.names if self.model.lexicon else {}
        return [
            TermMatch(index, index + 1, [renderings[source.words.keys[index]]])
            for index, token in enumerate(source.words.tokens)
            if token in names and not source.is_in_term(index)
        ]

    def has_other_rendering(
        self, source: SourceSentence, term: TermMatch, output: TokenizedSentence
    ) -> bool:
        """Return whether `output` has an unlisted translation of `term`. True without a lexicon."""
        if not (lexicon := self.model.lexicon):
            return True
        rendering_text = " ".join(term.renderings)
        listed = self.model.splitters[1].split_sentence(rendering_text).padded_text
        return any(
            cue in output.padded_text and cue.strip() not in listed
            for key in source.words.keys[term.start : term.stop]
            if key in lexicon.entries
            for cue in lexicon.entries[key].cues
        )

    def _iterate_losses(
        self, source: SourceSentence, output: TokenizedSentence
    ) -> Iterator[tuple[Flag, str]]:
        words, lexicon = source.words, self.model.lexicon
        if numbers := _NUMBER.findall(words.text):
            lost_numbers = Counter(numbers) - Counter(_NUMBER.findall(output.text))
            yield from ((Flag.MISSING_NUMBER, number) for number in lost_numbers)
        for term in self.find_missing_terms(source, output) if source.terms else ():
            yield Flag.MISSING_TERM, words.text[slice(*words.get_span(term.start, term.stop))]
        if not lexicon:
            return
        if checker := self.model.negation_checker:
            negators = checker.find_negators(words)
            if negators and not checker.is_negated(output):
                yield from ((Flag.MISSING_NEGATION, negator) for negator in negators)
        for key in lexicon.find_uncovered_words(words, output, _MIN_NAME_RELIABILITY):
            if source.is_in_term(index := words.keys.index(key)):
                continue
            if key in lexicon.names and not words.tokens[index].islower():
                if (
                    self.model.codec.target_codec.orthography.fold_case(lexicon.names[key])
                    not in output.padded_text
                ):
                    yield Flag.MISSING_NAME, words.tokens[index]
            elif lexicon.entries[key].reliability >= _MIN_WORD_RELIABILITY:
                yield Flag.MISSING_WORD, words.tokens[index]
