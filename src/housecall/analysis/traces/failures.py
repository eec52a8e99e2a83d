"""Where errors start, which calls get no answer, and whose calls changed."""

from typing import Any

import polars as pl

from housecall.analysis import wording
from housecall.analysis.numbers import FAINTEST, grade, rate_rise, share_rise
from housecall.analysis.periods import Periods
from housecall.core.facts import Evidence, Fact, Role

NOTABLE_SIGMAS = 3.0
NOTABLE_SHARE = 0.03  # a few percent of requests failing pages most teams
NOTABLE_FACTOR = 3.0  # in calls per request
NOTABLE_CALL_SIGMAS = 6.0  # calls come in bunches, so their counts vary more than the test assumes
ONE_CALLEE = 0.9  # the share of an operation's calls that must go to one service for it to stand for that service


def failure_facts(tree: pl.DataFrame, periods: Periods) -> list[Fact]:
    """`tree` has `after`."""
    spans = tree.lazy().join(_callees(tree.lazy()), on=["service", "place"], how="left")
    calling = pl.col("is_call") | pl.col("calls_out").fill_null(False)
    starts = _rises(spans.filter(~calling), ["service", "place"], pl.col("failed_first"))
    lost = pl.col("children").is_null() & pl.col("failed")
    losses = _rises(spans.filter(pl.col("callee").is_not_null()), ["callee", "service"], lost)
    started, unanswered, calls = pl.collect_all([starts, losses, _call_rates(tree.lazy())])
    return [
        *(
            _share_fact(
                row, "trace.errors", "origin", row["service"], row["place"], "failed with no failed child", periods
            )
            for row in started.iter_rows(named=True)
        ),
        *(
            _share_fact(
                row,
                "trace.unanswered",
                "symptom",
                row["callee"],
                f"{row['service']} → {row['callee']}",
                "failed with no span from the callee",
                periods,
            )
            for row in unanswered.iter_rows(named=True)
        ),
        *(_calls_fact(row, periods) for row in calls.iter_rows(named=True)),
    ]


def _callees(tree: pl.LazyFrame) -> pl.LazyFrame:
    """The operations that were calls in the baseline, each with its callee if it always had the same."""
    return (
        tree.filter(~pl.col("after"), "is_call")
        .group_by("service", "place", "below")
        .len()
        .group_by("service", "place")
        .agg(callee=pl.col("below").filter(pl.col("len") >= ONE_CALLEE * pl.col("len").sum()).first())
        .with_columns(calls_out=True)
    )


def _rises(spans: pl.LazyFrame, keys: list[str], hit: pl.Expr) -> pl.LazyFrame:
    """For each value of the first key, the group in which the share of hits rose most."""
    after = pl.col("after")
    sigmas = share_rise(pl.col("hits_before"), pl.col("before"), pl.col("hits_now"), pl.col("now"))
    rise = pl.col("hits_now") / pl.col("now") - pl.col("hits_before") / pl.col("before")
    return (
        spans.group_by(keys)
        .agg(
            before=(~after).sum(),
            now=after.sum(),
            hits_before=(hit & ~after).sum(),
            hits_now=(hit & after).sum(),
            since=pl.col("start").filter(hit & after).min(),
        )
        .filter(pl.col("before") > 0, pl.col("hits_now") > 1)
        .with_columns(strength=grade(sigmas, NOTABLE_SIGMAS, 3) * grade(rise, NOTABLE_SHARE))
        .filter(pl.col("strength") >= FAINTEST)
        .sort(["strength", *keys], descending=True)
        .unique(keys[0], keep="first", maintain_order=True)
    )


def _call_rates(tree: pl.LazyFrame) -> pl.LazyFrame:
    """Calls to each callee per request to the caller. Retry storms, lost caches and new dependencies show here."""
    after = pl.col("after")
    entries = tree.filter("is_entry")
    requests = entries.group_by(caller="service").agg(before=(~after).sum(), now=after.sum())
    calls = entries.group_by("caller", "service").agg(calls_before=(~after).sum(), calls_now=after.sum())
    sigmas = rate_rise(pl.col("calls_before"), pl.col("before"), pl.col("calls_now"), pl.col("now"))
    expected = pl.col("calls_before") / pl.col("before") * pl.col("now")
    factor = ((pl.col("calls_now") + 0.5) / (expected + 0.5)).log().abs()
    return (
        calls.join(requests, on="caller")
        .filter(pl.col("before") > 0, pl.col("now") > 0)
        .with_columns(
            strength=grade(sigmas.abs(), NOTABLE_CALL_SIGMAS, 3) * grade(factor, pl.lit(NOTABLE_FACTOR).log())
        )
        .filter(pl.col("strength") >= FAINTEST)
        .sort("caller", "service")
    )


def _share_fact(
    row: dict[str, Any], kind: str, role: Role, component: str, field: str, what: str, periods: Periods
) -> Fact:
    now, before = f"{row['hits_now']:,} of {row['now']:,}", f"{row['hits_before']:,} of {row['before']:,}"
    detail = f"{now} spans {what}, against {before} before"
    query = f'service="{row["service"]}" ' + (f'callee="{component}"' if "callee" in row else f'operation="{field}"')
    return Fact(
        component=component,
        role=role,
        kind=kind,
        field=field,
        observed=wording.percent(row["hits_now"] / row["now"]),
        expected=wording.percent(row["hits_before"] / row["before"]),
        strength=row["strength"],
        since=row["since"],
        evidence=(Evidence(source="spans", query=query, detail=detail, window=periods.incident),),
    )


def _calls_fact(row: dict[str, Any], periods: Periods) -> Fact:
    now, before = row["calls_now"] / row["now"], row["calls_before"] / row["before"]
    query = f'caller="{row["caller"]}" callee="{row["service"]}"'
    detail = (
        f"{row['calls_now']:,} calls in {row['now']:,} requests, "
        f"against {row['calls_before']:,} in {row['before']:,} before"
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
