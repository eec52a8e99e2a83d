"""Look at one bundle: run the Skills' calls, analyse, and apply their checks. Nothing is remembered here."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from housecall.agents.citing import Citer
from housecall.agents.gathering import Gathered, gather
from housecall.agents.inspection.scoping import Panel, widened
from housecall.agents.inspection.sightings import INFO, Sighting, digest_of, fold, identity, sight
from housecall.analysis.inspection.history import History
from housecall.analysis.inspection.risks import ANY, Key
from housecall.analysis.inspection.survey import survey_of
from housecall.core.bundle import Bundle
from housecall.core.catalogue import CATALOGUE
from housecall.core.events import Event
from housecall.core.facts import Fact
from housecall.core.inspection import Tracked
from housecall.core.phrases import first_few
from housecall.core.records import Window
from housecall.core.redaction import redact_record
from housecall.core.report import SkillRun, SourceStatus
from housecall.signals.recorded import RecordedSource
from housecall.skills.matching import match_skills
from housecall.skills.pool import Pool

MOST_FACTS = 200  # kept with the run, strongest first
MOST_DRAWN = 40  # findings that get a chart, worst first
_EVIDENCE_SOURCES = {"metrics": "metrics", "logs": "logs", "cluster": "kubernetes"}  # by table


@dataclass(frozen=True)
class Observation:
    event: Event
    scope: str
    bundle: str
    now: datetime | None
    window: Window | None
    seen: list[Tracked]  # redacted; as if each were seen for the first time
    folded: set[str]  # ids of findings that now stand under another
    examined: set[str]  # digests of keys
    witnesses: set[str]  # digests of the series and logs that were read, even if their source was not in full
    read_in_full: set[str]  # as evidence names its source
    stale: bool  # whether the metrics end well before the rest of the data
    components: set[str]
    topics: dict[str, int]
    series: int
    facts: tuple[Fact, ...]
    skills: tuple[SkillRun, ...]
    sources: tuple[SourceStatus, ...]
    warnings: tuple[str, ...]


async def observe(
    event: Event, bundle: Bundle, pool: Pool, *, scope: str, progress: Callable[[str], None]
) -> Observation:
    matched = match_skills(widened(pool, event).skills.values(), event)
    progress(f"Running the calls of {len(matched)} Skills")
    data = await gather(matched, event, RecordedSource(bundle))
    progress("Analysing")
    return await asyncio.to_thread(_observe, event, bundle, pool, data, scope)


def _observe(event: Event, bundle: Bundle, pool: Pool, data: Gathered, scope: str) -> Observation:
    panel = Panel([pool.skills[skill.name] for skill in data.skills])
    survey, history = survey_of(data.signals, bundle.now, bundle.focus.namespace or "", panel.objective)
    risks = [risk for risk in survey.risks if in_focus(event, risk.key.namespace, risk.key.component)]
    examined = {key for key in survey.examined if in_focus(event, key.namespace, key.component)}
    sightings = sorted(fold(sight(risks, panel)), key=lambda each: (-each.level.score, each.key))

    citer, read_in_full = Citer(bundle.signals.citations), _read_in_full(data)
    read_in_full -= {"metrics"} if survey.stale else set()
    seen = [_tracked(each, scope, bundle, citer, drawn=place < MOST_DRAWN) for place, each in enumerate(sightings)]
    found = Counter(one.finding.skill for one in seen if one.level.score >= INFO)
    facts = sorted((risk.fact for risk in risks), key=lambda fact: -fact.strength)[:MOST_FACTS]
    components = {key.component for key in (*survey.examined, *(risk.key for risk in survey.risks))}
    return Observation(
        event=event,
        scope=scope,
        bundle=bundle.name,
        now=bundle.now,
        window=Window(start=history.time(0), end=history.now) if history else None,
        seen=seen,
        folded={identity(scope, member.key) for each in sightings for member in each.members},
        examined={digest_of(*key) for key in examined} | {_limit_of(key) for key in examined & survey.limited},
        witnesses={digest_of(name) for name in (*survey.witnesses, *_reporting(None if survey.stale else history))},
        stale=survey.stale,
        read_in_full=read_in_full,
        components=components,
        topics=dict(sorted(Counter(key.topic for key in examined).items())),
        series=int(history.fresh.sum()) if history else 0,
        facts=tuple(map(citer.cite, facts)),
        skills=tuple(run.model_copy(update={"findings": found[run.name]}) for run in data.runs),
        sources=bundle.sources,
        warnings=(*pool.warnings, *_misnamed(event, components, bool(examined or risks)), *survey.notes),
    )


def in_focus(event: Event, namespace: str, component: str) -> bool:
    """What names no namespace, such as a node, belongs to all of them."""
    return event.service in (None, component) and (not namespace or event.namespace in (None, namespace))


def _tracked(sighting: Sighting, scope: str, bundle: Bundle, citer: Citer, *, drawn: bool) -> Tracked:
    keys = [each.key for each in sighting.folded] if sighting.crowd else [sighting.key]
    risk = sighting.named[0][0]
    witness, limits = "" if sighting.crowd else risk.witness, [_limit_of(risk.key)] * risk.limited
    finding = sighting.finding(scope, citer, drawn=drawn)
    return Tracked(
        finding=redact_record(finding.model_copy(update={"first_seen": bundle.now, "last_seen": bundle.now})),
        scope=scope,
        bundle=bundle.name,
        watch=(*(digest_of(*_watched(key)) for key in keys), *limits),
        witness=witness and digest_of(witness),
        level=sighting.level,
        told=sighting.level,
    )


def _watched(key: Key) -> Key:
    """A template that is no longer logged cannot itself be examined; its service's log can."""
    return key._replace(subject=ANY) if key.topic == "log" else key


def _limit_of(key: Key) -> str:
    return digest_of(*key, "limit")


def _reporting(history: History | None) -> list[str]:
    return [one.selector for one, fresh in zip(history.series, history.fresh, strict=True) if fresh] if history else []


def _read_in_full(data: Gathered) -> set[str]:
    calls = [(CATALOGUE[call.capability].table, call.outcome) for run in data.runs for call in run.calls]
    damaged = {table for table, outcome in calls if outcome in ("partial", "failed")}
    whole = {table for table, outcome in calls if outcome == "data"} - damaged
    return {source for table, source in _EVIDENCE_SOURCES.items() if table in whole}


def _misnamed(event: Event, components: set[str], matched: bool) -> list[str]:
    if matched or not components:
        return []
    if event.service and event.service not in components:
        return [f"The data has no service {event.service}; it has {first_few(sorted(components))}."]
    return [f"The data has nothing in the namespace {event.namespace}."]
