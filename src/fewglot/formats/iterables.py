"""Text that a Python caller passes as an iterable of strings instead of a file."""

import math
from collections.abc import Iterable, Iterator, Mapping, Set
from numbers import Real
from os import PathLike
from typing import TypeIs

from fewglot.config import FilePath
from fewglot.errors import UserError
from fewglot.formats.text import check_line_length
from fewglot.text.tokenization import normalize_line

type TextInput = FilePath | Iterable[str | float | None]
"""A path (`FILE`, `FILE#NAME` or a Paratext directory), or one string for each line."""

_MISSING_VALUE_TYPES = "NAType", "NaTType"
"""The classes of `pandas.NA` and `pandas.NaT`, by name since pandas is not a dependency."""


def is_path(value: object) -> TypeIs[FilePath]:
    """Return whether `value` names a file. Any other input is data."""
    return isinstance(value, str | PathLike)


def is_missing_value(value: object) -> bool:
    """Return whether `value` is None, NaN, `pandas.NA` or `pandas.NaT`."""
    is_nan = isinstance(value, Real) and not isinstance(value, int) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in _MISSING_VALUE_TYPES


def get_input_name(text: TextInput, language: str | None = None) -> str:
    """Return the name of `text` in messages: its path, or a description of the data."""
    if is_path(text):
        return str(text)
    return f"the text given for '{language}'" if language else "the text"


def iterate_data_lines(items: Iterable[object], name: str = "the text") -> Iterator[str]:
    """Return each of `items` as one raw line, with "" for a missing value.

    Any other non-string raises a UserError that starts with `name`.
    """
    check_iterable(items, name)
    return (_validate_item(item, name, number) for number, item in enumerate(items, start=1))


def validate_lines(items: Iterable[object]) -> Iterator[str]:
    """Yield each of `items` as a normalized line to translate, with "" for a missing value."""
    for line_number, item in enumerate(items, start=1):
        yield normalize_line(_convert_item(item, "the text", line_number))


def check_iterable(items: object, name: str) -> None:
    """Raise a UserError that starts with `name` unless `items` is an ordered iterable of values."""
    # Iterating over a mapping or a data frame gives its keys, and a set has no stable order.
    is_unordered = isinstance(items, Mapping | Set)
    is_binary = isinstance(items, bytes | bytearray | memoryview)
    is_table = getattr(items, "ndim", 1) != 1 or hasattr(items, "columns")
    if is_unordered or is_binary or is_table or not isinstance(items, Iterable):
        raise UserError(
            f"expected a path or a sequence of strings, not {type(items).__name__}. "
            "Pass a list with one string for each line, or one column of a table.",
            code="invalid_input_type",
            path=name,
        )


def _convert_item(item: object, name: str, line_number: int) -> str:
    if not isinstance(item, str):
        if is_missing_value(item):
            return ""
        raise UserError(
            f"expected a string, not {type(item).__name__}. Convert the values to strings.",
            code="invalid_input_type",
            path=name,
            line=line_number,
        )
    check_line_length(item, name, line_number)
    return str(item)


def _validate_item(item: object, name: str, line_number: int) -> str:
    line = _convert_item(item, name, line_number)
    try:
        line.encode()
    except UnicodeEncodeError as error:
        raise UserError(
            "the string holds a lone surrogate. Decode its source with the correct encoding.",
            code="invalid_encoding",
            path=name,
            line=line_number,
        ) from error
    return line
