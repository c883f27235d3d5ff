"""The commands that inspect or convert input files."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fewglot
from fewglot.cli.arguments import (
    EncodingOption,
    InputArguments,
    JsonOption,
    parse_encodings,
    parse_language_files,
    parse_settings,
)
from fewglot.errors import UserError


def check(
    *files: InputArguments,
    overrides: Annotated[tuple[str, ...], Parameter(name="--set")] = (),
    as_json: JsonOption = False,
    encoding: EncodingOption = (),
) -> None:
    """Show the files' content, statistics and orthography, and the quality to expect of them.

    Parameters
    ----------
    overrides
        orthography.LANG.KEY=VALUE, a correction of the learned orthography. May be repeated.
    """
    survey = fewglot.check(
        parse_language_files(files),
        settings=parse_settings(overrides),
        encoding=parse_encodings(encoding),
    )
    print(survey.model_dump_json() if as_json else survey)
    if survey.problems:
        raise UserError(" ".join(survey.problems), code="invalid_input")


def convert(
    *files: Annotated[str, Parameter(name="[LANG=]FILE")],
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    overwrite: bool = False,
    encoding: EncodingOption = (),
) -> None:
    """Convert text, pairs or a word list into another file format.

    Parameters
    ----------
    files
        A file or Paratext project. FILE#NAME selects a tier, marker or column. Different languages
        are paired. A file without LANG gives all of its languages.
    output
        The file to write: .txt, .tsv, .xlsx or .tmx, or .lift for a word list.
    overwrite
        Replace the output file.
    """
    result = fewglot.convert(files, output, overwrite=overwrite, encoding=parse_encodings(encoding))
    noun = "unit" if result.unit_count == 1 else "units"
    print(f"{result.output}: {result.unit_count:,} {noun} in {', '.join(result.languages)}")
