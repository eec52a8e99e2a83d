"""The public functions. `housecall` exports them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from housecall.api.diagnosis import diagnose

__all__ = ["diagnose"]


def __getattr__(name: str) -> object:
    # Loaded on first use: the server imports this package too, and leaves analysis to its jobs.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from housecall.api import diagnosis

    return getattr(diagnosis, name)
