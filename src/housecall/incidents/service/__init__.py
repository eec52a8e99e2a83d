"""Everything that `housecall serve` does between a stored alert and a sent notification."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from housecall.incidents.service.running import Figures, Pace, Service

__all__ = ["Figures", "Pace", "Service"]


def __getattr__(name: str) -> Any:
    """A job's own process imports this package too, and has no use for DBOS."""
    if name not in __all__:
        raise AttributeError(name)
    from housecall.incidents.service import running

    return getattr(running, name)
