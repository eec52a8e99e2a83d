"""Run the load against a server on SQLite, and watch its process.

Diagnoses and inspections read a simulation of 20 services from a real Prometheus. Notifications go to a stand-in.
"""

import json
import secrets
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psutil
import yaml

from benchmarks.soak.load import Load
from benchmarks.storm.serving import serve
from housecall.store import open_store
from tests.servers.prometheus import prometheus
from tests.servers.stand_in import stand_in
from tests.signals.live.prometheus import estate as simulation

SERVICES = 20
HISTORY_MINUTES = 40
SAMPLE_SECONDS = 10
WARM_UP = 1 / 2  # of the run
MB = 10**6


def figures(minutes: float) -> dict[str, object]:
    with _furnished(minutes) as (home, services, notices), serve(home) as served, served.client() as client:
        process, load, samples = psutil.Process(served.pid), Load(client, services), []
        began, cpu_before = time.monotonic(), _cpu_seconds(process)
        for second in range(round(minutes * 60)):
            time.sleep(max(began + second - time.monotonic(), 0))
            load.second(second)
            if second % SAMPLE_SECONDS == 0:
                samples.append(sample := _sample(process, time.monotonic() - began))
                print("{:5.1f} min  {:.1f} MB  {} threads  {} files  {:.1f} MB own".format(*sample), file=sys.stderr)
        seconds = time.monotonic() - began
        cores = (_cpu_seconds(process) - cpu_before) / seconds
        load.finish()
        client.get("/api/v1/incidents")  # which waits for what was acknowledged to be grouped
        return {
            "minutes": round(seconds / 60, 1),
            **_size(np.array(samples)),
            "database_mb": round(sum(file.stat().st_size for file in home.glob("*.db*")) / MB, 1),
            "cores": round(cores, 2),
            "requests": load.requests,
            "errors": load.errors.total(),
            "errors_by_request": dict(load.errors),
            "errors_logged": _errors_logged(home),
            **_kept(home, load),
            "notifications": len(notices),
        }


@contextmanager
def _furnished(minutes: float) -> Iterator[tuple[Path, list[str], list]]:
    """A home, the services that its Prometheus knows, and the notifications that it sends."""
    start = datetime.now(UTC) - timedelta(minutes=HISTORY_MINUTES)
    estate = simulation.Estate(start, services=SERVICES, minutes=HISTORY_MINUTES + minutes + 2)
    simulation.plain(estate)
    with (
        tempfile.TemporaryDirectory() as name,
        prometheus(Path(name) / "prometheus", openmetrics=simulation.openmetrics([estate])) as url,
        stand_in(lambda _: {}) as channel,
    ):
        config = {
            "sources": {"metrics": {"type": "prometheus", "url": url}},
            "notify": {"archive": {"type": "webhook", "url": channel.url, "secret": secrets.token_hex()}},
            # A day's incidents in half an hour, so the times that keep them apart are short too.
            "incidents": {"settle": "5s", "window": "10s", "reopen_within": "10s", "diagnoses_per_hour": 1000},
            "schedule": {"inspections": [{"every": "5m"}], "handover": {"every": "10m"}},
        }
        (home := Path(name) / "home").mkdir()
        (home / "housecall.yaml").write_text(yaml.safe_dump(config))
        yield home, estate.services, channel.asked


def _sample(process: psutil.Process, seconds: float) -> tuple[float, float, int, int, float]:
    """Of the server alone: each job's process ends with its job.

    A busy machine drops pages of libraries, which would hide growth, so its own memory is also given without them.
    """
    memory = process.memory_info()
    own = memory.rss - getattr(memory, "shared", 0)
    return seconds / 60, memory.rss / MB, process.num_threads(), process.num_fds(), own / MB


def _cpu_seconds(process: psutil.Process) -> float:
    spent = process.cpu_times()
    return spent.user + spent.system + spent.children_user + spent.children_system


def _size(samples: np.ndarray) -> dict[str, object]:
    minutes, memory, threads, files, own = samples[int(len(samples) * WARM_UP) :].T

    def by_half(counts: np.ndarray) -> list[int]:
        return [int(half.max()) for half in np.array_split(counts, 2)]

    return {
        "mb_an_hour": round(np.polyfit(minutes / 60, memory, 1)[0], 1),
        "mb_at_start": round(samples[0, 1], 1),
        "mb_after_warm_up": round(memory[0], 1),
        "mb_at_end": round(memory[-1], 1),
        "mb_by_sixth": [round(np.median(part), 1) for part in np.array_split(samples[:, 1], 6)],
        "own_mb_an_hour": round(np.polyfit(minutes / 60, own, 1)[0], 1),
        "own_mb_by_sixth": [round(np.median(part), 1) for part in np.array_split(samples[:, 4], 6)],
        "most_threads_by_half": by_half(threads),
        "most_open_files_by_half": by_half(files),
    }


def _errors_logged(home: Path) -> int:
    """A line that is no JSON was not written by the log, so it is a traceback or a warning."""
    (log,) = home.glob("*.log")
    lines = log.read_text().splitlines()
    errors = [line for line in lines if not line.startswith("{") or json.loads(line)["level"] == "error"]
    for line in errors[:10]:
        print(line, file=sys.stderr)
    return len(errors)


def _kept(home: Path, load: Load) -> dict[str, int]:
    with open_store(home) as store:
        statuses = {each.labels["pod"]: each.status for each in store.incidents.episodes(limit=10**9).items}
        incidents = store.incidents.list(limit=10**9).items
    unresolved = {pod for pod in load.resolved if statuses.get(pod) != "resolved"}
    return {
        "alerts": len(load.fired),
        "lost": len(load.fired - statuses.keys() | unresolved),
        "incidents": len(incidents),
        "incidents_diagnosed": sum(bool(each.run_id) for each in incidents),
    }
