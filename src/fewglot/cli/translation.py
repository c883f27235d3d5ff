"""The `translate` command."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from fewglot.cli.arguments import (
    BeamOption,
    DeviceOption,
    EncodingOption,
    EngineOption,
    InputFileArgument,
    ModelDirectoryArgument,
    ShortlistOption,
    SourceOption,
    TargetOption,
    parse_encodings,
)
from fewglot.translate import DEFAULT_BEAM_SIZE
lazy from fewglot.api.models import load_translator
lazy from fewglot.formats.rewriting.passages import LineTranslation
lazy from fewglot.formats.selection import read_input_lines
lazy from fewglot.translate.drafts.reporting import describe_line_by_number


def translate(
    model_directory: ModelDirectoryArgument,
    file: InputFileArgument = None,
    /,
    *,
    source: SourceOption,
    target: TargetOption,
    output: Annotated[str | None, Parameter(name=["--output", "-o"])] = None,
    terms: str | None = None,
    confidence: bool = False,
    beam: BeamOption = DEFAULT_BEAM_SIZE,
    shortlist: ShortlistOption = False,
    engine: EngineOption = "auto",
    device: DeviceOption = "auto",
    encoding: EncodingOption = (),
) -> None:
    """Translate text: one output line for each input line, verse or other unit, or a whole file.

    Parameters
    ----------
    output
        Write the translation in the input's format: a USFM book, a Paratext project, TMX or a
        table. FILE#SOURCE,TARGET names two columns. If the output exists, only its empty verses or
        cells are drafted. A .txt file gets plain lines.
    terms
        A word list of key terms, whose translations the output uses.
    confidence
        Add the estimated quality, from 0 to 1, and flags: as two more columns, as TMX properties,
        or for scripture in OUTPUT.confidence.tsv.
    """
    model = load_translator(model_directory, device=device, engine=engine)
    encodings = parse_encodings(encoding)
    term_list = (
        None if terms is None else model.read_terms(terms, source, target, encoding=encodings)
    )
    options: dict[str, Any] = {"beam": beam, "shortlist": shortlist, "terms": term_list}
    if output is not None and output != "-":
        result = model.translate_file(
            file, source, target, output, confidence=confidence, encoding=encodings, **options
        )
        summary = f"{result.output}: {result.drafted_count:,} drafted, {result.kept_count:,} kept"
        print(summary + (f"; see {result.confidence_file}" if result.confidence_file else ""))
        return
    lines = read_input_lines(file, encodings, source)
    is_interactive = file is None and sys.stdin.isatty()  # then each line is its own batch
    for offset, batch in enumerate(([line] for line in lines) if is_interactive else [lines]):
        if confidence:
            drafts = model.stream_drafts(batch, source, target, **options)
            rows: Iterator[str] = (
                LineTranslation(d.text, d.confidence, d.flags).format_row() for d in drafts
            )
        else:
            rows = model.stream(
                batch, source, target, describe_line=partial(_describe_line, offset), **options
            )
        sys.stdout.writelines(f"{row}\n" for row in rows)


def _describe_line(offset: int, index: int) -> str:
    return describe_line_by_number(offset + index)
