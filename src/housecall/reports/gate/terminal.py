"""A verdict on a release in a terminal: one screen of it, or all of it."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from housecall.core.gate import GateReport
from housecall.reports import entries, explanation, knowledge
from housecall.reports import terminal as diagnosis
from housecall.reports.entries import CONTEXT, FIRST, HEIGHT, MUST, REST, SECOND, SPACE, THIRD, Ranked
from housecall.reports.gate.story import Row, Story, setting, tell
from housecall.reports.screen import BLANK, MARGIN, Entry, Screen, compose, fit
from housecall.reports.text import day

ROWS_SHOWN = 7
NARROWEST_SUBJECT = 14
_VERDICT_STYLES = {"fail": "bold red", "hold": "bold yellow", "pass": "bold green"}
_STATUS_STYLES = {"worse": "bold red", "suspect": "bold yellow", "unsure": "yellow", "shared": "blue", "ok": "green"}


def render_terminal(report: GateReport, *, width: int = 80, encoding: str = "utf-8", verbose: bool = False) -> Text:
    screen, story = entries.screen_of(width, encoding), tell(report)
    if not verbose:
        return compose(fit(list(_one_screen(report, story, screen)), screen, HEIGHT))
    whole = compose(_everything(report, story, screen))
    if report.diagnosis:
        explained = diagnosis.render_terminal(report.diagnosis, width=width, encoding=encoding, verbose=True)
        return Text("\n\n").join([whole, explained])
    return whole


def _one_screen(report: GateReport, story: Story, screen: Screen) -> Ranked:
    yield MUST, _verdict(report, story, screen)
    # The table repeats a fail's further reasons, while a hold's last one says how long to wait.
    reasons = report.reasons[:1] if report.verdict == "fail" else report.reasons
    for place, reason in enumerate(reasons):
        rank = MUST if place in (0, len(reasons) - 1) else SECOND
        yield rank, Entry("", screen.wrap(reason, margin=0, limit=3), margin=0)
    # Routes and edges that are in order would only push the rest off the screen.
    telling = [row for row in story.rows if not row.comparison.harmless or not row.comparison.part]
    firsts = {row.comparison.subject: row for row in reversed(telling)}  # two metrics may measure one thing
    rows = [row for row in telling if firsts[row.comparison.subject] is row][:ROWS_SHOWN]
    if rows:
        yield SPACE, BLANK
        heading, *lines = _table(rows, story, screen)
        yield FIRST, heading
        yield from ((FIRST if place < 3 else THIRD, line) for place, line in enumerate(lines))
    yield SPACE, BLANK
    if story.rows and not story.rows[0].comparison.harmless:
        for evidence in story.rows[0].comparison.evidence[:1]:
            yield REST, entries.cited(evidence, screen, 2, _day(report))
    if story.cause:
        named = "" if story.cause.component in story.cause.summary else f"{story.cause.component}: "
        yield FIRST, Entry("Cause" if story.found else "Lead", screen.wrap(named, story.cause.summary, limit=3))
    yield from explanation.in_brief(report.diagnosis.explanation if report.diagnosis else None, screen)
    cited = [*report.knowledge, *(story.cause.knowledge if story.cause else ())]
    for rank, passage in zip((FIRST, SECOND), dict.fromkeys(knowledge.from_the_team(cited)), strict=False):
        yield rank, Entry("Notes", screen.wrap(knowledge.in_brief(passage), limit=3))
    for rank, step in zip((FIRST, SECOND, REST), story.steps, strict=False):
        yield rank, Entry("Next", screen.step("- ", step))
    yield from ((CONTEXT, Entry(label, screen.wrap(text))) for label, text in setting(report) if label == "Window")
    yield from entries.closing(report, screen)


def _verdict(report: GateReport, story: Story, screen: Screen) -> Entry:
    verdict = (report.verdict.upper(), _VERDICT_STYLES[report.verdict])
    against = (f" against {story.old}" if report.against else "", "dim")
    return Entry("", screen.wrap(verdict, "  ", (story.title, "bold"), against, margin=0, limit=2), margin=0)


def _table(rows: Sequence[Row], story: Story, screen: Screen) -> list[Entry]:
    cells = [("", screen.clip(story.new, 14), screen.clip(story.old, 14), "tolerated")]
    cells += [(screen.clean(row.comparison.subject), row.canary, row.baseline, row.allowed) for row in rows]
    widths = [max(cell_len(line[column]) for line in cells) + 2 for column in (1, 2, 3)]
    while len(widths) > 1 and screen.width - MARGIN - sum(widths) < NARROWEST_SUBJECT:
        widths.pop()
    room = min(screen.width - MARGIN - sum(widths), max(cell_len(line[0]) for line in cells))
    lines = [
        set_cell_size(screen.clip(subject, room), room)
        + "".join(" " * (width - cell_len(cell)) + cell for cell, width in zip(figures, widths, strict=False))
        for subject, *figures in cells
    ]
    statuses = [row.comparison.status for row in rows]
    return [
        Entry("", [Text(lines[0], "dim")]),
        *(
            Entry("", [Text.assemble((status.ljust(MARGIN), _STATUS_STYLES[status]), line)], margin=0)
            for status, line in zip(statuses, lines[1:], strict=True)
        ),
    ]


def _day(report: GateReport) -> str:
    return day(report.window.end) if report.window else ""


def _everything(report: GateReport, story: Story, screen: Screen) -> Iterator[Entry]:
    yield _verdict(report, story, screen)
    yield from (Entry("", screen.wrap(reason, margin=0), margin=0) for reason in report.reasons)
    yield from (Entry("Next", screen.step("- ", step)) for step in story.steps)
    yield from (knowledge.in_full(passage, screen) for passage in report.knowledge)
    for row in story.rows:
        each = row.comparison
        yield BLANK
        yield Entry(each.status, screen.wrap(each.summary), _STATUS_STYLES[each.status])
        yield Entry("Bounds", screen.wrap(row.bounds))
        yield from (entries.cited(evidence, screen, None, _day(report)) for evidence in each.evidence)
    yield BLANK
    yield from entries.skills(report, screen)
    yield from entries.provenance(report, setting(report), screen)
