"""Turn an engineer's words into cases, and judge a case again."""

import asyncio
from typing import get_args

from housecall.agents.gate import gate_release
from housecall.agents.inspection.observing import observe
from housecall.core.bundle import Bundle
from housecall.core.errors import HousecallError, StoreError
from housecall.core.gate import GateReport, GateVerdict
from housecall.core.inspection import Finding, FindingVerdict, Inspection, Tracked
from housecall.core.phrases import first_few
from housecall.core.redaction import redact_record
from housecall.core.report import Run
from housecall.core.verdicts import Ruling
from housecall.learning.verdicts.traits import finding_traits, gate_traits
from housecall.skills.pool import Pool
from housecall.store import Store
from housecall.store.runs import IncidentNotRunError, NoSuchRunError

GONE = "not found"
RUNS_SEARCHED = 5_000  # for the inspection that last saw a finding


def locate(store: Store, name: str) -> tuple[Run, str]:
    """The run that an id names, or for a finding's id, the inspection that last saw it and that id in full."""
    start = name.strip().lower()
    found = [each.finding.id for each in store.findings.all() if start and each.finding.id.startswith(start)]
    try:
        run = store.runs.get(name)
    except StoreError as error:
        if not found:
            if isinstance(error, NoSuchRunError) and not isinstance(error, IncidentNotRunError):
                raise StoreError(
                    f"No run or finding starts with '{name}'. `housecall runs` and `housecall findings` list them."
                ) from None
            raise
    else:
        if not found:
            return run, ""
        found.append(run.id)
    if len(found) > 1:
        raise StoreError(f"Several runs or findings start with '{name}': {first_few(found, 4)}. Give more of the id.")
    inspections = (store.runs.get(each.id) for each in store.runs.recent(RUNS_SEARCHED) if each.scene == "inspect")
    for run in inspections:
        if isinstance(run, Inspection) and any(each.id == found[0] for each in _seen(run)):
            return run, found[0]
    raise StoreError(f"The inspection that found {found[0]} is no longer stored. Run `housecall inspect` again.")


def rulings(run: Run, finding: str, verdict: str | None, note: str = "") -> list[Ruling]:
    """No verdict confirms. That is one case, or for a whole inspection one for each open finding."""
    if isinstance(run, GateReport):
        word = _word(verdict, get_args(GateVerdict), "a gate") or run.verdict
        ruling = Ruling(
            scene="gate",
            run=run.id,
            component=run.event.service or "",
            was=run.verdict,
            verdict=word,
            note=note,
            traits=gate_traits(run),
        )
        return [redact_record(ruling)]
    if not isinstance(run, Inspection):
        raise HousecallError(f"Run {run.id} is a diagnosis. Correct it with --cause, not --verdict.")
    given = _word(verdict, get_args(FindingVerdict), "a finding")
    chosen = [each for each in _seen(run) if (each.id == finding if finding else each.status == "open")]
    if not chosen:
        raise HousecallError(f"Inspection {run.id} has no open finding to {'correct' if given else 'confirm'}.")
    if given and len(chosen) > 1:
        ids = first_few([each.id for each in chosen], 5)
        raise HousecallError(f"Inspection {run.id} has {len(chosen)} findings. Give the id of one: {ids}.")
    return [redact_record(_of_finding(run, each, given, note)) for each in chosen]


def _of_finding(run: Inspection, finding: Finding, verdict: str | None, note: str) -> Ruling:
    return Ruling(
        scene="inspect",
        run=run.id,
        finding=finding.id,
        component=finding.component,
        was=verdict_on(finding),
        verdict=verdict or verdict_on(finding),
        note=note,
        traits=finding_traits(finding),
    )


def _seen(run: Inspection) -> list[Finding]:
    return [each for each in (*run.findings, *run.muted) if each.checked]


def _word(verdict: str | None, words: tuple[str, ...], what: str) -> str | None:
    if verdict is not None and verdict.strip().lower() not in words:
        raise HousecallError(f"--verdict for {what} is {', '.join(words[:-1])} or {words[-1]}, not '{verdict}'.")
    return verdict and verdict.strip().lower()


def verdict_on(finding: Finding) -> str:
    return "noise" if finding.verdict == "noise" else finding.severity


def replayed(ruling: Ruling, run: Run, bundle: Bundle, pool: Pool) -> str:
    """The verdict that these Skills give the case."""
    if isinstance(run, GateReport):
        return gated(run, bundle, pool).verdict
    tracked = sighted(ruling, run, bundle, pool)
    if tracked is None:
        return "noise" if ruling.verdict == "noise" else GONE
    return verdict_on(tracked.finding)


def gated(run: GateReport, bundle: Bundle, pool: Pool) -> GateReport:
    release = bundle.release or run.event.release
    assert release
    return asyncio.run(gate_release(release, bundle, pool, run_id=run.id, clock=run.created_at, progress=_quiet))


def sighted(ruling: Ruling, run: Run, bundle: Bundle, pool: Pool) -> Tracked | None:
    assert isinstance(run, Inspection)
    look = asyncio.run(observe(run.event, bundle, pool, scope=run.scope, progress=_quiet))
    return next((each for each in look.seen if each.finding.id == ruling.finding), None)


def _quiet(step: str) -> None:
    pass
