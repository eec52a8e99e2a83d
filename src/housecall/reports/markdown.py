"""A report as Markdown, for a ticket or a post-mortem."""

import re
from collections.abc import Iterable, Iterator

from housecall.core.facts import Evidence
from housecall.core.report import Cause, Report
from housecall.reports import story as says
from housecall.reports.story import Story, tell
from housecall.reports.text import instant, percent, period, plain, plain_lines, split_commands

FACTS_SHOWN = 10  # when nothing is suspected, the strongest of what was seen; the rest would bury them

# What CommonMark or GitHub would act on. An underscore inside a word is harmless, and common in metric names.
_SYNTAX = re.compile(r"[\\`*\[\]<>&|~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^([0-9]+)([.)])(?= |$)")


def render_markdown(report: Report) -> str:
    story = tell(report)
    blocks = [*_answer(report, story), *_reasoning(report, story), *_background(report, story)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _answer(report: Report, story: Story) -> Iterator[str]:
    first = story.first
    if first and story.found:
        yield f"# {story.verdict}: {_code(first.component)}"
        yield _text(first.summary)
        yield f"{_standing(first, story)} {_text(report.reason)}"
    else:
        yield f"# {story.verdict}"
        yield _text(report.reason)
    for source in story.unread:
        yield f"> **Not read in full:** {_code(source.name)} ({_text(says.answer(source))})"
    for warning in report.warnings:
        yield f"> **Warning:** {_text(warning)}"
    if first and not story.found:
        yield f"## Best lead, unconfirmed: {_code(first.component)}"
        yield _text(first.summary)
        yield _standing(first, story)


def _standing(cause: Cause, story: Story) -> str:
    moment = story.since if cause is story.first else cause.since
    since = f"Since **{instant(moment)}**. " if moment else ""
    check = " / ".join(_code(name) for name in (cause.skill, cause.check) if name)
    return f"{since}Confidence {_text(percent(cause.confidence))}" + (f", from {check}." if check else ".")


def _reasoning(report: Report, story: Story) -> Iterator[str]:
    first = story.first
    if first:
        yield from _section("Why", _bullets(_findings(first)))
    else:
        seen = (f"{_code(fact.component)} {_text(says.observation(fact))}" for fact in report.facts[:FACTS_SHOWN])
        yield from _section("Seen, but pointing to no cause", _bullets(seen))
    yield from _section("What to do next", "\n".join(f"{n}. {_step(step)}" for n, step in enumerate(story.steps, 1)))
    if story.others:
        yield f"## {story.others_title}"
    for cause in story.others:
        yield f"### {_code(cause.component)}"
        yield _text(cause.summary)
        yield _standing(cause, story)
        yield _bullets([*_findings(cause), *(f"Next: {_step(step)}" for step in cause.next_steps)])
    if first:
        yield from _section(story.affected_title, ", ".join(map(_code, first.affected)))
        for passage in first.knowledge:
            yield f"## Notes: {_text(passage.title)}"
            yield f"From {_code(passage.source)}:"
            yield _quoted(passage.text)


def _findings(cause: Cause) -> list[str]:
    return [*map(_evidence, cause.evidence), *(f"Also: {_text(finding)}" for finding in cause.also)]


def _evidence(evidence: Evidence) -> str:
    lines = [f"{_text(evidence.source)}: {_text(evidence.detail)}"]
    if evidence.query:
        lines.append(f"Query: {_code(evidence.query)}")
    if evidence.selection:
        lines.append(f"Of its answer: {_code(evidence.selection)}")
    if evidence.link:
        lines.append(f"[Open in the source](<{evidence.link}>)")
    if evidence.window:
        lines.append(f"Window: {period(evidence.window)}")
    return "\n  - ".join(lines)


def _background(report: Report, story: Story) -> Iterator[str]:
    moments = (
        f"{instant(moment.time)}, {moment.kind} {_code(says.subject(moment))}".strip() + f": {_text(moment.text)}"
        for moment in sorted(report.timeline, key=lambda moment: moment.time)
    )
    yield from _section("Timeline", _bullets(moments))
    skills = (
        f"Skill {_code(skill.name)} ({skill.origin}, version {_text(skill.version)}) "
        f"{says.skill_result(skill)}: {_text(skill.why)}"
        + "".join(f"\n  - {_code(says.call_name(call))}: {_text(says.call_result(call))}" for call in skill.calls)
        for skill in report.skills
    )
    yield from _section("Skills", _bullets(skills))
    yield from _section("What was analysed", _bullets(f"{name}: {_text(text)}" for name, text in says.setting(report)))
    sources = (
        f"{_code(source.name)}: {_text(says.answer(source))}"
        + (f"\n  - Query: {_code(source.query)}" if source.query else "")
        for source in story.sources
    )
    yield from _section("Sources", _bullets(sources))
    yield f"Housecall run {_code(report.id)} of {_code(report.bundle)}, {instant(report.created_at)}."


def _section(title: str, body: str) -> list[str]:
    return [f"## {title}", body] if body else []


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _step(step: str) -> str:
    written = ""
    for piece, is_command in split_commands(plain(step).strip()):
        if is_command and written.endswith("`"):
            written += " "  # backticks that touch would read as one longer fence
        written += _code(piece) if is_command else _escape(piece)
    return written.strip()


def _text(text: str) -> str:
    return _escape(plain(text).strip())


def _escape(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _SYNTAX.sub(r"\\\g<0>", text))


def _code(text: str) -> str:
    text = plain(text).strip()
    if not text:
        return ""
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def _quoted(text: str) -> str:
    fence = _fence(text, 3)
    return "\n".join([f"{fence}text", *plain_lines(text), fence])


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
