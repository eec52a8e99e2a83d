"""Generated traffic."""

import random
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from housecall.demo.layout import ITEMS
from housecall.demo.wire import Connections

CLIENTS = 80  # enough to fill any service's workers and queue, and few enough for macOS's 256 open files
PATIENCE = 3.0  # seconds that a client waits


class Traffic:
    """Seeded Poisson arrivals that, like real visitors, do not slow down when the shop does."""

    def __init__(self, ports: Callable[[], Sequence[int]], rates: Mapping[str, float], rng: random.Random) -> None:
        """Start sending each operation, at its rate a second, to whichever ports are serving at the time."""
        self._ports, self._rates, self._rng = ports, rates, rng
        self._connections = Connections(PATIENCE)
        self._free = threading.Semaphore(CLIENTS)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Return once the requests under way have ended."""
        self._stopped.set()
        self._thread.join()

    def _run(self) -> None:
        operations, rates = list(self._rates), list(self._rates.values())
        due = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as clients:
            while not self._stopped.wait(max(0, due - time.monotonic())):
                (operation,) = self._rng.choices(operations, rates)
                item, place = self._rng.randrange(ITEMS), self._rng.random()
                if (ports := self._ports()) and self._free.acquire(blocking=False):
                    clients.submit(self._visit, ports[int(place * len(ports))], f"{operation}?item={item}")
                # After a suspend, the arrivals that were missed are not made up for.
                due = max(due, time.monotonic() - 1) + self._rng.expovariate(sum(rates))
        self._connections.close()

    def _visit(self, port: int, operation: str) -> None:
        try:
            with suppress(OSError):  # the services measure themselves; a visitor just leaves
                self._connections.request(port, operation)
        finally:
            self._free.release()
