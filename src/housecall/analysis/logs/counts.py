"""Templates that are new, surging or gone."""

import re
from collections.abc import Collection
from typing import Any

import polars as pl

from housecall.analysis import wording
from housecall.analysis.logs.templates import IS_ERROR, IS_TROUBLE
from housecall.analysis.numbers import FAINTEST, grade, rate_rise
from housecall.analysis.periods import Periods
from housecall.core.facts import Evidence, Fact
from housecall.core.records import Window

NOTABLE_SIGMAS = 4.0
NOTABLE_FACTOR = 5.0
NO_PAST = 0.5  # for a service that logged nothing in the baseline: it may have been quiet, or its log cut short
LONE_FATAL = 0.6  # one new fatal line is evidence enough
MOST_PER_SERVICE = 3  # of each kind and severity
SLICES = 40  # time with no line from anyone is a gap in collection, and is measured in this many slices
_NAME = re.compile(r"[A-Za-z][\w-]*")


def count_facts(lines: pl.DataFrame, periods: Periods, components: Collection[str]) -> list[Fact]:
    """`lines` has templates, and `after`."""
    seconds_before, seconds_after = (
        _covered(lines.filter(pl.col("after") == after)["time"], window)
        for after, window in ((False, periods.baseline), (True, periods.incident))
    )
    if not seconds_before or not seconds_after:
        return []
    after, before = pl.col("count_after"), pl.col("count_before")
    sigmas = rate_rise(before, pl.lit(seconds_before), after, pl.lit(seconds_after))
    expected = before * (seconds_after / seconds_before)
    factor = ((after + 0.5) / (expected + 0.5)).log().abs()
    strength = grade(sigmas.abs(), NOTABLE_SIGMAS, 3) * grade(factor, pl.lit(NOTABLE_FACTOR).log())
    strength = pl.when(pl.col("fatal") & (before == 0)).then(strength.clip(LONE_FATAL)).otherwise(strength)
    kind = (
        pl.when(before == 0)
        .then(pl.lit("new"))
        .when(after == 0)
        .then(pl.lit("gone"))
        .when(sigmas > 0)
        .then(pl.lit("surge"))
    )
    table = (
        lines.lazy()
        .group_by("service", "template", severity=_severity())
        .agg(
            count_before=(~pl.col("after")).sum(),
            count_after=pl.col("after").sum(),
            since=pl.col("time").filter("after").min(),
            example=pl.col("message").last(),
            fatal=(pl.col("level") == "fatal").any(),
        )
        .with_columns(
            kind=kind, strength=strength * pl.when(before.sum().over("service") > 0).then(1).otherwise(NO_PAST)
        )
        .filter(pl.col("kind").is_not_null(), pl.col("strength") >= FAINTEST)
        .sort(["strength", "service", "template"], descending=[True, False, False])
        .group_by("service", "kind", "severity", maintain_order=True)
        .head(MOST_PER_SERVICE)
        .collect()
    )
    facts = [_fact(row, periods, seconds_before, seconds_after) for row in table.iter_rows(named=True)]
    return facts + [accused for fact in facts for accused in _accusations(fact, components)]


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


def _fact(row: dict[str, Any], periods: Periods, seconds_before: float, seconds_after: float) -> Fact:
    observed = f"{wording.number(60 * row['count_after'] / seconds_after)} a minute"
    expected = f"{wording.number(60 * row['count_before'] / seconds_before)} a minute"
    line = wording.quote(row["example"])
    detail = (
        f"{row['count_after']:,} like this ({observed}), against {row['count_before']:,} ({expected}) before: {line}"
    )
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


def _accusations(fact: Fact, components: Collection[str]) -> list[Fact]:
    """A service that is down says nothing itself, but its callers' errors name it."""
    if fact.kind == "log.gone" or fact.details["severity"] == "info":
        return []
    named = {name for name in _NAME.findall(fact.details["line"]) if name in components} - {fact.component}
    details = {**fact.details, "caller": fact.component}
    return [
        fact.model_copy(update={"component": name, "kind": "log.named", "details": details}) for name in sorted(named)
    ]
