"""From facts to a verdict: the part of a diagnosis that reads no data, and so can be replayed at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from housecall.agents.findings import shortlist
from housecall.agents.ranking import Suspect, rank
from housecall.agents.verdict import decide
from housecall.analysis.study import Study
from housecall.core.events import Event
from housecall.core.lessons import Lesson
from housecall.core.report import Verdict
from housecall.skills.checks import Finding, apply_checks
from housecall.skills.skill import Skill


@dataclass(frozen=True)
class Judgement:
    findings: list[Finding]
    suspects: list[Suspect]  # those worth showing, best first
    verdict: Verdict
    reason: str


def judge(
    skills: Sequence[Skill], seen: Study, event: Event, lessons: Sequence[Lesson] = (), blind: str | None = None
) -> Judgement:
    found = [finding for skill in skills for finding in apply_checks(skill, seen.facts)]
    suspects, recalled = rank(found, seen.graph, seen.traffic, event), None
    if lessons:
        from housecall.agents.recalling import with_lessons  # a home that has learned nothing does not wait for it

        suspects, recalled = with_lessons(suspects, found, seen, event, lessons)
    verdict, reason = decide(suspects, event, blind)
    if recalled and verdict != "cause_found":
        verdict, reason = "inconclusive", recalled
    return Judgement(found, shortlist(suspects) if verdict != "no_fault" else [], verdict, reason)
