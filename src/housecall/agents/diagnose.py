"""The diagnose agent: what broke, since when, and why it thinks so."""

import asyncio
from collections.abc import Callable
from datetime import datetime

from housecall.agents import caveats, findings
from housecall.agents.citing import Citer
from housecall.agents.gathering import gather
from housecall.agents.ranking import rank
from housecall.agents.verdict import blind_spot, decide
from housecall.analysis.study import study
from housecall.core.bundle import Bundle
from housecall.core.events import Event
from housecall.core.redaction import redact_record
from housecall.core.report import Edge, Report
from housecall.signals.recorded import RecordedSource
from housecall.skills.checks import apply_checks
from housecall.skills.matching import match_skills
from housecall.skills.pool import Pool

MOST_FACTS = 200  # kept with the run, strongest first


async def diagnose_event(
    event: Event, bundle: Bundle, pool: Pool, *, run_id: str, clock: datetime, progress: Callable[[str], None]
) -> Report:
    matched = match_skills(pool.skills.values(), event)
    progress(f"Running the calls of {len(matched)} Skills")
    data = await gather(matched, event, RecordedSource(bundle))
    progress("Analysing")
    seen = await asyncio.to_thread(study, data.signals, data.tails, event)
    found = {skill.name: apply_checks(skill, seen.facts) for skill in data.skills}
    suspects = rank([finding for own in found.values() for finding in own], seen.graph, seen.traffic, event)
    uncovered = caveats.uncovered(bundle, event)
    verdict, reason = decide(suspects, event, blind_spot(data, seen, bundle.sources, covered=not uncovered))
    suspects = findings.shortlist(suspects) if verdict != "no_fault" else []
    unread = caveats.unread(bundle.sources) if verdict != "cause_found" else []
    citer = Citer(bundle.signals.citations)
    causes = tuple(map(citer.cite, findings.causes(suspects, seen)))
    periods = findings.periods(causes, seen)
    left_out = [f"The Skill {each.folder.name} was left out: {each.problems[0]}" for each in pool.broken]
    return redact_record(
        Report(
            id=run_id,
            created_at=clock,
            bundle=bundle.name,
            verdict=verdict,
            reason=reason,
            causes=causes,
            event=event,
            onset=findings.onset(causes, seen),
            baseline=periods.baseline if periods else None,
            window=periods.incident if periods else None,
            skills=tuple(run.model_copy(update={"findings": len(found.get(run.name, ()))}) for run in data.runs),
            sources=bundle.sources,
            warnings=(*left_out, *uncovered, *unread, *caveats.misnamed(seen, event), *seen.notes),
            timeline=findings.timeline(causes, seen, event),
            charts=findings.charts(suspects, seen, event),
            graph=tuple(Edge(caller=caller, callee=callee) for caller, callee in seen.graph.edges),
            facts=tuple(map(citer.cite, seen.facts[:MOST_FACTS])),
        )
    )
