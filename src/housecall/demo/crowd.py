"""Shoppers whose number follows a script, and who keep count of how they were served."""

import random
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from http import HTTPStatus

from housecall.demo.layout import FRONT_DOOR, LATE, QUIETER, SHOPPING
from housecall.demo.load import Arrivals
from housecall.demo.shop import Shop

CLIENTS = 120  # who wait at once, which leaves room within macOS's 256 open files
REMEMBERED = 20_000  # visits: half an hour of the usual trade

Script = Callable[[float], float]  # from the seconds since the start, to the multiple of the usual load


@dataclass(frozen=True)
class Visit:
    at: float  # seconds since the start
    served: bool  # without an error, and in time
    lag: float  # seconds by which it set out late, which is the machine's doing and not the shop's
    waited: float  # seconds


class Crowd(Arrivals):
    """At the front door of a scalable shop. A shopper leaves once a page is late."""

    def __init__(self, shop: Shop, script: Script, seed: int) -> None:
        self._shop, self._script = shop, script
        self._late, self._pace = LATE * shop.slower, QUIETER / shop.slower
        self._visits = deque[Visit](maxlen=REMEMBERED)
        super().__init__(SHOPPING, random.Random(f"{seed}/crowd"), CLIENTS, self._late)

    @property
    def visits(self) -> list[Visit]:
        return list(self._visits.copy())

    @property
    def now(self) -> float:
        return time.monotonic() - self.began

    def unserved(self, start: float = 0, end: float = float("inf")) -> tuple[int, int]:
        """Of those who came in that time: how many met an error or were late, and how many there were."""
        came = [each for each in self.visits if start <= each.at < end]
        return sum(not each.served for each in came), len(came)

    def _arrive(self, clients: Executor, operation: str, at: float) -> float:
        clients.submit(self._visit, operation, at)
        return at + self._rng.expovariate(sum(SHOPPING.values()) * self._pace * self._script(at))

    def _visit(self, operation: str, at: float) -> None:
        """Time counts from when the shopper was due, so that a busy generator cannot hide a slow shop."""
        lag, port = self.now - at, self._shop.instances(FRONT_DOOR)[-1].port
        try:
            in_time = lag <= self._late  # after a suspend, those who were missed do not all come at once
            answered = in_time and self._connections.request(port, operation)[0] < HTTPStatus.INTERNAL_SERVER_ERROR
        except OSError:
            answered = False
        waited = self.now - at
        self._visits.append(Visit(at, answered and waited <= self._late, lag, waited))
