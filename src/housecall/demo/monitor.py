"""What Prometheus and Alertmanager would do for the running shop: keep its series, and post its alerts."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import polars as pl

from housecall.core.tables import TIME
from housecall.demo import volume
from housecall.demo.alerts import RULES, Firing, Rule, evaluate, webhook
from housecall.demo.layout import CERTIFICATE
from housecall.demo.recorder import releases
from housecall.demo.scraper import INTERVAL, Scraper
from housecall.demo.series import derive
from housecall.demo.service.journal import rotate_journals
from housecall.demo.shop import Shop
from housecall.demo.source import CHANGES_FILE, METRICS_FILE

PAGES = 60  # about ten scrapes of every instance
KEEP_FIRING = timedelta(seconds=8)  # after its rule last held, so that an alert near its threshold does not flap
KEPT = timedelta(minutes=10)

_log = logging.getLogger(__name__)


class Monitor:
    def __init__(
        self,
        shop: Shop,
        post: Callable[[dict[str, object]], object],
        rules: Sequence[Rule] = RULES,
        disk: volume.Volume | None = None,
    ) -> None:
        """`post` delivers a webhook body, and raises OSError if it was not accepted."""
        self.metrics = pl.DataFrame()
        self.firing: dict[tuple[str, str], Firing] = {}
        self._disk = disk
        self._held_at: dict[tuple[str, str], datetime] = {}
        self._shop, self._post, self._rules = shop, post, rules

    def step(self, samples: pl.DataFrame, now: datetime) -> None:
        """Take in the latest scrapes. They may overlap those of the last step."""
        if samples.is_empty():
            return
        self._record(samples, now)
        self._alert(samples, now)
        rotate_journals(self._shop.folder)

    def _record(self, samples: pl.DataFrame, now: datetime) -> None:
        expiry = samples.filter(name=CERTIFICATE).select("time", "service", "value", "instance", metric="name")
        fresh = pl.concat([derive(samples), expiry], how="diagonal")
        if self.metrics.height:
            fresh = pl.concat([self.metrics, fresh.filter(pl.col("time") > self.metrics["time"].max())])
        self.metrics = fresh.filter(pl.col("time") > now - KEPT).rechunk()
        metrics = pl.concat([_history(self._disk, now), self.metrics], how="diagonal") if self._disk else self.metrics
        for name, table in ((METRICS_FILE, metrics), (CHANGES_FILE, releases(self._shop))):
            table.write_parquet(draft := self._shop.folder / f"{name}.new")
            draft.replace(self._shop.folder / name)  # a reader never sees half a file

    def _alert(self, samples: pl.DataFrame, now: datetime) -> None:
        service, version = self._shop.canary
        samples = samples.filter((pl.col("service") != service) | (pl.col("version") != version))
        found = {(each.rule.name, each.service): each for each in evaluate(samples, self._rules)}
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


def _history(disk: volume.Volume, now: datetime) -> pl.DataFrame:
    rows = [(moment, *sample) for moment, values in disk.past(now.timestamp()) for sample in values.items()]
    table = pl.DataFrame(rows, {"time": pl.Int64, "metric": pl.String, "value": pl.Float64}, orient="row")
    time = pl.from_epoch("time").dt.replace_time_zone("UTC").cast(TIME)
    return table.with_columns(time, service=pl.lit(volume.SERVICE), path=pl.lit(volume.PATH))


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
