"""Scrape every instance's `/metrics`, as Prometheus would."""

import threading
import time
from collections import deque
from datetime import UTC, datetime
from typing import Self

import polars as pl
from prometheus_client.parser import text_string_to_metric_families

from housecall.core.tables import TIME
from housecall.demo.shop import Instance, Shop
from housecall.demo.wire import Connections

INTERVAL = 1.0  # seconds
TIMEOUT = 2.0

_LABELS = ("service", "version", "callee", "status", "le")
SAMPLES = pl.Schema(
    {"time": TIME, "instance": pl.String(), "name": pl.String(), "value": pl.Float64()}
    | dict.fromkeys(_LABELS, pl.String())
)


class Scraper:
    """Scrapes in the background inside a `with` block."""

    def __init__(self, shop: Shop, keep: int | None = None) -> None:
        """`keep` is how many of the latest pages to hold on to; by default all."""
        self.missed = 0  # scrapes that a serving instance did not answer
        self._shop = shop
        self._connections = Connections(TIMEOUT)
        self._pages = deque([SAMPLES.to_frame()], keep)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()
        self._connections.close()

    def samples(self) -> pl.DataFrame:
        """Everything scraped so far, as it was exposed."""
        return pl.concat(self._pages.copy(), rechunk=True)

    def _run(self) -> None:
        due = time.monotonic()
        while not self._stopped.wait(max(0, due - time.monotonic())):
            for instance in self._shop.instances():
                try:
                    self._pages.append(self._scrape(instance))
                except OSError:
                    self.missed += instance in self._shop.instances()
            # After a slow round, keep a gap: a rate over a few milliseconds is noise.
            due = max(due + INTERVAL, time.monotonic() + INTERVAL / 2)

    def _scrape(self, instance: Instance) -> pl.DataFrame:
        _, page = self._connections.request(instance.port, "GET /metrics")
        now = datetime.now(UTC)
        rows = [
            (now, instance.name, sample.name, sample.value, *map(sample.labels.get, _LABELS))
            for family in text_string_to_metric_families(page.decode())
            for sample in family.samples
        ]
        return pl.DataFrame(rows, SAMPLES, orient="row")
