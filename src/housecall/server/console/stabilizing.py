"""The sessions of `housecall stabilize`, and each service's skills over time."""

from functools import partial

from housecall.core.errors import ConfigError
from housecall.core.stabilizing import Account
from housecall.incidents.coinciding import incidents_during
from housecall.reports import lanes
from housecall.reports import stabilizing as words
from housecall.server.console.drawing import View
from housecall.server.console.paging import read_page
from housecall.server.console.routes import Done, Pages, Visit

router = Pages()


@router.page("/stabilize")
def session_list(visit: Visit) -> View:
    from housecall.api.stabilizing import deciding

    listed, paging = read_page(visit.asked("page"), partial(deciding.page, visit.store))
    return View("sessions.html", "stabilize", live=True, accounts=listed, paging=paging, words=words)


@router.page("/stabilize/{name}")
def session_page(visit: Visit, name: str) -> View:
    from housecall.api.stabilizing import deciding

    account = deciding.account(visit.store, name)
    session, going = account.session, account.status in ("watching", "waiting", "acting")
    timeline = visit.store.stabilizing.timeline(session.id)
    start = next((each.at for each in timeline if each.service), None)
    end = visit.now if going else max([account.seen_at, *(each.at for each in timeline[-1:])])
    since = session.grant.at if session.grant else session.created_at
    return View(
        "session.html",
        "stabilize",
        live=True,
        account=account,
        session=session,
        going=going,
        workflows=visit.store.routing.about(session.id),
        incidents=incidents_during(visit.store, account),
        words=words,
        start=start,
        end=end,
        rows=lanes.rows(session, timeline, start, end) if start else [],
        size=(lanes.WIDTH, lanes.HEIGHT),
        warnings=[each for each in timeline if going and each.kind == "warning" and each.at >= since][-5:],
        barred=_barred(visit, account),
    )


def _barred(visit: Visit, account: Account) -> str:
    from housecall.guard.granting import cannot_approve
    from housecall.guard.rules import policy_from

    if account.status not in ("waiting", "acting"):
        return ""
    try:
        return cannot_approve(policy_from(visit.context.settings)(), account.session, visit.actor.name)
    except ConfigError as error:
        return str(error)


@router.change("/stabilize/{name}/approve", None, on=session_page)
def approve(visit: Visit, name: str) -> Done:
    from housecall.api.stabilizing import deciding

    who = {"seen": visit.typed("seen"), "by": visit.actor.name, "address": visit.address}
    return Done(deciding.approve(visit.store, visit.context.settings, name, **who).session.id)


@router.change("/stabilize/{name}/end", None, on=session_page)
def end(visit: Visit, name: str) -> Done:
    """Its own process hands back, or else the service does."""
    from housecall.api.stabilizing import deciding

    who = {"by": visit.actor.name, "address": visit.address}
    if visit.typed("keep"):
        return Done(deciding.keep(visit.store, visit.context.settings, name, **who).session.id)
    return Done(deciding.close(visit.store, name, **who).session.id)
