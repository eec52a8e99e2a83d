"""Housecall: a self-hosted on-call agent. The names in `__all__` are its whole public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from housecall.api import diagnose
    from housecall.core.errors import HousecallError
    from housecall.core.facts import Evidence
    from housecall.core.report import Cause, Report

__all__ = ["Cause", "Evidence", "HousecallError", "Report", "diagnose"]

_MODULES = {
    "Cause": "core.report",
    "Evidence": "core.facts",
    "HousecallError": "core.errors",
    "Report": "core.report",
    "diagnose": "api",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `housecall --help` does not wait for Polars.
    if name not in _MODULES:
        raise AttributeError(f"module 'housecall' has no attribute {name!r}")
    return getattr(import_module(f"housecall.{_MODULES[name]}"), name)
