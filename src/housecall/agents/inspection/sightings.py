"""From the facts that checks named to findings, one for each cause."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from housecall.agents.citing import Citer
from housecall.agents.inspection.regrades import regraded
from housecall.agents.inspection.scoping import Panel
from housecall.analysis.inspection.risks import Key, Risk
from housecall.core.inspection import Finding, Level, Severity
from housecall.core.phrases import clip_middle, first_few
from housecall.core.report import SUMMARY_LIMIT
from housecall.skills import checks

# By score. A finding opens at INFO and closes only under HOLDS, so one that hovers does not come and go.
CRITICAL, WARNING, INFO, HOLDS = 0.75, 0.45, 0.2, 0.1
MOST_EVIDENCE, MOST_ALSO = 6, 5
CROWD = {"certificate": 3}  # from how many components with one cause they are one finding
USUAL_CROWD = 5
FLEET = "fleet"

# Within one component, the topics that follow from each topic. Effects come before their causes.
_UPSETS = ("budget", "errors", "log", "anomaly")
_EXPLAINS = {
    "errors": ("anomaly",),
    "latency": ("anomaly",),
    "budget": ("errors", "log", "anomaly"),
    "target": ("degraded", "anomaly"),
    "restarts": ("target", "reporting", "degraded", *_UPSETS),
    "quota": ("anomaly",),
    "disk": ("anomaly",),
    "memory": ("restarts", "leak", "anomaly"),
}


@dataclass(frozen=True)
class Sighting:
    """One finding, as one inspection sees it."""

    key: Key
    named: tuple[tuple[Risk, checks.Finding], ...]  # the first gives the summary
    folded: tuple["Sighting", ...] = ()
    crowd: bool = False  # whether it only stands for those folded into it

    @property
    def level(self) -> Level:
        score = max(each.level.score for each in self.folded) if self.folded else 0.0
        size = len(self.folded) if self.crowd else max(risk.size for risk, _ in self.named)
        return Level(
            score=round(max(score, self.named[0][1].score), 3), size=round(size, 3), parts=(*sorted(self._parts),)
        )

    @property
    def _parts(self) -> set[str]:
        """What it takes in. Dismissing a finding must not hide what joins it later."""
        if self.crowd:
            return {each.key.component for each in self.folded if each.level.score >= WARNING}
        if self.key.topic == "anomaly":
            return {risk.fact.details["measure"] for risk, named in self.named if named.score >= INFO}
        return {each.key.topic for each in self.members} - {self.key.topic, "anomaly"}

    @property
    def members(self) -> Iterator["Sighting"]:
        for each in self.folded:
            yield each
            yield from each.members

    def finding(self, scope: str, citer: Citer, *, drawn: bool) -> Finding:
        risk, named = self.named[0]
        summary, others = named.summary, [each.key.component for each in self.folded]
        also = [each.named[0][1].summary for each in (self.folded[1:] if self.crowd else self.members)]
        if self.crowd:
            summary = _likewise(summary, list(dict.fromkeys(others))[1:])
        shown = [each for each, _ in self.named[:2]] + [each.named[0][0] for each in self.members]
        evidence = list(dict.fromkeys(piece for each in shown for piece in each.fact.evidence))[:MOST_EVIDENCE]
        finding = Finding(
            id=identity(scope, self.key),
            component=self.key.component if self.crowd else named.component,
            severity=severity_of(self.level.score),
            summary=summary,
            evidence=tuple(map(citer.evidence, evidence)),
            kind=risk.fact.kind,
            namespace=self.key.namespace,
            subject="" if self.crowd else self.key.subject,
            due=risk.due,
            next_steps=named.next_steps,
            also=tuple(dict.fromkeys([*self._other_summaries, *also]))[:MOST_ALSO],
            affected=tuple(dict.fromkeys(others)) if self.crowd else (),
            skill=named.skill.name,
            check=named.check.id,
            knowledge=tuple(dict.fromkeys(named.knowledge)),
            outlook=risk.draw() if risk.draw and drawn else None,
        )
        return regraded(finding, self.level, named.check.verdicts)

    @property
    def _other_summaries(self) -> list[str]:
        """One for each other check or metric. Other replicas would only say the same."""
        first = {(named.check.id, risk.fact.field): named for risk, named in reversed(self.named)}
        others = (named for named in reversed(first.values()) if named is not self.named[0][1])
        return [] if self.crowd else [named.summary for named in others if named.score >= INFO]


def _likewise(summary: str, others: list[str]) -> str:
    """The first's own numbers matter more than the others' names."""
    if not others:
        return summary
    named = f"{summary} Likewise {first_few(others)}."
    return (
        named if len(named) <= SUMMARY_LIMIT else clip_middle(f"{summary} Likewise {len(others)} more.", SUMMARY_LIMIT)
    )


def severity_of(score: float) -> Severity:
    return "critical" if score >= CRITICAL else "warning" if score >= WARNING else "info"


def digest_of(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def identity(scope: str, key: Key) -> str:
    return digest_of(scope, *key)[:10]


def sight(risks: Sequence[Risk], panel: Panel) -> list[Sighting]:
    """The risks that checks name, by what they are about. Replicas and twin metrics come together here."""
    by_fact = {id(risk.fact): risk for risk in risks}
    by_key: dict[Key, list[tuple[Risk, checks.Finding]]] = defaultdict(list)
    judges = {key: {skill.name for skill in panel.judging(key)} for key in {risk.key for risk in risks}}
    for skill in panel.skills:
        for named in checks.apply_checks(skill, [risk.fact for risk in risks if skill.name in judges[risk.key]]):
            if named.score >= HOLDS:
                by_key[by_fact[id(named.fact)].key].append((by_fact[id(named.fact)], named))
    return [Sighting(key, tuple(sorted(named, key=_telling_first))) for key, named in sorted(by_key.items())]


def _telling_first(pair: tuple[Risk, checks.Finding]) -> tuple[float, bool]:
    risk, named = pair
    return -named.score, risk.due is None


def fold(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Effects go under their cause, and then many components with one cause become one finding."""
    by_component: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
    namespaces: dict[str, set[str]] = defaultdict(set)
    for each in sightings:
        namespaces[each.key.component] |= {each.key.namespace} - {""}
    for each in sightings:
        # Logs and many metrics name no namespace. Where only one has such a component, it is that one.
        named = namespaces[each.key.component]
        by_component[min(named) if len(named) == 1 else each.key.namespace, each.key.component].append(each)
    return _crowds([each for own in by_component.values() for each in _under_causes(_once(own))])


def _once(own: list[Sighting]) -> list[Sighting]:
    """The same trouble, from a source that names its namespace and from one that does not."""
    first: dict[tuple[str, str], Sighting] = {}
    for each in sorted(own, key=lambda each: not each.key.namespace):
        if (twin := first.setdefault((each.key.topic, each.key.subject), each)) is not each:
            first[each.key.topic, each.key.subject] = replace(twin, folded=(each,))
    return list(first.values())


def _under_causes(own: list[Sighting]) -> list[Sighting]:
    for topic, effects in _EXPLAINS.items() if len(own) > 1 else ():
        causes = [each for each in own if each.key.topic == topic and each.level.score >= INFO]
        if cause := max(causes, key=lambda each: each.level.score, default=None):
            folded = [each for each in own if each is not cause and _follows(each, effects)]
            own = [each for each in own if each is not cause and not _follows(each, effects)]
            own.append(replace(cause, folded=(*cause.folded, *folded)))
    return own


def _follows(sighting: Sighting, effects: Sequence[str]) -> bool:
    fact = sighting.named[0][0].fact
    names = {sighting.key.topic, fact.kind.removeprefix("risk."), fact.details.get("state")}
    return sighting.level.score >= INFO and not names.isdisjoint(effects)


def _crowds(sightings: list[Sighting]) -> list[Sighting]:
    alone, sharing = [], defaultdict(list)
    for each in sightings:
        if (cause := each.named[0][0].cause) and each.level.score >= INFO:
            sharing[each.key.topic, each.key.namespace, cause].append(each)
        else:
            alone.append(each)
    for (topic, namespace, cause), members in sharing.items():
        if len(members) < CROWD.get(topic, USUAL_CROWD):
            alone += members
            continue
        members.sort(key=lambda each: (-each.level.score, each.key))
        names = {each.key.component for each in members}
        component = names.pop() if len(names) == 1 else f"namespace/{namespace}" if namespace else FLEET
        alone.append(Sighting(Key(topic, namespace, component, f"all: {cause}"), members[0].named, (*members,), True))
    return alone
