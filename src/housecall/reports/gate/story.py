"""What every view says of a verdict on a release, so that no view claims more than another."""

from dataclasses import dataclass

from housecall.analysis.releases.units import written
from housecall.core.gate import Comparison, GateReport, Status
from housecall.core.report import Cause
from housecall.reports.text import instant, period

MEANINGS: dict[Status, str] = {
    "worse": "shown to be beyond its tolerance",
    "suspect": "probably beyond it, but not shown to be the release's doing",
    "unsure": "too little seen to rule harm out",
    "shared": "as bad on the old version",
    "ok": "serious harm is ruled out",
}


@dataclass(frozen=True)
class Row:
    comparison: Comparison
    canary: str
    baseline: str
    allowed: str
    bounds: str


@dataclass(frozen=True)
class Story:
    title: str
    new: str  # the names of the two sides
    old: str
    rows: tuple[Row, ...]
    cause: Cause | None  # the diagnosis's first that can explain the verdict
    found: bool  # whether that may be called the cause
    steps: tuple[str, ...]


def tell(report: GateReport) -> Story:
    release, diagnosis = report.event.release, report.diagnosis
    canary, baseline = (release.canary, release.baseline) if release else (None, None)
    causes = diagnosis.causes if diagnosis else ()
    # Another service hurts both versions, so it cannot be why one is worse than the other.
    beside = any(each.status == "worse" and each.against == "baseline" for each in report.comparisons)
    cause = next((each for each in causes if not beside or each.component == report.event.service), None)
    found = bool(cause and diagnosis and diagnosis.verdict == "cause_found" and cause is causes[0])
    return Story(
        title=report.title,
        new=canary or "after",
        old="before" if report.against == "before" else baseline or "baseline",
        rows=tuple(_row(each, report) for each in report.comparisons),
        cause=cause,
        found=found,
        steps=report.next_steps,
    )


def _row(each: Comparison, report: GateReport) -> Row:
    canary, baseline, allowed = (written(level, each.unit) for level in (each.canary, each.baseline, each.allowed))
    low, high = (each.at_best, each.at_worst) if each.allowed >= each.baseline else (each.at_worst, each.at_best)
    bounds = "" if low is None or high is None else f"{written(low, each.unit)} to {written(high, each.unit)}"
    return Row(each, canary, baseline + " before" * (each.against != report.against), allowed, bounds)


def setting(report: GateReport) -> list[tuple[str, str]]:
    """What was asked and which time was judged, as labelled lines."""
    story, lines = tell(report), []
    started = f", from {instant(report.event.at)}" if report.event.at else ""
    lines.append(
        ("Release", story.title + (f" in {report.event.namespace}" if report.event.namespace else "") + started)
    )
    if report.against:
        lines.append(
            ("Against", "the time before it" if report.against == "before" else f"{story.old}, running beside it")
        )
    if report.window:
        requests = f", about {report.requests:,} requests" if report.requests is not None else ""
        lines.append(("Window", period(report.window) + requests))
    if report.looks > 1:
        lines.append(("Looks", str(report.looks)))
    return lines
