"""What every view says of an inspection."""

import re
from datetime import UTC

from housecall.core.inspection import Due, Finding, Inspection
from housecall.core.phrases import counted
from housecall.reports.text import clock, day, instant, period

_TITLES = {"clear": "All clear", "incomplete": "Incomplete"}
_TOPICS = {
    "disk": "disks",
    "memory": "memory",
    "quota": "quotas and pools",
    "certificate": "certificates",
    "budget": "error budgets",
    "latency": "latency drift",
    "errors": "error drift",
    "target": "scrape targets",
    "restarts": "restarts",
    "replicas": "replicas",
    "log": "logs",
    "anomaly": "anomalies",
}


def title(report: Inspection) -> str:
    return _TITLES.get(report.verdict) or counted(len(report.findings), "finding")


def reason(report: Inspection) -> str:
    """Less the count that the title has just given."""
    return re.sub(r"^\d+ open \(([^)]*)\)", r"\1", report.reason)


def tone(report: Inspection) -> str:
    return report.findings[0].severity if report.findings else report.verdict


def has_news(report: Inspection) -> bool:
    changed = any(finding.new or finding.worse for finding in report.findings)
    outcomes = {source.outcome for source in report.sources}
    # A source that is always cut to its cap would be news every time.
    return changed or "failed" in outcomes or (report.verdict == "incomplete" and "partial" not in outcomes)


def mark(finding: Finding) -> str:
    return "new" if finding.new else "worse" if finding.worse else "" if finding.checked else "not rechecked"


def standing(finding: Finding) -> str:
    """How it has been muted, or since when it is known."""
    if finding.snoozed_until:
        return f"snoozed until {instant(finding.snoozed_until)}"
    if finding.verdict == "noise":
        return ruled(finding)
    if finding.status == "dismissed":
        return "dismissed"
    if not finding.checked and finding.last_seen:
        return f"as of {instant(finding.last_seen)}"
    return f"first seen {instant(finding.first_seen)}" if finding.first_seen and not finding.new else ""


def ruled(finding: Finding) -> str:
    return f"Your team calls this {finding.verdict}" + (f": {finding.note}" if finding.note else ".")


def due(when: Due) -> str:
    first, likely, last = (
        f"{one.astimezone(UTC):%a} {day(one)[5:]} {clock(one)[:5]}" if one else "never"
        for one in (when.earliest, when.at, when.latest)
    )
    return f"{likely} UTC" + ("" if when.earliest == when.latest else f"; 9 times in 10, {first} to {last}")


def place(finding: Finding) -> str:
    named = finding.namespace and not finding.component.startswith("namespace/")
    return f"{finding.component} ({finding.namespace})" if named else finding.component


def coverage(report: Inspection) -> tuple[str, str]:
    """What there was the data to judge, and what there was not."""
    had = ", ".join(
        f"{name} ({report.examined[topic]:,})" for topic, name in _TOPICS.items() if topic in report.examined
    )
    return had, ", ".join(name for topic, name in _TOPICS.items() if topic not in report.examined)


def setting(report: Inspection) -> list[tuple[str, str]]:
    asked = {"service": report.event.service, "namespace": report.event.namespace}
    had, lacked = coverage(report)
    lines = {
        "As of": instant(report.as_of) if report.as_of else "",
        "Focus": ", ".join(f"{name} {value}" for name, value in asked.items() if value),
        "Metrics": f"{report.series:,} series, {period(report.window)}" if report.window else "",
        "Checked": had,
        "No data": lacked,
        "Scope": report.scope,
    }
    return [(label, text) for label, text in lines.items() if text]
