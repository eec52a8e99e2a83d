"""Skills, and what they can be made of, for a terminal."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from rich.text import Text

from housecall.analysis.kinds import KINDS
from housecall.core.catalogue import CATALOGUE
from housecall.core.phrases import counted
from housecall.core.records import Record
from housecall.core.redaction import redact
from housecall.reports.gate.rules import rule_lines
from housecall.reports.screen import BLANK, Entry, Screen, compose
from housecall.reports.text import plain_lines
from housecall.skills.pool import Pool
from housecall.skills.skill import Skill


class Term(TypedDict):
    type: str
    name: str
    meaning: str
    takes: list[str]


def as_row(skill: Skill) -> dict[str, object]:
    row = skill.model_dump(mode="json", include={"name", "version", "origin", "enabled", "extends", "folder"})
    return {**row, "description": redact(skill.description), "checks": len(skill.checks)}


def render_pool(pool: Pool, folder: Path, screen: Screen) -> Text:
    entries = []
    for skill in pool.skills.values():
        title = screen.wrap((skill.name, "bold"), (f" ({_standing(skill)})", "dim"), margin=0)
        entries += [
            Entry("", title, margin=0),
            Entry("", screen.wrap(redact(skill.description), margin=2, limit=2), margin=2),
        ]
    return compose([*entries, BLANK, Entry("", [Text(screen.clean(f"Your own Skills go in {folder}"))], margin=0)])


def render_skill(skill: Skill, screen: Screen) -> Text:
    return compose(_skill_entries(skill, screen))


def _skill_entries(skill: Skill, screen: Screen) -> Iterator[Entry]:
    yield Entry("", screen.wrap((skill.name, "bold"), (f" ({_standing(skill)})", "dim"), margin=0), margin=0)
    yield Entry("", screen.wrap(skill.description, margin=0), margin=0)
    yield BLANK
    if skill.folder.exists():
        yield Entry("Folder", [Text(screen.clean(str(skill.folder)))])
    else:
        yield Entry("Stored", screen.wrap(f"In the database. `housecall skills export {skill.name}` makes a folder."))
    yield Entry("Matches", screen.wrap((skill.match and _terms(skill.match)) or "every event to diagnose"))
    for call in skill.calls:
        given = "".join(f" {name}={', '.join(values)}" for name, values in call.parameters.items())
        yield Entry("Calls", screen.wrap(call.capability + given, (" (required)" * call.required, "dim"), indent=2))
    for reading in skill.knowledge:
        used = f" for {', '.join(reading.checks) or 'every check'}"
        yield Entry(
            "Knows", screen.wrap(f"{reading.passage.title} ({reading.passage.source})", (used, "dim"), indent=2)
        )
    yield from (Entry("Gate", screen.wrap(line, indent=2)) for line in (rule_lines(skill.gate) if skill.gate else ()))
    for check in skill.checks:
        tests = [
            ("when", check.when),
            *(("also", each) for each in check.also),
            *(("unless", each) for each in check.unless),
        ]
        lines = screen.wrap((check.id, "bold"), f" (weight {check.weight:g}{', only a lead' * check.lead})")
        for word, condition in tests:
            lines += screen.wrap((f"{word} {_terms(condition) or 'any fact'}", "dim"), indent=2)
        yield Entry("Checks", [*lines, *screen.wrap(check.summary)])
    yield BLANK
    yield Entry("", [Text(screen.clean(line)) for line in plain_lines(skill.guidance)], margin=0)


def vocabulary() -> list[Term]:
    calls = [Term(type="call", name=c.name, meaning=c.meaning, takes=list(c.parameters)) for c in CATALOGUE.values()]
    return calls + [Term(type="fact", name=k.name, meaning=k.meaning, takes=list(k.details)) for k in KINDS.values()]


def render_vocabulary(screen: Screen) -> Text:
    entries = []
    for term in vocabulary():
        label, word = ("Calls", "Parameters") if term["type"] == "call" else ("Facts", "Details")
        takes = f" {word}: {', '.join(term['takes'])}" if term["takes"] else ""
        meaning = f": {term['meaning'].rstrip('.')}."
        entries.append(Entry(label, screen.wrap((term["name"], "bold"), meaning, (takes, "dim"), indent=2)))
    return compose(entries)


def _standing(skill: Skill) -> str:
    parts = [
        skill.origin,
        f"version {skill.version}",
        counted(len(skill.checks), "check") if skill.enabled else "disabled",
    ]
    return ", ".join([*parts, *([f"extends {skill.extends}"] if skill.extends else [])])


def _terms(record: Record) -> str:
    """The parts of a match or condition that were given."""
    given = record.model_dump(exclude_defaults=True)
    given |= {**given.pop("details", {}), **{f"label {name}": value for name, value in given.pop("labels", {}).items()}}
    return "; ".join(
        f"{name}: {' or '.join(value) if isinstance(value, tuple) else value}" for name, value in given.items()
    )
