"""Fits `dictionary/cooccurrence/refinement/weights.json` on the tuning languages.

All cases iterate together, and the weights are refitted in each iteration, so that they suit the
links that they produce. The labels come from aligning `testament/*/train`, or from word lists.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import get_data_file
from corpora import fit_logistic_regression, normalize_word
from halves import TuningCase, load_tuning_cases
from scipy import sparse
from scipy.special import expit

from fewglot.data.corpus import build_corpus
from fewglot.dictionary.cooccurrence.pipeline import LanguageFeatures, match_languages
from fewglot.dictionary.cooccurrence.refinement import pipeline
from fewglot.dictionary.cooccurrence.refinement.matrices import build_matrix
from fewglot.dictionary.cooccurrence.refinement.self_learning import UnitMatcher
from fewglot.dictionary.settings import AlignSettings
from fewglot.formats.text import read_lines
from fewglot.word_alignment.tokenized import TokenizedText
from fewglot.word_alignment.training import train_aligner

LISTED_PAIR_RATE = 0.7


class Run(NamedTuple):
    matcher: UnitMatcher
    labels: sparse.csr_array
    has_label: np.ndarray


@cache
def align_testament(language: str) -> dict[tuple[str, str], float]:
    """Return P(English word | word of `language`) in the testament's training pairs."""
    texts = []
    for name in ("en", language):
        lines = list(read_lines(get_data_file(f"testament/{language}/train.{name}.xz")))
        orthography = build_corpus(lines).orthography
        sentences = map(orthography.tokenize, map(orthography.normalize, lines))
        texts.append(TokenizedText.from_tokens(map(normalize_word, tokens) for tokens in sentences))
    source, target = texts
    counts = train_aligner(source, target)[1].count_word_pairs(source, target).tocoo()
    rates = counts.data / (target.count_words()[counts.col] + 0.3)
    cells = zip(counts.row, counts.col, rates, strict=True)
    return {(source.words[i], target.words[j]): rate for i, j, rate in cells if rate > 0.05}


def start_run(case: TuningCase) -> tuple[Run, sparse.csr_array]:
    """Return the labelled matcher of `case`, and its initial links."""
    settings = AlignSettings()
    source, target = (LanguageFeatures.from_corpus(corpus, settings) for corpus in case.corpora)
    no_seeds = sparse.csr_array((len(source.profiles), len(target.profiles)), dtype=np.float32)
    _, links, agreement = match_languages(source, target, no_seeds, settings, 0)
    no_seeds.resize(shape := (len(source.spellings), len(target.spellings)))
    matcher = pipeline.build_matcher(source.contexts, target.contexts, no_seeds, True)
    rates = align_testament(case.testament) if case.testament else {}
    aligned_words = {word for _, word in rates}
    rates = rates | {
        (word, translation): LISTED_PAIR_RATE
        for word, translations in case.gold.items()
        for translation in translations - aligned_words
    }
    source_ids, target_ids = (
        {normalize_word(word): i for i, word in reversed(list(enumerate(text.words)))}
        for text in (matcher.source, matcher.target)
    )
    cells = [
        (rate, source_ids[word], target_ids[translation])
        for (word, translation), rate in rates.items()
        if word in source_ids and translation in target_ids
    ]
    labels = matcher.convert_to_unit_links(
        build_matrix(*map(np.array, zip(*cells, strict=True)), shape)
    )
    has_label = labels.max(axis=1).toarray() > 0.02
    first_rates = pipeline.estimate_first_rates(links, agreement, shape)
    return Run(matcher, labels, has_label), matcher.initialize_links(first_rates)


def main() -> None:
    runs, links = map(list, zip(*map(start_run, load_tuning_cases()), strict=True))
    rng, stage_weights = np.random.default_rng(0), []
    for fraction, iteration_count in pipeline.STAGES:
        examples = []
        for _ in range(iteration_count):
            steps = []
            for run, run_links in zip(runs, links, strict=True):
                rows, columns, named = candidates = run.matcher.find_candidates(
                    run_links, fraction, rng
                )
                features, is_labelled = np.array(list(named.values())).T, run.has_label[rows]
                examples.append((features[is_labelled], run.labels[rows, columns][is_labelled]))
                steps.append((candidates, features))
            weights = fit_logistic_regression(examples[-4 * len(runs) :])
            for index, (candidates, features) in enumerate(steps):
                probabilities = expit(features @ weights)
                links[index] = runs[index].matcher.update_links(
                    links[index], candidates, probabilities
                )
            overlaps = [
                (run.labels * x).sum() / run.labels.power(2).sum()
                for run, x in zip(runs, links, strict=True)
            ]
            print(
                f"{fraction:.0%} of the units, overlap with the labels:",
                np.round(overlaps, 3),
                flush=True,
            )
        stage_weights.append(dict(zip(named, weights, strict=True)))
    Path(str(pipeline.WEIGHTS_FILE)).write_text(json.dumps(stage_weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
