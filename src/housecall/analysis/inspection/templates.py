"""Errors that a service did not log before."""

from datetime import datetime, timedelta
from typing import Any

import polars as pl

from housecall.analysis.inspection.risks import ANY, Key, Risk, Survey, between, span, stated
from housecall.analysis.logs.excerpts import split_excerpts
from housecall.analysis.logs.severity import IS_ERROR, with_levels
from housecall.analysis.logs.templates import with_templates
from housecall.analysis.wording import quote
from housecall.core.facts import Evidence
from housecall.core.phrases import counted, first_few
from housecall.core.records import Window
from housecall.core.tables import TIME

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
    lines = _unbroken(with_levels(timed), now, survey).with_columns(namespace=namespace.fill_null(assumed_namespace))
    lines = lines.with_columns(pl.col("opens").fill_null(time.min().over(owner)))
    length = pl.min_horizontal((pl.col("ends") - pl.col("opens")) * RECENT_SHARE, LONGEST_RECENT)
    lines = lines.with_columns(split=pl.col("ends") - length).with_columns(recent=time > pl.col("split"))
    lines = lines.with_columns(after=pl.col("recent").sum().over(owner), before=(~pl.col("recent")).sum().over(owner))
    judged = lines.filter(pl.col("sifted") | ((pl.col("before") >= FEWEST_MISSED) & (pl.col("after") > 0)))
    read = {Key("log", home, service, ANY) for home, service in judged.select(owner).unique().rows()}
    survey.examined |= read
    survey.witnesses |= set(map(_witness, read))
    if (errors := judged.filter(IS_ERROR)).is_empty():
        return
    found = (
        with_templates(errors)
        .with_columns(pl.col("service", "template").cast(pl.String))
        .group_by(*owner, "template")
        .agg(
            pl.col("before", "after", "opens", "split", "ends", "sifted").first(),
            lines=pl.col("recent").sum(),
            began=time.min(),
            line=pl.col("message").sort_by("time", "message").last(),
        )
        .filter(pl.col("lines") > 0)
        .sort("began", "template")
    )
    for _, own in found.group_by(owner, maintain_order=True):
        survey.risks += _risks(own)


def _unbroken(lines: pl.DataFrame, now: datetime, survey: Survey) -> pl.DataFrame:
    """The logs that lack no error, each with the stretch that it covers. A `sifted` one lacks its routine lines."""
    whole, excerpts = split_excerpts(lines)
    parts = [whole.with_columns(opens=pl.lit(None, TIME), ends=pl.lit(now, TIME), sifted=False)]
    for excerpt, own in excerpts:
        if now - excerpt.window.end <= TOGETHER:
            opens, ends = (pl.lit(time, TIME) for time in (excerpt.window.start, min(excerpt.window.end, now)))
            parts.append(own.with_columns(opens=opens, ends=ends, sifted=excerpt.kind == "trouble"))
    kept = pl.concat(parts)
    if left_out := sorted({*lines["service"].unique()} - {*kept["service"].unique()}):
        survey.notes.append(f"Too little of the logs of {first_few(left_out)} was read to tell new errors from old.")
    return kept


def _witness(key: Key) -> str:
    return f"the log of {key.namespace}/{key.component}"


def _risks(templates: pl.DataFrame) -> list[Risk]:
    # The past is measured in lines and in time, since the errors themselves may be most of the recent lines.
    others = pl.max_horizontal(pl.col("after") - pl.col("lines").sum(), 1)
    missed = pl.col("lines") * pl.min_horizontal(
        pl.when(~pl.col("sifted")).then(pl.col("before") / others), 1 / RECENT_SHARE - 1
    )
    is_new = (pl.col("began") > pl.col("split")) & (pl.col("lines") >= FEWEST_LINES) & (missed >= FEWEST_MISSED)
    marked = templates.with_columns(new=is_new)
    bursts: list[list[dict[str, Any]]] = []
    for row in marked.filter("new").iter_rows(named=True):
        if bursts and row["began"] - bursts[-1][0]["began"] <= TOGETHER:
            bursts[-1].append(row)
        else:
            bursts.append([row])
    standing = marked.filter(~pl.col("new")).sort("lines", "template", descending=True).head(MOST_STANDING)
    return [_risk(burst) for burst in (*bursts, *([row] for row in standing.iter_rows(named=True)))]


def _risk(burst: list[dict[str, Any]]) -> Risk:
    first = burst[0]
    key = Key("log", first["namespace"], first["service"], first["template"])
    count, recent = sum(row["lines"] for row in burst), (first["ends"] - first["split"]).total_seconds()
    past = f", and none in the {span((first['split'] - first['opens']).total_seconds())} before" if first["new"] else ""
    evidence = [
        Evidence(
            source="logs",
            query=f'service="{key.component}" {row["template"]}',
            detail=f"{row['lines']:,} in the last {span(recent)}{past}: {quote(row['line'])}",
            window=Window(start=row["split"], end=row["ends"]),
        )
        for row in burst[:3]
    ]
    fact = stated(
        key,
        "log",
        first["template"],
        f"{counted(count, 'line')} in {span(recent)}",
        "none",
        between(count, *BY_LINES) if first["new"] else STANDING,
        evidence,
        first["began"],
        state="new" if first["new"] else "standing",
        line=quote(first["line"]),
    )
    return Risk(key, fact, count**0.3, _witness(key))  # counts swing widely: ten times as many is materially worse
