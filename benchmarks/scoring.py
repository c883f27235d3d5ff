"""Test sets of the translation benchmarks, and the word-by-word baseline."""

from collections.abc import Iterable, Mapping
from statistics import fmean

from common import get_data_file

import fewglot
from fewglot.formats.text import read_lines
from fewglot.text.orthography import OrthographyProfile
from fewglot.text.tokenization import fold_case
from fewglot.translate.scores import compute_moses_bleu

TEST_SETS = {
    "captions": {"val": "multi30k/val.{}.xz", "test": "multi30k/test2016.{}.xz"},
    "tatoeba": {"val": "parallel/tatoeba.val.{}.xz", "test": "parallel/tatoeba.test.{}.xz"},
    "parliament": {"val": "wmt/newstest2013.{}.xz", "test": "wmt/newstest2014.en-fr.{}.xz"},
}

type Direction = tuple[str, str]


def read_references(corpus: str, split: str, languages: Iterable[str]) -> dict[str, list[str]]:
    """Return the lines of each of `languages` in the `split` of `corpus`."""
    files = {name: get_data_file(TEST_SETS[corpus][split].format(name)) for name in languages}
    return {name: list(read_lines(file)) for name, file in files.items()}


def score_word_by_word(
    alignment: fewglot.Alignment,
    orthographies: Mapping[str, OrthographyProfile],
    lines: Mapping[str, list[str]],
    direction: Direction,
) -> float:
    """Return the BLEU of `translate_word_by_word`."""
    outputs = translate_word_by_word(alignment, orthographies, lines, direction)
    return compute_moses_bleu(outputs, lines[direction[1]], direction[1])


def translate_word_by_word(
    alignment: fewglot.Alignment,
    orthographies: Mapping[str, OrthographyProfile],
    lines: Mapping[str, list[str]],
    direction: Direction,
) -> list[str]:
    """Replace each word of the source's `lines` by its top entry in `alignment`.

    Punctuation and unknown words are copied.
    """
    source, target = direction
    entries = {
        fold_case(entry.source): entry.target
        for entry in alignment.stream(None, source, target, top=1)
    }
    return [
        orthographies[target].detokenize(
            [entries.get(fold_case(word), word) for word in orthographies[source].tokenize(line)]
        )
        for line in lines[source]
    ]


def format_means(scores: Mapping[Direction, float]) -> str:
    """Return the mean of `scores` over the directions with English, and over any others."""
    groups = {
        "with English": [score for pair, score in scores.items() if "en" in pair],
        "without": [score for pair, score in scores.items() if "en" not in pair],
    }
    return ", ".join(f"{name} {fmean(group):.2f}" for name, group in groups.items() if group)
