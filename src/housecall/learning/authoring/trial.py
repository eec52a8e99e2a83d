"""Validate a Skill by running it, alone."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from housecall.agents.gathering import gather
from housecall.analysis.study import study
from housecall.core.bundle import Bundle
from housecall.core.report import CallStatus
from housecall.learning.authoring.ground import Ground
from housecall.signals.recorded import RecordedSource
from housecall.skills.checks import Finding, apply_checks
from housecall.skills.matching import Matched
from housecall.skills.pool import Pool
from housecall.skills.skill import Skill
from housecall.skills.spec import Call

TRIED = "Tried:"


@dataclass(frozen=True)
class Trial:
    calls: tuple[tuple[Call, CallStatus], ...]
    findings: tuple[Finding, ...]  # the strongest first

    @property
    def barren(self) -> list[Call]:
        return [call for call, status in self.calls if not _gave(status)]

    def complaint(self, calls: Sequence[Call]) -> str | None:
        """About the first of these calls that gave nothing."""
        statuses = (status for call, status in self.calls if call in calls and not _gave(status))
        return next((f"{status.capability} gave no data ({status.detail})" for status in statuses), None)

    @property
    def account(self) -> str:
        gave = f"{TRIED} {len(self.calls) - len(self.barren)} of {len(self.calls)} calls gave data"
        if not self.findings:
            return f"{gave}, and no check found trouble in it."
        return f"{gave}, and its strongest finding was: {self.findings[0].summary}"


async def try_skill(skill: Skill, ground: Ground, *, quick: bool = False) -> Trial:
    """A quick trial runs the calls on one row of each series, and the checks on the facts that are already known."""
    skill = skill.model_copy(update={"match": None, "extends": None})
    if quick:
        bundle = _thinned(ground.bundle, ground.event.at)
    elif ground.reread:
        bundle = await asyncio.to_thread(ground.reread, Pool(skills={skill.name: skill}))
    else:
        bundle = ground.bundle
    data = await gather([Matched(skill, "on trial")], ground.event, RecordedSource(bundle))
    facts = (
        ground.report.facts if quick else (await asyncio.to_thread(study, data.signals, data.tails, ground.event)).facts
    )
    findings = sorted(apply_checks(skill, facts), key=lambda finding: -finding.score)
    return Trial(tuple(zip(skill.calls, data.runs[0].calls, strict=True)), tuple(findings))


def _gave(status: CallStatus) -> bool:
    return status.outcome in ("data", "partial")


def _thinned(bundle: Bundle, at: datetime | None) -> Bundle:
    def thin(table: pl.DataFrame, time: str, *keys: str) -> pl.DataFrame:
        if table.is_empty():
            return table
        near = (pl.col(time) - at).abs().arg_min().fill_null(0) if at else 0
        rows = table.select(time, *keys).with_row_index().group_by(keys).agg(pl.col("index").get(near))
        return table[rows["index"]]

    held = bundle.signals
    metrics, logs = thin(held.metrics, "time", "service", "metric"), thin(held.logs, "time", "service")
    return replace(
        bundle, signals=replace(held, metrics=metrics, logs=logs, spans=thin(held.spans, "start", "service"))
    )
