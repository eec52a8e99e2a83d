"""The handover, and an inspection's and the stabiliser's news, as messages that any channel or a terminal can show."""

import textwrap
from collections.abc import Sequence

from rich.text import Text

from housecall.core.handover import Handover, ShiftCorrection, ShiftFix, ShiftRelease
from housecall.core.incidents import Incident
from housecall.core.inspection import Finding
from housecall.core.notices import Bulletin, Part
from housecall.core.phrases import counted, first_few
from housecall.core.stabilizing import Account
from housecall.reports import handover as words
from housecall.reports import stabilizing
from housecall.reports.screen import Screen

MOST_LINES = 5  # in one part; the console has the rest
LONGEST_NOTE = 160


def handover_bulletin(handover: Handover) -> Bulletin:
    figures = handover.figures
    totals = (
        f"{counted(figures.alerts, 'alert')}, {counted(figures.incidents, 'incident')} and "
        f"{counted(figures.notifications, 'notification')} since {handover.since:%Y-%m-%d} 00:00 UTC"
    )
    rules = [
        f"{rule.name}: {counted(rule.alerts, 'alert')}{f', {rule.noise:,} of them noise' if rule.noise else ''}"
        for rule in figures.noisiest[:MOST_LINES]
    ]
    undelivered = f"{counted(handover.undelivered, 'notification')}. `housecall notify list` says why."
    proposals = f"{counted(handover.proposal_count, 'proposed edit')}. `housecall skills proposals` lists them."
    held = sorted(handover.stabilizing, key=lambda account: account.status != "owing")
    parts = {
        "All changes are stopped": _stop(handover),
        "Stabiliser": _first(list(map(_session, held)), len(held)),
        "Open": _first(list(map(_incident, handover.open)), handover.open_count),
        "Fixes": _first(list(map(_fix, handover.fixes)), handover.fix_count),
        "Not delivered": [undelivered] if handover.undelivered else [],
        "May page next": _first(list(map(_finding, handover.findings)), handover.finding_count),
        "Releases stopped": _first(list(map(_release, handover.releases)), handover.release_count),
        "Latest resolved": _first(list(map(_incident, handover.resolved)), handover.resolved_count),
        "Stabilised": _first(list(map(stabilizing.summary, handover.stabilized)), handover.stabilized_count),
        "Learned": _first(list(map(_correction, handover.corrections)), handover.correction_count),
        "Skills to review": [proposals] if handover.proposal_count else [],
        "Latest marked as noise": [f"{each.id} {each.title}. {each.noise}" for each in handover.noise[:MOST_LINES]],
        "Noisiest rules": rules,
        "In all": [totals, *words.tallies(handover), *words.model_lines(handover)],
    }
    return Bulletin(
        title=words.title(handover),
        parts=tuple(Part(heading=heading, lines=tuple(lines)) for heading, lines in parts.items() if lines),
        page="/handover",
    )


def findings_bulletin(findings: Sequence[Finding]) -> Bulletin:
    lines = _first(list(map(_finding, findings)), len(findings))
    title = f"Inspection: {counted(len(findings), 'new or worse finding')}"
    return Bulletin(title=title, parts=(Part(lines=tuple(lines)),), page="/findings")


def session_bulletin(account: Account) -> Bulletin:
    session, lines = account.session, stabilizing.outcome(account)
    ranges = [f"{each.label}: {each.said(each.minimum)} to {each.said(each.maximum)}" for each in session.knobs]
    if account.status == "waiting":
        lines += [f"Asked for by {session.asked_by}. {stabilizing.promise(session)}"]
        lines += [f"To see it in full, and approve: `housecall stabilize approve {session.id}`"]
    elif account.status == "acting":
        lines += [f"To end it, and hand back: `housecall stabilize end {session.id}`"]
    parts = [Part(lines=tuple(lines))]
    if account.status in ("waiting", "acting"):
        parts.append(Part(heading="Knobs", lines=tuple(_first(ranges, len(ranges)))))
    title = f"Stabiliser on {first_few(session.services)}: {stabilizing.STATUS_WORDS[account.status].lower()}"
    return Bulletin(title=title, parts=tuple(parts), page=f"/stabilize/{session.id}")


def render_bulletin(bulletin: Bulletin, screen: Screen) -> Text:
    lines = [Text(screen.clean(bulletin.title), "bold")]
    for part in bulletin.parts:
        lines += [Text(), Text(screen.clean(part.heading), "bold")]
        lines += [row for line in part.lines for row in screen.wrap("- ", line, margin=0, indent=2)]
    return Text("\n").join(lines)


def _first(lines: list[str], total: int) -> list[str]:
    return lines[:MOST_LINES] + [f"and {total - MOST_LINES:,} more"] * (total > MOST_LINES)


def _incident(incident: Incident) -> str:
    unknown = "No cause found." if incident.verdict else "Not diagnosed."
    cause = {"": "Cause", "confirmed": "Cause, confirmed", "corrected": "Cause, as corrected"}[incident.feedback]
    answer = f"{cause}: {incident.component}. {incident.summary}" if incident.component else unknown
    began = f"{incident.opened_at:%m-%d %H:%M} UTC"
    return f"{incident.id} {incident.title} ({counted(incident.alert_count, 'alert')}, from {began}). {answer}"


def _stop(handover: Handover) -> list[str]:
    if not (stop := handover.stop):
        return []
    why = f": {stop.reason.rstrip('.')}" if stop.reason else ""
    return [f"By {stop.by}, at {stop.at:%m-%d %H:%M} UTC{why}. `housecall resume` allows them again."]


def _session(account: Account) -> str:
    decide = f" To decide: `housecall stabilize approve {account.session.id}`" * (account.status == "waiting")
    return stabilizing.summary(account) + decide


def _release(release: ShiftRelease) -> str:
    return f"{release.run_id} {words.release_state(release)}: {release.title}. {release.summary}"


def _fix(fix: ShiftFix) -> str:
    incident = f" (incident {fix.incident_id})" if fix.incident_id else ""
    return f"{fix.id} {words.fix_state(fix)}: {fix.task.rstrip('.')}{incident}. {words.fix_detail(fix)}".strip()


def _correction(taught: ShiftCorrection) -> str:
    note = textwrap.shorten(taught.correction.note, LONGEST_NOTE, placeholder="...")
    return " ".join([f"{words.correction_title(taught)}.", *[f'"{note}"'] * bool(note), words.learned(taught)])


def _finding(finding: Finding) -> str:
    return f"{finding.severity}: {finding.summary}"
