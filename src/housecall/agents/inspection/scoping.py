"""Which Skills judge which component. An inspection covers many services, and a Skill may be for only some."""

from collections.abc import Sequence
from dataclasses import dataclass

from housecall.analysis.inspection.risks import Key
from housecall.core.events import Event
from housecall.core.globs import fits
from housecall.skills.pool import Pool
from housecall.skills.skill import Skill


def widened(pool: Pool, event: Event) -> Pool:
    """The pool in which a Skill for some services or namespaces also matches an event that names none."""
    skills = dict(pool.skills)
    for name, skill in pool.skills.items():
        if skill.match and "inspect" in skill.match.scenes:
            open_ended = {"services": not event.service, "namespaces": not event.namespace}
            lifted: dict[str, object] = {key: () for key, on in open_ended.items() if on and getattr(skill.match, key)}
            if lifted:  # the Skill that it extends must still run, for all the others
                skills[name] = skill.model_copy(
                    update={"match": skill.match.model_copy(update=lifted), "extends": None}
                )
    return pool.model_copy(update={"skills": skills})


@dataclass(frozen=True)
class Panel:
    """The Skills that ran, as they were written."""

    skills: Sequence[Skill]

    def judging(self, key: Key) -> list[Skill]:
        own = [skill for skill in self.skills if _covers(skill, key)]
        replaced = {skill.extends for skill in own if skill.extends != skill.name}
        return [skill for skill in own if skill.name not in replaced]

    def objective(self, key: Key) -> float | None:
        """The first that fits: one that names services before one for all, and a user's before a built-in one."""
        fitting = [
            (
                not objective.services,
                skill.origin != "user",
                not (skill.match and skill.match.services),
                place,
                objective,
            )
            for skill in self.judging(key)
            for place, objective in enumerate(skill.objectives)
            if fits(key.component, objective.services)
        ]
        return min(fitting, key=lambda each: each[:4])[-1].availability if fitting else None


def _covers(skill: Skill, key: Key) -> bool:
    match = skill.match
    return not match or (fits(key.component, match.services) and fits(key.namespace, match.namespaces))
