"""The geometry of a series' chart. Positions are percentages, so a chart stretches while its text does not."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

from housecall.core.records import Window
from housecall.core.report import Chart
from housecall.reports.series import axis_end, share, stretches
from housecall.reports.text import day, number

VALUE_TICKS = 4
TIME_TICKS = 4  # as many clock times as fit across a phone
TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)
MARK_REACH = 0.25  # the time axis grows by up to this share to take in a mark; further would squash the data
SMALLEST_SCALE, LARGEST_SCALE = 1e-300, 1e300  # outside these, rounding an axis would overflow


@dataclass(frozen=True)
class Tick:
    at: float
    label: str


@dataclass(frozen=True)
class Plot:
    chart: Chart
    lines: tuple[str, ...]  # an SVG path for each unbroken stretch
    dots: tuple[tuple[float, float], ...]  # points with a gap on both sides
    gaps: tuple[tuple[float, float], ...]  # left edge and width
    values: tuple[Tick, ...]
    times: tuple[Tick, ...]
    usual: Tick | None
    onset: float | None
    alert: float | None
    day: str
    extent: str  # in words, for a reader who cannot see the chart


def plot(chart: Chart, *, onset: datetime | None, alert: datetime | None, analysed: Window | None = None) -> Plot:
    parts = stretches(chart)
    values = [value for part in parts for _, value in part]
    levels = value_levels([*values, *([] if chart.usual is None else [chart.usual])])

    first, last = parts[0][0][0], axis_end(parts, analysed)
    silences = [(before[-1][0], after[0][0]) for before, after in pairwise(parts)]
    if (final := parts[-1][-1][0]) < last:
        silences.append((final, last))
    reach = (last - first) * MARK_REACH
    near = [mark for mark in (onset, alert) if mark and first - reach <= mark.timestamp() <= last + reach]
    times = [first, last, *(mark.timestamp() for mark in near)]
    start, end = min(times), max(times)

    def x(time: float) -> float:
        return 100 * share(time, start, end)

    def y(value: float) -> float:
        return 100 * (1 - share(value, levels[0], levels[-1]))

    return Plot(
        chart=chart,
        lines=tuple("M" + " ".join(f"{x(t):.2f},{y(v):.2f}" for t, v in part) for part in parts if len(part) > 1),
        dots=tuple((x(part[0][0]), y(part[0][1])) for part in parts if len(part) == 1),
        gaps=tuple((x(since), x(until) - x(since)) for since, until in silences),
        values=tuple(Tick(y(level), number(level)) for level in levels),
        times=tuple(Tick(x(time), label) for time, label in clock_ticks(start, end)),
        usual=None if chart.usual is None else Tick(y(chart.usual), number(chart.usual)),
        onset=x(onset.timestamp()) if onset in near and onset else None,
        alert=x(alert.timestamp()) if alert in near and alert else None,
        day=" to ".join(dict.fromkeys(day(datetime.fromtimestamp(time, UTC)) for time in (start, end))),
        extent=f"between {number(min(values))} and {number(max(values))}",
    )


def value_levels(values: list[float]) -> list[float]:
    """Round levels that take in the values, and zero: an axis that starts higher makes noise look like a fault."""
    low, high = min(0.0, *values), max(0.0, *values)
    if low == high:
        return [0.0, 1.0]
    rough = high / VALUE_TICKS - low / VALUE_TICKS
    if not SMALLEST_SCALE < rough < LARGEST_SCALE:
        return [low, high]
    magnitude = 10.0 ** math.floor(math.log10(rough))
    step = next((magnitude * factor for factor in (1, 2, 2.5, 5) if magnitude * factor >= rough), magnitude * 10)
    return [step * index for index in range(math.floor(low / step), math.ceil(high / step) + 1)]


def clock_ticks(start: float, end: float) -> list[tuple[float, str]]:
    rough = (end - start) / TIME_TICKS
    one_day = TICK_SECONDS[-1]
    step = next((seconds for seconds in TICK_SECONDS if seconds >= rough), math.ceil(rough / one_day) * one_day)
    times = [float(index * step) for index in range(math.ceil(start / step), math.floor(end / step) + 1)] or [start]
    form = "%H:%M:%S" if step < 60 else "%H:%M" if step < one_day else "%m-%d"
    return [(time, datetime.fromtimestamp(time, UTC).strftime(form)) for time in times]
