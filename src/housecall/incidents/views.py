"""Incidents for a terminal: the answer first, then the alerts, then what happened."""

import textwrap
from collections.abc import Sequence
from datetime import datetime

from rich.text import Text

from housecall.core.incidents import Entry, Episode, Incident, Page
from housecall.core.phrases import counted, headed
from housecall.reports.screen import Screen
from housecall.reports.text import clock, day, instant

NARROWEST_LAST = 24
SHORT_ID = 8  # of an alert; enough to name it within one incident


def render_incidents(incidents: Sequence[Incident], screen: Screen) -> Text:
    rows = [
        (each.id, _state(each), _minute(each.opened_at), f"{each.alert_count:,}", _gist(each)) for each in incidents
    ]
    lines = screen.table([("ID", "STATE", "SINCE (UTC)", "ALERTS", "WHAT"), *rows], NARROWEST_LAST)
    lines[0].stylize("bold")
    return Text("\n").join(lines)


def render_incident(incident: Incident, alerts: Page[Episode], journal: Sequence[Entry], screen: Screen) -> Text:
    lines = _wrapped(f"{_state(incident).upper()}  {incident.title}", screen, style="bold")
    for sentence in _answer(incident):
        lines += _wrapped(sentence, screen)
    if alerts.items:
        shown = f", the latest {len(alerts.items)}" if alerts.total > len(alerts.items) else ""
        lines += [Text(), Text(f"{counted(alerts.total, 'alert')}, {incident.firing_count:,} firing{shown}", "bold")]
    for alert in reversed(alerts.items):
        state = "ended" if alert.status == "resolved" else "silenced" if alert.silenced else "firing"
        what = f"{alert.name} on {alert.service}" if alert.service else alert.name
        lines += _wrapped(f"{alert.id[:SHORT_ID]}  {clock(alert.started_at)}  {state:8}  {what}", screen, 2)
        lines += _wrapped(f"{alert.joined_because} {alert.ended_because}", screen, SHORT_ID + 4, "dim")
    lines += [Text(), Text("Journal (UTC)", "bold")]
    for entry in journal:
        lines += _wrapped(f"{clock(entry.time)}  {entry.kind:11}  {entry.text}", screen, 2, hang=23)
    return Text("\n").join(lines)


def _answer(incident: Incident) -> list[str]:
    if incident.merged_into:
        return [f"It was merged. `housecall incidents show {incident.merged_into}` has its alerts."]
    cause = f"Cause{f' ({incident.feedback})' if incident.feedback else ''}: {incident.component}."
    said = [
        incident.run_id and not incident.component and f"No cause found. {incident.summary}",
        incident.component and f"{cause} {incident.summary}",
        incident.problem and f"{'No new diagnosis' if incident.run_id else 'No diagnosis'}. {incident.problem}",
        not (incident.run_id or incident.component or incident.problem or incident.noise) and "No diagnosis yet.",
        incident.noise and f"Noise. {incident.noise}",
        incident.run_id and f"`housecall show {incident.run_id}` has the evidence.",
    ]
    ended = incident.resolved_at and f"until {instant(incident.resolved_at)}"
    facts = (incident.id, incident.severity, incident.cluster, f"since {instant(incident.opened_at)}", ended)
    return [*(sentence for sentence in said if sentence), ", ".join(fact for fact in facts if fact)]


def _state(incident: Incident) -> str:
    return "merged" if incident.merged_into else f"{incident.status}, noise" if incident.noise else incident.status


def _gist(incident: Incident) -> str:
    what = headed(incident.component, incident.summary) if incident.component else incident.title
    return f"{what} ({incident.cluster})" if incident.cluster else what


def _minute(moment: datetime) -> str:
    return f"{day(moment)[5:]} {clock(moment)[:5]}"


def _wrapped(text: str, screen: Screen, indent: int = 0, style: str = "", hang: int = 0) -> list[Text]:
    first, rest = " " * indent, " " * (indent + hang)
    lines = textwrap.wrap(screen.clean(text), max(screen.width, 40), initial_indent=first, subsequent_indent=rest)
    return [Text(line, style) for line in lines]
