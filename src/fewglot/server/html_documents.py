"""Conversion between an HTML document and the lines that a translator takes."""

import html
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import regex

from fewglot.translate.codecs import markup

_VERBATIM_TAGS = "script|style|pre|code"
_MARKUP = regex.compile(
    rf"""(<!--.*?(?:-->|\Z)|<(?:{_VERBATIM_TAGS})\b.*?(?:</(?:{_VERBATIM_TAGS})>|\Z)|&#\w{{9,}};?"""
    r"""|<[a-z/!?](?:= *+"[^"<]*+"|= *+'[^'<]*+'|[^<>])*+>)""",
    regex.DOTALL | regex.IGNORECASE,
)
"""Matches HTML that is not translated."""
_TAG_START = regex.compile(r"</?[A-Za-z][A-Za-z0-9]*+(?=[\s/>])")
_BARE_TAG = regex.compile(r"(</?[A-Za-z][A-Za-z0-9]*+/?>)")
_MARKUP_CHARACTER = regex.compile(r"<|&(?=[\w#]++;)")
_MARKUP_ENTITY = regex.compile(r"&(?:lt|amp);")


@dataclass
class _Block:
    source: str = ""
    line: str = ""
    """`source` for the translator: with bare tags, and a placeholder for a verbatim element."""
    tags: list[str] = field(default_factory=list)
    following_markup: str = ""


class HtmlDocument:
    """The translatable lines of the HTML `text`.

    With `keeps_inline_tags`, a line includes its inline markup. Otherwise every tag ends a line.
    """

    def __init__(self, text: str, *, keeps_inline_tags: bool) -> None:
        self._keeps_inline_tags = keeps_inline_tags
        self._blocks = [_Block()]
        self._elements: dict[str, str] = {}
        used_masks = set(regex.findall(r"\{_\d+\}", text))
        self._masks = (mask for index in count() if (mask := f"{{_{index}}}") not in used_masks)
        offset = 0
        verbatim_ends = dict(markup.find_verbatim_elements(text))
        while match := _MARKUP.search(text, offset):
            self._add_text(text[offset : match.start()])
            offset = max(match.end(), verbatim_ends.get(match.start(), 0))
            self._add_markup(text[match.start() : offset], match.start() in verbatim_ends)
        self._add_text(text[offset:])

    @property
    def lines(self) -> list[str]:
        """The lines to translate."""
        return [block.line for block in self._blocks]

    def render_translation(self, outputs: Iterator[str]) -> str:
        """Return the document with its `lines` replaced by as many items of `outputs`."""
        return "".join(
            self._render_block(block, next(outputs)) + block.following_markup
            for block in self._blocks
        )

    def _add_text(self, text: str) -> None:
        line = html.unescape(text)
        if self._keeps_inline_tags:
            line = _MARKUP_CHARACTER.sub(lambda match: html.escape(match[0]), line)
        self._blocks[-1].source += text
        self._blocks[-1].line += line

    def _add_markup(self, text: str, is_element: bool) -> None:
        block, tag_start = self._blocks[-1], _TAG_START.match(text)
        if not (self._keeps_inline_tags and tag_start) or markup.is_block_tag(text):
            block.following_markup = text
            self._blocks.append(_Block())
            return
        block.source += text
        if is_element or markup.is_verbatim_tag(text):
            self._elements[mask := next(self._masks)] = text
            block.line += mask
        else:
            block.tags.append(text)
            block.line += tag_start[0] + ("/>" if text.endswith("/>") and text[1] != "/" else ">")

    def _render_block(self, block: _Block, output: str) -> str:
        if not output or output == block.line.strip():
            return block.source
        if not self._keeps_inline_tags:
            return markup.replace_stripped_text(block.source, html.escape(output, quote=False))
        parts, tags = _BARE_TAG.split(output), iter(block.tags)
        parts[1::2] = [next(tags, "") for _ in parts[1::2]]  # a translation keeps their order
        parts[::2] = [
            markup.restore_elements(_escape_text(text), self._elements) for text in parts[::2]
        ]
        return markup.replace_stripped_text(block.source, "".join([*parts, *tags]))


def _escape_text(text: str) -> str:
    unescaped = _MARKUP_ENTITY.sub(lambda match: html.unescape(match[0]), text)
    return html.escape(unescaped, quote=False)
