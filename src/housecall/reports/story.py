"""What every view says of a report, so that no view claims more than another."""

from dataclasses import dataclass
from datetime import datetime

from housecall.core.facts import Fact
from housecall.core.folding import folded
from housecall.core.phrases import counted
from housecall.core.report import (
    CallStatus,
    Cause,
    Chart,
    Explanation,
    Moment,
    Outcome,
    Report,
    Run,
    SkillRun,
    SourceStatus,
)
from housecall.reports.spending import spend_text
from housecall.reports.text import instant, period

_VERDICTS = {"cause_found": "Cause found", "inconclusive": "Inconclusive", "no_fault": "No fault found"}
_WORST_FIRST: tuple[Outcome, ...] = ("failed", "partial", "empty", "data")


@dataclass(frozen=True)
class Story:
    verdict: str
    first: Cause | None  # the cause, or else the best lead
    found: bool  # whether `first` may be called the cause
    others: tuple[Cause, ...]
    since: datetime | None
    steps: tuple[str, ...]
    sources: tuple[SourceStatus, ...]  # worst first
    unread: tuple[SourceStatus, ...]  # failed or partial
    charts: tuple[Chart, ...]  # of `first`; with no suspect, all that the report has
    other_charts: tuple[Chart, ...]

    @property
    def others_title(self) -> str:
        return "Other suspects" if self.found else "Other leads"

    @property
    def affected_title(self) -> str:
        return "Affected" if self.found else "Would explain"


def tell(report: Report) -> Story:
    first = report.causes[0] if report.causes else None
    found = report.verdict == "cause_found" and first is not None
    drawable = [chart for chart in report.charts if chart.points]
    return Story(
        verdict=_VERDICTS[report.verdict],
        first=first,
        found=found,
        others=report.causes[1:],
        since=(first.since or (report.onset if found else None)) if first else None,
        steps=(*offered(report), *(first.next_steps if first else ())) or _ways_forward(report),
        sources=worst_first(report),
        unread=unread(report),
        charts=tuple(chart for chart in drawable if first is None or chart.component == first.component),
        other_charts=tuple(chart for chart in drawable if first and chart.component != first.component),
    )


def offered(report: Report) -> tuple[str, ...]:
    """The step that leads to the fix. A backtick from telemetry must not pass its own text off as a command."""
    if not report.offer:
        return ()
    what = f"{report.offer.summary.rstrip('.')}, on {report.offer.device}".replace("`", "'")
    return (f"{what}. For a dry run: `housecall fix {report.id}`.",)


def worst_first(run: Run) -> tuple[SourceStatus, ...]:
    return tuple(sorted(folded(run.sources), key=lambda source: _WORST_FIRST.index(source.outcome)))


def unread(run: Run) -> tuple[SourceStatus, ...]:
    return tuple(source for source in worst_first(run) if source.outcome in ("failed", "partial"))


def _ways_forward(report: Report) -> tuple[str, ...]:
    """Advice about the diagnosis itself, for when no Skill had any about the system."""
    steps = []
    live = any(source.capability for source in report.sources)
    if any(source.outcome == "failed" for source in report.sources):
        steps.append("Mend the sources that failed, and diagnose again.")
    if live and any(source.outcome != "data" and source.capability == "metrics.series" for source in report.sources):
        steps.append("Run `housecall doctor` to see what each source holds.")
    if report.verdict != "cause_found" and report.window and report.event.at is None:
        steps.append("If you know when the trouble began, diagnose again with `--at TIME` to look there.")
    if report.verdict == "inconclusive" and not live:
        steps.append("Add what the bundle lacks of metrics, logs, spans, changes and Kubernetes state.")
    return tuple(steps)


def setting(report: Report) -> list[tuple[str, str]]:
    """What was asked and which time was analysed, as labelled lines."""
    event = report.event
    lines = []
    if alert := event.alert:
        name = f"{alert.name} on {alert.service}" if alert.service else alert.name
        fired = f", fired {instant(alert.started_at)}" if alert.started_at else ""
        lines.append(("Alert", name + fired + (f": {alert.summary}" if alert.summary else "")))
    asked = {"near": event.at and instant(event.at), "service": event.service, "namespace": event.namespace}
    if any(asked.values()):
        lines.append(("Focus", ", ".join(f"{name} {value}" for name, value in asked.items() if value)))
    lines.append(("Onset", instant(report.onset) if report.onset else "the data shows no moment of change"))
    if report.window:
        lines.append(("Window", period(report.window)))
    if report.baseline:
        lines.append(("Baseline", period(report.baseline)))
    return lines


def subject(moment: Moment) -> str:
    """A moment's component, unless its text names it anyway."""
    return "" if moment.component in moment.text.split() else moment.component


def skill_result(skill: SkillRun) -> str:
    return f"ran, {counted(skill.findings, 'finding')}" if skill.ran else "did not run"


def call_name(call: CallStatus) -> str:
    parameters = ", ".join(f"{name}={value}" for name, value in call.parameters.items())
    return f"{call.capability}({parameters})" if parameters else call.capability


def call_result(call: CallStatus) -> str:
    return ("required; " if call.required else "") + answer(call)


def answer(status: SourceStatus | CallStatus) -> str:
    rows = f", {counted(status.rows, 'row')}" if status.rows else ""
    return status.outcome + rows + (f": {status.detail}" if status.detail else "")


def observation(fact: Fact) -> str:
    seen = ": ".join(filter(None, [fact.field, fact.observed]))
    return seen + (f" (expected {fact.expected})" if fact.expected else "")


def byline(said: Explanation) -> str:
    cost = "paid for earlier" if said.reused and not said.spend.calls else spend_text(said.spend)
    if said.text:
        return f"Written by the model {said.model} ({cost}). It may be wrong."
    return f"The model {said.model} said nothing that the evidence bears out ({cost})."


def promotion(said: Explanation) -> str:
    return said.promoted and f"The model moved {said.promoted} to the front of leads that were close."


def remarks(said: Explanation) -> list[str]:
    """What was done for the model, and to its answer."""
    calls = (
        f"It asked for {' '.join(filter(None, [each.capability, each.service, each.name]))}: {each.detail}"
        for each in said.lookups
    )
    dropped = f"Dropped for want of evidence: {counted(said.dropped, 'statement')}." if said.dropped else ""
    cut = f"Cut from its prompt: {'; '.join(said.cut)}." if said.cut else ""
    return list(filter(None, [promotion(said), *calls, dropped, cut]))
