"""The geometry of a series with its outlook. Positions are percentages, so a plot stretches while its text does not."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from housecall.core.inspection import Due, Outlook
from housecall.core.report import Chart
from housecall.reports.page.chart import Tick, clock_ticks, value_levels
from housecall.reports.series import Point, share, stretches
from housecall.reports.text import number


@dataclass(frozen=True)
class Plot:
    outlook: Outlook
    lines: tuple[str, ...]  # an SVG path for each unbroken stretch
    usual: str
    likely: str
    band: str
    values: tuple[Tick, ...]
    times: tuple[Tick, ...]
    limit: float | None
    now: float | None  # where the forecast begins
    due: float | None
    interval: tuple[float, float] | None
    extent: str  # in words, for a reader who cannot see the plot


def plot(outlook: Outlook, due: Due | None) -> Plot:
    """The outlook must have a point."""
    parts = stretches(Chart(component="", title="", points=outlook.points))
    seen = [value for part in parts for _, value in part]
    marks = [value for _, value in outlook.usual] + ([] if outlook.limit is None else [outlook.limit])
    levels = value_levels([*seen, *marks])
    if outlook.share and outlook.limit == 1:  # leave out the part that was always full, to make room for the forecast
        lowest = min(math.floor(min(seen) * 5) / 5, 0.8)
        levels = [lowest + level for level in value_levels([max(1.0, *seen) - lowest - 1e-9])] if lowest > 0 else levels
    start, now = parts[0][0][0], parts[-1][-1][0]
    end = max(now, *(each[0].timestamp() for each in outlook.forecast)) if outlook.forecast else now

    def x(time: float) -> float:
        return 100 * min(max(share(time, start, end), 0), 1)

    def y(value: float) -> float:
        return 100 * (1 - share(value, levels[0], levels[-1]))

    def path(points: Iterable[Point]) -> str:
        """What leaves the plot is clipped by the page."""
        written = " ".join(f"{x(time):.2f},{y(value):.2f}" for time, value in points)
        return written and f"M{written}"

    def at(moment: datetime | None) -> float:
        return x(moment.timestamp()) if moment else 100

    def label(value: float) -> str:
        return f"{100 * value:.3g}%" if outlook.share else number(value)

    times = [time.timestamp() for time, *_ in outlook.forecast]
    low, likely, high = ([*zip(times, (row[1:][place] for row in outlook.forecast), strict=True)] for place in range(3))
    ahead = due if outlook.forecast else None
    return Plot(
        outlook=outlook,
        lines=tuple(path(part * (2 if len(part) == 1 else 1)) for part in parts),
        usual=path((time.timestamp(), value) for time, value in outlook.usual),
        likely=path(likely),
        band=path([*low, *reversed(high)]),
        values=tuple(Tick(y(level), label(level)) for level in levels),
        times=tuple(Tick(x(time), name) for time, name in clock_ticks(start, end)),
        limit=None if outlook.limit is None else y(outlook.limit),
        now=x(now) if outlook.forecast else None,
        due=at(ahead.at) if ahead else None,
        interval=(at(ahead.earliest), at(ahead.latest)) if ahead else None,
        extent=f"between {label(min(seen))} and {label(max(seen))}",
    )
