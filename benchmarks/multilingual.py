"""The experiment of Sen et al. 2019 on Tatoeba: one multilingual model against three bilingual.

A step trains every direction once, so equal steps are equal updates for each direction.
"""

import argparse
import tempfile
import time
from itertools import pairwise, permutations
from pathlib import Path

from corpora import get_text_file
from scoring import Direction, format_means, read_references, score_word_by_word

import fewglot
from fewglot.translate.scores import compute_moses_bleu

OTHER_LANGUAGES = ["fr", "de", "es"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--split", default="test", choices=["val", "test"])
    options = parser.parse_args()
    texts = {name: get_text_file("tatoeba", name) for name in ("en", *OTHER_LANGUAGES)}
    lines = read_references("tatoeba", options.split, texts)

    def train_model(other_languages: list[str], directory: Path) -> fewglot.Translator:
        start = time.monotonic()
        model = fewglot.train_translator(
            {name: texts[name] for name in ("en", *other_languages)},
            directory / "-".join(other_languages),
            alignment=directory / "alignment",
            recipe="sen2019-small",
            steps=options.steps,
        )
        print(
            f"en + {other_languages}: {time.monotonic() - start:.0f} s. {model.verdict}", flush=True
        )
        return model

    with tempfile.TemporaryDirectory() as temporary_directory:
        alignment = fewglot.align(texts, Path(temporary_directory) / "alignment")
        multilingual = train_model(OTHER_LANGUAGES, Path(temporary_directory))
        bilingual = {
            language: train_model([language], Path(temporary_directory))
            for language in OTHER_LANGUAGES
        }

    def score_route(models: dict[str, fewglot.Translator], *route: str) -> float:
        outputs = lines[route[0]]
        for source, target in pairwise(route):
            model = models[target if source == "en" else source]
            outputs = model.translate(outputs, source, target)
        return compute_moses_bleu(outputs, lines[route[-1]], route[-1])

    multilingual_models = dict.fromkeys(OTHER_LANGUAGES, multilingual)
    orthographies = {name: codec.writing for name, codec in multilingual.codecs.items()}
    directions = list(permutations(texts, 2))
    routes = {pair: pair if "en" in pair else (pair[0], "en", pair[1]) for pair in directions}
    rows: dict[str, dict[Direction, float]] = {
        "word by word": {
            pair: score_word_by_word(alignment, orthographies, lines, pair) for pair in directions
        },
        "bilingual, through English": {
            pair: score_route(bilingual, *routes[pair]) for pair in directions
        },
        "multilingual, direct": {
            pair: score_route(multilingual_models, *pair) for pair in directions
        },
        "multilingual, through English": {
            pair: score_route(multilingual_models, *routes[pair])
            for pair in directions
            if "en" not in pair
        },
    }
    for name, scores in rows.items():
        details = ", ".join(f"{'-'.join(direction)} {bleu}" for direction, bleu in scores.items())
        print(f"{name}: {format_means(scores)}\n  {details}")


if __name__ == "__main__":
    main()
