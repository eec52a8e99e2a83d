"""The list of incidents, one incident, and what a responder can do to it."""

from functools import partial

from fastapi import Response
from fastapi.responses import RedirectResponse

from housecall.core.errors import HousecallError, StoreError
from housecall.core.incidents import Incident, Status
from housecall.core.report import Report
from housecall.incidents import editing
from housecall.incidents.coinciding import sessions_during
from housecall.server.console import feedback, offers
from housecall.server.console.drawing import View
from housecall.server.console.paging import read_page
from housecall.server.console.routes import Done, Pages, Visit
from housecall.server.console.runs import diagnosis_values

ALERTS_SHOWN = 10  # on the incident's own page; another has them all
ENTRIES_SHOWN = 200
MERGES_OFFERED = 50
_STATUSES: dict[str, Status] = {"open": "open", "resolved": "resolved"}

router = Pages()


@router.page("/incidents")
def incident_list(visit: Visit) -> View:
    show, service, words = visit.asked("show"), visit.asked("service"), visit.asked("q")
    noise = True if show == "noise" else None
    matching = partial(visit.store.incidents.list, status=_STATUSES.get(show), service=service, noise=noise, text=words)
    incidents, paging = read_page(visit.asked("page"), matching)
    filters = {"show": show, "service": service, "words": words}
    return View("incidents.html", "incidents", live=True, incidents=incidents, paging=paging, **filters)


@router.page("/incidents/{name}")
def incident_page(visit: Visit, name: str) -> View:
    incidents = visit.store.incidents
    incident = incidents.get(name)
    report, lost = _diagnosis(visit, incident)
    others = incidents.list(limit=MERGES_OFFERED).items if visit.actor.may("responder") else ()
    return View(
        "incident.html",
        "incidents",
        live=True,
        incident=incident,
        lost=lost,
        sessions=sessions_during(visit.store, incident, visit.now),
        alerts=incidents.earliest(incident.id, ALERTS_SHOWN),
        journal=incidents.journal(incident.id, ENTRIES_SHOWN)[::-1],
        others=[other for other in others if other.id != incident.id],
        **diagnosis_values(visit, report),
        **offers.values(visit, report, incident),
    )


@router.page("/incidents/{name}/alerts")
def alerts_page(visit: Visit, name: str) -> View | Response:
    incident, show, service = visit.store.incidents.get(name), visit.asked("show"), visit.asked("service")
    if incident.merged_into:
        return RedirectResponse(f"/incidents/{incident.merged_into}/alerts", 303)
    episodes = visit.store.incidents.episodes
    matching = partial(episodes, incident_id=incident.id, status=_STATUSES.get(show), service=service)
    alerts, paging = read_page(visit.asked("page"), matching)
    return View("alerts.html", "incidents", incident=incident, alerts=alerts, paging=paging, show=show, service=service)


def _diagnosis(visit: Visit, incident: Incident) -> tuple[Report | None, bool]:
    """Its report, and whether that is lost. Retention may remove a run before its incident."""
    if not incident.run_id:
        return None, False
    try:
        report = visit.store.runs.get(incident.run_id)
    except StoreError:
        return None, True
    return (report, False) if isinstance(report, Report) else (None, True)


@router.change("/incidents/{name}/resolve", "incident.resolve", on=incident_page)
def resolve(visit: Visit, name: str) -> Done:
    incident = editing.resolve(visit.store, name, visit.actor.name, visit.now)
    return Done(incident.id, "Resolved in Housecall. No alert was silenced at its source.")


@router.change("/incidents/{name}/noise", "incident.noise", on=incident_page)
def mark_noise(visit: Visit, name: str) -> Done:
    incident = editing.mark_noise(visit.store, name, visit.typed("reason"), visit.actor.name, visit.now)
    return Done(incident.id, "Marked as noise. It stays in the list, and notifies nobody.", incident.noise)


@router.change("/incidents/{name}/not-noise", "incident.unnoise", on=incident_page)
def unmark_noise(visit: Visit, name: str) -> Done:
    return Done(editing.unmark_noise(visit.store, name, visit.actor.name, visit.now).id, "It is no longer noise.")


@router.change("/incidents/{name}/merge", "incident.merge", on=incident_page)
def merge(visit: Visit, name: str) -> Done:
    if not visit.typed("into"):
        raise HousecallError("Choose the incident to merge this one into.")
    survivor = editing.merge(visit.store, name, visit.typed("into"), visit.actor.name, visit.now)
    return Done(name, "Merged. The activity below can undo it.", f"into {survivor.id}", f"/incidents/{survivor.id}")


@router.change("/incidents/{name}/unmerge", "incident.unmerge", on=incident_page)
def unmerge(visit: Visit, name: str) -> Done:
    part = editing.unmerge(visit.store, name, visit.actor.name, visit.now)
    return Done(name, "These alerts are an incident of their own again.", f"to {part.id}", f"/incidents/{part.id}")


@router.change("/incidents/{name}/split", "incident.split", on=incident_page)
def split(visit: Visit, name: str) -> Done:
    alerts, services = visit.form.getlist("alert"), visit.form.getlist("service")
    if not (alerts or services):
        raise HousecallError("Tick the alerts to split off.")
    part = editing.split(visit.store, name, alerts, visit.actor.name, visit.now, services)
    return Done(name, "These alerts are now an incident of their own.", f"to {part.id}", f"/incidents/{part.id}")


feedback.add_forms(router, "/incidents/{name}", incident_page)
offers.add_form(router, "/incidents/{name}", incident_page)
