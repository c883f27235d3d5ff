"""The commands that read a dictionary."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fewglot.cli.arguments import (
    EncodingOption,
    InputFileArgument,
    ModelDirectoryArgument,
    PairsOption,
    SourceOption,
    TargetOption,
    parse_encodings,
    parse_language_files,
)
from fewglot.dictionary import DEFAULT_GLOSS_WIDTH
lazy from fewglot.api.models import load_alignment
lazy from fewglot.dictionary.workshop.examples import format_example_rows
lazy from fewglot.dictionary.workshop.glossing import Glosser
lazy from fewglot.formats.glossed_text import format_columns
lazy from fewglot.formats.selection import read_units


def lookup(
    model_directory: ModelDirectoryArgument,
    /,
    *words: Annotated[str, Parameter(help="The words to look up. Default: the whole dictionary.")],
    source: SourceOption,
    target: TargetOption,
    top: Annotated[int, Parameter(help="The number of translations per word.")] = 5,
    counts: bool = False,
    examples: int | None = None,
    pairs: PairsOption = (),
    encoding: EncodingOption = (),
) -> None:
    """Print dictionary entries as source, target and confidence, tab-separated and best first.

    Parameters
    ----------
    counts
        Add how often the two words are linked in the training pairs, and their stems.
    examples
        Print a row for each of up to this many sentences of --pairs that support an entry, with
        the reference and both sentences as further columns. Default, with --pairs: 1.
    """
    model = load_alignment(model_directory)
    if not (pairs or examples):
        stream = model.stream(words or None, source, target, top=top)
        sys.stdout.writelines(entry.format_row(counts) for entry in stream)
        return
    entries = model.lookup(words or None, source, target, top=top)
    example_lists = model.find_examples(
        entries,
        source,
        target,
        [parse_language_files(files) for files in pairs],
        examples=1 if examples is None else examples,
        encoding=parse_encodings(encoding),
    )
    rows = (entry.format_row(counts) for entry in entries)
    sys.stdout.writelines(map(format_example_rows, rows, example_lists, strict=True))


def align_words(
    model_directory: ModelDirectoryArgument,
    /,
    *files: Annotated[str, Parameter(name="LANG=FILE", help="A text and its translation.")],
    tokenized: bool = False,
    show_tokens: bool = False,
    encoding: EncodingOption = (),
) -> None:
    """Print a line of i-j word links for each sentence pair: the first file's index first, from 0.

    Parameters
    ----------
    tokenized
        The tokens are what lies between spaces. Default: the model's tokens, with punctuation.
    show_tokens
        Print the reference and the tokens of both sentences before the links, tab-separated.
    """
    linked_pairs = load_alignment(model_directory).align_words(
        parse_language_files(files), tokenized=tokenized, encoding=parse_encodings(encoding)
    )
    sys.stdout.writelines(pair.format_row(show_tokens) for pair in linked_pairs)


def gloss(
    model_directory: ModelDirectoryArgument,
    file: InputFileArgument = None,
    /,
    *,
    source: SourceOption,
    target: TargetOption,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    width: int | None = None,
    overwrite: Annotated[bool, Parameter(help="Replace the output file.")] = False,
    encoding: EncodingOption = (),
) -> None:
    """Print interlinear text: each word above its gloss. ? marks a guess, ??? an unknown word.

    Parameters
    ----------
    output
        The file to write instead: .txt for columns, .tsv for a table, or .flextext for FLEx.
    width
        The width at which columns wrap. Default: that of the terminal, or 100.
    """
    model, encodings = load_alignment(model_directory), parse_encodings(encoding)
    is_terminal = output is None and sys.stdout.isatty()
    width = width or (shutil.get_terminal_size().columns if is_terminal else DEFAULT_GLOSS_WIDTH)
    if output:
        path = model.gloss_file(
            file, output, source, target, width=width, overwrite=overwrite, encoding=encodings
        )
        print(path)
        return
    glosser, units = Glosser(model, source, target), read_units(file, encodings, source)
    is_interactive = file is None and sys.stdin.isatty()  # then each line is its own batch
    for batch in ([unit] for unit in units) if is_interactive else [units]:
        sys.stdout.writelines(format_columns(glosser.gloss_units(batch), width))
