"""Detection of misaligned parallel files, from line lengths alone.

A sentence and its translation have correlated lengths in any two languages. Where that correlation
moves to a neighbouring line, the files are shifted. Where it vanishes, the lines are unrelated.
"""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewglot.errors import UserError
from fewglot.text.tokenization import is_unsegmented

log = logging.getLogger(__name__)

type Float64Array = NDArray[np.float64]

_MAX_OFFSET, _DISTANT_OFFSET_COUNT = 10, 3
"""Every offset up to the maximum is tested, and this many distant ones, by cross-correlation."""
_MIN_LINES = 20
_TREND_WINDOW = 41
_CORRELATION, _OUTLIER_RATE = 0.8, 0.1
"""The model of the standardized log lengths of a matching pair."""
_WARNING_MARGIN, _ERROR_MARGIN = 5.0, 20.0
"""In nats, above the log of the number of positions and offsets that are searched."""
_MIN_ERROR_FRACTION = 0.05
"""A smaller fraction of mismatched lines is noise that training tolerates."""
_MAX_SEGMENTS = 20
_WARNING_CORRELATION, _ERROR_CORRELATION = 0.35, 0.2
"""Limits for the upper confidence bound of the length correlation."""
_CONFIDENCE_Z = 3.0
_MIN_MEAN_WORDS = 2.5
_MIN_LOG_DEVIATION = 0.12


@dataclass(frozen=True)
class Mismatch:
    """Lines `start` to `stop` of the first file, counted from 0 and excluding `stop`."""

    start: int
    stop: int
    offset: int | None
    """Line i matches line i + `offset` of the second file. None if no nearby line matches."""
    is_certain: bool

    @property
    def line_count(self) -> int:
        return self.stop - self.start


def check_line_alignment(
    pairs: Iterable[tuple[str, str]], name: str, unit_ids: Sequence[str] = ()
) -> None:
    """Raise `UserError` if many `pairs` are certainly mismatched, and warn on weaker evidence.

    `pairs` contains every line of the files, blank ones included. `name` identifies the files.
    `unit_ids`, if given, replace the line numbers in the message.
    """
    rows = (
        (len(source), len(target), _count_words(source), _count_words(target))
        for source, target in pairs
    )
    sizes = np.fromiter(rows, np.dtype((np.int32, 4))).T
    if not (mismatches := find_mismatches(sizes[:2], sizes[2:])):
        return
    certain = [mismatch for mismatch in mismatches if mismatch.is_certain]
    mismatched_line_count = sum(mismatch.line_count for mismatch in certain)
    is_error = mismatched_line_count >= _MIN_ERROR_FRACTION * len(sizes[0])
    message = f"{name}: {_describe_mismatches(certain if is_error else mismatches, unit_ids)}"
    if is_error:
        raise UserError(message, code="misaligned_lines")
    log.warning(message)


def find_mismatches(lengths: NDArray[np.int32], word_counts: NDArray[np.int32]) -> list[Mismatch]:
    """Return the mismatched segments, in file order.

    `lengths` and `word_counts` are (2, lines): the characters and words in each file's lines.
    """
    has_text = lengths > 0
    if has_text.all(axis=0).sum() < _MIN_LINES:
        return []
    log_lengths = np.log(np.maximum(lengths, 1), dtype=np.float64)
    first, second = map(_standardize_lengths, log_lengths, has_text, strict=True)
    aligned_scores = _score_offset(first, second, 0)
    mismatches = list(_find_shifts(first, second, aligned_scores))
    for mismatch in mismatches:
        aligned_scores[mismatch.start : mismatch.stop] = 0
        has_text[:, mismatch.start : mismatch.stop] = False
    for start, stop in _find_segments(-aligned_scores, math.log(len(aligned_scores))):
        rows = start + np.flatnonzero(has_text[:, start:stop].all(axis=0))
        bound = _bound_correlation(log_lengths[:, rows], word_counts[:, rows])
        if bound < _WARNING_CORRELATION:
            mismatches.append(Mismatch(start, stop, None, bound < _ERROR_CORRELATION))
    return sorted(mismatches, key=lambda mismatch: mismatch.start)


def _count_words(line: str) -> int:
    """Return the word count of `line`. In a script without spaces, each character counts."""
    space_count = line.count(" ")
    return len(line) if not space_count and is_unsegmented(line, 0) else space_count + 1


def _propose_offsets(first: Float64Array, second: Float64Array) -> Iterator[tuple[int, int]]:
    """Yield each candidate offset, with the size of the search space that it came from."""
    for distance in range(1, _MAX_OFFSET + 1):
        yield from ((-distance, 2 * _MAX_OFFSET), (distance, 2 * _MAX_OFFSET))
    fft_size = 1 << (2 * len(first)).bit_length()
    spectra = [np.fft.rfft(np.nan_to_num(scores), fft_size) for scores in (first, second)]
    correlations = np.fft.irfft(spectra[0].conj() * spectra[1], fft_size)
    correlations[np.arange(-_MAX_OFFSET, _MAX_OFFSET + 1)] = 0
    for index in np.argpartition(-correlations, _DISTANT_OFFSET_COUNT)[:_DISTANT_OFFSET_COUNT]:
        offset = int(index if index < fft_size // 2 else index - fft_size)
        if _MAX_OFFSET < abs(offset) < len(first):
            yield offset, 2 * len(first)


def _find_shifts(
    first: Float64Array, second: Float64Array, aligned_scores: Float64Array
) -> Iterator[Mismatch]:
    """Yield the segments that an offset explains better than both no offset and independence."""
    candidates = []
    for offset, offset_count in _propose_offsets(first, second):
        search_cost = math.log(offset_count * len(first))
        shifted_scores = _score_offset(first, second, offset)
        for outer_start, outer_stop in _find_segments(shifted_scores, search_cost):
            gains = (shifted_scores - aligned_scores)[outer_start:outer_stop]
            start, stop, gain = _find_maximum_subarray(gains)
            start, stop = outer_start + start, outer_start + stop
            margin = min(gain, float(shifted_scores[start:stop].sum())) - search_cost
            if margin > _WARNING_MARGIN:
                candidates.append((margin, Mismatch(start, stop, offset, margin > _ERROR_MARGIN)))
    is_covered = np.zeros(len(first), bool)
    for _, mismatch in sorted(candidates, key=lambda candidate: -candidate[0]):
        if is_covered[mismatch.start : mismatch.stop].mean() < 0.5:
            is_covered[mismatch.start : mismatch.stop] = True
            yield mismatch


def _standardize_lengths(log_lengths: Float64Array, has_text: NDArray[np.bool_]) -> Float64Array:
    """Return (lines,): the z-scores of `log_lengths`, NaN for blank lines.

    They use a moving window, as adjacent lines have similar lengths in sorted or mixed-genre files.
    """

    def compute_moving_average(values: Float64Array) -> Float64Array:
        padded = np.pad(values, _TREND_WINDOW // 2, mode="reflect")
        return np.convolve(padded, np.full(_TREND_WINDOW, 1 / _TREND_WINDOW), mode="valid")

    residuals = log_lengths[has_text] - compute_moving_average(log_lengths[has_text])
    deviations = np.sqrt(compute_moving_average(residuals**2))
    scores = np.full(len(log_lengths), np.nan)
    scores[has_text] = np.where(
        deviations > _MIN_LOG_DEVIATION / 2, residuals / np.maximum(deviations, 1e-9), np.nan
    )
    return scores


def _score_offset(first: Float64Array, second: Float64Array, offset: int) -> Float64Array:
    """Return (lines,): the log-likelihood ratio of a match at `offset` to independence."""
    padded = np.pad(second, abs(offset), constant_values=np.nan)
    shifted_second = padded[abs(offset) + offset :][: len(first)]
    variance = 1 - _CORRELATION**2
    exponent = (shifted_second**2 - (shifted_second - _CORRELATION * first) ** 2 / variance) / 2
    ratio = (1 - _OUTLIER_RATE) * np.exp(exponent) / math.sqrt(variance) + _OUTLIER_RATE
    return np.nan_to_num(np.log(ratio), copy=False)


def _find_maximum_subarray(values: Float64Array) -> tuple[int, int, float]:
    """Return the start, stop and sum of the slice of `values` with the largest sum."""
    sums = np.concatenate([[0], np.cumsum(values)])
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    start = stop - int(np.argmin(sums[stop::-1]))
    return start, stop, float(sums[stop] - sums[start])


def _find_segments(values: Float64Array, min_sum: float) -> Iterator[tuple[int, int]]:
    """Yield (start, stop) of disjoint slices whose sums exceed `min_sum`, largest first."""
    remaining = values.copy()
    for _ in range(_MAX_SEGMENTS):
        start, stop, total = _find_maximum_subarray(remaining)
        if total <= min_sum:
            return
        yield start, stop
        remaining[start:stop] = -total


def _bound_correlation(log_lengths: Float64Array, word_counts: NDArray[np.int32]) -> float:
    """Return an upper confidence bound for the correlation of (2, lines) `log_lengths`.

    It is 1 where lengths are uninformative: word lists, and lines of a fixed size.
    """
    line_count = log_lengths.shape[1]
    if line_count < _MIN_LINES:
        return 1
    deviation = min(*log_lengths.std(axis=1), *np.log(word_counts).std(axis=1))
    if word_counts.mean(axis=1).min() < _MIN_MEAN_WORDS or deviation < _MIN_LOG_DEVIATION:
        return 1
    correlation = min(0.99, max(-0.99, float(np.corrcoef(*log_lengths).flat[1])))
    return math.tanh(math.atanh(correlation) + _CONFIDENCE_Z / math.sqrt(line_count - 3))


def _describe_mismatches(mismatches: list[Mismatch], unit_ids: Sequence[str]) -> str:
    def format_position(index: int) -> str:
        return unit_ids[index] if unit_ids else f"line {index + 1:,}"

    first = mismatches[0]
    start, end = format_position(first.start), format_position(first.stop - 1)
    location = f"from about {start} to about {end}"
    if first.offset is None:
        problem = (
            f"{location}, the lines do not seem to translate each other: their lengths are "
            "unrelated. Check that both files have the same sentences in the same order."
        )
    else:
        distance = "1 line" if abs(first.offset) == 1 else f"{abs(first.offset)} lines"
        problem = (
            f"the files seem to be shifted {location}: based on line lengths, each translation "
            f"is {distance} {'earlier' if first.offset < 0 else 'later'} in the second file. "
            "Look there for a missing, extra, split or merged line."
        )
    if len(mismatches) > 1:
        starts = ", ".join(format_position(mismatch.start) for mismatch in mismatches[1:6])
        problem += f" Further mismatches start near {starts}."
    return problem
