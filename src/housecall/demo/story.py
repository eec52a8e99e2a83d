"""One story: open the shop, watch it work, break it, and record what its telemetry showed."""

import random
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime

from housecall.core.records import Record, Window
from housecall.demo.alerts import evaluate
from housecall.demo.errors import DemoError
from housecall.demo.faults import USUAL_SERVICE, inject
from housecall.demo.layout import SERVICES, SHOPPING, Fault
from housecall.demo.recorder import write_bundle
from housecall.demo.scraper import Scraper
from housecall.demo.shop import Shop

# Seconds. With start-up and diagnosis they come to about half a minute.
WARM_UP = 1.5  # for connections and worker threads to be made; not recorded
BEFORE = 14.0
AFTER = 11.0

DECOY_SHARE = 0.5
DECOY_LEAD = (1.0, 4.0)  # seconds before the fault: close enough to look guilty


class Truth(Record):
    """What really happened. None of it is written into the bundle."""

    fault: Fault
    cause: str | None  # the service that was broken; None when healthy
    onset: AwareDatetime | None
    decoy: str | None  # a service that had a harmless release


def record(
    folder: Path,
    fault: Fault | str = Fault.SLOW_DEPENDENCY,
    service: str | None = None,
    seed: int = 0,
    *,
    before: float = BEFORE,
    after: float = AFTER,
    say: Callable[[str], object] = lambda _: None,
) -> Truth:
    """Record a bundle into `folder`, which must be new or empty: `before` seconds of health, `after` of the fault."""
    fault, cause = check_story(fault, service)
    _claim(folder)
    decoy, lead = draw_decoy(fault, cause, seed)
    with tempfile.TemporaryDirectory(prefix="housecall-shop-") as scratch:
        say(f"Starting the shop on loopback: {', '.join(SERVICES)}")
        with Shop(Path(scratch), seed) as shop:
            time.sleep(WARM_UP)
            say(f"Recording {before:g} s of normal trade, at about {sum(SHOPPING.values()):g} requests a second")
            start, turn = datetime.now(UTC), time.monotonic() + before
            with Scraper(shop) as scraper:
                if decoy:
                    _sleep_until(turn - min(lead, before / 2))
                    say(shop.release(decoy).description)
                _sleep_until(turn)
                say(f"Breaking {cause} ({fault}) for {after:g} s" if cause else f"Breaking nothing for {after:g} s")
                onset = datetime.now(UTC) if cause else None
                if cause:
                    inject(shop, fault, cause)
                time.sleep(after)
            window = Window(start=start, end=datetime.now(UTC))
        fired = evaluate(scraper.samples())
        for line in [f"Alert {firing.rule.name}: {firing.summary}" for firing in fired] or ["No alert fired"]:
            say(line)
        write_bundle(folder, shop, scraper, window, fired)
    return Truth(fault=fault, cause=cause, onset=onset, decoy=decoy)


def draw_decoy(fault: Fault, cause: str | None, seed: int) -> tuple[str | None, float]:
    """Which other service, if any, gets a harmless release, and how many seconds before the fault."""
    rng = random.Random(f"{seed}/{fault}/{cause}")
    if fault is Fault.BAD_RELEASE or rng.random() >= DECOY_SHARE:
        return None, 0.0
    return rng.choice([name for name in SERVICES if name != cause]), rng.uniform(*DECOY_LEAD)


def check_story(fault: str, service: str | None) -> tuple[Fault, str | None]:
    if fault not in list(Fault):
        raise DemoError(f"The shop has no fault {fault!r}. Choose from: {', '.join(Fault)}.")
    if service is not None and service not in SERVICES:
        raise DemoError(f"The shop has no service {service!r}. Choose from: {', '.join(SERVICES)}.")
    if service and fault == Fault.HEALTHY:
        raise DemoError("A healthy run breaks no service. Leave the service out, or choose a fault.")
    return Fault(fault), service or USUAL_SERVICE.get(Fault(fault))


def _claim(folder: Path) -> None:
    """Find out now, and not after half a minute, whether the bundle can be written without loss."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(path.name != ".DS_Store" for path in folder.iterdir()):
            raise DemoError(f"{folder} is not empty. Record into a new or empty folder.")
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise DemoError(f"Cannot record into {folder}: {error.strerror}. Name a new or empty folder.") from error


def _sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))
