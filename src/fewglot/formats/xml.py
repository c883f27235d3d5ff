"""Streaming XML input that opens no other file, and escaping for XML output."""

import html
import re
from collections.abc import Iterator
from typing import Any

lazy from lxml import etree  # type: ignore[import-untyped]

from fewglot.errors import UserError
from fewglot.formats.sources import Source

type Element = Any
"""An `lxml.etree` element. lxml ships no type annotations."""

XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_FORBIDDEN_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ENTITY_REFERENCE = re.compile(r"[&%][^\s#&%;]+;")
_PARSER_OPTIONS = {
    "load_dtd": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
}


def iterate_elements(source: Source, root_tag: str, *tags: str) -> Iterator[Element]:
    """Yield each complete element named in `tags`, in any namespace, and then free it.

    Raise `UserError` if the XML is malformed, declares an external or nested entity, or its
    root element is not `root_tag`.
    """
    try:
        _check_prolog(source, root_tag)
        with source.open_bytes() as stream:
            patterns = [f"{{*}}{tag}" for tag in tags]
            events = etree.iterparse(
                stream, tag=patterns, resolve_entities="internal", **_PARSER_OPTIONS
            )
            for _, element in events:
                yield element
                element.clear()
                if (parent := element.getparent()) is not None:
                    del parent[: parent.index(element)]
    except etree.XMLSyntaxError as error:
        raise UserError(
            f"invalid XML ({error.msg}). Export the file again from the program that wrote it.",
            code="invalid_xml",
            path=source.name,
            line=error.lineno or 1,
        ) from error


def get_local_name(element: Element) -> str:
    """Return the tag of `element` without its namespace."""
    return str(element.tag).rpartition("}")[2]


def get_text(element: Element | None) -> str:
    """Return all character data inside `element`, or an empty string for None."""
    if element is None:
        return ""
    return "".join(element.itertext()) if len(element) else element.text or ""


def escape_xml(text: str) -> str:
    """Escape `text` for character data or a double-quoted attribute value."""
    if match := _FORBIDDEN_CHARACTER.search(text):
        raise UserError(
            f"XML cannot hold the control character U+{ord(match[0]):04X} in {text[:60]!r}. "
            "Remove it from the input, or write .tsv.",
            code="control_character",
        )
    return html.escape(text, quote=False).replace('"', "&quot;")


def _check_prolog(source: Source, root_tag: str) -> None:
    with source.open_bytes() as stream:
        events = etree.iterparse(stream, ("start",), resolve_entities=False, **_PARSER_OPTIONS)
        _, root = next(events)
    declarations = root.getroottree().docinfo.internalDTD
    for entity in declarations.iterentities() if declarations is not None else ():
        if entity.system_url is not None or _ENTITY_REFERENCE.search(entity.content or ""):
            raise UserError(
                f"the XML declares the external or nested entity "
                f"'{entity.name}', which is not supported. Remove the <!ENTITY> declarations.",
                code="xml_entity",
                path=source.name,
            )
    if get_local_name(root) != root_tag:
        raise UserError(
            f"the XML root element is <{get_local_name(root)}>, but this format "
            f"requires <{root_tag}>. Check the file's extension.",
            code="unexpected_xml_root",
            path=source.name,
        )
