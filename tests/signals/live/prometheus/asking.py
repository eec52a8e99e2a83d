"""Ask a source about an estate, and look at the answer."""

import polars as pl

from tests.stacks import fetch


def read(entry, estate, **asked):
    capability = "metrics.query" if "promql" in asked else "metrics.series"
    return fetch(entry, capability, estate.start, estate.end, **asked)


def distinct(answer, *columns, **where):
    rows = (answer.table.filter(**where) if where else answer.table).select(columns).unique()
    return set(rows.rows() if len(columns) > 1 else rows.to_series())


def level(answer, metric, service, before=None):
    rows = answer.table.filter(metric=metric, service=service)
    return (rows.filter(pl.col("time") < before) if before else rows)["value"].median()
