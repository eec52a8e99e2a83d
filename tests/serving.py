"""Run the service, in this process or as `housecall serve`, and hold its diagnoses at will."""

import os
import signal
import sys
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import yaml

from housecall.core.config import Settings
from housecall.incidents.service.running import Pace, Service
from housecall.incidents.webhooks import read_webhook
from housecall.server.app import create_app
from tests.servers.process import HOST, answers, free_ports, running, wait_until
from tests.servers.stand_in import stand_in
from tests.servers.threaded import in_thread

TOKEN = "test-3f9c1d7b5a0e4c68b2d1f7a9"
WEBHOOK = "/api/v1/webhooks/alertmanager"
BRISK = Pace(tick=0.1, gather=0.01, queues=0.1, catch_up=120, poll=0.2, beat=0.2, grace=0)


def configure(home, **sections):
    sections = {"schedule": {"inspections": []}} | sections
    sections["incidents"] = {"settle": "0.1"} | sections.get("incidents", {})
    (home / "housecall.yaml").write_text(yaml.safe_dump(sections))
    return Settings.load(None, home)


def service(settings, clock=lambda: datetime.now(UTC), **pace):
    return Service(settings, clock=clock, pace=replace(BRISK, **pace))


def alert(name="HighLatency", start=None, end=None, **labels):
    return {
        "status": "resolved" if end else "firing",
        "labels": {"alertname": name, "service": "web", **labels},
        "startsAt": (start or datetime.now(UTC) - timedelta(minutes=1)).isoformat(),
        "endsAt": end.isoformat() if end else "0001-01-01T00:00:00Z",
    }


def receive(store, *alerts, now=None):
    store.incidents.add(read_webhook("alertmanager", {"alerts": list(alerts)}).deliveries, now or datetime.now(UTC))


def answered(store):
    """The only incident, once a diagnosis of it has ended."""

    def ended():
        return [each for each in store.incidents.list().items if each.run_id or each.problem]

    (incident,) = wait_until(ended, "a diagnosis to end")
    return incident


def kinds(store, incident):
    return [entry.kind for entry in store.incidents.journal(incident.id)]


@dataclass
class HeldSource:
    sources: dict
    asked: threading.Event
    released: threading.Event

    def wait_for_question(self):
        wait_until(self.asked.is_set, "a job to ask its source")
        self.asked.clear()


@contextmanager
def held_source():
    """A stand-in Prometheus that answers nothing until it is released, and a log file to diagnose from."""
    asked, released = threading.Event(), threading.Event()

    def answer(request):
        asked.set()
        released.wait()
        return {"status": "success", "data": {"resultType": "matrix", "result": []} if "query" in request.path else []}

    with stand_in(answer) as server, tempfile.TemporaryDirectory() as folder:
        times = (datetime.now(UTC) - timedelta(seconds=age) for age in range(900, 0, -5))
        Path(folder, "web.log").write_text("".join(f"{time.isoformat()} INFO served\n" for time in times))
        sources = {
            "metrics": {"type": "prometheus", "url": server.url, "timeout": "2m"},
            "logs": {"type": "log-files", "paths": [f"{folder}/*.log"]},
        }
        try:
            yield HeldSource(sources, asked, released)
        finally:
            released.set()


@dataclass
class Served:
    url: str
    client: httpx.Client
    process: object = None
    log: Path | None = None

    def post(self, *alerts):
        return self.client.post(WEBHOOK, json={"version": "4", "alerts": list(alerts)})

    def listed(self, what):
        return self.client.get(f"/api/v1/{what}").raise_for_status().json()

    def kill(self):
        """Only the worker itself, as the kernel would: its jobs are not told."""
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


@contextmanager
def served(folder, port=None, **variables):
    folder.mkdir(parents=True, exist_ok=True)
    url = f"http://{HOST}:{(port := port or free_ports()[0])}"
    command = [sys.executable, "-m", "housecall", "serve", "--port", port]
    environment = os.environ | {"HOUSECALL_TOKEN": TOKEN} | variables
    with (
        running(command, folder, lambda: answers(f"{url}/readyz"), env=environment) as process,
        _client(url) as client,
    ):
        yield Served(url, client, process, folder / f"{Path(sys.executable).name}.log")


@contextmanager
def served_here(settings, **pace):
    """In this process, for a worker that need not be killed."""
    with (
        service(settings, **pace) as worker,
        in_thread(create_app(settings, worker.store, worker, token=TOKEN)) as url,
        _client(url) as client,
    ):
        yield Served(url, client)


def _client(url):
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=60)
