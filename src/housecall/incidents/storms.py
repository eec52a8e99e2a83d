"""More incidents at once than anyone could read are one storm, whatever their rules, less those unlike the rest."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache

from housecall.core.grouping import Case, Strand

# Coincidence in time is all that they are known to share, so it takes far more than a bad night brings.
STORM_INCIDENTS = 20
STORM_ALERTS = 200
USUAL = 5  # components that share a trait, from which it is part of the storm
MOST_ODD = 9  # if more than these are odd in one respect, the storm has no pattern in it
LONE = 2  # alerts of an incident that is odd among loud ones


@lru_cache(maxsize=4096)
def family(strand: Strand) -> str:
    """A rule's name less numbers and its component's name: `CartDown` on cart is like `SearchDown` on search."""
    rule, subject = (re.sub(r"[\W\d_]", "", name.lower()) for name in (strand.rule, strand.subject))
    return rule if rule == subject else rule.replace(subject, "", 1)


_TRAITS: tuple[Callable[[Strand], Hashable], ...] = (
    family,
    lambda strand: strand.namespace,
    lambda strand: strand.nature == "chore",
)


def storm_among(crowd: Sequence[Case]) -> list[Case]:
    """Of incidents that opened together in one place, those that make a storm; or none."""
    if not _is_storm(crowd):
        return []
    strands = [strand for case in crowd for strand in case.memory.strands]
    rest = [case for case in crowd if not case.memory.storm]
    oddities = [[case for case in rest if case.alert_count <= LONE]] if _is_loud(crowd) else []
    for trait in _TRAITS:
        usual = _usual(strands, trait)
        oddities.append([case for case in rest if any(trait(strand) not in usual for strand in case.memory.strands)])
    odd = {case.id for cases in oddities if len(cases) <= MOST_ODD for case in cases}
    alike = [case for case in crowd if case.id not in odd]
    return alike if len(alike) > 1 and _is_storm(alike) else []


def pattern(strand: Strand) -> Hashable:
    return family(strand), strand.namespace


def patterns(storm: Case) -> set[Hashable]:
    """An alert with one of these joins the storm at once."""
    return _usual(storm.memory.strands, pattern)


def _is_storm(cases: Sequence[Case]) -> bool:
    large = len(cases) >= STORM_INCIDENTS and sum(case.alert_count for case in cases) >= STORM_ALERTS
    return large or any(case.memory.storm for case in cases)


def _is_loud(cases: Sequence[Case]) -> bool:
    return sum(case.alert_count - LONE * len(case.memory.strands) for case in cases) > 0


def _usual(strands: Iterable[Strand], trait: Callable[[Strand], Hashable]) -> set[Hashable]:
    sharing = defaultdict(set)
    for strand in strands:
        sharing[trait(strand)].add(strand.subject)
    return {value for value, subjects in sharing.items() if len(subjects) >= USUAL}
