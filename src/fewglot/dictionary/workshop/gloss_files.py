"""Glossing a file, into a file whose extension selects the layout."""

from pathlib import Path

from fewglot.config import FilePath
from fewglot.dictionary.workshop.glossing import Glosser
from fewglot.errors import UserError
from fewglot.formats.decoding import Encodings
from fewglot.formats.flextext import format_flextext
from fewglot.formats.glossed_text import format_columns, format_table
from fewglot.formats.selection import FileSpec, read_units
from fewglot.formats.sources import get_extension, strip_compression
from fewglot.formats.text import write_lines
from fewglot.storage.exports import check_output_file


def write_glosses(
    glosser: Glosser,
    file: FilePath | None,
    output: FilePath,
    width: int,
    overwrite: bool,
    encoding: Encodings,
) -> Path:
    """Write the glossed `file` to `output`, and return its path. See `Alignment.gloss_file`."""
    path, input_path = Path(output), FileSpec.parse(file).path
    if (extension := get_extension(path)) not in (".txt", ".tsv", ".flextext", ""):
        raise UserError(
            "the extension of the output selects its format. "
            "Use .txt for aligned columns, .tsv for a table, or .flextext for FLEx and ELAN.",
            code="unknown_output_format",
            path=path,
        )
    check_output_file(path, overwrite, [input_path] if input_path else [])
    lines = glosser.gloss_units(read_units(file, encoding, glosser.direction[0]))
    if extension == ".flextext":
        title = strip_compression(input_path or path).stem
        write_lines(path, format_flextext(lines, *glosser.direction, title))
    else:
        write_lines(
            path, format_table(lines) if extension == ".tsv" else format_columns(lines, width)
        )
    return path
