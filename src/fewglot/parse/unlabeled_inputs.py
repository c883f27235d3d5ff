"""Opening the `unlabeled` text of one language: files, or an iterable of strings."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import cast

from fewglot.config import FilePath
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import TextInput, get_input_name, is_path, iterate_data_lines
from fewglot.formats.selection import FileSpec
from fewglot.parse.reading import ParserInput

type UnlabeledSource = TextInput | Sequence[FilePath]

_FILE_EXTENSION = re.compile(r"[^\s.]\.[a-z][a-z0-9]{1,7}(?:#.*)?$")


def open_unlabeled(
    source: UnlabeledSource, language: str, encoding: Encodings, character_count: int
) -> tuple[list[str], Iterator[ParserInput]]:
    """Return the first `character_count` characters of `source` as lines, and all its inputs.

    `source` is read only once, so it may be a pipe or a generator. A list or tuple names files if
    each item is a path object, exists, or ends in a file extension. Otherwise it is text.
    """
    inputs = _open_inputs(source, language, encoding)
    sample: list[str] = []
    sampled_inputs = []
    for opened in inputs:
        sampled_inputs.append(opened)
        texts = opened.peek_texts(character_count)
        sample += texts
        if (character_count := character_count - sum(map(len, texts)) - len(texts)) <= 0:
            break
    return sample, chain(sampled_inputs, inputs)


def _open_inputs(
    source: UnlabeledSource, language: str, encoding: Encodings
) -> Iterator[ParserInput]:
    if is_path(source):
        yield ParserInput.from_file(source, encoding, language, trees=False)
    elif isinstance(source, Sequence) and all(map(_is_file_name, source)):
        for file in source:
            yield ParserInput.from_file(file, encoding, language, trees=False)
    else:
        name = get_input_name(cast("TextInput", source), language)
        yield ParserInput.from_lines(iterate_data_lines(source, name), name, trees=False)


def _is_file_name(item: object) -> bool:
    """A misspelled file name must be an error, and not a line of text."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    exists = bool(item) and os.path.exists(FileSpec.parse(item).path or "")  # noqa: PTH110
    return exists or _FILE_EXTENSION.search(item) is not None
