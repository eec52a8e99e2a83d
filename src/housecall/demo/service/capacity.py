"""A service that can be scaled: each replica is a group of its process's workers, and takes a while to start."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from housecall.demo.layout import KNOB_RANGES, QUEUE_A_REPLICA, WORKERS_A_REPLICA


class FullError(Exception):
    """There is no room to wait for a worker, or for one more call."""


class Capacity:
    def __init__(self, knobs: Mapping[str, float], startup: float) -> None:
        self.knobs = dict(knobs)
        self._startup = startup
        self._ready_at = [0.0] * int(knobs["replicas"])  # on the monotonic clock, oldest first
        self._waiting: deque[threading.Event] = deque()
        self._busy = self._calling = 0
        self._lock = threading.Lock()
        self._counted_at = time.monotonic()
        self._totals = {"busy_worker": 0.0, "ready_worker": 0.0, "replica": 0.0}

    @property
    def ready(self) -> int:
        return sum(moment <= time.monotonic() for moment in self._ready_at)

    @property
    def busy(self) -> int:
        return self._busy

    @property
    def queued(self) -> int:
        return len(self._waiting)

    def seconds(self) -> dict[str, float]:
        """Of workers that were busy, of workers that were ready, and of replicas that were asked for."""
        with self._lock:
            self._count()
            return dict(self._totals)

    def turn(self, changes: Mapping[str, object]) -> None:
        """All of them, or none. Raises ValueError."""
        values = {}
        for name, value in changes.items():
            least, most = KNOB_RANGES.get(name, (1, 0))
            if not isinstance(value, int | float) or not least <= value <= most or (name != "shed" and value % 1):
                raise ValueError(name)
            values[name] = value
        with self._lock:
            self._count()
            self.knobs |= values
            wanted = int(self.knobs["replicas"])
            if (more := wanted - len(self._ready_at)) > 0:
                started = threading.Timer(self._startup, self._on_start)
                started.daemon = True
                self._ready_at = self._ready_at + [time.monotonic() + self._startup] * more
                started.start()
            self._ready_at = self._ready_at[:wanted]  # the newest go first, and finish what they hold

    @contextmanager
    def worker(self) -> Iterator[None]:
        """First come, first served, even if the caller has given up by then. Raises FullError."""
        with self._lock:
            if len(self._waiting) >= QUEUE_A_REPLICA * self.ready:
                raise FullError
            self._waiting.append(its_turn := threading.Event())
            self._dispatch()
        its_turn.wait()
        try:
            yield
        finally:
            with self._lock:
                self._count()
                self._busy -= 1
                self._dispatch()

    @contextmanager
    def call(self) -> Iterator[None]:
        """Raises FullError if as many calls are in flight as `concurrency` allows."""
        with self._lock:
            if self._calling >= self.knobs["concurrency"] * self.ready:
                raise FullError
            self._calling += 1
        try:
            yield
        finally:
            with self._lock:
                self._calling -= 1

    def _on_start(self) -> None:
        with self._lock:
            self._dispatch()

    def _dispatch(self) -> None:
        self._count()
        while self._waiting and self._busy < self.ready * WORKERS_A_REPLICA:
            self._busy += 1
            self._waiting.popleft().set()

    def _count(self) -> None:
        now, workers = time.monotonic(), self.ready * WORKERS_A_REPLICA
        passed, self._counted_at = now - self._counted_at, now
        self._totals["busy_worker"] += min(self._busy, workers) * passed
        self._totals["ready_worker"] += workers * passed
        self._totals["replica"] += len(self._ready_at) * passed
