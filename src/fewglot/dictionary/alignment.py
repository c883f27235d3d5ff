"""The trained alignment model: dictionary lookup between any two of its languages."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from fewglot.config import FilePath
from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.csls import NearestNeighbours
from fewglot.data.documents import Example
from fewglot.data.glosses import GlossedLine
from fewglot.data.vectors import AlignedVectors
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary import (
    DEFAULT_EXPORT_TOP,
    DEFAULT_GLOSS_WIDTH,
)
from fewglot.dictionary.browsing import Neighbour, project_neighbours
from fewglot.dictionary.checks import extract_agreements
from fewglot.dictionary.decisions import Decision
from fewglot.dictionary.entries import Entry, LookupResult
from fewglot.dictionary.export import export_vectors
from fewglot.dictionary.lexicon import Lexicon
from fewglot.dictionary.lookup import EntryFinder
from fewglot.dictionary.result import AlignmentResult, Direction, LinearMap
from fewglot.dictionary.scores import compute_precision_at_k
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import TextInput
from fewglot.formats.word_lists import LanguageColumn, WordList, read_word_list
from fewglot.storage.directory import (
    REVIEW_FILE,
    SEED_ENTRIES_FILE,
    ModelDirectory,
    compute_checksum,
)
from fewglot.storage.metadata import Model
from fewglot.text.orthography import OrthographyProfile, read_model_profiles
from fewglot.verdict import Verdict
lazy from fewglot.dictionary.workshop.entry_files import EntryExport
lazy from fewglot.dictionary.workshop.examples import find_examples
lazy from fewglot.dictionary.workshop.gloss_files import write_glosses
lazy from fewglot.dictionary.workshop.glossing import Glosser
lazy from fewglot.dictionary.workshop.linking import LinkedPair, link_files
lazy from fewglot.formats.parallel import ParallelFiles, list_file_pairs
lazy from fewglot.word_alignment.aligner import WordAligner
lazy from fewglot.word_alignment.links import CorpusLinks
lazy from fewglot.word_alignment.tokenized import TokenizedText

__all__ = ["Alignment", "Entry", "LookupResult"]

type _Aligners = dict[Direction, WordAligner]
"""An alias is evaluated lazily, so a lookup does not import the aligner."""


@dataclass(frozen=True)
class Alignment(Model):
    """A dictionary, the cross-lingual word embeddings of its languages, and any word aligners."""

    result: AlignmentResult = field(repr=False)
    lexicon: Lexicon = field(default_factory=Lexicon, repr=False)
    seed_entries: list[Decision] = field(default_factory=list, repr=False)
    """The pairs of the user's word lists that `result` does not rank first by itself."""
    decisions: list[Decision] = field(default_factory=list, repr=False)
    """The decisions of all reviews so far. Each is `accept` or `reject`."""
    _aligners: _Aligners = field(default_factory=dict, repr=False)

    @classmethod
    def from_directory(cls, directory: ModelDirectory) -> Self:
        """Load the alignment in `directory`. Its run must have ended."""
        metadata = directory.read_metadata()
        if metadata.verdict is None:
            raise UserError(
                "the run that writes this model has not ended. "
                f"Repeat it with {format_option('resume', True)}.",
                code="unfinished_run",
                path=directory.path,
            )
        profiles = read_model_profiles(directory)
        agreements = extract_agreements(metadata.verdict)
        result = AlignmentResult.from_directory(directory, profiles, agreements)
        has_pairs = metadata.has_data("pairs")
        lexicon = Lexicon.from_directory(directory, profiles) if has_pairs else Lexicon()
        seed_entries, decisions = (
            directory.read_json(file, list[Decision]) if metadata.has_data(key) else []
            for key, file in (("seed_entries", SEED_ENTRIES_FILE), ("decisions", REVIEW_FILE))
        )
        return cls(metadata, result, lexicon, seed_entries, decisions)

    @property
    def vectors(self) -> AlignedVectors:
        """Each language's word vectors in the shared space."""
        return self.result.vectors

    @property
    def checksum(self) -> int:
        """The checksum of the vectors, by which other models identify this alignment."""
        return compute_checksum(
            {language: vectors.matrix for language, vectors in self.vectors.items()}
        )

    def filter_verdict(self, languages: Collection[str]) -> Verdict:
        """Return the verdict with only the checks that concern `languages`."""
        assert self.verdict is not None
        return Verdict(
            checks=[check for check in self.verdict.checks if check.language in languages]
        )

    def lookup(
        self, words: str | Iterable[str] | None, source: str, target: str, *, top: int = 5
    ) -> LookupResult:
        """Return the `top` translations of `words` from `source` into `target`, best first.

        `words` are words or phrases. None selects all of them, by descending frequency. Unknown
        ones have no entry, and are listed in the result's `unknown_words`.
        """
        result = LookupResult()
        result += self._finder.iterate_entries(words, (source, target), top, result.unknown_words)
        return result

    def stream(
        self,
        words: str | Iterable[str] | None,
        source: str,
        target: str,
        *,
        top: int = 5,
        warn: bool = True,
    ) -> Iterator[Entry]:
        """Yield the entries that `lookup` returns for the same arguments, in bounded memory.

        With `warn`, the `words` that have no entry are logged.
        """
        return self._finder.iterate_entries(words, (source, target), top, [], warn)

    def suggest(self, word: str, language: str, *, count: int = 10) -> list[str]:
        """Return up to `count` completions of `word` in `language`, ignoring case and accents."""
        return self._finder.suggest_terms(word, language, count)

    def neighbours(self, word: str, language: str, *, count: int = 8) -> list[Neighbour]:
        """Return `word` of `language` and its `count` nearest neighbours in each language.

        The result is empty for a term without a vector, such as a phrase.
        """
        index = self._finder.get_index(language)
        if (row := index.find_id(word)) is None or row >= index.vector_count:
            return []
        return project_neighbours(self.vectors, language, row, count)

    def list_forms(self, word: str, language: str) -> list[str]:
        """Return the stem group of `word` in `language`: its citation form, then by frequency.

        The result is empty if `word` is unknown. Only sentence pairs give groups of several forms.
        """
        index = self._finder.get_index(language)
        form_ids = [] if (word_id := index.find_id(word)) is None else index.list_form_ids(word_id)
        return [index.vocabulary.words[form_id] for form_id in form_ids]

    def get_word_count(self, word: str, language: str) -> int:
        """Return the occurrence count of the word or phrase `word` in the text of `language`."""
        vocabulary = self._finder.get_index(language).vocabulary
        return vocabulary.get_count(vocabulary.orthography.normalize(word))

    def get_orthography(self, language: str) -> OrthographyProfile:
        """Return the profile by which the text of `language` was normalized and tokenized."""
        self.metadata.check_language(language)
        return self.vectors[language].vocabulary.orthography

    def get_vocabulary(self, language: str) -> Vocabulary:
        """Return the words and phrases of `language` that can be looked up, with their counts."""
        return self._finder.get_index(language).vocabulary

    def has_aligner(self, source: str, target: str) -> bool:
        """Return whether the model was trained on sentence pairs of `source` and `target`."""
        return not self.lexicon.aligner_arrays.keys().isdisjoint(
            {(source, target), (target, source)}
        )

    def link_tokens(
        self,
        source: str,
        target: str,
        source_sentences: Iterable[Sequence[str]],
        target_sentences: Iterable[Sequence[str]],
    ) -> CorpusLinks:
        """Return the word links of `source_sentences` and their translations, `target_sentences`.

        A sentence is a list of tokens in the language `source` or `target`. They may be unknown.
        """
        aligner, texts = self._get_aligner((source, target)), []
        for language, sentences in (source, source_sentences), (target, target_sentences):
            get_key = cache(self.lexicon.terms[language].vocabulary.get_key)
            texts.append(TokenizedText.from_tokens(map(get_key, tokens) for tokens in sentences))
        return aligner.align_pairs(*texts)

    def align_words(
        self,
        pairs: Mapping[str, TextInput],
        *,
        tokenized: bool = False,
        encoding: Encodings = "utf-8",
    ) -> Iterator[LinkedPair]:
        """Yield the tokens and links of each sentence pair, in order and in bounded memory.

        `pairs` maps two languages to their files or lines; the first is the links' source side.
        With `tokenized`, the tokens are what lies between spaces.
        """
        return link_files(self, pairs, tokenized, encoding)

    def find_examples(
        self,
        entries: Iterable[Entry | tuple[str, str]],
        source: str,
        target: str,
        pairs: ParallelFiles,
        *,
        examples: int = 3,
        encoding: Encodings = "utf-8",
    ) -> list[list[Example]]:
        """Return, for each of `entries`, up to `examples` sentence pairs that link its two sides.

        `entries` are from `source` into `target`. `pairs` are the files or lines to search.
        """
        return find_examples(self, entries, (source, target), pairs, examples, encoding)

    def gloss(self, text: str | Iterable[str], source: str, target: str) -> list[GlossedLine]:
        """Return each line of `text`, in `source`, with a gloss in `target` for each word."""
        return Glosser(self, source, target).gloss_text(text)

    def gloss_file(
        self,
        file: FilePath | None,
        output: FilePath,
        source: str,
        target: str,
        *,
        width: int = DEFAULT_GLOSS_WIDTH,
        overwrite: bool = False,
        encoding: Encodings = "utf-8",
    ) -> Path:
        """Gloss `file`, or standard input for None, and return the path of `output`.

        `output` is .tsv, .flextext, or .txt for columns that wrap at `width`.
        """
        glosser = Glosser(self, source, target)
        return write_glosses(glosser, file, output, width, overwrite, encoding)

    def export_dictionary(
        self,
        output: FilePath,
        source: str,
        target: str,
        *,
        pairs: ParallelFiles = (),
        top: int = DEFAULT_EXPORT_TOP,
        min_confidence: float | None = None,
        writing_systems: Mapping[str, str] | None = None,
        overwrite: bool = False,
        encoding: Encodings = "utf-8",
    ) -> Path:
        """Write the entries from `source` into `target` to `output`, and return its path.

        `output` is a review sheet (.xlsx) or LIFT (.lift), with examples from `pairs`. It has the
        accepted entries, and each word's `top` translations that reach `min_confidence`. Its
        default is 0.2, but then a sheet has every word's best translation.
        `writing_systems` gives LIFT's tags by language. `overwrite` replaces an unedited export.
        """
        options = list_file_pairs(pairs), top, min_confidence, writing_systems or {}, encoding
        return EntryExport(self, (source, target), *options).write_file(output, overwrite)

    def evaluate(
        self, file: WordList, source: str, target: str, *, encoding: Encodings = "utf-8"
    ) -> dict[str, float | None]:
        """Return precision at 1, 5 and 10, and coverage, on `file`, a `source`-`target` list."""
        self.metadata.check_direction(source, target)
        source_column = LanguageColumn(source, self._finder.get_index(source).vocabulary)
        target_column = LanguageColumn(target, self._finder.get_index(target).vocabulary)
        pairs = read_word_list(file, source_column, target_column, encoding)
        search, term_count = (
            self._finder.get_search((source, target)),
            len(target_column.vocabulary),
        )
        find_candidates = partial(search.find_candidates, id_limit=term_count)
        return compute_precision_at_k(pairs, source_column, target_column, find_candidates)

    def map_vectors(self, matrix: FloatArray, language: str) -> FloatArray:
        """Map `matrix`, (words, dimensions), from the space of `language` to the shared space."""
        mapping = self._get_mapping(language)
        if np.ndim(matrix) != 2 or np.shape(matrix)[1] != len(mapping.matrix):
            raise UserError(
                f"{format_option('matrix')} has the shape {np.shape(matrix)}, but the vectors of "
                f"{language} have {len(mapping.matrix)} dimensions.",
                code="dimension_mismatch",
                parameter="matrix",
            )
        return mapping.map_vectors(np.asarray(matrix, np.float32))

    def export(
        self,
        output: FilePath,
        *,
        vectors: Mapping[str, FilePath] | None = None,
        overwrite: bool = False,
        encoding: Encodings = "utf-8",
    ) -> dict[str, FilePath]:
        """Write the aligned vectors to `output/LANGUAGE.vec` and return the paths by language.

        If `vectors` names word2vec files by language, map and write those instead.
        """
        unmapped_files = {
            language: (file, self._get_mapping(language))
            for language, file in (vectors or {}).items()
        }
        return export_vectors(unmapped_files or self.vectors, output, overwrite, encoding)

    def find_candidates(self, direction: Direction, rows: IntArray, top: int) -> NearestNeighbours:
        """Return target ids and confidences, (rows, at most `top`), for the source `rows`.

        Ids and `rows` are rows of `vectors`, so phrases are omitted. An id of -1 is padding.
        """
        vector_count = len(self.vectors[direction[1]].matrix)
        return self._finder.get_search(direction).find_candidates(rows, top, vector_count)

    @cached_property
    def _finder(self) -> EntryFinder:
        return EntryFinder(
            self.metadata, self.result, self.lexicon, self.seed_entries, self.decisions
        )

    def _get_mapping(self, language: str) -> LinearMap:
        self.metadata.check_language(language)
        if language not in self.result.mappings:
            raise UserError(
                "This alignment was induced from co-occurrence counts or sentence pairs, so it has "
                "no mapping for other vectors. Train vectors with fewglot's embed and align those.",
                code="missing_mapping",
            )
        return self.result.mappings[language]

    def _get_aligner(self, direction: Direction) -> WordAligner:
        self.metadata.check_direction(*direction)
        if not self.has_aligner(*direction):
            raise UserError(
                f"This alignment has no word aligner for {' and '.join(direction)}, because it was "
                f"not trained on their sentence pairs. Train one with {format_option('pairs')}.",
                code="missing_aligner",
            )
        if direction not in self._aligners:
            arrays = self.lexicon.aligner_arrays.get(direction)
            self._aligners[direction] = (
                WordAligner.from_arrays(arrays)
                if arrays
                else self._get_aligner(direction[::-1]).swap_languages()
            )
        return self._aligners[direction]
