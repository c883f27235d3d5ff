"""Reference-free validation of a translator on held-out monolingual sentences."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.runtime.process_group import SINGLE_PROCESS, ProcessGroup
from fewglot.text.duplicates import has_enough_independent
from fewglot.text.tokenization import has_letter
from fewglot.translate.codecs.tokens import (
    FIRST_LINK_ID,
    FIRST_PLACEHOLDER_ID,
    FIRST_WORD_ID,
    DirectionIndices,
    remove_links,
)
from fewglot.translate.engines.pytorch import generate_distributed
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.scores import compute_tokenized_bleu
from fewglot.translate.unsupervised.corpus import EncodedCorpus
from fewglot.translate.unsupervised.held_out import find_independent_rows
from fewglot.translate.unsupervised.word_by_word import WordByWordTranslator
from fewglot.verdict import Check, CheckCode, Verdict

log = logging.getLogger(__name__)

MIN_ROUND_TRIP_BLEU = 10
MAX_COPY_RATE = 0.6
MIN_TARGET_LANGUAGE_FRACTION = 0.7
_OVERLAP_METRIC = "held_out_overlap"
"""This measure is present only if too few held-out sentences are independent of training."""

_SAMPLE_SENTENCES = 50_000
_NGRAM_ORDER = 3
_FUNCTION_WORD_COUNT = 20
"""The most frequent words, which a translation may add without a counterpart in its source."""

type Generate = Callable[[RaggedIds, int, int], RaggedIds]
"""Translates sentences from the first language index to the second."""


class UnsupervisedEvaluator:
    """Measures round-trip BLEU, copy rate, output language and plausibility."""

    def __init__(
        self,
        languages: Sequence[EncodedCorpus],
        word_by_word: Mapping[DirectionIndices, WordByWordTranslator],
        process_group: ProcessGroup = SINGLE_PROCESS,
    ) -> None:
        self.languages, self.word_by_word, self.process_group = (
            languages,
            word_by_word,
            process_group,
        )
        self.trigram_indexes = [TrigramIndex(language) for language in languages]
        self._overlap = 0.0
        self._held_out = [self._select_held_out(language) for language in languages]

    def _select_held_out(self, language: EncodedCorpus) -> RaggedIds:
        """Return the independent sentences; if too few, all of them, and the verdict fails."""
        rows, total_count = find_independent_rows(language), len(language.held_out)
        if has_enough_independent(len(rows), total_count):
            return language.held_out.select_rows(rows)
        overlap = 1 - len(rows) / total_count
        self._overlap = max(self._overlap, overlap)
        log.warning(f"{language.name}: {_describe_overlap(overlap)}.")
        return language.held_out

    def compute_metrics(self, network: TranslationNetwork) -> dict[str, float]:
        """Return `measure_translator` for the greedy search of `network`."""
        return self.measure_translator(partial(generate_distributed, self.process_group, network))

    def measure_translator(self, generate: Generate) -> dict[str, float]:
        """Return the metrics of `generate`. "score" is the round-trip BLEU.

        Copy rate and output language are those of the worst direction, the others are means.
        """
        direction_metrics = [
            self._evaluate_direction(generate, *test_set) for test_set in self._iterate_test_sets()
        ]
        aggregators = {"copy_rate": max, "output_language": min}
        measures = {
            key: aggregators.get(key, fmean)([metrics[key] for metrics in direction_metrics])
            for key in direction_metrics[0]
        }
        return measures | ({_OVERLAP_METRIC: self._overlap} if self._overlap else {})

    def _iterate_test_sets(self) -> Iterator[tuple[RaggedIds, int, int]]:
        """Yield (sentences, source, target), sharding each held-out set over its directions."""
        targets_by_source = defaultdict(list)
        for source, target in self.word_by_word:
            targets_by_source[source].append(target)
        for source, targets in targets_by_source.items():
            held_out = remove_links(self._held_out[source])
            for offset, target in enumerate(targets[: len(held_out)]):
                rows = np.arange(offset, len(held_out), len(targets))
                yield held_out.select_rows(rows), source, target

    def _evaluate_direction(
        self, generate: Generate, originals: RaggedIds, source: int, target: int
    ) -> dict[str, float]:
        translations = remove_links(generate(originals, source, target))
        round_trips = remove_links(generate(translations, target, source))
        source_corpus, target_corpus = self.languages[source], self.languages[target]
        inputs = _extract_words(originals, source_corpus)
        outputs = _extract_words(translations, target_corpus)
        trigram_index, baseline = self.trigram_indexes[target], self.word_by_word[source, target]
        return {
            "score": compute_tokenized_bleu(
                _format_id_lines(round_trips), _format_id_lines(originals)
            ),
            "copy_rate": compute_copy_rate(inputs, outputs),
            "output_language": compute_target_language_fraction(
                outputs, target_corpus, source_corpus
            ),
            "plausibility": trigram_index.compute_plausibility(originals, translations, baseline),
            "word_by_word": trigram_index.compute_plausibility(
                originals, baseline.translate_greedily(originals), baseline
            ),
        }


def build_verdict(measures: dict[str, float]) -> Verdict:
    """Return the verdict on `measures`, a result of `UnsupervisedEvaluator.compute_metrics`."""
    round_trip = measures.get("round_trip", measures["score"])  # "score" may be dev BLEU
    copy_rate, target_language_fraction = measures["copy_rate"], measures["output_language"]
    plausibility, baseline = measures["plausibility"], measures["word_by_word"]
    checks = [
        Check(
            code=CheckCode.ROUND_TRIP,
            passed=round_trip >= MIN_ROUND_TRIP_BLEU,
            measures={"round_trip_bleu": round_trip},
            message=f"held-out sentences translated there and back score {round_trip:.1f} BLEU "
            f"(at least {MIN_ROUND_TRIP_BLEU} needed)"
            + (". Train for longer, or on more text" if round_trip < MIN_ROUND_TRIP_BLEU else ""),
        ),
        Check(
            code=CheckCode.COPY_RATE,
            passed=copy_rate <= MAX_COPY_RATE,
            measures={"copy_rate": copy_rate},
            message=f"{copy_rate:.0%} of output words are copies of the input "
            f"(at most {MAX_COPY_RATE:.0%})",
        ),
        Check(
            code=CheckCode.OUTPUT_LANGUAGE,
            passed=target_language_fraction >= MIN_TARGET_LANGUAGE_FRACTION,
            measures={"output_language": target_language_fraction},
            message=f"{target_language_fraction:.0%} of outputs are in the target language "
            f"(at least {MIN_TARGET_LANGUAGE_FRACTION:.0%} needed)",
        ),
        Check(
            code=CheckCode.PLAUSIBILITY,
            passed=plausibility > baseline,
            measures={"plausibility": plausibility, "word_by_word": baseline},
            message=f"{plausibility:.0%} of output phrases are both faithful and fluent, "
            f"against {baseline:.0%} for word-by-word translation"
            + (
                ". Train for longer, or use the dictionary alone"
                if plausibility <= baseline
                else ""
            ),
        ),
    ]
    if overlap := measures.get(_OVERLAP_METRIC):
        failure = Check(
            code=CheckCode.INDEPENDENCE,
            passed=False,
            message=_describe_overlap(overlap),
            measures={_OVERLAP_METRIC: overlap},
        )
        checks.insert(0, failure)
    return Verdict(checks=checks)


def _describe_overlap(overlap: float) -> str:
    return (
        f"{overlap:.0%} of the held-out sentences are duplicates or near duplicates of training "
        "sentences, so too few remain to check the translator. Remove the repeated sentences from "
        "the text"
    )


def compute_copy_rate(inputs: list[list[str | None]], outputs: list[list[str | None]]) -> float:
    """Return the fraction of words in `outputs` that are in their `inputs`. None is a copy."""
    pairs = zip(inputs, outputs, strict=True)
    is_copied = [
        word is None or word in input_words for input_words, output in pairs for word in output
    ]
    return fmean(is_copied) if is_copied else 0.0


def compute_target_language_fraction(
    outputs: list[list[str | None]], target: EncodedCorpus, source: EncodedCorpus
) -> float:
    """Return the fraction of `outputs` whose words are mostly more frequent in `target`."""
    target_vocabulary, source_vocabulary = target.codec.vocabulary, source.codec.vocabulary

    def classify_word(word: str | None) -> int:
        if word is None:
            return -1
        difference = target_vocabulary.get_frequency(word) - source_vocabulary.get_frequency(word)
        return int(np.sign(difference))

    return fmean(sum(map(classify_word, output)) > 0 for output in outputs)


def _format_id_lines(sentences: RaggedIds) -> list[str]:
    return [" ".join(map(str, ids)) for ids in sentences.tolist()]


def _extract_words(sentences: RaggedIds, language: EncodedCorpus) -> list[list[str | None]]:
    """Return each sentence's words without punctuation, with None for a placeholder."""
    words, fold_case = language.codec.vocabulary.words, language.codec.orthography.fold_case
    decoded_sentences = (
        [
            fold_case(words[token - FIRST_WORD_ID]) if token >= FIRST_WORD_ID else None
            for token in ids
        ]
        for ids in sentences.tolist()
    )
    return [
        [word for word in line if word is None or has_letter(word)] for line in decoded_sentences
    ]


class TrigramIndex:
    """The token trigrams of a sample of a language's training text."""

    def __init__(self, language: EncodedCorpus) -> None:
        self._vocabulary_size = len(language.codec)
        sample = language.text.select_rows(language.training_rows[:_SAMPLE_SENTENCES])
        self._known_keys = np.unique(self._compute_keys(remove_links(sample)))

    def compute_plausibility(
        self, inputs: RaggedIds, outputs: RaggedIds, word_by_word: WordByWordTranslator
    ) -> float:
        """Return the fraction of trigrams in `outputs` that are both fluent and faithful.

        A fluent trigram is in the index. A faithful one consists of function words and of the
        `word_by_word` candidates for `inputs`. A trigram counts once per sentence, and the
        denominator is the longer of input and output, so that truncation is not rewarded.
        """
        inputs, outputs = remove_links(inputs), remove_links(outputs)
        input_rows, output_rows = inputs.compute_row_indices(), outputs.compute_row_indices()
        candidates = word_by_word.candidates[inputs.ids]
        candidate_keys = input_rows[:, None] * self._vocabulary_size + candidates
        is_faithful = np.isin(output_rows * self._vocabulary_size + outputs.ids, candidate_keys)
        is_faithful |= (outputs.ids >= FIRST_WORD_ID) & (
            outputs.ids < FIRST_WORD_ID + _FUNCTION_WORD_COUNT
        )
        keys = self._compute_keys(outputs)
        faithful_mask = outputs.replace_ids(is_faithful.astype(np.int8))
        is_plausible = _extract_trigrams(faithful_mask, 1).all(axis=1)
        is_plausible &= np.isin(keys, self._known_keys)
        plausible_count = len(np.unique(np.column_stack([output_rows, keys])[is_plausible], axis=0))
        return plausible_count / max(1, int(np.maximum(inputs.lengths, outputs.lengths).sum()))

    def _compute_keys(self, sentences: RaggedIds) -> IntArray:
        """Return (tokens,): one integer per trigram, with all placeholders merged into one id."""
        ids = np.where(sentences.ids < FIRST_LINK_ID, FIRST_PLACEHOLDER_ID, sentences.ids)
        trigrams = _extract_trigrams(sentences.replace_ids(ids.astype(np.int64)), 0)
        keys: IntArray = trigrams @ self._vocabulary_size ** np.arange(_NGRAM_ORDER)
        return keys


def _extract_trigrams(sentences: RaggedIds, fill_value: int) -> IntArray:
    """Return (tokens, 3): each token between its neighbours, padded with `fill_value`."""
    return sentences.gather_windows(np.arange(len(sentences.ids)), _NGRAM_ORDER // 2, fill_value)
