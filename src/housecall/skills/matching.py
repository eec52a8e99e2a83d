"""Which Skills an event calls for, and why."""

from collections.abc import Iterable
from dataclasses import dataclass

from housecall.core.events import Event
from housecall.core.globs import fits
from housecall.skills.skill import Skill
from housecall.skills.spec import Match


@dataclass(frozen=True)
class Matched:
    skill: Skill
    why: str


def match_skills(skills: Iterable[Skill], event: Event) -> list[Matched]:
    reasons = [(skill, _why(skill.match or Match(), event)) for skill in skills if skill.enabled]
    return [Matched(skill, why) for skill, why in reasons if why]


def _why(match: Match, event: Event) -> str | None:
    if event.scene not in match.scenes:
        return None
    labels = event.alert.labels if event.alert else {}
    tests = [
        ("alert", event.alert.name if event.alert else None, match.alerts),
        ("service", event.service, match.services),
        ("namespace", event.namespace, match.namespaces),
        *((f"label {name}", labels.get(name), patterns) for name, patterns in match.labels.items()),
    ]
    asked = [(what, value, patterns) for what, value, patterns in tests if patterns]
    if not all(value is not None and fits(value, patterns) for _, value, patterns in asked):
        return None
    return ", ".join(f"{what} is {value}" for what, value, _ in asked) or "applies to every event"
