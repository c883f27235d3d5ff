"""The figures of docs/orthography.md: round trips, token F1, agreement with version 1, speed.

Usage: python benchmarks/orthography.py [round-trip] [treebanks] [agreement] [speed]
"""

import lzma
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from common import get_data_file

from fewglot.text.orthography import OrthographyProfile, estimate_legacy_profile, estimate_profile
from fewglot.text.orthography.spacing import find_spaces
from fewglot.text.tokenization import normalize_line

TESTAMENT_LANGUAGES = "ewe", "luo", "nde", "hlt", "quc", "wol", "quh", "cop"
CORPORA = [
    f"{name}{language}.xz"
    for name in ("captions/", "mono/parliament.")
    for language in ("en", "fr", "de")
]


def read_lines(path: Path, line_count: int | None = None) -> list[str]:
    with lzma.open(path, "rt", encoding="utf-8", newline="\n") as stream:
        return [line.rstrip("\n") for line in islice(stream, line_count)]


def estimate_version_1(lines: Sequence[str]) -> OrthographyProfile:
    split_sentences = OrthographyProfile(version=1).split_sentences
    sentences = chain.from_iterable(split_sentences(normalize_line(line)) for line in lines)
    return estimate_legacy_profile(list(islice(sentences, 30_000)))


def compute_round_trip(
    profile: OrthographyProfile, lines: Sequence[str], has_spaces: bool
) -> float:
    """Return the percentage of `lines` that come back from their tokens, in clean form."""
    match_count = 0
    for line in lines:
        text = profile.normalize(line)
        tokens = profile.tokenize(text)
        output = profile.detokenize(tokens, find_spaces(text, tokens) if has_spaces else None)
        match_count += profile.restore(output) == normalize_line(line)
    return 100 * match_count / len(lines)


def report_round_trip() -> None:
    print("| Language | With space flags | Bare, version 1 | Bare | Bare, held out |")
    for language in TESTAMENT_LANGUAGES:
        train, dev, test = (
            read_lines(get_data_file(f"testament/{language}/{split}.{language}.xz"))
            for split in ("train", "dev", "test")
        )
        profile, verses = estimate_profile(train), train + dev + test
        figures = (
            compute_round_trip(profile, verses, True),
            compute_round_trip(estimate_version_1(train), verses, False),
            compute_round_trip(profile, verses, False),
            compute_round_trip(profile, dev + test, False),
        )
        print(f"| {language} | {' | '.join(f'{figure:.2f}' for figure in figures)} |")


def read_surface_tokens(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield the `# text` and the surface tokens of each sentence of a treebank."""
    for block in "\n".join(read_lines(path)).strip().split("\n\n"):
        text, tokens, range_end = "", [], 0
        for line in block.split("\n"):
            if line.startswith("# text = "):
                text = normalize_line(line.removeprefix("# text = "))
            elif not line.startswith("#"):
                word_id, form = line.split("\t")[:2]
                if "-" in word_id or ("." not in word_id and int(word_id) > range_end):
                    tokens.append(normalize_line(form))
                    range_end = int(word_id.rpartition("-")[2])
        yield text, tokens


def compute_token_f1(expected: Sequence[list[str]], actual: Sequence[list[str]]) -> float:
    """Return the F1, in per cent, of token spans counted in characters other than spaces."""
    span_sets = []
    for sentences in (expected, actual):
        spans = set()
        for sentence_index, tokens in enumerate(sentences):
            start = 0
            for token in tokens:
                end = start + len(token.replace(" ", ""))
                spans.add((sentence_index, start, end))
                start = end
        span_sets.append(spans)
    return 200 * len(span_sets[0] & span_sets[1]) / sum(map(len, span_sets))


def extract_forms(profile: OrthographyProfile, line: str) -> list[str]:
    return [line[start:end] for start, end in chain(*profile.segment_line(line))]


def report_treebanks() -> None:
    print("| Treebank | Version 1, no clitics | Version 1, learned | Unlearned | Learned |")
    for path in sorted(get_data_file("ud-low").glob("*.conllu.xz")):
        texts, expected = zip(*read_surface_tokens(path), strict=True)
        profiles = (
            OrthographyProfile(version=1),
            estimate_version_1(texts),
            OrthographyProfile(),
            estimate_profile(texts),
        )
        scores = [
            compute_token_f1(expected, [extract_forms(profile, text) for text in texts])
            for profile in profiles
        ]
        print(f"| {path.name.partition('-')[0]} | {' | '.join(f'{s:.2f}' for s in scores)} |")


def tokenize_line(profile: OrthographyProfile, line: str) -> list[list[str]]:
    return [profile.tokenize(text) for text in profile.split_sentences(profile.normalize(line))]


def report_agreement() -> None:
    print("| Corpus | Tokens as in version 1 | Lines with the same sentence count |")
    for name in CORPORA:
        lines = read_lines(get_data_file(name), 30_000)
        profiles = estimate_version_1(lines), estimate_profile(lines)
        counts: Counter[str] = Counter()
        for line in lines:
            old, new = (tokenize_line(profile, line) for profile in profiles)
            old_keys, new_keys = (
                Counter(map(profiles[1].fold_case, chain(*s))) for s in (old, new)
            )
            counts.update(same=(old_keys & new_keys).total(), total=old_keys.total())
            counts.update(sentences=len(old) == len(new))
        percentages = counts["same"] / counts["total"], counts["sentences"] / len(lines)
        print(f"| {name} | {' | '.join(f'{100 * p:.3f}' for p in percentages)} |")


def measure_cpu_seconds(function: Callable[..., object], *arguments: object) -> float:
    durations = []
    for _ in range(3):
        start = time.process_time()
        function(*arguments)
        durations.append(time.process_time() - start)
    return min(durations)


def tokenize_lines(profile: OrthographyProfile, lines: Sequence[str]) -> None:
    for line in lines:
        tokenize_line(profile, line)


def report_speed() -> None:
    print("| Corpus | CPU seconds to estimate | Tokens a CPU second, from raw lines |")
    for name in ("captions/fr.xz", "mono/parliament.en.xz", "testament/quc/train.quc.xz"):
        lines = read_lines(get_data_file(name), 30_000)
        profile = estimate_profile(lines)
        token_count = sum(len(tokens) for line in lines for tokens in tokenize_line(profile, line))
        rate = token_count / measure_cpu_seconds(tokenize_lines, profile, lines)
        print(f"| {name} | {measure_cpu_seconds(estimate_profile, lines):.1f} | {rate:,.0f} |")


REPORTS = {
    "round-trip": report_round_trip,
    "treebanks": report_treebanks,
    "agreement": report_agreement,
    "speed": report_speed,
}

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(REPORTS):
        sys.exit(__doc__)
    for report_name in sys.argv[1:] or REPORTS:
        REPORTS[report_name]()
