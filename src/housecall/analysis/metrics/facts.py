"""From metric series to facts, and to the onset that the rest of analysis uses."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import polars as pl

from housecall.analysis import wording
from housecall.analysis.metrics import measures
from housecall.analysis.metrics.bearing import weigh
from housecall.analysis.metrics.grid import lay_out, usable
from housecall.analysis.metrics.onset import choose_cut
from housecall.analysis.metrics.series import Panel, Series, prepare
from housecall.analysis.metrics.shifts import Cut, Shifts, find_shifts
from housecall.analysis.metrics.silence import standing, vanished
from housecall.analysis.numbers import FAINTEST, Array, mean, quantiles
from housecall.analysis.periods import Episode, Periods, is_stale
from housecall.core.events import Event
from housecall.core.facts import Evidence, Fact
from housecall.core.records import Window
from housecall.core.report import Chart

BUSIER = 1.25  # CPU use at this many times its usual, and above its earlier peaks, is no longer called steady
CHART_POINTS = 120


@dataclass(frozen=True)
class MetricStudy:
    facts: list[Fact] = field(default_factory=list)
    draw: Callable[[Fact], Chart | None] = lambda fact: None
    episode: Episode | None = None
    felt: bool = False  # whether the episode is that of the alert's own signal
    periods: Periods | None = None  # None when no series had a baseline to be compared with
    timed: dict[str, set[str]] = field(default_factory=dict)  # each component's latency metrics that were judged
    traffic: dict[str, float] = field(default_factory=dict)  # each service's usual request rate, in one unit
    notes: list[str] = field(default_factory=list)


def study_metrics(metrics: pl.DataFrame, event: Event) -> MetricStudy:
    metrics, ids = usable(metrics)
    if metrics.is_empty():
        return MetricStudy()
    panel = prepare(lay_out(metrics, anchored=event.at is not None))
    grid = panel.grid
    if is_stale(grid.time(-1) + grid.step, event):
        return MetricStudy()
    cut = choose_cut(panel, event.at) if panel.series else None
    if cut is None or not (shifts := find_shifts(panel, cut)).judged.any():
        return MetricStudy(notes=["The metrics hold too few points to tell what is usual."])
    bearing = weigh(panel, shifts, event)
    rows = _best_rows(panel, shifts, bearing.strength)
    cpu = _cpu_rows(panel, shifts)
    gone = vanished(panel, cut.baseline_end)
    first = cut.start
    episode = next((Episode(fact.since, None) for fact in gone if fact.since), None)
    if (leading := bearing.leading) is not None:
        first = int(max(shifts.first[leading], cut.baseline_end))
        episode = Episode(grid.time(first), _recovery(panel, shifts, leading))
    drawn = {panel.series[row].selector: row for row in rows}

    def draw(fact: Fact) -> Chart | None:
        row = drawn.get(fact.evidence[0].query)
        return None if row is None else _chart(panel, shifts, row)

    timed = defaultdict(set)
    for row in np.flatnonzero(panel.flags(measures.LATENCY) & shifts.judged):
        timed[panel.series[row].component].add(panel.series[row].name)
    return MetricStudy(
        facts=[_fact(panel, shifts, row, float(bearing.strength[row]), cpu, cut) for row in rows]
        + gone
        + standing(panel, shifts),
        draw=draw,
        episode=episode,
        felt=bearing.felt,
        periods=Periods(
            baseline=Window(start=grid.time(0), end=grid.time(cut.baseline_end - 1)),
            incident=Window(start=grid.time(min(cut.start, first)), end=grid.time(-1)),
        ),
        timed=dict(timed),
        traffic=_traffic(panel, shifts),
        notes=bearing.notes
        + [f"The metrics' label {name} was ignored: it differs on nearly every row." for name in ids],
    )


def _recovery(panel: Panel, shifts: Shifts, row: int) -> datetime | None:
    return panel.grid.time(shifts.end[row] + 1) if shifts.eased[row] else None


def _traffic(panel: Panel, shifts: Shifts) -> dict[str, float]:
    """Only one metric's values can be compared, so the one that most services have is taken."""
    by_metric: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row in np.flatnonzero(panel.flags(measures.TRAFFIC) & shifts.judged):
        by_metric[panel.series[row].name][panel.series[row].service] += float(shifts.usual[row])
    return dict(by_metric[max(by_metric, key=lambda name: len(by_metric[name]))]) if by_metric else {}


def _best_rows(panel: Panel, shifts: Shifts, strength: Array) -> list[int]:
    """One series for each component, metric and direction: replicas and routes would only repeat it."""
    best: dict[tuple[str, str, str, bool], int] = {}
    for row in sorted(np.flatnonzero(strength >= FAINTEST).tolist(), key=lambda row: -strength[row]):
        series = panel.series[row]
        best.setdefault((series.component, series.metric, series.measure.name, bool(shifts.rose[row])), row)
    return list(best.values())


def _cpu_rows(panel: Panel, shifts: Shifts) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row in np.flatnonzero(panel.flags(measures.CPU) & shifts.judged).tolist():
        rows[panel.series[row].service].append(row)
    return rows


def _cpu_state(panel: Panel, shifts: Shifts, row: int, cpu: list[int]) -> str:
    """Whether the component's CPU use rose during a shift. Slow and busy is another fault than slow and idle."""
    during = mean(panel.values[cpu, shifts.start[row] : shifts.end[row] + 1])
    if not np.isfinite(during).any():
        return "unmeasured"
    (peak,) = quantiles(panel.values[cpu, : max(shifts.first[row], 1)], 0.9)
    return "higher" if (during > np.fmax(BUSIER * shifts.usual[cpu], peak)).any() else "steady"


def _fact(panel: Panel, shifts: Shifts, row: int, strength: float, cpu: dict[str, list[int]], cut: Cut) -> Fact:
    series: Series = panel.series[row]
    usual, level = float(shifts.usual[row]), float(shifts.level[row])
    observed, expected = wording.number(level), wording.number(usual)
    direction = "rose" if level >= usual else "fell"
    window = Window(start=panel.grid.time(shifts.first[row]), end=panel.grid.time(shifts.end[row]))
    factor = f" ({wording.number(level / usual)} times)" if usual > 0 and level >= 1.5 * usual else ""
    seen_by = f" (as {series.service} sees it)" if series.component != series.service else ""
    detail = f"{series.name}{series.failure}{seen_by} {direction} from {expected} to {observed}{factor}"
    if not panel.seen[row, : cut.baseline_end].any():
        detail += f"; this series is new, and so its past is {'that of its siblings' if usual else 'taken as 0'}"
    if recovery := _recovery(panel, shifts, row):
        detail += f", and eased at {recovery:%H:%M:%S} UTC"
    return Fact(
        component=series.component,
        role=series.measure.role,
        kind=f"metric.{series.measure.name}",
        field=series.name + seen_by,
        observed=observed,
        expected=expected,
        strength=strength,
        factor=float(shifts.factor[row]),
        since=window.start,
        details={
            "direction": direction,
            "shape": "climbing" if shifts.climbing[row] else "step",
            "cpu": _cpu_state(panel, shifts, row, cpu.get(series.component, [])),
            "instance": series.labels.get("instance", ""),
        },
        evidence=(Evidence(source="metrics", query=series.selector, detail=detail, window=window),),
    )


def _chart(panel: Panel, shifts: Shifts, row: int) -> Chart:
    """The shift with enough of its past to judge it by."""
    count, first = len(panel.grid.times), int(shifts.first[row])
    columns = np.flatnonzero(np.isfinite(panel.values[row]) & panel.seen[row])
    columns = columns[columns >= first - max(3 * (count - first), CHART_POINTS // 4)]
    columns = columns[:: -max(1, -(-len(columns) // CHART_POINTS))][::-1]
    series = panel.series[row]
    points = tuple((panel.grid.time(column), float(panel.values[row, column])) for column in columns.tolist())
    return Chart(component=series.component, title=series.name, points=points, usual=float(shifts.usual[row]))
