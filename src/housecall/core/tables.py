"""The tables that sources fill and analysis reads. Columns beyond those named here are labels, held as text."""

from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from housecall.core.cluster import Cluster

TIME = pl.Datetime("us", "UTC")
LONG_TABLE = 50_000  # rows from which the work outweighs the start of a thread

# No null time, service or metric, and every value is finite.
METRICS = pl.Schema({"time": TIME, "service": pl.String(), "metric": pl.String(), "value": pl.Float64()})

# Rows keep their file's order. Only `service` and `message` are never null.
LOGS = pl.Schema(
    {
        "time": TIME,
        "service": pl.String(),
        "message": pl.String(),
        "level": pl.String(),  # debug, info, warn, error or fatal, from a column or from the line itself
        "instance": pl.String(),
        "trace_id": pl.String(),
        "span_id": pl.String(),
        "container": pl.String(),  # null for the main container
        "run": pl.String(),  # "previous" for the run before the last restart, otherwise null
    }
)

# One row per (trace_id, span_id). `parent_id` is null at a root.
SPANS = pl.Schema(
    {
        "trace_id": pl.String(),
        "span_id": pl.String(),
        "parent_id": pl.String(),
        "service": pl.String(),
        "operation": pl.String(),
        "start": TIME,
        "duration_ms": pl.Float64(),
        "status": pl.String(),  # "error" or "ok"
        "instance": pl.String(),
    }
)

CHANGES = pl.Schema({"time": TIME, "service": pl.String(), "kind": pl.String(), "description": pl.String()})

TOPOLOGY = pl.Schema({"caller": pl.String(), "callee": pl.String()})

# How to find a service's rows again in a live source. `source` is as in evidence; `metric` is null but for metrics.
CITATIONS = pl.Schema(dict.fromkeys(("source", "service", "metric", "query", "link"), pl.String()))


def engine_for(rows: int) -> Literal["streaming", "in-memory"]:
    """Streaming spreads a long table over the cores, in little memory, but costs a short one more than its work."""
    return "streaming" if rows >= LONG_TABLE else "in-memory"


@dataclass(frozen=True)
class Signals:
    """Everything known about one event. A table that nobody supplied is empty."""

    metrics: pl.DataFrame = field(default_factory=METRICS.to_frame().clone)
    logs: pl.DataFrame = field(default_factory=LOGS.to_frame().clone)
    spans: pl.DataFrame = field(default_factory=SPANS.to_frame().clone)
    changes: pl.DataFrame = field(default_factory=CHANGES.to_frame().clone)
    topology: pl.DataFrame = field(default_factory=TOPOLOGY.to_frame().clone)
    citations: pl.DataFrame = field(default_factory=CITATIONS.to_frame().clone)
    cluster: Cluster | None = None
