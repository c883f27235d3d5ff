"""Measures what happens at translation time, for a model of English and a testament's language.

Confidence, key terms, loops, names, unknown words, negation and CPU time. `--baseline` is the
source directory of another release, whose CPU time on the same model is measured too.
"""

import argparse
import lzma
import os
import re
import subprocess
import sys
from collections import Counter
from itertools import product
from pathlib import Path
from statistics import fmean

from common import get_data_file
from sacrebleu.metrics import CHRF
from scipy.stats import spearmanr

import fewglot

_NEGATOR = re.compile(r" (not|never|no)\b")
_LOOP = re.compile(r"(?<!\S)((?:\S+ )+?)\1\1")
_MIN_TERM_COUNT, _MIN_TERM_LENGTH, _MIN_TERM_DICE, _MIN_TERM_RECALL = 3, 4, 0.6, 0.7


def read_lines(language: str, split: str, side: str) -> list[str]:
    with lzma.open(get_data_file(f"testament/{language}/{split}.{side}.xz"), "rt") as file:
        return file.read().splitlines()


def split_words(line: str) -> list[str]:
    return re.findall(r"\w+(?:['’ʼ]\w+)*", line)


def split_folded(line: str) -> list[str]:
    return split_words(line.lower())


def compute_chrf(outputs: list[str], references: list[str]) -> float:
    return CHRF().corpus_score(outputs, [references]).score


def draft_lines(model: fewglot.Translator, lines: list[str], language: str, **options) -> list:
    return list(model.stream_drafts(lines, "en", language, **{"confidence": False} | options))


def print_confidence(drafts: list, references: list[str]) -> None:
    scores = [
        CHRF().sentence_score(draft.text, [reference]).score / 100
        for draft, reference in zip(drafts, references, strict=True)
    ]
    confidences = [draft.confidence for draft in drafts]
    print(
        f"Confidence: Spearman {spearmanr(confidences, scores).statistic:.3f}, "
        f"mean {fmean(confidences):.3f} for a mean chrF of {fmean(scores):.3f}"
    )
    outcomes = {True: [], False: []}
    for draft, reference in zip(drafts, references, strict=True):
        reference_words = set(split_folded(reference))
        for word in split_words(draft.text):
            outcomes[word in draft.doubtful_words].append(word.lower() in reference_words)
    print(
        f"In the reference: {fmean(outcomes[True]):.0%} of {len(outcomes[True]):,} doubtful words, "
        f"{fmean(outcomes[False]):.0%} of {len(outcomes[False]):,} others"
    )
    print("Flags:", dict(Counter(str(flag) for draft in drafts for flag in draft.flags)))


def print_words(sources: list[str], drafts: list, references: list[str], language: str) -> None:
    training_lines = read_lines(language, "train", language)
    target_words = {word for line in training_lines for word in split_folded(line)}
    loop_count, copy_count = 0, 0
    for source, draft, reference in zip(sources, drafts, references, strict=True):
        words, reference_words = split_folded(draft.text), set(split_folded(reference))
        loop_count += bool(_LOOP.search(" ".join([*words, ""]))) > bool(
            _LOOP.search(" ".join([*split_folded(source), ""]))
        )
        common_words = {word for word in split_words(source) if word.islower()}
        copy_count += len(common_words.intersection(words) - target_words - reference_words)
    print(f"Lines with a loop: {loop_count}. Copied English common words: {copy_count}")
    hits = Counter()
    for draft, reference in zip(drafts, references, strict=True):
        names = {word for word in re.findall(r"(?<=\w )\w+", reference) if not word.islower()}
        for name in names:
            hits[name.lower() in target_words, name in split_words(draft.text)] += 1
    for is_known, label in (True, "known"), (False, "unseen"):
        total = hits[is_known, True] + hits[is_known, False]
        print(f"The references' {label} names in the draft: {hits[is_known, True]} of {total}")


def extract_terms(sources: list[str], references: list[str]) -> dict[str, str]:
    """Return the words that `references` translate consistently, as a team's list would have."""
    source_counts, target_counts, pair_counts, spellings = Counter(), Counter(), Counter(), {}
    for source, reference in zip(sources, references, strict=True):
        sides = [
            {word for word in split_folded(line) if len(word) >= _MIN_TERM_LENGTH}
            for line in (source, reference)
        ]
        source_counts.update(sides[0])
        target_counts.update(sides[1])
        pair_counts.update(product(*sides))
        spellings |= {word.lower(): word for word in split_words(reference)[1:]}
    ranked = sorted(
        (2 * count / (source_counts[word] + target_counts[rendering]), word, rendering)
        for (word, rendering), count in pair_counts.items()
        if count >= max(_MIN_TERM_COUNT, _MIN_TERM_RECALL * source_counts[word])
    )
    return {
        word: spellings.get(text, text) for dice, word, text in ranked if dice >= _MIN_TERM_DICE
    }


def print_terms(
    model: fewglot.Translator, sources: list[str], references: list[str], language: str
) -> None:
    """With the references' terms, then with new words, which are mapped back for chrF."""
    terms = extract_terms(sources, references)
    new_terms = {word: f"z{text[::-1].lower()}z" for word, text in terms.items()}
    for label, term_list in ("the references' words", terms), ("new words", new_terms):
        outputs = [draft.text for draft in draft_lines(model, sources, language, terms=term_list)]
        occurrences = [
            (word, output.lower())
            for source, output in zip(sources, outputs, strict=True)
            for word in terms.keys() & split_folded(source)
        ]
        for word, text in term_list.items() if term_list is new_terms else ():
            outputs = [re.sub(text, terms[word], line, flags=re.IGNORECASE) for line in outputs]
        inside, whole, original = (
            fmean(renderings[word].lower() in split(output) for word, output in occurrences)
            for renderings, split in (
                (term_list, str),
                (term_list, split_folded),
                (terms, split_folded),
            )
        )
        print(
            f"{len(terms)} terms, {len(occurrences)} occurrences, {label}: {inside:.1%} appear, "
            f"{whole:.1%} as whole words, the references' word in {original:.1%}, "
            f"chrF {compute_chrf(outputs, references):.2f}"
        )


def print_negation(
    model: fewglot.Translator, sources: list[str], references: list[str], language: str
) -> None:
    """Simulate a loss: check the translation of a verse without its one negator against it."""
    direction = model.get_direction_model("en", language)
    if not (checker := direction.negation_checker):
        print("Negation: the model knows no negators")
        return
    split_source, split_output = (splitter.split_sentence for splitter in direction.splitters)
    pairs = [
        (source, reference)
        for source, reference in zip(sources, references, strict=True)
        if len(checker.find_negators(split_source(source))) == 1 and _NEGATOR.search(source)
    ]
    drafts = draft_lines(model, [_NEGATOR.sub("", source) for source, _ in pairs], language)
    detected = fmean(not checker.is_negated(split_output(draft.text)) for draft in drafts)
    false_alarms = fmean(not checker.is_negated(split_output(text)) for _, text in pairs)
    print(
        f"Negation, {len(pairs)} verses: {detected:.0%} of simulated losses are detected, "
        f"and {false_alarms:.0%} of the references would be flagged"
    )


def measure_cpu_seconds(model: Path, file: Path, language: str, source_directory: str) -> float:
    command = [sys.executable, "-m", "fewglot", "translate", model, file]
    environment = os.environ | ({"PYTHONPATH": source_directory} if source_directory else {})
    before = os.times()
    subprocess.run(
        [*command, "--from", "en", "--to", language],
        env=environment,
        capture_output=True,
        check=True,
    )
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("language")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--baseline", metavar="SRC")
    options = parser.parse_args()
    language, model = options.language, fewglot.load(options.model)
    sources, references = (read_lines(language, options.split, side) for side in ("en", language))
    drafts = draft_lines(model, sources, language, confidence=True)
    print(f"chrF {compute_chrf([draft.text for draft in drafts], references):.2f}")
    print_confidence(drafts, references)
    print_words(sources, drafts, references, language)
    print_terms(model, sources, references, language)
    print_negation(model, sources, references, language)
    file = get_data_file(f"testament/{language}/{options.split}.en.xz")
    for directory in ["", *filter(None, [options.baseline])]:
        seconds = measure_cpu_seconds(options.model, file, language, directory)
        print(f"CPU time of translate, {directory or 'this version'}: {seconds:.1f} s")


if __name__ == "__main__":
    main()
