"""BLEU and chrF against reference translations, and the paired bootstrap significance test."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
lazy from sacremoses import MosesTokenizer

from fewglot.errors import UserError, format_option
from fewglot.text.tokenization import is_unsegmented

type TranslationScores = dict[str, float | int | str]
type BleuStatistics = NDArray[np.int64]
"""(sentences, 10): output length, reference length, 4 n-gram match counts, 4 n-gram totals."""

_DEFAULT_TOKENIZER = "13a"
_BASIC_HAN = regex.compile(r"(?=\p{Han})[\x00-\uffff]")
"""sacreBLEU's `zh` tokenizer does not split Han characters outside the Basic Multilingual Plane."""
_MIN_UNSPACED_FRACTION = 0.2
"""Of all letters. It is low because one Han character stands for several alphabetic letters."""
_MIN_HAN_FRACTION = 0.9
"""Of the unspaced letters. Japanese is below it, because `zh` does not split kana."""
_RESAMPLE_COUNT, _RESAMPLE_SEED = 1_000, 12_345
"""sacreBLEU's defaults."""


def choose_tokenizer(references: Sequence[str]) -> str:
    """Return the sacreBLEU tokenizer for the script of `references`: "zh", "char" or "13a"."""
    letter_counts = {
        character: count
        for character, count in Counter("".join(references)).items()
        if character.isalpha()
    }
    unspaced_counts = {
        letter: count for letter, count in letter_counts.items() if is_unsegmented(letter, 0)
    }
    if sum(unspaced_counts.values()) <= _MIN_UNSPACED_FRACTION * sum(letter_counts.values()):
        return _DEFAULT_TOKENIZER
    han_count = sum(count for letter, count in unspaced_counts.items() if _BASIC_HAN.match(letter))
    return "zh" if han_count >= _MIN_HAN_FRACTION * sum(unspaced_counts.values()) else "char"


def compute_translation_scores(
    outputs: Sequence[str], references: Sequence[str], *, with_word_ngrams: bool = False
) -> TranslationScores:
    """Return cased BLEU and chrF of `outputs` against `references`, with sacreBLEU signatures.

    `with_word_ngrams` adds chrF++.
    """
    scores: TranslationScores = {"sentences": len(outputs)}
    metrics: dict[str, BLEU | CHRF] = {"bleu": _build_bleu(references), "chrf": CHRF()}
    if with_word_ngrams:
        metrics["chrf++"] = CHRF(word_order=2)
    for name, metric in metrics.items():
        scores[name] = round(metric.corpus_score(outputs, [references]).score, 2)
        scores[f"{name}_signature"] = str(metric.get_signature())
    return scores


def compute_chrf(outputs: Sequence[str], references: Sequence[str]) -> float:
    """Return the chrF of `outputs` against `references`."""
    return round(float(CHRF().corpus_score(outputs, [references]).score), 2)


def compute_bleu_statistics(outputs: Sequence[str], references: Sequence[str]) -> BleuStatistics:
    """Return BLEU's sufficient statistics for each of `outputs` and `references`."""
    bleu = _build_bleu(references)
    pairs = zip(outputs, references, strict=True)
    scores = (bleu.corpus_score([output], [[reference]]) for output, reference in pairs)
    return np.array(
        [[score.sys_len, score.ref_len, *score.counts, *score.totals] for score in scores], np.int64
    )


def run_paired_bootstrap(first: BleuStatistics, second: BleuStatistics) -> float:
    """Return the p-value of sacreBLEU's paired bootstrap test for systems `first` and `second`."""

    def compute_difference(rows: NDArray[np.int64]) -> float:
        return abs(_compute_bleu(first[rows]) - _compute_bleu(second[rows]))

    observed = compute_difference(np.arange(len(first)))
    resamples = np.random.default_rng(_RESAMPLE_SEED).choice(
        len(first), (_RESAMPLE_COUNT, len(first))
    )
    differences = np.array([compute_difference(rows) for rows in resamples])
    exceeding_count = int((differences - differences.mean() > observed).sum())
    # The test counts only resamples that are further apart, which would make a tie significant.
    return (exceeding_count + 1) / (_RESAMPLE_COUNT + 1) if observed else 1.0


def compute_tokenized_bleu(
    outputs: Sequence[str], references: Sequence[str], tokenizer: str = "none"
) -> float:
    """Return BLEU of pre-tokenized `outputs` and `references`, split further by `tokenizer`."""
    bleu = BLEU(tokenize=tokenizer, force=True, effective_order=True)
    return float(bleu.corpus_score(outputs, [references]).score)


def compute_moses_bleu(outputs: Sequence[str], references: Sequence[str], language: str) -> float:
    """Return BLEU as in the Multi30k papers: lower-cased and Moses-tokenized for `language`.

    Moses cannot segment a script without spaces, so for such `references` and `outputs` the
    tokenizer of `choose_tokenizer` is applied too.
    """
    try:
        tokenize = MosesTokenizer(language).tokenize  # resolves the lazy import
    except ImportError as error:
        raise UserError(
            f"{format_option('moses', True)} needs sacremoses. Run: pip install sacremoses",
            code="missing_dependency",
            parameter="moses",
        ) from error
    outputs, references = (
        [tokenize(line.lower(), return_str=True, escape=False) for line in side]
        for side in (outputs, references)
    )
    tokenizer = choose_tokenizer(references)
    tokenizer = "none" if tokenizer == _DEFAULT_TOKENIZER else tokenizer
    return round(compute_tokenized_bleu(outputs, references, tokenizer), 2)


def _build_bleu(references: Sequence[str]) -> BLEU:
    return BLEU(force=True, tokenize=choose_tokenizer(references))


def _compute_bleu(statistics: BleuStatistics) -> float:
    output_length, reference_length, *counts = statistics.sum(axis=0).tolist()
    bleu = BLEU.compute_bleu(counts[:4], counts[4:], output_length, reference_length, "exp")
    return float(bleu.score)
