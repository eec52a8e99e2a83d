"""`housecall demo --stabilize`: a crowd overloads the shop, first unattended and then with the stabiliser at work."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from housecall.core.config import Settings
from housecall.demo.crowd import Crowd
from housecall.demo.furnishing import Config, apart_from_the_users_own, write_home
from housecall.demo.layout import KNOB_RANGES, LATE, SERVICES, STARTUP, usual_knobs
from housecall.demo.shop import Shop
from housecall.demo.vitals import ShopMeter

TICK = 2.0  # seconds
MOST_SHED = 0.5
CALM, UNATTENDED, ATTENDED, AFTER = 4.0, 10.0, 40.0, 20.0  # seconds of each act
RUSH = 3.0  # times the usual shoppers

_ACTIONS = {
    "replicas": "shop.scale",
    "shed": "shop.shed",
    "retries": "shop.limit-retries",
    "concurrency": "shop.limit-calls",
}


# What no convention gives, where Prometheus scrapes the shop.
QUERIES = {
    "utilization": "sum by (service) (rate(shop_busy_worker_seconds_total[$window]))"
    " / sum by (service) (rate(shop_ready_worker_seconds_total[$window]))",
    "ready": "sum by (service) (shop_ready_replicas)",
}


def furnish(home: Path, shop: Shop, **more: Any) -> None:
    """A home with the shop's knobs and nothing else. `more` is merged into its sections."""
    write_home(home, knobs_of(shop), more)


def knobs_of(shop: Shop) -> Config:
    """Every service of a scalable shop is a device with knobs."""

    def service(name: str) -> dict[str, object]:
        most = {"replicas": {"maximum": KNOB_RANGES["replicas"][1]}, "shed": {"maximum": MOST_SHED}}
        names = list(_ACTIONS) if SERVICES[name].callees else list(most)
        knobs = {
            knob: {"action": _ACTIONS[knob], "arguments": {"service": name}, **most.get(knob, {})} for knob in names
        }
        return {"device": name, "calls": SERVICES[name].callees, "startup": STARTUP * shop.slower, "knobs": knobs}

    return {
        "devices": {name: shop.device(name) for name in SERVICES},
        "policy": {"allow": [{"actions": "shop.*", "devices": "*", "targets": "service/*"}]},
        "stabilize": {
            "every": TICK * shop.slower,
            "latency": LATE * shop.slower,
            "services": {name: service(name) for name in SERVICES},
        },
    }


@dataclass(frozen=True)
class Scene:
    settings: Settings
    shop: Shop
    meter: ShopMeter
    crowd: Crowd

    def reveal(self) -> list[str]:
        """From the shoppers' own count, which the stabiliser never sees."""
        start, lines = self.meter.first_read_at - self.crowd.began, ["What the shoppers met, in errors and late pages:"]
        for act, span in (
            ("in the rush, unattended", (CALM, start)),
            ("in its first half with the stabiliser", (start, start + ATTENDED / 2)),
            ("in its second half", (start + ATTENDED / 2, start + ATTENDED)),
            ("after it", (start + ATTENDED, math.inf)),
        ):
            unserved, came = self.crowd.unserved(*span)
            lines += [f"  {unserved / came:4.0%} of {came:,} {act}"] if came else []
        moved = [name for name in SERVICES if self.shop.knobs(name) != usual_knobs(name)]
        return [*lines, f"Not as they began: {', '.join(moved)}." if moved else "The shop's knobs are as they began."]


@contextmanager
def overloaded(seed: int, say: Callable[[str], object]) -> Iterator[Scene]:
    say(f"Starting the shop on loopback: {', '.join(SERVICES)}")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="housecall-demo-")))
        stack.enter_context(apart_from_the_users_own())
        shop = stack.enter_context(Shop(home / "shop", seed, scalable=True))
        furnish(home, shop)
        stack.callback((meter := ShopMeter(shop)).close)

        def script(at: float) -> float:
            return RUSH if at >= CALM and time.monotonic() < meter.first_read_at + ATTENDED else 1.0

        stack.callback((crowd := Crowd(shop, script, seed)).stop)
        time.sleep(CALM)
        say(f"{RUSH:g} times the usual shoppers arrive. Queues fill, calls time out, and callers try again")
        time.sleep(UNATTENDED)
        yield Scene(Settings.load(None, home), shop, meter, crowd)
