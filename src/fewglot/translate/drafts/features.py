"""The evidence for the quality of a draft, as numbers for the confidence regression."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from math import log
from statistics import fmean

import numpy as np

from fewglot.data.ragged import RaggedIds
from fewglot.translate.drafts.direction import DirectionModel
from fewglot.translate.drafts.lexicon import Lexicon
from fewglot.translate.drafts.selection import Candidate
from fewglot.translate.drafts.words import TokenizedSentence
from fewglot.translate.engines.base import SearchRequest
from fewglot.translate.phrases.hashing import extend_hashes
from fewglot.translate.phrases.language_model import ORDER, LanguageModel
from fewglot.translate.phrases.options import merge_placeholders

_NGRAM_LENGTH = 4
_MIN_LOG_PROBABILITY = -8.0
"""One improbable token, such as a misplaced placeholder, must not dominate a mean."""
_MAX_WORD_COUNT = 200
"""A word that is more frequent is not translated any better."""

type Features = dict[str, float]


@dataclass
class SentenceEvidence:
    """What the engines say about a candidate."""

    candidate: Candidate
    output_ids: list[list[int]] = field(default_factory=list)
    """Of each segment that was searched."""
    log_probabilities: list[list[float]] = field(default_factory=list)
    """Of each of `output_ids`, then of EOS. They are empty lists for a phrase-based model."""
    reverse_log_probabilities: list[float] = field(default_factory=list)
    """Of the source tokens, given the output."""
    source_text: str = ""
    round_trip_text: str = ""
    """The back-translation, if that direction is trained. It is decoded as `source_text` is."""


def collect_evidence(
    model: DirectionModel, candidates: Sequence[Candidate]
) -> list[SentenceEvidence]:
    """Return the evidence for each of `candidates`, from the engines of `model`."""
    evidence = list(map(SentenceEvidence, candidates))
    rows = [
        (item, segment, hypothesis.ids)
        for item, (source, hypotheses, *_) in zip(evidence, candidates, strict=True)
        for segment, hypothesis in zip(source.segments, hypotheses, strict=True)
        if segment.has_words and hypothesis.ids
    ]
    if not rows:
        return evidence
    sources = RaggedIds.from_lists([segment.ids for _, segment, _ in rows])
    outputs = RaggedIds.from_lists([ids for *_, ids in rows])
    source_codec, reverse = model.codec.source_codec, model.indices[::-1]
    scores: Iterable[list[float]] = repeat([])
    reverse_scores: Iterable[list[float]] = repeat([])
    round_trips: Iterable[list[int]] = repeat([])
    if model.network_engine:
        scores = model.network_engine.score_pairs(model.indices, sources, outputs)
    if model.reverse_network_engine:
        reverse_scores = model.reverse_network_engine.score_pairs(reverse, outputs, sources)
    if model.reverse_engine:
        ratio = model.codec.target_codec.estimate_length_ratio(source_codec)
        round_trips = model.reverse_engine.translate_ids(SearchRequest(reverse, 1), outputs, ratio)
    for (item, segment, ids), values, reverse_values, round_trip in zip(
        rows, scores, reverse_scores, round_trips, strict=False
    ):
        item.output_ids.append(ids)
        item.log_probabilities.append(values)
        item.reverse_log_probabilities += reverse_values
        if round_trip:
            item.source_text += f" {source_codec.decode_sentence([segment], [segment.ids])}"
            item.round_trip_text += f" {source_codec.decode_sentence([segment], [round_trip])}"
    return evidence


def compute_features(model: DirectionModel, line: Sequence[SentenceEvidence]) -> Features:
    """Return the features of a `line` that has words. Those without evidence are absent."""
    candidates = [sentence.candidate for sentence in line]
    source_splitter, splitter = model.splitters
    source = source_splitter.split_sentence(" ".join(c.source.words.text for c in candidates))
    output = splitter.split_sentence(" ".join(c.output.text for c in candidates))
    source_counts, output_counts = (
        list(map(codec.vocabulary.get_count, sentence.word_keys)) or [0]
        for codec, sentence in (
            (model.codec.source_codec, source),
            (model.codec.target_codec, output),
        )
    )
    lengths = [len(segment.ids) for c in candidates for segment in c.source.segments]
    hypotheses = [hypothesis for c in candidates for hypothesis in c.hypotheses]
    output_length = sum(len(hypothesis.ids) for hypothesis in hypotheses)
    features = {
        "source_frequency": fmean(log(1 + min(count, _MAX_WORD_COUNT)) for count in source_counts),
        "unknown_fraction": source_counts.count(0) / len(source_counts),
        "novel_fraction": output_counts.count(0) / len(output_counts),
        "source_length": log(sum(lengths)),
        "length_ratio": log((output_length + 1) / (sum(lengths) * model.mean_length_ratio + 1)),
    }
    if model.language_model and output_length:
        outputs = RaggedIds.from_lists([hypothesis.ids for hypothesis in hypotheses])
        features |= _compute_fluency_features(model.language_model, outputs)
        features["search_score"] = fmean([item.score for item in hypotheses], lengths)
    if round_trip := "".join(sentence.round_trip_text for sentence in line).lower():
        original = "".join(sentence.source_text for sentence in line).lower()
        features["round_trip"] = _compute_overlap(original, round_trip)
    log_probabilities = {
        "log_probability": [x for s in line for x in chain.from_iterable(s.log_probabilities)],
        "reverse_log_probability": [x for s in line for x in s.reverse_log_probabilities],
    }
    features |= {
        name: fmean(max(_MIN_LOG_PROBABILITY, value) for value in values)
        for name, values in log_probabilities.items()
        if values
    }
    if model.lexicon and model.reverse_lexicon:
        features |= _compute_lexical_features(model.lexicon, model.reverse_lexicon, source, output)
    return features


def _compute_fluency_features(language_model: LanguageModel, outputs: RaggedIds) -> Features:
    """Return the mean log-probability of `outputs`, and their fraction of seen longest n-grams."""
    outputs = outputs.replace_ids(merge_placeholders(outputs.ids))
    hashes = np.zeros(len(outputs.ids), np.uint64)
    for _ in range(ORDER):
        hashes = extend_hashes(np.roll(hashes, 1), outputs.ids)
    is_seen = (language_model.get_values(hashes) != 0) & (outputs.compute_positions() >= ORDER - 1)
    return {
        "fluency": float(language_model.score_phrases(outputs).sum()) / len(outputs.ids),
        "seen_ngram_fraction": float(is_seen.mean()),
    }


def _compute_lexical_features(
    lexicon: Lexicon, reverse_lexicon: Lexicon, source: TokenizedSentence, output: TokenizedSentence
) -> Features:
    """Each is a sum over words, weighted by their length, per character of the sentence."""
    keys = [key for key in source.word_keys if key in lexicon.entries]
    entries, source_length = lexicon.entries, len(source.padded_text)
    cue_lengths = (
        entries[key].reliability
        * max(len(cue) * (cue in output.padded_text) for cue in entries[key].cues)
        for key in dict.fromkeys(keys)
    )
    return {
        "source_coverage": lexicon.compute_coverage(source, output),
        "output_coverage": reverse_lexicon.compute_coverage(output, source),
        "cue_density": sum(cue_lengths) / len(output.padded_text),
        "cue_probability": sum(len(key) * max(entries[key].cues.values()) for key in keys)
        / source_length,
        "name_density": sum(len(key) for key in keys if key in lexicon.names) / source_length,
    }


def _compute_overlap(first: str, second: str) -> float:
    """Return the F1 of the character n-grams of two texts."""
    first_counts, second_counts = (
        Counter(text[start : start + _NGRAM_LENGTH] for start in range(len(text)))
        for text in (first, second)
    )
    return 2 * (first_counts & second_counts).total() / (len(first) + len(second))
