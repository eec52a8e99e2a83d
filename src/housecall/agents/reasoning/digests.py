"""Tables in a few lines that a model can cite, the most telling first."""

from datetime import datetime

import polars as pl

from housecall.agents.reasoning.dossier import ITEM_LIMIT, STRONG, Item, one_line
from housecall.analysis.logs.templates import with_templates
from housecall.core.cluster import Cluster, Pod
from housecall.core.facts import Evidence
from housecall.core.phrases import counted
from housecall.reports.text import instant, number

MOST_LINES = 500  # of any digest; no prompt holds more
RARE = 0.001  # of the lines: a pattern that is worth showing whatever its level
_GRAVITY = {"fatal": 3, "error": 2, "warn": 1}
GRAVE = tuple(_GRAVITY)


def series_levels(metrics: pl.DataFrame, onset: datetime | None) -> list[Item]:
    """Each series before and after the onset. Those that moved most come first."""
    labels = [name for name in metrics.columns if name not in ("time", "value")]
    late, value = pl.col("time") >= (onset or pl.col("time").median()), pl.col("value")
    levels = metrics.group_by(labels, maintain_order=True).agg(
        before=value.filter(~late).mean(), after=value.filter(late).mean(), spread=value.filter(~late).std()
    )
    before, after = pl.col("before"), pl.col("after")
    # In units of its usual spread, but at least of a twentieth of its level, or a constant's last digit would lead.
    moved = (after - before).abs() / (pl.col("spread").fill_null(0) + (before.abs() + after.abs()) / 20 + 1e-12)
    items = []
    for row in levels.sort(moved, descending=True, nulls_last=True, maintain_order=True).head(MOST_LINES).to_dicts():
        own = ", ".join(f"{name}={row[name]}" for name in labels if name not in ("service", "metric") and row[name])
        name = row["metric"] + (own and f" ({own})")
        text = f"{name} averaged {_level(row['before'])} before, and {_level(row['after'])} after"
        items.append(_item(row["service"], "metrics", row["metric"], text))
    return items


def log_patterns(logs: pl.DataFrame, *, routine: bool = True) -> list[Item]:
    """One line for each pattern. The gravest come first, and of those the rarest. `routine` keeps the chatter."""
    if logs.is_empty():
        return []
    patterns = (
        with_templates(logs)
        .group_by("service", "template", maintain_order=True)
        .agg(
            pl.col("message").first().str.slice(0, 2 * ITEM_LIMIT),
            lines=pl.len(),
            gravity=pl.col("level").replace_strict(_GRAVITY, default=0).max(),
        )
        .filter(pl.lit(routine) | (pl.col("gravity") > 0) | (pl.col("lines") <= RARE * logs.height))
        .sort("gravity", "lines", descending=[True, False], maintain_order=True)
    )
    return [
        _item(row["service"], "logs", "", f"{counted(row['lines'], 'line')} like: {row['message']}")
        for row in patterns.head(MOST_LINES).to_dicts()
    ]


def span_times(spans: pl.DataFrame, onset: datetime | None) -> list[Item]:
    late, took = pl.col("start") >= (onset or pl.col("start").median()), pl.col("duration_ms")
    operations = spans.group_by("service", "operation", maintain_order=True).agg(
        before=took.filter(~late).mean(),
        after=took.filter(late).mean(),
        failed=((pl.col("status") == "error") & late).sum(),
    )
    slowed = pl.col("after") / (pl.col("before") + 1)
    worst = operations.sort("failed", slowed, descending=True, nulls_last=True, maintain_order=True)
    return [
        _item(
            row["service"],
            "spans",
            row["operation"] or "",
            f"{row['operation']} took {_level(row['before'])} ms before, and {_level(row['after'])} ms after"
            + (f"; {row['failed']} failed" if row["failed"] else ""),
        )
        for row in worst.head(MOST_LINES).to_dicts()
    ]


def recent_changes(changes: pl.DataFrame) -> list[Item]:
    return [
        _item(row["service"], "changes", "", f"{row['kind']} at {instant(row['time'])}: {row['description']}")
        for row in changes.sort("time", descending=True).head(MOST_LINES).to_dicts()
    ]


def callees(topology: pl.DataFrame) -> list[Item]:
    called = topology.group_by("caller", maintain_order=True).agg(pl.col("callee").unique(maintain_order=True))
    return [
        _item(caller, "topology", "", f"calls {', '.join(names)}") for caller, names in called.head(MOST_LINES).rows()
    ]


def cluster_state(cluster: Cluster | None, prefix: str = "") -> list[Item]:
    """Of the objects whose names start so: unready pods, then warnings, then the rest."""
    if cluster is None:
        return []
    told = [(2 * bool(pod.ready), pod.name, pod.source, _standing(pod)) for pod in cluster.live.pods]
    told += [
        (1, event.name, event.source, f"{event.kind} {event.reason}: {event.message}")
        for event in cluster.live.events
        if event.warning
    ]
    told.sort(key=lambda each: each[0])
    return [_item(name, "kubernetes", query, text) for _, name, query, text in told if name.startswith(prefix)][
        :MOST_LINES
    ]


def _standing(pod: Pod) -> str:
    return f"pod is {pod.status}{', not ready' * (pod.ready is False)}, {counted(pod.restarts, 'restart')}"


def _level(value: float | None) -> str:
    return "unknown" if value is None else number(value)


def _item(component: str, source: str, query: str, text: str) -> Item:
    evidence = Evidence(source=source, query=query, detail=one_line(f"{component}: {text}", ITEM_LIMIT))
    return Item(component, f"{source}: {text}", STRONG, evidence)
