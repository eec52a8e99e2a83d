"""Who scrapes the shop and sends its alerts: Prometheus and Alertmanager, or else the built-in monitor."""

import logging
import time
from contextlib import ExitStack, closing, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Protocol

from housecall.control.live.meter import Meter
from housecall.core.phrases import first_few
from housecall.demo.alerts import SCALABLE_RULES
from housecall.demo.desk import Desk
from housecall.demo.errors import CalledOffError, DemoError
from housecall.demo.furnishing import Config
from housecall.demo.layout import HOST
from housecall.demo.monitor import Monitor, watching
from housecall.demo.monitoring.servers import HOW_TO_GET, Servers, find_programs
from housecall.demo.shop import Change, Shop
from housecall.demo.stabilizing import QUERIES
from housecall.demo.vitals import ShopMeter
from housecall.demo.volume import Volume

WEBHOOK = "/webhooks/alertmanager"

_log = logging.getLogger(__name__)


class Watcher(Protocol):
    words: str  # what it is, for the person
    config: Config
    meter: Meter | None  # for the stabiliser, if it cannot ask a Prometheus

    def connect(self, port: int, token: str) -> None:
        """To the service, once that listens."""


def choose_watcher(stack: ExitStack, shop: Shop, home: Path) -> Watcher:
    """It runs until the stack is closed."""
    found, disk = find_programs(), Volume(time.time())
    if missing := [name for name, path in found.items() if not path]:
        return _BuiltIn(stack, shop, disk, missing)
    programs = {name: path for name, path in found.items() if path}
    return _Real(stack.enter_context(Servers(programs, home / "monitoring", shop, disk)), shop)


class _Real:
    meter: Meter | None = None

    def __init__(self, servers: Servers, shop: Shop) -> None:
        self._servers, self._shop = servers, shop
        self.words = (
            f"A real Prometheus ({servers.prometheus_url}) scrapes the shop, "
            f"and a real Alertmanager ({servers.alertmanager_url}) sends the alerts."
        )
        sources = {
            "metrics": {"type": "prometheus", "url": servers.prometheus_url},
            "logs": {"type": "log-files", "paths": "shop/*.logs.jsonl"},
            "shop": {"type": "demo-shop", "folder": "shop", "spans_only": True},
        }
        self.config: Config = {"sources": sources, "stabilize": {"queries": QUERIES}}

    def connect(self, port: int, token: str) -> None:
        self._servers.deliver_to(f"http://{HOST}:{port}/api/v1{WEBHOOK}", token)
        self._shop.on_change = lambda change: _report(Desk(port, token), change)


class _BuiltIn:
    def __init__(self, stack: ExitStack, shop: Shop, disk: Volume, missing: list[str]) -> None:
        self._stack, self._shop, self._disk = stack, shop, disk
        self.words = (
            f"A built-in monitor with fewer rules stands in for Prometheus and Alertmanager, since PATH lacks "
            f"{first_few(missing)}. {HOW_TO_GET}"
        )
        self.config: Config = {}
        self.meter: Meter | None = stack.enter_context(closing(ShopMeter(shop)))

    def connect(self, port: int, token: str) -> None:
        monitor = Monitor(self._shop, lambda body: post_alerts(Desk(port, token), body), SCALABLE_RULES, self._disk)
        self._stack.enter_context(watching(self._shop, monitor))


def post_alerts(desk: Desk, body: dict[str, object]) -> None:
    with suppress(ConnectionRefusedError):  # the server is in this process, so the demo is ending
        if (status := desk.send("POST", WEBHOOK, body)[0]) != HTTPStatus.OK:
            raise OSError(f"The service answered {status}.")


def _report(desk: Desk, change: Change) -> None:
    """As the last line of a deploy job would. The release goes on without it."""
    body = {"service": change.service, "kind": change.kind, "description": change.description}
    try:
        with suppress(CalledOffError):
            desk.ask("POST", "/webhooks/changes", body | {"time": change.time.isoformat()})
    except DemoError as error:
        _log.warning("A release of the shop was not reported: %s", error)
