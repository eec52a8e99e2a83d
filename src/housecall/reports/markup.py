"""Markdown that every scene's report is written in. Whatever the data says stays text."""

import re
from collections.abc import Iterable, Iterator

from housecall.core.facts import Evidence
from housecall.core.report import Run
from housecall.reports import story as says
from housecall.reports.text import instant, period, plain, plain_lines, split_commands

# What CommonMark or GitHub would act on. An underscore inside a word is harmless, and common in metric names.
_SYNTAX = re.compile(r"[\\`*\[\]<>&|~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^([0-9]+)([.)])(?= |$)")


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def cautions(report: Run) -> Iterator[str]:
    for source in says.unread(report):
        yield f"> **Not read in full:** {code(source.name)} ({text(says.answer(source))})"
    for warning in report.warnings:
        yield f"> **Warning:** {text(warning)}"


def provenance(report: Run, setting: Iterable[tuple[str, str]]) -> Iterator[str]:
    skills = (
        f"Skill {code(skill.name)} ({skill.origin}, version {text(skill.version)}) "
        f"{says.skill_result(skill)}: {text(skill.why)}"
        + "".join(f"\n  - {code(says.call_name(call))}: {text(says.call_result(call))}" for call in skill.calls)
        for skill in report.skills
    )
    yield from section("Skills", bullets(skills))
    yield from section("What was analysed", bullets(f"{name}: {text(value)}" for name, value in setting))
    sources = (
        f"{code(source.name)}: {text(says.answer(source))}"
        + (f"\n  - Query: {code(source.query)}" if source.query else "")
        for source in says.worst_first(report)
    )
    yield from section("Sources", bullets(sources))
    yield f"Housecall run {code(report.id)} of {code(report.bundle)}, {instant(report.created_at)}."


def cited(evidence: Evidence) -> str:
    lines = [f"{text(evidence.source)}: {text(evidence.detail)}"]
    if evidence.query:
        lines.append(f"Query: {code(evidence.query)}")
    if evidence.selection:
        lines.append(f"Of its answer: {code(evidence.selection)}")
    if evidence.link:
        lines.append(f"[Open in the source](<{evidence.link}>)")
    if evidence.window:
        lines.append(f"Window: {period(evidence.window)}")
    return "\n  - ".join(lines)


def section(title: str, body: str) -> list[str]:
    return [f"## {title}", body] if body else []


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def steps(advice: Iterable[str]) -> str:
    return "\n".join(f"{place}. {step(each)}" for place, each in enumerate(advice, 1))


def step(advice: str) -> str:
    written = ""
    for piece, is_command in split_commands(plain(advice).strip()):
        if is_command and written.endswith("`"):
            written += " "  # backticks that touch would read as one longer fence
        written += code(piece) if is_command else _escape(piece)
    return written.strip()


def text(raw: str) -> str:
    return _escape(plain(raw).strip())


def _escape(raw: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _SYNTAX.sub(r"\\\g<0>", raw))


def code(raw: str) -> str:
    raw = plain(raw).strip()
    if not raw:
        return ""
    fence = _fence(raw, 1)
    return f"{fence} {raw} {fence}" if "`" in raw else f"{fence}{raw}{fence}"


def quoted(raw: str) -> str:
    fence = _fence(raw, 3)
    return "\n".join([f"{fence}text", *plain_lines(raw), fence])


def _fence(raw: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", raw))])
