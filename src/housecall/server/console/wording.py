"""Times, durations and messages, as the console words them."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from markupsafe import Markup, escape

from housecall.core.incidents import Incident
from housecall.core.redaction import redact
from housecall.core.times import duration
from housecall.reports import text

MINUTE, HOUR, DAY = 60, 3600, 86400
_MILD = ("warning", "warn", "info", "low", "minor", "none")


def took(seconds: float) -> str:
    """Clocks that disagree may make it less than nothing."""
    return duration(timedelta(seconds=max(seconds, 0)), tenths=True)


def ago(moment: datetime, now: datetime) -> str:
    """Never finer than a minute, so that a live page does not change at every look."""
    seconds = abs((now - moment).total_seconds())
    if seconds < MINUTE:
        return "just now"
    if seconds >= 14 * DAY:
        return f"on {text.day(moment)}"
    size, unit = (MINUTE, "min") if seconds < 2 * HOUR else (HOUR, "h") if seconds < 2 * DAY else (DAY, "days")
    return f"{seconds // size:.0f} {unit} ago" if moment < now else f"in {seconds / size:.0f} {unit}"


def share(part: float) -> str:
    return text.percent(part) if part else "0%"


def prose(sentence: str) -> Markup:
    """Text, with what stands in backticks set as a command."""
    pieces = text.split_commands(text.plain(sentence))
    return Markup().join(
        Markup('<code class="copy">{}</code>').format(piece) if is_command else escape(piece)
        for piece, is_command in pieces
    )


def tone(incident: Incident) -> str:
    if incident.noise:
        return "calm"
    if incident.status == "resolved":
        return "good"
    return "warn" if incident.severity.lower() in _MILD else "bad"


def diff_lines(unified: str) -> Iterator[tuple[str, str]]:
    """Each line with its kind. A file's two header lines become one."""
    lines = redact(unified).splitlines()
    # A removed line may itself start with dashes, so a header is known by the two lines that follow it.
    headers = {
        at
        for at in range(len(lines) - 2)
        if lines[at].startswith("--- ") and lines[at + 1].startswith("+++ ") and lines[at + 2].startswith("@@")
    }
    for at, line in enumerate(lines):
        if at in headers:
            old, new = line[4:], lines[at + 1][4:]
            name = (old if new == "/dev/null" else new)[2:]
            yield "file", name + (" (new)" if old == "/dev/null" else " (removed)" if new == "/dev/null" else "")
        elif at - 1 not in headers:
            yield {"+": "added", "-": "removed", "@": "hunk"}.get(line[:1], "same"), line
