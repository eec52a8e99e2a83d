"""The diagnose agent: what broke, since when, and why it thinks so."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime

from housecall.agents import caveats, findings
from housecall.agents.citing import Citer
from housecall.agents.gathering import gather
from housecall.agents.judging import judge
from housecall.agents.verdict import blind_spot
from housecall.analysis.study import study
from housecall.core.bundle import Bundle
from housecall.core.events import Event
from housecall.core.lessons import Lesson
from housecall.core.redaction import redact_record
from housecall.core.report import Edge, Report
from housecall.signals.recorded import RecordedSource
from housecall.skills.matching import match_skills
from housecall.skills.pool import Pool

MOST_FACTS = 200  # kept with the run, strongest first


async def diagnose_event(
    event: Event,
    bundle: Bundle,
    pool: Pool,
    *,
    run_id: str,
    clock: datetime,
    progress: Callable[[str], None],
    lessons: Sequence[Lesson] = (),
) -> Report:
    matched = match_skills(pool.skills.values(), event)
    progress(f"Running the calls of {len(matched)} Skills")
    data = await gather(matched, event, RecordedSource(bundle))
    progress("Analysing")
    seen = await asyncio.to_thread(study, data.signals, data.tails, event)
    uncovered = caveats.uncovered(bundle, event)
    judged = judge(data.skills, seen, event, lessons, blind_spot(data, seen, bundle.sources, covered=not uncovered))
    suspects, found = judged.suspects, Counter(finding.skill.name for finding in judged.findings)
    unread = caveats.unread(bundle.sources) if judged.verdict != "cause_found" else []
    citer = Citer(bundle.signals.citations)
    causes = tuple(findings.placed(citer.cite(each), data.signals.cluster) for each in findings.causes(suspects, seen))
    periods = findings.periods(causes, seen)
    return redact_record(
        Report(
            id=run_id,
            created_at=clock,
            bundle=bundle.name,
            verdict=judged.verdict,
            reason=judged.reason,
            causes=causes,
            event=event,
            onset=findings.onset(causes, seen),
            baseline=periods.baseline if periods else None,
            window=periods.incident if periods else None,
            skills=tuple(run.model_copy(update={"findings": found[run.name]}) for run in data.runs),
            sources=bundle.sources,
            warnings=(*pool.warnings, *uncovered, *caveats.misnamed(seen, event), *unread, *seen.notes),
            timeline=findings.timeline(causes, seen, event),
            charts=findings.charts(suspects, seen, event),
            graph=tuple(Edge(caller=caller, callee=callee) for caller, callee in seen.graph.edges),
            facts=tuple(map(citer.cite, seen.facts[:MOST_FACTS])),
        )
    )
