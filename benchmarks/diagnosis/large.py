"""A simulated bundle of any size: a tree of services over 40 minutes, one of which slows down for the last 8."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

START = datetime(2026, 1, 1, tzinfo=UTC)
SECONDS, ONSET = 2400, 1920
SERVICES = 200
SLOW = 57
DEPTH = 4  # calls below the root; each is a client span and a server span
SPANS_PER_TRACE = 2 * DEPTH + 2
METRICS = ("latency_p90_seconds", "error_ratio", "cpu_cores", "memory_bytes", "request_rate")
STEP = 15
VERBS = ("loaded", "saved", "checked", "priced", "reserved", "queued", "sent", "closed")


def name(index: int) -> str:
    return f"service-{index}"


def write_bundle(folder: Path, rows: int, seed: int = 0) -> str:
    """Write `rows` each of metric points, log lines and spans. Returns the slow service's name."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True)
    _metrics(rows, rng).write_parquet(folder / "metrics.parquet")
    spans = _spans(rows // SPANS_PER_TRACE, rng)
    spans.write_parquet(folder / "spans.parquet")
    _logs(spans, rng).write_parquet(folder / "logs.parquet")
    fired = (START + timedelta(seconds=ONSET + 120)).isoformat()
    alert = {"status": "firing", "labels": {"alertname": "Slow", "service": name(0)}, "startsAt": fired}
    (folder / "alert.json").write_text(json.dumps({"version": "4", "alerts": [alert]}))
    return name(SLOW)


def _time(seconds: np.ndarray) -> pl.Series:
    return pl.Series((START.timestamp() + seconds) * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))


def _names(prefix: str, indexes: np.ndarray) -> pl.Series:
    return prefix + pl.Series(indexes).cast(pl.String)


def _ids(count: int, rng: np.random.Generator) -> pl.Series:
    return pl.Series(rng.integers(10**15, 10**16, count)).cast(pl.String)


def _metrics(rows: int, rng: np.random.Generator) -> pl.DataFrame:
    series, point = np.divmod(np.arange(rows), SECONDS // STEP)
    replica, rest = np.divmod(series, SERVICES * len(METRICS))
    service, metric = np.divmod(rest, len(METRICS))
    value = np.array([0.05, 0.001, 0.3, 2e8, 40])[metric] * rng.lognormal(0, 0.1, rows)
    callers = [SLOW]
    while callers[-1]:
        callers.append((callers[-1] - 1) // 4)
    value += 0.4 * (np.isin(service, callers) & (metric == 0) & (point * STEP >= ONSET))
    columns = {"service": _names("service-", service), "metric": pl.Series(METRICS).gather(metric)}
    return pl.DataFrame({"time": _time(point * STEP), **columns, "instance": _names("pod-", replica), "value": value})


def _spans(traces: int, rng: np.random.Generator) -> pl.DataFrame:
    """Each trace walks down the tree, in which service n calls 4n+1 to 4n+4."""
    path = np.zeros((traces, DEPTH + 1), dtype=np.int64)
    for level in range(1, DEPTH + 1):
        path[:, level] = 4 * path[:, level - 1] + rng.integers(1, 5, traces)
    path = np.where(path < SERVICES, path, SERVICES - 1 - path % 16)
    service = np.repeat(path, 2, axis=1)  # a server span, and under it a call or, at the bottom, a query
    began = np.sort(rng.uniform(0, SECONDS, traces))
    own = rng.lognormal(1, 0.4, service.shape)
    own[:, ::2] += 400 * ((path == SLOW) & (began[:, None] >= ONSET))
    ids = _ids(service.size, rng)
    place = np.tile(np.arange(SPANS_PER_TRACE), traces)
    return pl.DataFrame(
        {
            "trace_id": (_ids(traces, rng) + _ids(traces, rng)).gather(np.repeat(np.arange(traces), SPANS_PER_TRACE)),
            "span_id": ids,
            "parent_id": ids.shift(1).set(pl.Series(place == 0), None),
            "service": _names("service-", service.ravel()),
            "operation": pl.Series(["GET /items", "HTTP GET"]).gather(place % 2),
            "start": _time((began[:, None] + (np.cumsum(own, axis=1) - own) / 2000).ravel()),
            "duration_ms": np.cumsum(own[:, ::-1], axis=1)[:, ::-1].ravel(),
        }
    )


def _logs(spans: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    count = spans.height
    message = pl.format(
        "{} order {} for customer {} in {} ms, request {}",
        pl.Series(VERBS).gather(rng.integers(0, len(VERBS), count)),
        pl.Series(rng.integers(0, 10**7, count)),
        pl.Series(rng.integers(0, 10**5, count)),
        pl.col("duration_ms").round(1),
        "trace_id",
    )
    level = pl.Series(["INFO", "ERROR"]).gather((rng.random(count) < 0.002).astype(np.int64))
    return spans.select("service", "trace_id", "span_id", time="start", level=level, message=message)
