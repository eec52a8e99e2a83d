"""A real `housecall serve` process on SQLite, and the alerts to post to it."""

import os
import secrets
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import httpx

from tests.servers.process import HOST, answers, free_ports, running

WEBHOOK = "/api/v1/webhooks/alertmanager"
RULES = ("HighLatency", "HighErrorRate", "KubePodCrashLooping", "TargetDown", "CPUThrottlingHigh")
SERVICES = 200


@dataclass(frozen=True)
class Served:
    url: str
    token: str
    pid: int

    def client(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)

    def kill(self) -> None:
        os.killpg(self.pid, signal.SIGKILL)


@contextmanager
def serve(home: Path) -> Iterator[Served]:
    [port], token = free_ports(), secrets.token_urlsafe(32)
    url = f"http://{HOST}:{port}"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HOUSECALL_")}
    environment = inherited | {"HOUSECALL_HOME": str(home), "HOUSECALL_TOKEN": token}
    command = [sys.executable, "-m", "housecall", "serve", "--port", port]
    with running(command, home, lambda: answers(f"{url}/readyz"), env=environment) as process:
        yield Served(url, token, process.pid)


def alert(number: int, start: datetime, *, service: str = "", rule: str = "", end: datetime | None = None) -> dict:
    """Each is another episode, with text of its own to redact, and one in fifty holds a password."""
    service, rule = service or f"service{number % SERVICES}", rule or RULES[number // SERVICES % len(RULES)]
    pod = f"{service}-{number}"
    leak = f" It cannot reach postgres://app:pw{number}secret@db/shop." if number % 50 == 0 else ""
    where = {"cluster": "prod", "namespace": "shop", "service": service, "pod": pod, "node": f"n{number % 97}"}
    return {
        "status": "resolved" if end else "firing",
        "labels": {"alertname": rule, "severity": "warning", **where},
        "annotations": {"summary": f"{rule} on {service}", "description": f"Pod {pod} is over its threshold.{leak}"},
        "startsAt": start.isoformat(),
        "endsAt": end.isoformat() if end else "0001-01-01T00:00:00Z",
        "generatorURL": f"http://prometheus.example:9090/graph?g0.expr={rule}+%3E+1&g0.tab=1",
        "fingerprint": f"{number:016x}",
    }


def body(alerts: list[dict]) -> dict:
    return {"version": "4", "status": "firing", "externalURL": "http://alertmanager.example:9093", "alerts": alerts}
