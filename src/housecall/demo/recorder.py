"""Write what the shop's telemetry showed as an ordinary bundle."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from housecall.core.records import Window
from housecall.core.tables import CHANGES, SPANS, TIME, TOPOLOGY
from housecall.demo.alerts import Firing, webhook
from housecall.demo.layout import SERVICES
from housecall.demo.scraper import INTERVAL, Scraper
from housecall.demo.series import derive
from housecall.demo.shop import Shop

_RFC_3339 = "%Y-%m-%dT%H:%M:%S%.6fZ"
_LOG_COLUMNS = ("time", "service", "level", "message", "trace_id", "span_id", "instance", "version")
_SPAN_COLUMNS = (*SPANS, "version", "kind", "peer")


def read_journals(folder: Path, window: Window) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The logs and spans of the window. A trace belongs to it, whole, if its root began there."""
    logs = _read(folder, "logs", _LOG_COLUMNS, "time")
    spans = _read(folder, "spans", _SPAN_COLUMNS, "start")
    roots = spans.filter(pl.col("parent_id").is_null(), pl.col("start").is_between(window.start, window.end))
    traced = pl.col("trace_id").is_in(roots["trace_id"].implode())
    untraced = pl.col("trace_id").is_null() & pl.col("time").is_between(window.start, window.end)
    return logs.filter(traced | untraced), spans.filter(traced)


def releases(shop: Shop) -> pl.DataFrame:
    schema = {**CHANGES, "version": pl.String(), "previous": pl.String()}
    return pl.DataFrame([asdict(change) for change in shop.changes], schema)


def topology() -> pl.DataFrame:
    edges = [(service.name, callee) for service in SERVICES.values() for callee in service.callees]
    return pl.DataFrame(edges, TOPOLOGY, orient="row")


def write_bundle(folder: Path, shop: Shop, scraper: Scraper, window: Window, fired: Sequence[Firing]) -> None:
    logs, spans = read_journals(shop.folder, window)
    tables = {
        "metrics": (derive(scraper.samples()), f"GET /metrics of each instance, every {INTERVAL:g} s"),
        "logs": (logs, "the log of each instance"),
        "spans": (spans, "the spans of each instance, unsampled"),
        "changes": (releases(shop), "the release history"),
        "topology": (topology(), "the declared dependencies"),
    }
    sources = {}
    for name, (table, query) in tables.items():
        if table.height:
            table.write_csv(folder / f"{name}.csv", datetime_format=_RFC_3339)
        outcome = "data" if table.height else "empty"
        sources[name] = {"name": name, "query": query, "outcome": outcome, "rows": table.height}
    if scraper.missed:
        sources["metrics"] |= {"outcome": "partial", "detail": f"scrapes that got no answer: {scraper.missed}"}
    captured_at = datetime.now(UTC).isoformat()
    _write_json(folder / "bundle.json", {"version": 1, "captured_at": captured_at, "sources": list(sources.values())})
    if fired:
        _write_json(folder / "alert.json", webhook(fired))


def _read(folder: Path, kind: str, columns: Sequence[str], time: str) -> pl.DataFrame:
    schema = pl.Schema({column: pl.Float64() if column == "duration_ms" else pl.String() for column in columns})
    contents = (path.read_bytes() for path in folder.glob(f"*.{kind}.jsonl"))
    lines = b"".join(content[: content.rfind(b"\n") + 1] for content in contents)  # the last may be half written
    table = pl.read_ndjson(lines, schema=schema) if lines else schema.to_frame()
    return table.with_columns(pl.col(time).str.strptime(TIME, "%Y-%m-%dT%H:%M:%S%.f%:z")).sort(time)


def _write_json(path: Path, content: dict[str, object]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n")
