"""The table of formats, and the function that opens a file of any of them."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fewglot.data.documents import Document, LexicalEntry, PlainText, Unit
from fewglot.errors import UserError
from fewglot.formats import delimited, elan, flextext, lift, paratext, tmx, toolbox, usfm, xlsx
from fewglot.formats.decoding import Encodings
from fewglot.formats.recognition import Format, may_start_markup, read_head, recognise_format
from fewglot.formats.sources import Source, get_extension
from fewglot.formats.text import read_raw_lines, write_lines


class Codec(NamedTuple):
    """How a format is read and written. A writer takes the path, the languages and the content."""

    read: Callable[[Source], Document | PlainText]
    output_extension: str | None = None
    write_units: Callable[[Path, Sequence[str], Iterable[Unit]], None] | None = None
    write_entries: Callable[[Path, Sequence[str], Iterable[LexicalEntry]], None] | None = None


def _read_plain_text(source: Source) -> PlainText:
    return PlainText(source.name, source.read_lines())


def _write_plain_text(path: Path, languages: Sequence[str], units: Iterable[Unit]) -> None:
    [language] = languages
    write_lines(path, (unit.texts.get(language, "") + "\n" for unit in units))


CODECS = {
    Format.PLAIN_TEXT: Codec(_read_plain_text, ".txt", _write_plain_text),
    Format.DELIMITED: Codec(delimited.read_delimited, ".tsv", delimited.write_tsv),
    Format.XLSX: Codec(xlsx.read_xlsx, ".xlsx", xlsx.write_xlsx),
    Format.TMX: Codec(tmx.read_tmx, ".tmx", tmx.write_tmx),
    Format.LIFT: Codec(lift.read_lift, ".lift", write_entries=lift.write_lift),
    Format.CONLLU: Codec(_read_plain_text),  # the parser reads the lines
    Format.USFM: Codec(usfm.read_usfm),
    Format.PARATEXT: Codec(paratext.read_project),
    Format.FLEXTEXT: Codec(flextext.read_flextext),
    Format.ELAN: Codec(elan.read_elan),
    Format.TOOLBOX: Codec(toolbox.read_toolbox),
}


def get_output_format(path: Path) -> Format:
    """Return the format that the extension of `path` names, ignoring any compression."""
    formats = {codec.output_extension: name for name, codec in CODECS.items()}
    if (extension := get_extension(path)) not in formats:
        raise UserError(
            f"the extension of the output selects its format. "
            f"Use one of {', '.join(filter(None, formats))}.",
            code="unknown_output_format",
            path=path,
        )
    return formats[extension]


def read_file(
    path: Path | None,
    encoding: Encodings = "utf-8",
    column_names: Sequence[str] = (),
    *,
    expect_table: bool = False,
    accept_conllu: bool = False,
) -> tuple[Format, Document | PlainText]:
    """Recognise and read `path`, or standard input for None.

    `column_names` are the columns that will be selected. With `expect_table`, a file without
    markup is read as a delimited table. Plain text is not consumed, so it may come from a pipe.
    """
    name = "standard input" if path is None else str(path)
    if path is not None and (path.is_file() or path.is_dir()):
        source = Source(path, name, encoding, tuple(column_names))
        file_format, content = _read_source(source, expect_table)
        if file_format == Format.CONLLU and (expect_table or not accept_conllu):
            raise UserError(
                "this is CoNLL-U, which only the parser reads. Give text here.",
                code="unexpected_conllu",
                path=name,
            )
        return file_format, content
    extension = "" if path is None else get_extension(path)
    lines = read_raw_lines(path, encoding)
    first_lines = []
    for line in lines:  # a pipe may be interactive, so nothing is read past the first text
        first_lines.append(line)
        if line.strip():
            break
    lines = chain(first_lines, lines)
    is_table = expect_table or extension in (".tsv", ".csv")
    if not is_table and not may_start_markup("".join(first_lines)):
        return Format.PLAIN_TEXT, PlainText(name, lines)
    with tempfile.TemporaryDirectory() as directory:
        source = Source(Path(directory, f"pipe{extension}"), name, "utf-8", tuple(column_names))
        write_lines(source.path, _remove_declared_encoding(lines))
        file_format, content = _read_source(source, expect_table)
        if isinstance(content, PlainText):
            content = content._replace(lines=iter(list(content.lines)))
        return file_format, content


def select_format(source: Source, expect_table: bool) -> Format:
    """Return the format in which `source` is read. `expect_table` is that of `read_file`."""
    file_format = recognise_format(source)
    if file_format == Format.PLAIN_TEXT and (expect_table or _has_tabbed_header(source)):
        return Format.DELIMITED
    return file_format


def _read_source(source: Source, expect_table: bool) -> tuple[Format, Document | PlainText]:
    file_format = select_format(source, expect_table)
    return file_format, CODECS[file_format].read(source)


def _has_tabbed_header(source: Source) -> bool:
    """Return whether the first line is tab-separated and names a requested column."""
    if not source.column_names or "\t" not in read_head(source).text.partition("\n")[0].strip():
        return False
    header = next(filter(str.strip, source.read_lines()), "")
    labels = {label.strip().strip('"').casefold() for label in header.split("\t")}
    return any(name.casefold() in labels for name in source.column_names)


def _remove_declared_encoding(lines: Iterator[str]) -> Iterator[str]:
    """The spooled copy is UTF-8, whatever the XML declaration of the original said."""
    yield re.sub(r"""^(<\?xml[^>]*?)\s+encoding=["'][^"']*["']""", r"\1", next(lines, ""))
    yield from lines
