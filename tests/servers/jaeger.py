"""A real Jaeger that takes Zipkin spans, and a stand-in for the v3 API of the releases that have no other."""

import json
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

import httpx

from tests.servers.process import HOST, PLAIN, answers, free_ports, program, running, wait_until
from tests.servers.stand_in import Said, stand_in
from tests.spans import hex_of, otlp, zipkin

_LISTENERS = (
    "admin.http.host-port",
    "collector.grpc-server.host-port",
    "collector.http-server.host-port",
    "collector.zipkin.host-port",
    "http-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
    "query.grpc-server.host-port",
    "query.http-server.host-port",
)


@dataclass
class RealJaeger:
    url: str
    zipkin_url: str

    def send(self, rows, shared_ids=False):
        """Rows of the spans table. Returns once they can be searched."""
        spans = zipkin(rows, shared_ids)
        httpx.post(f"{self.zipkin_url}/api/v2/spans", json=spans, timeout=60, **PLAIN).raise_for_status()
        wait_until(lambda: self._holds(spans), "Jaeger to store the spans")

    def _holds(self, spans):
        times, traces = [span["timestamp"] for span in spans], {}
        for service in {span["localEndpoint"]["serviceName"] for span in spans}:
            params = {"service": service, "start": min(times), "end": max(times) + 1, "limit": len(spans)}
            found = httpx.get(f"{self.url}/api/traces", params=params, timeout=60, **PLAIN).json()["data"]
            traces |= {trace["traceID"]: len(trace["spans"]) for trace in found}
        return sum(traces.values()) >= len(spans)


@contextmanager
def jaeger(folder):
    places = {name: f"{HOST}:{port}" for name, port in zip(_LISTENERS, free_ports(len(_LISTENERS)), strict=True)}
    command = [
        program("jaeger-all-in-one"),
        *(f"--{name}={place}" for name, place in places.items()),
        f"--reporter.grpc.host-port={places['collector.grpc-server.host-port']}",
        "--collector.queue-size=200000",
    ]
    wanted = ("query.http-server.host-port", "collector.zipkin.host-port")
    server = RealJaeger(*(f"http://{places[name]}" for name in wanted))
    # Its v3 gateway is the last part to answer. It would also trace itself, to a port that is not ours.
    with running(command, folder, lambda: answers(f"{server.url}/api/v3/services"), env={"JAEGER_DISABLED": "true"}):
        yield server


class JaegerV3:
    """Answers as Jaeger's HTTP gateway does: OTLP under `result`, the newest matches, and 404 for none.

    `spelling` is "camel" as today, or "snake" for the releases that know only `query.num_traces` and its like.
    """

    def __init__(self, rows, dependencies=None, spelling="camel"):
        self.dependencies = dependencies
        self.names = {
            "camel": ("query.serviceName", "query.startTimeMin", "query.startTimeMax", "query.searchDepth"),
            "snake": ("query.service_name", "query.start_time_min", "query.start_time_max", "query.num_traces"),
        }[spelling]
        self.traces, self.by_service = defaultdict(list), defaultdict(list)
        for row in sorted(rows, key=lambda row: row["start"], reverse=True):
            self.traces[hex_of(row["trace_id"], 32)].append(row)
            self.by_service[row["service"]].append((row["start"], hex_of(row["trace_id"], 32)))

    def __call__(self, asked):
        if asked.path == "/api/v3/services":
            return {"services": list(self.by_service)} if self.by_service else {}
        if asked.path == "/api/v3/traces":
            return self._search(*map(asked.param, self.names))
        if asked.path == "/api/v3/dependencies" and self.dependencies is not None:
            if not (asked.param("startTime") and asked.param("endTime")):
                return _error(400, "startTime and endTime are required")
            return {"dependencies": [{"parent": a, "child": b, "callCount": "7"} for a, b in self.dependencies]}
        return Said("404 page not found\n", 404)

    def _search(self, service, start, end, depth):
        if not (start and end):
            return _error(400, f"{self.names[1]} and {self.names[2]} are required")
        start, end = datetime.fromisoformat(start), datetime.fromisoformat(end)
        if start >= end:
            return _error(400, f"{self.names[1]} must be before {self.names[2]}")
        found = dict.fromkeys(trace for time, trace in self.by_service.get(service, ()) if start <= time <= end)
        rows = [row for trace in list(found)[: int(depth or 100)] for row in self.traces[trace]]
        return {"result": otlp(rows)} if rows else _error(404, "No traces found")


def _error(status, message):
    return Said(json.dumps({"error": {"httpCode": status, "message": message}}) + "\n", status)


def jaeger_v3(rows, **options):
    return stand_in(JaegerV3(rows, **options))
