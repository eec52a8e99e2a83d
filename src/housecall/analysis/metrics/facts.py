"""From metric series to facts, and to the onset that the rest of analysis uses."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from housecall.analysis import wording
from housecall.analysis.metrics import measures
from housecall.analysis.metrics.grid import lay_out
from housecall.analysis.metrics.onset import choose_cut, likely_onset
from housecall.analysis.metrics.series import Panel, Series, prepare
from housecall.analysis.metrics.shifts import Shifts, find_shifts
from housecall.analysis.metrics.silence import vanished
from housecall.analysis.numbers import FAINTEST, Array
from housecall.core.events import Event
from housecall.core.facts import Evidence, Fact
from housecall.core.records import Window
from housecall.core.report import Chart

CLEAR = 0.25  # the strength from which a shift can date the onset
CLEAR_IN_ALERT = 0.05  # the alert has already vouched for its own signal, so less will do
# Slowness and failure reach the caller at once, so a symptom that began at another time is another story.
SYMPTOM_LEAD = timedelta(minutes=1)
# A leak or a filling disk can run long before anything hurts.
ORIGIN_LEAD = timedelta(minutes=30)
LEAST_TIMING = {"symptom": 0.2, "context": 0.2, "origin": 0.5}
UNFELT = 0.5  # for symptoms elsewhere, when the very metric that the alert names shows nothing
CHART_POINTS = 120


@dataclass(frozen=True)
class MetricStudy:
    facts: list[Fact] = field(default_factory=list)
    charts: dict[str, Chart] = field(default_factory=dict)  # by the query in the fact's evidence
    onset: datetime | None = None
    baseline: Window | None = None
    window: Window | None = None  # None when no series had a baseline to be compared with
    notes: list[str] = field(default_factory=list)


def study_metrics(metrics: pl.DataFrame, event: Event) -> MetricStudy:
    if metrics.is_empty():
        return MetricStudy()
    panel = prepare(lay_out(metrics, anchored=event.at is not None))
    grid = panel.grid
    columns = choose_cut(panel, event.at) if panel.series else None
    if columns is None or not (shifts := find_shifts(panel, *columns)).judged.any():
        return MetricStudy(notes=["The metrics hold too few points to tell what is usual."])
    baseline_end, cut = columns
    baseline = Window(start=grid.time(0), end=grid.time(baseline_end - 1))

    alerting = _alerting(panel, event) & shifts.judged
    leading = _leading(panel, shifts, alerting, event)
    strength, notes = shifts.strength, []
    if leading is not None:
        strength = strength * _timing(panel, shifts, int(shifts.start[leading]))
    if (named := _named_metric(panel, event)) and alerting.any() and (leading is None or not alerting[leading]):
        strength = np.where([series.measure.role == "symptom" for series in panel.series], UNFELT, 1) * strength
        notes.append(f"{named} of {event.service}, which the alert names, shows no clear change.")

    rows = _best_rows(panel, shifts, strength)
    cpu = _cpu_states(panel, shifts)
    facts = [_fact(panel, shifts, row, float(strength[row]), cpu) for row in rows]
    gone = vanished(panel, baseline_end)
    first = None if leading is None else int(max(shifts.first[leading], min(baseline_end, shifts.start[leading])))
    onset = grid.time(first) if first is not None else min((fact.since for fact in gone if fact.since), default=None)
    return MetricStudy(
        facts=facts + gone,
        charts={panel.series[row].selector: _chart(panel, shifts, row) for row in rows},
        onset=onset,
        baseline=baseline,
        window=Window(start=grid.time(min(cut, cut if first is None else first)), end=grid.time(-1)),
        notes=notes,
    )


def _named_metric(panel: Panel, event: Event) -> str | None:
    labels = event.alert.labels if event.alert else {}
    own = {series.metric for series in panel.series if series.service == event.service}
    return next((value for value in labels.values() if value in own), None)


def _alerting(panel: Panel, event: Event) -> Array:
    """The series that the alert is about: the metric that it names, or else its service's latency and errors."""
    named = _named_metric(panel, event)
    own = np.array([series.component == event.service for series in panel.series], dtype=bool)
    if named:
        return own & np.array([series.metric == named for series in panel.series], dtype=bool)
    return np.asarray(own & panel.flags(measures.LATENCY, measures.ERRORS, measures.SUCCESS))


def _leading(panel: Panel, shifts: Shifts, alerting: Array, event: Event) -> int | None:
    """The series whose shift dates the incident."""
    telling = np.array([series.measure.role != "context" for series in panel.series], dtype=bool)
    enough = CLEAR_IN_ALERT if _named_metric(panel, event) else CLEAR
    for rows in (alerting & (shifts.strength >= enough), telling & (shifts.strength >= CLEAR)):
        if rows.any():
            column = likely_onset(panel, shifts.start[rows], shifts.strength[rows] ** 2, event.at)
            return int(np.where(rows & (shifts.start == column), shifts.strength, -1).argmax())
    return None


def _timing(panel: Panel, shifts: Shifts, onset: int) -> Array:
    """How well each shift's start fits the incident's."""
    roles = [series.measure.role for series in panel.series]
    lead = panel.grid.seconds[onset] - panel.grid.seconds[shifts.start]
    blur = 1.5 * panel.grid.step.total_seconds()  # a change part-way through a step shows in either of two
    early = blur + np.array([(ORIGIN_LEAD if role == "origin" else SYMPTOM_LEAD).total_seconds() for role in roles])
    late = 2 * (blur + SYMPTOM_LEAD.total_seconds())  # averaging windows delay some series more than others
    fit = np.exp(-((lead / np.where(lead > 0, early, late)) ** 4))
    return np.asarray(np.maximum(fit, [LEAST_TIMING[role] for role in roles]))


def _best_rows(panel: Panel, shifts: Shifts, strength: Array) -> list[int]:
    """One series for each component, metric and direction: replicas and routes would only repeat it."""
    best: dict[tuple[str, str, str, bool], int] = {}
    for row in sorted(np.flatnonzero(strength >= FAINTEST).tolist(), key=lambda row: -strength[row]):
        series = panel.series[row]
        best.setdefault((series.component, series.metric, series.measure.name, bool(shifts.rose[row])), row)
    return list(best.values())


def _cpu_states(panel: Panel, shifts: Shifts) -> dict[str, str]:
    """Whether each component's CPU use rose. Slow and busy is another fault than slow and idle."""
    rises: dict[str, float] = defaultdict(float)
    for row in np.flatnonzero(panel.flags(measures.CPU, measures.THROTTLING) & shifts.judged):
        rises[panel.series[row].service] = max(rises[panel.series[row].service], shifts.strength[row])
    return {service: "higher" if rise >= CLEAR / 2 else "steady" for service, rise in rises.items()}


def _fact(panel: Panel, shifts: Shifts, row: int, strength: float, cpu: dict[str, str]) -> Fact:
    series: Series = panel.series[row]
    usual, level = float(shifts.usual[row]), float(shifts.level[row])
    observed, expected = wording.number(level), wording.number(usual)
    direction = "rose" if level >= usual else "fell"
    window = Window(start=panel.grid.time(shifts.first[row]), end=panel.grid.time(shifts.end[row]))
    factor = f" ({wording.number(level / usual)} times)" if usual > 0 and level >= 1.5 * usual else ""
    seen_by = f", as {series.service} sees it" if series.component != series.service else ""
    detail = f"{series.name} {direction} from {expected} to {observed}{factor}{seen_by}"
    return Fact(
        component=series.component,
        role=series.measure.role,
        kind=f"metric.{series.measure.name}",
        field=series.name,
        observed=observed,
        expected=expected,
        strength=strength,
        since=window.start,
        details={
            "direction": direction,
            "shape": "climbing" if shifts.climbing[row] else "step",
            "cpu": cpu.get(series.component, "unmeasured"),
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
    points = tuple((panel.grid.time(column), float(panel.values[row, column])) for column in columns)
    return Chart(component=series.component, title=series.name, points=points, usual=float(shifts.usual[row]))
