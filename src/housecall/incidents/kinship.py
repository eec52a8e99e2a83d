"""Whether one alert can be put down to another, and the sentence that says why.

The relation has a direction, from callee to caller and from node to pod. So two faults stay apart even when they
share a victim: a front end's alerts can be put down to either, but neither can be put down to the front end.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from housecall.core.grouping import Case, Starts, Strand, Strands
from housecall.incidents.strands import NODE, places, stage
from housecall.incidents.topology import Topology

# Rules wait for different lengths of time, so a cause may alert after its victim; but not by more than this.
LONGEST_LEAD = timedelta(minutes=10)
_HARMFUL = ("symptom", "fault")

# Closest first.
ON_ITS_NODE, SAME_RULE, OWN_FAULT, SAME_SERVICE, DIAGNOSED, CALLS = range(6)


class Link(NamedTuple):
    distance: int
    gap: timedelta
    because: str


BySubject = dict[str, list[Strand]]


class Kinship:
    """For the span of one transaction, in which incidents only grow."""

    def __init__(self, topology: Topology, window: timedelta) -> None:
        self.topology, self.window = topology, window
        self._indexes: dict[str, tuple[int, BySubject]] = {}

    def link(self, strand: Strand, start: datetime, case: Case) -> Link | None:
        """The best reason for an alert to join an incident."""
        caused = self._causes(strand, start, case.memory.strands, self._index(case))
        links = (*caused, self._beside(strand, start, case), self._diagnosed(strand, start, case))
        return min(filter(None, links), default=None)

    def accounts_for(self, cause: Case, effect: Case) -> str | None:
        """Why every alert of one incident can be put down to the other, if that is so."""
        known, left, because = cause.memory.strands, dict(effect.memory.strands), None
        index = self._index(cause)
        while left:
            links = {strand: self._follows(strand, starts.first, known, index) for strand, starts in left.items()}
            if not (found := {strand: link for strand, link in links.items() if link}):
                return None
            because = because or min(found.values()).because
            known = {strand: left.pop(strand) for strand in found}  # what is left can follow only from these
            index = _by_subject(known)
        return because

    def roots(self, case: Case) -> set[str]:
        """The components whose alerts cannot be put down to the others."""
        strands = case.memory.strands
        return {
            subject
            for subject, own in self._index(case).items()
            if not self._is_victim({strand: strands[strand] for strand in own}, case)
        }

    def _index(self, case: Case) -> BySubject:
        size = len(case.memory.strands)
        if self._indexes.get(case.id, (-1,))[0] != size:
            self._indexes[case.id] = size, _by_subject(case.memory.strands)
        return self._indexes[case.id][1]

    def _follows(self, strand: Strand, start: datetime, known: Strands, index: BySubject) -> Link | None:
        if causes := self._causes(strand, start, known, index):
            return min(causes)
        for other in index.get(strand.subject, []) if strand.nature == "symptom" else []:
            if other.nature in _HARMFUL and same(strand, other) and (gap := _gap(start, known[other])) <= self.window:
                return Link(SAME_SERVICE, gap, f"Both are about {strand.subject}, at the same time.")
        return None

    def _causes(self, strand: Strand, start: datetime, known: Strands, index: BySubject) -> list[Link]:
        subjects = (NODE + strand.node, *self.topology.below(strand.subject))
        others = [other for name in subjects if name in index for other in index[name]]
        return [link for other in others if (link := self._caused(strand, start, other, known[other]))]

    def _caused(self, strand: Strand, start: datetime, cause: Strand, starts: Starts) -> Link | None:
        if strand.subject == cause.subject or strand.nature not in _HARMFUL or cause.nature not in _HARMFUL:
            return None
        if not -min(LONGEST_LEAD, self.window) <= start - starts.first <= self.window:
            return None
        gap = abs(start - starts.first)
        if strand.node and cause.subject == NODE + strand.node:
            return Link(ON_ITS_NODE, gap, f"{strand.subject} runs on {strand.node}, where {cause.rule} fired.")
        hops = self.topology.below(strand.subject).get(cause.subject)
        if hops and strand.nature == "symptom" and stage(strand.namespace) == stage(cause.namespace):
            calls = "calls" if hops == 1 else "depends on"
            return Link(CALLS + hops, gap, f"{strand.subject} {calls} {cause.subject}, where {cause.rule} fired.")
        return None

    def _beside(self, strand: Strand, start: datetime, case: Case) -> Link | None:
        """By the incident's other alerts on the same component."""
        index = self._index(case)
        own = {other: case.memory.strands[other] for other in index.get(strand.subject, []) if same(strand, other)}
        if not own:
            return None
        gap = min(_gap(start, starts) for starts in own.values())
        alike = [other for other in own if other.rule == strand.rule]
        if strand.nature == "symptom":  # a service that was only a victim hours ago may now be another incident's
            repeats = bool(alike) and (gap <= self.window or not self._is_victim(own, case))
        else:  # pods that died with their node say nothing about a pod on another
            repeats = any(other.node == strand.node or not _on_failed_node(other, index) for other in alike)
        if repeats:
            return Link(SAME_RULE, gap, _same_rule(strand))
        if gap > self.window or not any(_same_kind(strand, other) for other in own):
            return None
        because = f"It is about {strand.subject} too, at the same time."
        if not self._is_victim(own, case):
            return Link(OWN_FAULT, gap, because)
        # A fault of its own is no part of what a victim suffers.
        return Link(SAME_SERVICE, gap, because) if strand.nature == "symptom" else None

    def _is_victim(self, own: Strands, case: Case) -> bool:
        subject = next(iter(own)).subject
        if case.component and case.component != subject and subject in case.memory.explained:
            return True
        faults = {strand: starts for strand, starts in own.items() if strand.nature == "fault"}
        return all(
            strand.rule in case.memory.widespread
            or self._causes(strand, starts.first, case.memory.strands, self._index(case))
            for strand, starts in (faults or own).items()
        )

    def _diagnosed(self, strand: Strand, start: datetime, case: Case) -> Link | None:
        gap = abs(start - case.opened_at)
        if not case.component or strand.subject not in (case.component, *case.memory.explained):
            return None
        if gap > self.window or stage(strand.namespace) not in stages(case):
            return None
        if any(not same(strand, other) for other in self._index(case).get(strand.subject, [])):
            return None
        if strand.subject == case.component and strand.nature in _HARMFUL:
            return Link(DIAGNOSED, gap, f"It is about {case.component}, the diagnosed cause.")
        if strand.nature == "symptom" and strand.subject in case.memory.explained:
            return Link(DIAGNOSED, gap, f"The diagnosis shows {strand.subject} to be hurt by {case.component}.")
        return None


def same(one: Strand, other: Strand) -> bool:
    """Whether they are about one component."""
    return one.subject == other.subject and (
        one.namespace == other.namespace or not (one.namespace and other.namespace)
    )


def same_cluster(cluster: str, origin: str, case: Case) -> bool:
    """Labels decide. Where one side does not name its cluster, two Alertmanagers are taken for two clusters."""
    mine, theirs = places(cluster), places(case.cluster)
    if any(theirs.get(label, value) != value for label, value in mine.items()):
        return False
    if "cluster" in mine and "cluster" in theirs:
        return True
    if origin and case.memory.origin:
        return origin == case.memory.origin and ("cluster" in mine) == ("cluster" in theirs)
    return True


def stages(case: Case) -> set[str]:
    return {stage(strand.namespace) for strand in case.memory.strands}


def _same_rule(strand: Strand) -> str:
    return f"The same rule fired on {strand.subject}." if strand.subject != strand.rule else "The same rule fired."


def _same_kind(one: Strand, other: Strand) -> bool:
    """A certificate that expires next week is no part of today's outage, and would be lost in it."""
    return one.nature == other.nature or (one.nature in _HARMFUL and other.nature in _HARMFUL)


def _by_subject(strands: Strands) -> BySubject:
    index: BySubject = {}
    for strand in strands:
        index.setdefault(strand.subject, []).append(strand)
    return index


def _on_failed_node(strand: Strand, index: BySubject) -> bool:
    return strand.subject != NODE + strand.node and NODE + strand.node in index


def _gap(start: datetime, starts: Starts) -> timedelta:
    return max(starts.first - start, start - starts.latest, timedelta(0))
