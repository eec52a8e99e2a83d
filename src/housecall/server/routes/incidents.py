"""Incidents, their alerts, and the handover."""

from datetime import timedelta
from typing import Annotated

from fastapi import Query, Request
from pydantic import Field

from housecall.core.handover import Handover
from housecall.core.incidents import Entry, Episode, Incident, Page, Status
from housecall.core.records import Record
from housecall.incidents import editing
from housecall.server.access import Responder, Viewer, audit
from housecall.server.context import Here, context_of
from housecall.server.routes.shapes import LONGEST_PAGE, Name, Paging, Words, new_router

MOST_HOURS = 24 * 31

router = new_router("incidents")


class Merge(Record):
    into: Name


class Split(Record):
    """The alerts with these ids, and those of these services."""

    alerts: tuple[Name, ...] = Field(default=(), max_length=LONGEST_PAGE)
    services: tuple[Name, ...] = Field(default=(), max_length=LONGEST_PAGE)


class Noise(Record):
    reason: Words


@router.get("/incidents")
def list_incidents(
    here: Here,
    _: Viewer,
    page: Paging,
    status: Status | None = None,
    service: Name | None = None,
    noise: bool | None = None,
    text: Words | None = None,
) -> Page[Incident]:
    """Open ones first, then the latest. One that was merged into another is left out."""
    here.catch_up()
    return here.store.incidents.list(
        status=status, service=service, noise=noise, text=text, limit=page.limit, offset=page.offset
    )


@router.get("/incidents/{id}")
def get_incident(id: Name, here: Here, _: Viewer) -> Incident:
    here.catch_up()
    return here.store.incidents.get(id)


@router.get("/incidents/{id}/journal")
def get_journal(id: Name, here: Here, _: Viewer, page: Paging) -> Page[Entry]:
    """Its latest 1,000 entries, newest first."""
    return page.of(here.store.incidents.journal(id, LONGEST_PAGE)[::-1])


@router.post("/incidents/{id}/merge")
def merge_incident(id: Name, merge: Merge, request: Request, here: Here, actor: Responder) -> Incident:
    """Gives the incident that lives on."""
    merged = here.store.incidents.get(id).id
    survivor = editing.merge(here.store, merged, merge.into, actor.name, here.clock())
    return _done(request, "merge", survivor, merged, f"into {survivor.id}")


@router.post("/incidents/{id}/unmerge")
def unmerge_incident(id: Name, request: Request, here: Here, actor: Responder) -> Incident:
    """Undo the merge of this incident. Gives the new one that holds its alerts."""
    merged = here.store.incidents.get(id).id
    new = editing.unmerge(here.store, merged, actor.name, here.clock())
    return _done(request, "unmerge", new, merged, f"to {new.id}")


@router.post("/incidents/{id}/split")
def split_incident(id: Name, split: Split, request: Request, here: Here, actor: Responder) -> Incident:
    """Gives the new incident."""
    whole = here.store.incidents.get(id).id
    new = editing.split(here.store, whole, split.alerts, actor.name, here.clock(), services=split.services)
    return _done(request, "split", new, whole, f"to {new.id}")


@router.post("/incidents/{id}/resolve")
def resolve_incident(id: Name, request: Request, here: Here, actor: Responder) -> Incident:
    """In Housecall alone: no page is acknowledged or silenced."""
    return _done(request, "resolve", editing.resolve(here.store, id, actor.name, here.clock()))


@router.put("/incidents/{id}/noise")
def mark_noise(id: Name, noise: Noise, request: Request, here: Here, actor: Responder) -> Incident:
    """Say that it needs no action. It is still listed."""
    marked = editing.mark_noise(here.store, id, noise.reason, actor.name, here.clock())
    return _done(request, "noise", marked, detail=noise.reason)


@router.delete("/incidents/{id}/noise")
def unmark_noise(id: Name, request: Request, here: Here, actor: Responder) -> Incident:
    return _done(request, "unnoise", editing.unmark_noise(here.store, id, actor.name, here.clock()))


@router.get("/alerts")
def list_alerts(
    here: Here,
    _: Viewer,
    page: Paging,
    status: Status | None = None,
    incident: Name | None = None,
    service: Name | None = None,
    name: Name | None = None,
) -> Page[Episode]:
    """One item for each episode, however often it was delivered. The latest to arrive is first."""
    here.catch_up()
    return here.store.incidents.episodes(
        status=status, incident_id=incident, service=service, name=name, limit=page.limit, offset=page.offset
    )


@router.get("/handover")
def get_handover(here: Here, _: Viewer, hours: Annotated[int, Query(ge=1, le=MOST_HOURS)] = 24) -> Handover:
    from housecall.incidents.handover import handover  # it loads Polars, which the start must not wait for

    now = here.clock()
    return handover(here.store, now - timedelta(hours=hours), now)


def _done(request: Request, action: str, result: Incident, target: str = "", detail: str = "") -> Incident:
    audit(request, f"incident.{action}", target or result.id, detail)
    context_of(request).wake()
    return result
