"""Decide whether the first suspect may be called the cause."""

from collections.abc import Sequence

from housecall.agents.gathering import Gathered
from housecall.agents.ranking import Suspect
from housecall.analysis.study import Study
from housecall.core.events import Event
from housecall.core.folding import folded
from housecall.core.report import SourceStatus, Verdict

SURE = 0.7  # the confidence from which a cause is asserted
QUIET = 0.25  # below this score a finding is everyday noise
RIVAL = 0.15  # the confidence from which a second suspect is the reason for doubt
_TELEMETRY = ("metrics.series", "logs.lines", "traces.spans")


def decide(suspects: Sequence[Suspect], event: Event, blind: str | None) -> tuple[Verdict, str]:
    """`blind` says why finding nothing would not mean that nothing is wrong."""
    if suspects and suspects[0].confidence >= SURE:
        return "cause_found", f"The evidence points at {suspects[0].component}, and at nothing else as strongly."
    if suspects and suspects[0].score >= QUIET:
        return "inconclusive", _doubt(*suspects[:2])
    if blind:
        return "inconclusive", blind
    if event.alert:
        return "inconclusive", "An alert fired, but nothing in the data accounts for it."
    return "no_fault", "No check found anything wrong in the data."


def blind_spot(data: Gathered, study: Study, sources: Sequence[SourceStatus], covered: bool) -> str | None:
    cluster = data.signals.cluster
    if any(source.capability for source in sources) and not any(source.rows for source in sources):
        return _nothing_read(sources)
    if not any(skill.calls for skill in data.skills):
        return "No Skill that matches this event reads any of the bundle's data."
    if not study.periods and study.state_is_later:
        return "Kubernetes shows only the present, and nothing else that was read reaches back to that time."
    if not study.periods and not (cluster and (cluster.live.pods or cluster.host_services)):
        manifests = "Manifests alone do not show how a cluster is doing. Add the state of its pods."
        return manifests if cluster else "There is too little data around the event to tell what is usual."
    if unread := [source.name for source in folded(sources) if source.outcome in ("failed", "partial")]:
        return f"Nothing is wrong in what could be read, but {unread[0]} could not be read in full."
    if silent := _silent(sources):
        return f"Nothing is wrong in the data, but {silent[0]} had none for that time."
    return None if covered else "Nothing is wrong in the data, but some of it is from another time."


def _nothing_read(sources: Sequence[SourceStatus]) -> str:
    if failed := [source.entry for source in sources if source.outcome in ("failed", "partial")]:
        return f"There is nothing to go on, since {failed[0]} could not be read."
    said = [source.detail for source in sources if source.capability in ("kubernetes.state", *_TELEMETRY)]
    return f"The sources hold nothing for that time. {next(filter(None, said), '')}".rstrip()


def _silent(sources: Sequence[SourceStatus]) -> list[str]:
    """Live sources of telemetry that answered with nothing at all, as one does when asked as the wrong tenant."""
    heard = {source.entry for source in sources if source.rows}
    return [source.entry for source in sources if source.capability in _TELEMETRY and source.entry not in heard]


def _doubt(first: Suspect, second: Suspect | None = None) -> str:
    if second is None or second.confidence < RIVAL:
        return f"The evidence against {first.component} is too weak to call it the cause."
    lack = "" if first.mapped or second.mapped else ", and no call graph says which depends on which"
    return f"The evidence does not separate {first.component} from {second.component}{lack}."
