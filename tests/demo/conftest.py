import time
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from housecall.demo.scraper import SAMPLES
from housecall.demo.shop import Shop


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("shop")) as running:
        yield running


@pytest.fixture(scope="session")
def eventually():
    """Wait for a condition, not for a time, so that a busy machine only makes a test slower."""

    def wait(condition, what):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline, f"never saw {what}"
            time.sleep(0.2)
        return result

    return wait


@pytest.fixture(scope="session")
def scraped():
    """Make up the samples of one series: a value for each scrape, two seconds apart."""

    def series(name, values, service="web", **labels):
        start = datetime(2030, 1, 1, tzinfo=UTC)
        shared = {"service": service, "instance": f"{service}-1", "version": "1.0.0", "name": name, **labels}
        rows = [{"time": start + timedelta(seconds=2 * n), "value": value, **shared} for n, value in enumerate(values)]
        return pl.DataFrame(rows, SAMPLES)

    return series
