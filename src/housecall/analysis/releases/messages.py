"""Errors that only the new version logs."""

from datetime import datetime, timedelta
from typing import Any

import polars as pl

from housecall.analysis import wording
from housecall.analysis.logs.counts import query
from housecall.analysis.logs.excerpts import has_gaps
from housecall.analysis.logs.severity import IS_ERROR, with_levels
from housecall.analysis.logs.templates import with_templates
from housecall.analysis.releases import sequential, stating
from housecall.analysis.releases.sides import Sides
from housecall.core.excerpts import EXCERPT, Excerpt
from housecall.core.facts import Evidence
from housecall.core.gate import Against, Comparison, Status
from housecall.core.records import Window
from housecall.core.tolerances import GateRules

BURST = "2s"  # lines this close together are one event, such as a stack trace or a retry
UNSEEN = 3  # what was never seen may still happen this many times in as long (the rule of three)
MOST_TEMPLATES = 5
SUSPECT_RISK = 0.2


def compare_logs(logs: pl.DataFrame, sides: Sides, against: Against, rules: GateRules, risk: float) -> list[Comparison]:
    """Lines that name neither version nor instance can only be compared before against after."""
    if logs.is_empty():
        return []
    lines = logs.filter(pl.col("service") == sides.release.service, pl.col("time").is_not_null())
    unbroken = lines.filter(~has_gaps(lines))
    found = _new_errors(unbroken, sides, against, rules, risk)
    if unbroken.height < lines.height and all(each.harmless for each in found):
        # The baseline may have logged the same in a gap, so this cannot fail a release. But the errors were logged.
        doubted = (each for each in _new_errors(lines, sides, against, rules, risk) if not each.harmless)
        return [each.model_copy(update={"status": "suspect"}) for each in doubted] or found
    return found


def _new_errors(lines: pl.DataFrame, sides: Sides, against: Against, rules: GateRules, risk: float) -> list[Comparison]:
    if lines.is_empty():
        return []
    lines = _with_sides(lines, sides, against)
    new, old, time = pl.col("new"), pl.col("old"), pl.col("time")
    gaps = not lines.filter(has_gaps(lines)).is_empty()
    excerpt = None if gaps else excerpt_of(lines)
    spans = _exposures(lines, excerpt, sides, against)
    errors = with_levels(lines).filter(IS_ERROR)
    if not spans[0] or errors.is_empty():
        return []
    burst = time.dt.truncate(BURST)
    table = (
        with_templates(errors)
        .group_by(pl.col("template").cast(pl.String))
        .agg(
            lines=new.sum(),
            events=burst.filter(new).n_unique(),
            old_lines=old.sum(),
            known=burst.filter(old).n_unique(),
            mixed=pl.col("mixed").filter(new).any(),
            example=pl.col("message").filter(new).last(),
            first=time.filter(new).min(),
            last=time.filter(new).max(),
        )
        .sort(["events", "template"], descending=[True, False])
    )
    fresh = table.filter(pl.col("known") <= UNSEEN, pl.col("events") > 0)
    # A release may reword an old error, or move it to another line. As much as vanished may appear.
    vanished = int(table.filter(pl.col("events") == 0)["known"].sum())
    exposure = spans[0] / spans[1] if spans[1] else 1.0
    found = []
    for row in fresh.to_dicts():
        if allowance := rules.allowance("logs", row["template"], "hourly"):
            usual = exposure * ((vanished + row["known"]) * (1 + allowance.relative) + UNSEEN)
            allowed = usual + allowance.absolute * spans[0] / 3600
            status: Status = "ok"
            if sequential.too_many(row["events"], allowed, risk / fresh.height) and spans[1]:
                status = "worse"
            elif sequential.too_many(row["events"], allowed, SUSPECT_RISK):
                status = "suspect"
            if row["known"]:  # one stray line on the old version must not hide a flood, but the error is not new
                if status != "worse":
                    continue
                status = "suspect"
            found.append(_state(row | {"cut": gaps or excerpt is not None}, status, allowed, spans, sides, against))
    return found[:MOST_TEMPLATES]


def _with_sides(lines: pl.DataFrame, sides: Sides, against: Against) -> pl.DataFrame:
    names = [name for name in ("version", "instance", "pod") if name in lines.columns]
    servers = lines.select(names).unique()
    described = []
    for row in servers.iter_rows(named=True):
        labels = {name: value for name, value in row.items() if value}
        born = sides.births.get((labels.get("instance", ""), sides.release.canary or ""), sides.arrival)
        described.append((sides.side(labels), sides.start + timedelta(seconds=born) + sides.warm_up))
    servers = servers.hstack(pl.DataFrame(described, ["_side", "_settled"], orient="row"))
    side, time = pl.col("_side"), pl.col("time")
    return lines.join(servers, on=names, nulls_equal=True, maintain_order="left").with_columns(
        new=side.is_in(["canary", "mixed"]) & (time >= pl.col("_settled")),
        old=(side == "baseline") | ((side != "canary") & (time < sides.start)),
        mixed=(side == "mixed") | (against == "before"),
    )


def excerpt_of(lines: pl.DataFrame) -> Excerpt | None:
    if EXCERPT not in lines.columns:
        return None
    return next(filter(None, map(Excerpt.parse, lines[EXCERPT].drop_nulls().unique(maintain_order=True))), None)


def _exposures(lines: pl.DataFrame, excerpt: Excerpt | None, sides: Sides, against: Against) -> tuple[float, float]:
    """The seconds for which each side's log was read. Errors alone do not show that, but their excerpt does."""
    if excerpt is None or excerpt.kind == "all":
        return _seconds(lines.filter("new")["time"]), _seconds(lines.filter("old")["time"])
    first, last = excerpt.window.start, excerpt.window.end
    settled = sides.start + timedelta(seconds=sides.arrival) + sides.warm_up
    beside = against == "baseline" and not lines["mixed"].all()
    new, old = last - max(first, settled), (last if beside else min(last, sides.start)) - first
    return max(new.total_seconds(), 0.0), max(old.total_seconds(), 0.0)


def _seconds(times: pl.Series) -> float:
    first, last = times.min(), times.max()
    return (last - first).total_seconds() if isinstance(first, datetime) and isinstance(last, datetime) else 0.0


def _state(
    row: dict[str, Any], status: Status, allowed: float, spans: tuple[float, float], sides: Sides, against: Against
) -> Comparison:
    against = "before" if row["mixed"] else against
    here, there = stating.names(sides, against, row["mixed"])
    line = wording.quote(row["example"])
    subject, usual = ("Rare error in the log", row["old_lines"]) if row["known"] else ("New error in the log", "none")
    counted = f"{row['lines']:,} like this {here}, {usual} {there}" + " in the part that was read" * row["cut"]
    return Comparison(
        signal="logs",
        subject=subject,
        metric=row["template"],
        against=against,
        status=status,
        summary=f"{subject}, {counted}: {line}",
        unit="hourly",
        baseline=3600 * row["known"] / spans[1] if row["known"] else 0,
        canary=3600 * row["events"] / spans[0],
        allowed=3600 * allowed / spans[0],
        samples=row["lines"],
        evidence=(
            Evidence(
                source="logs",
                query=query(sides.release.service, row["template"]),
                detail=f"{counted}: {line}",
                window=Window(start=row["first"], end=row["last"]),
            ),
        ),
    )
