"""Tell causes from victims, and say how sure that is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

from housecall.agents.excuses import Excuses
from housecall.analysis.graph import CallGraph
from housecall.analysis.numbers import grade
from housecall.core.events import Event
from housecall.skills.checks import Finding

MOST_SUSPECTS = 500  # each costs a walk of the call graph, so only the strongest are weighed
CORROBORATION = 0.35  # the most that other evidence adds; never its full score, since it sees the same requests
SUPPORT = 0.4  # the most that being the common dependency of the victims adds
UNRELATED = 0.6  # what is left to a component that the alerting service does not depend on
# A service with few requests has noisy quantiles and ratios, and can hurt few users.
IDLE = 0.35  # the most that this takes from its symptoms
BUSY_SHARE = 0.1  # of the alerting service's traffic; here it takes half as much
EXPLANATORY = 1.4  # a finding that names a mechanism leads the summary unless a bare symptom is this much stronger
JOINT = 1.8  # the same for one that rests on two facts
RIVAL = 0.2  # the score from which a fault elsewhere casts doubt on a symptom
AFFECTED = 0.25  # the score from which a victim is named

# Confidence is a suspect's share of score ** SHARPNESS, among all suspects and "something that the data does not show".
SHARPNESS = 6
UNKNOWN_CAUSE = 0.3
UNPROMPTED = 0.42  # in its place when no time is given: a search of all the data finds more by chance
# Computation can be wrong in ways that it cannot see, and a symptom may come from something that is not measured.
MOST_FOR_MECHANISM, MOST_FOR_SYMPTOM, MOST_UNMAPPED, MOST_FOR_LEAD = 0.97, 0.9, 0.75, 0.5


@dataclass(frozen=True)
class Suspect:
    component: str
    score: float
    confidence: float
    mapped: bool  # whether the call graph knows it
    findings: tuple[Finding, ...]  # the most telling first
    affected: tuple[str, ...]


def rank(findings: Sequence[Finding], graph: CallGraph, traffic: Mapping[str, float], event: Event) -> list[Suspect]:
    held = _by_component(findings)
    excuses = Excuses(held, graph, event.service)
    own = {
        name: sorted(((excuses.own_part(finding), finding) for finding in each), key=lambda pair: -pair[0])
        for name, each in held.items()
    }
    raw = {name: each[0].score for name, each in held.items()}
    excused = {name for name in held if own[name][0][0] < raw[name] / 2}
    victims = {name: _victims(name, held[name], excused, graph) for name in held}
    all_harm = sum(raw[name] for name in sorted(excused)) + AFFECTED
    relevance = _relevance({name: scored[0][1] for name, scored in own.items()}, graph, traffic, event.service)
    scores = {
        name: _corroborated(own[name])
        * relevance[name]
        * (1 + SUPPORT * sum(map(raw.__getitem__, victims[name])) / all_harm)
        for name in held
    }

    unknown = UNKNOWN_CAUSE if event.at or event.alert else UNPROMPTED
    total = unknown**SHARPNESS + sum(score**SHARPNESS for score in scores.values())
    faulty = {name for name, each in held.items() if any(f.fact.role == "origin" and f.score >= RIVAL for f in each)}
    suspects, confidence = [], 1.0
    for name in sorted(held, key=lambda name: (-round(scores[name], 9), name)):
        telling = _most_telling_first(own[name])
        confidence = min(
            confidence, scores[name] ** SHARPNESS / total, _ceiling(telling[0], name in graph, bool(faulty - {name}))
        )
        affected = sorted((other for other in victims[name] if raw[other] >= AFFECTED), key=lambda other: -raw[other])
        suspects.append(Suspect(name, scores[name], confidence, name in graph, telling, tuple(affected)))
    return suspects


def _by_component(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    """Each component's findings, the strongest first."""
    held: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: -finding.score):
        if finding.component in held or len(held) < MOST_SUSPECTS:
            held[finding.component].append(finding)
    return held


def _relevance(
    best: Mapping[str, Finding], graph: CallGraph, traffic: Mapping[str, float], alerting: str | None
) -> dict[str, float]:
    """How far each component could have caused the alert, whatever the evidence against it."""
    below_alert = graph.dependencies(alerting) if alerting else {}
    busiest = traffic.get(alerting or "") or max(traffic.values(), default=0)
    factors = dict.fromkeys(best, 1.0)
    for name, finding in best.items():
        if below_alert and name in graph and name != alerting and name not in below_alert:
            factors[name] *= UNRELATED
        if busiest > 0 and name in traffic and finding.fact.role == "symptom":
            factors[name] *= 1 - IDLE * (1 - grade(traffic[name] / busiest, BUSY_SHARE))
    return factors


def _ceiling(finding: Finding, mapped: bool, rivalled: bool) -> float:
    if finding.check.lead:
        return MOST_FOR_LEAD
    if finding.fact.role == "origin" or finding.support:
        return MOST_FOR_MECHANISM
    if mapped:
        return MOST_FOR_SYMPTOM
    # With no graph, a fault in another component, however slight, may lie below the symptom.
    return MOST_FOR_LEAD if rivalled else MOST_UNMAPPED


def _corroborated(scored: list[tuple[float, Finding]]) -> float:
    """The best score, raised by evidence of another sort: another source, or a symptom beside a fault."""
    by_sort: dict[tuple[str, str], float] = {}
    for score, finding in scored:
        by_sort.setdefault((finding.fact.evidence[0].source, finding.fact.role), score)
    best, *others = by_sort.values()
    return best * (1 + CORROBORATION * (1 - prod(1 - score for score in others)))


def _most_telling_first(scored: list[tuple[float, Finding]]) -> tuple[Finding, ...]:
    def worth(score: float, finding: Finding) -> float:
        return score * (JOINT if finding.support else EXPLANATORY if finding.fact.role == "origin" else 1)

    return tuple(finding for _, finding in sorted(scored, key=lambda pair: -worth(*pair)))


def _victims(name: str, findings: list[Finding], excused: set[str], graph: CallGraph) -> list[str]:
    claimed = {other for finding in findings for other in finding.fact.explains}
    return sorted((claimed | graph.dependants(name).keys()) & excused - {name})
