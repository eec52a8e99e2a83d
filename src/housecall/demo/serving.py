"""`housecall demo --serve`: the whole service, in a home of its own, on call for the running shop."""

import json
import logging
import os
import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from importlib.resources import as_file, files
from pathlib import Path

import httpx

from housecall.api import knowledge
from housecall.core.config import FILE_NAME, Settings
from housecall.demo.controls import add_controls
from housecall.demo.monitor import PAGES, Monitor
from housecall.demo.scraper import INTERVAL, Scraper
from housecall.demo.shop import Shop
from housecall.demo.stage import Stage
from housecall.server import running
from housecall.store import open_store
from housecall.store.location import VARIABLE as DATABASE_VARIABLE

REST = 20.0  # seconds of normal trade before anything is broken: a diagnosis needs a baseline

# Seconds stand for minutes here.
CONFIG = {
    "sources": {"shop": {"type": "demo-shop", "folder": "shop"}},
    "incidents": {
        "settle": "5s",
        "window": "20s",
        "reopen_within": "2s",
        "flaps_within": "30s",
        "diagnoses_per_hour": 600,
    },
}


def serve(port: int, seed: int, say: Callable[[str], object], ready: Callable[[str], object]) -> None:
    """Until Ctrl-C. `ready` is given the address that signs a browser in."""
    say("Starting the shop and the service on loopback")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="housecall-demo-")))
        stack.enter_context(_apart_from_the_users_own())
        person, sender = furnish(home)
        shop = stack.enter_context(Shop(home / "shop", seed))
        client = stack.enter_context(httpx.Client(headers={"Authorization": f"Bearer {sender}"}, trust_env=False))
        stage, monitor = Stage(shop, home, REST), Monitor(shop, lambda body: post(client, body))
        key = secrets.token_hex(16)

        def begin(url: str) -> None:
            logging.getLogger("housecall").setLevel(logging.WARNING)  # or the address would scroll away
            client.base_url = httpx.URL(url)
            stack.enter_context(watching(shop, monitor))
            stack.callback(stage.mend)
            stage.open()
            ready(f"{url}/enter/{key}")

        running.serve(
            Settings.load(None, home),
            port=port,
            extend=lambda app: add_controls(app, stage, monitor, person, key),
            ready=begin,
        )
        say("Closing the shop")


def furnish(home: Path) -> tuple[str, str]:
    """Set a home up for the shop. Returns a token for the person, and one for the shop's alerts."""
    (home / FILE_NAME).write_text(json.dumps(CONFIG | {"lookback": f"{REST + 2:g}s"}))
    with as_file(files("housecall.demo") / "home") as shipped:
        shutil.copytree(shipped / "skills", home / "skills")
        knowledge.add(shipped / "runbooks", home=home)
    with open_store(home) as store:
        now = datetime.now(UTC)
        _, person = store.access.create_token("you", "admin", now, by="demo")
        _, sender = store.access.create_token("shop", "ingest", now, by="demo")
    return person, sender


def post(client: httpx.Client, body: dict[str, object]) -> None:
    try:
        client.post("/api/v1/webhooks/alertmanager", json=body).raise_for_status()
    except httpx.ConnectError:
        return  # the server is in this process, so the demo is ending
    except httpx.HTTPError as error:
        raise OSError(str(error)) from error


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


@contextmanager
def _apart_from_the_users_own() -> Iterator[None]:
    """With a database named in the environment, the shop's incidents would land among the team's."""
    hidden = {name: os.environ.pop(name) for name in [DATABASE_VARIABLE] if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)
