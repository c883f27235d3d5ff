"""The test that fine-tuned weights must pass to replace the starting weights.

A dev set that is held out from corrupt pairs rewards the same corruption, so a gain in dev BLEU is
not sufficient. Output length, boilerplate and the round trip are measured without the references.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from statistics import median

import torch

from fewglot.text.duplicates import normalize_words
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.scores import BleuStatistics, compute_bleu_statistics, run_paired_bootstrap
from fewglot.translate.translator import Translator
from fewglot.translate.validation import ValidationSet, format_metric_key, translate_dev_set
from fewglot.verdict import SIGNIFICANCE_LEVEL, Check, CheckCode, Verdict

_MAX_LENGTH_FACTOR = 1.35
_MIN_ROUND_TRIP_RETENTION = 0.5
"""Relative to the baseline. It is low as the reverse direction lacks a new domain's terms."""
_MIN_RETENTION_IF_INSIGNIFICANT = 0.75
_MIN_ROUND_TRIP_OVERLAP = 0.1
"""A baseline with a lower round-trip overlap has no usable reverse direction."""
_MIN_REFERENCE_OVERLAP = 0.05
_WEAK_BLEU, _WEAK_CHRF, _MIN_GAIN_IF_WEAK = 10, 35, 1.0
"""A network that stays below both scores needs this gain in BLEU, since noise moves it as much."""
_ROUND_TRIP_SENTENCES = 200
_CONTROL_ROTATIONS = 4
_BOILERPLATE_WORDS, _MAX_BOILERPLATE_INCREASE = 5, 0.4
"""The fraction of outputs that contain the same n-gram of this length may rise by this much."""


@dataclass(frozen=True)
class Baseline:
    """The dev results of the starting weights."""

    bleu: float
    statistics: BleuStatistics
    letter_count: int
    round_trip_overlap: float
    boilerplate_fraction: float


class AcceptanceTest:
    """Compares networks with `initial_translator`, in the single direction of `dev`."""

    def __init__(self, initial_translator: Translator, dev: ValidationSet) -> None:
        self.initial_translator, self.dev = initial_translator, dev
        (self._bitext,) = dev.bitexts
        self._sources = [source for source, _ in self._bitext.lines]
        median_length = median(map(len, self._sources))
        self._is_long = [len(source) >= median_length for source in self._sources]
        """Length is measured on the longer half of the sources, where truncation shows most."""
        self.initial_network = initial_translator.get_saved_network(*self._bitext.languages)
        self._baseline: Baseline | None = None

    def restore_baseline(self, device: torch.device) -> None:
        """Measure the starting weights on `device`. A resumed run calls this first."""
        self._baseline = None
        self.compute_metrics(self.initial_network.build_network().to(device))

    def compute_metrics(self, network: TranslationNetwork) -> dict[str, float]:
        """Return `measure_outputs` for the dev translations of `network`."""
        (outputs,) = self.dev.translate_sources(network)
        return self.measure_outputs(outputs)

    def measure_outputs(self, outputs: list[str]) -> dict[str, float]:
        """Return the measures of dev `outputs`. The first call must be for the starting model.

        "score" is the dev BLEU, or 0 for a gain that fails a check, so that the training loop
        never selects or saves such weights.
        """
        (references,) = self.dev.references
        measures = self.dev.score_outputs([outputs])
        bleu, statistics = measures["score"], compute_bleu_statistics(outputs, references)
        letter_count = _count_letters(compress(outputs, self._is_long))
        round_trip = self._measure_round_trip(outputs)
        boilerplate = _compute_boilerplate_fraction(outputs)
        if self._baseline is None:
            self._baseline = Baseline(bleu, statistics, letter_count, round_trip, boilerplate)
        measures |= {
            "bleu_gain": round(bleu - self._baseline.bleu, 2),
            "p_value": run_paired_bootstrap(self._baseline.statistics, statistics),
            "length_ratio": letter_count / max(1, self._baseline.letter_count),
            "reference_overlap": compute_excess_overlap(outputs, references),
            "round_trip_overlap": round_trip,
            "boilerplate_increase": boilerplate - self._baseline.boilerplate_fraction,
        }
        if measures["bleu_gain"] > 0 and not self.build_verdict(measures).worked:
            measures["score"] = 0
        return measures

    def build_verdict(self, measures: Mapping[str, float]) -> Verdict:
        """Return the verdict on `measures` of `compute_metrics`. A failure rejects the weights."""
        assert self._baseline is not None
        start_bleu, gain, p_value = self._baseline.bleu, measures["bleu_gain"], measures["p_value"]
        keys = [format_metric_key(metric, self._bitext.languages) for metric in ("bleu", "chrf")]
        checks = [self._check_length(measures, self._baseline), _check_references(measures)]
        if self._baseline.round_trip_overlap >= _MIN_ROUND_TRIP_OVERLAP:
            checks.append(_check_round_trip(measures, self._baseline))
        if (increase := measures["boilerplate_increase"]) > _MAX_BOILERPLATE_INCREASE:
            problem = f"{increase:.0%} more translations than before contain the same phrase"
            message = f"{problem}. Check the pairs for repeated text"
            checks.append(Check(code=CheckCode.BOILERPLATE, passed=False, message=message))
        if contamination := self.dev.check_contamination():
            checks += contamination
        elif measures[keys[0]] < _WEAK_BLEU and measures[keys[1]] < _WEAK_CHRF:
            checks.append(_check_gain_of_weak_model(measures))
        is_accepted = gain > 0 and all(check.passed for check in checks)
        bleu = round(start_bleu + gain, 2)
        summary = (
            f"dev BLEU is {bleu:.2f} after fine-tuning and {start_bleu:.2f} before (paired "
            f"bootstrap: p = {p_value:.3f}"
            f"{'' if p_value < SIGNIFICANCE_LEVEL else ', so this may be chance'}). "
            f"The {'fine-tuned' if is_accepted else 'starting'} weights are kept"
        )
        reported = {"start_bleu": start_bleu, "fine_tuned_bleu": bleu}
        names = *keys, "p_value", "length_ratio", "reference_overlap", "round_trip_overlap"
        reported |= {name: measures[name] for name in names}
        improvement = Check(
            code=CheckCode.IMPROVEMENT, passed=is_accepted, message=summary, measures=reported
        )
        return Verdict(checks=[improvement, *checks])

    def _check_length(self, measures: Mapping[str, float], baseline: Baseline) -> Check:
        """Check the output length. It may move towards the ratio of the training corpora."""
        source_length, target_length = map(self._compute_sentence_length, self._bitext.languages)
        source_letter_count = _count_letters(compress(self._sources, self._is_long))
        predicted_ratio = (
            source_letter_count * target_length / source_length / max(1, baseline.letter_count)
        )
        min_ratio = min(1, predicted_ratio) / _MAX_LENGTH_FACTOR
        max_ratio = max(1, predicted_ratio) * _MAX_LENGTH_FACTOR
        passed = min_ratio <= measures["length_ratio"] <= max_ratio
        message = (
            f"translations of long lines have {measures['length_ratio']:.0%} of the length of the "
            f"starting model's ({min_ratio:.0%} to {max_ratio:.0%} expected)"
            + ("" if passed else ". Check the pairs for truncated lines or added text")
        )
        return Check(code=CheckCode.OUTPUT_LENGTH, passed=passed, message=message)

    def _compute_sentence_length(self, language: str) -> float:
        """Return the mean letter count of a sentence in the initial translator's training text."""
        vocabulary = self.initial_translator.codecs[language].vocabulary
        data = self.initial_translator.metadata.data[language]
        words = zip(vocabulary.words, vocabulary.counts, strict=True)
        letter_count = sum(_count_letters([word]) * count for word, count in words)
        return max(1, letter_count) / int(data.get("sentences") or data.get("pairs") or 1)

    def _measure_round_trip(self, outputs: list[str]) -> float:
        """Return the sources' overlap with back-translated `outputs`; 0 without that direction."""
        source, target = self._bitext.languages
        directions = self.initial_translator.metadata.directions
        if directions and (target, source) not in directions:
            return 0
        stride = 1 + (len(outputs) - 1) // _ROUND_TRIP_SENTENCES
        sources = self._sources[::stride]
        lines = list(zip(outputs[::stride], sources, strict=True))
        reverse = replace(self._bitext, languages=(target, source), lines=lines)
        return compute_excess_overlap(translate_dev_set(self.initial_translator, reverse), sources)


def compute_excess_overlap(outputs: Sequence[str], references: Sequence[str]) -> float:
    """Return the chance-corrected F1 of the word n-grams (n ≤ 2) of `outputs` and `references`.

    It is 1 for equal lines, and about 0 if an output fits other references as well as its own.
    """
    output_ngrams, reference_ngrams = (
        [*map(_count_ngrams, lines)] for lines in (outputs, references)
    )
    total = sum(ngrams.total() for ngrams in output_ngrams + reference_ngrams)

    def compute_f1(rotation: int) -> float:
        rotated = reference_ngrams[rotation:] + reference_ngrams[:rotation]
        pairs = zip(output_ngrams, rotated, strict=True)
        return 2 * sum((output & reference).total() for output, reference in pairs) / max(1, total)

    rotations = {
        len(outputs) * i // (_CONTROL_ROTATIONS + 1) for i in range(_CONTROL_ROTATIONS + 1)
    }
    controls = [compute_f1(rotation) for rotation in sorted(rotations - {0})]
    chance = sum(controls) / max(1, len(controls))
    return max(0, compute_f1(0) - chance) / (1 - chance) if chance < 1 else 0.0


def _check_references(measures: Mapping[str, float]) -> Check:
    passed = measures["reference_overlap"] >= _MIN_REFERENCE_OVERLAP
    message = (
        f"translations overlap with their references {measures['reference_overlap']:.0%} above "
        f"chance (at least {_MIN_REFERENCE_OVERLAP:.0%} needed)"
        + ("" if passed else ". Check that the files match line by line")
    )
    return Check(code=CheckCode.REFERENCE_OVERLAP, passed=passed, message=message)


def _check_round_trip(measures: Mapping[str, float], baseline: Baseline) -> Check:
    retention = measures["round_trip_overlap"] / baseline.round_trip_overlap
    is_significant = measures["p_value"] < SIGNIFICANCE_LEVEL
    required = _MIN_ROUND_TRIP_RETENTION if is_significant else _MIN_RETENTION_IF_INSIGNIFICANT
    message = (
        f"translated back by the starting model, translations recover {retention:.0%} as much of "
        f"their source as before (at least {required:.0%} needed"
        f"{'' if is_significant else ' without a significant gain'})"
    )
    return Check(code=CheckCode.ROUND_TRIP, passed=retention >= required, message=message)


def _check_gain_of_weak_model(measures: Mapping[str, float]) -> Check:
    passed = measures["p_value"] < SIGNIFICANCE_LEVEL and measures["bleu_gain"] >= _MIN_GAIN_IF_WEAK
    message = (
        f"below {_WEAK_BLEU} BLEU and {_WEAK_CHRF} chrF on the dev set, fine-tuned weights need a "
        f"significant gain of {_MIN_GAIN_IF_WEAK:.0f} BLEU or more"
    )
    return Check(code=CheckCode.SIGNIFICANT_GAIN, passed=passed, message=message)


def _compute_boilerplate_fraction(lines: Sequence[str]) -> float:
    """Return the fraction of `lines` that contain the n-gram that occurs in most lines."""
    counts = Counter[tuple[str, ...]]()
    for words in map(normalize_words, lines):
        starts = range(len(words) - _BOILERPLATE_WORDS + 1)
        counts.update({words[start : start + _BOILERPLATE_WORDS] for start in starts})
    return max(counts.values(), default=0) / len(lines)


def _count_ngrams(line: str) -> Counter[tuple[str, ...]]:
    words = normalize_words(line)
    return Counter([*zip(words, strict=True), *pairwise(words)])


def _count_letters(lines: Iterable[str]) -> int:
    return sum(map(str.isalpha, "".join(lines)))
