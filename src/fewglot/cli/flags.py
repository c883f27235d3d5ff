"""How messages of the library name an option on the command line."""

from collections.abc import Mapping

from fewglot.errors import NO_VALUE

_IRREGULAR_FLAGS = {
    "output": "-o",
    "source": "--from",
    "target": "--to",
    "language": "--lang",
    "settings": "--set",
}


def format_flag(parameter: str, value: object) -> str:
    """Return the flag of the Python `parameter`, followed by `value` as it would be typed."""
    flag = _IRREGULAR_FLAGS.get(parameter, f"--{parameter.replace('_', '-')}")
    if value is NO_VALUE or value is True:
        return flag
    if isinstance(value, Mapping):
        return " ".join([flag, *(f"{key}={item}" for key, item in value.items())])
    return f"{flag} {value}"
