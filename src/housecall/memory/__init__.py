"""Runs that agents share, and finding the steps of them that fit a situation."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from housecall.memory.library import Memory, open_memory

__all__ = ["Memory", "open_memory"]


def __getattr__(name: str) -> object:
    # Loaded on first use: reading the settings should not import NumPy.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.library"), name)
