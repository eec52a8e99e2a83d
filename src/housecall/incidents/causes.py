"""What a diagnosis means for grouping: alerts that it rules out split off, and incidents with one cause merge."""

from typing import Literal

from housecall.analysis.graph import CallGraph
from housecall.core.grouping import Case, Strand
from housecall.core.phrases import first_few
from housecall.core.report import Report
from housecall.incidents.cases import absorb, describe, split_off, subjects, tell, union
from housecall.incidents.grouping import may_merge, seniority
from housecall.incidents.kinship import same, stages
from housecall.incidents.settings import IncidentSettings
from housecall.incidents.strands import NODE, strand_of
from housecall.store.ledger import Ledger

RIVAL = 0.1  # the confidence from which a second suspect is taken to have trouble of its own
OTHER_NODES = 2  # on which a service's pods fail, from which one node is not why; an evicted pod may fail on one
MOST_SPLIT = 5000  # alerts of an incident that is split unasked; reading more would keep webhooks waiting

Stance = Literal["explained", "unrelated", "unknown"]


class _Finding:
    """A report that asserts a cause."""

    def __init__(self, report: Report, earlier: str | None) -> None:
        first, *others = report.causes
        self.cause = first.component
        self.hurt = {first.component, *first.affected}
        self._rivals = {other.component for other in others if other.confidence >= RIVAL}
        self._earlier = earlier if earlier != self.cause else None
        self._graph = CallGraph((edge.caller, edge.callee) for edge in report.graph)
        # A victim may be tied to the cause by something other than a call, and then has callers of its own.
        self._above = {caller for name in self.hurt for caller in self._graph.dependants(name)}

    def stance(self, subject: str, case: Case) -> Stance:
        own = [strand for strand in case.memory.strands if strand.subject == subject]
        # Two diagnoses that disagree may both be right.
        if subject == self._earlier and len(subjects(case)) > 1:
            return "unrelated"
        if self.cause.startswith(NODE) and self._fails_elsewhere(own):
            return "unrelated"
        if subject in self.hurt or any(NODE + strand.node == self.cause for strand in own):
            return "explained"
        if subject in self._rivals:
            return "unrelated"
        if subject in self._above:
            return "explained" if all(strand.nature == "symptom" for strand in own) else "unknown"
        return "unrelated" if subject in self._graph and self.cause in self._graph else "unknown"

    def _fails_elsewhere(self, own: list[Strand]) -> bool:
        nodes = {NODE + strand.node for strand in own if strand.nature == "fault" and strand.node}
        return len(nodes - {self.cause}) >= OTHER_NODES

    def could_explain(self, case: Case) -> bool:
        """A diagnosis reads the whole system, and so may name a louder fault that has nothing to do with this one."""
        stances = {subject: self.stance(subject, case) for subject in subjects(case)}
        return "unrelated" not in stances.values() and all(
            strand.nature == "symptom" or stances[strand.subject] == "explained" for strand in case.memory.strands
        )


def take_diagnosis(ledger: Ledger, rules: IncidentSettings, case: Case, report: Report) -> Case:
    """Returns the incident that now holds the alerts which were diagnosed."""
    headline, earlier = report.headline, case.component
    case.diagnosed_at, case.first_diagnosed_at = ledger.now, case.first_diagnosed_at or ledger.now
    case.problem = ""
    overruled = case.feedback and (earlier or case.noise)
    if headline.component != earlier and (overruled or not headline.component):
        said = headline.component or "no cause"
        tell(ledger, case, "diagnosed", f"A new diagnosis, {report.id}, names {said}. What is on record stands.")
        return case
    case.run_id, case.verdict = report.id, headline.verdict
    case.feedback = case.feedback if headline.component == earlier else ""
    case.component, case.summary, case.memory.explained = headline.component, headline.summary, []
    text = f"{case.component}: {case.summary}" if case.component else case.summary
    if case.component:
        case = _regroup(ledger, rules, case, _Finding(report, earlier))
    describe(case)
    tell(
        ledger, case, "diagnosed", text, news=bool(case.firing_count and case.component not in (None, case.memory.told))
    )
    case.memory.told = case.component or case.memory.told
    return case


def _regroup(ledger: Ledger, rules: IncidentSettings, case: Case, finding: _Finding) -> Case:
    explained = [name for name in subjects(case) if finding.stance(name, case) == "explained"]
    if explained:
        unrelated = [name for name in subjects(case) if finding.stance(name, case) == "unrelated"]
        _split(ledger, rules, case, unrelated, f"The diagnosis names {finding.cause}, which does not account for")
    if not finding.could_explain(case):
        return case
    case.memory.explained = union(explained, sorted(finding.hurt))
    case.memory.covered = union(case.memory.covered, case.memory.explained)
    for other in ledger.candidates(ledger.now):
        if other is case or not other.component or not may_merge(case, other) or not _same_trouble(case, other, rules):
            continue
        if other.component != finding.cause:  # it may be holding this cause's own alerts as a victim's
            _split(ledger, rules, other, [finding.cause], f"The diagnosis of {case.id} finds a fault in")
        elif other.memory.explained:  # its own diagnosis could explain it too
            case, merged = sorted((case, other), key=seniority)
            absorb(ledger, case, merged, f"The diagnoses of both name {finding.cause}.")
    return case


def _split(ledger: Ledger, rules: IncidentSettings, case: Case, names: list[str], lead_in: str) -> None:
    """The new incident is diagnosed by itself, and comes back quietly if it has the same cause after all."""
    present = subjects(case)
    names = [name for name in names if name in present and name not in case.memory.together]
    if 0 < len(names) < len(present) and case.alert_count <= MOST_SPLIT and not case.memory.by_hand:
        ids = {episode.id for episode in ledger.members(case) if strand_of(episode).subject in names}
        part = split_off(ledger, case, ids, f"{lead_in} {first_few(names, 3)}.")
        part.announce_at = ledger.now + rules.announce_within


def _same_trouble(one: Case, other: Case, rules: IncidentSettings) -> bool:
    """One name may stand for two components, in two namespaces; and one component may fail twice."""
    namesakes = any(
        mine.subject == theirs.subject and not same(mine, theirs)
        for mine in one.memory.strands
        for theirs in other.memory.strands
    )
    close = abs(one.opened_at - other.opened_at) <= rules.window + rules.reopen_within
    return close and not namesakes and not stages(one).isdisjoint(stages(other))
