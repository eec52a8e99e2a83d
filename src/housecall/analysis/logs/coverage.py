"""For how long logs were really collected. A rate taken over time that was not would be too low."""

import polars as pl

from housecall.analysis.logs.severity import IS_TROUBLE
from housecall.analysis.periods import Periods
from housecall.core.records import Window
from housecall.core.tables import engine_for

SLICES = 40  # time with no line from anyone is a gap in collection, and is measured in this many slices
STEADY = 0.8  # of the incident's slices have routine lines from a service that is never silent
FRAGMENT = 0.5  # of the baseline's slices, at most
FEWEST_LINES = 5
MOST_HOLES = 3  # a quiet service has a silence after most lines; a rotation or a stalled collector leaves one


def length(window: Window) -> float:
    return (window.end - window.start).total_seconds()


def covered(times: pl.Series, window: Window) -> float:
    """Seconds of the window, less any silence so long that collection must have stopped."""
    if len(times) < SLICES * 5 or not length(window):  # too few lines to tell a gap from quiet
        return length(window)
    slices: int = times.to_frame("time").select(_slice(window).n_unique()).item()
    return length(window) * min(slices / SLICES, 1)


def fragments(lines: pl.DataFrame, periods: Periods) -> pl.DataFrame:
    """The services that log without pause, yet have only a fragment of the baseline; and its `seconds`."""
    baseline, incident, time = periods.baseline, periods.incident, pl.col("time")
    rows = lines.lazy().select("service", "time", routine=~IS_TROUBLE)
    earlier = rows.filter(time < baseline.end)
    holed = (
        earlier.group_by("service")
        .agg(pl.sum("routine"), slices=_slice(baseline).n_unique())
        .filter(pl.col("routine") >= FEWEST_LINES, pl.col("slices") <= FRAGMENT * SLICES)
    )
    steady = (
        rows.join(holed, on="service", how="semi")
        .filter("routine", time.is_between(incident.start, incident.end))
        .group_by("service")
        .agg(slices=_slice(incident).n_unique())
        .filter(pl.col("slices") >= STEADY * SLICES)
    )
    pause = time.sort().diff().dt.total_microseconds() / 1e6
    is_hole = pause > length(baseline) / SLICES
    return (
        earlier.join(steady, on="service", how="semi")
        .group_by("service")
        .agg(seconds=pause.filter(~is_hole).sum().clip(1), holes=is_hole.sum())
        .filter(pl.col("holes") <= MOST_HOLES)
        .drop("holes")
        .collect(engine=engine_for(lines.height))
    )


def _slice(window: Window) -> pl.Expr:
    return ((pl.col("time") - window.start).dt.total_microseconds() * (SLICES / 1e6 / length(window))).floor()
