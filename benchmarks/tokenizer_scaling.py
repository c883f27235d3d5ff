"""Checks that tokenization takes linear time on lines that make regular expressions backtrack.

python benchmarks/tokenizer_scaling.py

Prints the growth of CPU time for a line 16 times as long: 16 if linear, 256 if quadratic.
"""

import time

from fewglot.text.orthography import OrthographyProfile

PERMISSIVE = OrthographyProfile(
    initial_letters="!|/'",
    medial_letters="!|/:+",
    final_letters="+'",
    apostrophe="'",
    quotes=("''", "«»"),
    sentence_ends="|",
    verse_numbers=True,
    clitics={"l'": "right", "'s": "left", "a-": "right"},
)
UNITS = [*"a.!'<{1/\u0301།🇫", "a.", "a'", "a’ ", " 'a", "a@", "a:", '<a b="', "<!--", ". »", "a'sa"]


def measure_cpu_seconds(line: str) -> float:
    start = time.process_time()
    text = PERMISSIVE.normalize(line)
    PERMISSIVE.segment_line(text)
    PERMISSIVE.find_final_mark(text)
    PERMISSIVE.detokenize(PERMISSIVE.tokenize(text))
    return time.process_time() - start


def main() -> None:
    for unit in UNITS:
        measure_cpu_seconds(unit)  # compiles the patterns
        short, long = (measure_cpu_seconds(unit * (size // len(unit))) for size in (2_000, 32_000))
        print(f"{unit!r:10} {long:.3f} s, growth {long / short:.0f}")


if __name__ == "__main__":
    main()
