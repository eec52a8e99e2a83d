"""Where errors start, which calls get no answer, and whose calls changed."""

from typing import Any

import polars as pl

from housecall.analysis import wording
from housecall.analysis.contrasts import rate_change, share_rise, tally
from housecall.analysis.numbers import FAINTEST
from housecall.analysis.periods import Periods
from housecall.analysis.traces.delays import LEAST_SLOWDOWN_MS, SLOW_FACTOR
from housecall.core.facts import Evidence, Fact

NOTABLE_SIGMAS = 3.0
NOTABLE_SHARE = 0.03  # a few percent of requests failing pages most teams
NOTABLE_FACTOR = 3.0  # in calls per request
NOTABLE_CALL_SIGMAS = 6.0  # calls come in bunches, so their counts vary more than the test assumes
MOSTLY, FEWEST_FAILURES = 0.5, 20  # from here on, failures that are not new still rule out health
ONE_CALLEE = 0.9  # the share of an operation's calls that must go to one service for it to stand for that service


def failure_facts(tree: pl.DataFrame, periods: Periods) -> list[Fact]:
    """`tree` has `after`."""
    facts = [_calls_fact(row, periods) for row in _call_rates(tree).to_dicts()]
    if not tree["failed"].any():
        return facts
    spans = tree.select(
        "service", "place", "after", "start", "is_call", "is_leaf", "failed", "failed_first", "duration_ms", "self_ms"
    )
    spans = spans.join(_callees(tree), on=["service", "place"], how="left")
    work = spans.filter(~pl.col("is_call"), pl.col("calls_out").is_null())
    # A span that gave up on a slow child has failed above a child that did not, and is still a victim.
    usual = pl.col("duration_ms").filter(~pl.col("after")).quantile(0.9).over("service", "place")
    gave_up = pl.col("duration_ms") - pl.col("self_ms") > SLOW_FACTOR * usual + LEAST_SLOWDOWN_MS
    work = work.with_columns(started=pl.col("failed_first") & ~gave_up.fill_null(False))
    facts += [_errors_fact(row, periods) for row in _rises(work, ["service", "place"], pl.col("started"))]
    facts += [_standing_fact(row, periods) for row in _always_failing(work)]
    lost = _rises(spans.drop_nulls("callee"), ["callee", "service"], pl.col("is_leaf") & pl.col("failed"))
    return facts + [_unanswered_fact(row, periods) for row in lost]


def _callees(tree: pl.DataFrame) -> pl.DataFrame:
    """The operations that were calls in the baseline, each with its callee if it always had the same."""
    return (
        tree.select("service", "place", "below")
        .filter(tree["is_call"] & ~tree["after"])
        .group_by("service", "place", "below")
        .len()
        .group_by("service", "place")
        .agg(callee=pl.col("below").filter(pl.col("len") >= ONE_CALLEE * pl.col("len").sum()).first())
        .with_columns(calls_out=True)
    )


def _rises(spans: pl.DataFrame, keys: list[str], hit: pl.Expr) -> list[dict[str, Any]]:
    """For each value of the first key, the group in which the share of hits rose most."""
    table = (
        spans.group_by(keys)
        .agg(**tally(hit), since=pl.col("start").filter(hit & pl.col("after")).min())
        .filter(pl.col("before") > 0, pl.col("hits_now") > 1)
    )
    return (
        table.with_columns(strength=share_rise(table, NOTABLE_SIGMAS, NOTABLE_SHARE))
        .filter(pl.col("strength") >= FAINTEST)
        .sort(["strength", *keys], descending=True)
        .unique(keys[0], keep="first", maintain_order=True)
        .to_dicts()
    )


def _always_failing(spans: pl.DataFrame) -> list[dict[str, Any]]:
    shares = (pl.col(f"hits_{period}") >= MOSTLY * pl.col(period) for period in ("before", "now"))
    table = spans.group_by("service", "place").agg(**tally(pl.col("failed_first")))
    table = table.filter(
        *shares, pl.col("hits_before") + pl.col("hits_now") >= FEWEST_FAILURES, pl.col("before") > 0, pl.col("now") > 0
    )
    return table.sort("service", "place").unique("service", keep="first", maintain_order=True).to_dicts()


def _call_rates(tree: pl.DataFrame) -> pl.DataFrame:
    """Calls to each callee per request to the caller. Retry storms, lost caches and new dependencies show here."""
    after = pl.col("after")
    entries = tree.select("caller", "service", "after", "called_fairly").filter(tree["is_entry"])
    counts = {"hits_before": (~after).sum(), "hits_now": after.sum()}
    calls = entries.filter("called_fairly").group_by("caller", "service").agg(**counts)
    requests = entries.group_by(caller="service").agg(before=(~after).sum(), now=after.sum())
    table = calls.join(requests, on="caller").filter(pl.col("before") > 0, pl.col("now") > 0)
    strength = rate_change(table, NOTABLE_CALL_SIGMAS, NOTABLE_FACTOR)
    return table.with_columns(strength=strength).filter(pl.col("strength") >= FAINTEST).sort("caller", "service")


def _errors_fact(row: dict[str, Any], periods: Periods) -> Fact:
    query = f'service="{row["service"]}" operation="{row["place"]}"'
    shares = _shares(row, query, "failed with no failed child", periods)
    return Fact(component=row["service"], role="origin", kind="trace.errors", field=row["place"], **shares)


def _standing_fact(row: dict[str, Any], periods: Periods) -> Fact:
    return _errors_fact(row | {"strength": 1, "since": None}, periods).model_copy(update={"kind": "trace.standing"})


def _unanswered_fact(row: dict[str, Any], periods: Periods) -> Fact:
    query = f'caller="{row["service"]}" callee="{row["callee"]}"'
    shares = _shares(row, query, "failed with no span from the callee", periods)
    edge = f"{row['service']} → {row['callee']}"
    return Fact(component=row["callee"], role="symptom", kind="trace.unanswered", field=edge, **shares)


def _shares(row: dict[str, Any], query: str, what: str, periods: Periods) -> dict[str, Any]:
    now, before = f"{row['hits_now']:,} of {row['now']:,}", f"{row['hits_before']:,} of {row['before']:,}"
    detail = f"{now} spans {what}, against {before} before"
    return {
        "observed": wording.percent(row["hits_now"] / row["now"]),
        "expected": wording.percent(row["hits_before"] / row["before"]),
        "strength": row["strength"],
        "since": row["since"],
        "evidence": (Evidence(source="spans", query=query, detail=detail, window=periods.incident),),
    }


def _calls_fact(row: dict[str, Any], periods: Periods) -> Fact:
    now, before = row["hits_now"] / row["now"], row["hits_before"] / row["before"]
    query = f'caller="{row["caller"]}" callee="{row["service"]}"'
    detail = (
        f"{row['hits_now']:,} calls in {row['now']:,} requests, "
        f"against {row['hits_before']:,} in {row['before']:,} before"
    )
    return Fact(
        component=row["caller"],
        role="symptom",
        kind="trace.calls",
        field=row["service"],
        observed=wording.number(now),
        expected=wording.number(before),
        strength=row["strength"],
        since=periods.incident.start,
        details={"direction": "rose" if now > before else "fell"},
        evidence=(Evidence(source="spans", query=query, detail=detail, window=periods.incident),),
    )
