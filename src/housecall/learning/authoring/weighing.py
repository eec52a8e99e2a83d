"""Mute checks or weigh them anew, for every service or for some."""

import re
from collections.abc import Collection, Sequence

from housecall.analysis.metrics.measures import OTHER, measure_of
from housecall.core.errors import SkillError
from housecall.core.globs import escape, fits
from housecall.core.phrases import first_few
from housecall.learning.authoring import wishes
from housecall.learning.authoring.intents import Action
from housecall.skills.pool import Pool
from housecall.skills.skill import Skill
from housecall.skills.spec import Check, Match

_PLACE = re.compile(r"\b(?:on|for|of|in|from)\s+(?:the\s+)?(\w(?:[\w./-]*\w)?)", re.I)
_NO_PLACE = {"now", "general", "good", "future", "moment", "time", "every", "everything", "both"}
_EXCEPTION = re.compile(r"\b(?:except|but|other than|apart from|besides|unless)\b", re.I)


def services_meant(wish: str, checks: Sequence[Check], known: Collection[str] | None) -> tuple[str, ...]:
    """None means all, so a misspelt one is an error. With nothing `known`, a name is taken as it is written."""
    text = wishes.unquoted(wish)
    if _EXCEPTION.search(text):
        raise SkillError("A refinement cannot make exceptions. Name the services that it is for.")
    if named := wishes.named_services(wish, known or ()):
        return tuple(named)
    about = " ".join(word for check in checks for word in (check.id, *check.when.kind, *check.when.field))
    places = [
        place
        for place in _PLACE.findall(text)
        if set(said := wishes.topic(place)) - _NO_PLACE
        and wishes.overlap(said, about) < len(said)
        and (len(said) > 1 or measure_of(place) is OTHER)
    ]
    if places and known is not None:
        raise SkillError(f"The data has no service {places[0]!r}. It has {first_few(sorted(known), 8)}.")
    return tuple(places)


def weighed(check: Check, action: Action) -> Check:
    """Half-way to nothing, or to certainty."""
    weight = 0.0 if action == "ignore" else round((check.weight + (action == "weigh_more")) / 2, 2)
    return check.model_copy(update={"weight": weight})


def only_for(check: Check, services: Sequence[str], action: Action) -> list[Check]:
    """The check for all other services as it was, and beside it one for these."""
    theirs, when = tuple(escape(name) for name in services if check.when.covers(name)), check.when
    if not theirs:
        return []
    others = tuple(pattern for pattern in when.component if pattern not in theirs)
    if when.component and not others:
        return [weighed(check, action)]
    still = tuple(escape(name) for name in services if escape(name) in theirs and fits(name, others))
    rest = _where(check, others, (*when.not_component, *still))
    own = weighed(_where(check, theirs, ()), action).model_copy(update={"id": wishes.slug(check.id, *theirs)})
    return [rest] if action == "ignore" else [rest, own]


def readmitted(checks: Sequence[Check], services: Sequence[str]) -> tuple[Check, ...]:
    """Those of the checks that leave these services out, without that."""
    names = set(map(escape, services))
    return tuple(
        _where(check, check.when.component, tuple(each for each in check.when.not_component if each not in names))
        for check in checks
        if names & set(check.when.not_component)
    )


def also_judging(skill: Skill, checks: Sequence[Check], services: Sequence[str], pool: Pool) -> list[str]:
    """The other Skills with a like check. All that match are run, so playing down one's leaves theirs."""

    def alike(other: Check) -> bool:
        when = other.when
        return any(
            set(when.kind) & set(check.when.kind)
            and not (when.field and check.when.field and set(when.field).isdisjoint(check.when.field))
            for check in checks
        ) and (not services or any(map(when.covers, services)))

    scenes = set((skill.match or Match()).scenes)
    return [
        other.name
        for other in pool.skills.values()
        if other.enabled and other.name not in (skill.name, skill.extends)
        if scenes & set((other.match or Match()).scenes)
        if any(check.weight and not check.lead and alike(check) for check in other.checks)
    ]


def _where(check: Check, component: tuple[str, ...], not_component: tuple[str, ...]) -> Check:
    when = check.when.model_copy(update={"component": component, "not_component": not_component})
    return check.model_copy(update={"when": when})
