"""Put ranked suspects into a report's terms."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice
from typing import TypeVar

from housecall.agents.ranking import Suspect
from housecall.analysis.periods import Periods
from housecall.analysis.study import Study
from housecall.core.cluster import Cluster
from housecall.core.events import Event
from housecall.core.facts import Evidence, Fact
from housecall.core.phrases import first_few
from housecall.core.report import Cause, Chart, Moment, Placement
from housecall.skills.checks import Finding
from housecall.skills.templates import fill_step

MOST_CAUSES = 5
LEAST_SCORE = 0.02
MOST_EVIDENCE = 6
MOST_CHARTS = 3  # for the first suspect; the next two get one each
MOST_CHANGES = 5
WORTH_TELLING = 0.3  # of the score of the component's best finding

T = TypeVar("T")


def shortlist(suspects: Sequence[Suspect]) -> list[Suspect]:
    return [suspect for suspect in suspects[:MOST_CAUSES] if suspect.score >= LEAST_SCORE]


def causes(suspects: Sequence[Suspect], study: Study) -> tuple[Cause, ...]:
    return tuple(_cause(suspect, study) for suspect in suspects)


def placed(cause: Cause, cluster: Cluster | None) -> Cause:
    """With the workload that a fix would act on. A name that two namespaces share gives none."""
    named = [each for each in cluster.live.workloads if each.name == cause.component] if cluster else []
    if len(named) != 1:
        return cause
    workload = Placement(namespace=named[0].namespace, kind=named[0].kind, replicas=named[0].desired)
    return cause.model_copy(update={"workload": workload})


def _varied(suspect: Suspect) -> list[Finding]:
    """One finding of each kind, so that five percentiles of one latency do not crowd out a log line."""
    by_kind: dict[str, Finding] = {}
    for finding in suspect.findings:
        if finding.score >= WORTH_TELLING * suspect.findings[0].score:
            by_kind.setdefault(finding.fact.kind, finding)
    return list(by_kind.values())


def _facts(suspect: Suspect) -> list[Fact]:
    return [fact for finding in _varied(suspect) for fact in (finding.fact, *finding.support)]


def _evidence(suspect: Suspect) -> tuple[Evidence, ...]:
    """The summary's own evidence, then one piece from each other source, so that a short view shows the most."""
    every = _distinct(evidence for fact in _facts(suspect) for evidence in fact.evidence)
    firsts = {evidence.source: evidence for evidence in reversed(every)}.values()
    own = suspect.findings[0].fact.evidence
    return tuple(sorted(every, key=lambda each: (each not in own, each not in firsts)))[:MOST_EVIDENCE]


def _steps(suspect: Suspect, study: Study) -> tuple[str, ...]:
    best = suspect.findings[0]
    unseen = [name for name in study.graph.callees(suspect.component) if name not in study.services]
    if best.fact.role != "symptom" or not unseen or best.fact.evidence[0].source == "kubernetes":
        return best.next_steps
    step = fill_step(
        "Check {unseen} too, which {component} calls and the data does not cover.",
        {"unseen": first_few(unseen), "component": suspect.component},
    )
    return (step, *best.next_steps)


def _cause(suspect: Suspect, study: Study) -> Cause:
    best, *others = _varied(suspect)
    return Cause(
        component=suspect.component,
        summary=best.summary,
        confidence=round(suspect.confidence, 2),
        evidence=_evidence(suspect),
        since=(best.support[0] if best.support and best.fact.role == "context" else best.fact).since,
        next_steps=_steps(suspect, study),
        also=_distinct(finding.summary for finding in others)[:3],
        affected=suspect.affected,
        skill=best.skill.name,
        check=best.check.id,
        knowledge=_distinct(best.knowledge),
    )


def onset(found: Sequence[Cause], study: Study) -> datetime | None:
    """When the first suspect or the alert's own signal moved, whichever came first."""
    felt = study.episode.start if study.episode and study.felt else None
    return min(filter(None, [felt, *(cause.since for cause in found[:1])]), default=None)


def periods(found: Sequence[Cause], study: Study) -> Periods | None:
    """Each source has periods of its own. The report gives those behind its first suspect."""
    if found and found[0].evidence[0].source == "kubernetes":
        return None  # state is judged as it stands
    sources = [*(evidence.source for cause in found[:1] for evidence in cause.evidence), *study.periods]
    return next((study.periods[source] for source in sources if source in study.periods), None)


def charts(suspects: Sequence[Suspect], study: Study, event: Event) -> tuple[Chart, ...]:
    """The series behind the first suspects' findings, and then what the alerting service showed."""
    alerting = [fact for fact in study.facts if fact.component == event.service and fact.role == "symptom"]
    wanted = [(_facts(suspect), 1 if place else MOST_CHARTS) for place, suspect in enumerate(suspects[:3])]
    return _distinct(
        chart
        for facts, most in (*wanted, (alerting, 1))
        for chart in islice(filter(None, map(study.draw, facts)), most)
    )


def timeline(found: Sequence[Cause], study: Study, event: Event) -> tuple[Moment, ...]:
    changes = [fact for fact in study.facts if fact.kind == "change.recent"][:MOST_CHANGES]
    moments = [
        Moment(time=fact.since, kind="change", component=fact.component, text=f"{fact.field}: {fact.observed}")
        for fact in changes
        if fact.since
    ]
    if study.episode and study.felt:
        for time, text in ((study.episode.start, "leaves"), (study.episode.end, "returns towards")):
            if time:
                text = f"The signal behind the alert {text} its usual range"
                moments.append(Moment(time=time, kind="onset", component=event.service or "", text=text))
    moments += [
        Moment(time=cause.since, kind="finding", component=cause.component, text=cause.summary)
        for place, cause in enumerate(found[:3])
        if cause.since and (not place or cause.confidence or cause.component in found[0].affected)
    ]
    if alert := event.alert:
        for time, what in ((alert.started_at, "fired"), (alert.ended_at, "resolved")):
            if time:
                moments.append(
                    Moment(time=time, kind="alert", component=alert.service or "", text=f"{alert.name} {what}")
                )
    return tuple(sorted(moments, key=lambda moment: moment.time))


def _distinct(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))
