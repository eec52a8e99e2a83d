"""How much of a finding another component accounts for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import log

from housecall.analysis.graph import CallGraph
from housecall.analysis.links import COMPARABLE_FACTOR
from housecall.skills.checks import Finding

FULL_EXCUSE = 0.85  # a victim keeps a little of its score, in case the explanation is wrong
COMPARABLE = 0.75  # another's finding excuses in full once its score is this large beside one's own
UNMAPPED = 0.6  # what is left of an excuse when the call graph does not say that there is a dependency
CLEARLY_LARGER = 0.5  # without one, the excuse is whole from a factor of the victim's to the power of 1 + this
MOST_EXCUSERS = 30  # only the strongest findings are tried, so that the work stays linear in an outage of everything


class Excuses:
    def __init__(self, held: Mapping[str, Sequence[Finding]], graph: CallGraph, alerting: str | None) -> None:
        self._graph = graph
        # An alert comes from the top of the graph, and a service whose calls fail is above somebody.
        self._on_top = {alerting} | {
            name for name, own in held.items() if any(each.fact.kind == "log.relayed" for each in own)
        }
        findings = sorted((finding for own in held.values() for finding in own), key=lambda finding: -finding.score)
        self._claims: dict[str, float] = defaultdict(float)
        for finding in findings:
            for name in set(finding.fact.explains) - {finding.component}:
                self._claims[name] = max(self._claims[name], finding.score)

        # A change or more traffic is trouble only beside a symptom.
        trouble = [finding for finding in findings if finding.fact.role != "context" or finding.support]
        self._trouble = list(_best_of_each_kind(trouble))
        self._below = {name: graph.dependencies(name) for name in held}
        self._excusers = {name: self._candidates(name) for name in held}

    def own_part(self, finding: Finding) -> float:
        """The finding's score, less the part that another component accounts for."""
        excuse = self._claims[finding.component]
        if finding.fact.role != "origin":
            others = self._excusers[finding.component]
            excuse = max([excuse, *(self._worth(other, finding) for other in others)])
        return finding.score * (1 - FULL_EXCUSE * min(1, excuse / (COMPARABLE * finding.score + 1e-9)) ** 2)

    def _candidates(self, name: str) -> list[Finding]:
        if name not in self._graph:
            return [other for other in self._trouble[:MOST_EXCUSERS] if other.component != name]
        # In a cycle each depends on the other, and neither is excused by it.
        below = {other for other in self._below[name] if name not in self._below.get(other, ())}
        return [other for other in self._trouble if other.component in below][:MOST_EXCUSERS]

    def _worth(self, other: Finding, finding: Finding) -> float:
        theirs, ours = other.fact.factor, finding.fact.factor
        reach = log(theirs) / log(ours) if theirs and ours and other.fact.kind == finding.fact.kind else None
        if finding.component in self._graph:
            return other.score * (1 if reach is None else min(1, reach / COMPARABLE_FACTOR))
        # With no edges to go by, a fault in a resource lies at the bottom, and of two like symptoms the larger.
        if finding.component in self._on_top and other.component not in self._on_top:
            # That is a guess, and a bare symptom elsewhere does not outweigh the service's own release beside its own.
            released = finding.fact.kind == "change.recent" and finding.support
            bare = other.fact.role == "symptom" and not other.support
            return other.score * (UNMAPPED if released and bare else 1)
        if other.fact.role == "origin":
            return UNMAPPED * other.score
        return UNMAPPED * other.score * min(1, max(0, (reach or 0) - 1) / CLEARLY_LARGER)


def _best_of_each_kind(findings: Iterable[Finding]) -> Iterable[Finding]:
    best: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        best.setdefault((finding.component, finding.fact.kind), finding)
    return best.values()
