"""Reports, cut to what a model has room for. Each says what it left out."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import AwareDatetime, Field

from housecall.core.facts import Evidence
from housecall.core.gate import Comparison, GateReport, GateVerdict, Status
from housecall.core.inspection import Finding, Inspection, Severity
from housecall.core.phrases import counted
from housecall.core.records import Record, Window
from housecall.core.report import Cause, Outcome, Passage, Report, Run, Verdict
from housecall.reports import story

MOST_CAUSES = 3
MOST_COMPARISONS = 6
MOST_EVIDENCE = 4  # for each cause; a finding or a comparison gets half
MOST_LINES = 8  # of any other list
MOST_PASSAGES = 2


class Gap(Record):
    source: str
    outcome: Outcome
    detail: str


class Brief(Record):
    gaps: tuple[Gap, ...] = Field(description="Sources that failed or were cut. Silence from one is not health.")
    warnings: tuple[str, ...]
    left_out: tuple[str, ...] = Field(description="What the whole report holds beyond this result.")


class Suspect(Record):
    component: str
    summary: str
    confidence: float = Field(ge=0, le=1)
    since: AwareDatetime | None = None
    affected: tuple[str, ...]
    evidence: tuple[Evidence, ...]
    next_steps: tuple[str, ...]
    knowledge: tuple[Passage, ...]

    @classmethod
    def of(cls, cause: Cause) -> Self:
        return cls(
            **cause.model_dump(include={"component", "summary", "confidence", "since"}),
            affected=cause.affected[:MOST_LINES],
            evidence=cause.evidence[:MOST_EVIDENCE],
            next_steps=cause.next_steps[:MOST_LINES],
            knowledge=cause.knowledge[:MOST_PASSAGES],
        )


class Diagnosis(Brief):
    verdict: Verdict
    reason: str
    causes: tuple[Suspect, ...] = Field(description="Best first. Unless the verdict is cause_found, only leads.")
    window: Window | None = None

    @classmethod
    def of(cls, report: Report) -> Self:
        causes = report.causes[:MOST_CAUSES]
        left_out = _beyond(report.causes, MOST_CAUSES, "weaker suspect") + _evidence(causes, MOST_EVIDENCE)
        return cls(
            **dict(_brief(report, left_out)),
            verdict=report.verdict,
            reason=report.reason,
            causes=tuple(map(Suspect.of, causes)),
            window=report.window,
        )


class Measure(Record):
    subject: str
    status: Status
    summary: str
    evidence: tuple[Evidence, ...]

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        told = comparison.model_dump(include={"subject", "status", "summary"})
        return cls(**told, evidence=comparison.evidence[: MOST_EVIDENCE // 2])


class Judgement(Brief):
    verdict: GateVerdict = Field(description="hold means too little is known. It is not a pass.")
    reasons: tuple[str, ...]
    wait_seconds: int | None = Field(default=None, description="On a hold: about how long until asking again helps.")
    comparisons: tuple[Measure, ...] = Field(description="The new version beside the old, worst first.")
    next_steps: tuple[str, ...]
    cause: Suspect | None = Field(default=None, description="On a fail, if a diagnosis found one.")

    @classmethod
    def of(cls, report: GateReport) -> Self:
        comparisons, diagnosis = report.comparisons[:MOST_COMPARISONS], report.diagnosis
        left_out = (
            _beyond(report.comparisons, MOST_COMPARISONS, "comparison")
            + _beyond(report.reasons, MOST_LINES, "reason")
            + _evidence(comparisons, MOST_EVIDENCE // 2)
        )
        return cls(
            **dict(_brief(report, left_out)),
            verdict=report.verdict,
            reasons=report.reasons[:MOST_LINES],
            wait_seconds=report.wait.seconds if report.wait else None,
            comparisons=tuple(map(Measure.of, comparisons)),
            next_steps=report.next_steps[:MOST_LINES],
            cause=Suspect.of(diagnosis.causes[0]) if diagnosis and diagnosis.headline.component else None,
        )


class Risk(Record):
    component: str
    severity: Severity
    summary: str
    due: AwareDatetime | None = Field(default=None, description="When it is expected to run out or expire.")
    evidence: tuple[Evidence, ...]
    next_steps: tuple[str, ...]

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(
            **finding.model_dump(include={"component", "severity", "summary"}),
            due=finding.due.at if finding.due else None,
            evidence=finding.evidence[: MOST_EVIDENCE // 2],
            next_steps=finding.next_steps[:MOST_LINES],
        )


class Risks(Brief):
    verdict: Literal["findings", "clear", "incomplete"] = Field(
        description="incomplete: nothing was found, but not all could be read."
    )
    reason: str
    findings: tuple[Risk, ...] = Field(description="Worst first.")

    @classmethod
    def of(cls, report: Inspection, limit: int) -> Self:
        findings = report.findings[:limit]
        left_out = _beyond(report.findings, limit, "finding") + _evidence(findings, MOST_EVIDENCE // 2)
        return cls(
            **dict(_brief(report, left_out)),
            verdict=report.verdict,
            reason=report.reason,
            findings=tuple(map(Risk.of, findings)),
        )


def _brief(run: Run, left_out: tuple[str, ...]) -> Brief:
    unread = story.unread(run)
    return Brief(
        gaps=tuple(Gap(source=each.name, outcome=each.outcome, detail=each.detail) for each in unread[:MOST_LINES]),
        warnings=run.warnings[:MOST_LINES],
        left_out=left_out + _beyond(unread, MOST_LINES, "gap") + _beyond(run.warnings, MOST_LINES, "warning"),
    )


def _beyond(things: Sequence[object], limit: int, noun: str) -> tuple[str, ...]:
    return (counted(len(things) - limit, noun),) if len(things) > limit else ()


def _evidence(claims: Sequence[Cause | Comparison | Finding], limit: int) -> tuple[str, ...]:
    more = sum(len(claim.evidence[limit:]) for claim in claims)
    return (f"{counted(more, 'piece')} of evidence",) if more else ()
