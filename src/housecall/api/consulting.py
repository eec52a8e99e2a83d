"""Attach the team's knowledge to a report."""

from pathlib import Path
from typing import TypeVar

from housecall.api.running import warn
from housecall.core.errors import HousecallError
from housecall.core.gate import GateReport
from housecall.core.inspection import Inspection
from housecall.core.report import Report
from housecall.store import has_store, open_store

R = TypeVar("R", Report, GateReport, Inspection)


def with_knowledge(report: R, home: Path) -> R:
    """Cite the passages that bear on each cause or finding. Nothing that goes wrong here may cost the result."""
    try:
        if not has_store(home):
            return report
        with open_store(home) as store:
            if store.knowledge.is_empty():
                return report
            # Imported here, so that a team with no documents does not wait for it.
            from housecall.knowledge.citing import cited
            from housecall.knowledge.library import Library
            from housecall.ml import embedder

            try:
                model = embedder.load(home)
            except HousecallError as error:
                report, model = warn(report, f"Your documents were searched by their words alone: {error}"), None
            return cited(report, Library(store.knowledge, home, model))
    except HousecallError as error:
        return warn(report, f"Your documents were not searched: {error}")
