"""Errors that a service did not log before."""

from datetime import datetime, timedelta
from typing import Any

import polars as pl

from housecall.analysis.inspection.risks import ANY, Key, Risk, Survey, between, span, stated
from housecall.analysis.logs.severity import IS_ERROR, with_levels
from housecall.analysis.logs.templates import with_templates
from housecall.analysis.wording import quote
from housecall.core.facts import Evidence
from housecall.core.records import Window

RECENT_SHARE = 1 / 3  # of the time that a service's log covers; the rest shows what is usual
LONGEST_RECENT = timedelta(days=1)
FEWEST_LINES = 3
# Had it been as common before, this many would have been seen. A thin or sampled past proves nothing new.
FEWEST_MISSED = 5
BY_LINES = ((FEWEST_LINES, 0.25), (20, 0.45), (1000, 0.7))
STANDING = 0.1  # enough to keep a finding open for as long as its error is logged, and too little to open one
TOGETHER = timedelta(minutes=10)  # templates that begin this close are one trouble, such as a traceback's lines
MOST_STANDING = 50  # a service


def examine_logs(logs: pl.DataFrame, now: datetime, assumed_namespace: str, survey: Survey) -> None:
    timed = logs.filter(pl.col("time") <= now)
    if timed.is_empty():
        survey.notes += ["The logs have no times, so new errors could not be told from old."] * bool(logs.height)
        return
    namespace = pl.col("namespace") if "namespace" in logs.columns else pl.lit(None, pl.String)
    owner, time = ["namespace", "service"], pl.col("time")
    lines = with_levels(timed).with_columns(namespace=namespace.fill_null(assumed_namespace))
    length = pl.min_horizontal((pl.lit(now) - time.min().over(owner)) * RECENT_SHARE, LONGEST_RECENT)
    lines = lines.with_columns(split=pl.lit(now) - length).with_columns(recent=time > pl.col("split"))
    lines = lines.with_columns(after=pl.col("recent").sum().over(owner), before=(~pl.col("recent")).sum().over(owner))
    judged = lines.filter(pl.col("before") >= FEWEST_MISSED, pl.col("after") > 0)
    survey.examined |= {Key("log", home, service, ANY) for home, service in judged.select(owner).unique().rows()}
    if (errors := judged.filter(IS_ERROR)).is_empty():
        return
    found = (
        with_templates(errors)
        .with_columns(pl.col("service", "template").cast(pl.String))
        .group_by(*owner, "template")
        .agg(
            pl.col("before", "after", "split").first(),
            lines=pl.col("recent").sum(),
            began=time.min(),
            line=pl.col("message").sort_by("time", "message").last(),
        )
        .filter(pl.col("lines") > 0)
        .sort("began", "template")
    )
    for _, own in found.group_by(owner, maintain_order=True):
        survey.risks += _risks(own, now)


def _risks(templates: pl.DataFrame, now: datetime) -> list[Risk]:
    # The past is measured in lines and in time, since the errors themselves may be most of the recent lines.
    others = pl.max_horizontal(pl.col("after") - pl.col("lines").sum(), 1)
    missed = pl.col("lines") * pl.min_horizontal(pl.col("before") / others, 1 / RECENT_SHARE - 1)
    is_new = (pl.col("began") > pl.col("split")) & (pl.col("lines") >= FEWEST_LINES) & (missed >= FEWEST_MISSED)
    marked = templates.with_columns(new=is_new)
    bursts: list[list[dict[str, Any]]] = []
    for row in marked.filter("new").iter_rows(named=True):
        if bursts and row["began"] - bursts[-1][0]["began"] <= TOGETHER:
            bursts[-1].append(row)
        else:
            bursts.append([row])
    standing = marked.filter(~pl.col("new")).sort("lines", "template", descending=True).head(MOST_STANDING)
    return [_risk(burst, now) for burst in (*bursts, *([row] for row in standing.iter_rows(named=True)))]


def _risk(burst: list[dict[str, Any]], now: datetime) -> Risk:
    first = burst[0]
    key = Key("log", first["namespace"], first["service"], first["template"])
    count, recent = sum(row["lines"] for row in burst), (now - first["split"]).total_seconds()
    past = f", and none among the {first['before']:,} lines before" if first["new"] else ""
    evidence = [
        Evidence(
            source="logs",
            query=f'service="{key.component}" {row["template"]}',
            detail=f"{row['lines']:,} in the last {span(recent)}{past}: {quote(row['line'])}",
            window=Window(start=row["split"], end=now),
        )
        for row in burst[:3]
    ]
    fact = stated(
        key,
        "log",
        first["template"],
        f"{count:,} line{'s' * (count > 1)} in {span(recent)}",
        "none",
        between(count, *BY_LINES) if first["new"] else STANDING,
        evidence,
        first["began"],
        state="new" if first["new"] else "standing",
        line=quote(first["line"]),
    )
    return Risk(key, fact, count**0.3)  # counts swing widely: ten times as many is materially worse
