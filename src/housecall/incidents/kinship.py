"""Whether one alert can be put down to another, and the sentence that says why.

The relation has a direction, from callee to caller and from node to pod. So two faults stay apart even when they
share a victim: a front end's alerts can be put down to either, but neither can be put down to the front end.
"""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class Kinship:
    topology: Topology
    window: timedelta

    def link(self, strand: Strand, start: datetime, case: Case) -> Link | None:
        """The best reason for an alert to join an incident."""
        links = [self._caused(strand, start, other, starts) for other, starts in case.memory.strands.items()]
        links.append(self._beside(strand, start, case))
        links.append(self._diagnosed(strand, start, case))
        return min(filter(None, links), default=None)

    def accounts_for(self, cause: Case, effect: Case) -> str | None:
        """Why every alert of one incident can be put down to the other, if that is so."""
        known, left, because = dict(cause.memory.strands), dict(effect.memory.strands), None
        while left:
            found = {strand: link for strand, starts in left.items() if (link := self._follows(strand, starts, known))}
            if not found:
                return None
            because = because or min(found.values()).because
            known |= {strand: left.pop(strand) for strand in found}
        return because

    def roots(self, case: Case) -> set[str]:
        """The components whose alerts cannot be put down to the others."""
        by_subject: dict[str, Strands] = {}
        for strand, starts in case.memory.strands.items():
            by_subject.setdefault(strand.subject, {})[strand] = starts
        return {subject for subject, own in by_subject.items() if not self._is_victim(own, case)}

    def _follows(self, strand: Strand, starts: Starts, known: Strands) -> Link | None:
        for other, theirs in known.items():
            if link := self._caused(strand, starts.first, other, theirs):
                return link
            gap = _gap(starts.first, theirs)
            if strand.nature == "symptom" and other.nature in _HARMFUL and same(strand, other) and gap <= self.window:
                return Link(SAME_SERVICE, gap, f"Both are about {strand.subject}, at the same time.")
        return None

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
        own = {other: starts for other, starts in case.memory.strands.items() if same(strand, other)}
        if not own:
            return None
        gap = min(_gap(start, starts) for starts in own.values())
        alike = [other for other in own if other.rule == strand.rule]
        if strand.nature == "symptom":  # a service that was only a victim hours ago may now be another incident's
            repeats = bool(alike) and (gap <= self.window or not self._is_victim(own, case))
        else:  # pods that died with their node say nothing about a pod on another
            repeats = any(other.node == strand.node or not _on_failed_node(other, case) for other in alike)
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
            or any(self._caused(strand, starts.first, *other) for other in case.memory.strands.items())
            for strand, starts in (faults or own).items()
        )

    def _diagnosed(self, strand: Strand, start: datetime, case: Case) -> Link | None:
        gap = abs(start - case.opened_at)
        if not case.component or gap > self.window or stage(strand.namespace) not in stages(case):
            return None
        if any(other.subject == strand.subject and not same(strand, other) for other in case.memory.strands):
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


def _on_failed_node(strand: Strand, case: Case) -> bool:
    return any(other.subject == NODE + strand.node for other in case.memory.strands if other.subject != strand.subject)


def _gap(start: datetime, starts: Starts) -> timedelta:
    return max(starts.first - start, start - starts.latest, timedelta(0))
