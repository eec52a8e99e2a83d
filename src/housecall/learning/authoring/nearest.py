"""The Skills that a new one can learn from, and the checks that it borrows."""

from collections.abc import Collection, Sequence

from housecall.core.globs import fits
from housecall.learning.authoring.ground import Metric
from housecall.learning.authoring.wishes import overlap
from housecall.skills.pool import Pool
from housecall.skills.skill import Skill
from housecall.skills.spec import Check

NAMED_WORTH = 20  # a check written for this very metric says more than any number for its kind
LEAST_WEIGHT = 0.3  # below this a check is a hint, which the built-in Skill goes on giving


def nearest(pool: Pool, metrics: Sequence[Metric], kinds: Collection[str], said: Sequence[str]) -> list[Skill]:
    """The Skills for diagnosis, by how much of this data they can judge, and how many of these words they use."""
    held = {*kinds, *(kind for metric in metrics for kind in metric.kinds)}

    def nearness(skill: Skill) -> float:
        checks = [check for check in skill.checks if check.weight]
        patterns = list({pattern for check in checks for pattern in check.when.kind})
        judged = sum(fits(kind, patterns) for kind in held) if patterns else 0
        named = sum(any(_names(check, metric) for check in checks if check.when.field) for metric in metrics)
        return judged + NAMED_WORTH * named + overlap(said, f"{skill.name} {skill.description}")

    usable = (skill for skill in pool.skills.values() if not skill.match or "diagnose" in skill.match.scenes)
    scored = [(nearness(skill), skill) for skill in usable if skill.enabled]
    return [skill for score, skill in sorted(scored, key=lambda pair: -pair[0]) if score]


def checks_for_metric(skills: Sequence[Skill], metric: Metric) -> list[Check]:
    """Those that someone wrote for a metric of this name; else those for its kind."""
    by_skill = ([check for check in skill.checks if _lendable(check) and _names(check, metric)] for skill in skills)
    named = next(filter(None, by_skill), None)
    return named or [check for kind in metric.kinds for check in checks_for_kind(skills, kind) if not check.also]


def checks_for_kind(skills: Sequence[Skill], kind: str) -> list[Check]:
    """The general checks on a kind of fact, from the nearest Skill that has some."""
    for skill in skills:
        general = (check for check in skill.checks if not (check.when.field or check.when.component))
        if found := [each for each in general if _lendable(each) and each.when.kind and fits(kind, each.when.kind)]:
            return found
    return []


def _lendable(check: Check) -> bool:
    """A check that blames a fixed component is about another part of the system."""
    return check.weight >= LEAST_WEIGHT and not check.lead and (not check.blame or "{" in check.blame)


def _names(check: Check, metric: Metric) -> bool:
    when = check.when
    named = bool(when.field) and (fits(metric.name, when.field) or fits(f"rate({metric.name})", when.field))
    return named and any(fits(kind, when.kind) for kind in metric.kinds)
