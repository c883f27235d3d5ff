"""Glossing: the choice among each word's translations, by its neighbours."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.glosses import GlossedLine, GlossedWord
from fewglot.data.ragged import RaggedIds
from fewglot.dictionary.contexts import BOUNDARY_HASH, RADIUS, hash_words
from fewglot.dictionary.decisions import select_pairs
from fewglot.dictionary.workshop.gloss_candidates import CandidateFinder, GlossCandidate, is_certain
from fewglot.dictionary.workshop.interface import Dictionary, detect_other_language
from fewglot.dictionary.workshop.tokens import LineTokenizer
from fewglot.errors import format_option
from fewglot.formats.selection import read_units
from fewglot.formats.text import split_lines
from fewglot.word_alignment.tokenized import TokenizedText

log = logging.getLogger(__name__)

_BATCH_CHARACTER_COUNT = 500_000
_CACHE_SIZE = 100_000
_OFFSET_WEIGHTS = np.array([0.3, 0.7, 0.7, 0.3])
"""The exponent of each neighbour's evidence. The neighbours are not independent."""
_PRIOR_COUNT = 1.5
"""The weight, in links, of the context-free distribution within one context."""


class Glosser:
    """Glosses text of the language `source` in the language `target`."""

    def __init__(self, dictionary: Dictionary, source: str, target: str) -> None:
        dictionary.metadata.check_direction(source, target)
        self.direction = source, target
        self._dictionary, self._has_warned = dictionary, False
        self._vocabulary = dictionary.get_vocabulary(source)
        self._fold_target = dictionary.get_vocabulary(target).fold_case
        self._tokenizer = LineTokenizer(self._vocabulary.orthography)
        self._finder = CandidateFinder(dictionary, source, target)
        self._contexts = dictionary.lexicon.contexts.get((source, target))
        self._get_key = lru_cache(_CACHE_SIZE)(self._vocabulary.get_key)
        listed_pairs = [*dictionary.seed_entries, *dictionary.decisions]
        self._phrases = {
            tuple(map(self._get_key, self._tokenizer.tokenize_term(term))): term
            for term, _ in select_pairs(listed_pairs, self.direction, "accept")
            if " " in term
        }
        self._phrase_lengths = sorted(set(map(len, self._phrases)), reverse=True)

    def gloss_text(self, text: str | Iterable[str]) -> list[GlossedLine]:
        """Return each line of the string or iterable `text` with its glosses."""
        lines = split_lines(text.removesuffix("\n")) if isinstance(text, str) else text
        return list(self.gloss_units(read_units(lines)))

    def gloss_units(self, units: Iterable[tuple[str, str]]) -> Iterator[GlossedLine]:
        """Yield each of `units`, (reference, text in NFC with single spaces), with its glosses."""
        batch: list[tuple[str, str]] = []
        size = 0
        for unit in units:
            batch.append(unit)
            if (size := size + 1 + len(unit[1])) >= _BATCH_CHARACTER_COUNT:
                yield from self._gloss_batch(batch)
                batch, size = [], 0
        yield from self._gloss_batch(batch)

    def _gloss_batch(self, units: Sequence[tuple[str, str]]) -> Iterator[GlossedLine]:
        self._warn_of_other_language([text for _, text in units])
        token_lists = [self._tokenizer.tokenize_line(text) for _, text in units]
        key_lists = [tuple(map(self._get_key, tokens)) for tokens in token_lists]
        encoded = TokenizedText.from_tokens(key_lists)
        candidates = self._finder.find_candidates(encoded.words)
        all_candidates = list(chain.from_iterable(candidates))
        best_ids = self._select_candidates(encoded, candidates)
        choices = [all_candidates[index] for index in best_ids.tolist()]
        self._apply_phrases(key_lists, dict(zip(encoded.words, candidates, strict=True)), choices)
        remaining_choices = iter(choices)
        for (reference, text), tokens in zip(units, token_lists, strict=True):
            words = []
            spans = self._tokenizer.locate_tokens(text, tokens)
            for (start, end), choice in zip(spans, remaining_choices, strict=False):
                gloss = text[start:end] if choice.basis == "copy" else choice.gloss
                words.append(
                    GlossedWord(text[start:end], gloss, choice.confidence, choice.basis, start)
                )
            yield GlossedLine(reference, text, words)

    def _warn_of_other_language(self, lines: Sequence[str]) -> None:
        source = self.direction[0]
        if not self._has_warned and (
            name := detect_other_language(self._dictionary, lines, source)
        ):
            self._has_warned = True
            log.warning(
                f"The text seems to be in '{name}'. Check {format_option('source', source)}."
            )

    def _select_candidates(
        self, text: TokenizedText, candidates: Sequence[Sequence[GlossCandidate]]
    ) -> IntArray:
        """Return (tokens,): the best index into the concatenated `candidates` of `text.words`."""
        word_ids = text.sentences.ids
        sizes = np.array(list(map(len, candidates)), np.int64)
        candidate_ids = RaggedIds(np.arange(sizes.sum()), sizes).select_rows(word_ids)
        token_indices = candidate_ids.compute_row_indices()
        items = list(chain.from_iterable(candidates))
        priors = np.array([item.prior for item in items])[candidate_ids.ids]
        scores = np.log(priors)
        if self._contexts:
            word_hashes = np.append(hash_words(text.words), np.uint64(BOUNDARY_HASH))
            windows = word_hashes[
                text.sentences.gather_windows(np.arange(len(word_ids)), RADIUS, -1)
            ]
            translations = hash_words(item.key for item in items)[candidate_ids.ids]
            counts = self._contexts.get_counts(windows[token_indices], translations)
            # With a Dirichlet prior, P(gloss | word, neighbour) is proportional to this factor.
            scores += np.log1p(counts / (_PRIOR_COUNT * priors[:, None])) @ _OFFSET_WEIGHTS
        order = np.lexsort((-scores, token_indices))
        best_ids: IntArray = candidate_ids.ids[order[candidate_ids.offsets]]
        return best_ids

    def _apply_phrases(
        self,
        key_lists: Sequence[tuple[str, ...]],
        candidates: dict[str, list[GlossCandidate]],
        choices: list[GlossCandidate],
    ) -> None:
        """Change the `choices` of the words in an accepted phrase to agree with its translation.

        For the phrases of the training pairs, the context counts already have this effect.
        """
        matches = list(self._find_phrases(key_lists))
        entries = self._finder.find_entries(self._phrases[keys] for _, keys in matches)
        next_index = 0
        for start, keys in matches:
            best = next(iter(entries.get(self._phrases[keys], ())), None)
            if start < next_index or best is None or not is_certain(best):
                continue
            next_index = start + len(keys)
            translation = self._fold_target(best.target)
            parts = {translation, *translation.split()}
            whole = GlossCandidate(translation, best.target, 1, best.score, "entry")
            for index, key in enumerate(keys, start):
                if choices[index].key not in parts:
                    choices[index] = next((c for c in candidates[key] if c.key in parts), whole)

    def _find_phrases(
        self, key_lists: Sequence[tuple[str, ...]]
    ) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Yield (token index in the batch, phrase), by index and then longest first."""
        offset, first_words = 0, {keys[0] for keys in self._phrases}
        for keys in key_lists:
            for start in (index for index, key in enumerate(keys) if key in first_words):
                for length in self._phrase_lengths:
                    if (phrase := keys[start : start + length]) in self._phrases:
                        yield offset + start, phrase
            offset += len(keys)
