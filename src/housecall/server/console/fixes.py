"""The list of fixes, one fix as it goes, and the stop switch."""

from functools import partial

from housecall.core.approvals import seen
from housecall.core.fixes import ENDED, Fix, Status
from housecall.core.incidents import Page
from housecall.core.undoing import changes_made, unsure_changes
from housecall.reports.fixes import can_undo
from housecall.server import fixing
from housecall.server.console import offers, trajectories
from housecall.server.console.drawing import View
from housecall.server.console.offers import decider
from housecall.server.console.paging import read_page
from housecall.server.console.routes import Done, Pages, Visit
from housecall.server.console.stages import stages
from housecall.store.fixes import UNFINISHED

_SHOWN: dict[str, tuple[Status, ...]] = {"unfinished": UNFINISHED, "ended": ENDED}

router = Pages()


@router.page("/fixes")
def fix_list(visit: Visit) -> View:
    show = visit.asked("show") if visit.asked("show") in _SHOWN else ""
    statuses, fixes = _SHOWN.get(show, ()), visit.store.fixes

    def read(limit: int, offset: int) -> Page[Fix]:
        found = fixes.latest(limit, statuses=statuses, offset=offset)
        return Page[Fix](items=tuple(found), total=fixes.count(statuses=statuses))

    listed, paging = read_page(visit.asked("page"), read)
    return View("fixes.html", "fixes", live=True, fixes=listed, paging=paging, show=show)


@router.change("/fixes/stop", None, on=fix_list)
def stop(visit: Visit) -> Done:
    decider(visit).stop(visit.typed("reason"))
    return Done("")


@router.change("/fixes/resume", None, on=fix_list)
def resume(visit: Visit) -> Done:
    decider(visit).resume()
    return Done("", "Changes may be made again. A fix that was stopped stays stopped.")


@router.page("/fixes/{name}")
def fix_page(visit: Visit, name: str) -> View:
    store = visit.store
    fix = store.fixes.find(name)
    custody = store.fixes.custody(fix.id)
    return View(
        "fix.html",
        "fixes",
        live=True,
        fix=fix,
        stages=stages(fix, store.guard.attempts(fix.id)),
        decisions=[each for each in store.guard.decisions(fix.id) if not each.repeated],
        cancelled_by=custody.cancelled_by if custody else "",
        workflows=store.routing.about(fix.id),
        made=changes_made(fix),
        unsure=unsure_changes(fix),
        asking=_asking(visit, fix),
        **_undo(visit, fix),
        **trajectories.of_fix(visit, fix),
    )


def _asking(visit: Visit, fix: Fix) -> dict[str, str] | None:
    from housecall.api.approving import is_answered

    if fix.status != "waiting" or is_answered(visit.store, fix, visit.now):
        return None
    return {"seen": seen(fix.awaiting), "barred": decider(visit).cannot_approve(fix.awaiting)}


def _undo(visit: Visit, fix: Fix) -> dict[str, object]:
    """Its dry run is shown unasked where the fix did not help."""
    undoings = fixing.related(visit.store, undoes=fix.id)
    possible = can_undo(fix) and all(each.status == "stopped" for each in undoings)
    values: dict[str, object] = {"undoings": undoings, "can_undo": possible, "reading": None}
    if possible and (fix.status != "succeeded" or visit.asked("undo") or visit.form.get("seen")):
        work = partial(fixing.undoing, visit.context, fix.id)
        values |= offers.dry_run_values(visit, ("undo", fix.id), undoings, work)
    return values


@router.change("/fixes/{name}/approve", None, on=fix_page)
def approve(visit: Visit, name: str) -> Done:
    return Done(decider(visit).approve(name, visit.typed("seen")).fix_id)


@router.change("/fixes/{name}/deny", None, on=fix_page)
def deny(visit: Visit, name: str) -> Done:
    return Done(decider(visit).deny(name, visit.typed("reason")).fix_id)


@router.change("/fixes/{name}/cancel", None, on=fix_page)
def cancel(visit: Visit, name: str) -> Done:
    return Done(decider(visit).cancel(name).id)


@router.change("/fixes/{name}/undo", None, on=fix_page)
def undo(visit: Visit, name: str) -> Done:
    return offers.carry_out(visit, partial(fixing.undoing, visit.context, name))
