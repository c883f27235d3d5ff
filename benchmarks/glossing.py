"""How often a word's gloss occurs in the reference translation: in context, and by its top entry.

Each word of the reference supports at most one gloss, so repeating a frequent word gains nothing.
The translations are free, so a correct gloss is often absent and 100 is far out of reach.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from common import get_data_file

import fewglot
from fewglot.data.glosses import GlossedWord
from fewglot.formats.text import read_lines

TUNING_LANGUAGES = ["ewe", "nde"]
TEST_LANGUAGES = ["luo", "wol", "quc"]


def get_files(language: str, split: str) -> dict[str, Path]:
    """Return the files of `split` in English and `language`."""
    return {n: get_data_file(f"testament/{language}/{split}.{n}.xz") for n in ("en", language)}


def flag_matches(glosses: Sequence[str], reference: Sequence[str]) -> list[bool]:
    """Return whether each of `glosses` matches an unused occurrence in the `reference` tokens."""
    available = Counter(
        " ".join(reference[start : start + length])
        for length in range(1, 5)
        for start in range(len(reference) - length + 1)
    )
    matches = []
    for gloss in glosses:
        matches.append(available[gloss] > 0)
        available[gloss] -= 1
    return matches


def measure_direction(
    model: fewglot.Alignment, files: dict[str, Path], source: str, target: str
) -> dict[str, float]:
    """Return the percentages of one table row, for the text in `files`."""
    lines = model.gloss(read_lines(files[source]), source, target)
    profile = model.get_orthography(target)

    def tokenize_text(text: str) -> list[str]:
        return list(map(profile.fold_case, profile.tokenize(profile.normalize(text))))

    references = list(map(tokenize_text, read_lines(files[target])))
    word_lists = [[w for w in line.words if w.basis != "punctuation"] for line in lines]
    words = [word for word_list in word_lists for word in word_list]
    known_words = list({word.text for word in words if word.basis == "entry"})
    top_entries = {e.source: e.target for e in model.lookup(known_words, source, target, top=1)}

    def compute_precision(basis: str, get_gloss: Callable[[GlossedWord], str]) -> float:
        matches = [
            match
            for word_list, reference in zip(word_lists, references, strict=True)
            for match in flag_matches(
                [" ".join(tokenize_text(get_gloss(w))) for w in word_list if w.basis == basis],
                reference,
            )
        ]
        return 100 * sum(matches) / max(1, len(matches))

    normalize = model.get_orthography(source).normalize
    counts = Counter(word.basis for word in words)
    return {
        "top entry": compute_precision("entry", lambda w: top_entries.get(normalize(w.text), "")),
        "in context": compute_precision("entry", lambda word: word.gloss),
        "by stem": compute_precision("stem", lambda word: word.gloss),
        "% stem": 100 * counts["stem"] / len(words),
        "% unknown": 100 * counts["unknown"] / len(words),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=TUNING_LANGUAGES + TEST_LANGUAGES)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--models", type=Path, help="A directory in which to keep the models.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for language in arguments.languages:
            directory = Path(arguments.models or temporary_directory, language)
            if not directory.exists():
                fewglot.align({}, directory, pairs=get_files(language, "train"))
            model, files = fewglot.load(directory), get_files(language, arguments.split)
            for source, target in (language, "en"), ("en", language):
                scores = measure_direction(model, files, source, target)
                row = ", ".join(f"{name} {score:.1f}" for name, score in scores.items())
                print(f"{source} to {target}: {row}", flush=True)


if __name__ == "__main__":
    main()
