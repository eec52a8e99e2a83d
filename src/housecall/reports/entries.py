"""The parts that every scene's terminal view shares."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from housecall.core.facts import Evidence
from housecall.core.phrases import counted, first_few
from housecall.core.report import Run, SourceStatus
from housecall.reports import story as says
from housecall.reports.screen import COMMAND, MARGIN, Entry, Screen
from housecall.reports.text import instant, period

HEIGHT = 23  # of a 24-row screen; the prompt takes the last
NARROWEST, WIDEST = 40, 110  # below, labels leave no room for text; above, lines are tiring to read
SPARK_WIDTH = 24
BLOCKS, ASCII_BLOCKS = "▁▂▃▄▅▆▇█", "_.-=*#"

_OUTCOME_STYLES = {"failed": "bold red", "partial": "bold yellow", "empty": "bold", "data": "bold"}

# The order in which the parts of the short view get their rows.
MUST, FIRST, CONTEXT, SPACE, SECOND, THIRD, REST = range(7)

Ranked = Iterator[tuple[int, Entry]]


def screen_of(width: int, encoding: str) -> Screen:
    return Screen(min(max(width, NARROWEST), WIDEST), encoding)


def cited(evidence: Evidence, screen: Screen, limit: int | None, known_day: str = "") -> Entry:
    window = period(evidence.window, known_day=known_day) if evidence.window else ""
    lines = screen.wrap((f"{evidence.source}: ", "bold"), evidence.detail, limit=limit)
    # A query is there to be copied, so it is whole or, if it would take over the screen, left to the long view.
    query = screen.clean(evidence.query)
    if limit and cell_len(query) > limit * screen.width - MARGIN - 2:
        query = "(long query: see --verbose)"
    origin = ["  ".join(filter(None, [query, window]))]
    if MARGIN + 2 + cell_len(origin[0]) > screen.width:
        origin = [query, window]
    if limit is None:
        origin += [screen.clean(evidence.selection), screen.clean(evidence.link)]
    return Entry("Why", [*lines, *(Text.assemble("  ", (part, "dim")) for part in origin if part)])


def closing(report: Run, screen: Screen) -> Ranked:
    """The end of a short view: what could not be read, the warnings, and how to see more."""
    yield from ((MUST, entry) for entry in _unread(says.unread(report), screen))
    for index, (rank, warning) in enumerate(zip((MUST, FIRST, SECOND), report.warnings, strict=False), start=1):
        place = f"({index} of {len(report.warnings)}) " if len(report.warnings) > 1 else ""
        yield rank, Entry("Warning", screen.wrap((place, "dim"), warning, limit=2), "bold yellow")
    yield MUST, Entry("More", screen.wrap((f"housecall show {report.id} --verbose", COMMAND)))


def _unread(unread: Sequence[SourceStatus], screen: Screen) -> Iterator[Entry]:
    """Names come before reasons: a reason is given only where it costs no name its place."""
    for outcome in ("failed", "partial"):
        sources = [source for source in unread if source.outcome == outcome]
        label, style = outcome.capitalize(), _OUTCOME_STYLES[outcome]
        if len(sources) > 2:
            names = fitting([source.name for source in sources], screen, screen.width - MARGIN, lines=3)
            yield Entry(label, screen.wrap(names), style)
            continue
        for source in sources:
            text = ": ".join(filter(None, [source.name, source.detail]))
            yield Entry(label, screen.wrap(text, limit=2 // len(sources)), style)


def fitting(names: Sequence[str], screen: Screen, room: int, lines: int = 1) -> str:
    """As many names as fit, and a count of the rest."""
    margin = screen.width - max(room, 12)
    clipped = [screen.clip(name, room - len(" and 1,000 more") * (len(names) > 1)) for name in names]
    for shown in range(min(len(names), lines * room // 3), 1, -1):
        if len(screen.wrap(first_few(clipped, shown), margin=margin, limit=lines + 1)) <= lines:
            return first_few(clipped, shown)
    return first_few(clipped, 1)


def skills(report: Run, screen: Screen) -> Iterator[Entry]:
    for skill in report.skills:
        about = f" ({skill.origin}, version {skill.version}) "
        result = f"{says.skill_result(skill)}: {skill.why}"
        yield Entry("Skills", screen.wrap((skill.name, "bold"), (about, "dim"), result, indent=2))
        for call in skill.calls:
            text = f"  {says.call_name(call)}: {says.call_result(call)}"
            yield Entry("Skills", screen.wrap((text, "dim"), indent=4))


def provenance(report: Run, setting: Iterable[tuple[str, str]], screen: Screen) -> Iterator[Entry]:
    yield from (Entry(label, screen.wrap(text)) for label, text in setting)
    for source in says.worst_first(report):
        rows = f", {counted(source.rows, 'row')}" if source.rows else ""
        lines = screen.wrap(source.name, rows, f": {source.detail}" if source.detail else "", indent=2)
        if source.query:
            lines.append(Text.assemble("  ", (screen.clean(source.query), "dim")))
        yield Entry(source.outcome.capitalize(), lines, _OUTCOME_STYLES[source.outcome])
    yield from (Entry("Warning", screen.wrap(warning, indent=2), "bold yellow") for warning in report.warnings)
    yield Entry("Run", screen.wrap(f"{report.id}, of {report.bundle}, at {instant(report.created_at)}"))
