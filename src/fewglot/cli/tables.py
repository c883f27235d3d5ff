"""Scores as tab-separated text."""

from collections.abc import Mapping
from typing import Any

from fewglot.parse import UNNAMED_LANGUAGE


def format_scores(scores: Mapping[str, Any], prefix: str = "") -> str:
    """Return a line for each scalar in `scores`, then a table for each nested group.

    `prefix` is prepended to every name.
    """
    groups = {prefix + key: value for key, value in scores.items() if isinstance(value, Mapping)}
    lines = [
        _format_row(prefix + key, value)
        for key, value in scores.items()
        if prefix + key not in groups
    ]
    blocks = ["\n".join(lines)]
    for name, group in groups.items():
        if list(group) == [UNNAMED_LANGUAGE]:
            continue  # its only row would repeat the scores above
        if all(isinstance(row, Mapping) for row in group.values()):
            header = _format_row(name, *next(iter(group.values())))
            rows = (_format_row(key, *row.values()) for key, row in group.items())
            blocks.append("\n".join([header, *rows]))
        else:
            blocks.append(format_scores(group, f"{name}."))
    return "\n\n".join(blocks)


def _format_row(*cells: object) -> str:
    return "\t".join("-" if cell is None else str(cell) for cell in cells)
