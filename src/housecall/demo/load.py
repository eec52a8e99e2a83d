"""Generated traffic: seeded Poisson arrivals that, like real visitors, do not slow down when the shop does."""

import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress

from housecall.demo.layout import ITEMS
from housecall.demo.wire import Connections

CLIENTS = 80  # enough to fill any service's workers and queue, and few enough for macOS's 256 open files
PATIENCE = 3.0  # seconds that a client waits


class Arrivals(ABC):
    """It sends each operation, at its rate a second, from now until it is stopped."""

    def __init__(self, rates: Mapping[str, float], rng: random.Random, clients: int, patience: float) -> None:
        self.began = time.monotonic()
        self._rates, self._rng = rates, rng
        self._connections = Connections(patience)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(clients,), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Return once the requests under way have ended."""
        self._stopped.set()
        self._thread.join()

    @abstractmethod
    def _arrive(self, clients: Executor, operation: str, at: float) -> float:
        """Send the one who is due `at` seconds from the start, and return when the next is."""

    def _run(self, size: int) -> None:
        operations, rates, at = list(self._rates), list(self._rates.values()), 0.0
        with ThreadPoolExecutor(size) as clients:
            while not self._stopped.wait(max(0, self.began + at - time.monotonic())):
                (operation,) = self._rng.choices(operations, rates)
                at = self._arrive(clients, f"{operation}?item={self._rng.randrange(ITEMS)}", at)
        self._connections.close()


class Traffic(Arrivals):
    """Steady, and spread over whichever ports are serving at the time."""

    def __init__(self, ports: Callable[[], Sequence[int]], rates: Mapping[str, float], rng: random.Random) -> None:
        self._ports, self._free = ports, threading.Semaphore(CLIENTS)
        super().__init__(rates, rng, CLIENTS, PATIENCE)

    def _arrive(self, clients: Executor, operation: str, at: float) -> float:
        place = self._rng.random()
        if (ports := self._ports()) and self._free.acquire(blocking=False):
            clients.submit(self._visit, ports[int(place * len(ports))], operation)
        # After a suspend, the arrivals that were missed are not made up for.
        return max(at, time.monotonic() - self.began - 1) + self._rng.expovariate(sum(self._rates.values()))

    def _visit(self, port: int, operation: str) -> None:
        try:
            with suppress(OSError):  # the services measure themselves; a visitor just leaves
                self._connections.request(port, operation)
        finally:
            self._free.release()
