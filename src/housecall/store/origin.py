"""Whether what is being stored is the service's own work, which expires, or a person's, which does not."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_by_service = ContextVar("by_service", default=False)


@contextmanager
def as_the_service() -> Iterator[None]:
    """Marks the runs and changes that are stored within."""
    before = _by_service.set(True)
    try:
        yield
    finally:
        _by_service.reset(before)


def is_the_service() -> bool:
    return _by_service.get()
