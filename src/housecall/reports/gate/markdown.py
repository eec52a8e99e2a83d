"""A verdict on a release as Markdown, for a pull request or a pipeline's summary."""

from collections.abc import Iterator

from housecall.core.gate import GateReport
from housecall.reports import explanation, knowledge
from housecall.reports import markup as md
from housecall.reports.gate.story import Story, setting, tell
from housecall.reports.text import percent

MOST_ROWS = 25
MOST_CITED = 5


def render_markdown(report: GateReport) -> str:
    story = tell(report)
    harmful = [each for each in report.comparisons if not each.harmless][:MOST_CITED]
    return md.document(
        [
            f"# {report.verdict.capitalize()}: {md.code(story.title)}",
            md.bullets(map(md.text, report.reasons)),
            *md.cautions(report),
            *md.section("What to do next", md.steps(story.steps)),
            *knowledge.quoted(report.knowledge),
            *md.section("Comparisons", _table(story)),
            *md.section("Evidence", md.bullets(md.cited(item) for each in harmful for item in each.evidence)),
            *_diagnosis(report, story),
            *explanation.markdown(report.diagnosis.explanation if report.diagnosis else None),
            *md.provenance(report, setting(report)),
        ]
    )


def _table(story: Story) -> str:
    if not story.rows:
        return ""
    lines = [("Status", "What", story.new, story.old, "Tolerated", "Bounds")]
    lines += [
        (row.comparison.status, row.comparison.subject, row.canary, row.baseline, row.allowed, row.bounds)
        for row in story.rows[:MOST_ROWS]
    ]
    heading, *rows = (f"| {' | '.join(map(md.text, line))} |" for line in lines)
    rest = len(story.rows) - MOST_ROWS
    more = [f"\nAnd {rest:,} more, none worse than these."] if rest > 0 else []
    return "\n".join([heading, "|---|---|--:|--:|--:|--:|", *rows, *more])


def _diagnosis(report: GateReport, story: Story) -> Iterator[str]:
    if not report.diagnosis:
        return
    if not (cause := story.cause):
        yield from md.section("Diagnosis", md.text(report.diagnosis.reason))
        return
    yield f"## Diagnosis: {'cause' if story.found else 'best lead, unconfirmed,'} {md.code(cause.component)}"
    yield f"{md.text(cause.summary)} Confidence {md.text(percent(cause.confidence))}."
    yield md.bullets([*map(md.cited, cause.evidence), *(f"Next: {md.step(step)}" for step in cause.next_steps)])
    yield from knowledge.quoted(knowledge.from_the_team(cause.knowledge), 3)
