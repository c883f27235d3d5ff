"""A trained word aligner, which aligns new sentence pairs and is saved as named arrays."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fewglot.data.arrays import FloatArray
from fewglot.word_alignment.cells import CellChunk, partition_rows
from fewglot.word_alignment.inference import BatchLinks, infer_links, locate_links
from fewglot.word_alignment.lexicon import Lexicon, PairScorer
from fewglot.word_alignment.links import MIN_LINK_PROBABILITY, CorpusLinks
from fewglot.word_alignment.symmetrization import select_final_links
from fewglot.word_alignment.tokenized import TokenizedText, check_sentence_counts
from fewglot.word_alignment.vocabulary import AlignedText, AlignerVocabulary

_SCORE_EXPONENT = 1.5


@dataclass(frozen=True)
class WordAligner:
    """A lexical model and the jump models of both directions. See `train_aligner`."""

    lexicon: Lexicon
    jump_weights: FloatArray
    """(2, jumps): for jumps between source positions, and between target positions."""

    @property
    def source_words(self) -> Sequence[str]:
        """The known words of the source language."""
        return self.lexicon.source.words

    @property
    def target_words(self) -> Sequence[str]:
        """The known words of the target language."""
        return self.lexicon.target.words

    @property
    def link_counts(self) -> sparse.csr_array[np.float32]:
        """(source words, target words): expected link counts in the training pairs, pruned."""
        return self.lexicon.link_counts

    def align_pairs(self, source: TokenizedText, target: TokenizedText) -> CorpusLinks:
        """Return the links of `source` and `target`, whose words may be unknown.

        The links of a sentence pair do not depend on the other pairs.
        """
        check_sentence_counts(source, target)
        return CorpusLinks.from_chunks(
            starmap(self.align_chunk, self.iterate_chunks(source, target))
        )

    def iterate_chunks(
        self, source: TokenizedText, target: TokenizedText
    ) -> Iterator[tuple[AlignedText, AlignedText]]:
        """Yield consecutive chunks of `source` and `target`, with the features of their words."""
        sources = AlignedText(source.sentences, self.lexicon.source.compute_features(source.words))
        targets = AlignedText(target.sentences, self.lexicon.target.compute_features(target.words))
        for rows in partition_rows(source.sentences, target.sentences):
            yield sources.select_rows(rows), targets.select_rows(rows)

    def align_chunk(
        self, source: AlignedText, target: AlignedText, scorer: PairScorer | None = None
    ) -> CorpusLinks:
        """Return the links of pairs that fit in memory. `scorer` is theirs, if one exists."""
        scorer = scorer or PairScorer(CellChunk(source.sentences, target.sentences))
        candidates = self.infer_links(scorer, source, target)
        tokens, probabilities = locate_links(scorer.chunk, candidates)
        final_tokens = select_final_links(source, target, tokens, probabilities)
        word_ids = (
            features.word_ids[sentences.ids[indices]]
            for (sentences, features), indices in zip((source, target), final_tokens, strict=True)
        )
        final_tokens = np.delete(final_tokens, self.lexicon.find_rejected(*word_ids), axis=1)
        mask = probabilities >= MIN_LINK_PROBABILITY
        return CorpusLinks.from_token_indices(
            source.sentences, target.sentences, tokens[:, mask], probabilities[mask], final_tokens
        )

    def infer_links(
        self, scorer: PairScorer, source: AlignedText, target: AlignedText
    ) -> list[BatchLinks]:
        """Return the candidate links of each batch of the chunk of `scorer`."""
        scores, _ = scorer.compute_scores(
            self.lexicon, source.features, target.features, leave_one_out=False
        )
        return infer_links(scorer.chunk, scores, _SCORE_EXPONENT, self.jump_weights)

    def swap_languages(self) -> Self:
        """Return the aligner for the opposite direction."""
        return type(self)(self.lexicon.swap_languages(), self.jump_weights[::-1])

    def compute_translation_probabilities(self) -> sparse.csr_array[np.float32]:
        """Return (source words, target words): P(target word | source word), if it is linked."""
        probabilities = self.link_counts.copy()
        probabilities.data /= np.repeat(probabilities.sum(axis=1), np.diff(probabilities.indptr))
        return probabilities

    def find_source_stems(self, words: Sequence[str]) -> list[str]:
        """Return the stem of each of the source language's `words`, known or not.

        A stem has no diacritics. A word that shares no stem with another word is its own stem.
        """
        return self.lexicon.source.find_stems(words)

    def find_target_stems(self, words: Sequence[str]) -> list[str]:
        """Return the stem of each of the target language's `words`, as `find_source_stems` does."""
        return self.lexicon.target.find_stems(words)

    def restrict_words(self, source_words: Collection[str], target_words: Collection[str]) -> Self:
        """Return an aligner that stores no word outside `source_words` and `target_words`."""
        lexicon = self.lexicon.select_words(
            self.lexicon.source.find_indices(source_words),
            self.lexicon.target.find_indices(target_words),
        )
        return type(self)(lexicon, self.jump_weights)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the aligner as contiguous arrays for `safetensors.numpy`."""
        lexicon = self.lexicon
        strings: dict[str, object] = {"letter_map": lexicon.letter_map}
        arrays: dict[str, NDArray[Any]] = {
            "jump_weights": self.jump_weights,
            "rejected_pairs": lexicon.rejected_pairs,
            "links.counts": lexicon.link_counts.data,
            "links.indices": lexicon.link_counts.indices,
            "links.offsets": lexicon.link_counts.indptr,
        }
        for side, vocabulary in ("source", lexicon.source), ("target", lexicon.target):
            strings |= {f"{side}.words": vocabulary.words, f"{side}.stems": vocabulary.stems}
            arrays[f"{side}.counts"] = vocabulary.counts
            arrays[f"{side}.host_offsets"] = vocabulary.host_offsets
        text = json.dumps(strings, ensure_ascii=False, separators=(",", ":"))
        arrays["strings"] = np.frombuffer(text.encode(), np.uint8)
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Rebuild the aligner from the result of `to_arrays`.

        Raises `KeyError` if an array is missing, and `ValueError` if the counts are malformed.
        """
        values = {**arrays, **json.loads(arrays["strings"].tobytes())}
        source, target = (
            AlignerVocabulary(
                *(values[f"{side}.{name}"] for name in ("words", "stems", "counts", "host_offsets"))
            )
            for side in ("source", "target")
        )
        link_counts = sparse.csr_array(
            (arrays["links.counts"], arrays["links.indices"], arrays["links.offsets"]),
            shape=(len(source), len(target)),
        )
        link_counts.check_format()
        letter_map = [(first, second) for first, second in values["letter_map"]]
        lexicon = Lexicon(source, target, link_counts, letter_map, arrays["rejected_pairs"])
        return cls(lexicon, arrays["jump_weights"])
