"""Broken sequences: within one span, a line is no longer followed by what always followed it.

This catches faults that are neither slow nor marked as failed, such as a swallowed exception or an early return.
"""

from datetime import timedelta
from typing import Any

import polars as pl

from housecall.analysis import wording
from housecall.analysis.contrasts import share_rise
from housecall.analysis.logs.severity import IS_TROUBLE
from housecall.analysis.numbers import FAINTEST
from housecall.analysis.periods import Periods
from housecall.analysis.traces.tree import SPAN_KEY, TRACE_KEY
from housecall.core.facts import Evidence, Fact

RARE = 0.15  # a step taken more often than this in the baseline is a branch, however much more it is taken now
FEWEST_BEFORE = 3
FEWEST_AFTER = 3
NOTABLE_SIGMAS = 2.2
NOTABLE_SHARE = 0.15
FAINT_BREAK = 0.3
MOST_FACTS = 100
UNDER_WAY = timedelta(seconds=10)  # longer than most requests take

# A step goes from a line, or from a span's start (`opening`), to the next line; `target` is null if there is none.
_PLACE = ["service", "opening", "source"]
_STEP = [*_PLACE, "target", "outcome"]
_FINISH = pl.col("start") + pl.duration(microseconds=(pl.col("duration_ms") * 1000).cast(pl.Int64))
_OUTCOME = pl.Enum(["branch", "fails", "stops", "silent"])


def sequence_facts(lines: pl.DataFrame, tree: pl.DataFrame, periods: Periods) -> list[Fact]:
    """`lines` has templates, and `after`; `tree` has `after`."""
    if not lines["trace_id"].count():
        return []
    traced = (
        # Without span ids, a service's part of a trace is taken as one span.
        lines.with_columns(pl.col("span_id").fill_null(pl.col("service").cast(pl.String)))
        .select("time", "after", "service", "template", trouble=IS_TROUBLE, trace=TRACE_KEY, key=SPAN_KEY)
        .with_row_index("line")
        .filter(lines["trace_id"].is_not_null())
        .sort("key", "time", "line")
    )
    # A request that was under way when a period ended has been cut off, and has not stopped.
    margin = min(UNDER_WAY, (periods.incident.end - periods.incident.start) / 10)
    end = pl.when("after").then(pl.lit(periods.incident.end - margin)).otherwise(pl.lit(periods.baseline.end - margin))
    steps = pl.concat([_line_steps(traced), _openings(traced, tree)]).filter(pl.col("time") <= end)
    broken = _broken(steps)
    if broken.is_empty():
        return []
    names = dict(tree.select("place", "operation").unique("place").rows())
    return [_fact(row, names, lines["message"], periods) for row in _votes(steps, broken, tree).to_dicts()]


def _outcome(name: str) -> pl.Expr:
    return pl.lit(name, _OUTCOME)


def _line_steps(traced: pl.DataFrame) -> pl.DataFrame:
    """Each line, with the next one in its span."""
    goes_on = (traced["key"] == traced["key"].shift(-1)).fill_null(False)
    ends = pl.when("trouble").then(_outcome("branch")).otherwise(_outcome("stops"))
    continues = pl.when(pl.col("trouble").shift(-1)).then(_outcome("fails")).otherwise(_outcome("branch"))
    return traced.select(
        "trace",
        "key",
        "service",
        "after",
        time=pl.when(goes_on).then(pl.col("time").shift(-1)).otherwise("time"),
        opening=False,
        source="template",
        target=pl.when(goes_on).then(pl.col("template").shift(-1)),
        outcome=pl.when(goes_on).then(continues).otherwise(ends),
        line=pl.when(goes_on).then(pl.col("line").shift(-1)).otherwise("line"),
    )


def _openings(traced: pl.DataFrame, tree: pl.DataFrame) -> pl.DataFrame:
    """Each span, with its first line, so that a span which no longer logs at all is seen too."""
    first = traced.select("key", "template", "trouble", "line").filter(traced["key"].ne_missing(traced["key"].shift()))
    # Silence says something only where the logs of that service, time and trace were collected.
    reach = traced.group_by("service", "after").agg(low=pl.col("time").min(), high=pl.col("time").max())
    logged = pl.when("trouble").then(_outcome("fails")).otherwise(_outcome("branch"))
    return (
        tree.lazy()
        .join(reach.lazy(), on=["service", "after"])
        .filter(pl.col("start").is_between("low", "high"))
        .join(traced.lazy().select("trace").unique(), on="trace", how="semi")
        .join(first.lazy(), on="key", how="left")
        .select(
            "trace",
            "key",
            "service",
            "after",
            time=_FINISH,
            opening=True,
            source="place",
            target="template",
            outcome=pl.when(pl.col("template").is_null()).then(_outcome("silent")).otherwise(logged),
            line="line",
        )
        .collect()
    )


def _broken(steps: pl.DataFrame) -> pl.DataFrame:
    """The steps that were rare or absent, and are now common."""
    table = (
        steps.lazy()
        .group_by(_STEP)
        .agg(hits_before=(~pl.col("after")).sum(), hits_now=pl.col("after").sum(), line=pl.col("line").max())
        .collect()
        .sort("hits_before", "target", "outcome", descending=True)
    )
    places = table.group_by(_PLACE).agg(
        before=pl.sum("hits_before"), now=pl.sum("hits_now"), usual=pl.first("target"), used_to=pl.first("outcome")
    )
    table = table.join(places, on=_PLACE).filter(
        pl.col("before") >= FEWEST_BEFORE,
        pl.col("hits_now") >= FEWEST_AFTER,
        pl.col("hits_before") <= RARE * pl.col("before"),
        pl.col("used_to") != "fails",  # where an error used to come, its absence is a recovery
        pl.col("target").is_not_null() | pl.col("usual").is_not_null(),  # the last line before, and the last one now
    )
    return table.with_columns(strength=share_rise(table, NOTABLE_SIGMAS, NOTABLE_SHARE)).filter(
        pl.col("strength") >= FAINTEST
    )


def _votes(steps: pl.DataFrame, broken: pl.DataFrame, tree: pl.DataFrame) -> pl.DataFrame:
    """Each trace votes for the broken span that finishes first, since later ones are likely to follow from it."""
    broken = broken.sort(_STEP).with_row_index("step")
    hits = steps.filter("after").join(broken.select(*_STEP, "step", "strength"), on=_STEP, nulls_equal=True)
    finishes = tree.select("key", finish=_FINISH).join(hits.select("key"), on="key", how="semi")
    hits = hits.join(finishes, on="key", how="left").with_columns(finish=pl.coalesce("finish", "time"))
    # Another branch is no failure, and a faint break no explanation: neither takes the vote from a later one.
    hits = hits.with_columns(weight=pl.when(pl.col("outcome") == "branch").then(0).otherwise("strength"))
    earliest = (
        hits.filter(pl.col("weight") >= FAINT_BREAK)
        .sort("finish", "step")
        .unique("trace", keep="first")
        .select("trace", winner="service", won_at="finish", won_with="weight")
    )
    follows = (pl.col("service") != pl.col("winner")) & (pl.col("finish") >= pl.col("won_at"))
    votes = (
        hits.join(earliest, on="trace", how="left")
        .group_by("step")
        .agg(own=(1 - pl.when(follows).then("won_with").otherwise(0)).mean(), since=pl.col("time").min())
    )
    return (
        broken.join(votes, on="step")
        .with_columns(pl.col("strength") * pl.col("own"))
        .filter(pl.col("strength") >= FAINTEST)
        .sort("strength", "step", descending=True)
        .head(MOST_FACTS)
    )


def _fact(row: dict[str, Any], operations: dict[str, str], messages: pl.Series, periods: Periods) -> Fact:
    line = "" if row["line"] is None else wording.quote(messages[row["line"]])
    source = f"the start of {operations[row['source']]}" if row["opening"] else row["source"]
    happens, usual = row["target"] or "nothing", row["usual"] or "nothing"
    detail = (
        f"{source} is followed by {happens} in {row['hits_now']:,} of {row['now']:,} cases, against "
        f"{row['hits_before']:,} of {row['before']:,} before, when {usual} usually came next"
    )
    query = f'service="{row["service"]}" lines by span, after "{source}"'
    return Fact(
        component=row["service"],
        role="symptom",
        kind="log.sequence",
        field=source,
        observed=happens,
        expected=usual,
        strength=row["strength"],
        since=row["since"],
        details={"outcome": row["outcome"], "share": wording.percent(row["hits_now"] / row["now"]), "line": line},
        evidence=(
            Evidence(
                source="logs", query=query, detail=f"{detail}: {line}" if line else detail, window=periods.incident
            ),
        ),
    )
