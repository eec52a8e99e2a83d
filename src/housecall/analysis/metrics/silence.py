"""Services whose series stopped while the others went on."""

from collections import defaultdict

import numpy as np

from housecall.analysis.metrics.series import Panel
from housecall.analysis.numbers import FAINTEST, grade
from housecall.core.facts import Evidence, Fact
from housecall.core.records import Window

LATE_COLUMNS = 1  # the newest scrape may simply not have arrived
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
    # When most services fall silent together, it is the monitoring that stopped.
    if 2 * len(silent) > len(reporting):
        return []
    return [_fact(panel, name, len(rows[name]), int(reporting[name][-1]), silent[name]) for name in silent]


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
