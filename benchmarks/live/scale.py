"""A whole diagnosis of a simulation of 200 services, read from a real Prometheus that holds 90 minutes of it."""

import re
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import numpy as np

import housecall
from tests.servers.prometheus import ask, float_samples, prometheus, remote_write
from tests.signals.live.prometheus import estate as simulation
from tests.stacks import configure

START = datetime(2026, 1, 1, tzinfo=UTC)
MINUTES, INTERVAL = 90, 15
ROUTES = ("/", "/items")
CHUNK = 120  # scrapes in one write; Prometheus refuses samples an hour older than its newest
FAULTS = ("slow", "failing", "cpu")
_REQUESTS, _CPU = r'prometheus_http_requests_total\{.*"/api/.*\}', "process_cpu_seconds_total"


def measure(quick: bool, seed: int = 0) -> dict:
    small = _run(20, "slow", seed, repeats=1)
    large = [_run(200, fault, seed + place, repeats=3) for place, fault in enumerate(FAULTS[: 1 if quick else None])]
    seconds = [each for run in large for each in run["seconds"]]
    return {
        "seed": seed,
        "services": 200,
        "series": min(run["series"] for run in large),
        "rows": min(run["rows"] for run in large),
        "faults": len(large),
        "right_cause": sum(run["right"] for run in large),
        "seconds_median": round(statistics.median(seconds), 2),
        "seconds_worst": round(max(seconds), 2),
        # A query that timed out makes a diagnosis quick, so the seconds count only if this is 0.
        "not_read_in_full": len(seconds) - sum(run["whole"] for run in large),
        "cpu_seconds_in_prometheus": round(statistics.mean(run["server_cpu"] for run in large), 2),
        "cpu_seconds_in_housecall": round(statistics.mean(run["own_cpu"] for run in large), 2),
        "queries_at_20_services": small["queries"],
        "queries_at_200_services": large[0]["queries"],
    }


def _run(services: int, fault: str, seed: int, repeats: int) -> dict:
    culprit = int(np.random.default_rng(seed).integers(1, services))
    estate = simulation.Estate(
        START, fault=fault, culprit=culprit, services=services, minutes=MINUTES, interval=INTERVAL, seed=seed
    )
    simulation.plain(estate, ROUTES)
    simulation.containers(estate)
    with (
        tempfile.TemporaryDirectory() as name,
        prometheus(Path(name) / "server", flags=["--web.enable-remote-write-receiver"]) as url,
    ):
        _fill(url, estate)
        configure(Path(name), metrics={"type": "prometheus", "url": url})
        with (Path(name) / "housecall.yaml").open("a") as config:
            config.write("lookback: 75m\n")  # back to the first sample
        seconds, whole, before = [], 0, _counted(url, _REQUESTS)
        server_cpu, own_cpu = _counted(url, _CPU), time.process_time()
        for _ in range(repeats):
            began = time.perf_counter()
            report = housecall.diagnose(at=estate.onset + timedelta(minutes=2), service="web", home=name)
            seconds.append(time.perf_counter() - began)
            whole += report.sources[0].outcome == "data"
        server_cpu, own_cpu = _counted(url, _CPU) - server_cpu, time.process_time() - own_cpu
        queries = round(_counted(url, _REQUESTS) - before) // repeats
        series = ask(url, f'count({{__name__=~".+"}} @ {estate.end.timestamp()})')[0]["value"][1]
    return {
        "series": int(series),
        "rows": sum(source.rows for source in report.sources),
        "right": report.verdict == "cause_found" and report.causes[0].component == estate.culprit,
        "seconds": seconds,
        "queries": queries,
        "whole": whole,
        "server_cpu": server_cpu / repeats,
        "own_cpu": own_cpu / repeats,
    }


def _fill(url: str, estate: simulation.Estate) -> None:
    for first in range(0, len(estate.seconds), CHUNK):
        seconds, batch = estate.seconds[first : first + CHUNK], []
        for labels, values in estate.series:
            if (known := ~np.isnan(values[first : first + CHUNK])).any():
                batch.append((labels, float_samples(seconds[known], values[first : first + CHUNK][known])))
        for place in range(0, len(batch), 2000):
            remote_write(url, batch[place : place + 2000])


def _counted(url: str, series: str) -> float:
    """By Prometheus, about itself."""
    page = httpx.get(f"{url}/metrics", trust_env=False).text
    return sum(map(float, re.findall(rf"(?m)^{series} (\S+)", page)))
