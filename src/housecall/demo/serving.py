"""`housecall demo --serve`: the whole service, in a home of its own, on call for the running shop."""

import logging
import secrets
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from housecall.core.access import Role
from housecall.core.config import Settings
from housecall.demo import models, week
from housecall.demo.controls import Controls
from housecall.demo.crowd import Crowd
from housecall.demo.deploying import Deployer
from housecall.demo.desk import Desk
from housecall.demo.furnishing import Config, apart_from_the_users_own, furnish
from housecall.demo.loopback import Listener
from housecall.demo.mischief import Mischief
from housecall.demo.shop import Shop
from housecall.demo.stabilizing import knobs_of
from housecall.demo.stage import Line, Stage
from housecall.demo.watchers import choose_watcher
from housecall.demo.week.shift import Shift
from housecall.server import running
from housecall.store import open_store

REST = 16.0  # seconds of normal trade before anything is broken
ALERT_DELAY = 2.0  # seconds that an alert takes at the least, so the baseline never reaches the trouble before

CONFIG: Config = {
    # With so few requests an alert may lapse during a fault. It reopens for nearly as long as a rest keeps two apart.
    "incidents": {"settle": "8s", "window": "5m", "reopen_within": "10s"},
    "schedule": {"inspections": []},
}

Say = Callable[[str], object]


def serve(port: int, seed: int, say: Say, announce: Say, ready: Say) -> None:
    """Until Ctrl-C. `announce` is given each chapter's title, and `ready` the address that signs a browser in."""
    say("Starting the shop and the service on loopback")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="housecall-demo-")))
        stack.enter_context(apart_from_the_users_own())
        shop = stack.enter_context(Shop(home / "shop", seed, scalable=True, journaled=True))
        stack.callback((crowd := Crowd(shop, lambda _: 1.0, seed)).stop)
        deployer, watcher = stack.enter_context(Deployer(shop)), choose_watcher(stack, shop, home)
        scripted = {"models": models.settings(stack.enter_context(closing(Listener(models.answer))).url)}
        furnish(home, REST + ALERT_DELAY, deployer, knobs_of(shop), CONFIG, watcher.config, scripted)
        tokens = _make_tokens(home)
        notes = [watcher.words, "The two models are scripts, and their prices are nominal."]
        controls = Controls(tokens["you"], secrets.token_hex(16), notes)

        def begin(url: str) -> None:
            def narrate(line: Line) -> None:
                say(f"{line.words} {url}{line.page}" if line.page else line.words)

            watcher.connect(bound := urlsplit(url).port or 0, tokens["shop"])
            desk = Desk(bound, tokens["demo"])
            stage = Stage(REST, desk.firing, narrate)
            controls.shift = shift = Shift(
                stage, Mischief(stage, shop, deployer, home), desk, crowd, watcher.meter, announce
            )
            for words in notes:
                say(words)
            ready(f"{url}/enter/{controls.key}")
            stack.callback(stage.mend)
            stage.begin(lambda: week.play(shift), "The story begins.")

        logging.disable(logging.INFO)  # or the story would scroll away
        stack.callback(logging.disable, logging.NOTSET)
        running.serve(Settings.load(None, home), port=port, extend=controls.add_to, ready=begin)
        say("Closing the shop")


def _make_tokens(home: Path) -> dict[str, str]:
    """By name, so that the audit log tells the person's word from the demo's."""
    roles: dict[str, Role] = {"you": "admin", "demo": "responder", "shop": "ingest"}
    with open_store(home) as store:
        now = datetime.now(UTC)
        return {name: store.access.create_token(name, role, now, by="demo")[1] for name, role in roles.items()}
