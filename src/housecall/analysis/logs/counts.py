"""Templates that are new, surging or gone."""

from datetime import timedelta
from typing import Any

import polars as pl

from housecall.analysis import wording
from housecall.analysis.contrasts import rate_change
from housecall.analysis.logs.severity import IS_ERROR, IS_TROUBLE, is_relayed
from housecall.analysis.numbers import FAINTEST
from housecall.analysis.periods import Periods
from housecall.core.facts import Evidence, Fact
from housecall.core.records import Window

NOTABLE_SIGMAS = 4.0
NOTABLE_FACTOR = 5.0
NO_PAST = 0.5  # for a service that logged nothing in the baseline: it may have been quiet, or its log cut short
LONE_FATAL = 0.6  # one new fatal line is evidence enough
MOST_PER_SERVICE = 3  # of each kind and severity
RECURS = timedelta(seconds=30)
SLICES = 40  # time with no line from anyone is a gap in collection, and is measured in this many slices


def count_facts(lines: pl.DataFrame, periods: Periods, *, trouble_only: bool = False) -> list[Fact]:
    """`lines` has templates. Where they are `trouble_only`, silence is health, and no sign of a log cut short."""
    baseline, incident, time = periods.baseline, periods.incident, pl.col("time")
    before, during = time < baseline.end, time.is_between(incident.start, incident.end)
    seconds_before, seconds_now = (
        _length(window) if trouble_only else _covered(lines.select(time.filter(inside)).to_series(), window)
        for inside, window in ((before, baseline), (during, incident))
    )
    if not seconds_before or not seconds_now:
        return []
    table = (
        lines.lazy()
        .filter(time <= incident.end)
        .group_by("service", "template", "level")
        .agg(
            hits_before=before.sum(),
            hits_now=during.sum(),
            hits=pl.len(),
            first=time.min(),
            last=time.max(),
            example=pl.last("message"),
        )
        .collect()
    )
    # An error that the baseline lacks is news even if it came between the two periods, as a crash's last line does.
    early = (pl.col("hits_before") == 0) & IS_TROUBLE & (pl.col("first") < incident.start)
    # A log that was cut to its last lines has only a part of the baseline.
    part = ((baseline.end - pl.col("first").min().over("service")) / (baseline.end - baseline.start)).clip(NO_PAST, 1)
    table = table.with_columns(
        hits_now=pl.when(early).then("hits").otherwise("hits_now"),
        before=seconds_before * (pl.lit(1.0) if trouble_only else part),
        now=seconds_now + pl.when(early).then((incident.start - pl.col("first")).dt.total_seconds()).otherwise(0),
        start=pl.when(early).then("first").otherwise(pl.lit(incident.start)),
        has_past=(pl.sum("hits_before").over("service") > 0) | trouble_only,
        severity=_severity(),
    ).filter(pl.col("hits_before") + pl.col("hits_now") > 0)
    strength = pl.lit(pl.Series(rate_change(table, NOTABLE_SIGMAS, NOTABLE_FACTOR)))
    # A start-up banner comes once, however many lines it has. Only what used to recur can be gone.
    recurred = pl.col("last") - pl.col("first") >= max(RECURS, (baseline.end - baseline.start) / 2)
    new, gone = pl.col("hits_before") == 0, (pl.col("hits_now") == 0) & recurred
    rose = pl.col("hits_now") / pl.col("now") > pl.col("hits_before") / pl.col("before")
    strength = pl.when(new & (pl.col("level") == "fatal")).then(strength.clip(LONE_FATAL)).otherwise(strength)
    table = (
        table.with_columns(
            kind=pl.when(new).then(pl.lit("new")).when(gone).then(pl.lit("gone")).when(rose).then(pl.lit("surge")),
            strength=strength * pl.when("has_past").then(1).otherwise(NO_PAST),
        )
        .filter(pl.col("kind").is_not_null(), pl.col("strength") >= FAINTEST)
        .sort(["strength", "service", "template", "level"], descending=[True, False, False, False])
        .group_by("service", "kind", "severity", maintain_order=True)
        .head(MOST_PER_SERVICE)
    )
    return [_fact(row, periods) for row in table.to_dicts()]


def _severity() -> pl.Expr:
    return pl.when(IS_ERROR).then(pl.lit("error")).when(IS_TROUBLE).then(pl.lit("warn")).otherwise(pl.lit("info"))


def _length(window: Window) -> float:
    return (window.end - window.start).total_seconds()


def _covered(times: pl.Series, window: Window) -> float:
    """Seconds of the window, less any silence so long that collection must have stopped."""
    length = _length(window)
    if len(times) < SLICES * 5 or not length:  # too few lines to tell a gap from quiet
        return length
    slices = ((times - window.start).dt.total_microseconds() * (SLICES / 1e6 / length)).floor()
    return length * min(slices.n_unique() / SLICES, 1)


def query(service: str, template: str) -> str:
    return f'service="{service}" template="{template}"'


def _fact(row: dict[str, Any], periods: Periods) -> Fact:
    observed = f"{wording.number(60 * row['hits_now'] / row['now'])} a minute"
    expected = f"{wording.number(60 * row['hits_before'] / row['before'])} a minute"
    line = wording.quote(row["example"])
    past = (
        f"against {row['hits_before']:,} ({expected}) before" if row["has_past"] else "from a log with no earlier line"
    )
    detail = f"{row['hits_now']:,} like this ({observed}), {past}: {line}"
    relayed = row["kind"] != "gone" and row["severity"] != "info" and is_relayed(line)
    return Fact(
        component=row["service"],
        role="symptom",
        kind="log.relayed" if relayed else f"log.{row['kind']}",
        field=row["template"],
        observed=observed,
        expected=expected,
        strength=row["strength"],
        since=row["first"] if row["kind"] == "new" else periods.incident.start,
        details={"line": line, "severity": row["severity"]},
        evidence=(
            Evidence(
                source="logs",
                query=query(row["service"], row["template"]),
                detail=detail,
                window=Window(start=row["start"], end=periods.incident.end),
            ),
        ),
    )
