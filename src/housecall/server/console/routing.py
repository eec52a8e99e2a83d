"""How calls to models were routed, and what that saved."""

from contextlib import suppress
from datetime import timedelta

from housecall.core.errors import HousecallError
from housecall.core.routing import Verdict
from housecall.core.stabilizing import NoSuchSessionError
from housecall.server.console.drawing import View
from housecall.server.console.paging import PAGE_SIZE, Paging
from housecall.server.console.routes import Done, Pages, Visit
from housecall.store import Store

PERIODS = {"7": 7, "": 30, "90": 90}
_VERDICTS: dict[str, Verdict | None] = {"right": "right", "wrong": "wrong", "undone": None}

router = Pages()


@router.page("/routing")
def routing_page(visit: Visit) -> View:
    from housecall.routing.policies import policy_problem

    routing, days = visit.store.routing, visit.asked("days") if visit.asked("days") in PERIODS else ""
    paging = Paging.of(visit.asked("page"), routing.count())
    return View(
        "routing.html",
        "routing",
        days=days,
        savings=routing.savings(visit.now - timedelta(days=PERIODS[days])),
        policy=visit.store.routing_policies.active(),
        problem=policy_problem(visit.store, visit.home),
        workflows=routing.recent(PAGE_SIZE, paging.offset),
        paging=paging,
    )


@router.page("/routing/{name}")
def workflow_page(visit: Visit, name: str) -> View:
    workflow = visit.store.routing.get(name)
    return View("workflow.html", "routing", workflow=workflow, origin=_origin(visit.store, workflow.run_id))


def _origin(store: Store, name: str) -> tuple[str, str] | None:
    """The page of what a model was asked for, if that is still stored, and the words of a link to it."""
    if not name:
        return None
    if store.runs.titles([name]):
        incident = store.incidents.of_run(name)
        return (f"/incidents/{incident.id}", "The incident") if incident else (f"/runs/{name}", "The report")
    if store.fixes.get(name):
        return f"/fixes/{name}", "The fix"
    with suppress(NoSuchSessionError):
        return f"/stabilize/{store.stabilizing.find(name).session.id}", "The session"
    return None


@router.change("/routing/{name}/judge", "routing.judge", on=workflow_page)
def judge(visit: Visit, name: str) -> Done:
    from housecall.api.routing import judge_route

    if (said := visit.typed("verdict")) not in _VERDICTS:
        raise HousecallError("Say whether the answer was right or wrong.")
    workflow = judge_route(name, _VERDICTS[said], author=visit.actor.name, home=visit.home)
    return Done(workflow.id, "The router takes that into account from now on.", said)
