"""`housecall demo --serve`: the whole service, in a home of its own, on call for the running shop."""

import logging
import secrets
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import httpx

from housecall.core.config import Settings
from housecall.demo.controls import add_controls
from housecall.demo.deploying import Deployer
from housecall.demo.furnishing import apart_from_the_users_own, furnish
from housecall.demo.monitor import Monitor, watching
from housecall.demo.shop import Shop
from housecall.demo.stage import Stage
from housecall.server import running
from housecall.store import open_store

REST = 20.0  # seconds of normal trade before anything is broken: a diagnosis needs a baseline


def serve(port: int, seed: int, say: Callable[[str], object], ready: Callable[[str], object]) -> None:
    """Until Ctrl-C. `ready` is given the address that signs a browser in."""
    say("Starting the shop and the service on loopback")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="housecall-demo-")))
        stack.enter_context(apart_from_the_users_own())
        shop = stack.enter_context(Shop(home / "shop", seed))
        deployer = stack.enter_context(Deployer(shop))
        furnish(home, REST, deployer)
        person, sender = make_tokens(home)
        client = stack.enter_context(httpx.Client(headers={"Authorization": f"Bearer {sender}"}, trust_env=False))
        stage, monitor = Stage(shop, home, REST, deployer), Monitor(shop, lambda body: post(client, body))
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


def make_tokens(home: Path) -> tuple[str, str]:
    """One for the person, and one for the shop's alerts."""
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
