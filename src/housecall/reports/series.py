"""A chart's points, made ready for drawing."""

import math
from itertools import pairwise
from statistics import median_low

from housecall.core.records import Window
from housecall.core.report import Chart

# A pause of this many usual steps is a gap. Jitter and uneven thinning stay below it; two lost samples do not.
GAP_STEPS = 2.5

Point = tuple[float, float]  # seconds since the epoch, value


def stretches(chart: Chart) -> list[list[Point]]:
    """The points in order of time, split wherever data is missing. The chart must have a point."""
    points = sorted((time.timestamp(), value) for time, value in chart.points)
    longest_step = _longest_step(points)
    found = [[points[0]]]
    for earlier, later in pairwise(points):
        if later[0] - earlier[0] > longest_step:
            found.append([])
        found[-1].append(later)
    return found


def axis_end(parts: list[list[Point]], analysed: Window | None) -> float:
    """A series that stopped early is drawn to the end of the time analysed, since its silence may be the finding."""
    last = parts[-1][-1][0]
    longest_step = _longest_step([point for part in parts for point in part])
    return analysed.end.timestamp() if analysed and analysed.end.timestamp() - last > longest_step else last


def _longest_step(points: list[Point]) -> float:
    steps = [later[0] - earlier[0] for earlier, later in pairwise(points) if later[0] > earlier[0]]
    return GAP_STEPS * median_low(steps) if steps else math.inf


def share(value: float, low: float, high: float) -> float:
    """Where a value lies between two others, from 0 to 1. Halving first keeps the widest range from overflowing."""
    extent = high / 2 - low / 2
    return (value / 2 - low / 2) / extent if extent else 0.5


def sparkline(chart: Chart, width: int, levels: str, analysed: Window | None = None) -> str:
    """Time runs evenly from left to right, and a gap stays blank. `levels` are glyphs, lowest first."""
    parts = stretches(chart)
    values = [value for part in parts for _, value in part]
    usual = values[0] if chart.usual is None else chart.usual
    # Zero is on the scale, so that the noise of a steady series does not look like an incident.
    low, high = min(0.0, *values), max(0.0, *values)
    start, end = parts[0][0][0], axis_end(parts, analysed)
    cells: dict[int, float] = {}
    for part in parts:
        placed = [(round(share(time, start, end) * (width - 1)), value) for time, value in part]
        for cell, value in placed:  # of the points that share a cell, the most unusual is the one to see
            cells[cell] = max(cells.get(cell, value), value, key=lambda candidate: abs(candidate - usual))
        for (cell, value), (following, _) in pairwise(placed):
            cells.update(dict.fromkeys(range(cell + 1, following), value))
    heights = {cell: share(value, low, high) if high > low else 0 for cell, value in cells.items()}
    top = len(levels) - 1
    return "".join(levels[round(heights[cell] * top)] if cell in heights else " " for cell in range(width))
