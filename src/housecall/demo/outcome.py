"""Diagnose a recording, and hold the result against what was really broken."""

from pathlib import Path

from housecall.api import diagnose
from housecall.api.running import home_folder, keep
from housecall.core.report import Report
from housecall.demo.faults import EFFECT
from housecall.demo.story import Truth
from housecall.signals.bundle import pack_bundle, read_bundle


def diagnose_recording(folder: Path) -> Report:
    """Only the run is stored. The shop is not the user's, so it gets no draft Skill, and no offer of their fixes."""
    return keep(diagnose(folder, save=False), pack_bundle(read_bundle(folder)), home_folder(None))


def is_right(truth: Truth, report: Report) -> bool:
    """The broken service is ranked first or, when none was broken, no cause is asserted."""
    if truth.cause is None:
        return report.verdict != "cause_found"
    return report.verdict != "no_fault" and [cause.component for cause in report.causes[:1]] == [truth.cause]


def reveal(truth: Truth, report: Report) -> tuple[str, str]:
    """A line on what happened, and one on how the diagnosis did, misses included."""
    happened = f"{truth.cause} {EFFECT[truth.fault]} ({truth.fault})." if truth.cause else "nothing was broken."
    decoy = f" The release of {truth.decoy} was harmless." if truth.decoy else ""
    return f"What really happened: {happened}{decoy}", _judge(truth, report)


def _judge(truth: Truth, report: Report) -> str:
    first = report.causes[0].component if report.causes else None
    if is_right(truth, report):
        if report.verdict == "cause_found":
            return f"The diagnosis matches: it names {first}, from the telemetry alone."
        if report.verdict == "no_fault":
            return "The diagnosis matches: it found no fault."
        if truth.cause:
            return f"The diagnosis partly matches: it ranks {first} first, but is not sure."
        return "The diagnosis partly matches: it blames nothing, but does not rule a fault out."
    if report.verdict == "cause_found":
        return f"The diagnosis is wrong: it blames {first}."
    if report.verdict == "no_fault":
        return "The diagnosis missed it: it found no fault."
    return "The diagnosis missed it: it is inconclusive" + (f", and ranks {first} first." if first else ".")
