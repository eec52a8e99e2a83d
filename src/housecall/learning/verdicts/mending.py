"""The smallest edit to a Skill that gives an engineer's verdict."""

from dataclasses import dataclass, field
from typing import Literal

from housecall.core.bundle import Bundle
from housecall.core.gate import GateReport
from housecall.core.proposals import Files
from housecall.core.report import Run
from housecall.core.verdicts import Ruling
from housecall.learning.verdicts.loosening import loosen
from housecall.learning.verdicts.regrading import regrade
from housecall.learning.verdicts.tightening import tighten
from housecall.learning.verdicts.traits import gate_traits
from housecall.learning.verdicts.trials import Bench, NoEditError, Tuning
from housecall.skills.pool import Pool

_LENIENCE = ("fail", "hold", "pass")


@dataclass(frozen=True)
class Mend:
    ruling: Ruling  # with any traits that only the edit brought to light
    summary: str  # what the edit does, or why there is none
    skill: str = ""
    files: Files = field(default_factory=dict)
    blame: Literal["data", "reasoning", ""] = ""


def mend(ruling: Ruling, run: Run, bundle: Bundle, pool: Pool) -> Mend:
    """Every edit is tried on the stored bundle before it is offered."""
    try:
        if isinstance(run, GateReport):
            return _mend_gate(ruling, Bench(run, bundle, pool, ruling.note))
        skill, files, summary = regrade(ruling, run, bundle, pool)
    except NoEditError as error:
        return Mend(ruling, str(error))
    return Mend(ruling, summary, skill, files, "reasoning")


def _mend_gate(ruling: Ruling, bench: Bench) -> Mend:
    now = bench.judged(Tuning()).verdict
    if now == ruling.verdict:
        raise NoEditError(f"The Skills already say {now} of this release.")
    change = loosen if _LENIENCE.index(ruling.verdict) > _LENIENCE.index(now) else tighten
    tuning = change(bench, ruling.verdict)
    report = bench.judged(tuning)
    return Mend(
        ruling.model_copy(update={"traits": gate_traits(report) or ruling.traits}),
        f"For {bench.service} only: {tuning.words}.",
        bench.skill,
        bench.files(tuning),
        "data" if tuning.metrics or tuning.settings else "reasoning",
    )
