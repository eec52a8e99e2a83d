"""An inspection in a terminal: one screen of it, or all of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.text import Text

from housecall.core.inspection import Finding, Inspection
from housecall.core.report import Chart
from housecall.reports import entries, explanation, knowledge
from housecall.reports.entries import ASCII_BLOCKS, BLOCKS, HEIGHT, MUST, SPARK_WIDTH
from housecall.reports.inspection import story as says
from housecall.reports.screen import BLANK, COMMAND, MARGIN, Entry, Piece, Screen, compose, fit
from housecall.reports.series import sparkline
from housecall.reports.story import observation
from housecall.reports.text import clock, day, instant, number, percent

_STYLES = {
    "critical": "bold red",
    "warning": "bold yellow",
    "info": "bold blue",
    "clear": "bold green",
    "incomplete": "bold yellow",
}
SUMMARY_ROWS, SPARE_ROWS = 3, 4


def render_terminal(report: Inspection, *, width: int = 80, encoding: str = "utf-8", verbose: bool = False) -> Text:
    screen = entries.screen_of(width, encoding)
    return compose(_everything(report, screen) if verbose else _one_screen(report, screen))


def _one_screen(report: Inspection, screen: Screen) -> list[Entry]:
    head = [_answer(report, screen), BLANK]
    foot = [*_context(report, screen), *entries.closing(report, screen)]
    least = sum(screen.rows(entry) for rank, entry in foot if rank <= entries.FIRST) + sum(map(screen.rows, head))
    body = _findings(report.findings, screen, HEIGHT - least - 1) + [BLANK] * bool(report.findings)
    return head + body + fit(foot, screen, HEIGHT - sum(map(screen.rows, head + body)))


def _findings(findings: Sequence[Finding], screen: Screen, room: int) -> list[Entry]:
    """Each gets one row before any gets more. What is new or worse comes first, both for a row and for more."""
    news_first = sorted(findings, key=lambda each: not (each.new or each.worse or each.severity == "critical"))
    listed = news_first
    if len(findings) > room - SPARE_ROWS:  # better the worst few in full than all of them cut short
        listed = listed[: max(room // 2, 1)]
    shown = {each.id: _brief(each, screen) for each in listed}
    rest = len(findings) - len(listed)
    room -= len(listed) + bool(rest)
    for with_step in (False, True):
        for each in listed:
            fuller = _told(each, screen, SUMMARY_ROWS, steps=int(with_step and (each.new or each.worse)))
            if (extra := screen.rows(fuller) - screen.rows(shown[each.id])) <= room:
                shown[each.id], room = fuller, room - extra
    more = screen.wrap((f"and {rest:,} more: ", "dim"), ("housecall findings", COMMAND)) if rest else []
    return [*(shown[each.id] for each in findings if each.id in shown), Entry("", more)]


def _answer(report: Inspection, screen: Screen) -> Entry:
    heading = (says.title(report).upper(), _STYLES[says.tone(report)])
    return Entry("", screen.wrap(heading, "  ", says.reason(report), margin=0, limit=3), margin=0)


def _graded(finding: Finding, lines: list[Text]) -> Entry:
    """The severity stands in the text, since a label is shown only once for a run of entries."""
    grade = Text(finding.severity.ljust(MARGIN), _STYLES[finding.severity])
    beside = [Text.assemble(grade if not row else " " * MARGIN, line) for row, line in enumerate(lines)]
    return Entry("", beside, margin=0)


def _marked(finding: Finding) -> Piece:
    mark = says.mark(finding)
    if not finding.checked and finding.last_seen:  # its "in 3 h" counts from then
        mark += f" since {day(finding.last_seen)[5:]} {clock(finding.last_seen)[:5]}"
    return (f"{mark.upper()} ", "bold magenta") if finding.checked and mark else (mark and f"({mark}) ", "dim")


def _brief(finding: Finding, screen: Screen) -> Entry:
    mark = _marked(finding)
    summary = screen.clip(finding.summary, screen.width - MARGIN - len(finding.id) - 1 - len(mark[0]))
    return _graded(finding, [Text.assemble((finding.id, "dim"), " ", mark, summary)])


def _told(finding: Finding, screen: Screen, limit: int | None, steps: int) -> Entry:
    lines = screen.wrap((finding.id, "dim"), " ", _marked(finding), finding.summary, limit=limit)
    said = [says.ruled(finding)] if finding.verdict else []
    said += [f"Model: {finding.explanation.text}"] if finding.explanation and steps else []
    cited = map(knowledge.in_brief, knowledge.from_the_team(finding.knowledge)[:1]) if steps else ()
    lines += [line for text in (*said, *cited) for line in screen.wrap((text, "dim"), limit=limit and 2)]
    return _graded(finding, lines + [line for step in finding.next_steps[:steps] for line in screen.step("- ", step)])


def _context(report: Inspection, screen: Screen) -> entries.Ranked:
    room = screen.width - MARGIN
    if report.closed:
        names = [f"{each.component} {each.kind.removeprefix('risk.')}" for each in report.closed]
        yield MUST, Entry("Closed", screen.wrap(entries.fitting(names, screen, room)), "bold green")
    if report.muted:
        yield (
            entries.CONTEXT,
            Entry("Muted", screen.wrap(f"{len(report.muted):,}: ", ("housecall findings --all", COMMAND))),
        )
    series = f"{report.series:,} series " if report.series else ""
    if report.as_of:
        yield entries.FIRST, Entry("Data", screen.wrap(f"{series}as of {instant(report.as_of)}"))
    for label, text in zip(("Checked", "No data"), says.coverage(report), strict=True):
        yield entries.SECOND, Entry(label, screen.wrap((text, "dim"), limit=1 if report.findings else 3))
    if report.findings:
        mute = f"housecall findings snooze {report.findings[0].id} --for 7d"
        yield entries.CONTEXT, Entry("Mute", screen.wrap((mute, COMMAND), (" (or dismiss)", "dim")))


def _everything(report: Inspection, screen: Screen) -> Iterator[Entry]:
    yield _answer(report, screen)
    for finding in report.findings:
        yield from (BLANK, _told(finding, screen, None, steps=0), *_details(finding, screen))
    muted = [
        Entry("Muted", screen.wrap((f"{one.id} {says.standing(one)}: ", "dim"), one.summary)) for one in report.muted
    ]
    closed = [Entry("Closed", screen.wrap((f"{one.id} ", "dim"), one.summary)) for one in report.closed]
    provenance = entries.provenance(report, says.setting(report), screen)
    for section in (muted, closed, [*_facts(report, screen)], [*entries.skills(report, screen)], [*provenance]):
        yield from [BLANK, *section] if section else []


def _details(finding: Finding, screen: Screen) -> Iterator[Entry]:
    if finding.due:
        yield Entry("Due", screen.wrap(says.due(finding.due)))
    yield from (entries.cited(evidence, screen, None) for evidence in finding.evidence)
    if (outlook := finding.outlook) and outlook.points:
        chart = Chart(component=finding.component, title=outlook.title, points=outlook.points)
        line = sparkline(chart, SPARK_WIDTH, BLOCKS if screen.can_show(BLOCKS) else ASCII_BLOCKS)
        first, last = (
            percent(value) if outlook.share else number(value) for _, value in (outlook.points[0], outlook.points[-1])
        )
        yield Entry("Trend", screen.wrap((line, "magenta"), f"  {outlook.title}: {first} to {last}"))
    yield from (Entry("Next", screen.step("- ", step)) for step in finding.next_steps)
    yield from (Entry("Also", screen.wrap(("- ", "dim"), other, indent=2)) for other in finding.also)
    yield Entry("Affects", screen.wrap(", ".join(finding.affected)))
    about = [f"{finding.skill}/{finding.check}", says.place(finding), says.standing(finding)]
    yield Entry("Check", screen.wrap("; ".join(filter(None, about))))
    yield from explanation.in_full(finding.explanation, screen)
    yield from (knowledge.in_full(passage, screen) for passage in finding.knowledge)


def _facts(report: Inspection, screen: Screen) -> Iterator[Entry]:
    for fact in report.facts:
        kind = f" {fact.kind}, strength {fact.strength:.2f}: "
        yield Entry("Facts", screen.wrap((fact.component, "bold"), (kind, "dim"), observation(fact), indent=2))


def render_list(listed: Sequence[tuple[str, Finding]], *, width: int = 80, encoding: str = "utf-8") -> Text:
    """Stored findings, each with its scope."""
    screen, several = entries.screen_of(width, encoding), len({scope for scope, _ in listed}) > 1
    lines = []
    for scope, finding in listed:
        seen = f"last seen {instant(finding.last_seen)}" if finding.last_seen else ""
        muted = says.standing(finding) if finding.status in ("snoozed", "dismissed") else finding.status
        muted = "" if muted == says.ruled(finding) else muted  # the finding says so itself
        about = ", ".join(filter(None, [says.place(finding), muted, seen, scope * several]))
        entry = _told(finding, screen, None, steps=0)
        under = [Text.assemble(" " * MARGIN, line) for line in screen.wrap((about, "dim"))]
        lines.append(replace(entry, lines=[*entry.lines, *under]))
    return compose(lines)
