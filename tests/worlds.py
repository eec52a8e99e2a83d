"""A simulated system, small enough to read: 30 minutes of telemetry, with trouble from minute 20."""

import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from housecall import diagnose

START = datetime(2026, 3, 1, 3, 0, tzinfo=UTC)
ONSET, END = 1200, 1800
CHAIN = ("web", "cart", "price")


def at(seconds):
    return START + timedelta(seconds=float(seconds))


class World:
    def __init__(self, folder, seed=0):
        self.folder = folder
        self.rng = np.random.default_rng(seed)
        self.tables = {"metrics": [], "logs": [], "spans": [], "changes": [], "topology": []}
        self.traces = 0

    def series(self, service, metric, usual, then=None, *, onset=ONSET, until=END, noise=0.04, times=None, **labels):
        """`then` is the level from the onset on, or a function of the seconds since."""
        for second in range(0, END, 15) if times is None else times:
            level = usual
            if then is not None and onset <= second < until:
                level = then(second - onset) if callable(then) else then
            self.point(service, metric, second, level * (1 + noise * self.rng.normal()), **labels)

    def point(self, service, metric, second, value, **labels):
        row = {"time": at(second), "service": service, "metric": metric, "value": float(value)}
        self.tables["metrics"].append(row | labels)

    def calm(self, *services):
        for service in services:
            self.series(service, "request_rate", 40)
            self.series(service, "memory_bytes", 2e8, noise=0.005)

    def calls(self, *path):
        self.tables["topology"] += [{"caller": a, "callee": b} for a, b in pairwise(path)]

    def line(self, service, second, message, level="INFO", **ids):
        self.tables["logs"].append({"time": at(second), "service": service, "level": level, "message": message} | ids)

    def span(self, trace, span, parent, service, operation, second, milliseconds, status="ok"):
        ids = {"trace_id": f"t{trace}", "span_id": span, "parent_id": parent}
        what = {"service": service, "operation": operation, "status": status}
        self.tables["spans"].append(ids | what | {"start": at(second), "duration_ms": float(milliseconds)})

    def request(self, second, *, own=None, gap=None, fails=None, lost=None, says=None):
        """One trace down the chain. `own` and `gap` add time in and before a service; `says` gives its log lines."""
        self.traces += 1
        reached = CHAIN[: CHAIN.index(lost)] if lost else CHAIN
        broken = CHAIN.index(fails or lost) if fails or lost else -1
        took = 0
        for depth, service in reversed(list(enumerate(reached))):
            began = second + depth / 500
            if depth + 1 < len(CHAIN):
                callee = CHAIN[depth + 1]
                took += 1 + (gap or {}).get(callee, 0)
                status = "error" if depth < broken else "ok"
                self.span(self.traces, f"to-{callee}", service, service, f"call {callee}", began + 0.001, took, status)
            took += self.rng.uniform(4, 8) + (own or {}).get(service, 0)
            status = "error" if depth <= broken else "ok"
            self.span(self.traces, service, f"to-{service}" if depth else None, service, "GET /", began, took, status)
            for step, (level, text) in enumerate((says or {}).get(service, ())):
                when = began + step * took / 1010  # the first line as it starts, the second as it ends
                self.line(service, when, text, level, trace_id=f"t{self.traces}", span_id=service)

    def traffic(self, usual=None, **trouble):
        for second in range(0, END, 5):
            self.request(second, **((usual or {}) | (trouble if second >= ONSET else {})))

    def change(self, service, second, description="v1 to v2"):
        self.tables["changes"].append(
            {"time": at(second), "service": service, "kind": "release", "description": description}
        )

    def alert(self, second=ONSET + 120, name="Degraded", starts=None, **labels):
        alert = {
            "status": "firing",
            "labels": {"alertname": name, "service": "web", **labels},
            "startsAt": starts or at(second).isoformat(),
            "endsAt": "0001-01-01T00:00:00Z",
        }
        self.folder.mkdir(exist_ok=True)
        (self.folder / "alert.json").write_text(json.dumps({"version": "4", "alerts": [alert]}))

    def write(self):
        self.folder.mkdir(exist_ok=True)
        for name, rows in self.tables.items():
            if rows:
                pl.DataFrame(rows, infer_schema_length=None).write_parquet(self.folder / f"{name}.parquet")
        return self.folder

    def diagnose(self, **options):
        return diagnose(self.write(), **{"save": False, **options})


def first(report):
    """The verdict, the first suspect, and the check that put it there."""
    return report.verdict, report.causes[0].component, report.causes[0].check


def kinds(report, component, least=0.3):
    return {fact.kind for fact in report.facts if fact.component == component and fact.strength >= least}
