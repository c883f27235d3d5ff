"""The pipeline for sentence pairs: word alignment, then entries, phrases and stem groups."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, permutations
from typing import Self

import numpy as np
from scipy import sparse

from fewglot.data.arrays import IntArray
from fewglot.data.privacy import find_public_indices
from fewglot.data.vectors import AlignedVectors
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.contexts import ContextCounts
from fewglot.dictionary.decisions import Decision, merge_decisions, select_pairs
from fewglot.dictionary.lexicon import EntryTable, Lexicon, Terms
from fewglot.dictionary.parallel.corpus import ParallelCorpus
from fewglot.dictionary.parallel.counts import LinkCounts
from fewglot.dictionary.parallel.phrases import PhraseInventory
from fewglot.dictionary.parallel.ranking import TermFeatures, compose_tables, rank_entries
from fewglot.dictionary.parallel.stems import (
    build_spelling_matrix,
    find_contained_words,
    group_forms,
    select_citation_forms,
)
from fewglot.dictionary.parallel.validation import check_held_out_pairs, compute_discount
from fewglot.dictionary.parallel.vectors import embed_words
from fewglot.dictionary.result import Direction
from fewglot.dictionary.stability import find_reviewed_ids, flag_replaced_terms
from fewglot.storage.directory import NamedArrays
from fewglot.text.tokenization import is_headword
from fewglot.verdict import Verdict
from fewglot.word_alignment.training import train_aligner

log = logging.getLogger(__name__)

_MIN_SEED_CONFIDENCE = 0.4


@dataclass(frozen=True)
class PairStatistics:
    """What the word links of a corpus imply. Ids are the term ids of `PhraseInventory`."""

    texts: dict[str, list[str]]
    """The spelling of each term, by language."""
    features: dict[str, TermFeatures]
    counts: dict[Direction, LinkCounts]
    """In both directions of each language pair."""
    aligner_arrays: dict[Direction, NamedArrays]
    contexts: dict[Direction, ContextCounts]

    @classmethod
    def from_corpus(cls, corpus: ParallelCorpus, known_pairs: Sequence[Decision] = ()) -> Self:
        """Align the words of `corpus`. `known_pairs` are merged decisions, which guide it."""
        vocabularies = {name: content.vocabulary for name, content in corpus.corpora.items()}
        public_ids = {
            name: find_public_indices(content.vocabulary.words, content)
            for name, content in corpus.corpora.items()
        }
        inventories = {
            name: PhraseInventory.from_sentences(
                corpus.list_sentences(name), words, public_ids[name]
            )
            for name, words in vocabularies.items()
        }
        statistics = cls({}, {}, {}, {}, {})
        for direction, pair in corpus.texts.items():
            log.info(f"Linking the words of {' and '.join(direction)}")
            get_source_key, get_target_key = (vocabularies[name].get_key for name in direction)
            accepted, rejected = (
                [
                    (get_source_key(a), get_target_key(b))
                    for a, b in select_pairs(known_pairs, direction, action)
                ]
                for action in ("accept", "reject")
            )
            aligner, links = train_aligner(*pair, accepted_pairs=accepted, rejected_pairs=rejected)
            public_keys = (
                [text.words[i] for i in public_ids[name]]
                for name, text in zip(direction, pair, strict=True)
            )
            statistics.aligner_arrays[direction] = aligner.restrict_words(*public_keys).to_arrays()
            contexts = ContextCounts.from_links(pair, links, [public_ids[n] for n in direction])
            statistics.contexts[direction], statistics.contexts[direction[::-1]] = contexts
            counts = LinkCounts.from_links(links, pair, [inventories[name] for name in direction])
            statistics.counts[direction] = counts
            statistics.counts[direction[::-1]] = counts.swap_languages()
        statistics._describe_terms(vocabularies, inventories, public_ids)
        return statistics

    def build_tables(self) -> dict[Direction, EntryTable]:
        """Return the ranked entries of each direction that has sentence pairs."""
        return {
            (source, target): rank_entries(counts, self.features[source], self.features[target])
            for (source, target), counts in self.counts.items()
        }

    def count_terms(self, language: str) -> IntArray:
        """Return (terms,): the occurrence counts of `language` in all its distinct pairs."""
        totals = (c.source_counts for pair, c in self.counts.items() if pair[0] == language)
        return np.asarray(sum(totals))

    def _describe_terms(
        self,
        vocabularies: Mapping[str, Vocabulary],
        inventories: Mapping[str, PhraseInventory],
        public_ids: Mapping[str, Sequence[int]],
    ) -> None:
        """Fill `texts` and `features`."""
        keys, spellings = {}, {}
        for language, vocabulary in vocabularies.items():
            words, detokenize = vocabulary.words, vocabulary.orthography.detokenize
            phrases = [detokenize([words[i] for i in ids]) for ids in inventories[language].phrases]
            self.texts[language] = words + phrases
            keys[language] = list(map(vocabulary.fold_case, self.texts[language]))
            spellings[language] = build_spelling_matrix(keys[language])
        for language, texts in self.texts.items():
            word_count = len(vocabularies[language])
            is_public = np.arange(len(texts)) >= word_count
            is_public[public_ids[language]] = True
            sizes = {b: len(vocabularies[b]) for a, b in self.counts if a == language}
            links = [self.counts[language, b].expected[:word_count, :n] for b, n in sizes.items()]
            word_keys = list(compress(keys[language][:word_count], is_public))
            word_ids, stem_ids = np.flatnonzero(is_public[:word_count]), np.arange(len(texts))
            group_ids = group_forms(
                word_keys,
                spellings[language][word_ids],
                sparse.hstack(links, format="csr")[word_ids],
                sparse.block_diag([spellings[b][:n] for b, n in sizes.items()], format="csr"),
            )
            counts = self.count_terms(language)[word_ids]
            stem_ids[word_ids] = word_ids[select_citation_forms(group_ids, word_keys, counts)]
            self.features[language] = TermFeatures(
                word_count,
                spellings[language],
                find_contained_words(keys[language]),
                stem_ids,
                np.array(
                    [(len(text) + 1) / (text.count(" ") + 1) - 1 for text in texts], np.float32
                ),
                np.array([is_headword(text) for text in texts]),
                is_public,
            )


def build_lexicon(
    corpus: ParallelCorpus, seeds: Sequence[Decision], decisions: Sequence[Decision]
) -> tuple[Lexicon, Verdict]:
    """Return the public entries and aligners of `corpus`, and the verdict on its held-out pairs.

    `seeds` and a review's `decisions` guide the aligner. Languages without common pairs are joined
    through pivots.
    """
    statistics, checks = PairStatistics.from_corpus(corpus, seeds), []
    tables = statistics.build_tables()
    if decisions:
        profiles = {name: content.orthography for name, content in corpus.corpora.items()}
        reviewed = PairStatistics.from_corpus(
            corpus, merge_decisions([*seeds, *decisions], profiles)
        )
        statistics = replace(
            statistics, aligner_arrays=reviewed.aligner_arrays, contexts=reviewed.contexts
        )
        for direction, table in reviewed.build_tables().items():
            texts = statistics.texts[direction[0]]
            sources = Vocabulary(texts, [0] * len(texts), profiles[direction[0]])
            ids = find_reviewed_ids(decisions, direction, sources)
            tables[direction] = _merge_tables(tables[direction], table, len(texts), ids)
    for languages, pair in corpus.texts.items():
        checks.append(check := check_held_out_pairs(pair, languages))
        for direction in languages, languages[::-1]:
            confidences = tables[direction].confidences * np.float32(compute_discount(check))
            tables[direction] = tables[direction]._replace(confidences=confidences)
    for pivot, source, target in permutations(corpus.corpora, 3):  # in Floyd-Warshall order
        if (source, target) not in tables and tables.keys() >= {(source, pivot), (pivot, target)}:
            tables[source, target] = compose_tables(tables[source, pivot], tables[pivot, target])
    return _index_lexicon(corpus, statistics, tables), Verdict(checks=checks)


def _merge_tables(
    old: EntryTable, new: EntryTable, source_count: int, reviewed_ids: list[int]
) -> EntryTable:
    """Return the entries of `old`, with those of `new` for the sources that a review may change."""
    scores = old.compute_top_confidences(source_count), new.compute_top_confidences(source_count)
    is_replaced = flag_replaced_terms(*scores, reviewed_ids, len(set(reviewed_ids)))
    old_rows, new_rows = ~is_replaced[old.source_ids], is_replaced[new.source_ids]
    tables = old.select_rows(np.flatnonzero(old_rows)), new.select_rows(np.flatnonzero(new_rows))
    return EntryTable.from_tables(tables)


def _index_lexicon(
    corpus: ParallelCorpus, statistics: PairStatistics, tables: dict[Direction, EntryTable]
) -> Lexicon:
    """Return the lexicon of `tables`, renumbered without private words and unused phrases."""
    terms, new_ids = {}, {}
    for language, content in corpus.corpora.items():
        term_features = statistics.features[language]
        is_saved = term_features.is_public.copy()
        is_saved[term_features.word_count :] = False  # a phrase is saved only if it has an entry
        for (source, target), table in tables.items():
            if language in (source, target):
                is_saved[table.source_ids if language == source else table.target_ids] = True
        new_ids[language] = np.cumsum(is_saved, dtype=np.int32) - 1
        texts = list(compress(statistics.texts[language], is_saved))
        counts = statistics.count_terms(language)[is_saved].tolist()
        stem_ids = new_ids[language][term_features.stem_ids[is_saved]].tolist()
        terms[language] = Terms(Vocabulary(texts, counts, content.orthography), stem_ids)
    for (source, target), table in tables.items():
        ids = new_ids[source][table.source_ids], new_ids[target][table.target_ids]
        tables[source, target] = EntryTable(*ids, *table[2:])
    return Lexicon(terms, tables, statistics.aligner_arrays, statistics.contexts)


def build_vectors(
    corpus: ParallelCorpus,
    lexicon: Lexicon,
    languages: Sequence[str],
    max_words: int,
    dimensions: int,
) -> AlignedVectors:
    """Return vectors for the words of `corpus`, in the space of the first of `languages`."""
    vocabularies = {name: corpus.corpora[name].vocabulary for name in languages}
    anchor_size = len(vocabularies[languages[0]])
    translations = {languages[0]: sparse.eye_array(anchor_size, dtype=np.float32, format="csr")}
    for language in languages[1:]:
        table = _index_entries(lexicon, (language, languages[0]), vocabularies)
        shape = len(vocabularies[language]), anchor_size
        translations[language] = sparse.csr_array((table.confidences**2, table[:2]), shape)
    return embed_words(corpus, translations, max_words, dimensions)


def select_seed_pairs(
    lexicon: Lexicon, vocabularies: Mapping[str, Vocabulary]
) -> dict[str, IntArray]:
    """Return the confident entries of `lexicon` from the first of `vocabularies` to each other.

    Each array is (2, pairs): indices into the anchor's vocabulary and into the language's.
    """
    anchor, *other_languages = vocabularies
    seed_pairs = {}
    for language in other_languages:
        if (anchor, language) in lexicon.tables:
            table = _index_entries(lexicon, (anchor, language), vocabularies)
            is_seed = (table.confidences >= _MIN_SEED_CONFIDENCE) & (table.link_counts != 1)
            seed_pairs[language] = np.stack(table[:2])[:, is_seed & (table.compute_ranks() == 0)]
    return seed_pairs


def _index_entries(
    lexicon: Lexicon, direction: Direction, vocabularies: Mapping[str, Vocabulary]
) -> EntryTable:
    """Return the entries of `direction` within `vocabularies`, with indices into those."""
    table, ids = lexicon.tables[direction], []
    for language, term_ids in zip(direction, table[:2], strict=True):
        indices = map(vocabularies[language].find_index, lexicon.terms[language].vocabulary.words)
        ids.append(np.array([-1 if index is None else index for index in indices])[term_ids])
    known_rows = np.flatnonzero((ids[0] >= 0) & (ids[1] >= 0))
    return EntryTable.from_tables([EntryTable(ids[0], ids[1], *table[2:]).select_rows(known_rows)])
