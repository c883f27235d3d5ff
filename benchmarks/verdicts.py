"""Compares the default method's verdict with its P@1: by size, across scripts, and on noise."""

import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
from corpora import (
    align_and_look_up,
    compute_auc,
    compute_precision,
    read_gold,
    transliterate_to_cyrillic,
    write_sample,
)

FREQUENT_WORD_COUNT = 500
RUNS = [
    *(
        ("captions", "captions", "fr", line_count, "")
        for line_count in (1_000, 2_000, 4_000, 8_000, 14_500)
    ),
    *(
        ("tatoeba", "tatoeba", "es", count, "")
        for count in (1_000, 4_000, 8_000, 16_000, 32_000, 63_000)
    ),
    *(
        ("parliament", "parliament", "de", count, "")
        for count in (1_000, 4_000, 8_000, 16_000, 64_000)
    ),
    ("captions", "captions", "fr", 14_500, "cyrillic"),
    ("tatoeba", "tatoeba", "es", 63_000, "cyrillic"),
    ("parliament", "parliament", "fr", 16_000, "shuffled"),
    ("captions", "tatoeba", "fr", 14_500, ""),
    ("captions", "parliament", "de", 14_500, ""),
]
"""(English corpus, other corpus, its language, line count of each, transform of the other)"""


def main() -> None:
    for english_corpus, other_corpus, language, line_count, transform in RUNS:
        with tempfile.TemporaryDirectory() as temporary_directory:
            files = {
                "en": write_sample(english_corpus, "en", line_count, Path(temporary_directory)),
                language: write_sample(
                    other_corpus, language, line_count, Path(temporary_directory), transform
                ),
            }
            word_count = min(len(file.read_text("utf-8").split()) for file in files.values())
            entries, verdict, *_ = align_and_look_up(files)
        gold = read_gold(f"dictionaries/en-{language}.txt.xz")
        if transform == "cyrillic":
            gold = {
                word: set(map(transliterate_to_cyrillic, targets)) for word, targets in gold.items()
            }
        words = [word for word in islice(entries, FREQUENT_WORD_COUNT) if word in gold]
        print(
            f"{english_corpus} en, {other_corpus} {language} {transform}, "
            f"{line_count:,} lines, {word_count:,} words: "
            f"{verdict}, P@1 {compute_precision(entries, gold, words):.0f}, mean confidence "
            f"{np.mean([entries[word][1] for word in words]):.2f}, "
            f"AUC {compute_auc(entries, gold, words):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
