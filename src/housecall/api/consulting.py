"""Attach the team's knowledge to a report."""

from pathlib import Path
from typing import TypeVar

from housecall.api.running import warn
from housecall.core.errors import HousecallError
from housecall.core.gate import GateReport
from housecall.core.inspection import Inspection
from housecall.core.report import Report
from housecall.store import Store, has_store, open_store

R = TypeVar("R", Report, GateReport, Inspection)


def with_knowledge(report: R, home: Path) -> R:
    """Cite the passages and earlier verdicts that bear on a report. A broken store must not cost the result."""
    try:
        if not has_store(home):
            return report
        with open_store(home) as store:
            report = _with_documents(report, store, home)
            return _with_rulings(report, store)
    except HousecallError as error:
        told = any(str(error) in each for each in report.warnings)
        return report if told else warn(report, f"Your documents and notes were not searched: {error}")


def _with_documents(report: R, store: Store, home: Path) -> R:
    if store.knowledge.is_empty():
        return report
    # Imported here, so that a team with no documents does not wait for it.
    from housecall.knowledge.citing import cited
    from housecall.knowledge.library import Library
    from housecall.ml import embedder

    if not any(getattr(report, field, None) for field in ("causes", "findings", "diagnosis")):
        return report
    try:
        model = embedder.load(home)
    except HousecallError as error:
        report, model = warn(report, f"Your documents were searched by their words alone: {error}"), None
    return cited(report, Library(store.knowledge, home, model))


def _with_rulings(report: R, store: Store) -> R:
    if isinstance(report, Report):  # a diagnosis has its lessons
        return report
    if not (rulings := [each.ruling for each in store.corrections.active(report.event.scene) if each.ruling]):
        return report
    from housecall.learning.verdicts.recalling import recalled

    return recalled(report, rulings)
