"""Line charts as inline SVG."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

CHART_WIDTH, CHART_HEIGHT = 300, 130


@dataclass(frozen=True)
class Chart:
    """A line chart of one series of (x, y) `points`."""

    title: str
    x_label: str
    points: list[tuple[float, float]]

    @classmethod
    def from_points(cls, title: str, x_label: str, points: Iterable[tuple[float, float]]) -> Chart:
        """Return a chart of `points`, without those whose y is infinite or NaN."""
        return cls(title, x_label, [(x, y) for x, y in points if math.isfinite(y)])

    def get_axis_range(self, axis: int) -> tuple[float, float]:
        """Return the minimum and maximum along `axis`: 0 for x, 1 for y."""
        values = [point[axis] for point in self.points]
        return min(values), max(values)

    def compute_coordinates(self) -> list[tuple[float, float, float, float]]:
        """Return (x, y, SVG x, SVG y) for each point. SVG's y axis points down."""
        (left, right), (low, high) = self.get_axis_range(0), self.get_axis_range(1)
        return [
            (
                x,
                y,
                round(CHART_WIDTH * _normalize_value(x, left, right), 1),
                round(CHART_HEIGHT * _normalize_value(y, high, low), 1),
            )
            for x, y in self.points
        ]


def _normalize_value(value: float, start: float, end: float) -> float:
    return 0.5 if start == end else (value - start) / (end - start)
