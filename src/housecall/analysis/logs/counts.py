"""Templates that are new, surging or gone."""

from datetime import timedelta
from typing import Any

import polars as pl

from housecall.analysis import wording
from housecall.analysis.contrasts import rate_change
from housecall.analysis.logs.coverage import covered, fragments, length
from housecall.analysis.logs.severity import IS_ERROR, IS_TROUBLE, is_relayed
from housecall.analysis.numbers import FAINTEST
from housecall.analysis.periods import Periods
from housecall.core.facts import Evidence, Fact
from housecall.core.records import Window
from housecall.core.tables import engine_for

NOTABLE_SIGMAS = 4.0
NOTABLE_FACTOR = 5.0
NO_PAST = 0.5  # for a service that logged nothing in the baseline: it may have been quiet, or its log cut short
LONE_FATAL = 0.6  # one new fatal line is evidence enough
MOST_PER_SERVICE = 3  # of each kind and severity
RECURS = timedelta(seconds=30)
IN_STEP = 2.0  # an error whose share of the lines rose by less than this came with the traffic
WITH_TRAFFIC = 0.5  # its strength at most, which leaves it a lead
_EXCEPTION = r"^[\w.$]+(?:Error|Exception): "


def count_facts(lines: pl.DataFrame, periods: Periods, *, trouble_only: bool = False) -> list[Fact]:
    """`lines` has templates. Where they are `trouble_only`, silence is health, and no sign of a log cut short."""
    baseline, incident, time = periods.baseline, periods.incident, pl.col("time")
    before, during = time < baseline.end, time.is_between(incident.start, incident.end)
    seconds_before, seconds_now = (
        length(window) if trouble_only else covered(lines.select(time.filter(inside)).to_series(), window)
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
        .collect(engine=engine_for(lines.height))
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
    table = _graded(table, None if trouble_only else fragments(lines, periods))
    strength = pl.col("strength")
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
        .pipe(_one_line_a_traceback)
        .sort(["strength", "service", "template", "level"], descending=[True, False, False, False])
        .group_by("service", "kind", "severity", maintain_order=True)
        .head(MOST_PER_SERVICE)
    )
    return [_fact(row, periods) for row in table.to_dicts()]


def _graded(table: pl.DataFrame, short: pl.DataFrame | None) -> pl.DataFrame:
    """Add `strength` and `in_step`. `short` is the baseline's fragments, or None where only trouble was read."""

    def graded(rows: pl.DataFrame) -> pl.Series:
        return pl.Series(rate_change(rows, NOTABLE_SIGMAS, NOTABLE_FACTOR))

    if short is None:
        return table.with_columns(strength=graded(table), in_step=False)
    table = table.join(short, on="service", how="left")
    # A fragment cannot show an error to be new, nor to be old: so that stays a lead.
    unseen = pl.when(pl.col("hits_before") == 0).then(NO_PAST * graded(table))
    table = table.with_columns(before=pl.min_horizontal("before", "seconds"))
    before, now = (pl.col(hits).filter(~IS_TROUBLE).sum().over("service") for hits in ("hits_before", "hits_now"))
    in_step = IS_TROUBLE & (pl.col("hits_now") * before < IN_STEP * pl.col("hits_before") * now) & (before > 0)
    in_step &= pl.col("hits_now") / pl.col("now") > IN_STEP * pl.col("hits_before") / pl.col("before")
    strength = pl.max_horizontal(graded(table), unseen).clip(0, pl.when(in_step).then(WITH_TRAFFIC).otherwise(1))
    return table.with_columns(strength=strength, in_step=in_step)


def _one_line_a_traceback(table: pl.DataFrame) -> pl.DataFrame:
    """Python prints one failure as several lines that always come together. The last says what went wrong."""
    together = ["service", "hits", *(pl.col(name).dt.truncate("1s") for name in ("first", "last"))]
    opens, closes = (pl.col("example").str.contains(each) for each in (r"^Traceback \(", _EXCEPTION))
    return table.filter(closes | ~(opens.any() & closes.any()).over(together))


def _severity() -> pl.Expr:
    return pl.when(IS_ERROR).then(pl.lit("error")).when(IS_TROUBLE).then(pl.lit("warn")).otherwise(pl.lit("info"))


def query(service: str, template: str) -> str:
    return f'service="{service}" template="{template}"'


def _fact(row: dict[str, Any], periods: Periods) -> Fact:
    observed = f"{wording.number(60 * row['hits_now'] / row['now'])} a minute"
    expected = f"{wording.number(60 * row['hits_before'] / row['before'])} a minute"
    line = wording.quote(row["example"])
    past = (
        f"against {row['hits_before']:,} ({expected}) before" if row["has_past"] else "from a log with no earlier line"
    )
    past += ", in step with its routine lines" if row["in_step"] else ""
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
