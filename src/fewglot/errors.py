"""The exception for errors that the user can fix, and how messages name an option."""

from collections.abc import Callable
from contextvars import ContextVar
from os import PathLike

NO_VALUE = sentinel("NO_VALUE")


class UserError(Exception):
    """An error that the user can fix. Its message gives the cause and the remedy.

    `str(error)` starts with `path:line: `, as far as those are known. `code` identifies the kind
    of error, in snake case. `parameter` is the Python name of the argument at fault.
    """

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        parameter: str | None = None,
        path: str | PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(message)
        self.message, self.code, self.parameter = message, code, parameter
        self.path, self.line = path, line

    def __str__(self) -> str:
        location = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        return f"{location}: {self.message}" if location else self.message


def format_keyword_argument(parameter: str, value: object) -> str:
    """Return `parameter` and `value` in the syntax of a Python call."""
    if value is NO_VALUE:
        return f"`{parameter}`"
    return f"{parameter}={str(value) if isinstance(value, PathLike) else value!r}"


option_formatter = ContextVar[Callable[[str, object], str]](
    "option_formatter", default=format_keyword_argument
)
"""The command line sets this, so that messages show its flags."""


def format_option(parameter: str, value: object = NO_VALUE) -> str:
    """Return the option as the caller types it: `beam=0` in Python, `--beam 0` in a command.

    `parameter` is its Python name. True is the `value` of a flag, and a dict that of `KEY=VALUE`s.
    """
    return option_formatter.get()(parameter, value)
