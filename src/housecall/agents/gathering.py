"""Run the matched Skills' calls, in parallel, and pool what they return."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from housecall.core.catalogue import Request
from housecall.core.errors import SkillError
from housecall.core.events import Event
from housecall.core.report import CallStatus, Outcome, SkillRun
from housecall.core.tables import Signals
from housecall.signals.answer import Answer
from housecall.signals.recorded import RecordedSource
from housecall.skills.calls import request_for
from housecall.skills.matching import Matched
from housecall.skills.skill import Skill
from housecall.skills.spec import Call

CALLS_IN_FLIGHT = 8

Plan = list[tuple[Call, Request | str]]


@dataclass(frozen=True)
class Gathered:
    signals: Signals
    tails: pl.DataFrame
    skills: list[Skill]  # those whose required calls all gave data
    runs: list[SkillRun]  # one for each Skill that matched
    outcomes: dict[Request, Outcome] = field(default_factory=dict)  # of every request
    used: frozenset[Request] = frozenset()  # those whose answers are in `signals`


async def gather(matched: Sequence[Matched], event: Event, source: RecordedSource) -> Gathered:
    plans = plan(matched, event)
    requests = list(dict.fromkeys(request for own in plans for _, request in own if isinstance(request, Request)))
    slots = asyncio.Semaphore(CALLS_IN_FLIGHT)

    async def fetch(request: Request) -> Answer:
        async with slots:
            return await source.fetch(request)

    answers: dict[Request | str, Answer] = dict(zip(requests, await asyncio.gather(*map(fetch, requests)), strict=True))
    runs, used = settle(matched, plans, answers)

    def given(*capabilities: str) -> list[Answer]:
        return [answers[request] for request in requests if request in used and request.capability in capabilities]

    held = source.bundle.signals
    signals = Signals(
        metrics=_union(given("metrics.series", "metrics.query"), held.metrics),
        logs=_union(given("logs.lines"), held.logs),
        spans=_union(given("traces.spans"), held.spans),
        changes=_union(given("changes.recent"), held.changes),
        topology=_union(given("topology.edges"), held.topology),
        cluster=next((answer.cluster for answer in given("kubernetes.state")), None),
    )
    skills = [each.skill for each, run in zip(matched, runs, strict=True) if run.ran]
    outcomes = {request: answers[request].outcome for request in requests}
    tails = _union(given("logs.tail"), held.logs)
    return Gathered(signals, tails, skills, runs, outcomes, frozenset(filter(used.__contains__, requests)))


def plan(matched: Sequence[Matched], event: Event) -> list[Plan]:
    return [[(call, plan_call(call, event)) for call in each.skill.calls] for each in matched]


def settle(
    matched: Sequence[Matched], plans: Sequence[Plan], answers: Mapping[Request | str, Answer]
) -> tuple[list[SkillRun], set[Request | str]]:
    """Which Skills run, given these answers, and the requests that those made."""
    runs = [
        _run(
            each,
            [_status(call, answers.get(request) or Answer("empty", detail=str(request))) for call, request in own],
        )
        for each, own in zip(matched, plans, strict=True)
    ]
    # A Skill gives way to one that extends it, but only if that one can run.
    heirs = {
        each.skill.extends: run.name
        for each, run in zip(matched, runs, strict=True)
        if run.ran and each.skill.extends != run.name
    }
    runs = [
        run.model_copy(update={"ran": False, "why": f"{heirs[run.name]} extends it, and ran in its place"})
        if run.name in heirs
        else run
        for run in runs
    ]
    return runs, {request for run, own in zip(runs, plans, strict=True) if run.ran for _, request in own}


def plan_call(call: Call, event: Event) -> Request | str:
    """The request, or why there can be none."""
    try:
        return request_for(call, event)
    except SkillError as error:
        return str(error)


def _status(call: Call, answer: Answer) -> CallStatus:
    return CallStatus(
        capability=call.capability,
        parameters={name: ", ".join(values) for name, values in call.parameters.items()},
        required=call.required,
        outcome=answer.outcome,
        rows=answer.table.height,
        detail=answer.detail,
    )


def _run(matched: Matched, calls: list[CallStatus]) -> SkillRun:
    lacking = next((call for call in calls if call.required and call.outcome in ("empty", "failed")), None)
    why = f"needs {lacking.capability}: {lacking.detail}" if lacking else matched.why
    skill = matched.skill
    return SkillRun(
        name=skill.name, version=skill.version, origin=skill.origin, ran=not lacking, why=why, calls=tuple(calls)
    )


def _union(answers: list[Answer], held: pl.DataFrame) -> pl.DataFrame:
    """Calls may overlap. A row that two of them return counts once; a line that was logged twice still counts twice."""
    parts = sorted((answer.table for answer in answers if answer.table.height), key=len, reverse=True)
    whole = parts[0] if parts else held.clear()
    for part in parts[1:] if whole.height < held.height else ():  # joins are costly, and add nothing to all there is
        whole = pl.concat(
            [whole, part.join(whole, on=whole.columns, how="anti", nulls_equal=True, maintain_order="left")]
        )
    return whole
