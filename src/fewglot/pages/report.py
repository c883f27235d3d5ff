"""The report of a training run: a self-contained HTML file."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from fewglot.config import flatten_dict
from fewglot.data.sentence import Sentence
from fewglot.pages.charts import CHART_HEIGHT, CHART_WIDTH, Chart
from fewglot.pages.rendering import render_template
from fewglot.pages.trees import render_trees
from fewglot.storage.directory import (
    CONFIG_FILE,
    FINETUNING_CONFIG_FILE,
    LOSSES_FILE,
    METRICS_FILE,
    REPORT_FILE,
    ModelDirectory,
)

_UNCHARTED_METRICS = "step", "loss", "skipped"


class ReportTable(NamedTuple):
    """A table of sample output."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


def write_report(
    directory: ModelDirectory,
    tables: Sequence[ReportTable] = (),
    trees: Sequence[Sentence] = (),
    charts: Sequence[Chart] = (),
) -> None:
    """Write report.html into `directory`, which holds a finished run.

    `tables` and `trees` are samples of the model's output. `charts` follow the training curves.
    """
    config_file = (
        FINETUNING_CONFIG_FILE if directory.has_file(FINETUNING_CONFIG_FILE) else CONFIG_FILE
    )
    page = render_template(
        "report.html",
        metadata=directory.read_metadata(),
        is_fine_tuning=config_file == FINETUNING_CONFIG_FILE,
        charts=[chart for chart in [*_build_training_charts(directory), *charts] if chart.points],
        chart_width=CHART_WIDTH,
        chart_height=CHART_HEIGHT,
        tables=tables,
        trees=render_trees(trees),
        settings=flatten_dict(directory.read_json(config_file, dict[str, Any])),
    )
    directory.write_bytes(REPORT_FILE, page.encode())


def _build_training_charts(directory: ModelDirectory) -> list[Chart]:
    """Return a chart of the training loss, and one of each validation metric."""
    if not directory.has_file(LOSSES_FILE):
        return []
    losses = directory.read_json(LOSSES_FILE, list[tuple[float, float]])
    with directory.guard_reading(METRICS_FILE) as path:
        validations = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    names = dict.fromkeys(
        name for metrics in validations for name in metrics if name not in _UNCHARTED_METRICS
    )
    return [Chart.from_points("training loss", "step", losses)] + [
        Chart.from_points(
            name.replace("_", " "),
            "step",
            ((metrics["step"], metrics[name]) for metrics in validations if name in metrics),
        )
        for name in names
    ]
