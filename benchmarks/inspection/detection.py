"""Run the inspect agent itself, with the built-in Skills and no memory, on replayed and simulated series."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from benchmarks.inspection import alarms, simulation
from housecall.agents.inspection.observing import Observation, observe
from housecall.agents.inspection.sightings import INFO
from housecall.analysis.inspection import anomalies
from housecall.core.bundle import Bundle
from housecall.core.events import Event
from housecall.core.inspection import Finding
from housecall.core.tables import Signals
from housecall.skills.pool import built_in

LARGE_FLEET = 10_000


def look(metrics: pl.DataFrame, now: datetime) -> Observation:
    bundle = Bundle("benchmark", Signals(metrics=metrics), now)
    return asyncio.run(observe(Event(scene="inspect"), bundle, built_in(), scope="", progress=lambda _: None))


def opened(seen: Observation) -> list[Finding]:
    return [one.finding for one in seen.seen if one.level.score >= INFO]


def hourly(series: Sequence[alarms.Labelled], *, as_in_large_fleet: bool = False) -> dict[str, object]:
    """Any finding is an alarm, whatever its kind and severity. One that stands for many is an alarm on each."""

    def alarmed(metrics: pl.DataFrame, now: datetime) -> set[str]:
        return {name for finding in opened(look(metrics, now)) for name in finding.affected or [finding.component]}

    bar = anomalies.bar
    if as_in_large_fleet:  # spares replaying ten thousand other series beside these
        anomalies.bar = lambda _: bar(LARGE_FLEET)
    try:
        return alarms.beside_three_sigma(series, alarms.replay(series, alarmed))
    finally:
        anomalies.bar = bar


def quiet(seeds: Sequence[int], services: int, days: int, rough: bool) -> dict[str, object]:
    """Findings on healthy fleets, each of which is false."""
    kinds: Counter[str] = Counter()
    for seed in seeds:
        fleet = simulation.healthy_fleet(seed, services, days, rough)
        kinds.update(f"{finding.kind} {finding.severity}" for finding in opened(look(fleet, fleet["time"].max())))
    mean = round(kinds.total() / len(seeds), 2)
    return {"series": 10 * services, "days": days, "fleets": len(seeds), "findings_a_fleet": mean, "all": dict(kinds)}


def _table(metric: str, series: np.ndarray) -> tuple[pl.DataFrame, datetime]:
    """Each row as a service named by its number, and the time of the last column."""
    step = timedelta(seconds=alarms.STEP)
    now = alarms.BEGINNING + step * (series.shape[1] - 1)
    times = pl.datetime_range(alarms.BEGINNING, now, step, eager=True)
    each = ({"time": times, "service": str(row), "metric": metric, "value": own} for row, own in enumerate(series))
    return pl.concat(map(pl.DataFrame, each)), now


def drifts(seed: int, count: int, rough: bool) -> dict[str, float]:
    """What staying quiet under slow swings costs: the share of real drifts that are found."""
    found = opened(look(*_table("latency_seconds", simulation.drifting_latencies(seed, count, rough))))
    return {"series": count, "found": round(sum(one.kind == "risk.latency" for one in found) / count, 3)}


def forecasts(seed: int, count: int, changing: bool) -> dict[str, float]:
    """Disks that fill in two to ten days at their mean pace."""
    used, truth = simulation.filling_disks(seed, count, changing)
    metrics, now = _table("disk_used_ratio", used)
    due = {int(finding.component): finding.due for finding in opened(look(metrics, now)) if finding.due}
    earliest, likely, latest = np.array(
        [
            [(time - now) / timedelta(days=1) if time else np.inf for time in (d.earliest, d.at, d.latest)]
            for d in due.values()
        ]
    ).T
    real = truth[list(due)]
    return {
        "disks": count,
        "forecast": round(len(due) / count, 3),
        "coverage": round(float(((earliest <= real) & (real <= latest)).mean()), 3),
        "sooner_than_earliest": round(float((real < earliest).mean()), 3),
        "median_error": round(float(np.median(np.abs(likely - real) / np.minimum(real, 1e9))), 3),
        "median_width": round(float(np.median((latest - earliest) / likely)), 3),
    }
