"""Training of the word aligner by leave-one-out expectation maximisation (EM).

Each link is scored by counts that exclude it. Otherwise a word that occurs once confirms
whatever it was first linked to, and never backs off to its stem or spelling.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.word_alignment.aligner import WordAligner
from fewglot.word_alignment.cells import CellChunk, sample_training_rows
from fewglot.word_alignment.hmm import estimate_jump_weights, initialize_jump_weights
from fewglot.word_alignment.indexing import find_group_maxima
from fewglot.word_alignment.inference import BatchLinks, HeldOutLinks, count_links, infer_links
from fewglot.word_alignment.letters import is_alphabetic
from fewglot.word_alignment.lexicon import Lexicon, PairScorer
from fewglot.word_alignment.links import CorpusLinks
from fewglot.word_alignment.spelling import LetterMap, learn_letter_map
from fewglot.word_alignment.stems import learn_stems
from fewglot.word_alignment.tokenized import TokenizedText, check_sentence_counts
from fewglot.word_alignment.vocabulary import AlignedText, AlignerVocabulary

_LEXICAL_ITERATION_COUNT, _HMM_ITERATION_COUNT = 2, 2
_STEM_ITERATIONS = 1, 2
_LETTER_MAP_ITERATION = 2
"""The iterations, counted from 0, after which the stems and the letter map are learned."""
_SCORE_EXPONENTS = 1.0, 1.2
"""For the lexical model and for the HMM."""
_ACCEPTED_PAIR_COUNT = 3.0
_SPELLING_PAIR_COUNT = 1500
_MIN_SPELLING_LENGTH, _MAX_SPELLING_LENGTH = 4, 12
_TRANSLATION_LEVEL = 1
"""The back-off level at which two translations count as the same, for learning stems."""


class TrainedAlignment(NamedTuple):
    """A trained aligner, and the links that it gives for its training pairs."""

    aligner: WordAligner
    links: CorpusLinks


def train_aligner(
    source: TokenizedText,
    target: TokenizedText,
    *,
    accepted_pairs: Collection[tuple[str, str]] = (),
    rejected_pairs: Collection[tuple[str, str]] = (),
) -> TrainedAlignment:
    """Train on the sentence pairs of `source` and `target`, deterministically, and align them.

    `accepted_pairs` and `rejected_pairs` are (source word, target word) pairs that are known to
    be translations, or not to be. Pairs with a word outside the vocabularies are ignored.
    EM runs on a sample of a large corpus, which is then counted once in full.
    """
    check_sentence_counts(source, target)
    accepted_ids = _encode_pairs(set(accepted_pairs) - set(rejected_pairs), source, target)
    accepted_counts = sparse.csr_array(
        (np.full(accepted_ids.shape[1], _ACCEPTED_PAIR_COUNT, np.float32), tuple(accepted_ids)),
        shape=(len(source.words), len(target.words)),
    )
    sample_rows = sample_training_rows(source.sentences, target.sentences)
    sample = source.select_rows(sample_rows), target.select_rows(sample_rows)
    lexicon = Lexicon(
        *_count_words(*sample, accepted_counts),
        accepted_counts,
        letter_map=[],
        rejected_pairs=_encode_pairs(rejected_pairs, source, target),
    )
    scorer = PairScorer(CellChunk(sample[0].sentences, sample[1].sentences))
    aligner = _run_iterations(lexicon, scorer)
    if len(sample_rows) == len(source):
        sources = AlignedText(source.sentences, aligner.lexicon.source.features)
        targets = AlignedText(target.sentences, aligner.lexicon.target.features)
        return TrainedAlignment(aligner, aligner.align_chunk(sources, targets, scorer))

    del scorer, lexicon  # The sample's cells dominate memory.
    link_counts = accepted_counts
    for sources, targets in aligner.iterate_chunks(source, target):
        scorer = PairScorer(CellChunk(sources.sentences, targets.sentences))
        links = aligner.infer_links(scorer, sources, targets)
        link_counts = link_counts + count_links(
            scorer.chunk, links, sources.features, targets.features, link_counts.shape
        )
    source_vocabulary, target_vocabulary = _count_words(source, target, accepted_counts)
    lexicon = replace(
        aligner.lexicon, source=source_vocabulary, target=target_vocabulary, link_counts=link_counts
    )
    aligner = replace(aligner, lexicon=_update_stems(lexicon))
    return TrainedAlignment(aligner, aligner.align_pairs(source, target))


def _run_iterations(lexicon: Lexicon, scorer: PairScorer) -> WordAligner:
    """Run EM on the chunk of `scorer`. The counts of `lexicon` are added to every estimate."""
    prior_counts, jump_weights = lexicon.link_counts, initialize_jump_weights()
    links: list[BatchLinks] = []
    for iteration in range(_LEXICAL_ITERATION_COUNT + _HMM_ITERATION_COUNT):
        is_hmm, jump_counts = iteration >= _LEXICAL_ITERATION_COUNT, np.zeros_like(jump_weights)
        features = lexicon.source.features, lexicon.target.features
        scores, derivatives = scorer.compute_scores(lexicon, *features, leave_one_out=True)
        links = infer_links(
            scorer.chunk,
            scores,
            _SCORE_EXPONENTS[is_hmm],
            jump_weights if is_hmm else None,
            held_out=HeldOutLinks(links, derivatives) if links else None,
            jump_counts=jump_counts,
        )
        link_counts = prior_counts + count_links(scorer.chunk, links, *features, prior_counts.shape)
        lexicon = replace(lexicon, link_counts=link_counts)
        if is_hmm:
            jump_weights = estimate_jump_weights(jump_counts)
        if iteration == _LETTER_MAP_ITERATION:
            lexicon = replace(lexicon, letter_map=_learn_letter_map(lexicon))
        if iteration in _STEM_ITERATIONS:
            lexicon = _update_stems(lexicon)
    return WordAligner(lexicon, jump_weights)


def _encode_pairs(
    pairs: Collection[tuple[str, str]], source: TokenizedText, target: TokenizedText
) -> IntArray:
    """Return (2, pairs): the sorted ids of those of `pairs` whose two words are known."""
    rows, columns = ({word: i for i, word in enumerate(text.words)} for text in (source, target))
    ids = {(rows[a], columns[b]) for a, b in pairs if a in rows and b in columns}
    return np.array(sorted(ids), np.int32).reshape(-1, 2).T


def _count_words(
    source: TokenizedText, target: TokenizedText, accepted_counts: sparse.csr_array[np.float32]
) -> tuple[AlignerVocabulary, AlignerVocabulary]:
    """Return both vocabularies, in which each count of an accepted pair is an occurrence."""
    return (
        AlignerVocabulary.from_text(source, accepted_counts.sum(axis=1)),
        AlignerVocabulary.from_text(target, accepted_counts.sum(axis=0)),
    )


def _update_stems(lexicon: Lexicon) -> Lexicon:
    """Return `lexicon` with the stems of both languages learned from its link counts."""
    counts = lexicon.link_counts.tocoo()
    return replace(
        lexicon,
        source=_learn_vocabulary_stems(lexicon.source, lexicon.target, counts),
        target=_learn_vocabulary_stems(lexicon.target, lexicon.source, counts.T),
    )


def _learn_vocabulary_stems(
    vocabulary: AlignerVocabulary, other: AlignerVocabulary, counts: sparse.coo_array[np.float32]
) -> AlignerVocabulary:
    class_ids = other.features.class_ids[_TRANSLATION_LEVEL][counts.col]
    shape = len(vocabulary), other.class_counts[_TRANSLATION_LEVEL]
    counts = sparse.csr_array((counts.data, (counts.row, class_ids)), shape=shape).tocoo()
    best = find_group_maxima(counts.row, counts.data)
    translation_ids, link_counts = np.zeros(shape[0], int), np.zeros(shape[0], np.float32)
    translation_ids[counts.row[best]] = counts.col[best]
    link_counts[counts.row[best]] = counts.data[best]
    weights = np.sqrt(link_counts / (vocabulary.counts + 1))
    return replace(vocabulary, stems=learn_stems(vocabulary.spellings, translation_ids, weights))


def _learn_letter_map(lexicon: Lexicon) -> LetterMap:
    """Learn the letter map from the word pairs with the highest smoothed Dice coefficients."""
    counts = lexicon.link_counts.tocoo()
    source, target = lexicon.source, lexicon.target
    lengths = np.stack([source.features.lengths[counts.row], target.features.lengths[counts.col]])
    scores: FloatArray = counts.data / (source.counts[counts.row] + target.counts[counts.col] + 1)
    is_usable = (lengths >= _MIN_SPELLING_LENGTH) & (lengths <= _MAX_SPELLING_LENGTH)
    indices = np.flatnonzero(is_usable.all(axis=0))
    indices = indices[np.argsort(-scores[indices], kind="stable")[:_SPELLING_PAIR_COUNT]]
    word_ids = zip(counts.row[indices].tolist(), counts.col[indices].tolist(), strict=True)
    pairs = [(source.spellings[i], target.spellings[j]) for i, j in word_ids]
    return learn_letter_map([pair for pair in pairs if all(map(is_alphabetic, pair))])
