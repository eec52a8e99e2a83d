"""Housecall: a self-hosted on-call agent. The names in `__all__` are its whole public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from housecall.api.diagnosis import diagnose
    from housecall.api.gating import gate
    from housecall.api.inspecting import inspect
    from housecall.core.errors import HousecallError, SourceError
    from housecall.core.facts import Evidence
    from housecall.core.gate import GateReport
    from housecall.core.inspection import Finding, Inspection
    from housecall.core.report import Cause, Report
    from housecall.signals.answer import Answer
    from housecall.signals.live.source import Query, Source

__all__ = [
    "Answer",
    "Cause",
    "Evidence",
    "Finding",
    "GateReport",
    "HousecallError",
    "Inspection",
    "Query",
    "Report",
    "Source",
    "SourceError",
    "diagnose",
    "gate",
    "inspect",
]

_MODULES = {
    "Answer": "signals.answer",
    "Cause": "core.report",
    "Evidence": "core.facts",
    "Finding": "core.inspection",
    "GateReport": "core.gate",
    "HousecallError": "core.errors",
    "Inspection": "core.inspection",
    "Query": "signals.live.source",
    "Report": "core.report",
    "Source": "signals.live.source",
    "SourceError": "core.errors",
    "diagnose": "api.diagnosis",
    "gate": "api.gating",
    "inspect": "api.inspecting",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `housecall --help` does not wait for Polars.
    if name not in _MODULES:
        raise AttributeError(f"module 'housecall' has no attribute {name!r}")
    return getattr(import_module(f"housecall.{_MODULES[name]}"), name)
