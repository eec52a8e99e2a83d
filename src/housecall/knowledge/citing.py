"""Find the passages that bear on what a report says."""

import re
from collections.abc import Sequence
from typing import TypeVar

from housecall.core.gate import GateReport
from housecall.core.inspection import Finding, Inspection
from housecall.core.report import Cause, Report, Run
from housecall.knowledge.library import Library, Query

MOST_CAUSES, MOST_FINDINGS = 3, 40  # nobody reads further
MOST_PASSAGES = 2  # for each
RUNNER_UP = 0.8  # a second passage must score this share of the first
_QUANTITY = re.compile(
    r"(?<![\w.-])(?![45]\d\d\b(?![.,]\d| ?(%|ms|[kMG]i?B)))\d[\d.,:-]*( ?(%|ms|[kMG]i?B|[a-zA-Z])(?!\w))?"
)

_LOGGED = re.compile(r"\blog[^:]*: (.+)")

R = TypeVar("R", Report, GateReport, Inspection)


def cited(report: R, library: Library) -> R:
    if isinstance(report, Inspection):
        return report.model_copy(update={"findings": _each(report.findings, MOST_FINDINGS, report, library)})
    if isinstance(report, GateReport):
        return report.model_copy(update={"diagnosis": _diagnosis_of(report, library)})
    return report.model_copy(update={"causes": _each(report.causes, MOST_CAUSES, report, library)})


def _diagnosis_of(report: GateReport, library: Library) -> Report | None:
    """A document for one of the gate's own Skills applies too."""
    if not (diagnosis := report.diagnosis):
        return None
    both = diagnosis.model_copy(update={"skills": (*report.skills, *diagnosis.skills)})
    return diagnosis.model_copy(update={"causes": _each(diagnosis.causes, MOST_CAUSES, both, library)})


def _each(found: Sequence[Cause | Finding], most: int, run: Run, library: Library) -> tuple[Cause | Finding, ...]:
    first = [_with_passages(each, run, library, leading=not place) for place, each in enumerate(found[:most])]
    return (*first, *found[most:])


def _with_passages(found: Cause | Finding, run: Run, library: Library, *, leading: bool) -> Cause | Finding:
    services = [found.component, *filter(None, [run.event.service] * leading)]
    skills = [each.name for each in run.skills if each.ran]
    question = _question(found)
    hits = library.search(Query(question, services, skills, strict=True), MOST_PASSAGES)
    if not hits and (logged := _LOGGED.search(question)):  # the error alone, without our words around it
        hits = library.search(Query(logged[1], services, skills, strict=True), MOST_PASSAGES)
    hits = [hit for hit in hits if hit.score >= RUNNER_UP * hits[0].score]
    if leading and (alert := run.event.alert):  # runbooks are filed under the names of alerts
        named = library.search(Query(alert.name, services, skills, strict=True), 1)
        hits += [hit for hit in named if alert.name in hit.matched]
    passages = dict.fromkeys([*(hit.passage for hit in hits), *found.knowledge])  # the team's own words come first
    return found.model_copy(update={"knowledge": tuple(passages)})


def _question(found: Cause | Finding) -> str:
    """Without this incident's amounts, and without the component: that a passage names it makes it no answer."""
    summary = re.sub(rf"(?<![\w-]){re.escape(found.component.rpartition('/')[2])}(?![\w-])", "", found.summary)
    return _QUANTITY.sub("", summary)
