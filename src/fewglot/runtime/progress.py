"""Progress and estimated remaining time: a bar on a terminal, and log lines elsewhere."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

log = logging.getLogger(__name__)

_LOG_INTERVAL_SECONDS = 15


@contextmanager
def track_progress() -> Iterator[Callable[[float, str], None]]:
    """Yield a callback that takes the completed fraction, from 0 to 1, and a status text."""
    console = Console(stderr=True)
    has_bar = console.is_terminal and log.isEnabledFor(logging.INFO)
    columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("", total=1)
    first_report: tuple[float, float] | None = None  # (time, fraction)
    last_log_time = time.monotonic()

    def report_progress(fraction: float, status: str) -> None:
        nonlocal first_report, last_log_time
        now = time.monotonic()
        first_report = first_report or (now, fraction)
        start_time, start_fraction = first_report
        if fraction <= start_fraction:
            return
        remaining_seconds = (now - start_time) * (1 - fraction) / (fraction - start_fraction)
        text = f"{timedelta(seconds=round(remaining_seconds))} left, {status}"
        bar.update(task, completed=fraction, description=text)
        if not has_bar and now - last_log_time >= _LOG_INTERVAL_SECONDS:
            log.info(f"{fraction:4.0%}  {text}")
            last_log_time = now

    if has_bar:
        with bar:
            yield report_progress
    else:
        yield report_progress
