"""The English-German parallel corpora of the supervised benchmarks, and evaluation on them."""

import json
from pathlib import Path

from common import get_data_file, run_fewglot

CORPORA = {
    "multi30k": {
        "pairs": ["multi30k/train"],
        "dev": ["multi30k/val"],
        "test": ["multi30k/test2016"],
    },
    "general": {
        "pairs": ["parallel/news.en-de", "parallel/tatoeba.en-de"],
        "dev": ["wmt/newstest2013"],
        "test": ["wmt/newstest2014.en-de", "wmt/newstest2015.en-de"],
    },
}


def build_file_arguments(name: str, languages: tuple[str, str] = ("en", "de")) -> list[str]:
    """Return a `LANG=FILE` argument for each of `languages` in the parallel text `name`."""
    return [f"{language}={get_data_file(f'{name}.{language}.xz')}" for language in languages]


def build_data_options(corpus: str, roles: tuple[str, ...] = ("pairs", "dev")) -> list[str]:
    """Return the `--pairs` and `--dev` arguments of `corpus`, for those of `roles`."""
    return [
        argument
        for role in roles
        for name in CORPORA[corpus][role]
        for argument in (f"--{role}", *build_file_arguments(name))
    ]


def evaluate_translator(
    model: Path, name: str, languages: tuple[str, str] = ("en", "de"), threads: int | None = None
) -> dict:
    """Return the scores of `fewglot evaluate` for `model` on the parallel text `name`."""
    run = run_fewglot(
        "evaluate",
        model,
        *build_file_arguments(name, languages),
        "--moses",
        "--json",
        threads=threads,
    )
    return json.loads(run.output)
