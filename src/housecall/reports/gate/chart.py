"""The geometry of the canary drawn against its baseline. Positions are percentages."""

from dataclasses import dataclass
from datetime import datetime

from housecall.analysis.releases.units import written
from housecall.core.gate import Comparison, Points
from housecall.core.records import Window
from housecall.core.report import Chart
from housecall.reports.page.chart import Tick, clock_ticks, value_levels
from housecall.reports.series import share, stretches

FEW_POINTS = 40  # up to this many are each marked, so that a reader sees how little there is
_BINARY = (2**30, 2**20)


@dataclass(frozen=True)
class Line:
    paths: tuple[str, ...]
    dots: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Plot:
    comparison: Comparison
    canary: Line
    baseline: Line
    values: tuple[Tick, ...]
    times: tuple[Tick, ...]
    allowed: float
    start: float | None
    judged: float  # where the warm-up ends


def plot(each: Comparison, started_at: datetime | None, judged: Window | None) -> Plot:
    """The comparison must have a point."""
    points = (*each.canary_points, *each.baseline_points)
    unit = next((size for size in _BINARY if each.unit == "bytes" and each.canary >= size), 1)
    levels = [
        unit * level for level in value_levels([value / unit for value in (each.allowed, *(v for _, v in points))])
    ]
    times = [time.timestamp() for time in (*(time for time, _ in points), *filter(None, [started_at]))]
    first, last = min(times), max(times)

    def x(time: float) -> float:
        return 100 * share(time, first, last)

    def y(value: float) -> float:
        return 100 * (1 - share(value, levels[0], levels[-1]))

    def line(own: Points) -> Line:
        parts = stretches(Chart(component="", title="", points=own)) if own else []
        return Line(
            paths=tuple("M" + " ".join(f"{x(t):.2f},{y(v):.2f}" for t, v in part) for part in parts if len(part) > 1),
            dots=tuple((x(t), y(v)) for part in parts for t, v in part if len(part) == 1 or len(points) <= FEW_POINTS),
        )

    own = next((evidence.window for evidence in each.evidence[:1]), None) or judged
    return Plot(
        comparison=each,
        canary=line(each.canary_points),
        baseline=line(each.baseline_points),
        values=tuple(Tick(y(level), written(level, each.unit)) for level in levels),
        times=tuple(Tick(x(time), label) for time, label in clock_ticks(first, last)),
        allowed=y(each.allowed),
        start=x(started_at.timestamp()) if started_at else None,
        judged=min(max(x(own.start.timestamp()), 0), 100) if own else 0,
    )
