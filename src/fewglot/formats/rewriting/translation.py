"""Translates a file into another of the same format."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fewglot.config import FilePath
from fewglot.errors import UserError, format_option
from fewglot.formats.columns import ColumnRequest
from fewglot.formats.decoding import Encodings
from fewglot.formats.recognition import Format
from fewglot.formats.registry import select_format
from fewglot.formats.rewriting.jobs import (
    SCRIPTURE_FORMATS,
    check_extension,
    check_new_file,
    plan_jobs,
)
from fewglot.formats.rewriting.passages import (
    LineTranslation,
    Passage,
    PassageTranslation,
    Request,
    escape_formula,
)
from fewglot.formats.rewriting.redistribution import TranslateLines, translate_passages
from fewglot.formats.rewriting.text_files import TextFile
from fewglot.formats.selection import FileSpec, open_sides
from fewglot.formats.sources import Source, get_extension
from fewglot.formats.text import COMPRESSION_OPENERS
from fewglot.storage.directory import write_atomically
from fewglot.storage.exports import check_output_file
from fewglot.text.tokenization import normalize_unit_text

_REPORT_SUFFIX = ".confidence.tsv"
_REPORT_HEADER = ("reference", "confidence", "flags", "translation", "source")


class FileTranslation(NamedTuple):
    """What `translate_file` wrote."""

    output: Path
    drafted_count: int
    """The number of lines, verses, headings, notes, segments or cells that were translated."""
    kept_count: int
    """The number of verses, segments or cells that had a translation already."""
    confidence_file: Path | None = None
    """For scripture, the table of each passage's confidence."""


def translate_document(
    file: FilePath | None,
    output: FilePath,
    languages: tuple[str, str],
    translate_lines: TranslateLines,
    *,
    has_confidence: bool = False,
    use_tags: bool = True,
    encoding: Encodings = "utf-8",
) -> FileTranslation:
    """Write the translation of `file`, or of standard input for None, to `output`.

    `languages` are the source and the target. `has_confidence` says that `translate_lines` gives
    estimates, and `use_tags` that it carries tags through. Every refusal precedes its call.
    """
    output_path, (path, column_name) = Path(output), FileSpec.parse(file)
    source_name, _, target_name = (column_name or "").partition(",")
    names = source_name.strip() or None, target_name.strip() or None
    source_column, target_column = map(ColumnRequest, languages, names, strict=True)
    request = Request(source_column, target_column, has_confidence)
    hints = tuple(name or language for name, language in zip(names, languages, strict=True))
    source = Source(path or Path(), str(path), encoding, hints)
    is_regular = path is not None and (path.is_file() or path.is_dir())
    file_format = select_format(source, bool(column_name)) if is_regular else Format.PLAIN_TEXT
    is_directory = output_path.is_dir() or os.fspath(output).endswith(("/", os.sep))
    if is_directory and file_format not in SCRIPTURE_FORMATS:
        raise UserError(
            f"{output} is a directory, which only books can be written to. "
            f"Give a file name with {format_option('output')}.",
            code="output_not_a_file",
            parameter="output",
        )
    is_conversion = get_extension(output_path) == ".txt" != get_extension(source.path)
    if file_format == Format.PLAIN_TEXT or is_conversion:
        if not is_conversion and get_extension(output_path) != ".tsv":
            check_extension(path, file_format, output_path)
        selection = f"{path}#{names[0]}" if names[0] else path
        return _translate_to_lines(selection, output_path, request, translate_lines, encoding)
    jobs = plan_jobs(source, file_format, output_path, request, is_directory=is_directory)
    passages = [passage for job in jobs for passage in job.rewrite.passages]
    jobs_to_write = [job for job in jobs if job.rewrite.passages or not _get_size(job.output)]
    paths = [job.output for job in jobs_to_write]
    report_path = report = None
    if has_confidence and file_format in SCRIPTURE_FORMATS and passages:
        named_path = output_path if output_path.name not in ("", "..") else output_path.resolve()
        paths.append(report_path := named_path.with_name(named_path.name + _REPORT_SUFFIX))
        report = _read_report(report_path)
    versions = {path: _get_version(path) for path in paths}
    known = {text: target for job in jobs for text, target in job.known_translations.items()}
    translations = translate_passages(passages, translate_lines, known, use_tags=use_tags)
    remaining = iter(translations)
    contents = {
        job.output: job.rewrite.render_file(list(islice(remaining, len(job.rewrite.passages))))
        for job in jobs_to_write
    }
    if report_path and report:
        contents[report_path] = _extend_report(report, passages, translations)
    _write_files(contents, versions)
    kept_count = sum(job.rewrite.kept_count for job in jobs)
    return FileTranslation(output_path, len(passages), kept_count, report_path)


def _translate_to_lines(
    file: FilePath | None,
    output: Path,
    request: Request,
    translate_lines: TranslateLines,
    encoding: Encodings,
) -> FileTranslation:
    check_new_file(output)
    versions = {output: _get_version(output)}
    [side] = open_sides([(request.source.language, file)], encoding)
    units = list(side.iterate_texts())
    ids = [f"line {unit_id}" if unit_id.isdigit() else unit_id for unit_id, _ in units]
    rows: Iterable[str] = map(
        LineTranslation.format_row, translate_lines([text for _, text in units], ids)
    )
    if get_extension(output) == ".tsv":
        rows = map(escape_formula, rows)
    _write_files({output: "".join(f"{row}\n" for row in rows).encode()}, versions)
    return FileTranslation(output, sum(bool(text) for _, text in units), 0)


def _read_report(path: Path) -> TextFile:
    """Return the report of earlier runs, which a team may have annotated, or a new one."""
    header = "\t".join(_REPORT_HEADER)
    check_output_file(path, overwrite=True, inputs=())
    if not _get_size(path):
        return TextFile(str(path), header + "\n", "utf-8", has_bom=False)
    report = TextFile.from_source(Source(path, str(path)))
    if not report.text.replace('"', "").startswith(header):
        raise UserError(
            "the file exists and is not a table of confidence. Move it, or choose another name "
            f"with {format_option('output')}.",
            code="output_exists",
            parameter="output",
            path=path,
        )
    return report


def _extend_report(
    report: TextFile, passages: Sequence[Passage], translations: Sequence[PassageTranslation]
) -> bytes:
    def iterate_rows() -> Iterator[str]:
        yield report.text.rstrip("\r\n")
        for passage, (_, line) in zip(passages, translations, strict=True):
            if line.confidence is not None:
                source = normalize_unit_text("".join(passage.runs))
                cells = passage.id, *line.format_confidence(), line.text, source
                yield "\t".join(map(_format_report_cell, cells))

    return report.encode("".join(row + report.line_end for row in iterate_rows()))


def _format_report_cell(text: str) -> str:
    """A verse often opens a quotation without closing it, which would join rows in Excel."""
    text = escape_formula(text)
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def _get_size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _get_version(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _write_files(contents: Mapping[Path, bytes], versions: Mapping[Path, bytes | None]) -> None:
    """Replace no file until all are written, nor if one differs from its entry in `versions`."""
    try:
        with ExitStack() as replacements:
            for path, content in contents.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                partial_path = replacements.enter_context(write_atomically(path.resolve()))
                with COMPRESSION_OPENERS.get(path.suffix.lower(), open)(partial_path, "wb") as file:
                    file.write(content)
                if path.exists():
                    shutil.copymode(path, partial_path)
            for path in contents:
                if _get_version(path) != versions[path]:
                    raise UserError(
                        "the file was saved by another program during the translation, so it is "
                        "left as it is. Close it there, and translate again.",
                        code="output_changed",
                        path=path,
                    )
    except OSError as error:
        raise UserError(
            f"cannot be written ({error.strerror}).", code="unwritable_file", path=path
        ) from error
