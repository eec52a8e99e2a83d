"""Quantiles of latency from a histogram's raw buckets."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from housecall.analysis.metrics import measures
from housecall.analysis.metrics.counters import to_rates
from housecall.analysis.metrics.grid import Grid
from housecall.analysis.metrics.series import Series
from housecall.analysis.numbers import Array

QUANTILES = {"p50": 0.5, "p95": 0.95}


def quantile_series(grid: Grid) -> Iterator[tuple[Series, Array]]:
    """For each histogram of times: its quantiles in each step, and its rate of requests unless `_count` gives that."""
    if "le" not in grid.keys.columns:
        return
    keys = grid.keys.with_row_index("_row").filter(pl.col("metric").str.ends_with("_bucket"))
    rates = grid.values[keys["_row"].to_numpy()]
    to_rates(rates, grid.seconds, [f"{name}_total" for name in keys["metric"]], [measures.TRAFFIC] * keys.height)
    still = np.fmax.reduce(rates, axis=1, initial=-math.inf) == np.fmin.reduce(rates, axis=1, initial=math.inf)
    rates[still & (rates == grid.values[keys["_row"].to_numpy()]).any(axis=1)] *= 0  # counters that never moved
    bounds = keys["le"].str.replace(r"(?i)^\+?inf.*", "inf").cast(pl.Float64, strict=False).to_numpy()
    histograms: dict[tuple[tuple[str, str], ...], list[int]] = defaultdict(list)
    for row, key in enumerate(keys.drop("_row", "le").iter_rows(named=True)):
        if not math.isnan(bounds[row]):
            histograms[tuple((name, value) for name, value in key.items() if value)].append(row)
    names = set(grid.keys["metric"])
    for items, rows in histograms.items():
        labels = dict(items)
        service, metric = labels.pop("service"), labels.pop("metric")
        stem = metric.removesuffix("_bucket")
        if len(rows) < 2 or measures.measure_of(stem) not in (measures.LATENCY, measures.CALL_LATENCY):
            continue
        rows.sort(key=lambda row: bounds[row])
        for name, share in QUANTILES.items():
            yield Series(service, metric, labels, measures.LATENCY, name), quantile(bounds[rows], rates[rows], share)
        if f"{stem}_count" not in names:
            yield Series(service, metric, labels, measures.TRAFFIC, "rate"), rates[rows[-1]]


def quantile(bounds: Array, below: Array, share: float) -> Array:
    """Interpolates within the bucket that holds the rank, as PromQL does. `below` is buckets by steps."""
    rank, steps = share * below[-1], np.arange(below.shape[1])
    bucket = np.argmax(below >= rank, axis=0)
    lower = np.where(bucket > 0, bounds[bucket - 1], 0)
    upper = np.where(np.isfinite(bounds[bucket]), bounds[bucket], lower)
    under = np.where(bucket > 0, below[bucket - 1, steps], 0)
    inside = below[bucket, steps] - under
    known = (rank > 0) & (inside > 0) & np.isfinite(below).all(axis=0)
    return np.asarray(lower + (upper - lower) * (rank - under) / np.where(known, inside, np.nan))
