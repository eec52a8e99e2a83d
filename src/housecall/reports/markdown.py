"""A report as Markdown, for a ticket or a post-mortem."""

from collections.abc import Iterator

from housecall.core.report import Cause, Report
from housecall.reports import explanation, knowledge
from housecall.reports import markup as md
from housecall.reports import story as says
from housecall.reports.story import Story, tell
from housecall.reports.text import instant, percent

FACTS_SHOWN = 10  # when nothing is suspected, the strongest of what was seen; the rest would bury them


def render_markdown(report: Report) -> str:
    story = tell(report)
    return md.document([*_answer(report, story), *_reasoning(report, story), *_background(report)])


def _answer(report: Report, story: Story) -> Iterator[str]:
    first = story.first
    if first and story.found:
        yield f"# {story.verdict}: {md.code(first.component)}"
        yield md.text(first.summary)
        yield f"{_standing(first, story)} {md.text(report.reason)}"
    else:
        yield f"# {story.verdict}"
        yield md.text(report.reason)
    yield from md.cautions(report)
    if first and not story.found:
        yield f"## Best lead, unconfirmed: {md.code(first.component)}"
        yield md.text(first.summary)
        yield _standing(first, story)


def _standing(cause: Cause, story: Story) -> str:
    moment = story.since if cause is story.first else cause.since
    since = f"Since **{instant(moment)}**. " if moment else ""
    check = " / ".join(md.code(name) for name in (cause.skill, cause.check) if name)
    return f"{since}Confidence {md.text(percent(cause.confidence))}" + (f", from {check}." if check else ".")


def _reasoning(report: Report, story: Story) -> Iterator[str]:
    first = story.first
    if first:
        yield from md.section("Why", md.bullets(_findings(first)))
    else:
        seen = (f"{md.code(fact.component)} {md.text(says.observation(fact))}" for fact in report.facts[:FACTS_SHOWN])
        yield from md.section("Seen, but pointing to no cause", md.bullets(seen))
    yield from md.section(
        "What to do next", "\n".join(f"{n}. {md.step(step)}" for n, step in enumerate(story.steps, 1))
    )
    yield from explanation.markdown(report.explanation)
    if story.others:
        yield f"## {story.others_title}"
    for cause in story.others:
        yield f"### {md.code(cause.component)}"
        yield md.text(cause.summary)
        yield _standing(cause, story)
        yield md.bullets([*_findings(cause), *(f"Next: {md.step(step)}" for step in cause.next_steps)])
    if first:
        yield from md.section(story.affected_title, ", ".join(map(md.code, first.affected)))
        yield from knowledge.quoted(first.knowledge)


def _findings(cause: Cause) -> list[str]:
    return [*map(md.cited, cause.evidence), *(f"Also: {md.text(finding)}" for finding in cause.also)]


def _background(report: Report) -> Iterator[str]:
    moments = (
        f"{instant(moment.time)}, {moment.kind} {md.code(says.subject(moment))}".strip() + f": {md.text(moment.text)}"
        for moment in sorted(report.timeline, key=lambda moment: moment.time)
    )
    yield from md.section("Timeline", md.bullets(moments))
    yield from md.provenance(report, says.setting(report))
    yield from map(md.step, report.proposed)
