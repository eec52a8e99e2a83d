"""Turn scraped counters and histograms into the series that a dashboard shows."""

import polars as pl

QUANTILES = {"latency_p50_seconds": 0.5, "latency_p95_seconds": 0.95}
GAUGES = {
    "process_resident_memory_bytes": "memory_bytes",
    "http_queue_depth": "queue_depth",
    "http_requests_in_flight": "requests_in_flight",
}

_SERIES = ["service", "instance", "version", "callee"]
_POINT = ["time", *_SERIES]
_NAME, _VALUE = pl.col("name"), pl.col("value")


def derive(samples: pl.DataFrame, scrapes: int = 1) -> pl.DataFrame:
    """A bundle's metrics table. Rates, ratios and quantiles each look back over that many scrapes."""
    gauges = samples.filter(_NAME.is_in(list(GAUGES))).with_columns(metric=_NAME.replace(GAUGES))
    cpu = _growth(samples.filter(_NAME == "process_cpu_seconds_total"), ["value"], scrapes)
    parts = [gauges, cpu.with_columns(metric=pl.lit("cpu_cores"), value=_VALUE / pl.col("seconds"))]
    for source, prefix in (("http", ""), ("http_client", "client_")):
        requests = _requests(samples.filter(_NAME == f"{source}_requests_total"), scrapes)  # noqa: SIM300
        latencies = _latencies(samples.filter(_NAME == f"{source}_request_duration_seconds_bucket"), scrapes)  # noqa: SIM300
        parts += [part.with_columns(metric=prefix + pl.col("metric")) for part in (*requests, *latencies)]
    caller = pl.when(pl.col("callee").is_not_null()).then("service").alias("caller")
    columns = ["time", "service", "metric", _VALUE.round(6), "instance", "version", caller, "callee"]
    table = pl.concat(part.select(columns) for part in parts)
    # With no requests there is no ratio and no quantile, which is not the same as zero.
    return table.filter(_VALUE.is_finite()).sort("time", "service", "metric", "callee")


def _growth(totals: pl.DataFrame, counters: list[str], scrapes: int, *labels: str) -> pl.DataFrame:
    """Replace counters by their increase. An instance is one process, so its counters never reset."""
    series = [*_SERIES, *labels]
    seconds = pl.col("time").diff(scrapes).over(series).dt.total_microseconds() / 1e6
    grown = totals.sort("time").with_columns(pl.col(counters).diff(scrapes).over(series), seconds=seconds)
    return grown.drop_nulls("seconds")


def _requests(samples: pl.DataFrame, scrapes: int) -> list[pl.DataFrame]:
    failed = ~pl.col("status").str.contains("^[1-4]")  # 5xx, and calls that got no answer
    totals = samples.group_by(_POINT).agg(all=_VALUE.sum(), failed=_VALUE.filter(failed).sum())
    grown = _growth(totals, ["all", "failed"], scrapes)
    return [
        grown.with_columns(metric=pl.lit("request_rate"), value=pl.col("all") / pl.col("seconds")),
        grown.with_columns(metric=pl.lit("error_ratio"), value=pl.col("failed") / pl.col("all")),
    ]


def _latencies(samples: pl.DataFrame, scrapes: int) -> list[pl.DataFrame]:
    """Interpolate within the bucket that holds the rank, as PromQL's `histogram_quantile` does."""
    upper = pl.col("le")
    totals = samples.group_by(*_POINT, upper.cast(pl.Float64)).agg(_VALUE.sum())
    buckets = (
        _growth(totals, ["value"], scrapes, "le")
        .sort("le")
        .with_columns(
            lower=upper.shift(fill_value=0).over(_POINT),
            below=_VALUE.shift(fill_value=0).over(_POINT),
            count=_VALUE.last().over(_POINT),
        )
    )
    lower, below = pl.col("lower"), pl.col("below")
    parts = []
    for name, quantile in QUANTILES.items():
        rank = quantile * pl.col("count")
        within = lower + (upper - lower) * (rank - below) / (_VALUE - below)
        value = pl.when(upper.is_finite()).then(within).otherwise(lower)
        parts.append(buckets.filter(below < rank, rank <= _VALUE).with_columns(metric=pl.lit(name), value=value))
    return parts
