"""How much each shift bears on the event. Any large system has shifts that have nothing to do with it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from housecall.analysis.metrics import measures
from housecall.analysis.metrics.onset import likely_onset
from housecall.analysis.metrics.series import Panel
from housecall.analysis.metrics.shifts import Shifts
from housecall.analysis.numbers import Array, grade
from housecall.core.events import Event

CLEAR = 0.25  # the strength from which a shift can date the onset
CLEAR_IN_ALERT = 0.05  # the alert has already vouched for the metric that it names, so less will do

# How long before the incident a shift may begin and still belong to it.
SYMPTOM_LEAD = timedelta(minutes=1)  # slowness and failure reach the caller at once
STEP_LEAD = timedelta(minutes=10)  # a resource that jumped hurts soon, or not at all
CLIMB_LEAD = timedelta(hours=6)  # a leak or a filling disk can run long before anything hurts
LAG = timedelta(minutes=5)  # and how long after: averaging windows delay some series more than others
MISTIMED = 0.25  # what is left of a shift that began at another time

UNFELT = 0.5  # for symptoms elsewhere of a sort that the alerting service does not show
NOTABLE_PART = 0.04  # of the alerting service's added latency; small, since one request may make dozens of calls
OVER = 0.75  # with no time given, trouble that goes on comes before trouble that is over
COVERS = 0.7  # of the incident; a shift that ends sooner loses strength
OUTLASTED = 0.5  # and keeps at least this, since a burst can leave a backlog behind
HEADROOM = 0.3  # for a rise in a resource whose share of its limit stays low
LAST_SCRAPES = 3  # a series that is in none of these has ended

_DIGITS = re.compile(r"\d+")
_HEALTH = ((measures.LATENCY,), (measures.ERRORS, measures.SUCCESS))


@dataclass(frozen=True)
class Bearing:
    strength: Array  # for each series
    leading: int | None  # the series that dates the incident
    felt: bool  # whether that is the alert's own signal
    notes: list[str]


def weigh(panel: Panel, shifts: Shifts, event: Event) -> Bearing:
    strength = _within_limits(panel, shifts) * ~_drained(panel, shifts)
    if not event.at:
        strength = strength * np.where(shifts.eased, OVER, 1)
    named = _named_metric(panel, event)
    alerting = _alerting(panel, event, named) & shifts.judged
    moved = alerting & (strength >= (CLEAR_IN_ALERT if named else CLEAR))
    telling = np.array([series.measure.telling for series in panel.series], dtype=bool) & (strength >= CLEAR)
    leading = _leading(panel, shifts, strength, moved if moved.any() else telling, event)

    moments = [(event.at - panel.grid.time(0)).total_seconds()] if event.at else []
    # If the alert's own signal is there and flat, a shift elsewhere has no claim to date the incident.
    if leading is not None and (moved.any() or not (alerting.any() and event.at)):
        moments.append(panel.grid.seconds[shifts.start[leading]])
    if moments:
        strength = strength * _timing(panel, shifts, min(moments), max(moments))

    if leading is not None and moved.any():
        strength = strength * _staying_power(shifts, leading)

    notes = []
    if named and alerting.any() and not moved.any():
        notes.append(f"{named} of {event.service}, which the alert names, shows no clear change.")
    if named or moved.any():
        strength = strength * _felt(panel, shifts, moved, event)
    strength = strength * _large_enough(panel, shifts, strength, moved)
    return Bearing(strength, leading, bool(moved.any()), notes)


def _drained(panel: Panel, shifts: Shifts) -> Array:
    """A replica's traffic that fell as it was retired, while others of its service go on."""
    reporting = np.asarray(panel.seen[:, -LAST_SCRAPES:].any(axis=1))
    going_on = {(each.service, each.metric) for each, alive in zip(panel.series, reporting, strict=True) if alive}
    replaced = np.array([(each.service, each.metric) in going_on for each in panel.series], dtype=bool)
    return np.asarray(panel.flags(measures.TRAFFIC, measures.VOLUME) & ~shifts.rose & ~reporting & replaced)


def _within_limits(panel: Panel, shifts: Shifts) -> Array:
    """Where a resource is also given as a share of its limit, that share says how much a rise matters."""
    shares: dict[tuple[str, str], float] = {}
    keys = [(series.service, series.measure.name) for series in panel.series]
    for row in np.flatnonzero(np.isfinite(panel.full) & shifts.judged):
        shares[keys[row]] = max(shares.get(keys[row], 0), shifts.strength[row])
    by_share = np.array([shares.get(key, 1.0) for key in keys])
    capped = panel.flags(measures.CPU, measures.MEMORY, measures.DISK) & ~shifts.climbing
    return np.where(capped, np.clip(by_share, HEADROOM * shifts.strength, shifts.strength), shifts.strength)


def _named_metric(panel: Panel, event: Event) -> str | None:
    labels = event.alert.labels if event.alert else {}
    own = {series.metric for series in panel.series if series.service == event.service}
    # A live source names the alert's own expression after the alert.
    expressions = (metric for metric in sorted(own) if event.alert and metric.startswith(f"{event.alert.name}:alert"))
    return next((value for value in labels.values() if value in own), None) or next(expressions, None)


def _alerting(panel: Panel, event: Event, named: str | None) -> Array:
    """The series that the alert is about: the metric that it names, or else its service's health."""
    if named:
        return np.array([each.component == event.service and each.metric == named for each in panel.series], dtype=bool)
    about = measures.measure_of(event.alert.name) if event.alert else None  # as in HighMemoryUsage
    wanted = {"latency", "errors", *([about.name] if about and about.telling else [])}
    return np.array(
        [each.component == event.service and each.measure.name in wanted for each in panel.series], dtype=bool
    )


def _leading(panel: Panel, shifts: Shifts, strength: Array, rows: Array, event: Event) -> int | None:
    if not rows.any():
        return None
    column = likely_onset(panel, shifts.start[rows], strength[rows] ** 2, event.at)
    return int(np.where(rows & (shifts.start == column), strength, -1).argmax())


def _timing(panel: Panel, shifts: Shifts, earliest: float, latest: float) -> Array:
    """How well each shift's start fits an incident that began between the two moments."""
    began = panel.grid.seconds[shifts.start]
    blur = 1.5 * panel.grid.step.total_seconds()  # a change part-way through a step shows in either of two
    origin = np.array([series.measure.role == "origin" for series in panel.series], dtype=bool)
    lead = np.where(shifts.climbing, CLIMB_LEAD.total_seconds(), STEP_LEAD.total_seconds())
    lead = np.where(origin, lead, SYMPTOM_LEAD.total_seconds())
    miss = np.maximum((earliest - began) / (blur + lead), (began - latest) / (blur + LAG.total_seconds()))
    return np.asarray(np.maximum(np.exp(-(np.maximum(miss, 0) ** 4)), MISTIMED))


def _staying_power(shifts: Shifts, leading: int) -> Array:
    """What was over while the alert's signal went on for long is not what keeps it up."""
    began, ended = shifts.start[leading], shifts.end[leading]
    covered = (shifts.end - began + 1) / (ended - began + 1)
    return np.where(shifts.eased, np.clip(covered / COVERS, OUTLASTED, 1), 1.0)


def _felt(panel: Panel, shifts: Shifts, moved: Array, event: Event) -> Array:
    """Errors elsewhere do not account for an alert on a service that is only slow, and so on."""
    own = np.array([series.component == event.service for series in panel.series], dtype=bool) & shifts.judged
    factor = np.ones(len(panel.series))
    for sort in _HEALTH:
        rows = panel.flags(*sort)
        shown = (rows & moved).any() or (moved.any() and (rows & own & (shifts.strength >= CLEAR)).any())
        if (rows & own).any() and not shown:
            factor[rows] = UNFELT
    return factor


def _large_enough(panel: Panel, shifts: Shifts, strength: Array, moved: Array) -> Array:
    """A dependency that gained 10 ms, however many times its usual, is not why the caller gained 5 s."""
    timed = panel.flags(measures.LATENCY)
    added = np.nan_to_num(shifts.level - shifts.usual)
    felt: dict[str, float] = {}
    # With no signal of the alert's own to go by, the slowest service stands in for it.
    for row in np.flatnonzero((moved if moved.any() else strength >= CLEAR) & timed & (added > 0)):
        felt[panel.series[row].name] = max(felt.get(panel.series[row].name, 0), added[row])
    whole = np.array([felt.get(series.name, np.nan) for series in panel.series])
    if felt:
        # Quantiles share a unit, so the least of them will do for one that the alerting service does not show.
        whole = np.where(np.isnan(whole) & _alike(panel, felt), min(felt.values()), whole)
    part = np.maximum(grade(added / whole, NOTABLE_PART), MISTIMED)
    return np.where(timed & np.isfinite(whole), part, 1.0)


def _alike(panel: Panel, names: Iterable[str]) -> Array:
    """The series whose names differ from one of these only in their digits."""
    stems = {_DIGITS.sub("", name) for name in names}
    return np.array([_DIGITS.sub("", series.name) in stems for series in panel.series], dtype=bool)
