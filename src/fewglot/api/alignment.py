"""The `align` function: from raw text, vectors or sentence pairs to a saved alignment."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from fewglot.api.alignment_inputs import AlignmentFiles, FileAlignmentJob
from fewglot.api.lifecycle import RunOptions, execute_run
from fewglot.api.models import load_alignment
from fewglot.api.review import Review, ReviewJob, find_finished_alignment
from fewglot.config import FilePath, flatten_dict, load_settings
from fewglot.dictionary.alignment import Alignment
from fewglot.dictionary.seed_words import check_languages
from fewglot.dictionary.settings import (
    AlignmentMethod,
    AlignSettings,
)
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import TextInput
from fewglot.formats.parallel import ParallelFiles, list_file_pairs
from fewglot.formats.word_lists import WordList
from fewglot.training.budget import Budget


def align(
    texts: Mapping[str, TextInput],
    output: FilePath,
    *,
    pairs: ParallelFiles = (),
    review: Review | None = None,
    method: AlignmentMethod | None = None,
    seed_words: Mapping[str, WordList] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    recipe: FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    resume: bool = False,
    overwrite: bool = False,
    encoding: Encodings = "utf-8",
) -> Alignment:
    """Learn a dictionary and aligned vectors, save them in `output`, and return the model.

    `texts` maps each language to raw text or vectors, as a path or an iterable of lines. Each
    item of `pairs` maps two languages to parallel text. Either may be empty. The first language is
    the anchor.
    `seed_words` maps other languages to a word list between the anchor and them: a file, a mapping
    from words to translations, or an iterable of pairs.
    `review` is a review sheet or a list of `Decision`s. With no `texts` and `pairs`, or with those
    of the alignment in `output`, it updates that model. Decisions accumulate in `output`.
    """
    options = RunOptions(
        output=output,
        budget=Budget(minutes, steps),
        seed=seed,
        device=device,
        resume=resume,
        overwrite=overwrite,
        encoding=encoding,
    )
    overrides = {**(settings or {}), **({"method": method} if method else {})}
    requested = load_settings(AlignSettings, "alignment", recipe, overrides)
    pairs = list_file_pairs(pairs) if pairs else []
    updates_model = review is not None and not resume and bool(find_finished_alignment(output))
    if review is not None and not texts and not pairs:
        _check_review_alone(output, bool(seed_words or overrides or recipe))
        execute_run(ReviewJob(review), replace(options, overwrite=True, resume=False))
        return load_alignment(output, warn=False)
    if pairs and not texts and requested.method != "auto":
        raise UserError(
            f"{format_option('method', requested.method)} is for raw text or vectors, and there "
            f"are only {format_option('pairs')}. Omit the method, or add raw text.",
            code="conflicting_options",
            parameter="method",
        )
    languages = list(dict.fromkeys(chain(texts, *pairs)))
    needs_lists = requested.method == "procrustes" and not pairs and review is None
    word_lists = check_languages(seed_words or {}, languages, required=needs_lists)
    files = AlignmentFiles(texts, pairs, word_lists, review)
    needs_same_inputs = updates_model and not overwrite
    job = FileAlignmentJob(requested, files, flatten_dict(settings or {}), needs_same_inputs)
    execute_run(job, replace(options, overwrite=overwrite or updates_model))
    return load_alignment(output, warn=False)


def _check_review_alone(output: FilePath, has_training_options: bool) -> None:
    remedy = f"give the text or {format_option('pairs')} that the alignment is learned from."
    if not find_finished_alignment(output):
        raise UserError(
            f"{output} holds no alignment to apply the review to. Name the reviewed one with "
            f"{format_option('output')}, or {remedy}",
            code="not_a_model",
            parameter="output",
        )
    if has_training_options:
        raise UserError(
            f"{format_option('review')} alone trains nothing, so it takes no seed words, method "
            f"or settings. Omit them, or {remedy}",
            code="conflicting_options",
            parameter="review",
        )
