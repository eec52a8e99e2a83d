"""Trouble that is no shift: series that stopped, and series that were bad all along."""

from collections import defaultdict

import numpy as np

from housecall.analysis import wording
from housecall.analysis.metrics import measures
from housecall.analysis.metrics.series import Panel
from housecall.analysis.metrics.shifts import Shifts
from housecall.analysis.numbers import FAINTEST, grade, quantiles
from housecall.core.facts import Evidence, Fact
from housecall.core.records import Window

LATE_COLUMNS = 1  # the newest scrape may simply not have arrived
EN_MASSE = 0.4  # when most services fall silent together, it is more likely the monitoring that stopped
MOSTLY = 0.5
FULL_DISK = 0.98
NOTABLE_MISSES = 2.0  # in units of the longest gap that the service has shown before


def vanished(panel: Panel, baseline_end: int) -> list[Fact]:
    rows: dict[str, list[int]] = defaultdict(list)
    for row, series in enumerate(panel.series):
        rows[series.service].append(row)
    reporting = {service: np.flatnonzero(panel.seen[own].any(axis=0)) for service, own in rows.items()}
    count = len(panel.grid.times)
    strengths = {}
    for service, columns in reporting.items():
        if len(columns) >= 4 and columns[0] < baseline_end <= columns[-1] + 1:
            missed = float(count - 1 - columns[-1] - LATE_COLUMNS)
            strengths[service] = grade(missed / np.diff(columns).max(), NOTABLE_MISSES, 3)
    silent = {service: strength for service, strength in strengths.items() if strength >= FAINTEST}
    if 2 * len(silent) > len(reporting):
        silent = {service: strength * EN_MASSE for service, strength in silent.items()}
    return [_fact(panel, name, len(rows[name]), int(reporting[name][-1]), silent[name]) for name in silent]


def standing(panel: Panel, shifts: Shifts) -> list[Fact]:
    """A target that is down, a disk that is full or requests that mostly fail, from the first point to the last."""
    lowest, highest = quantiles(panel.values, 0, 1)
    down = np.array([series.metric in ("up", "probe_success") for series in panel.series], dtype=bool) & (highest == 0)
    full = panel.flags(measures.DISK) & (lowest >= FULL_DISK * panel.full) & (shifts.strength < FAINTEST)
    failing = panel.flags(measures.ERRORS) & (lowest >= MOSTLY * panel.full) & (shifts.strength < FAINTEST)
    # A ratio of errors may have no series until the first one, and then says nothing of the time before.
    failing &= panel.seen[:, : panel.seen.shape[1] // 4 + 1].any(axis=1)
    window = Window(start=panel.grid.time(0), end=panel.grid.time(-1))
    found = {}
    for row in np.flatnonzero(down | full | failing):
        series, value = panel.series[row], wording.number(lowest[row])
        detail = f"{series.name} is {value}{'' if down[row] else ' or more'} throughout"
        found[series.component, series.metric] = Fact(
            component=series.component,
            role="origin",
            kind="metric.standing",
            field=series.name,
            observed=value,
            expected="1" if down[row] else "less",
            evidence=(Evidence(source="metrics", query=series.selector, detail=detail, window=window),),
        )
    return list(found.values())


def _fact(panel: Panel, service: str, series: int, last: int, strength: float) -> Fact:
    window = Window(start=panel.grid.time(last + 1), end=panel.grid.time(-1))
    stopped = f"{panel.grid.time(last):%H:%M:%S} UTC"
    detail = f"none of its {series} series has a sample after {stopped}, while other services' go on"
    return Fact(
        component=service,
        role="origin",
        kind="metric.vanished",
        field="all series",
        observed=f"no sample after {stopped}",
        expected="samples to the end",
        strength=float(strength),
        since=window.start,
        evidence=(Evidence(source="metrics", query=f'{{service="{service}"}}', detail=detail, window=window),),
    )
