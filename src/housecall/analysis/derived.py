"""Series made from logs and spans, to date an incident and draw it where metrics do not."""

from datetime import timedelta

import polars as pl

from housecall.analysis.logs.severity import IS_ERROR
from housecall.core.records import Window
from housecall.core.tables import METRICS, engine_for

LATENCY = "span latency p90 (ms)"
FAILURES = "span error ratio"
ERROR_LINES = "error lines per step"
ROWS_PER_STEP = 500  # fewer would make each service's points mostly noise
FEWEST_STEPS, MOST_STEPS = 24, 240


def derive_series(logs: pl.DataFrame, tree: pl.DataFrame, extent: Window) -> pl.DataFrame:
    count = min(max((logs.height + tree.height) // ROWS_PER_STEP, FEWEST_STEPS), MOST_STEPS)
    step = timedelta(seconds=max(1, round((extent.end - extent.start).total_seconds() / count)))

    # A request's time as its caller saw it, which includes the way there.
    requests = (
        tree.lazy()
        .filter("is_entry")
        .group_by(pl.col("start").dt.truncate(step).alias("time"), "service")
        .agg(pl.col("seen_ms").quantile(0.9).alias(LATENCY), pl.col("failed").mean().alias(FAILURES))
        .with_columns(pl.col("service").cast(pl.String))
        .unpivot(index=["time", "service"], variable_name="metric")
    )
    lines = logs.lazy().select(pl.col("time").dt.truncate(step), "service", error=IS_ERROR)
    counts = lines.filter("error").group_by("time", "service").agg(value=pl.len().cast(pl.Float64))
    steps = pl.concat([lines.select("time"), requests.select("time")]).unique()
    errors = (
        steps.join(counts.select("service").unique(), how="cross")
        .join(counts, on=["time", "service"], how="left")
        .with_columns(pl.col("value").fill_null(0), metric=pl.lit(ERROR_LINES))
    )
    series = pl.concat([requests.select(METRICS.names()), errors.select(METRICS.names())])
    return series.collect(engine=engine_for(logs.height + tree.height))
