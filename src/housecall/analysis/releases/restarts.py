"""Restarts, which are too rare to be judged as a level."""

import numpy as np

from housecall.analysis.metrics import measures
from housecall.analysis.metrics.series import Series
from housecall.analysis.numbers import Array, groups
from housecall.analysis.releases import sequential, stating
from housecall.analysis.releases.sides import Sides
from housecall.analysis.releases.tracks import instance_of
from housecall.analysis.releases.units import written
from housecall.core.facts import Evidence
from housecall.core.gate import Against, Comparison, Status
from housecall.core.tolerances import Allowance, GateRules

Row = tuple[Series, Array]


def compare_restarts(sides: Sides, against: Against, rules: GateRules, risk: float) -> list[Comparison]:
    """There is no warm-up here: a crash at start-up is a crash."""
    rows = []
    for row, key in enumerate(sides.grid.keys.iter_rows(named=True)):
        service, metric = key.pop("service"), key.pop("metric")
        if service == sides.release.service and measures.measure_of(metric) is measures.RESTARTS:
            labels = {name: value for name, value in key.items() if value}
            rows.append((Series(service, metric, labels, measures.RESTARTS), sides.grid.values[row]))
    families = [[rows[row] for row in same] for same in groups([series.metric for series, _ in rows])]
    allowances = [rules.allowance("restarts", family[0][0].metric, "hourly") for family in families]
    found = (
        _compare(family, sides, against, allowance, risk / len(families))
        for family, allowance in zip(families, allowances, strict=True)
        if allowance
    )
    return [each for each in found if each]


def _side(series: Series, sides: Sides, against: Against) -> str:
    side = sides.side(series.labels)
    if side != "mixed":
        return side
    # What counts restarts seldom knows versions, but an instance that came after the start is the release's.
    is_new = not instance_of(series.labels) or sides.is_new(series.labels)
    return "canary" if is_new or against == "before" else "baseline"


def _compare(family: list[Row], sides: Sides, against: Against, allowance: Allowance, risk: float) -> Comparison | None:
    new = [row for row in family if _side(row[0], sides, against) == "canary"]
    old = [row for row in family if _side(row[0], sides, against) == "baseline"]
    if against == "before" or not old:
        against, old = "before", family
    restarts, hours = _tally(new, ~sides.before, sides)
    usual, usual_hours = _tally(old, sides.before if against == "before" else ~sides.before, sides)
    if not hours:
        return None
    rate = usual / usual_hours if usual_hours else 0.0
    allowed = rate + allowance.tolerated(rate)
    # The baseline's few restarts give its rate only roughly, so a fail must beat the high end of it.
    high = allowed * (1 + 2 / np.sqrt(usual)) if usual else allowed
    status: Status = "ok"
    if restarts > allowed * hours:
        status = "worse" if sequential.too_many(restarts, high * hours, risk) else "suspect"
    here, there = stating.names(sides, against, mixed=False)
    detail = f"{restarts} {here} against {usual} {there}"
    return Comparison(
        signal="restarts",
        subject="Restarts",
        metric=new[0][0].metric,
        against=against,
        status=status,
        summary=f"Restarts: {detail}; up to {written(allowed, 'hourly')} for each instance is tolerated.",
        unit="hourly",
        baseline=rate,
        canary=restarts / hours,
        allowed=allowed,
        samples=int(max(np.isfinite(values[~sides.before]).sum() for _, values in new)),
        evidence=(
            Evidence(
                source="metrics",
                query=stating.selector([series for series, _ in new]),
                detail=f"Restarts: {detail}",
                window=stating.window(sides.grid, np.flatnonzero(~sides.before)),
            ),
        ),
    )


def _tally(rows: list[Row], inside: Array, sides: Sides) -> tuple[int, float]:
    """The restarts, and the hours that the instances ran."""
    restarts, seconds = 0.0, 0.0
    for series, values in rows:
        columns = np.flatnonzero(np.isfinite(values))
        if not (counted := inside[columns]).any():
            continue
        seconds += np.ptp(sides.seconds[columns[counted]]) + sides.grid.step.total_seconds()
        if measures.is_gauge(series.metric):
            restarts += _from_rates(values[columns], sides.seconds[columns], counted)
        else:
            first = 0 if sides.is_new(series.labels) else values[columns[0]]
            restarts += np.diff(values[columns], prepend=first).clip(0)[counted].sum()
    return round(restarts), seconds / 3600


def _from_rates(rates: Array, seconds: Array, counted: Array) -> float:
    return float((rates * np.diff(seconds, prepend=seconds[0]))[counted].sum())
