"""The AWS CloudWatch series of the Numenta Anomaly Benchmark, with its authors' labelled windows."""

import json
from datetime import datetime
from pathlib import Path

import polars as pl

from benchmarks.inspection.alarms import Labelled


def load(folder: Path) -> list[Labelled]:
    """Each series is timed from its own first sample, and its file's name is its metric's name."""
    series = []
    for name, windows in sorted(json.loads((folder / "windows.json").read_text()).items()):
        rows = pl.read_csv(folder / name, try_parse_dates=True, schema_overrides={"value": pl.Float64})
        first, stem = rows["timestamp"][0], name.removesuffix(".csv")
        seconds = (rows["timestamp"] - first).dt.total_seconds().to_numpy()
        spans = [tuple((datetime.fromisoformat(end) - first).total_seconds() for end in ends) for ends in windows]
        series.append(Labelled(stem, stem, seconds, rows["value"].to_numpy(), spans))
    return series
