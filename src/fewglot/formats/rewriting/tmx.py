"""Fills in the target segments of a TMX file. All other bytes stay as they are."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.parsers import expat

from fewglot.data.documents import Column, Role
from fewglot.errors import UserError
from fewglot.formats.columns import match_name, select_columns
from fewglot.formats.rewriting.passages import (
    Edit,
    Mark,
    Passage,
    PassageTranslation,
    Request,
    Rewrite,
    apply_edits,
)
from fewglot.formats.rewriting.text_files import get_bom_encoding
from fewglot.formats.sources import Source
from fewglot.formats.tmx import FORMATTING_TAGS, read_tmx
from fewglot.formats.xml import escape_xml
from fewglot.text.tokenization import normalize_unit_text

_PROPERTY_TYPES = ("x-fewglot-confidence", "x-fewglot-flags")
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*?\sencoding\s*=\s*["']([^"']+)""")
_TAG = re.compile(rb"""<(?:[^<>"']++|"[^"]*+"|'[^']*+')*+>""")
_CODE_MARKS = {"bpt": Mark.OPENING, "ept": Mark.CLOSING}


@dataclass
class _Element:
    """An element with its byte offsets in the UTF-8 content."""

    name: str
    """With any namespace prefix."""
    attributes: dict[str, str]
    start: int
    content_start: int
    content_end: int = 0
    end: int = 0
    children: list[_Element | str] = field(default_factory=list)

    @property
    def local_name(self) -> str:
        return self.name.rpartition(":")[2]

    @property
    def language(self) -> str:
        return (self.attributes.get("xml:lang") or self.attributes.get("lang") or "und").strip()

    def find_children(self, local_name: str) -> list[_Element]:
        elements = (child for child in self.children if isinstance(child, _Element))
        return [element for element in elements if element.local_name == local_name]


class _Segment(NamedTuple):
    variant: _Element
    runs: list[str]
    marks: list[Mark]
    codes: list[bytes]
    """The XML of each of `marks`."""

    @property
    def text(self) -> str:
        return normalize_unit_text("".join(self.runs))


class _Gap(NamedTuple):
    """A unit that has no target text."""

    source: _Segment
    target: _Element | None
    last_variant: _Element


def rewrite_tmx(source: Source, request: Request) -> Rewrite:
    """Return the draft of each unit of `source` whose target variant is empty or absent."""
    document = read_tmx(source)  # refuses malformed XML and unsafe entities
    [source_column] = select_columns(document, [request.source])
    content, encoding = _read_content(source)
    units = _parse_units(content)
    source_tag = source_column.name.lower()
    tags: dict[str, str] = {}  # unlike `document`, with the languages that have no text
    for variant in (variant for unit in units for variant in unit.find_children("tuv")):
        tags.setdefault(variant.language.lower(), variant.language)
    columns = [Column(tag, Role.LANGUAGE) for key, tag in tags.items() if key != source_tag]
    target_tag = request.select_target(match_name(request.target_name, columns), source)
    gaps, passages, pairs = [], [], []
    for number, unit in enumerate(units, start=1):
        variants = unit.find_children("tuv")
        sources, targets = (
            [_read_segment(v, content) for v in variants if v.language.lower() == tag]
            for tag in (source_tag, target_tag.lower())
        )
        if not (segment := next((segment for segment in sources if segment.text), None)):
            continue
        pairs.append((segment.text, targets[0].text if targets else ""))
        if not any(target.text or target.codes for target in targets):
            gaps.append(_Gap(segment, targets[0].variant if targets else None, variants[-1]))
            unit_id = f"unit {unit.attributes.get('tuid') or number}"
            passages.append(Passage(unit_id, segment.runs, segment.marks))

    def render_file(translations: Sequence[PassageTranslation]) -> bytes:
        edits = [
            edit
            for gap, translation in zip(gaps, translations, strict=True)
            for edit in _fill_gap(content, gap, translation, target_tag)
        ]
        return apply_edits(content, edits).decode().encode(encoding, "xmlcharrefreplace")

    return Rewrite(passages, render_file, len(pairs) - len(gaps), pairs)


def _read_content(source: Source) -> tuple[bytes, str]:
    """Return the content of `source` in UTF-8, with any byte order mark, and its own encoding."""
    with source.open_bytes() as stream:
        data = stream.read()
    declaration = _DECLARED_ENCODING.match(data)
    encoding = get_bom_encoding(data) or {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}.get(data[:2])
    encoding = encoding or (declaration[1].decode("latin-1") if declaration else "utf-8")
    try:
        return data.decode(encoding).encode(), encoding
    except (LookupError, UnicodeError) as error:
        raise UserError(
            f"cannot be edited in its encoding ({error}). Export it as UTF-8.",
            code="invalid_encoding",
            path=source.name,
        ) from error


def _parse_units(content: bytes) -> list[_Element]:
    """Return the `<tu>` elements. Unlike lxml, expat reports byte offsets."""
    parser = expat.ParserCreate("utf-8")
    stack, units = [_Element("", {}, 0, 0)], []

    def find_tag_end(offset: int) -> int:
        return tag.end() if (tag := _TAG.match(content, offset)) else offset

    def start_element(name: str, attributes: dict[str, str]) -> None:
        start = parser.CurrentByteIndex
        stack[-1].children.append(element := _Element(name, attributes, start, find_tag_end(start)))
        stack.append(element)

    def end_element(_: str) -> None:
        element = stack.pop()
        if content.endswith(b"/>", 0, element.content_start):
            element.content_end = element.end = element.content_start
        else:
            element.content_end = parser.CurrentByteIndex
            element.end = find_tag_end(element.content_end)
        if element.local_name == "tu":
            units.append(element)

    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.CharacterDataHandler = lambda text: stack[-1].children.append(text)
    parser.Parse(content, True)
    return units


def _read_segment(variant: _Element, content: bytes) -> _Segment:
    segment = _Segment(variant, [""], [], [])

    def add_code(mark: Mark, start: int, end: int) -> None:
        segment.marks.append(mark)
        segment.codes.append(content[start:end])
        segment.runs.append("")

    def read_children(element: _Element) -> None:
        for child in element.children:
            if isinstance(child, str):
                segment.runs[-1] += child
            elif child.local_name in FORMATTING_TAGS or not child.children:
                add_code(_CODE_MARKS.get(child.local_name, Mark.POINT), child.start, child.end)
            else:
                add_code(Mark.OPENING, child.start, child.content_start)
                read_children(child)
                add_code(Mark.CLOSING, child.content_end, child.end)

    for element in variant.find_children("seg")[:1]:
        read_children(element)
    return segment


def _fill_gap(
    content: bytes, gap: _Gap, translation: PassageTranslation, target_tag: str
) -> list[Edit[bytes]]:
    source, target = gap.source.variant, gap.target
    [source_seg, *_] = source.find_children("seg")
    prefix = source.name.removesuffix("tuv")
    runs = [html.escape(run, quote=False).encode() for run in translation.runs]
    text = b"".join(run + code for run, code in zip(runs, [*gap.source.codes, b""], strict=True))
    indent = _get_indent(content, source_seg.start)
    properties = b"".join(
        f'<{prefix}prop type="{name}">{escape_xml(value)}</{prefix}prop>'.encode() + indent
        for name, value in zip(_PROPERTY_TYPES, translation.line.format_confidence(), strict=True)
        if value
    )
    seg = properties + b"<%bseg>%b</%bseg>" % (prefix.encode(), text, prefix.encode())
    if target is None:
        attribute = "lang" if "lang" in source.attributes else "xml:lang"  # TMX 1.1 has `lang`
        tag = f'<{prefix}tuv {attribute}="{escape_xml(target_tag)}" creationid="fewglot">'
        variant = _get_indent(content, source.start) + tag.encode() + indent + seg
        variant += _get_indent(content, source.content_end) + f"</{prefix}tuv>".encode()
        return [Edit(gap.last_variant.end, gap.last_variant.end, variant)]
    edits = [  # these describe an earlier draft
        Edit(prop.start - len(_get_indent(content, prop.start)), prop.end, b"")
        for prop in target.find_children("prop")
        if prop.attributes.get("type") in _PROPERTY_TYPES
    ]
    if not (segs := target.find_children("seg")):
        return [*edits, _append_content(target, seg)]
    return [*edits, Edit(segs[0].start, segs[0].start, properties), _append_content(segs[0], text)]


def _append_content(element: _Element, text: bytes) -> Edit[bytes]:
    if element.content_end == element.end:  # <name/>
        return Edit(
            element.end - len(b"/>"), element.end, b">%b</%b>" % (text, element.name.encode())
        )
    return Edit(element.content_end, element.content_end, text)


def _get_indent(content: bytes, offset: int) -> bytes:
    """Return the white space that precedes `offset`."""
    start = offset
    while content[start - 1 : start].isspace():
        start -= 1
    return content[start:offset]
