"""One inspection's findings, as one report."""

from collections import Counter
from datetime import datetime

from housecall.agents.inspection.ledger import Changes, hushed
from housecall.agents.inspection.observing import Observation
from housecall.core.catalogue import CATALOGUE
from housecall.core.folding import folded
from housecall.core.inspection import SEVERITIES, Finding, Inspection
from housecall.core.redaction import redact_record


def digest(look: Observation, changes: Changes, *, run_id: str, clock: datetime) -> Inspection:
    current = sorted(map(hushed, changes.current), key=worst_first)
    findings = tuple(finding for finding in current if finding.status == "open")
    muted = tuple(finding.model_copy(update={"outlook": None}) for finding in current if finding.status != "open")
    blind = _blind_spot(look)
    report = Inspection(
        id=run_id,
        created_at=clock,
        bundle=look.bundle,
        event=look.event,
        verdict="findings" if findings else "incomplete" if blind else "clear",
        reason=_tally(findings, blind) if findings else _all_quiet(blind, bool(muted)),
        scope=look.scope,
        as_of=look.now,
        window=look.window,
        series=look.series,
        examined=look.topics,
        facts=look.facts,
        skills=look.skills,
        sources=look.sources,
        warnings=look.warnings,
    )
    # Findings were redacted before they were remembered.
    return redact_record(report).model_copy(update={"findings": findings, "muted": muted, "closed": (*changes.closed,)})


def worst_first(finding: Finding) -> tuple[int, bool, float, str, str]:
    due = finding.due.at.timestamp() if finding.due else float("inf")
    return -SEVERITIES.index(finding.severity), not (finding.new or finding.worse), due, finding.component, finding.id


def _blind_spot(look: Observation) -> str:
    """Why silence would prove nothing, if there is a reason."""
    if unread := [source.name for source in folded(look.sources) if source.outcome in ("failed", "partial")]:
        return f"{unread[0]}{f' and {len(unread) - 1} more' * (len(unread) > 1)} could not be read in full"
    asked = [(CATALOGUE[each.capability].table, each) for each in look.sources if each.capability in CATALOGUE]
    filled = {table for table, source in asked if source.rows}
    if silent := next((source.name for table, source in asked if table not in filled), None):
        return f"{silent} gave nothing"
    if not look.topics.keys() - {"reporting"}:
        return "there was too little data to judge anything by"
    return "no metric is current" if look.stale or (look.window and not look.series) else ""


def _tally(findings: tuple[Finding, ...], blind: str) -> str:
    counts = Counter(finding.severity for finding in findings)
    grades = ", ".join(f"{counts[severity]} {severity}" for severity in reversed(SEVERITIES) if counts[severity])
    marks = Counter("new" if each.new else "worse" for each in findings if each.new or each.worse)
    news = " and ".join(f"{count} {mark}" for mark, count in sorted(marks.items())) or "none new or worse"
    return f"{len(findings)} open ({grades}); {news}." + (f" There may be more: {blind}." if blind else "")


def _all_quiet(blind: str, muted: bool) -> str:
    if blind:
        return f"Nothing is open, but this is no all-clear: {blind}."
    return (
        "Nothing is open but what you have dismissed or snoozed." if muted else "Nothing found that is about to page."
    )
