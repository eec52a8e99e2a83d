"""Ask the live sources what the Skills call for. The result is a bundle, so what follows can always be replayed."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from housecall.agents.gathering import plan_call
from housecall.analysis.metrics.facts import study_metrics
from housecall.core.bundle import Bundle
from housecall.core.catalogue import CATALOGUE, Request
from housecall.core.errors import SourceError
from housecall.core.events import Event, Focus
from housecall.core.records import Window
from housecall.core.redaction import distinctive, redact, redact_record
from housecall.core.report import SourceStatus
from housecall.signals.answer import Answer
from housecall.signals.live.assembly import Reading, assemble, joined, tidy
from housecall.signals.live.source import Query
from housecall.signals.live.stack import Member
from housecall.skills.matching import match_skills
from housecall.skills.pool import Pool

LIVE = "live"
BULKY = ("logs", "spans")  # too many to read whole, so they wait for the metrics to say when and where to look
BULKY_BASELINE = timedelta(minutes=20)
MOST_LEADS = 5
CLEAR = 0.3  # the strength from which a metric's shift makes its service a lead


@dataclass(frozen=True)
class Reach:
    """The time to read, where a Skill's call does not choose its own."""

    begin: datetime  # of the time under study
    end: datetime
    lookback: timedelta  # read before `begin`, as the baseline
    now: datetime


@dataclass(frozen=True)
class _Hints:
    onset: datetime
    leads: tuple[str, ...]


async def collect(
    event: Event, pool: Pool, members: Sequence[Member], reach: Reach, progress: Callable[[str], None]
) -> Bundle:
    calls = [plan_call(call, event) for each in match_skills(pool.skills.values(), event) for call in each.skill.calls]
    requests = [each for each in dict.fromkeys(calls) if isinstance(each, Request)]
    bulky = [each for each in requests if CATALOGUE[each.capability].table in BULKY]
    hints = _Hints(reach.begin if event.at else reach.end, tuple(filter(None, [event.service])))
    readings = await _read(
        _assign([each for each in requests if each not in bulky], members, event, reach, hints), progress
    )
    if _assign(bulky, members, event, reach, hints):
        hints = await asyncio.to_thread(_hints, readings, event, hints)
        readings += await _read(_assign(bulky, members, event, reach, hints), progress)
    return await asyncio.to_thread(_bundle, readings, members, event, reach)


def _assign(
    requests: Sequence[Request], members: Sequence[Member], event: Event, reach: Reach, hints: _Hints
) -> list[tuple[Member, Query]]:
    """Which source is asked what. Log stores come before pods, and whole windows before tails."""
    assigned: list[tuple[Member, Query]] = []
    for member in sorted(members, key=lambda member: "logs.tail" in member.capabilities):
        for request in sorted(_offered(requests, member), key=lambda request: request.capability == "logs.tail"):
            if (pair := (member, _query(request, event, reach, hints))) not in assigned:
                assigned.append(pair)
    return assigned


def _offered(requests: Sequence[Request], member: Member) -> Iterator[Request]:
    for request in requests:
        if request.capability in member.capabilities:
            yield request
        elif request.capability == "logs.tail" and "logs.lines" in member.capabilities:
            yield Request(capability="logs.lines", services=request.services)


def _query(request: Request, event: Event, reach: Reach, hints: _Hints) -> Query:
    capability = CATALOGUE[request.capability]
    start, end = reach.begin - reach.lookback, reach.end
    if request.before is not None:
        start = reach.begin - request.before
    elif capability.table == "changes":
        start = reach.begin - capability.before
    elif capability.table in BULKY:
        start = max(start, reach.begin - capability.before, min(hints.onset, reach.begin) - BULKY_BASELINE)
    if request.after is not None and event.at:
        end = min(reach.begin + request.after, reach.now)
    return Query(
        **request.model_dump(exclude={"window", "before", "after"}),
        window=Window(start=start, end=end),
        onset=min(max(hints.onset, start), end),
        leads=hints.leads,
        now=reach.now,
        namespace=event.namespace,
        service=event.service,
        alert=event.alert,
        release=event.release,
    )


async def _read(assigned: Sequence[tuple[Member, Query]], progress: Callable[[str], None]) -> list[Reading]:
    waiting = [member.name for member, _ in assigned]

    def announce() -> None:
        if waiting:
            progress(f"Waiting for {', '.join(dict.fromkeys(waiting))}")

    async def read(member: Member, query: Query) -> Reading:
        try:
            answer = await member.ask(lambda source: source.fetch(query))
            if not isinstance(answer, Answer):
                raise SourceError("Its `fetch` did not return an Answer.")
        except SourceError as error:
            answer = Answer("failed", detail=str(error))
        waiting.remove(member.name)
        announce()
        return await asyncio.to_thread(tidy, Reading(member.name, query, answer))

    announce()
    return list(await asyncio.gather(*(read(*pair) for pair in assigned)))


def _hints(readings: Sequence[Reading], event: Event, given: _Hints) -> _Hints:
    """An alert fires minutes after the onset, and often for a victim. The metrics know better."""
    if event.scene != "diagnose":
        return given
    seen = study_metrics(joined(readings, "metrics"), event)
    clear = sorted((fact for fact in seen.facts if fact.strength >= CLEAR), key=lambda fact: -fact.strength)
    suspects = [fact.component for fact in clear if fact.role != "context" and "/" not in fact.component]
    onset = seen.episode.start if seen.episode and suspects else given.onset
    return _Hints(onset, tuple(dict.fromkeys([*given.leads, *suspects]))[:MOST_LEADS])


def _bundle(readings: Sequence[Reading], members: Sequence[Member], event: Event, reach: Reach) -> Bundle:
    own = [secret for member in members if member.source for secret in member.source.secrets()]
    names = {
        name for each in readings if "service" in each.answer.table for name in each.answer.table["service"].unique()
    }
    # A password that is part of a component's name cannot be hidden without renaming the component.
    seen = [secret for each in readings for secret in each.answer.secrets]
    known = distinctive(secret for secret in distinctive(own + seen) if not any(secret in name for name in names))
    signals, sources = assemble(readings, known)
    unusable = [
        SourceStatus(name=redact(member.name), outcome="failed", detail=redact(member.problem, known))
        for member in members
        if member.problem and not member.capabilities
    ]
    return Bundle(
        name=LIVE,
        signals=signals,
        now=reach.end,
        alert=event.alert and redact_record(event.alert, known),
        release=event.release and redact_record(event.release, known),
        focus=redact_record(Focus(at=event.at, service=event.service, namespace=event.namespace), known),
        sources=(*sources, *unusable),
    )
