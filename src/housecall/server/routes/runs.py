"""Runs and findings, and what engineers say of them."""

from datetime import timedelta
from typing import Annotated

from fastapi import Request
from pydantic import Field

from housecall.core.conversation import Exchange
from housecall.core.corrections import Learned
from housecall.core.events import Scene
from housecall.core.gate import GateReport
from housecall.core.incidents import Page
from housecall.core.inspection import Finding, Inspection
from housecall.core.records import Record
from housecall.core.report import Report
from housecall.incidents.feedback import pass_on
from housecall.server.access import Responder, Viewer, audit
from housecall.server.context import Here, context_of
from housecall.server.routes.shapes import Name, Paging, Words, new_router
from housecall.store import RunSummary

# The routes import from `housecall.api` as they run, so that the server starts sooner.

MOST_HOURS = 24 * 365  # of a snooze

router = new_router("runs")


class Correct(Record):
    """`cause` for a diagnosis, `verdict` for a gate or a finding."""

    cause: Name | None = None
    verdict: Name | None = None
    note: Words = ""
    accept: bool = False  # apply the edit to a Skill, if it passes replay
    force: bool = False  # take a component that the run did not see


class Question(Record):
    question: Words


class Snooze(Record):
    hours: Annotated[int, Field(ge=1, le=MOST_HOURS)]


@router.get("/runs")
def list_runs(here: Here, _: Viewer, page: Paging, scene: Scene | None = None) -> Page[RunSummary]:
    """Diagnoses, gates and inspections, newest first."""
    runs = here.store.runs
    return Page[RunSummary](items=runs.recent(page.limit, scene, page.offset), total=runs.count(scene))


@router.get("/runs/{id}")
def get_run(id: Name, here: Here, _: Viewer) -> Report | GateReport | Inspection:
    """The whole report. `event.scene` says which kind it is."""
    run = here.store.runs.get(id)
    assert isinstance(run, Report | GateReport | Inspection)
    return run


@router.post("/findings/{id}/correct", name="correct_finding")
@router.post("/runs/{id}/correct")
def correct_run(id: Name, word: Correct, request: Request, here: Here, actor: Responder) -> Learned:
    from housecall.api.correcting import correct

    return _passed_on(request, "run.correct", correct(id, **word.model_dump(), author=actor.name, home=here.home))


@router.post("/findings/{id}/confirm", name="confirm_finding")
@router.post("/runs/{id}/confirm")
def confirm_run(id: Name, request: Request, here: Here, actor: Responder) -> Learned:
    from housecall.api.correcting import confirm

    return _passed_on(request, "run.confirm", confirm(id, author=actor.name, home=here.home))


@router.get("/runs/{id}/questions")
def list_questions(id: Name, here: Here, _: Viewer, page: Paging) -> Page[Exchange]:
    """With their answers, oldest first."""
    return page.of(here.store.conversations.of(here.store.runs.get(id).id))


@router.post("/runs/{id}/questions")
def ask_question(id: Name, asked: Question, request: Request, here: Here, _: Responder) -> Exchange:
    """It may call a model, within the configured limits."""
    from housecall.api.asking import ask

    run_id = here.store.runs.get(id).id
    exchange = ask(asked.question, run=run_id, config=here.config, home=here.home)
    audit(request, "run.ask", run_id)
    return exchange


@router.get("/findings")
def list_findings(here: Here, _: Viewer, page: Paging, all: bool = False) -> Page[Finding]:
    """The open ones, worst first. `all` adds the snoozed, dismissed and closed."""
    from housecall.api import inspecting

    return page.of([finding for _scope, finding in inspecting.findings(everything=all, home=here.home)])


@router.post("/findings/{id}/dismiss")
def dismiss_finding(id: Name, request: Request, here: Here, _: Responder) -> Finding:
    """Leave it out, until it gets materially worse."""
    from housecall.api import inspecting

    return _changed(request, "dismiss", *inspecting.dismiss(id, home=here.home))


@router.post("/findings/{id}/snooze")
def snooze_finding(id: Name, snooze: Snooze, request: Request, here: Here, _: Responder) -> Finding:
    from housecall.api import inspecting

    return _changed(request, "snooze", *inspecting.snooze(id, length=timedelta(hours=snooze.hours), home=here.home))


@router.post("/findings/{id}/reopen")
def reopen_finding(id: Name, request: Request, here: Here, _: Responder) -> Finding:
    """Undo a dismissal or a snooze."""
    from housecall.api import inspecting

    return _changed(request, "reopen", *inspecting.reopen(id, home=here.home))


def _passed_on(request: Request, action: str, learned: Learned) -> Learned:
    context = context_of(request)
    audit(request, action, learned.id, learned.correction.answer)
    pass_on(context.store, learned, context.clock())
    context.wake()
    return learned


def _changed(request: Request, action: str, finding: Finding) -> Finding:
    audit(request, f"finding.{action}", finding.id)
    return finding
