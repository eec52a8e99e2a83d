"""Quote what engineers said of like cases. Memory only explains: a verdict changes through a Skill alone."""

from collections.abc import Sequence
from itertools import takewhile
from typing import TypeVar

from housecall.core.gate import GateReport
from housecall.core.inspection import Finding, Inspection
from housecall.core.phrases import first_few
from housecall.core.report import Passage
from housecall.core.verdicts import Ruling
from housecall.learning.verdicts.traits import alike, finding_traits, gate_traits

MOST_NAMED = 3

R = TypeVar("R", GateReport, Inspection)


def recalled(report: R, rulings: Sequence[Ruling]) -> R:
    """`rulings` are those in force, oldest first."""
    if isinstance(report, GateReport):
        traits = gate_traits(report)
        like: list[Ruling] = [each for each in rulings if each.scene == "gate" and alike(each.traits, traits)]
        return report.model_copy(update={"knowledge": (*_lesson(like, report.event.service), *report.knowledge)})
    return report.model_copy(update={"findings": tuple(_with_lesson(each, rulings) for each in report.findings)})


def _with_lesson(finding: Finding, rulings: Sequence[Ruling]) -> Finding:
    if finding.verdict:  # its check has already said it
        return finding
    traits = finding_traits(finding)
    like = [
        each
        for each in rulings
        if each.scene == "inspect"
        and each.traits.keys() == traits.keys()
        and all(traits[name] <= size for name, size in each.traits.items())  # of a graver one nothing was said
        and not (each.component == finding.component and finding.worse)
    ]
    return finding.model_copy(update={"knowledge": (*_lesson(like, finding.component), *finding.knowledge)})


def _lesson(like: Sequence[Ruling], component: str | None) -> list[Passage]:
    """Cases that agree are merged. One that disagrees retires those before it, and a service's own come first."""
    cases = [each for each in like if each.component == component] or like
    agreeing = list(takewhile(lambda each: each.verdict == cases[-1].verdict, reversed(cases)))
    notes = list(dict.fromkeys(each.note for each in agreeing if each.note))
    if not notes and all(each.was == each.verdict for each in agreeing):
        return []
    where = first_few(list(dict.fromkeys(each.component for each in agreeing)), MOST_NAMED)
    counted = "a like case" if len(agreeing) == 1 else f"{len(agreeing)} like cases"
    return [
        Passage(
            source=f"run {first_few(list(dict.fromkeys(each.run for each in agreeing)), MOST_NAMED)}",
            title=f"Your team said {agreeing[0].verdict} of {counted} on {where}",
            text="\n".join(notes[:MOST_NAMED]),
        )
    ]
