"""Text files that are written back in the encoding in which they were read."""

import codecs
from dataclasses import dataclass, replace
from typing import Self

from fewglot.errors import UserError
from fewglot.formats.decoding import get_codec
from fewglot.formats.sources import Source

_BOM_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


@dataclass(frozen=True)
class TextFile:
    name: str
    text: str
    """With the file's line ends, and without its byte order mark."""
    encoding: str
    has_bom: bool

    @classmethod
    def from_source(cls, source: Source) -> Self:
        text = "".join(source.read_lines())
        with source.open_bytes() as stream:
            encoding = get_bom_encoding(stream.read(len(codecs.BOM_UTF8)))
        name = encoding or get_codec(source.path, source.encoding).name.removesuffix("-sig")
        return cls(source.name, text, name, has_bom=encoding is not None)

    @property
    def line_end(self) -> str:
        return "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"

    def convert_to_unicode(self, *, has_bom: bool) -> Self:
        """Return the file as UTF-8, if its encoding is one that lacks most characters."""
        if self.encoding.startswith("utf"):
            return self
        return replace(self, encoding="utf-8", has_bom=has_bom)

    def encode(self, text: str) -> bytes:
        """Return `text` as the content of this file."""
        try:
            return ("\ufeff" * self.has_bom + text).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise UserError(
                f"the translation has the character '{error.object[error.start]}', which the "
                f"file's encoding {self.encoding} lacks. Convert the file to UTF-8 first.",
                code="unencodable_translation",
                path=self.name,
            ) from error


def get_bom_encoding(head: bytes) -> str | None:
    """Return the encoding that the byte order mark at the start of `head` names, if any."""
    return next((name for bom, name in _BOM_ENCODINGS.items() if head.startswith(bom)), None)
