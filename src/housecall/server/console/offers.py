"""The fix that a diagnosis offers, on the page of its incident or run."""

from collections.abc import Callable
from functools import partial

from housecall.core.errors import HousecallError
from housecall.core.fixes import ENDED, Fix
from housecall.core.incidents import Incident
from housecall.core.report import Report
from housecall.server import fixing
from housecall.server.console.dry_runs import DryRuns
from housecall.server.console.routes import REFRESH_HEADER, Done, Pages, Show, Visit
from housecall.server.fixing import Decider, DryRun


def values(visit: Visit, report: Report | None, incident: Incident | None = None) -> dict[str, object]:
    fixes = fixing.related(visit.store, run_id=report.id if report else "", incident_id=incident.id if incident else "")
    if report is None or not _worth_offering(visit, report, incident, fixes):
        return {"fixes": fixes, "reading": None}
    work = partial(fixing.offered, visit.context, report.id)
    said = tuple((each.answer, each.status) for each in visit.store.corrections.of_run(report.id))  # may withdraw it
    return {"fixes": fixes, **dry_run_values(visit, ("offer", report.id, said), fixes, work)}


def _worth_offering(visit: Visit, report: Report, incident: Incident | None, fixes: list[Fix]) -> bool:
    if report.verdict != "cause_found" or not visit.context.settings.config.devices:
        return False
    if incident and (incident.status != "open" or incident.noise or incident.merged_into):
        return False
    just_done = any(each.run_id == report.id and each.status != "stopped" for each in fixes[:1])
    return not just_done and all(each.status in ENDED for each in fixes)


def dry_run_values(visit: Visit, key: object, earlier: list[Fix], work: Callable[[], DryRun]) -> dict[str, object]:
    """It is read anew when another fix has been made, or the stop switch has moved."""
    known = (key, *(each.id for each in earlier), visit.store.guard.stopped())
    reading = _dry_runs(visit).get(known, work, visit.now, refreshing=REFRESH_HEADER in visit.request.headers)
    steps = reading.dry_run.steps if reading.dry_run else ()
    awaiting = [each.change for each in steps if each.change and each.permission == "needs_approval"]
    return {"reading": reading, "barred": decider(visit).cannot_approve(awaiting) if awaiting else ""}


def carry_out(visit: Visit, work: Callable[[], DryRun]) -> Done:
    try:
        fix = decider(visit).carry_out(work(), visit.typed("seen"))
    finally:
        _dry_runs(visit).forget()  # so that a refusal is shown beside the dry run as it is now
    return Done(fix.id, then=f"/fixes/{fix.id}")


def add_form(router: Pages, path: str, page: Show) -> None:
    @router.change(f"{path}/fix", None, on=page)
    def accept(visit: Visit, name: str) -> Done:
        if not (run := visit.typed("about")):
            raise HousecallError("The form does not say which diagnosis it is about. Reload the page.")
        return carry_out(visit, partial(fixing.offered, visit.context, run))


def decider(visit: Visit) -> Decider:
    return Decider(visit.context, visit.actor, visit.address)


def _dry_runs(visit: Visit) -> DryRuns:
    dry_runs: DryRuns = visit.request.app.state.dry_runs
    return dry_runs
