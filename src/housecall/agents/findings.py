"""Put ranked suspects into a report's terms."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from housecall.agents.ranking import Suspect
from housecall.analysis.study import Study
from housecall.core.events import Event
from housecall.core.report import Cause, Chart, Moment

MOST_CAUSES = 5
LEAST_SCORE = 0.02
MOST_EVIDENCE = 6
MOST_CHARTS = 3  # for the first suspect; the next two get one each
MOST_CHANGES = 5
WORTH_TELLING = 0.3  # of the score of the component's best finding
MOST_CONFIDENCE = 0.97  # computation can be wrong in ways that it cannot see

T = TypeVar("T")


def causes(suspects: Sequence[Suspect]) -> tuple[Cause, ...]:
    return tuple(_cause(suspect) for suspect in suspects[:MOST_CAUSES] if suspect.score >= LEAST_SCORE)


def _cause(suspect: Suspect) -> Cause:
    best, *rest = suspect.findings
    others = [finding for finding in rest if finding.score >= WORTH_TELLING * best.score]
    # One of each kind first, so that five percentiles of one latency do not crowd out a log line.
    firsts = list({finding.fact.kind: finding for finding in reversed([best, *others])}.values())
    varied = [finding for finding in (best, *others) if any(finding is first for first in firsts)]
    facts = [fact for finding in varied for fact in (finding.fact, *finding.support)]
    return Cause(
        component=suspect.component,
        summary=best.summary,
        confidence=round(min(suspect.confidence, MOST_CONFIDENCE), 2),
        evidence=_distinct(evidence for fact in facts for evidence in fact.evidence)[:MOST_EVIDENCE],
        since=best.fact.since,
        next_steps=best.next_steps,
        also=_distinct(finding.summary for finding in varied[1:])[:3],
        affected=suspect.affected,
        skill=best.skill.name,
        check=best.check.id,
        knowledge=_distinct(best.knowledge),
    )


def charts(found: Sequence[Cause], study: Study, event: Event) -> tuple[Chart, ...]:
    """The series behind the evidence; failing those, any of the component's that moved. Then what the alert saw."""
    chosen: list[Chart] = []
    for place, cause in enumerate(found[:3]):
        cited = [study.charts[each.query] for each in cause.evidence if each.query in study.charts]
        moved = [chart for chart in study.charts.values() if chart.component == cause.component]
        chosen += (cited or moved)[: 1 if place else MOST_CHARTS]
    chosen += [chart for chart in study.charts.values() if chart.component == event.service][:1]
    return _distinct(chosen)


def timeline(found: Sequence[Cause], study: Study, event: Event) -> tuple[Moment, ...]:
    changes = [fact for fact in study.facts if fact.kind == "change.recent"][:MOST_CHANGES]
    moments = [
        Moment(time=fact.since, kind="change", component=fact.component, text=f"{fact.field}: {fact.observed}")
        for fact in changes
        if fact.since
    ]
    if study.onset:
        moments.append(Moment(time=study.onset, kind="onset", text="The data first departs from its usual state"))
    moments += [
        Moment(time=cause.since, kind="finding", component=cause.component, text=cause.summary)
        for cause in found[:3]
        if cause.since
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
