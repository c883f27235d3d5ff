"""The `convert` function: text, pairs or a word list from one file format into another."""

from fewglot.config import FilePath
from fewglot.formats.conversion import ConversionInputs, ConversionResult, convert_files
from fewglot.formats.decoding import Encodings


def convert(
    files: ConversionInputs,
    output: FilePath,
    *,
    overwrite: bool = False,
    encoding: Encodings = "utf-8",
) -> ConversionResult:
    """Write the text of `files` to `output`, whose extension selects the format.

    `files` maps languages to files, or is one `[LANG=]FILE[#NAME]`, or a list of those. Different
    languages are paired, and files of one language are concatenated. A file without a language
    gives all of its languages. `output` ends in .txt, .tsv, .xlsx, .tmx or .lift.

    The result has the `output` path, its `languages` and its `unit_count`.
    """
    return convert_files(files, output, encoding=encoding, overwrite=overwrite)
