"""The experiment of Ahmad et al. 2019, on mBERT and gold tags, with smaller networks and runs.

Each parser is warmed up once on English. Every table row continues from that checkpoint for the
same number of steps, and is scored on an evenly spaced sample of each language's test sentences.
"""

import argparse
import tempfile
from pathlib import Path

from treebanks import (
    AUXILIARY_LANGUAGES,
    COMPARABLE_LANGUAGES,
    enable_encoder_cache,
    get_english_treebank,
    list_auxiliary_files,
    list_test_files,
)

import fewglot
from fewglot.formats.text import write_lines
from fewglot.parse.datasets import read_treebanks
from fewglot.parse.scores import build_score_report, run_permutation_test

SMALL_SETTINGS = {
    "network.project": True,
    "network.arc_size": 255,
    "network.label_size": 63,
    "training.learning_rate": 0.001,
    "training.validations": 1,
    "training.warm_up": 0.05,
    "schedule.batch_words": 800,
    "unlabeled.max_words": 20_000,
}
NETWORK_SIZES = {
    "graph": {"network.layers": 2, "network.heads": 4},
    "stack": {"network.layers": 1, "network.width": 300},
}
# As in the paper, the discriminator takes five steps, and larger ones than the parser.
CONTINUATION_SETTINGS = {
    "unlabeled.start": 0,
    "training.learning_rate": 0.0002,
    "training.cool_down": 0.3,
}
VARIANTS = {
    "graph": [
        *(
            (objective, "word", "ru", 0.1)
            for objective in ("gan", "reversal", "wgan", "multi-task")
        ),
        ("gan", "word", "ru", 0.01),
        ("gan", "sentence", "ru", 0.1),
        *(("gan", "word", language, 0.1) for language in AUXILIARY_LANGUAGES if language != "ru"),
        ("self-training", "word", "ru", 1),
    ],
    "stack": [("gan", "sentence", "ru", 0.1), ("gan", "word", "ru", 0.1)],
}


def sample_sentences(files: dict[str, list[Path]], count: int) -> dict[str, list[fewglot.Sentence]]:
    """Return up to `count` evenly spaced sentences of each language of `files`."""
    treebanks = read_treebanks(files, "utf-8")
    return {
        name: trees[:: max(1, len(trees) // count)][:count] for name, trees in treebanks.items()
    }


def write_treebanks(
    sentences: dict[str, list[fewglot.Sentence]], directory: Path
) -> dict[str, Path]:
    """Write each language's `sentences` into `directory`, and return the paths."""
    for language, trees in sentences.items():
        write_lines(directory / language, map(str, trees))
    return {language: directory / language for language in sentences}


def run_experiment(architecture: str, options: argparse.Namespace, work_directory: Path) -> None:
    """Train and print all table rows of the parser `architecture`: `graph` or `stack`."""
    test_sets = sample_sentences(
        {language: list_test_files(language) for language in COMPARABLE_LANGUAGES},
        options.sentences,
    )
    probe_sets = {language: list_test_files(language) for language in ["en", *AUXILIARY_LANGUAGES]}
    probe_sets = write_treebanks(sample_sentences(probe_sets, options.sentences), work_directory)
    dev = write_treebanks(
        sample_sentences({"en": [get_english_treebank("dev")]}, 400), work_directory / "dev"
    )

    def train_model(name: str, settings: dict, **keywords: object) -> fewglot.Parser:
        settings = SMALL_SETTINGS | NETWORK_SIZES[architecture] | settings
        keywords |= {"recipe": f"ahmad2019-{architecture}", "dev": dev, "overwrite": True}
        return fewglot.train_parser(
            {"en": get_english_treebank("train")},
            work_directory / name,
            settings=settings,
            **keywords,
        )

    train_model("warm", {}, steps=options.warm_up)
    continuation = {"start": work_directory / "warm", "steps": options.steps}
    baseline = None

    def print_row(name: str, parser: fewglot.Parser) -> None:
        nonlocal baseline
        name += "" if parser.verdict.worked else " (start kept)"
        comparison = parser.compare_with_gold(test_sets)
        baseline = baseline or comparison
        scores = build_score_report(comparison)
        significance = run_permutation_test(comparison, baseline)
        probe_scores = parser.evaluate(probe_sets, language_test=True)
        probe_accuracy = probe_scores["language_test"]["accuracy"]
        values = (
            scores["languages"]["en"]["las"],
            scores["uas"],
            scores["las"],
            significance["las_gain"],
        )
        cells = [
            architecture,
            name,
            *(f"{value:.2f}" for value in values),
            significance["p_value"],
            f"{probe_accuracy:.1f}",
        ]
        print("|", *(f"{cell} |" for cell in cells), flush=True)

    print_row("none", train_model("row", CONTINUATION_SETTINGS, **continuation))
    print_row(
        "none, another seed", train_model("row", CONTINUATION_SETTINGS, seed=1, **continuation)
    )
    for objective, level, language, weight in VARIANTS[architecture]:
        settings = CONTINUATION_SETTINGS | {
            "unlabeled.objective": objective,
            "unlabeled.level": level,
        }
        settings["unlabeled.weight"] = weight
        parser = train_model(
            "row", settings, unlabeled={language: list_auxiliary_files(language)}, **continuation
        )
        print_row(f"{objective}, {level}, {language}, λ {weight}", parser)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warm-up", type=int, default=1_000, help="steps on English alone")
    parser.add_argument("--steps", type=int, default=300, help="of each row after that")
    parser.add_argument("--sentences", type=int, default=200, help="of each test language")
    options = parser.parse_args()
    enable_encoder_cache()
    print("| Parser | Auxiliary | English LAS | UAS | LAS | Gain | p | Language test |")
    for architecture in VARIANTS:
        with tempfile.TemporaryDirectory() as work_directory:
            run_experiment(architecture, options, Path(work_directory))


if __name__ == "__main__":
    main()
