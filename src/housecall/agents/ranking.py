"""Tell causes from victims, and say how sure that is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from housecall.analysis.graph import CallGraph
from housecall.skills.checks import Finding

FULL_EXCUSE = 0.85  # a victim keeps a little of its score, in case the explanation is wrong
# A dependency's trouble excuses a caller's in full once it is this large beside it.
COMPARABLE = 0.75
CORROBORATION = 0.35  # what a second family of evidence adds; never its full score, since both see the same requests
SUPPORT = 0.3  # what being the common dependency of all the other trouble adds
UNRELATED = 0.6  # for a component that the alerting service does not depend on
AFFECTED = 0.25  # the score from which a victim is named
UNKNOWN_CAUSE = 0.3  # the score of "something that the data does not show"
SHARPNESS = 4  # how decisively a higher score wins


@dataclass(frozen=True)
class Suspect:
    component: str
    score: float
    confidence: float
    findings: tuple[Finding, ...]  # the most telling first
    affected: tuple[str, ...]
    excused: bool  # more a victim than a suspect


def rank(findings: Sequence[Finding], graph: CallGraph, alerting: str | None) -> list[Suspect]:
    held: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        held[finding.component].append(finding)
    trouble = {name: _trouble(own) for name, own in held.items()}
    below = {name: graph.dependencies(name) for name in held}
    explained = _explained(findings)

    scored: dict[str, list[tuple[float, Finding]]] = {}
    for name, own in held.items():
        excuse = max((trouble.get(other, 0) for other in below[name] if _is_below(other, name, below)), default=0)
        pairs = [(_own_part(finding, excuse, explained.get(name, 0)), finding) for finding in own]
        scored[name] = sorted(pairs, key=lambda pair: -pair[0])

    scores = {name: _combine(pairs) for name, pairs in scored.items()}
    excused = {name for name in held if scores[name] < max(finding.score for finding in held[name]) / 2}
    victims = {name: _victims(name, held[name], excused, trouble, graph) for name in held}
    all_trouble = sum(trouble[name] for name in excused)
    related = {alerting, *graph.dependencies(alerting)} if alerting and graph.dependencies(alerting) else None
    for name in held:
        share = sum(trouble[victim] for victim in victims[name]) / (all_trouble + 0.5)
        scores[name] *= 1 + SUPPORT * share
        if related and name in graph and name not in related:
            scores[name] *= UNRELATED

    total = UNKNOWN_CAUSE**SHARPNESS + sum(score**SHARPNESS for score in scores.values())
    return [
        Suspect(
            component=name,
            score=scores[name],
            confidence=scores[name] ** SHARPNESS / total,
            findings=_in_telling_order(scored[name]),
            affected=tuple(victim for victim in victims[name] if trouble[victim] >= AFFECTED),
            excused=name in excused,
        )
        for name in sorted(held, key=lambda name: (-round(scores[name], 9), name))
    ]


def _trouble(findings: list[Finding]) -> float:
    return max((finding.score for finding in findings if finding.fact.role != "context" or finding.support), default=0)


def _is_below(other: str, name: str, below: dict[str, dict[str, int]]) -> bool:
    """In a cycle each depends on the other, and neither is excused by it."""
    return name not in below.get(other, ())


def _explained(findings: Sequence[Finding]) -> dict[str, float]:
    """For each component, the best score of a finding that claims to account for it."""
    best: dict[str, float] = defaultdict(float)
    for finding in findings:
        for name in finding.fact.explains:
            if name != finding.component:
                best[name] = max(best[name], finding.score)
    return best


def _own_part(finding: Finding, by_dependency: float, by_claim: float) -> float:
    """The finding's score, less the part that another component accounts for."""
    excuse = max(by_claim, 0 if finding.fact.role == "origin" else by_dependency)
    return finding.score * (1 - FULL_EXCUSE * min(1, excuse / (COMPARABLE * finding.score + 1e-9)) ** 2)


def _combine(pairs: list[tuple[float, Finding]]) -> float:
    by_source: dict[str, float] = {}
    for score, finding in pairs:
        by_source.setdefault(finding.fact.evidence[0].source, score)
    best, *others = by_source.values()
    return best * (1 + CORROBORATION * (1 - prod(1 - score for score in others)))


def _victims(
    name: str, own: list[Finding], excused: set[str], trouble: dict[str, float], graph: CallGraph
) -> list[str]:
    claimed = {other for finding in own for other in finding.fact.explains}
    return sorted(
        (claimed | graph.dependants(name).keys()) & excused - {name}, key=lambda other: (-trouble[other], other)
    )


def _in_telling_order(pairs: list[tuple[float, Finding]]) -> tuple[Finding, ...]:
    return tuple(finding for _, finding in pairs)
