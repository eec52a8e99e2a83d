"""Sessions of `housecall stabilize`. One is begun at the command line, whose process does the steering."""

from fastapi import Request

from housecall.core.incidents import Page
from housecall.core.stabilizing import Account
from housecall.server.access import Responder, Viewer, address_of
from housecall.server.context import Here
from housecall.server.routes.fixes import Consent
from housecall.server.routes.shapes import Name, Paging, new_router

router = new_router("stabilize")


@router.get("/stabilize")
def list_sessions(here: Here, _: Viewer, page: Paging) -> Page[Account]:
    """Newest first."""
    from housecall.api.stabilizing import deciding

    return deciding.page(here.store, page.limit, page.offset)


@router.get("/stabilize/{id}")
def get_session(id: Name, here: Here, _: Viewer) -> Account:
    """How it stands, with each knob as it was found and as it was last seen."""
    from housecall.api.stabilizing import deciding

    return deciding.account(here.store, id)


@router.post("/stabilize/{id}/approve")
def approve_session(id: Name, consent: Consent, request: Request, here: Here, actor: Responder) -> Account:
    """In the token's name, and only for what `seen` names. Of one that acts, it renews the approval."""
    from housecall.api.stabilizing import deciding

    who = {"by": actor.name, "address": address_of(request)}
    return deciding.approve(here.store, here.settings, id, seen=consent.seen, **who)


@router.post("/stabilize/{id}/end")
def end_session(id: Name, request: Request, here: Here, actor: Responder) -> Account:
    """It is `owing` until its own process, or else the service, has handed the settings back."""
    from housecall.api.stabilizing import deciding

    return deciding.close(here.store, id, by=actor.name, address=address_of(request))
