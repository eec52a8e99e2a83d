"""A report in a terminal: one screen of it, or all of it."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from housecall.core.facts import Evidence
from housecall.core.report import Cause, Chart, Report, SourceStatus
from housecall.reports import story as says
from housecall.reports.screen import BLANK, COMMAND, MARGIN, Entry, Piece, Screen, compose, fit
from housecall.reports.series import sparkline
from housecall.reports.story import Story, tell
from housecall.reports.text import clock, count, day, instant, number, percent, period, plain_lines, some

HEIGHT = 23  # of a 24-row screen; the prompt takes the last
NARROWEST, WIDEST = 40, 110  # below, labels leave no room for text; above, lines are tiring to read
SPARK_WIDTH = 24
BLOCKS, ASCII_BLOCKS = "▁▂▃▄▅▆▇█", "_.-=*#"

_VERDICT_STYLES = {"cause_found": "bold red", "inconclusive": "bold yellow", "no_fault": "bold green"}
_OUTCOME_STYLES = {"failed": "bold red", "partial": "bold yellow", "empty": "bold", "data": "bold"}

# The order in which the parts of the short view get their rows.
MUST, FIRST, CONTEXT, SPACE, SECOND, THIRD, REST = range(7)

Ranked = Iterator[tuple[int, Entry]]


def render_terminal(report: Report, *, width: int = 80, encoding: str = "utf-8", verbose: bool = False) -> Text:
    """Print the result without wrapping it: a long command is left whole for the terminal to fold."""
    screen = Screen(min(max(width, NARROWEST), WIDEST), encoding)
    story = tell(report)
    if verbose:
        return compose(_everything(report, story, screen))
    return compose(fit(list(_one_screen(report, story, screen)), screen, HEIGHT))


def _one_screen(report: Report, story: Story, screen: Screen) -> Ranked:
    yield from ((MUST, entry) for entry in _answer(report, story, screen, limit=4))
    yield SPACE, BLANK
    for index, evidence in enumerate(story.first.evidence[:3] if story.first else ()):
        yield (FIRST, THIRD, REST)[index], _evidence(evidence, report, screen, limit=2 if index else 3)
    for fact in () if story.first else report.facts[:3]:
        yield SECOND, Entry("Seen", screen.wrap((fact.component, "bold"), " ", says.observation(fact), limit=1))
    for chart in story.charts[:1]:
        yield FIRST, _trend(chart, report, screen, named=story.first is None)
    yield from _first_steps(story, screen)
    yield SPACE, BLANK
    yield from _context(report, story, screen)
    yield from ((MUST, entry) for entry in _unread(story.unread, screen))
    for index, (rank, warning) in enumerate(zip((MUST, FIRST, SECOND), report.warnings, strict=False), start=1):
        place = f"({index} of {len(report.warnings)}) " if len(report.warnings) > 1 else ""
        yield rank, Entry("Warning", screen.wrap((place, "dim"), warning, limit=2), "bold yellow")
    yield MUST, Entry("More", screen.wrap((f"housecall show {report.id} --verbose", COMMAND)))


def _answer(report: Report, story: Story, screen: Screen, limit: int | None) -> Iterator[Entry]:
    verdict = (story.verdict.upper(), _VERDICT_STYLES[report.verdict])
    first = story.first
    since = f"since {instant(story.since)}, " if story.since else ""
    half = limit and limit // 2
    if first and story.found:
        yield Entry("", screen.wrap(verdict, "  ", (first.component, "bold"), margin=0, limit=half), margin=0)
        yield Entry("", screen.wrap(first.summary, margin=0, limit=limit and limit + 1), margin=0)
        sure = f"{since}{percent(first.confidence)} confidence"
        yield Entry("", screen.wrap((sure[0].upper() + sure[1:], "dim"), margin=0), margin=0)
        return
    yield Entry("", screen.wrap(verdict, "  ", report.reason, margin=0, limit=limit and limit - 1), margin=0)
    if first:
        doubt = f" (unconfirmed; {since}{percent(first.confidence)})"
        yield Entry("Lead", screen.wrap((first.component, "bold"), (doubt, "dim"), limit=half))
        yield Entry("Lead", screen.wrap(first.summary, limit=limit))


def _evidence(evidence: Evidence, report: Report, screen: Screen, limit: int | None) -> Entry:
    known_day = day(report.window.end) if report.window else ""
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


def _trend(chart: Chart, report: Report, screen: Screen, *, named: bool, whole: bool = False) -> Entry:
    room = screen.width - MARGIN
    levels = BLOCKS if screen.can_show(BLOCKS) else ASCII_BLOCKS
    line = sparkline(chart, min(SPARK_WIDTH, room // 3), levels, report.window)
    values = [value for _, value in chart.points]
    if chart.usual is None:
        figures = f"{number(min(values))} to {number(max(values))}"
    else:
        usual = chart.usual
        furthest = max(values, key=lambda value: abs(value - usual))
        figures = f"usual {number(usual)}, {'peak' if furthest >= usual else 'low'} {number(furthest)}"
    if len(chart.points) > 1 and line.endswith(" "):
        figures += f"; ends {clock(max(chart.points)[0])} UTC"
    title = f"{chart.component} {chart.title}" if named else chart.title
    pieces: list[Piece] = [(line, "magenta"), (f"  {title}: {figures}", "")]
    return Entry("Trend", screen.wrap(*pieces, limit=None if whole else 2))


def _first_steps(story: Story, screen: Screen) -> Ranked:
    for rank, step in zip((FIRST, SECOND, REST), story.steps, strict=False):
        yield rank, Entry("Next", screen.step("- ", step))


def _context(report: Report, story: Story, screen: Screen) -> Ranked:
    room = screen.width - MARGIN
    if rivals := [f"{cause.component} {percent(cause.confidence)}" for cause in story.others if cause.confidence]:
        yield CONTEXT, Entry("Suspects" if story.found else "Leads", screen.wrap(_names(rivals, screen, room)))
    if story.first and story.found and story.first.affected:
        yield CONTEXT, Entry("Affected", screen.wrap(_names(story.first.affected, screen, room)))
    if report.skills:
        yield CONTEXT, Entry("Skills", screen.wrap(_skills_in_brief(report, screen, room), limit=1))
    if report.window:
        compared = period(report.window)
        if report.baseline:
            compared += f", against {period(report.baseline, known_day=day(report.window.start))}"
        yield CONTEXT, Entry("Window", screen.wrap(compared))
    for outcome in ("data", "empty"):
        if names := [source.name for source in report.sources if source.outcome == outcome]:
            yield CONTEXT, Entry(outcome.capitalize(), screen.wrap(_names(names, screen, room)))


def _skills_in_brief(report: Report, screen: Screen, room: int) -> str:
    ran = [skill for skill in report.skills if skill.ran]
    decisive = report.causes[0].skill if report.causes else ""
    ran.sort(key=lambda skill: (skill.name != decisive, -skill.findings))
    fruitful = [skill.name for skill in ran if skill.findings]
    tally = f"{len(ran)} ran" if len(ran) == len(report.skills) else f"{len(ran)} of {len(report.skills)} ran"
    if not fruitful:
        return f"{tally}; no findings"
    tally += "; findings from "
    return tally + _names(fruitful, screen, room - len(tally))


def _unread(unread: Sequence[SourceStatus], screen: Screen) -> Iterator[Entry]:
    """Names come before reasons: a reason is given only where it costs no name its place."""
    for outcome in ("failed", "partial"):
        sources = [source for source in unread if source.outcome == outcome]
        label, style = outcome.capitalize(), _OUTCOME_STYLES[outcome]
        if len(sources) > 2:
            names = _names([source.name for source in sources], screen, screen.width - MARGIN, lines=3)
            yield Entry(label, screen.wrap(names), style)
            continue
        for source in sources:
            text = ": ".join(filter(None, [source.name, source.detail]))
            yield Entry(label, screen.wrap(text, limit=2 // len(sources)), style)


def _names(names: Sequence[str], screen: Screen, room: int, lines: int = 1) -> str:
    """As many names as fit, and a count of the rest."""
    margin = screen.width - max(room, 12)
    clipped = [screen.clip(name, room - len(" and 1,000 more") * (len(names) > 1)) for name in names]
    for shown in range(min(len(names), lines * room // 3), 1, -1):
        if len(screen.wrap(some(clipped, shown), margin=margin, limit=lines + 1)) <= lines:
            return some(clipped, shown)
    return some(clipped, 1)


def _everything(report: Report, story: Story, screen: Screen) -> Iterator[Entry]:
    yield from _answer(report, story, screen, limit=None)
    yield BLANK
    if story.found:
        yield Entry("Verdict", screen.wrap(report.reason))
    if story.first:
        yield from _details(story.first, report, story, screen)
    else:
        yield from (_trend(chart, report, screen, named=True, whole=True) for chart in story.charts)
        yield from (Entry("Next", screen.step("- ", step)) for step in story.steps)
    for cause in story.others:
        since = f"since {instant(cause.since)}, " if cause.since else ""
        yield BLANK
        title = screen.wrap((cause.component, "bold"), (f" ({since}{percent(cause.confidence)})", "dim"))
        yield Entry("Suspect" if story.found else "Lead", [*title, *screen.wrap(cause.summary)])
        yield from _details(cause, report, story, screen)
    suspects = {cause.component for cause in report.causes}
    bystanders = [chart for chart in story.other_charts if chart.component not in suspects]
    for section in (
        [_trend(chart, report, screen, named=True, whole=True) for chart in bystanders],
        list(_surroundings(report, screen)),
        list(_facts(report, screen)),
        list(_skills(report, screen)),
        list(_provenance(report, story, screen)),
    ):
        yield from [BLANK, *section] if section else []


def _details(cause: Cause, report: Report, story: Story, screen: Screen) -> Iterator[Entry]:
    yield from (_evidence(evidence, report, screen, limit=None) for evidence in cause.evidence)
    for chart in (*story.charts, *story.other_charts):
        if chart.component == cause.component:
            yield _trend(chart, report, screen, named=False, whole=True)
    for step in story.steps if cause is story.first else cause.next_steps:
        yield Entry("Next", screen.step("- ", step))
    yield from (Entry("Also", screen.wrap(("- ", "dim"), finding, indent=2)) for finding in cause.also)
    if story.found and cause is story.first:
        yield Entry("Affected", screen.wrap(", ".join(cause.affected)))
    elif cause.affected:
        yield Entry("If so", screen.wrap("it would explain ", ", ".join(cause.affected)))
    yield Entry("Check", screen.wrap("/".join(filter(None, [cause.skill, cause.check]))))
    for passage in cause.knowledge:
        title = screen.wrap((passage.title, "bold"), (f" ({passage.source})", "dim"))
        # A passage keeps its own lines, since some of them are commands.
        yield Entry("Notes", [*title, *(Text(screen.clean(line)) for line in plain_lines(passage.text))])


def _surroundings(report: Report, screen: Screen) -> Iterator[Entry]:
    for moment in sorted(report.timeline, key=lambda moment: moment.time):
        what = " ".join(filter(None, [moment.kind, says.subject(moment)]))
        yield Entry("Timeline", screen.wrap((instant(moment.time), "dim"), f" {what}: {moment.text}", indent=2))
    callees: dict[str, list[str]] = {}
    for edge in report.graph:
        callees.setdefault(edge.caller, []).append(edge.callee)
    for caller, called in callees.items():
        yield Entry("Calls", screen.wrap((caller, "bold"), " -> ", ", ".join(called), indent=2))


def _facts(report: Report, screen: Screen) -> Iterator[Entry]:
    for fact in report.facts:
        kind = f" {fact.kind}, {fact.role}, strength {fact.strength:.2f}: "
        yield Entry("Facts", screen.wrap((fact.component, "bold"), (kind, "dim"), says.observation(fact), indent=2))
        for evidence in fact.evidence:
            lines = _evidence(evidence, report, Screen(screen.width - 2, screen.encoding), limit=None).lines
            yield Entry("Facts", lines, margin=MARGIN + 2)


def _skills(report: Report, screen: Screen) -> Iterator[Entry]:
    for skill in report.skills:
        about = f" ({skill.origin}, version {skill.version}) "
        result = f"{says.skill_result(skill)}: {skill.why}"
        yield Entry("Skills", screen.wrap((skill.name, "bold"), (about, "dim"), result, indent=2))
        for call in skill.calls:
            text = f"  {says.call_name(call)}: {says.call_result(call)}"
            yield Entry("Skills", screen.wrap((text, "dim"), indent=4))


def _provenance(report: Report, story: Story, screen: Screen) -> Iterator[Entry]:
    yield from (Entry(label, screen.wrap(text)) for label, text in says.setting(report))
    for source in story.sources:
        rows = f", {count(source.rows, 'row')}" if source.rows else ""
        lines = screen.wrap(source.name, rows, f": {source.detail}" if source.detail else "", indent=2)
        if source.query:
            lines.append(Text.assemble("  ", (screen.clean(source.query), "dim")))
        yield Entry(source.outcome.capitalize(), lines, _OUTCOME_STYLES[source.outcome])
    yield from (Entry("Warning", screen.wrap(warning, indent=2), "bold yellow") for warning in report.warnings)
    yield Entry("Run", screen.wrap(f"{report.id}, of {report.bundle}, at {instant(report.created_at)}"))
