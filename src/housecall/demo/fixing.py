"""`housecall demo --fix`: a bad release on a shop that keeps running, while its deploy API is down."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from housecall.api.diagnosis import diagnose
from housecall.core.config import Settings
from housecall.core.report import Report
from housecall.demo.deploying import Deployer
from housecall.demo.errors import DemoError
from housecall.demo.furnishing import apart_from_the_users_own, furnish
from housecall.demo.layout import SERVICES, Fault
from housecall.demo.monitor import Monitor, watching
from housecall.demo.shop import Shop
from housecall.demo.story import AFTER, BEFORE, WARM_UP, check_story

ALERT_WITHIN = 30.0  # seconds; a service that few requests reach may never make the front door alert


@dataclass(frozen=True)
class Scene:
    settings: Settings
    report: Report
    shop: Shop
    service: str
    good: str  # the version before the release

    def reveal(self) -> str:
        """From the shop's own processes, which the fix never sees."""
        running = self.shop.instances(self.service)[-1].version
        state = "the good version" if running == self.good else "the version with the bug"
        return f"What really happened: {self.service} had a bad release, and now runs {running}, {state}."


@contextmanager
def diagnosed(service: str | None, seed: int, say: Callable[[str], object]) -> Iterator[Scene]:
    _, broken = check_story(Fault.BAD_RELEASE, service)
    assert broken
    say(f"Starting the shop on loopback: {', '.join(SERVICES)}")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="housecall-demo-")))
        stack.enter_context(apart_from_the_users_own())
        shop = stack.enter_context(Shop(home / "shop", seed))
        deployer, alerts = stack.enter_context(Deployer(shop)), list[dict[str, object]]()
        furnish(home, BEFORE + AFTER, deployer)
        time.sleep(WARM_UP)
        stack.enter_context(watching(shop, monitor := Monitor(shop, alerts.append)))
        say(f"Watching {BEFORE:g} s of normal trade")
        time.sleep(BEFORE)
        good = shop.instances(broken)[-1].version
        say(f"{shop.release(broken, defective=True).description}. It has a bug, and the deploy API has gone down")
        deployer.take_api_down()
        _await_alert(alerts)
        for firing in monitor.firing.values():
            say(f"Alert {firing.rule.name}: {firing.summary}")
        say("Diagnosing the running shop")
        report = diagnose(alert=alerts[-1], home=home, use_model=False)
        yield Scene(Settings.load(None, home), report, shop, broken, good)


def _await_alert(alerts: list[dict[str, object]]) -> None:
    deadline = time.monotonic() + ALERT_WITHIN
    time.sleep(AFTER)
    while not alerts:
        if time.monotonic() > deadline:
            raise DemoError("No alert fired, so there is nothing to fix. Try another --service.")
        time.sleep(0.5)
