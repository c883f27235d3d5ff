"""Removal of private text from the codecs of a loaded translator, without changing any id."""

from collections.abc import Mapping

from fewglot.translate.codecs.base import TextCodec


def redact_codecs(codecs: Mapping[str, TextCodec]) -> dict[str, TextCodec]:
    """Return copies of `codecs` that fit the same weights and contain no private text.

    Models up to version 0.4.0 stored such text. A codec without any is equal to its copy.
    """
    return {language: codec.redact_private_text() for language, codec in codecs.items()}
