"""BARO (PyPI `fse-baro`) on a bundle's metrics, as its own README runs it."""

import json
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd
from baro.anomaly_detection import bocpd
from baro.root_cause_analysis import nsigma, robust_scorer
from numpy.linalg import LinAlgError

from benchmarks.diagnosis.accuracy import labels_of

SETS = ("trainticket", "petshop", "boutique")  # most Kubernetes cases have no metrics
RANKERS = {"baro": robust_scorer, "n_sigma": nsigma}
ONSETS = (0, 60)  # seconds before the alert. Each ranker is scored at the one that suits it best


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


def top1(folder: Path, most: int | None) -> dict[str, float]:
    """For each of its two rankers, the share of faulty cases in which a series of the cause comes first."""
    faulty = [label for label in labels_of(folder, most) if label["cause"]]
    right: Counter[tuple[str, int]] = Counter()
    for label in faulty:
        bundle = folder / label["case"]
        data, alerted = _wide(bundle), _alert_time(bundle)
        for name, rank in RANKERS.items():
            for early in ONSETS:
                ranks = rank(data, inject_time=alerted - early)["ranks"]
                right[name, early] += bool(ranks) and ranks[0].startswith(f"{label['cause']}_")
    return {name: round(max(right[name, early] for early in ONSETS) / len(faulty), 3) for name in RANKERS}


def _first(result: dict) -> str:
    return result["ranks"][0].partition("_")[0] if result["ranks"] else ""
