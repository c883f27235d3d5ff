"""Incremental encoding of sentences as token ids, and construction of the vocabulary."""

from array import array
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import OrthographyProfile
from fewglot.text.orthography.casing import is_acronym
from fewglot.text.tokenization import split_by_max_length

MAX_SENTENCE_TOKENS = 100
_TOKEN_CACHE_SIZE = 2**17
_ID_BYTES = 4


class CorpusEncoder:
    """Assigns an id to each spelling at its first occurrence, and counts its occurrences."""

    def __init__(
        self, orthography: OrthographyProfile, *, folds_capital_runs: bool = False
    ) -> None:
        """With `folds_capital_runs`, adjacent words in capitals are emphasis and not acronyms."""
        self._orthography, self._folds_capital_runs = orthography, folds_capital_runs
        self._spelling_ids: dict[str, int] = {}
        self._is_word = bytearray()
        self._case_signs = array("b")
        """For each spelling: -1 for an acronym, 1 if it has a lower-case letter, else 0."""
        self._mixed_case_counts: IntArray = np.zeros(0, np.int64)
        self._token_counts: IntArray = np.zeros(0, np.int64)
        self._initial_counts: IntArray = np.zeros(0, np.int64)
        encode_tokens = partial(_encode_tokens, orthography, self._spelling_ids)
        self._encode_chunk = lru_cache(_TOKEN_CACHE_SIZE)(encode_tokens)

    def encode_lines(self, lines: Sequence[str]) -> RaggedIds:
        """Return the spelling ids of the normalized `lines`, one row for each."""
        chunk_lists = map(self._orthography.split_chunks, lines)
        packed_ids = [b"".join(map(self._encode_chunk, chunks)) for chunks in chunk_lists]
        lengths = np.fromiter(map(len, packed_ids), np.int64) // _ID_BYTES
        encoded = RaggedIds(np.frombuffer(b"".join(packed_ids), np.int32), lengths)
        self._count_tokens(encoded)
        return encoded

    def encode_sentences(self, sentences: Sequence[str]) -> RaggedIds:
        """Return the spelling ids of `sentences`, split into at most MAX_SENTENCE_TOKENS tokens."""
        encoded = self.encode_lines(sentences)
        lengths = encoded.lengths
        segment_lengths = lengths.tolist()
        for row in np.flatnonzero(lengths > MAX_SENTENCE_TOKENS)[::-1].tolist():
            tokens = self._orthography.tokenize(sentences[row])
            segments = split_by_max_length(tokens, MAX_SENTENCE_TOKENS)
            segment_lengths[row : row + 1] = [segment.stop - segment.start for segment in segments]
        return RaggedIds(encoded.ids, np.array(segment_lengths, np.int64))

    def build_vocabulary(self) -> tuple[Vocabulary, IntArray]:
        """Return the vocabulary and (spellings,) the vocabulary index of each spelling id.

        Each word has its most frequent spelling in non-initial position.
        """
        spellings = list(self._spelling_ids)
        orthography, keys = self._orthography, self._compute_keys(spellings)
        non_initial_counts = self._token_counts - self._initial_counts
        counts: Counter[str] = Counter()
        canonical: dict[str, str] = {}
        for index in np.lexsort((-self._token_counts, -non_initial_counts)).tolist():
            spelling = spellings[index]
            counts[keys[index]] += int(self._token_counts[index])
            is_initial_capital = (
                orthography.starts_with_capital
                and not non_initial_counts[index]
                and orthography.is_capitalized(spelling)
            )
            canonical.setdefault(
                keys[index],
                orthography.convert_to_lower_case(spelling) if is_initial_capital else spelling,
            )
        sorted_keys = sorted(counts, key=lambda key: (-counts[key], key))
        ranks = {key: rank for rank, key in enumerate(sorted_keys)}
        words = [canonical[key] for key in ranks]
        vocabulary = Vocabulary(words, [counts[key] for key in ranks], orthography)
        return vocabulary, np.array([ranks[key] for key in keys], np.int32)

    def _compute_keys(self, spellings: Sequence[str]) -> list[str]:
        """Return each spelling's entry key. An acronym in mixed-case text is its own entry."""
        keys = list(map(self._orthography.fold_case, spellings))
        if not self._orthography.is_legacy:
            for index in np.flatnonzero(self._mixed_case_counts).tolist():
                keys[index] = keys[index].upper()
        return keys

    def _count_tokens(self, sentences: RaggedIds) -> None:
        new_count = len(self._spelling_ids) - len(self._is_word)
        for spelling in reversed(list(islice(reversed(self._spelling_ids), new_count))):
            self._is_word.append(self._orthography.find_first_word([spelling]) == 0)
            self._case_signs.append(-1 if is_acronym(spelling) else spelling != spelling.upper())
        rows, signs = sentences.compute_row_indices(), np.array(self._case_signs)[sentences.ids]
        is_mixed_case = np.bincount(rows, signs, len(sentences)) > 0
        is_isolated = signs < 0
        if self._folds_capital_runs:
            cased = np.flatnonzero(signs)
            starts_run = (signs[cased[1:]] + signs[cased[:-1]] == -2) & (np.diff(rows[cased]) == 0)
            is_isolated[cased[1:][starts_run]] = is_isolated[cased[:-1][starts_run]] = False
        acronym_ids = sentences.ids[is_isolated & is_mixed_case[rows]]
        self._mixed_case_counts = _add_counts(self._mixed_case_counts, acronym_ids, new_count)
        word_indices = np.flatnonzero(np.array(self._is_word, bool)[sentences.ids])
        word_rows = rows[word_indices]
        initial_ids = sentences.ids[word_indices[np.diff(word_rows, prepend=-1) > 0]]
        self._token_counts = _add_counts(self._token_counts, sentences.ids, new_count)
        self._initial_counts = _add_counts(self._initial_counts, initial_ids, new_count)


def _encode_tokens(
    orthography: OrthographyProfile, spelling_ids: dict[str, int], chunk: str
) -> bytes:
    tokens = orthography.tokenize_chunk(chunk)
    ids = [spelling_ids.setdefault(token, len(spelling_ids)) for token in tokens]
    return array("i", ids).tobytes()


def _add_counts(counts: IntArray, ids: IntArray, new_count: int) -> IntArray:
    return np.pad(counts, (0, new_count)) + np.bincount(ids, minlength=len(counts) + new_count)
