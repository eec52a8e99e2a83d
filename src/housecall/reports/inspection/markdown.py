"""An inspection as Markdown, for a ticket or a hand-over."""

from collections.abc import Iterator

from housecall.core.inspection import Finding, Inspection
from housecall.reports import explanation, knowledge, markup
from housecall.reports.inspection import story as says
from housecall.reports.markup import bullets, code, section, text


def render_markdown(report: Inspection) -> str:
    return markup.document(_blocks(report))


def _blocks(report: Inspection) -> Iterator[str]:
    yield f"# Inspection: {says.title(report).lower()}"
    yield text(says.reason(report))
    yield from markup.cautions(report)
    for finding in report.findings:
        yield from _finding(finding)
    yield from section("Closed", bullets(f"{code(one.id)} {text(one.summary)}" for one in report.closed))
    muted = (f"{code(one.id)} {text(one.summary)} ({says.standing(one)})" for one in report.muted)
    yield from section("Dismissed or snoozed", bullets(muted))
    yield from markup.provenance(report, says.setting(report))


def _finding(finding: Finding) -> Iterator[str]:
    marks = ", ".join(filter(None, [finding.severity.capitalize(), says.mark(finding)]))
    yield f"## {marks}: {code(says.place(finding))}"
    yield text(finding.summary)
    yield bullets(
        [
            *([text(says.ruled(finding))] if finding.verdict else []),
            *([f"Due: {says.due(finding.due)}"] if finding.due else []),
            *map(markup.cited, finding.evidence),
            *(f"Also: {text(other)}" for other in finding.also),
            *([f"Affects: {', '.join(map(code, finding.affected))}"] if finding.affected else []),
            *(f"Next: {markup.step(step)}" for step in finding.next_steps),
        ]
    )
    about = [
        f"Finding {code(finding.id)}",
        f"from {code(finding.skill)} / {code(finding.check)}",
        says.standing(finding),
    ]
    yield ", ".join(filter(None, about)) + "."
    yield from explanation.markdown(finding.explanation, 3)
    yield from knowledge.quoted(knowledge.from_the_team(finding.knowledge), 3)
