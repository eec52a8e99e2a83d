"""Fixes, their approval, and the stop switch."""

from typing import Annotated

from fastapi import HTTPException, Request, Response
from pydantic import Field

from housecall.core.access import Actor
from housecall.core.approvals import Decision, Sending, Stop, seen
from housecall.core.fixes import Fix, Status
from housecall.core.incidents import Page
from housecall.core.records import Record
from housecall.server import fixing
from housecall.server.access import Responder, Viewer, address_of
from housecall.server.context import Here, context_of
from housecall.server.fixing import Decider, DryRun
from housecall.server.routes.shapes import Name, Paging, Words, new_router

router = new_router("fixes")


class Followed(Fix):
    seen: str = Field(description="Names what is in `awaiting`. To approve that, send it back.")
    decisions: tuple[Decision, ...]
    under_way: tuple[Sending, ...] = Field(description="What was sent, and has no outcome yet.")


class Consent(Record):
    seen: Annotated[Name, Field(description="As it came with what you were shown.")]


class Reason(Record):
    reason: Words = ""


class Switch(Record):
    stop: Stop | None = Field(description="None while changes may be made.")


@router.get("/runs/{id}/offer")
def get_offer(id: Name, here: Here, _: Viewer) -> DryRun:
    """The dry run of the fix that a diagnosis offers. It reads the device, and changes nothing."""
    return fixing.offered(here, here.store.runs.get(id).id)


@router.post("/runs/{id}/offer")
def accept_offer(id: Name, consent: Consent, request: Request, here: Here, actor: Responder) -> Fix:
    """Approve and start it, unless a new dry run shows anything else."""
    return _decider(request, actor).carry_out(fixing.offered(here, here.store.runs.get(id).id), consent.seen)


@router.get("/fixes")
def list_fixes(here: Here, _: Viewer, page: Paging, status: Status | None = None) -> Page[Fix]:
    """Newest first."""
    fixes, statuses = here.store.fixes, [status] if status else []
    listed = fixes.latest(page.limit, statuses=statuses, offset=page.offset)
    return Page[Fix](items=tuple(listed), total=fixes.count(statuses=statuses))


@router.get("/fixes/{id}")
def get_fix(id: Name, here: Here, _: Viewer) -> Followed:
    fix, guard = here.store.fixes.find(id), here.store.guard
    return Followed(
        **dict(fix),
        seen=seen(fix.awaiting) if fix.status == "waiting" else "",
        decisions=tuple(guard.decisions(fix.id)),
        under_way=tuple(each for each in guard.attempts(fix.id) if each.attempt is None),
    )


@router.post("/fixes/{id}/approve")
def approve_fix(id: Name, consent: Consent, request: Request, actor: Responder) -> Decision:
    """In the token's name, and only if the fix waits for exactly what `seen` names."""
    return _decider(request, actor).approve(id, consent.seen)


@router.post("/fixes/{id}/deny")
def deny_fix(id: Name, request: Request, actor: Responder, why: Reason | None = None) -> Decision:
    return _decider(request, actor).deny(id, why.reason if why else "")


@router.post("/fixes/{id}/cancel")
def cancel_fix(id: Name, request: Request, actor: Responder) -> Fix:
    """It stops after the move that is under way. Nothing is undone."""
    return _decider(request, actor).cancel(id)


@router.get("/fixes/{id}/undo")
def get_undo(id: Name, here: Here, _: Viewer) -> DryRun:
    """The dry run of a new fix that takes this one back."""
    return fixing.undoing(here, id)


@router.post("/fixes/{id}/undo")
def undo_fix(id: Name, consent: Consent, request: Request, here: Here, actor: Responder) -> Fix:
    """Approve and start the undo, unless a new dry run shows anything else. Gives the new fix."""
    return _decider(request, actor).carry_out(fixing.undoing(here, id), consent.seen)


@router.get("/screenshots/{id}", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def get_screenshot(id: Name, here: Here, _: Viewer) -> Response:
    """One of an attempt's `screenshots`."""
    if (png := here.store.guard.screenshot(id)) is None:
        raise HTTPException(404, "There is no such screenshot. An old one is deleted.")
    return Response(png, media_type="image/png")


@router.get("/stop")
def get_stop(here: Here, _: Viewer) -> Switch:
    return Switch(stop=here.store.guard.stopped())


@router.put("/stop")
def stop_changes(request: Request, actor: Responder, why: Reason | None = None) -> Switch:
    """Turn the stop switch on: no fix sends anything more, on any worker."""
    return Switch(stop=_decider(request, actor).stop(why.reason if why else ""))


@router.delete("/stop")
def resume_changes(request: Request, actor: Responder) -> Switch:
    _decider(request, actor).resume()
    return Switch(stop=None)


def _decider(request: Request, actor: Actor) -> Decider:
    return Decider(context_of(request), actor, address_of(request))
