"""Broken sequences: within one span, a line is no longer followed by what always followed it.

This catches faults that are neither slow nor marked as failed, such as a swallowed exception or an early return.
"""

from datetime import timedelta
from typing import Any

import polars as pl

from housecall.analysis import wording
from housecall.analysis.logs.templates import IS_TROUBLE
from housecall.analysis.numbers import FAINTEST, grade, share_rise
from housecall.analysis.periods import Periods
from housecall.analysis.traces.tree import SPAN_KEY, TRACE_KEY
from housecall.core.facts import Evidence, Fact

RARE = 0.15  # a step taken more often than this in the baseline is a branch, however much more it is taken now
FEWEST_BEFORE = 3
FEWEST_AFTER = 3
NOTABLE_SIGMAS = 2.2
NOTABLE_SHARE = 0.15
UNDER_WAY = timedelta(seconds=10)
_END = "(end)"


def sequence_facts(lines: pl.DataFrame, tree: pl.DataFrame, periods: Periods) -> list[Fact]:
    """`lines` has templates, and `after`; `tree` has `after`."""
    traced = lines.lazy().filter(pl.col("trace_id").is_not_null())
    # Without span ids, a service's part of a trace is taken as one span.
    traced = traced.with_columns(pl.col("span_id").fill_null(pl.col("service")))
    traced = traced.select(
        "time", "after", "service", "template", "message", trouble=IS_TROUBLE, trace=TRACE_KEY, key=SPAN_KEY
    )
    every = pl.concat([_line_steps(traced), _openings(traced, tree.lazy())], how="diagonal")
    # A request that was under way when a period ended has been cut off, and has not stopped.
    end = pl.when("after").then(pl.lit(periods.incident.end)).otherwise(pl.lit(periods.baseline.end))
    unfinished = pl.col("time") > end - min(UNDER_WAY, (periods.incident.end - periods.incident.start) / 10)
    steps = every.filter(~unfinished).collect()
    broken = _broken(steps)
    return [_fact(row, periods) for row in _votes(steps, broken).iter_rows(named=True)]


def _line_steps(traced: pl.LazyFrame) -> pl.LazyFrame:
    """Each line, with the next one in its span."""
    goes_on = (pl.col("key") == pl.col("key").shift(-1)).fill_null(False)
    return traced.sort("key", "time", maintain_order=True).select(
        "trace",
        "service",
        "after",
        "time",
        source=pl.col("template"),
        shown=pl.col("template"),
        target=pl.when(goes_on).then(pl.col("template").shift(-1)).otherwise(pl.lit(_END)),
        outcome=pl.when(~goes_on)
        .then(pl.when("trouble").then(pl.lit("branch")).otherwise(pl.lit("stops")))
        .when(pl.col("trouble").shift(-1))
        .then(pl.lit("fails"))
        .otherwise(pl.lit("branch")),
        example=pl.when(goes_on).then(pl.col("message").shift(-1)).otherwise("message"),
    )


def _openings(traced: pl.LazyFrame, tree: pl.LazyFrame) -> pl.LazyFrame:
    """Each span, with its first line, so that a span which no longer logs at all is seen too."""
    first = (
        traced.sort("time", maintain_order=True)
        .unique("key", keep="first")
        .select("key", "template", "trouble", "message")
    )
    # Silence says something only where the logs of that service, time and trace were collected.
    reach = traced.group_by("service", "after").agg(low=pl.col("time").min(), high=pl.col("time").max())
    silent = pl.col("template").is_null()
    return (
        tree.join(reach, on=["service", "after"])
        .filter(pl.col("start").is_between("low", "high"))
        .join(traced.select("trace").unique(), on="trace", how="semi")
        .join(first, on="key", how="left")
        .select(
            "trace",
            "service",
            "after",
            time=pl.col("start") + pl.duration(microseconds=(pl.col("duration_ms") * 1000).cast(pl.Int64)),
            source=pl.format("the start of {}", "place"),
            shown=pl.format("the start of {}", "operation"),
            target=pl.col("template").fill_null(_END),
            outcome=pl.when(silent)
            .then(pl.lit("silent"))
            .when("trouble")
            .then(pl.lit("fails"))
            .otherwise(pl.lit("branch")),
            example=pl.col("message"),
        )
    )


def _broken(steps: pl.DataFrame) -> pl.DataFrame:
    """The steps that were rare or absent, and are now common."""
    before, after = pl.col("before"), pl.col("now")
    place = ("service", "source")
    all_before, all_after = before.sum().over(place), after.sum().over(place)
    sigmas = share_rise(before, pl.col("all_before"), after, pl.col("all_after"))
    rise = after / pl.col("all_after") - before / pl.col("all_before")
    return (
        steps.lazy()
        .group_by(*place, "target", "outcome")
        .agg(
            before=(~pl.col("after")).sum(),
            now=pl.col("after").sum(),
            example=pl.col("example").last(),
            shown=pl.col("shown").first(),
        )
        .sort("before", "target", descending=True)
        .with_columns(all_before=all_before, all_after=all_after, usual=pl.col("target").first().over(place))
        # Where an error used to come, its absence is a recovery.
        .filter(pl.col("outcome").first().over(place) != "fails")
        .filter(pl.col("all_before") >= FEWEST_BEFORE, after >= FEWEST_AFTER, before <= RARE * pl.col("all_before"))
        .with_columns(strength=grade(sigmas, NOTABLE_SIGMAS, 3) * grade(rise, NOTABLE_SHARE))
        .filter(pl.col("strength") >= FAINTEST)
        .collect()
    )


def _votes(steps: pl.DataFrame, broken: pl.DataFrame) -> pl.DataFrame:
    """Each trace votes for its earliest break, since later ones are likely to follow from it."""
    step = ["service", "source", "target", "outcome"]
    hits = steps.filter("after").join(broken.select(*step, "strength"), on=step).sort("time", *step)
    # Another branch is no failure, and a faint break no explanation: neither takes the vote from a later one.
    weight = pl.when(pl.col("outcome") == "branch").then(0).otherwise("strength")
    earlier = pl.when(pl.col("service") != pl.col("service").first()).then(weight.cum_max().shift()).over("trace")
    votes = (
        hits.with_columns(own=1 - earlier.fill_null(0))
        .group_by(step)
        .agg(pl.col("own").mean(), since=pl.col("time").min())
    )
    return (
        broken.join(votes, on=step)
        .with_columns(pl.col("strength") * pl.col("own"))
        .filter(pl.col("strength") >= FAINTEST)
        .sort(["strength", *step], descending=True)
    )


def _fact(row: dict[str, Any], periods: Periods) -> Fact:
    line = wording.quote(row["example"] or "")
    happens = "nothing" if row["target"] == _END else row["target"]
    usual = "nothing" if row["usual"] == _END else row["usual"]
    detail = (
        f"{row['shown']} is followed by {happens} in {row['now']:,} of {row['all_after']:,} cases, against "
        f"{row['before']:,} of {row['all_before']:,} before, when {usual} usually came next"
    )
    query = f'service="{row["service"]}" lines by span, after "{row["shown"]}"'
    return Fact(
        component=row["service"],
        role="symptom",
        kind="log.sequence",
        field=row["shown"],
        observed=happens,
        expected=usual,
        strength=row["strength"],
        since=row["since"],
        details={"outcome": row["outcome"], "share": wording.percent(row["now"] / row["all_after"]), "line": line},
        evidence=(
            Evidence(
                source="logs", query=query, detail=f"{detail}: {line}" if line else detail, window=periods.incident
            ),
        ),
    )
