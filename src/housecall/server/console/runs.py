"""Gates, findings and any other stored run, drawn with the reports' own templates."""

from datetime import timedelta
from functools import lru_cache, partial

from fastapi import Response
from fastapi.responses import RedirectResponse

from housecall.core.errors import HousecallError, StoreError
from housecall.core.gate import GateReport
from housecall.core.inspection import Inspection, Shelf
from housecall.core.report import Report
from housecall.reports import story
from housecall.reports.inspection import forecast
from housecall.reports.inspection import page as inspection_page
from housecall.reports.page import render_html
from housecall.reports.page.frame import only
from housecall.reports.text import instant
from housecall.server.console import feedback, offers
from housecall.server.console.drawing import View
from housecall.server.console.paging import PAGE_SIZE, Paging, read_page
from housecall.server.console.routes import Done, Pages, Visit
from housecall.store import Store

SNOOZES = {"1": "1 day", "7": "7 days", "30": "30 days"}
_SHELVES: dict[str, Shelf] = {"muted": "muted", "closed": "closed"}
_BLOCKS = ("charts", "graph", "timeline", "why", "next", "explanation", "others")

router = Pages()


def diagnosis_values(visit: Visit, report: Report | None) -> dict[str, object]:
    if report is None:
        return {"report": None}
    cautions, findings, appendix = _drawn(visit.store, report.id)
    return {
        "report": report,
        "story": story.tell(report),
        "cautions": cautions,
        "findings": findings,
        "appendix": appendix,
        **feedback.values(visit, report),
    }


@lru_cache(maxsize=32)
def _drawn(store: Store, run: str) -> tuple[str, ...]:
    """An open page asks again every few seconds, and a stored run never changes."""
    report = store.runs.get(run)
    assert isinstance(report, Report)
    return tuple(render_html(report, only(*blocks)) for blocks in (["cautions"], _BLOCKS, ["appendix"]))


@router.page("/runs/{name}")
def run_page(visit: Visit, name: str) -> View | Response:
    run = visit.store.runs.get(name)
    if isinstance(run, GateReport):
        return RedirectResponse(f"/gates/{run.id}", 303)
    if isinstance(run, Inspection):
        body = inspection_page.render_html(run, only("answer", "main"))
        return View(
            "inspection_run.html", "findings", report=run, body=body, workflows=visit.store.routing.about(run.id)
        )
    if incident := visit.store.incidents.of_run(run.id):
        return RedirectResponse(f"/incidents/{incident.id}", 303)
    assert isinstance(run, Report)
    offered, answer = offers.values(visit, run), render_html(run, only("answer"))
    live = bool(offered["reading"] or offered["fixes"])
    incident = visit.store.incidents.of_alert(run.event.alert) if run.event.alert else None
    values = {**diagnosis_values(visit, run), **offered}
    return View("run.html", "incidents", live=live, answer=answer, incident=incident, **values)


@router.page("/gates")
def gate_list(visit: Visit) -> View:
    paging = Paging.of(visit.asked("page"), visit.store.runs.count("gate"))
    runs = visit.store.runs.recent(PAGE_SIZE, "gate", paging.offset)
    titles = visit.store.runs.titles([run.id for run in runs])
    gates = [(run, titles.get(run.id) or run.id) for run in runs]
    return View("gates.html", "gates", live=True, gates=gates, paging=paging)


@router.page("/gates/{name}")
def gate(visit: Visit, name: str) -> View | Response:
    from housecall.reports.gate import page as gate_page

    report = visit.store.runs.get(name)
    if not isinstance(report, GateReport):
        return RedirectResponse(f"/runs/{report.id}", 303)
    answer, body = (gate_page.render_html(report, only(block)) for block in ("answer", "main"))
    values = {"title": report.title, **feedback.values(visit, report)}
    return View("gate_run.html", "gates", report=report, answer=answer, body=body, **values)


@router.page("/findings")
def finding_list(visit: Visit) -> View:
    from housecall.agents.inspection.ledger import as_it_stands

    show = visit.asked("show") if visit.asked("show") in _SHELVES else ""
    known, paging = read_page(
        visit.asked("page"), partial(visit.store.findings.page, _SHELVES.get(show, "open"), visit.now)
    )
    findings = [(each.scope, as_it_stands(each, visit.now)) for each in known]
    latest = visit.store.runs.recent(1, "inspect")
    values = {"findings": findings, "paging": paging, "latest": latest and latest[0], "show": show}
    return View("findings.html", "findings", live=True, **values)


@router.page("/findings/{name}")
def finding_page(visit: Visit, name: str) -> View:
    from housecall.agents.inspection.ledger import as_it_stands

    if (tracked := visit.store.findings.get(name)) is None:
        raise StoreError("There is no such finding. One that closed long ago is forgotten.")
    finding = as_it_stands(tracked, visit.now)
    plot = forecast.plot(finding.outlook, finding.due) if finding.outlook and finding.outlook.points else None
    values = feedback.finding_values(visit, finding)
    return View("one_finding.html", "findings", plot=plot, snoozes=SNOOZES, **values)


@router.change("/findings/{name}/snooze", "finding.snooze", on=finding_page)
def snooze(visit: Visit, name: str) -> Done:
    from housecall.api import inspecting

    if (days := visit.typed("days")) not in SNOOZES:
        raise HousecallError(f"Snooze it for {', '.join(SNOOZES.values())}.")
    [finding] = inspecting.snooze(name, length=timedelta(days=int(days)), home=visit.home)
    until = f"until {instant(finding.snoozed_until or visit.now)}"
    return Done(finding.id, f"Snoozed {until}, unless it gets worse.", until)


@router.change("/findings/{name}/dismiss", "finding.dismiss", on=finding_page)
def dismiss(visit: Visit, name: str) -> Done:
    from housecall.api import inspecting

    return Done(inspecting.dismiss(name, home=visit.home)[0].id, "Dismissed. It comes back if it gets worse.")


@router.change("/findings/{name}/reopen", "finding.reopen", on=finding_page)
def reopen(visit: Visit, name: str) -> Done:
    from housecall.api import inspecting

    return Done(inspecting.reopen(name, home=visit.home)[0].id, "It is open again.")


for path, page in (("/runs/{name}", run_page), ("/gates/{name}", gate), ("/findings/{name}", finding_page)):
    feedback.add_forms(router, path, page)
offers.add_form(router, "/runs/{name}", run_page)
