"""What Prometheus and Alertmanager would do for the running shop: keep its series, and post its alerts."""

import logging
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from housecall.demo.alerts import Firing, evaluate, webhook
from housecall.demo.layout import CERTIFICATE
from housecall.demo.recorder import releases
from housecall.demo.scraper import INTERVAL, Scraper
from housecall.demo.series import derive
from housecall.demo.shop import Shop
from housecall.demo.source import CHANGES_FILE, METRICS_FILE

PAGES = 60  # about ten scrapes of every instance
KEEP_FIRING = timedelta(seconds=8)  # after its rule last held, so that an alert near its threshold does not flap
KEPT = timedelta(minutes=10)
LARGEST_JOURNAL = 2 * 2**20  # bytes: some minutes of the busiest service. One older file is kept beside it

_log = logging.getLogger(__name__)


class Monitor:
    def __init__(self, shop: Shop, post: Callable[[dict[str, object]], object]) -> None:
        """`post` delivers a webhook body, and raises OSError if it was not accepted."""
        self.metrics = pl.DataFrame()
        self.firing: dict[tuple[str, str], Firing] = {}
        self._held_at: dict[tuple[str, str], datetime] = {}
        self._shop, self._post = shop, post

    def step(self, samples: pl.DataFrame, now: datetime) -> None:
        """Take in the latest scrapes. They may overlap those of the last step."""
        if samples.is_empty():
            return
        self._record(samples, now)
        self._alert(samples, now)
        for journal in self._shop.folder.glob("*.jsonl"):
            _rotate(journal)

    def _record(self, samples: pl.DataFrame, now: datetime) -> None:
        expiry = samples.filter(name=CERTIFICATE).select("time", "service", "value", "instance", metric="name")
        fresh = pl.concat([derive(samples), expiry], how="diagonal")
        if self.metrics.height:
            fresh = pl.concat([self.metrics, fresh.filter(pl.col("time") > self.metrics["time"].max())])
        self.metrics = fresh.filter(pl.col("time") > now - KEPT).rechunk()
        for name, table in ((METRICS_FILE, self.metrics), (CHANGES_FILE, releases(self._shop))):
            table.write_parquet(draft := self._shop.folder / f"{name}.new")
            draft.replace(self._shop.folder / name)  # a reader never sees half a file

    def _alert(self, samples: pl.DataFrame, now: datetime) -> None:
        found = {(each.rule.name, each.service): each for each in evaluate(samples)}
        self._held_at |= dict.fromkeys(found, now)
        found |= {key: each for key, each in self.firing.items() if now - self._held_at[key] < KEEP_FIRING}
        if found.keys() == self.firing.keys():
            return
        firing = {key: self.firing.get(key, each) for key, each in found.items()}
        ended = [replace(each, until=now) for key, each in self.firing.items() if key not in found]
        try:
            self._post(webhook([*firing.values(), *ended]))
        except OSError as error:
            _log.warning("The shop's alerts were not delivered, and will be sent again: %s", error)
        else:
            self.firing = firing


@contextmanager
def watching(shop: Shop, monitor: Monitor) -> Iterator[None]:
    stopped = threading.Event()
    with Scraper(shop, PAGES) as scraper:

        def watch() -> None:
            while not stopped.wait(INTERVAL):
                monitor.step(scraper.samples(), datetime.now(UTC))

        thread = threading.Thread(target=watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()


def _rotate(journal: Path) -> None:
    """Copy and truncate, since the writer holds the file open. As with logrotate, a line in between may be lost."""
    if not journal.name.startswith("old.") and journal.stat().st_size > LARGEST_JOURNAL:
        shutil.copyfile(journal, journal.with_name(f"old.{journal.name}"))
        os.truncate(journal, 0)
