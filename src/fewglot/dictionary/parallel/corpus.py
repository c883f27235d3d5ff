"""Sentence pairs as token ids, with one vocabulary for each language."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import NamedTuple, Self

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.bitext import Bitext
from fewglot.data.corpus import Corpus, check_has_words
from fewglot.data.corpus_encoder import CorpusEncoder
from fewglot.data.ragged import RaggedIds
from fewglot.data.repetition import hash_sentences
from fewglot.data.spool import SentenceSpool
from fewglot.dictionary.result import Direction
from fewglot.errors import UserError
from fewglot.word_alignment.tokenized import TokenizedText

log = logging.getLogger(__name__)

MIN_PAIR_COUNT = 20
_PAIRS_PER_CHUNK = 10_000
_MAX_MEDIAN_LENGTH = 150
_PARAGRAPH_LENGTH = 600
"""In characters. Longer lines are split into sentences, since aligning takes quadratic time."""


class TextPair(NamedTuple):
    """The two sides of a language pair's sentences. Their `words` are vocabulary keys."""

    source: TokenizedText
    target: TokenizedText

    def select_rows(self, rows: IntArray) -> Self:
        """Return the pairs at the indices `rows`."""
        return type(self)(self.source.select_rows(rows), self.target.select_rows(rows))


@dataclass(frozen=True)
class ParallelCorpus:
    """The distinct sentence pairs of all language pairs."""

    corpora: dict[str, Corpus]
    """Each language's side of all its pairs, with one row for each line."""
    texts: dict[Direction, TextPair]
    """Ids are indices into the vocabularies of `corpora`."""

    @classmethod
    def from_bitexts(cls, bitexts: Sequence[Bitext]) -> Self:
        """Tokenize `bitexts`, which has one item for each language pair."""
        profiles = {name: p for bitext in bitexts for name, p in bitext.orthographies.items()}
        encoders = {
            name: CorpusEncoder(profile, folds_capital_runs=True)
            for name, profile in profiles.items()
        }
        spools: dict[str, SentenceSpool] = defaultdict(SentenceSpool)
        chunks: dict[tuple[Direction, str], list[RaggedIds]] = defaultdict(list)
        for bitext in bitexts:
            for pairs in batched(_split_paragraphs(bitext), _PAIRS_PER_CHUNK, strict=False):
                for language, *lines in zip(bitext.languages, *pairs, strict=True):
                    spools[language].append_chunk(chunk := encoders[language].encode_lines(lines))
                    chunks[bitext.languages, language].append(chunk)
        corpora = {}
        for language, encoder in encoders.items():
            vocabulary, spelling_to_word = encoder.build_vocabulary()
            spool = spools[language]
            corpora[language] = Corpus(profiles[language], vocabulary, spool, spelling_to_word)

        def build_text(direction: Direction, language: str) -> TokenizedText:
            corpus, spellings = corpora[language], chunks.pop((direction, language))
            sentences = (c.replace_ids(corpus.spelling_to_word[c.ids]) for c in spellings)
            keys = list(map(corpus.vocabulary.get_key, corpus.vocabulary.words))
            return TokenizedText(RaggedIds.from_chunks(sentences), keys)

        texts = {}
        for bitext in bitexts:
            for language in bitext.languages:
                check_has_words(corpora[language], bitext.name)
            pair = TextPair(*(build_text(bitext.languages, name) for name in bitext.languages))
            texts[bitext.languages] = _remove_duplicates(pair, bitext, corpora)
        return cls(corpora, texts)

    def list_sentences(self, language: str) -> list[RaggedIds]:
        """Return the side in `language` of each language pair that has it."""
        return [
            pair[direction.index(language)].sentences
            for direction, pair in self.texts.items()
            if language in direction
        ]


def check_connected(directions: Sequence[Direction]) -> None:
    """Raise a UserError unless the language pairs `directions` join all their languages."""
    joined = set(directions[0])
    for _ in directions:
        joined.update(*[pair for pair in directions if not joined.isdisjoint(pair)])
    if others := [name for pair in directions for name in pair if name not in joined]:
        raise UserError(
            f"No pairs join {directions[0][0]} and {others[0]}, even through another language. "
            "Add such pairs or raw text, or train one alignment for each group of languages.",
            code="disconnected_languages",
            parameter="pairs",
        )


def select_evenly(count: int, max_count: int) -> IntArray:
    """Return at most `max_count` evenly spaced indices below `count`."""
    selected_count = min(count, max_count)
    return np.arange(selected_count) * count // selected_count


def iterate_row_chunks(row_count: int) -> Iterator[IntArray]:
    """Yield consecutive row indices below `row_count`, in chunks that bound memory."""
    for start in range(0, row_count, _PAIRS_PER_CHUNK):
        yield np.arange(start, min(row_count, start + _PAIRS_PER_CHUNK))


def _split_paragraphs(bitext: Bitext) -> Iterator[tuple[str, str]]:
    for pair in bitext.lines:
        if len(pair[0]) + len(pair[1]) > 2 * _PARAGRAPH_LENGTH:
            yield from replace(bitext, lines=[pair]).iterate_sentence_pairs()
        else:
            yield pair


def _remove_duplicates(pair: TextPair, bitext: Bitext, corpora: dict[str, Corpus]) -> TextPair:
    """Keep the first copy of each pair. A copy is no evidence, and would leak into validation."""
    row_count = len(pair.source)
    source_hashes, target_hashes = (
        hash_sentences(
            map(text.sentences.select_rows, iterate_row_chunks(row_count)),
            corpora[language].vocabulary,
        )
        for language, text in zip(bitext.languages, pair, strict=True)
    )
    rows = np.sort(np.unique(source_hashes + 3 * target_hashes, return_index=True)[1])
    if len(rows) < MIN_PAIR_COUNT:
        raise UserError(
            f"{bitext.name}: {len(rows)} distinct pairs are too few to learn a dictionary from. "
            f"Provide at least {MIN_PAIR_COUNT}; good results require thousands.",
            code="too_few_pairs",
            parameter="pairs",
        )
    repeats = f", without {row_count - len(rows):,} repeated ones" if len(rows) < row_count else ""
    log.info(f"{'-'.join(bitext.languages)}: {len(rows):,} pairs{repeats}")
    if (median_length := np.median(pair.source.sentences.lengths)) > _MAX_MEDIAN_LENGTH:
        log.warning(
            f"{bitext.name}: a typical line has {median_length:.0f} words, so word links will be "
            "unreliable. Give one sentence or verse per line."
        )
    return pair.select_rows(rows) if repeats else pair
