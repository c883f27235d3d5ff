"""Translation Memory eXchange, versions 1.1 to 1.4."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import metadata
from pathlib import Path

from fewglot.data.documents import Column, Document, DocumentKind, Role, Unit, UnitStore
from fewglot.formats.sources import Source
from fewglot.formats.text import write_lines
from fewglot.formats.xml import (
    XML_DECLARATION,
    Element,
    escape_xml,
    get_local_name,
    iterate_elements,
)
from fewglot.text.tokenization import normalize_line, normalize_unit_text

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
FORMATTING_TAGS = frozenset({"bpt", "ept", "it", "ph", "ut"})


def read_tmx(source: Source) -> Document:
    """Read one unit for each `<tu>`, with a column for each language and no formatting codes."""
    names: dict[str, str] = {}  # language tags are case-insensitive; the first spelling is kept
    has_ids = True

    def iterate_units() -> Iterator[Unit]:
        nonlocal has_ids
        for number, element in enumerate(iterate_elements(source, "tmx", "tu"), start=1):
            texts: dict[str, str] = {}
            for segment in element.iter("{*}seg"):
                variant = segment.getparent()
                language = (variant.get(_XML_LANG) or variant.get("lang") or "und").strip()
                if text := normalize_unit_text(_get_segment_text(segment)):
                    texts.setdefault(names.setdefault(language.lower(), language), text)
            unit_id = normalize_line(element.get("tuid", ""))
            has_ids = has_ids and bool(unit_id)
            yield Unit(unit_id or str(number), texts)

    units = UnitStore(iterate_units())
    columns = [Column(name, Role.LANGUAGE, names_language=True) for name in units.counts]
    return Document(source.name, DocumentKind.TEXT, columns, units, "units", has_ids)


def write_tmx(path: Path, languages: Sequence[str], units: Iterable[Unit]) -> None:
    """Write `units` as TMX 1.4. The first of `languages` is the source language."""

    def iterate_lines() -> Iterator[str]:
        yield XML_DECLARATION
        yield (
            '<tmx version="1.4">\n<header creationtool="fewglot" '
            f'creationtoolversion="{metadata.version("fewglot")}" segtype="sentence" '
            f'o-tmf="fewglot" adminlang="en" srclang="{escape_xml(languages[0])}" '
            'datatype="plaintext"/>\n<body>\n'
        )
        for unit in units:
            variants = "".join(
                f'  <tuv xml:lang="{escape_xml(language)}"><seg>{escape_xml(text)}</seg></tuv>\n'
                for language in languages
                if (text := unit.texts.get(language))
            )
            if variants:
                yield f'<tu tuid="{escape_xml(unit.id)}">\n{variants}</tu>\n'
        yield "</body>\n</tmx>\n"

    write_lines(path, iterate_lines())


def _get_segment_text(element: Element) -> str:
    parts = [element.text or ""]
    for child in element:
        if get_local_name(child) not in FORMATTING_TAGS:
            parts.append(_get_segment_text(child))
        parts.append(child.tail or "")
    return "".join(parts)
