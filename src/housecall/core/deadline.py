"""How long the current query or action may still take. A source that runs out of time returns what it has."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

DEFAULT = timedelta(seconds=60)

_END: ContextVar[float] = ContextVar("deadline", default=float("inf"))


@contextmanager
def deadline(allowed: timedelta) -> Iterator[None]:
    token = _END.set(time.monotonic() + allowed.total_seconds())
    try:
        yield
    finally:
        _END.reset(token)


def seconds_left() -> float:
    return _END.get() - time.monotonic()
