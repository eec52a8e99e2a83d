"""The faults that happen inside a running process. None of them writes any telemetry of its own."""

import mmap
import os
import random
import threading
import time

from housecall.demo.layout import Fault

EXTRA_WAIT = (0.35, 0.55)  # seconds; around the front door's timeout, so that most pages fail and some are just slow
FAILING_SHARE = 0.4
BURN, REST = 0.08, 0.02  # seconds; under one core, which leaves a two-core machine usable
LEAK_STEP, LEAK_PAUSE = 2**20, 0.1  # 10 MiB a second
LEAK_LIMIT = 160 * 2**20  # several times an instance's usual size, and harmless to a laptop


class Ailments:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._active: dict[Fault, threading.Event] = {}  # each event is set when its fault is lifted

    def start(self, fault: Fault) -> None:
        lifted = threading.Event()
        if self._active.setdefault(fault, lifted) is lifted and fault in _BACKGROUND:
            threading.Thread(target=_BACKGROUND[fault], args=(lifted,), daemon=True).start()

    def lift(self, fault: Fault) -> None:
        if lifted := self._active.pop(fault, None):
            lifted.set()

    def afflict(self) -> None:
        """Run as part of each request's own work."""
        if Fault.SLOW_DEPENDENCY in self._active:
            time.sleep(self._rng.uniform(*EXTRA_WAIT))
        if Fault.ERROR_BURST in self._active and self._rng.random() < FAILING_SHARE:
            raise ConnectionResetError("database connection reset by peer")


def _burn(lifted: threading.Event) -> None:
    """Spin while holding the interpreter's lock, so that requests really compete with it."""
    while not lifted.wait(REST):
        until = time.monotonic() + BURN
        while time.monotonic() < until:
            sum(range(1000))


def _leak(lifted: threading.Event) -> None:
    # A mapping goes back to the system when closed, and random bytes cannot be compressed away.
    with mmap.mmap(-1, LEAK_LIMIT, flags=mmap.MAP_PRIVATE) as held:
        while held.tell() < LEAK_LIMIT and not lifted.wait(LEAK_PAUSE):
            held.write(os.urandom(LEAK_STEP))
        lifted.wait()


_BACKGROUND = {Fault.CPU_BURN: _burn, Fault.MEMORY_LEAK: _leak}
