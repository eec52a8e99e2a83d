"""Attach the team's knowledge to a report."""

from pathlib import Path

from housecall.core.report import Report


def with_knowledge(report: Report, home: Path) -> Report:
    return report
