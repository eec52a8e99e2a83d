"""A diagnosis's facts, kept so that it can be judged again without reading its data."""

import asyncio
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from housecall.agents.gathering import gather, plan, settle
from housecall.agents.judging import Judgement, judge
from housecall.agents.recalling import outline_of
from housecall.analysis.graph import CallGraph
from housecall.analysis.study import Study, study
from housecall.core.bundle import Bundle
from housecall.core.catalogue import Request
from housecall.core.events import Event
from housecall.core.facts import Evidence, Fact
from housecall.core.lessons import Lesson, Outline
from housecall.core.records import Record
from housecall.core.redaction import redact_record
from housecall.core.report import Outcome, Report
from housecall.signals.answer import Answer
from housecall.signals.bundle import read_bundle
from housecall.signals.recorded import RecordedSource
from housecall.skills.matching import match_skills
from housecall.skills.pool import Pool
from housecall.skills.skill import Skill

MOST_FACTS = 2_000  # the strongest; ranking weighs no more than a few hundred components


class Snapshot(Record):
    """Stored, but only as a cache: one that another release made is taken anew from the case's bundle."""

    version: Literal[1] = 1
    release: str
    event: Event
    facts: tuple[Fact, ...]
    edges: tuple[tuple[str, str], ...] = ()
    traffic: dict[str, float] = {}
    nodes: dict[str, tuple[str, ...]] = {}
    services: tuple[str, ...] = ()
    asked: tuple[tuple[Request, Outcome, bool], ...] = ()  # each request, its outcome, and whether its answer was used

    @property
    def study(self) -> Study:
        return Study(
            facts=list(self.facts),
            graph=CallGraph(self.edges),
            draw=lambda fact: None,
            episode=None,
            felt=False,
            periods={},
            traffic=self.traffic,
            services=set(self.services),
            notes=[],
            nodes=self.nodes,
        )

    def serves(self, pool: Pool) -> bool:
        """Whether these Skills would read the very same data, and so see these facts."""
        return self.release == _release() and self._running(pool) is not None

    def judged(self, pool: Pool, lessons: Sequence[Lesson] = ()) -> Judgement:
        skills = self._running(pool)
        if skills is None:
            skills = [each.skill for each in match_skills(pool.skills.values(), self.event)]
        return judge(skills, self.study, self.event, lessons)

    def outline(self, pool: Pool) -> Outline:
        return outline_of(self.judged(pool).findings, self.study, self.event)

    def _running(self, pool: Pool) -> list[Skill] | None:
        matched = match_skills(pool.skills.values(), self.event)
        plans = plan(matched, self.event)
        answers: dict[Request | str, Answer] = {request: _answer(outcome) for request, outcome, _ in self.asked}
        if any(isinstance(request, Request) and request not in answers for own in plans for _, request in own):
            return None
        runs, used = settle(matched, plans, answers)
        # A request that gave nothing adds nothing, whoever makes it.
        if any((request in used) != was for request, outcome, was in self.asked if outcome in ("data", "partial")):
            return None
        return [each.skill for each, run in zip(matched, runs, strict=True) if run.ran]


def take(event: Event, bundle: Bundle, pool: Pool) -> Snapshot:
    data = asyncio.run(gather(match_skills(pool.skills.values(), event), event, RecordedSource(bundle)))
    seen = study(data.signals, data.tails, event)
    snapshot = Snapshot(
        release=_release(),
        event=event,
        facts=tuple(map(_bare, seen.facts[:MOST_FACTS])),
        edges=seen.graph.edges,
        traffic=seen.traffic,
        nodes=dict(seen.nodes),
        services=tuple(sorted(seen.services)),
    )
    asked = tuple((request, outcome, request in data.used) for request, outcome in data.outcomes.items())
    return redact_record(snapshot).model_copy(update={"asked": asked})


def from_report(report: Report) -> Snapshot:
    """For a run that was stored without its bundle. Every Skill that matches then judges the report's facts."""
    edges = tuple((edge.caller, edge.callee) for edge in report.graph)
    return Snapshot(release="", event=report.event, facts=tuple(map(_bare, report.facts)), edges=edges)


def unpack(archive: bytes) -> Bundle:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "case.zip")).write_bytes(archive)
        return read_bundle(path)


def _bare(fact: Fact) -> Fact:
    """Ranking asks only which source a fact came from."""
    return fact.model_copy(update={"evidence": (Evidence(source=fact.evidence[0].source, query="", detail=""),)})


@cache
def _answer(outcome: Outcome) -> Answer:
    return Answer(outcome)


@cache
def _release() -> str:
    return version("housecall")
