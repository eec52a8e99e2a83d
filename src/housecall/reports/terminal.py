"""A report in a terminal: one screen of it, or all of it."""

from collections.abc import Iterator

from rich.text import Text

from housecall.core.facts import Evidence
from housecall.core.report import Cause, Chart, Report
from housecall.reports import entries, explanation, knowledge
from housecall.reports import story as says
from housecall.reports.entries import (
    ASCII_BLOCKS,
    BLOCKS,
    CONTEXT,
    FIRST,
    HEIGHT,
    MUST,
    REST,
    SECOND,
    SPACE,
    SPARK_WIDTH,
    THIRD,
    Ranked,
)
from housecall.reports.screen import BLANK, MARGIN, Entry, Piece, Screen, compose, fit
from housecall.reports.series import sparkline
from housecall.reports.story import Story, tell
from housecall.reports.text import clock, day, instant, number, percent, period

_VERDICT_STYLES = {"cause_found": "bold red", "inconclusive": "bold yellow", "no_fault": "bold green"}


def render_terminal(report: Report, *, width: int = 80, encoding: str = "utf-8", verbose: bool = False) -> Text:
    """Print the result without wrapping it: a long command is left whole for the terminal to fold."""
    screen = entries.screen_of(width, encoding)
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
    yield from _first_steps(story, screen, offered=report.offer is not None)
    notes = knowledge.from_the_team(story.first.knowledge) if story.first else ()
    for rank, passage in zip((FIRST, SECOND), notes, strict=False):
        yield rank, Entry("Notes", screen.wrap(knowledge.in_brief(passage), limit=3))
    yield from explanation.in_brief(report.explanation, screen)
    yield SPACE, BLANK
    yield from _context(report, story, screen)
    yield from entries.closing(report, screen)
    yield from ((FIRST, entry) for entry in _proposed(report, screen))


def _proposed(report: Report, screen: Screen) -> list[Entry]:
    return [Entry("Proposed", screen.step("", notice), "dim") for notice in report.proposed]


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
    return entries.cited(evidence, screen, limit, day(report.window.end) if report.window else "")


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


def _first_steps(story: Story, screen: Screen, *, offered: bool) -> Ranked:
    """After an offered fix, the next step mostly says the same in other words, so evidence comes before it."""
    for rank, step in zip((FIRST, REST if offered else SECOND, REST), story.steps, strict=False):
        yield rank, Entry("Next", screen.step("- ", step))


def _context(report: Report, story: Story, screen: Screen) -> Ranked:
    room = screen.width - MARGIN
    if rivals := [f"{cause.component} {percent(cause.confidence)}" for cause in story.others if cause.confidence]:
        yield CONTEXT, Entry("Suspects" if story.found else "Leads", screen.wrap(entries.fitting(rivals, screen, room)))
    if story.first and story.found and story.first.affected:
        yield CONTEXT, Entry("Affected", screen.wrap(entries.fitting(story.first.affected, screen, room)))
    if report.skills:
        yield CONTEXT, Entry("Skills", screen.wrap(_skills_in_brief(report, screen, room), limit=1))
    if report.window:
        compared = period(report.window)
        if report.baseline:
            compared += f", against {period(report.baseline, known_day=day(report.window.start))}"
        yield CONTEXT, Entry("Window", screen.wrap(compared))
    for outcome in ("data", "empty"):
        if names := [source.name for source in report.sources if source.outcome == outcome]:
            yield CONTEXT, Entry(outcome.capitalize(), screen.wrap(entries.fitting(names, screen, room)))


def _skills_in_brief(report: Report, screen: Screen, room: int) -> str:
    ran = [skill for skill in report.skills if skill.ran]
    decisive = report.causes[0].skill if report.causes else ""
    ran.sort(key=lambda skill: (skill.name != decisive, -skill.findings))
    fruitful = [skill.name for skill in ran if skill.findings]
    tally = f"{len(ran)} ran" if len(ran) == len(report.skills) else f"{len(ran)} of {len(report.skills)} ran"
    if not fruitful:
        return f"{tally}; no findings"
    tally += "; findings from "
    return tally + entries.fitting(fruitful, screen, room - len(tally))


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
    yield from explanation.in_full(report.explanation, screen)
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
        list(entries.skills(report, screen)),
        list(entries.provenance(report, says.setting(report), screen)),
        _proposed(report, screen),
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
    yield from (knowledge.in_full(passage, screen) for passage in cause.knowledge)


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
