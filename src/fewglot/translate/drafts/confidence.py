"""The confidence of a draft, which is its expected chrF, and its doubtful words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import exp, log

from fewglot.text.tokenization import has_letter
from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.drafts.direction import DirectionModel
from fewglot.translate.drafts.features import (
    Features,
    SentenceEvidence,
    collect_evidence,
    compute_features,
)
from fewglot.translate.drafts.lexicon import Calibration
from fewglot.translate.drafts.result import Draft, Flag
from fewglot.translate.drafts.selection import DraftedLine
from fewglot.translate.drafts.unknown_words import GAP_MARK

FEATURE_SCALES = {
    "source_frequency": (4.5, 0.4),
    "unknown_fraction": (0.02, 0.04),
    "novel_fraction": (0.02, 0.04),
    "source_length": (3.2, 0.4),
    "length_ratio": (0.0, 0.15),
    "search_score": (0.4, 0.2),
    "fluency": (-4.4, 0.6),
    "seen_ngram_fraction": (0.03, 0.05),
    "round_trip": (0.4, 0.14),
    "log_probability": (-0.8, 0.2),
    "reverse_log_probability": (-2.5, 0.7),
    "source_coverage": (0.25, 0.08),
    "output_coverage": (0.25, 0.08),
    "cue_density": (0.3, 0.08),
    "cue_probability": (0.35, 0.08),
    "name_density": (0.05, 0.07),
}
"""The (mean, deviation) that standardizes each feature. Saved weights depend on these values."""
DEFAULT_CALIBRATION = Calibration(
    weights={
        "source_frequency": 0.07,
        "unknown_fraction": -0.02,
        "novel_fraction": -0.02,
        "source_length": 0.06,
        "length_ratio": 0.04,
        "search_score": 0.04,
        "fluency": 0.06,
        "seen_ngram_fraction": 0.04,
        "round_trip": 0.09,
        "log_probability": 0.12,
        "reverse_log_probability": 0.09,
        "source_coverage": 0.04,
        "output_coverage": 0.03,
        "cue_density": 0.04,
        "cue_probability": 0.04,
        "name_density": 0.04,
    },
    bias=-0.47,
)
"""For models without a calibration, and the prior for those with one. It is the rounded mean of
fits to the dev sets of a testament, for both kinds of engine, and of captions."""
_MAX_STANDARD_SCORE = 6.0
_MIN_RELIABILITY = 0.1
_MAX_DOUBTFUL_LOG_PROBABILITY = log(0.15)


def add_confidences(model: DirectionModel, drafted_lines: Iterable[DraftedLine]) -> Iterator[Draft]:
    """Yield the draft of each of `drafted_lines` with its confidence and doubtful words."""
    calibration = (model.lexicon and model.lexicon.calibration) or DEFAULT_CALIBRATION
    for draft, line in iterate_evidence(model, drafted_lines):
        if any(sentence.output_ids for sentence in line):
            confidence = compute_confidence(calibration, compute_features(model, line))
        elif unknown_words := draft.flagged_words.get(Flag.UNKNOWN_WORD):
            word_count = sum(len(sentence.candidate.source.words.word_keys) for sentence in line)
            confidence = max(0, 1 - len(unknown_words) / word_count) / 2
        else:  # blank, or only numbers, known names and key terms
            confidence = 1.0
        words = (word for sentence in line for word in _find_doubtful_words(model, sentence))
        doubtful_words = tuple(word for word in dict.fromkeys(words) if word in draft.text)
        yield replace(draft, confidence=confidence, doubtful_words=doubtful_words)


def iterate_evidence(
    model: DirectionModel, drafted_lines: Iterable[DraftedLine]
) -> Iterator[tuple[Draft, list[SentenceEvidence]]]:
    """Yield the draft of each of `drafted_lines` with the evidence for its sentences."""
    lines = list(drafted_lines)
    evidence = iter(collect_evidence(model, [item for _, items in lines for item in items]))
    for draft, candidates in lines:
        yield draft, list(islice(evidence, len(candidates)))


def compute_confidence(calibration: Calibration, features: Features) -> float:
    """Return the expected chrF, from 0 to 1, of a line with `features` under `calibration`."""
    scores = standardize_features(features).items()
    logit = calibration.bias + sum(calibration.weights.get(name, 0) * x for name, x in scores)
    return 1 / (1 + exp(-logit))


def standardize_features(features: Features) -> Features:
    """Return the clipped standard scores of `features`. An absent feature counts as 0."""
    return {
        name: max(-_MAX_STANDARD_SCORE, min(_MAX_STANDARD_SCORE, (features[name] - mean) / scale))
        for name, (mean, scale) in FEATURE_SCALES.items()
        if name in features
    }


def _find_doubtful_words(model: DirectionModel, evidence: SentenceEvidence) -> list[str]:
    """Return the guesses, and the suspect words that translate no word of the source.

    A word is suspect if the network finds it improbable, if it is not in the training text, or if
    its own usual translations are not in the source.
    """
    source, output = evidence.candidate.source, evidence.candidate.output
    suspect_keys = {
        key
        for ids, values in zip(evidence.output_ids, evidence.log_probabilities, strict=True)
        for text, log_probability in _score_words(model, ids, values)
        if log_probability < _MAX_DOUBTFUL_LOG_PROBABILITY
        for key in model.splitters[1].split_sentence(text).word_keys
    }
    if (lexicon := model.lexicon) and model.reverse_lexicon:
        suspect_keys.update(
            model.reverse_lexicon.find_uncovered_words(output, source.words, _MIN_RELIABILITY)
        )
        entries = filter(None, map(lexicon.entries.get, source.words.word_keys))
        cues = [cue for entry in entries for cue in entry.cues]
        suspect_keys = {key for key in suspect_keys if not any(cue in f" {key} " for cue in cues)}
    vocabulary = model.codec.target_codec.vocabulary
    suspect_keys.update(key for key in output.word_keys if vocabulary.find_index(key) is None)
    given_texts = [
        source.words.text,
        *source.inserted_texts,
        *(t.preferred_text for t in source.terms),
    ]
    suspect_keys.difference_update(
        model.splitters[1].split_sentence(" ".join(given_texts)).word_keys
    )
    guess_keys = model.splitters[1].split_sentence(" ".join(source.guesses)).word_keys
    doubtful_keys = set(filter(has_letter, suspect_keys.union(guess_keys)))
    words = [t for t, key in zip(output.tokens, output.keys, strict=True) if key in doubtful_keys]
    return words + [GAP_MARK] * (GAP_MARK in source.guesses)


def _score_words(
    model: DirectionModel, ids: Sequence[int], log_probabilities: Sequence[float]
) -> list[tuple[str, float]]:
    """Return each space-delimited word of `ids`, with the log-probability of its worst token."""
    codec = model.codec.target_codec
    texts, is_subword = codec.get_token_texts(), codec.get_sentencepiece_model() is not None
    words: list[tuple[str, float]] = []
    for token_id, value in zip(ids, log_probabilities, strict=False):
        text = texts[token_id - FIRST_WORD_ID] if token_id >= FIRST_WORD_ID else " "
        if words and is_subword and not text.startswith(" "):
            words[-1] = words[-1][0] + text, min(words[-1][1], value if has_letter(text) else 0)
        else:
            words.append((text, value))
    return words
