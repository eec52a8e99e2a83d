"""Find each new alert its incident, and merge the incidents that turn out to be one."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from datetime import datetime, timedelta

from housecall.core.grouping import Case, Strand
from housecall.core.incidents import Episode
from housecall.incidents.cases import absorb, subjects, union
from housecall.incidents.kinship import Kinship, same_cluster, stages
from housecall.incidents.settings import IncidentSettings
from housecall.incidents.storms import pattern, patterns, storm_among
from housecall.incidents.strands import NODE, cluster_in, stage
from housecall.incidents.topology import Topology
from housecall.store.episodes import sender
from housecall.store.ledger import Ledger

# One rule that opens this many incidents this quickly has one cause, even if nothing says what.
WIDESPREAD = 10
WIDESPREAD_WITHIN = timedelta(minutes=5)
ACROSS_NAMESPACES = 3  # a rule that fires in fewer has a cause within them, and says nothing about another
ON_ONE_NODE = 3  # services whose pods fail on one node alone, from which the node is the likelier cause

IN_A_STORM = "It began in a storm of alerts, and is like the rest. No shared cause is known."


class Board:
    """The incidents that an alert could join, by what they are about."""

    def __init__(self, ledger: Ledger, rules: IncidentSettings, topology: Topology, earliest: datetime) -> None:
        self._ledger, self._rules, self._topology = ledger, rules, topology
        self._kinship = Kinship(topology, rules.window)
        self._about: dict[str, dict[str, Case]] = defaultdict(dict)
        self._firing: dict[str, dict[str, Case]] = defaultdict(dict)  # by rule
        self._found: dict[tuple[object, ...], tuple[Case, str]] = {}
        self._cases: dict[str, Case] = {}
        self._storms: list[tuple[Case, set[Hashable]]] = []
        for case in ledger.candidates(earliest - rules.reopen_within):
            self.index(case, case.memory.strands)
            for rule in (
                case.memory.widespread if case.status == "open" else ()
            ):  # it may have no room for their strands
                self._firing[rule][case.id] = case
            if case.memory.storm:
                self._storms.append((case, patterns(case)))
            for name in case.memory.explained:
                self._about[name][case.id] = case

    def index(self, case: Case, strands: Iterable[Strand]) -> None:
        self._cases[case.id] = case
        for strand in strands:
            self._about[strand.subject][case.id] = case
            if case.status == "open":
                self._firing[strand.rule][case.id] = case
            if strand.node:
                self._about[NODE + strand.node][case.id] = case

    def takes(self, case: Case, start: datetime) -> bool:
        """Whether an alert that began then is in time for it."""
        if start < case.opened_at - self._rules.reopen_within:
            return False
        return not case.resolved_at or start <= case.resolved_at + self._rules.reopen_within

    def home_for(self, episode: Episode, strand: Strand) -> tuple[Case, str] | None:
        cluster, origin, start = cluster_in(episode.labels), sender(episode.origin), episode.started_at
        replica = (strand, cluster, origin, start.replace(second=0, microsecond=0))
        if replica not in self._found or self._found[replica][0].merged_into:
            names = [strand.subject, NODE + strand.node, *self._topology.below(strand.subject)]
            fitting = [case for case in self._near(names) if same_cluster(cluster, origin, case)]
            found = self._closest(strand, start, fitting) or self._flood(strand, start, cluster, origin)
            found = found or self._storm(strand, start, cluster, origin)
            if found is None:
                return None
            self._found[replica] = found
        return self._found[replica]

    def gather(self, rule: str, latest: Case) -> None:
        """Merge the incidents that a rule has opened, once there are too many for chance."""
        if len(self._firing[rule]) < WIDESPREAD or not _mergeable(latest):
            return
        if len(crowd := self._crowd(rule, latest)) < WIDESPREAD:
            return
        # One that has a fault which the others lack is left out: it is the likeliest to be something else.
        faults = {strand.rule for case in crowd for strand in case.memory.strands if strand.nature == "fault"}
        common = {rule} | {other for other in faults if len(self._crowd(other, latest)) >= WIDESPREAD // 2}
        crowd = [case for case in crowd if _only(common, case)]
        sharing = Counter(namespace for case in crowd for namespace in _namespaces(case))
        if len(sharing) < ACROSS_NAMESPACES:
            crowd = [case for case in crowd if any(sharing[namespace] > 1 for namespace in _namespaces(case))]
        if len(crowd) < WIDESPREAD:
            return
        survivor, *others = sorted(crowd, key=seniority)
        survivor.memory.widespread = union(survivor.memory.widespread, sorted(common))
        for other in others:
            self._absorb(survivor, other, f"{rule} fired on {len(crowd)} or more components within minutes.")

    def gather_storms(self, changed: Iterable[Case]) -> None:
        """Merge what is left, if there is more of it than anyone could read."""
        seen: set[str] = set()
        for latest in changed:
            if latest.id in seen or not _mergeable(latest):
                continue
            crowd = _opened_with(latest, self._cases.values())
            seen.update(case.id for case in crowd)
            if storm := storm_among(crowd):
                survivor, *others = sorted(storm, key=lambda case: (not case.memory.storm, seniority(case)))
                survivor.memory.storm = True
                for other in others:
                    self._absorb(survivor, other, IN_A_STORM)

    def merge_around(self, changed: Iterable[Case]) -> None:
        """Merge any incident whose alerts can all be put down to another."""
        waiting = [case for case in changed if _mergeable(case)]
        while waiting:
            case = waiting.pop()
            if not case.merged_into and (
                survivor := self._merge_floods(case) or self._merge_one(case) or self._merge_by_node(case)
            ):
                waiting.append(survivor)

    def _merge_floods(self, case: Case) -> Case | None:
        """A storm of several rules begins as one flood of each, and as incidents that seemed to be something else."""
        if not case.memory.widespread or case.component or case.memory.apart:
            return None
        for other in _opened_with(case, self._cases.values()):
            if other is not case and (because := _one_flood(case, other)):
                survivor, merged = sorted((case, other), key=seniority)
                self._absorb(survivor, merged, because)
                return survivor
        return None

    def _merge_one(self, case: Case) -> Case | None:
        names = subjects(case)
        names += [near for name in names for near in (*self._topology.below(name), *self._topology.above(name))]
        names += [NODE + strand.node for strand in case.memory.strands if strand.node]
        for other in sorted(self._near(names), key=lambda other: abs(other.opened_at - case.opened_at)):
            if other is case or not may_merge(case, other) or {case.id, other.id} & _apart(case, other):
                continue
            for cause, effect in ((other, case), (case, other)):
                # One that has been found to have a cause of its own is not put down to another on looks alone.
                diagnosed = effect.component and effect.component not in (cause.component, *subjects(cause))
                if not diagnosed and (because := self._kinship.accounts_for(cause, effect)):
                    survivor, merged = sorted((case, other), key=seniority)
                    self._absorb(survivor, merged, because)
                    return survivor
        return None

    def _merge_by_node(self, case: Case) -> Case | None:
        """Pods often alert before their node does, if it does at all."""
        if not (node := _only_node(case)):
            return None
        crowd = [
            other
            for other in self._near([NODE + node])
            if abs(other.opened_at - case.opened_at) <= WIDESPREAD_WITHIN
            if may_merge(case, other) and not other.memory.apart and _only_node(other) == node
        ]
        faulty = {strand.subject for other in crowd for strand in other.memory.strands if strand.nature == "fault"}
        if len(crowd) <= 1 or len(faulty) < ON_ONE_NODE:
            return None
        survivor, *others = sorted(crowd, key=seniority)
        for other in others:
            self._absorb(
                survivor, other, f"Pods of {len(faulty)} services are failing on {node}, and on no other node."
            )
        return survivor

    def _closest(self, strand: Strand, start: datetime, cases: list[Case]) -> tuple[Case, str] | None:
        links = [
            (case.status != "open", link, case)
            for case in cases
            if self.takes(case, start) and (link := self._kinship.link(strand, start, case))
            # What is over, or is noise, takes in only more of the same.
            if (not case.noise and (not case.resolved_at or start <= case.resolved_at))
            or any(known[:3] == strand[:3] for known in case.memory.strands)
        ]
        best = min(links, key=lambda each: each[:2], default=None)
        return best and (best[2], best[1].because)

    def _flood(self, strand: Strand, start: datetime, cluster: str, origin: str) -> tuple[Case, str] | None:
        for case in self._firing[strand.rule].values():
            if strand.rule in case.memory.widespread and _mergeable(case) and same_cluster(cluster, origin, case):
                recent = (
                    other for other, starts in case.memory.strands.items() if start - starts.latest <= WIDESPREAD_WITHIN
                )
                alike = any(stage(other.namespace) == stage(strand.namespace) for other in recent)
                if alike and _reaches(case, {strand.namespace}) and case.opened_at - start <= WIDESPREAD_WITHIN:
                    return case, f"{strand.rule} is firing on many components at once."
        return None

    def _storm(self, strand: Strand, start: datetime, cluster: str, origin: str) -> tuple[Case, str] | None:
        for case, usual in self._storms:
            in_time = abs(start - case.opened_at) <= WIDESPREAD_WITHIN
            if in_time and pattern(strand) in usual and _mergeable(case) and same_cluster(cluster, origin, case):
                return case, IN_A_STORM
        return None

    def _crowd(self, rule: str, latest: Case) -> list[Case]:
        return _opened_with(latest, self._firing[rule].values())

    def _near(self, names: Iterable[str]) -> list[Case]:
        found = {case.id: case for name in names for case in self._about.get(name, {}).values()}
        return [case for case in found.values() if not case.merged_into]

    def _absorb(self, survivor: Case, merged: Case, because: str) -> None:
        absorb(self._ledger, survivor, merged, because)
        self.index(survivor, merged.memory.strands)
        for strand in merged.memory.strands:
            self._firing[strand.rule].pop(merged.id, None)


def may_merge(one: Case, other: Case) -> bool:
    """Whether Housecall may merge them unasked."""
    return _mergeable(one) and _mergeable(other) and same_cluster(one.cluster, one.memory.origin, other)


def seniority(case: Case) -> tuple[object, ...]:
    """Of two that merge, the one that has a thread lives on."""
    return not case.memory.announced, case.created_at, case.opened_at


def _mergeable(case: Case) -> bool:
    return case.status == "open" and not (case.merged_into or case.noise or case.memory.by_hand)


def _opened_with(latest: Case, cases: Iterable[Case]) -> list[Case]:
    """Those with no known cause that opened in its place and at its time. No two are from different clusters."""
    staged, crowd = stages(latest), []
    places = {(latest.cluster, latest.memory.origin): latest}
    elsewhere = set()
    for case in cases if _mergeable(latest) else ():
        place = case.cluster, case.memory.origin
        if place in elsewhere or case.component or case.memory.apart or not _mergeable(case):
            continue
        if place not in places and not all(same_cluster(*place, other) for other in places.values()):
            elsewhere.add(place)
        elif abs(case.opened_at - latest.opened_at) <= WIDESPREAD_WITHIN and stages(case) == staged:
            places.setdefault(place, case)
            crowd.append(case)
    return crowd


def _one_flood(flood: Case, other: Case) -> str | None:
    """Why the other is part of it, if it is."""
    rules, theirs = set(flood.memory.widespread), {strand.rule for strand in other.memory.strands}
    if not other.memory.widespread:
        left_behind = rules & theirs and _only(rules, other) and _reaches(flood, _namespaces(other))
        return f"{min(rules & theirs)} is firing on many components at once." if left_behind else None
    if shared := rules & {*theirs, *other.memory.widespread}:
        return f"{min(shared)} is firing on many components of both."
    mine, others = _harmed(flood), _harmed(other)
    both = len(mine & others)
    return f"The same {both} components alert in both." if both >= max(WIDESPREAD, len(mine | others) / 2) else None


def _harmed(case: Case) -> set[tuple[str, str]]:
    return {(strand.subject, strand.namespace) for strand in case.memory.strands if strand.nature != "chore"}


def _reaches(flood: Case, namespaces: set[str]) -> bool:
    own: set[str] = set()
    for strand in flood.memory.strands:  # this is asked for each alert, and the first strand mostly settles it
        own.add(strand.namespace)
        if namespaces <= own or len(own) >= ACROSS_NAMESPACES:
            return True
    return not namespaces


def _namespaces(case: Case) -> set[str]:
    return {strand.namespace for strand in case.memory.strands}


def _apart(one: Case, other: Case) -> set[str]:
    return {*one.memory.apart, *other.memory.apart}


def _only_node(case: Case) -> str:
    nodes = {strand.node for strand in case.memory.strands if strand.nature == "fault"}
    return nodes.pop() if len(nodes) == 1 else ""


def _only(rules: set[str], case: Case) -> bool:
    return all(strand.rule in rules or strand.nature == "symptom" for strand in case.memory.strands)
