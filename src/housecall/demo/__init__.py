"""A small real shop on loopback, and the stories run on it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from housecall.demo.story import record

__all__ = ["record"]


def __getattr__(name: str) -> object:
    # Every service's process imports this package, and must not pay for Polars.
    if name == "record":
        from housecall.demo.story import record

        return record
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
