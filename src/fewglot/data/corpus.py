"""A monolingual corpus: tokenized text, stored as token ids."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, islice

import numpy as np

from fewglot.config import FilePath
from fewglot.data.arrays import IntArray
from fewglot.data.corpus_encoder import CorpusEncoder
from fewglot.data.ragged import RaggedIds
from fewglot.data.repetition import find_distinct_sentences, find_unedited_sentences, select_rows
from fewglot.data.spool import SentenceSpool
from fewglot.data.vocabulary import Vocabulary
from fewglot.errors import UserError
from fewglot.text.orthography import (
    OrthographyProfile,
    estimate_legacy_profile,
    estimate_profile,
    take_sample,
)
from fewglot.text.tokenization import has_letter

MIN_SENTENCES = 50
_MIN_RECURRING_WORDS = 10
_LEGACY_SAMPLE_SENTENCE_COUNT = 30_000
_SENTENCES_PER_CHUNK = 10_000
_MIN_WORDS_PER_SENTENCE = 2
_MAX_TOKENS_FOR_EDIT_SEARCH = 1_000_000
"""Bounds the memory of `find_unedited_sentences`. Larger texts lose only their exact duplicates."""


@dataclass(frozen=True)
class Corpus:
    """The tokenized text of one language, with its vocabulary and orthography."""

    orthography: OrthographyProfile
    vocabulary: Vocabulary
    """Every token type of the text."""
    spool: SentenceSpool
    """The text as spelling ids, which distinguish the case variants of a word."""
    spelling_to_word: IntArray
    """(spellings,): the vocabulary index of each spelling id."""

    def iterate_chunks(self) -> Iterator[RaggedIds]:
        """Yield the text as vocabulary indices, in chunks of several thousand sentences."""
        return (chunk.replace_ids(self.spelling_to_word[chunk.ids]) for chunk in self.spool)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 checksum of the tokenized text, independent of the file's formatting."""
        digest = hashlib.sha256("\n".join(self.vocabulary.words).encode())
        for chunk in self.iterate_chunks():
            digest.update(chunk.ids.tobytes())
        for chunk in self.spool:
            digest.update(chunk.lengths.tobytes())
        return digest.hexdigest()

    @property
    def deduplicated(self) -> Corpus:
        """The corpus without repeated sentences, ignoring case, punctuation and numbering.

        Word ids are unchanged. Counts are recomputed (at least 1), so they may not be sorted.
        """
        return self._without_duplicates or self

    @cached_property
    def _without_duplicates(self) -> Corpus | None:
        """None stands for `self`, as a reference cycle would keep the spool's file open."""
        is_distinct = find_distinct_sentences(self.iterate_chunks(), self.vocabulary)
        if is_distinct.all():
            return None
        spool, counts = SentenceSpool(), np.zeros(len(self.vocabulary), np.int64)
        for chunk in select_rows(self.spool, is_distinct):
            spool.append_chunk(chunk)
            counts += np.bincount(self.spelling_to_word[chunk.ids], minlength=len(counts))
        vocabulary = replace(self.vocabulary, counts=counts.clip(min=1).tolist())
        return Corpus(self.orthography, vocabulary, spool, self.spelling_to_word)

    def assign_halves(self) -> IntArray:
        """Return (sentences,): alternately 0 and 1, and -1 for one-word edits of earlier ones."""
        is_included = np.ones(self.spool.sentence_count, bool)
        if self.spool.token_count <= _MAX_TOKENS_FOR_EDIT_SEARCH:
            is_included = find_unedited_sentences(self.iterate_chunks(), self.vocabulary)
        halves = np.full(len(is_included), -1, np.int8)
        halves[is_included] = np.resize(np.array([0, 1], np.int8), is_included.sum())
        return halves

    def build_summary(self) -> dict[str, int | str]:
        """Return the sentence count, token count and digest, for the model metadata."""
        spool = self.spool
        return {
            "sentences": spool.sentence_count,
            "tokens": spool.token_count,
            "digest": self.digest,
        }

    def __str__(self) -> str:
        return (
            f"{self.spool.sentence_count:,} sentences, {self.spool.token_count:,} tokens, "
            f"{len(self.vocabulary):,} distinct"
        )


def build_corpus(lines: Iterable[str], orthography: OrthographyProfile | None = None) -> Corpus:
    """Tokenize the raw `lines` by `orthography`, which is by default estimated from them.

    Paragraphs and long sentences are split, never dropped.
    """
    lines = iter(lines)
    if orthography is None:
        orthography = estimate_profile(sample := take_sample(lines))
        lines = chain(sample, lines)
    normalized_lines = map(orthography.normalize, lines)
    sentences = chain.from_iterable(map(orthography.split_sentences, normalized_lines))
    if orthography.is_legacy:  # formats 1 to 4 estimate it again on every run
        sample = list(islice(sentences, _LEGACY_SAMPLE_SENTENCE_COUNT))
        orthography, sentences = estimate_legacy_profile(sample), chain(sample, sentences)
    encoder, spool = CorpusEncoder(orthography), SentenceSpool()
    while chunk := list(islice(sentences, _SENTENCES_PER_CHUNK)):
        spool.append_chunk(encoder.encode_sentences(chunk))
    vocabulary, spelling_to_word = encoder.build_vocabulary()
    return Corpus(orthography, vocabulary, spool, spelling_to_word)


def check_has_words(corpus: Corpus, file: FilePath) -> None:
    """Raise `UserError` if `corpus` is empty or unsegmented. The error names `file`."""
    vocabulary = corpus.vocabulary
    token_counts = zip(vocabulary.words, vocabulary.counts, strict=True)
    word_counts = [(word, count) for word, count in token_counts if has_letter(word)]
    if not word_counts:
        raise UserError(
            "the file holds no words. Provide text with one sentence per line.",
            code="empty_corpus",
            path=file,
        )
    character_count = sum(len(word) * count for word, count in word_counts)
    # A short sentence resembles a long word, but rarely recurs.
    unspaced_count = sum(
        len(word) * count
        for word, count in word_counts
        if corpus.orthography.is_unsegmented(word, 8 if count > 1 else 4)
    )
    if unspaced_count > character_count / 2:
        raise UserError(
            "the text has no spaces between its words. Segment it first, with a word "
            "segmenter for its language, so that spaces separate the words.",
            code="unsegmented_text",
            path=file,
        )


def validate_corpus(corpus: Corpus, file: FilePath) -> None:
    """Raise `UserError` if `corpus` is empty, unsegmented, a word list or too small.

    `file` is the path that the error names.
    """
    check_has_words(corpus, file)
    vocabulary = corpus.vocabulary
    total_word_count = sum(compress(vocabulary.counts, map(has_letter, vocabulary.words)))
    if total_word_count < _MIN_WORDS_PER_SENTENCE * corpus.spool.sentence_count:
        raise UserError(
            "the file looks like a word list. Words are matched by their contexts, "
            "so provide running text, one sentence or paragraph per line.",
            code="not_running_text",
            path=file,
        )
    deduplicated = corpus.deduplicated
    distinct_counts = zip(vocabulary.words, deduplicated.vocabulary.counts, strict=True)
    recurring_count = sum(count > 1 and has_letter(word) for word, count in distinct_counts)
    sentence_count = deduplicated.spool.sentence_count
    if sentence_count < MIN_SENTENCES or recurring_count < _MIN_RECURRING_WORDS:
        raise UserError(
            f"too little text to train on ({sentence_count} distinct sentences, in which "
            f"{recurring_count} words occur twice or more). Provide at least "
            f"{MIN_SENTENCES} distinct sentences; good results require thousands.",
            code="corpus_too_small",
            path=file,
        )
