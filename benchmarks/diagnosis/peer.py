"""BARO (PyPI `fse-baro`) on a bundle's metrics, as its own README runs it."""

import json
import warnings
from contextlib import suppress
from pathlib import Path

import pandas as pd
from baro.anomaly_detection import bocpd
from baro.root_cause_analysis import robust_scorer
from numpy.linalg import LinAlgError


def _wide(bundle: Path) -> pd.DataFrame:
    """A column per series. Lower-case names let BARO's detector keep to the latency columns, its fast case."""
    rows = pd.read_parquet(bundle / "metrics.parquet")
    rows["series"] = rows["service"] + "_" + rows["metric"].str.lower()
    rows["time"] = rows["time"].dt.floor("60s").map(pd.Timestamp.timestamp)
    return rows.pivot_table(index="time", columns="series", values="value").ffill().fillna(0).reset_index()


def _alert_time(bundle: Path) -> float:
    return pd.Timestamp(json.loads((bundle / "alert.json").read_text())["alerts"][0]["startsAt"]).timestamp()


def whole(bundle: Path) -> str:
    """Both of its stages: find the onset, then rank. Returns the first service."""
    data = _wide(bundle)
    anomalies = None
    # Its detector sometimes fails in LAPACK. Only the time until then is counted, which favours it.
    with warnings.catch_warnings(action="ignore"), suppress(LinAlgError):
        anomalies = [row for row in bocpd(data) if 0 < row < len(data)] or None  # with none, it takes the alert's time
    return _first(robust_scorer(data, inject_time=_alert_time(bundle), anomalies=anomalies))


def ranking_only(bundle: Path) -> str:
    """Its second stage alone, told that the onset is a minute before the alert."""
    return _first(robust_scorer(_wide(bundle), inject_time=_alert_time(bundle) - 60))


def _first(result: dict) -> str:
    return result["ranks"][0].partition("_")[0] if result["ranks"] else ""
