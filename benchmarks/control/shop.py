"""The demo shop, really overloaded: left alone, under the simulator's tuned HPA rule, and under `housecall stabilize`.

In each round three shops run side by side, and meet the same arrivals. Each has a real Prometheus, which the rule and
the command read by the same queries. The command runs as its own process and goes through the guard; the rule sets
replicas directly. Failed or late requests are counted by the shoppers, and replica time by the services.
It needs about half a core to itself; `shop_starved_rounds` counts the rounds that did not get it.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import quantiles

from benchmarks.control.fleet_hpa import Hpa, tuned
from housecall.api.stabilizing import deciding
from housecall.control.fleet.records import Bounds, Service
from housecall.control.live.prometheus import open_meter
from housecall.control.live.settings import StabilizeSettings
from housecall.control.live.translating import reading_of
from housecall.core.config import FILE_NAME, Settings
from housecall.core.errors import SourceError
from housecall.demo.crowd import Crowd
from housecall.demo.furnishing import apart_from_the_users_own
from housecall.demo.layout import FRONT_DOOR, HOST, KNOB_RANGES, LATE, SERVICES, STARTUP, usual_knobs
from housecall.demo.shop import Shop
from housecall.demo.stabilizing import TICK, furnish
from housecall.demo.vitals import totals
from housecall.demo.wire import Connections
from housecall.store import open_store
from tests.servers.process import wait_until
from tests.servers.prometheus import ask, prometheus

SHAPES = ("step", "ramp", "capped")  # the last is a step with too few replicas allowed to carry it
CALM, RUSH, AFTER = 16.0, 110.0, 64.0  # seconds
SLOWER = 2.0  # than the demo, or three shops would need more than a core
CAP = 4  # replicas
ROUNDS = 6
SETTING_UP = 120.0  # seconds
STARVED = 0.2  # seconds; if shoppers set out this late, the round has measured the machine
STABILIZE = {
    "queries": {
        "utilization": "sum by (service) (rate(shop_busy_worker_seconds_total[$window]))"
        " / sum by (service) (rate(shop_ready_worker_seconds_total[$window]))",
        "ready": "sum by (service) (shop_ready_replicas)",
    }
}
ARMS = {"nothing": "nothing", "hpa": tuned(TICK * SLOWER, target=0.55), "stabilize": "stabilize"}


@dataclass(frozen=True)
class Round:
    seed: int
    shape: str
    peak: float  # times the usual load

    @classmethod
    def drawn(cls, seed):
        return cls(seed, SHAPES[seed % len(SHAPES)], round(random.Random(seed).uniform(3, 4), 2))

    @property
    def most(self):
        return CAP if self.shape == "capped" else KNOB_RANGES["replicas"][1]

    def load(self, at):
        if not CALM <= at < CALM + RUSH:
            return 1.0
        return 1 + (self.peak - 1) * min((at - CALM) / (0.7 * RUSH), 1) if self.shape == "ramp" else self.peak


def play(arm, round_, together, verbose):
    """`arm` is a rule's tuning, or else its name."""
    os.setsid()  # Linux then schedules each shop by itself, so that one which struggles takes no time from the others
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shop = stack.enter_context(Shop(home / "shop", round_.seed, scalable=True, slower=SLOWER))
        stack.callback((warming := Crowd(shop, lambda _: 1.0, -1)).stop)
        if arm != "nothing":
            _furnish(home, shop, stack.enter_context(_scraped(home, shop)), round_.most)
            stack.enter_context(
                _stabilizing(home, verbose) if arm == "stabilize" else _hpa(home, shop, round_.most, arm)
            )
        together.wait(SETTING_UP)
        began, crowd = _replica_seconds(shop), Crowd(shop, round_.load, round_.seed)
        stack.callback(crowd.stop)
        warming.stop()
        time.sleep(max(crowd.began + CALM + RUSH + AFTER - time.monotonic(), 0))
        spent = _replica_seconds(shop) - began
        crowd.stop()
        unserved, came = crowd.unserved(0, CALM + RUSH + AFTER)
        lag = round(quantiles([each.lag for each in crowd.visits], n=100)[-1], 3)
        return {"requests": came, "failed_or_late": unserved, "replica_seconds": round(spent), "lag_p99": lag}


def side_by_side(arms, round_, verbose=False):
    context = multiprocessing.get_context("spawn")
    with apart_from_the_users_own(), context.Manager() as shared, context.Pool(len(arms)) as pool:
        together = shared.Barrier(len(arms))
        results = pool.starmap(play, [(arm, round_, together, verbose) for arm in arms.values()], chunksize=1)
        pool.close()
        pool.join()
    return dict(zip(arms, results, strict=True))


@contextmanager
def _scraped(home, shop):
    (targets := home / "targets.json").write_text(
        json.dumps([{"targets": [f"{HOST}:{i.port}" for i in shop.instances()]}])
    )
    with prometheus(home / "prometheus", targets_file=targets, scrape_interval=f"{SLOWER:g}s") as url:
        seen = "count(count by (service) (count_over_time(http_requests_total[1m]) > 3))"
        wait_until(lambda: [int(each["value"][1]) for each in ask(url, seen)] == [len(SERVICES)], "some scrapes")
        yield url


def _furnish(home, shop, url, most):
    furnish(home, shop, sources={"metrics": {"type": "prometheus", "url": url}}, stabilize=STABILIZE)
    written = json.loads((home / FILE_NAME).read_text())
    for service in written["stabilize"]["services"].values():
        service["knobs"]["replicas"]["maximum"] = most
    (home / FILE_NAME).write_text(json.dumps(written))


@contextmanager
def _stabilizing(home, verbose):
    command = [sys.executable, "-m", "housecall", "stabilize", "--apply"]
    with (
        (log := home / "stabilize.log").open("w") as output,
        subprocess.Popen(
            command,
            env=os.environ | {"HOUSECALL_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or "Waiting for an" in log.read_text(), "its request")
            if process.poll() is None:
                _approve(home)
            wait_until(lambda: process.poll() is not None or f"  {FRONT_DOOR} " in log.read_text(), "the first tick")
            yield
        finally:
            ended_early = process.poll() is not None
            process.send_signal(signal.SIGTERM)
            process.wait()
            sys.stderr.write(log.read_text() * verbose)
        if ended_early or process.returncode:
            raise RuntimeError(f"housecall stabilize did not last and hand back:\n{log.read_text()[-2000:]}")


def _approve(home):
    with open_store(home) as store:
        seen = deciding.account(store, "last").seen
        deciding.approve(store, Settings.load(None, home), "last", seen=seen, by="benchmark")


@contextmanager
def _hpa(home, shop, most, tuning):
    services = [
        Service(name, Bounds((int(usual_knobs(name)["replicas"]), most)), LATE * SLOWER, (), STARTUP * SLOWER)
        for name in SERVICES
    ]
    rule, started, stopped = Hpa(services, TICK * SLOWER, tuning), threading.Event(), threading.Event()

    async def follow():
        settings, replicas = Settings.load(None, home), {name: usual_knobs(name)["replicas"] for name in SERVICES}
        async with open_meter(settings, StabilizeSettings.of(settings)) as meter:
            started.set()
            while not stopped.is_set():
                pause = asyncio.create_task(asyncio.sleep(TICK * SLOWER))
                try:
                    found = {name: each for name, each in (await meter.read()).items() if not isinstance(each, str)}
                except SourceError:
                    found = {}
                readings = {name: reading_of(each, {"replicas": replicas[name]}, 1) for name, each in found.items()}
                for name, proposal in rule.tick(readings).items():
                    if name in found and proposal.settings.replicas != replicas[name]:
                        replicas[name] = shop.knobs(name, replicas=proposal.settings.replicas)["replicas"]
                await pause

    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(asyncio.run, follow())
        try:
            wait_until(lambda: started.is_set() or following.done(), "the rule's first look")
            yield
        finally:
            stopped.set()
            following.result()


def _replica_seconds(shop):
    connections = Connections(30)
    pages = [connections.request(each.port, "GET /metrics")[1].decode() for each in shop.instances()]
    connections.close()
    return sum(totals(page)["shop_replica_seconds_total"] for page in pages)


def measure(rounds=ROUNDS, seed=0, verbose=False):
    played = []
    for round_ in map(Round.drawn, range(seed, seed + rounds)):
        played.append(asdict(round_) | side_by_side(ARMS, round_, verbose))
        print(json.dumps(played[-1]), file=sys.stderr)

    def total(arm, key):
        return sum(each[arm][key] for each in played)

    def ratio(key):
        return round(total("stabilize", key) / total("hpa", key), 3) if total("hpa", key) else None

    return {
        "shop_violation_ratio": ratio("failed_or_late"),
        "shop_replica_ratio": ratio("replica_seconds"),
        "shop_failed_or_late": {arm: round(total(arm, "failed_or_late") / total(arm, "requests"), 4) for arm in ARMS},
        "shop_replica_seconds": {arm: total(arm, "replica_seconds") for arm in ARMS},
        "shop_starved_rounds": sum(any(each[arm]["lag_p99"] > STARVED for arm in ARMS) for each in played),
        "shop_rounds": played,
    }


def figures(data, quick, seed):
    return measure(1 if quick else ROUNDS, seed)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.control.shop", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help=f"one round, not {ROUNDS}; each takes four minutes")
    parser.add_argument("--rounds", type=int, default=ROUNDS, metavar="N")
    parser.add_argument("--seed", type=int, default=1000, help="that of the first round; it draws the load")
    parser.add_argument("--verbose", action="store_true", help="show what `housecall stabilize` printed")
    parser.add_argument("--data", metavar="DIR", help="unused: the shop makes its own")
    options = parser.parse_args()
    print(
        json.dumps(
            measure(1 if options.quick else options.rounds, options.seed, options.verbose),
            indent=None if options.json else 2,
        )
    )


if __name__ == "__main__":
    main()
