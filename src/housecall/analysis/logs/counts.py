"""Templates that are new, surging or gone."""

from typing import Any

import polars as pl

from housecall.analysis import wording
from housecall.analysis.contrasts import rate_change
from housecall.analysis.logs.templates import IS_ERROR, IS_TROUBLE
from housecall.analysis.numbers import FAINTEST, grade
from housecall.analysis.periods import Periods
from housecall.core.facts import Evidence, Fact
from housecall.core.records import Window

NOTABLE_SIGMAS = 4.0
NOTABLE_FACTOR = 5.0
NO_PAST = 0.5  # for a service that logged nothing in the baseline: it may have been quiet, or its log cut short
LONE_FATAL = 0.6  # one new fatal line is evidence enough
MOST_PER_SERVICE = 3  # of each kind and severity
SLICES = 40  # time with no line from anyone is a gap in collection, and is measured in this many slices


def count_facts(lines: pl.DataFrame, periods: Periods) -> list[Fact]:
    """`lines` has templates, and `after`."""
    seconds_before, seconds_after = (
        _covered(lines["time"].filter(lines["after"] == after), window)
        for after, window in ((False, periods.baseline), (True, periods.incident))
    )
    if not seconds_before or not seconds_after:
        return []
    table = (
        lines.lazy()
        .group_by("service", "template", "level")
        .agg(
            hits_before=(~pl.col("after")).sum(),
            hits_now=pl.col("after").sum(),
            first=pl.col("time").min(),
            since=pl.col("time").filter("after").min(),
            example=pl.col("message").last(),
        )
        .collect()
    )
    # A log that was cut to its last lines has only a part of the baseline.
    start, end = periods.baseline.start, periods.baseline.end
    part = ((end - pl.col("first").min().over("service")) / (end - start)).clip(NO_PAST, 1)
    table = table.with_columns(before=seconds_before * part, now=seconds_after, severity=_severity())
    strength = pl.lit(pl.Series(rate_change(table, NOTABLE_SIGMAS, NOTABLE_FACTOR)))
    new, gone = pl.col("hits_before") == 0, pl.col("hits_now") == 0
    rose = pl.col("hits_now") / pl.col("now") > pl.col("hits_before") / pl.col("before")
    strength = pl.when(new & (pl.col("level") == "fatal")).then(strength.clip(LONE_FATAL)).otherwise(strength)
    table = (
        table.with_columns(
            kind=pl.when(new).then(pl.lit("new")).when(gone).then(pl.lit("gone")).when(rose).then(pl.lit("surge")),
            strength=strength * pl.when(pl.sum("hits_before").over("service") > 0).then(1).otherwise(NO_PAST),
        )
        .filter(pl.col("kind").is_not_null(), pl.col("strength") >= FAINTEST)
        .sort(["strength", "service", "template", "level"], descending=[True, False, False, False])
        .group_by("service", "kind", "severity", maintain_order=True)
        .head(MOST_PER_SERVICE)
    )
    return [_fact(row, periods) for row in table.to_dicts()]


def standing_errors(logs: pl.DataFrame) -> list[Fact]:
    """With no baseline to compare with, each service's most frequent error is still a lead."""
    table = (
        logs.group_by("service", "template")
        .agg(count=pl.len(), example=pl.col("message").last())
        .sort(["count", "service", "template"], descending=[True, False, False])
        .unique("service", keep="first", maintain_order=True)
    )
    return [
        Fact(
            component=service,
            role="symptom",
            kind="log.standing",
            field=template,
            observed=f"{count:,}",
            expected="unknown",
            strength=0.5 + grade(float(count), 10) / 2,
            details={"line": wording.quote(example), "severity": "error"},
            evidence=(
                Evidence(
                    source="logs",
                    query=_query(service, template),
                    detail=f"{count:,} like this, with no baseline to compare: {wording.quote(example)}",
                ),
            ),
        )
        for service, template, count, example in table.iter_rows()
    ]


def _severity() -> pl.Expr:
    return pl.when(IS_ERROR).then(pl.lit("error")).when(IS_TROUBLE).then(pl.lit("warn")).otherwise(pl.lit("info"))


def _covered(times: pl.Series, window: Window) -> float:
    """Seconds of the window from its first line on, less any silence so long that collection must have stopped."""
    length = (window.end - window.start).total_seconds()
    if len(times) < SLICES * 5 or not length:  # too few lines to tell a gap from quiet
        return length
    slices = ((times - window.start).dt.total_microseconds() * (SLICES / 1e6 / length)).floor()
    return length * min(slices.n_unique() / SLICES, 1)


def _query(service: str, template: str) -> str:
    return f'service="{service}" template="{template}"'


def _fact(row: dict[str, Any], periods: Periods) -> Fact:
    observed = f"{wording.number(60 * row['hits_now'] / row['now'])} a minute"
    expected = f"{wording.number(60 * row['hits_before'] / row['before'])} a minute"
    line = wording.quote(row["example"])
    detail = f"{row['hits_now']:,} like this ({observed}), against {row['hits_before']:,} ({expected}) before: {line}"
    return Fact(
        component=row["service"],
        role="symptom",
        kind=f"log.{row['kind']}",
        field=row["template"],
        observed=observed,
        expected=expected,
        strength=row["strength"],
        since=row["since"] if row["kind"] == "new" else periods.incident.start,
        details={"line": line, "severity": row["severity"]},
        evidence=(
            Evidence(
                source="logs", query=_query(row["service"], row["template"]), detail=detail, window=periods.incident
            ),
        ),
    )
