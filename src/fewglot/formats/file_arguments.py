"""The syntax `FILE#NAME`."""

import os
import re
from pathlib import Path

from fewglot.config import FilePath


def split_column_name(file: FilePath) -> tuple[Path, str | None]:
    """Return the path and the name after `#`. An existing file of the full name is not split."""
    text = os.fspath(file)
    if not os.path.exists(text):  # noqa: PTH110 (unlike Path, it accepts any string)
        for separator in reversed(list(re.finditer("#", text))):
            if os.path.exists(path := text[: separator.start()]):  # noqa: PTH110
                return Path(path), text[separator.end() :] or None
    return Path(text), None
