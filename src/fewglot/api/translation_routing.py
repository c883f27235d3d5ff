"""The choice between the two jobs that train a translator."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate
from pathlib import Path

from fewglot.api.output_directory import STAGING_DIRECTORY
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.formats.file_arguments import split_column_name
from fewglot.formats.iterables import TextInput, is_path
from fewglot.formats.parallel import ParallelFiles, list_file_pairs, open_parallel_lines
from fewglot.formats.selection import open_inputs
from fewglot.storage.directory import CHECKPOINT_FILE, CONFIG_FILE, ModelDirectory
from fewglot.translate.settings import TranslatorSettings

_MIN_PAIR_COUNT, _MAX_RAW_TEXT_RATIO = 1_000, 4
"""With these many pairs, back-translation needs more raw text than this multiple of them."""


def read_saved_subwords(output: Path) -> int | None:
    """Return the `vocabulary.subwords` of the run in `output` that can be resumed, if any."""
    staging = ModelDirectory(output / STAGING_DIRECTORY)
    for directory in (staging, ModelDirectory.locate_model(output)):
        if directory.has_file(CHECKPOINT_FILE) and directory.read_metadata().kind == "translator":
            return directory.read_json(CONFIG_FILE, TranslatorSettings).vocabulary.subwords
    return None


def is_supervised(
    requested: TranslatorSettings,
    texts: Mapping[str, TextInput],
    pairs: ParallelFiles,
    has_alignment: bool,
    encoding: Encodings,
) -> bool:
    """Return whether to train on subwords from `pairs`, not on whole words by back-translation."""
    pair_languages = {language for files in list_file_pairs(pairs) for language in files}
    needs_words = (
        not (pair_languages and pair_languages.issuperset(texts))
        or has_alignment
        or requested.alignment != "auto"
        or requested.network.frozen_vectors
    )
    has_subwords_setting = "subwords" in requested.vocabulary.model_fields_set
    needs_words |= has_subwords_setting and not requested.vocabulary.subwords
    if needs_words and requested.vocabulary.subwords:
        raise UserError(
            f"vocabulary.subwords needs {format_option('pairs')} in every language, and no "
            "alignment or frozen vectors. Omit either it or them.",
            code="conflicting_options",
            parameter="settings",
        )
    if needs_words or requested.vocabulary.subwords or requested.phrases != "never" or not texts:
        return not needs_words
    return _has_little_raw_text(texts, pairs, encoding)


def _has_little_raw_text(
    texts: Mapping[str, TextInput], pairs: ParallelFiles, encoding: Encodings
) -> bool:
    """Return whether `pairs` are many, and `texts` add little to their target languages."""
    file_pairs = list_file_pairs(pairs)
    inputs = [*texts.values(), *(file for files in file_pairs for file in files.values())]
    if not all(map(_is_rereadable, inputs)) or any(len(files) != 2 for files in file_pairs):
        return False
    pair_count, allowances = 0, Counter[str]()
    for files in file_pairs:
        _, target = files
        for _, line in open_parallel_lines(files, encoding):
            pair_count += bool(line)
            allowances[target] += _MAX_RAW_TEXT_RATIO * len(line)
    if pair_count < _MIN_PAIR_COUNT:
        return False
    target_texts = {language: texts[language] for language in texts if language in allowances}
    return all(
        total <= allowances[language]
        for language, side in zip(target_texts, open_inputs(target_texts, encoding), strict=True)
        for total in accumulate(map(len, side.iterate_lines()))
    )


def _is_rereadable(text: TextInput) -> bool:
    if not is_path(text):
        return not isinstance(text, Iterator)
    path, _ = split_column_name(text)
    return path.is_file() or path.is_dir()
