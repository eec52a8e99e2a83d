"""The gate agent: may this release go on? No model has a say."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import reduce

from housecall.agents.citing import Citer
from housecall.agents.gate_verdict import blind_spots, cautions, decide
from housecall.agents.gathering import gather
from housecall.analysis.releases.scope import with_bystanders
from housecall.analysis.releases.study import study_release
from housecall.core.bundle import Bundle
from housecall.core.events import Event, Release
from housecall.core.gate import Comparison, GateReport
from housecall.core.redaction import redact_record
from housecall.core.report import SkillRun
from housecall.core.tolerances import GateRules
from housecall.signals.recorded import RecordedSource
from housecall.skills.matching import match_skills
from housecall.skills.pool import Pool
from housecall.skills.skill import Skill
from housecall.skills.spec import Match

MOST_COMPARISONS = 200  # kept with the run, worst first


def release_event(release: Release, namespace: str | None) -> Event:
    return Event(scene="gate", release=release, at=release.started_at, service=release.service, namespace=namespace)


async def gate_release(
    release: Release, bundle: Bundle, pool: Pool, *, run_id: str, clock: datetime, progress: Callable[[str], None]
) -> GateReport:
    event = release_event(release, bundle.focus.namespace)
    matched = match_skills(pool.skills.values(), event)
    progress(f"Running the calls of {len(matched)} Skills")
    data = await gather(matched, event, RecordedSource(bundle))
    progress("Comparing the versions")
    # Skills choose what is judged. What else the bundle holds can only excuse a release, or name the services.
    metrics = with_bystanders(data.signals.metrics, bundle.signals.metrics, release.service)
    signals = replace(data.signals, metrics=metrics)
    ordered = _most_specific_first([each.skill for each in matched])
    seen = await asyncio.to_thread(study_release, signals, release, rules_of(ordered), bundle.now)
    decision = decide(seen, blind_spots(bundle, data.runs, pool))
    return redact_record(
        GateReport(
            id=run_id,
            created_at=clock,
            bundle=bundle.name,
            event=release_event(seen.release, event.namespace),
            verdict=decision.verdict,
            reasons=decision.reasons,
            against=seen.against,
            window=seen.window,
            requests=None if seen.requests is None else round(seen.requests),
            wait=decision.wait,
            next_steps=decision.steps,
            comparisons=tuple(map(Citer(bundle.signals.citations).cite, seen.comparisons[:MOST_COMPARISONS])),
            skills=_credited(data.runs, ordered, seen.comparisons),
            sources=bundle.sources,
            warnings=(*pool.warnings, *(cautions(seen, bundle.signals.logs) if decision.verdict == "pass" else ())),
        )
    )


def deciding_skills(pool: Pool, event: Event) -> list[Skill]:
    """Those that match a release, the one with the last word first."""
    return _most_specific_first([each.skill for each in match_skills(pool.skills.values(), event)])


def _most_specific_first(skills: Sequence[Skill]) -> list[Skill]:
    """Of two that are alike, the one that extends the other comes first, and then the one for a single service."""
    extended = {skill.extends for skill in skills if skill.extends != skill.name}

    def precedence(skill: Skill) -> tuple[object, ...]:
        return _specificity(skill), skill.name not in extended, len((skill.match or Match()).services) == 1

    return sorted(skills, key=precedence, reverse=True)


def rules_of(ordered: Sequence[Skill]) -> GateRules:
    """What an heir merely inherited must not outrank another Skill's own words."""
    layers = [skill.own_gate for skill in ordered] + [skill.gate for skill in ordered]
    return reduce(GateRules.over, layers, GateRules())


def _credited(runs: Sequence[SkillRun], ordered: Sequence[Skill], found: Sequence[Comparison]) -> tuple[SkillRun, ...]:
    """What stands in a release's way counts as the findings of the Skill that had the last word."""
    deciding = next((skill.name for skill in ordered if skill.gate), None)
    findings = {"findings": sum(not each.harmless for each in found)}
    return tuple(run.model_copy(update=findings) if run.name == deciding else run for run in runs)


def _specificity(skill: Skill) -> tuple[bool, int, int]:
    match = skill.match or Match()
    services, namespaces = (
        0 if not patterns else 1 if any("*" in each or "?" in each for each in patterns) else 2
        for patterns in (match.services, match.namespaces)
    )
    return skill.origin == "user", services, namespaces
