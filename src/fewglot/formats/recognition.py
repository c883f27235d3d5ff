"""Recognises a file's format from its first bytes and its extension."""

import re
from enum import StrEnum
from typing import NamedTuple

from fewglot.errors import UserError
from fewglot.formats.sources import Source, get_extension

HEAD_SIZE = 65_536


class Format(StrEnum):
    """The value is the format's name in messages."""

    PLAIN_TEXT = "plain text"
    CONLLU = "CoNLL-U"
    USFM = "USFM"
    PARATEXT = "Paratext project"
    TMX = "TMX"
    FLEXTEXT = "FLExText"
    ELAN = "ELAN"
    TOOLBOX = "Toolbox"
    LIFT = "LIFT"
    XLSX = "Excel workbook"
    DELIMITED = "delimited table"


class Head(NamedTuple):
    """The beginning of a file."""

    data: bytes

    @property
    def text(self) -> str:
        """A view in which ASCII markup is legible, in UTF-8, UTF-16 or an 8-bit encoding."""
        content = self.data.replace(b"\0", b"").decode("latin-1")
        return re.sub(r"\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)*\s*", "", content)


_EXTENSION_FORMATS = {
    ".usfm": Format.USFM,
    ".sfm": Format.TOOLBOX,
    ".tmx": Format.TMX,
    ".flextext": Format.FLEXTEXT,
    ".eaf": Format.ELAN,
    ".lift": Format.LIFT,
    ".xlsx": Format.XLSX,
    ".xlsm": Format.XLSX,
    ".tsv": Format.DELIMITED,
    ".csv": Format.DELIMITED,
}
_XML_FORMATS = {"tmx": Format.TMX, "lift": Format.LIFT, "ANNOTATION_DOCUMENT": Format.ELAN}

_SAVE_AS_TEXT = "Save its text as a UTF-8 .txt file, with one sentence or paragraph on a line."
_SAVE_AS_XLSX = "Save it as .xlsx or .csv, without a password."
_BINARY_KINDS = {
    rb"PK\x03\x04.*?word/": ("a Word document (.docx)", _SAVE_AS_TEXT),
    rb"PK\x03\x04.*?ppt/": ("a PowerPoint presentation (.pptx)", _SAVE_AS_TEXT),
    rb"PK\x03\x04.*?opendocument\.spreadsheet": ("an OpenDocument spreadsheet", _SAVE_AS_XLSX),
    rb"PK\x03\x04.*?opendocument\.": ("an OpenDocument file", _SAVE_AS_TEXT),
    rb"PK\x03\x04.*?epub\+zip": ("an EPUB book", _SAVE_AS_TEXT),
    rb"PK(?:\x03\x04|\x05\x06)": ("a ZIP archive", "Unpack it, and name a file in it."),
    rb"\xd0\xcf\x11\xe0": (
        "an old or encrypted Word or Excel file (.doc, .xls)",
        "Save it as .txt or .xlsx, without a password.",
    ),
    rb"%PDF-\d": ("a PDF document", _SAVE_AS_TEXT),
    rb"\x1f\x8b\x08": ("a gzip file", "Give it the extension .gz."),
    rb"BZh\d1AY&SY": ("a bzip2 file", "Give it the extension .bz2."),
    rb"\xfd7zXZ\0": ("an xz file", "Give it the extension .xz."),
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ][0 ][0\0]": (
        "an archive (Zstandard, 7z, RAR or tar)",
        "Unpack it, and name a file in it.",
    ),
    rb"SQLite format 3\0": ("an SQLite database", "Export a table as .csv."),
    rb"PAR1\x15": ("a Parquet file", "Export it as .csv."),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a.*?\0|II\*\0|MM\0\*": ("an image", _SAVE_AS_TEXT),
    rb"RIFF.{4}(?:WAVE|AVI )|ID3[\2-\4]\0|OggS\0|fLaC[\0\x80]|\0\0\0.ftyp": (
        "an audio or video file",
        "Give its transcription, such as an ELAN file.",
    ),
}
_TEXT_KINDS = {
    r'File type = "ooTextFile': (
        "a Praat TextGrid",
        "Import it into ELAN, and give the .eaf file.",
    ),
    r"\{\\rtf\d": ("an RTF document", _SAVE_AS_TEXT),
    r'(?:\[\s*)?\{\s*"[^"\n]*"\s*:\s*["\[{\dtfn-]|\[\s*(?:\[\s*)?"[^"\n]*"\s*,\s*"': (
        "JSON",
        "Save its text as .txt, or as .tsv with a column for each language.",
    ),
    r"(?:%[^\n]*\n\s*)*+\\documentclass\b": ("a LaTeX document", _SAVE_AS_TEXT),
    r"WEBVTT\s*\n|\d+\s*\n\d\d:\d\d:\d\d[,.]\d+ --> ": ("a subtitle file", _SAVE_AS_TEXT),
    r'(?:#[^\n]*\n\s*)*+msgid "': ("a gettext catalogue", "Convert it to TMX."),
    r"@(?:UTF8|Begin)\s*\n@": ("a CHAT transcript", "Import it into ELAN, and give the .eaf file."),
}
_XML_KINDS = {
    "html": ("HTML", _SAVE_AS_TEXT),
    "usx": ("USX (XML)", "Give the USFM files or the Paratext project directory."),
    "ScriptureText": ("a Paratext settings file (XML)", "Give the project directory."),
    "languageproject": (
        "a FLEx project (XML)",
        "Export texts as FLExText, or the lexicon as LIFT.",
    ),
    "xliff": ("XLIFF (XML)", "Export it as TMX."),
    "TEI": ("TEI (XML)", _SAVE_AS_TEXT),
}
_EXTENSION_KINDS = {
    ".html": _XML_KINDS["html"],
    ".htm": _XML_KINDS["html"],
    ".json": ("JSON", _SAVE_AS_TEXT),
    ".jsonl": ("JSON", _SAVE_AS_TEXT),
    ".docx": ("a Word document (.docx)", _SAVE_AS_TEXT),
    ".pdf": ("a PDF document", _SAVE_AS_TEXT),
}

_XML_PROLOG = re.compile(
    r"(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>\s*)*+", re.DOTALL | re.I
)
_START_TAG = re.compile(r"<(?:[\w.-]+:)?([A-Za-z_][\w.-]*)(?:\s[^<>]*)?/?>")
_INLINE_TAG = re.compile(r"[abgipqsux]|[a-z]+\d+|br|code|em|font|mark|ph|span|strong|su[bp]|unk")
_MARKER_LINE = re.compile(r"^[ \t]*\\([^\s\\{}()\[\]]+)(?=\s|$)", re.MULTILINE)
_CONLLU_START = re.compile(
    r"(?:#[^\n]*\n\s*)*+1(?:-\d+)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}\n"
)
_VECTOR_ROW = re.compile(r"\A(?:\d+\s\d+\s*\n)?[^\t\n ]+(?:[\t ]-?\d\.\d+(?:[eE][-+]?\d+)?){8}")
_MAY_START_MARKUP = re.compile(r'[<\\{\[]|File type = "|%PDF-|WEBVTT|@UTF8')


def read_head(source: Source) -> Head:
    """Return the first `HEAD_SIZE` decompressed bytes of `source`."""
    with source.open_bytes() as stream:
        return Head(stream.read(HEAD_SIZE))


def may_start_markup(line: str) -> bool:
    """Return whether the first non-empty `line` of a pipe could begin a structured format."""
    line = line.strip()
    if tag := _START_TAG.match(line):
        return not _INLINE_TAG.fullmatch(tag[1])
    if line.startswith(("{", "[")):
        return bool(re.match(r'[\[{]+\s*(?:"|\\rtf|$)', line))
    return bool(_MAY_START_MARKUP.match(line))


def recognise_format(source: Source) -> Format:
    """Return the format of a regular file or directory. Content takes priority over extension.

    Raise `UserError`, naming the kind of file, if it is structured or binary but not supported.
    """
    if source.path.is_dir():
        return Format.PARATEXT
    head, extension = read_head(source), get_extension(source.path)
    text = head.text
    by_extension = _EXTENSION_FORMATS.get(extension)
    is_zip = head.data.startswith(b"PK\x03\x04")
    is_other_document = is_zip and re.search(rb"word/|ppt/|opendocument", head.data)
    if is_zip and not is_other_document and (b"xl/" in head.data or by_extension == Format.XLSX):
        return Format.XLSX
    for pattern, kind in _BINARY_KINDS.items():
        if re.match(pattern, head.data, re.DOTALL):
            raise _make_refusal(source, *kind)
    for text_pattern, kind in _TEXT_KINDS.items():
        if re.match(text_pattern, text):
            raise _make_refusal(source, *kind)
    if recognised := _recognise_xml(source, text, extension) or _recognise_markers(text):
        return recognised
    if _CONLLU_START.match(text):
        return Format.CONLLU
    if extension in _EXTENSION_KINDS:
        raise _make_refusal(source, *_EXTENSION_KINDS[extension])
    if not text or _VECTOR_ROW.search(text):  # word vectors may be called .tsv
        return Format.PLAIN_TEXT
    return by_extension or Format.PLAIN_TEXT


def get_extension_format(extension: str) -> str | None:
    """Return the name of the structured format that `extension` stands for, supported or not."""
    if extension in (".ods", ".xls", ".usx", ".xml", ".xlf", ".xliff", ".odt", ".doc", ".rtf"):
        return extension[1:].upper()
    kind = _EXTENSION_KINDS.get(extension)
    return kind[0] if kind else _EXTENSION_FORMATS.get(extension)


def _make_refusal(source: Source, kind: str, remedy: str) -> UserError:
    return UserError(
        f"this is {kind}, which fewglot does not read. {remedy}",
        code="unsupported_format",
        path=source.name,
    )


def _recognise_xml(source: Source, text: str, extension: str) -> Format | None:
    prolog = _XML_PROLOG.match(text)
    root = _START_TAG.match(text, prolog.end() if prolog else 0)
    name = root[1] if root else ""
    if name in _XML_FORMATS:
        return _XML_FORMATS[name]
    if name == "document" and "<interlinear-text" in text:
        return Format.FLEXTEXT
    if name.lower() in ("html", "head", "body") or re.match(r"<!DOCTYPE\s+html", text, re.I):
        raise _make_refusal(source, *_XML_KINDS["html"])
    is_declared = bool(re.match(r"<\?xml\s|<!DOCTYPE\s", text))
    if is_declared and not root and extension in _EXTENSION_FORMATS:
        return _EXTENSION_FORMATS[extension]  # the prolog is longer than the head
    # A line of text may begin with inline markup or a placeholder, but not with a nested element.
    is_element = (
        root is not None
        and not _INLINE_TAG.fullmatch(name)
        and re.match(r"\s*\n|\s*<", text[root.end() :]) is not None
        and re.search(rf"</{re.escape(name)}>|</[\w:-]+>\s*<", text) is not None
    )
    if is_declared or is_element or (root and extension == ".xml"):
        kind = f"XML of an unknown kind (<{name}>)" if name else "XML of an unknown kind"
        remedy = "The supported XML formats are TMX, FLExText, ELAN and LIFT."
        if name in ("div", "table", "ul", "article", "section"):
            name = "html"
        raise _make_refusal(source, *_XML_KINDS.get(name, (kind, remedy)))
    return None


def _recognise_markers(text: str) -> Format | None:
    """Recognise Standard Format Markers, of which USFM and Toolbox are the two kinds."""
    markers = _MARKER_LINE.findall(text)
    if not markers:
        return None
    distinct = set(markers)
    line_count = sum(1 for line in text.split("\n") if line.strip())
    starts_with_marker = _MARKER_LINE.match(text) is not None
    is_dense = len(markers) >= 4 and len(distinct) > 1 and 2 * len(markers) > line_count
    if (starts_with_marker or is_dense) and distinct.isdisjoint({"lx", "tx"}):
        has_book_code = re.search(r"(?m)^\\id [A-Z0-9]{3}\b", text) is not None
        has_verse = re.search(r"\\v\s+\d", text) is not None
        if has_verse and (has_book_code or distinct & {"c", "v"}):
            return Format.USFM
        if has_book_code and distinct & {"h", "ide", "usfm", "toc1", "mt", "mt1", "c", "ip"}:
            return Format.USFM
    has_record = markers[0] in ("_sh", "lx", "ref", "id", "tx") and len(distinct) > 1
    return Format.TOOLBOX if is_dense or (starts_with_marker and has_record) else None
