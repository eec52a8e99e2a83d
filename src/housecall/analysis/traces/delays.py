"""Where time was added: inside a service, or between a caller and its callee."""

from collections import Counter
from typing import Any

import polars as pl

from housecall.analysis import wording
from housecall.analysis.contrasts import share_rise, tally
from housecall.analysis.numbers import FAINTEST, grade
from housecall.analysis.periods import Periods
from housecall.core.facts import Evidence, Fact

FEWEST_SPANS = 2
SLOW_FACTOR = 2.0  # a span is slow at this many times its baseline's 90th percentile
LEAST_SLOWDOWN_MS = 5.0  # less is scheduling noise
NOTABLE_SIGMAS = 2.5
NOTABLE_SHARE = 0.2
ROSE = 0.25  # the strength from which an edge counts as one of those that rose


def delay_facts(tree: pl.DataFrame, periods: Periods) -> list[Fact]:
    """`tree` has `after`."""
    usual_request = tree["duration_ms"].filter(tree["is_root"] & ~tree["after"]).median()
    # Added time matters in proportion to what a whole request takes.
    notable_ms = max(usual_request if isinstance(usual_request, float) else 0, 2 * LEAST_SLOWDOWN_MS)
    # A call that timed out has no child, but its time is still not the caller's own.
    is_work = ~pl.col("is_call") & (pl.col("is_call").mean().over("service", "place") < 0.5)
    work = tree.select("service", "place", "after", "start", took=pl.when(is_work).then("self_ms"))
    calls = tree.select("caller", "service", "after", "start", took="gap_ms")
    slow = _slowdowns(work, ["service", "place"], notable_ms).filter(pl.col("strength") >= FAINTEST)
    slow = slow.unique("service", keep="first", maintain_order=True)
    slow = slow.join(_untraced_calls(tree), on=["service", "place"], how="left", maintain_order="left")
    own = [_self_fact(row, periods) for row in slow.to_dicts()]
    return own + _gap_facts(_slowdowns(calls, ["caller", "service"], notable_ms).to_dicts(), periods)


def _untraced_calls(tree: pl.DataFrame) -> pl.DataFrame:
    """The operations that call something with no spans, such as a database. Their time is waiting, not work."""
    calls = tree.select("service", "place", "outward").drop_nulls("outward")
    return calls.group_by("service", "place").agg(pl.col("outward").mode().max())


def _slowdowns(spans: pl.DataFrame, keys: list[str], notable_ms: float) -> pl.DataFrame:
    """Compare shares of slow spans, not medians, so that one slow replica among several still shows."""
    spans = spans.drop_nulls("took")
    took, slow_now = pl.col("took"), pl.col("slow") & pl.col("after")
    limit = SLOW_FACTOR * took.quantile(0.9, "lower") + LEAST_SLOWDOWN_MS
    usual = spans.filter(~pl.col("after")).group_by(keys).agg(usual=took.median(), limit=limit)
    table = (
        spans.join(usual.drop("usual"), on=keys)
        .with_columns(slow=took > pl.col("limit"))
        .group_by(keys)
        .agg(
            **tally(pl.col("slow")), level=took.filter(slow_now).median(), since=pl.col("start").filter(slow_now).min()
        )
        .filter(pl.col("before") >= FEWEST_SPANS, pl.col("now") >= FEWEST_SPANS)
        .join(usual, on=keys)
    )
    added = (table["level"] - table["usual"]).fill_null(0).to_numpy()
    strength = share_rise(table, NOTABLE_SIGMAS, NOTABLE_SHARE) * grade(added, notable_ms, 1)
    return table.with_columns(strength=strength).sort(["strength", *keys], descending=True)


def _counts(row: dict[str, Any]) -> str:
    return (
        f"rose from {wording.milliseconds(row['usual'])} to {wording.milliseconds(row['level'])} in "
        f"{row['hits_now']:,} of {row['now']:,} spans ({row['hits_before']:,} of {row['before']:,} were slow before)"
    )


def _self_fact(row: dict[str, Any], periods: Periods) -> Fact:
    query = f'service="{row["service"]}" operation="{row["place"]}"'
    waits, callee = row["outward"] is not None, row["outward"] or "its callee"
    spent = f"time waiting for {callee}, which left no span," if waits else "time outside any child span"
    detail = f"{spent} {_counts(row)}"
    return Fact(
        component=row["service"],
        role="origin",
        kind="trace.self_time",
        field=row["place"],
        observed=wording.milliseconds(row["level"]),
        expected=wording.milliseconds(row["usual"]),
        strength=row["strength"],
        since=row["since"],
        details={
            "share": wording.percent(row["hits_now"] / row["now"]),
            "spent": "waiting" if waits else "working",
            "callee": callee if waits else "",
        },
        evidence=(Evidence(source="spans", query=query, detail=detail, window=periods.incident),),
    )


def _gap_facts(edges: list[dict[str, Any]], periods: Periods) -> list[Fact]:
    """A gap lies between two services. It is held against the one more of whose other edges rose too."""
    risen: Counter[str] = Counter()
    calm: Counter[str] = Counter()
    for edge in edges:
        (risen if edge["strength"] >= ROSE else calm).update([edge["caller"], edge["service"]])

    def suspicion(service: str) -> float:
        return risen[service] / (risen[service] + calm[service] + 1)

    blamed: dict[str, list[dict[str, Any]]] = {}
    for edge in edges:
        if edge["strength"] >= FAINTEST:
            caller, callee = edge["caller"], edge["service"]
            at_caller = risen[caller] > 1 and suspicion(caller) > suspicion(callee)
            blamed.setdefault(caller if at_caller else callee, []).append(edge)
    return [_gap_fact(service, own, risen[service] + calm[service], periods) for service, own in blamed.items()]


def _gap_fact(service: str, edges: list[dict[str, Any]], degree: int, periods: Periods) -> Fact:
    worst = edges[0]
    doubt = 1.0
    for edge in edges:
        doubt *= 1 - edge["strength"] * (1 if edge is worst else 0.5)  # edges share traces, so each adds only half
    return Fact(
        component=service,
        role="origin",
        kind="trace.gap",
        field=f"{worst['caller']} → {worst['service']}",
        observed=wording.milliseconds(worst["level"]),
        expected=wording.milliseconds(worst["usual"]),
        strength=1 - doubt,
        since=worst["since"],
        details={"edges": f"{len(edges)} of {degree}"},
        evidence=tuple(
            Evidence(
                source="spans",
                query=f'caller="{edge["caller"]}" callee="{edge["service"]}"',
                detail=f"the caller's span less the callee's {_counts(edge)}",
                window=periods.incident,
            )
            for edge in edges[:3]
        ),
    )
