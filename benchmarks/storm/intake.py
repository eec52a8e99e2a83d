"""How fast a running server stores alerts, and whether one that it has acknowledged can be lost."""

import json
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import httpx
import numpy as np

from benchmarks.storm.serving import WEBHOOK, Served, alert, body, serve
from housecall.store import open_store

BATCH, SENDERS = 100, 4
RATE = 100  # single-alert posts a second
TRIAGE_WAIT = 600  # seconds


def throughput(alerts: int) -> dict[str, float]:
    """Triage runs in the same process meanwhile, as it would."""
    now = datetime.now(UTC)
    bodies = [json.dumps(body([alert(n, now) for n in range(at, at + BATCH)])) for at in range(0, alerts, BATCH)]
    with tempfile.TemporaryDirectory() as home, serve(Path(home)) as served, served.client() as client:
        began = time.perf_counter()
        with ThreadPoolExecutor(SENDERS) as pool:
            accepted = sum(pool.map(lambda text: client.post(WEBHOOK, content=text).is_success, bodies))
        seconds = time.perf_counter() - began
        with open_store(Path(home)) as store:
            stored = store.incidents.episodes(limit=1).total
            while store.incidents.backlog() and time.perf_counter() - began < TRIAGE_WAIT:
                time.sleep(0.1)
            grouped = (stored - store.incidents.backlog()) / (time.perf_counter() - began)
            incidents = store.incidents.list(limit=1).total
    return {
        "alerts_per_second": round(stored / seconds),
        "stored_and_grouped_per_second": round(grouped),
        "alerts": stored,
        "posts_refused": len(bodies) - accepted,
        "incidents": incidents,
    }


def latency(seconds: int) -> dict[str, float]:
    """Each post is timed from when it was due, so a server that stalls cannot slow its sender down."""
    with tempfile.TemporaryDirectory() as home, serve(Path(home)) as served, served.client() as client:

        def post(number: int, due: float) -> tuple[float, bool]:
            answer = client.post(WEBHOOK, json=body([alert(number, datetime.now(UTC))]))
            return (time.perf_counter() - due) * 1000, answer.is_success

        began, posts = time.perf_counter(), []
        with ThreadPoolExecutor(32) as pool:
            for number in range(seconds * RATE):
                time.sleep(max(began + number / RATE - time.perf_counter(), 0))
                posts.append(pool.submit(post, number, began + number / RATE))
    times, accepted = zip(*(each.result() for each in posts), strict=True)
    median, p99 = np.percentile(times, [50, 99]).round(1).tolist()
    return {"p99_ms": p99, "median_ms": median, "posts": len(times), "posts_refused": accepted.count(False)}


def losses(kills: int, seed: int) -> dict[str, int]:
    """The server is killed with SIGKILL at a random moment while four senders post, again and again on one home."""
    rng, batches, acknowledged = random.Random(seed), count(), set()

    def send(served: Served) -> None:
        with served.client() as client:
            while True:
                first = next(batches) * BATCH
                alerts = [alert(n, datetime.now(UTC)) for n in range(first, first + (1, 10, BATCH)[first // BATCH % 3])]
                try:
                    if client.post(WEBHOOK, json=body(alerts)).is_success:
                        acknowledged.update(each["labels"]["pod"] for each in alerts)
                except httpx.TransportError:
                    return

    with tempfile.TemporaryDirectory() as home:
        for _ in range(kills):
            with ThreadPoolExecutor(SENDERS) as pool, serve(Path(home)) as served:
                senders = [pool.submit(send, served) for _ in range(SENDERS)]
                time.sleep(rng.uniform(0.5, 2))
                served.kill()
            for sender in senders:
                sender.result()
        with serve(Path(home)), open_store(Path(home)) as store:
            deadline = time.monotonic() + TRIAGE_WAIT
            while store.incidents.backlog() and time.monotonic() < deadline:
                time.sleep(0.1)
            stored = store.incidents.episodes(limit=10**9).items
            counted = sum(incident.alert_count for incident in store.incidents.list(limit=10**9).items)
    lost = acknowledged - {episode.labels["pod"] for episode in stored}
    return {"lost": len(lost), "acknowledged": len(acknowledged), "kills": kills, "miscounted": len(stored) - counted}
