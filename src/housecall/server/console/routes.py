"""The two kinds of route. Going through them, no page can forget its role, and no change its audit entry."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from housecall.core.access import Actor
from housecall.core.errors import HousecallError, UnusableStoreError
from housecall.core.redaction import redact
from housecall.server.access import Needs, address_of, audit
from housecall.server.console.drawing import Frame, View, draw, tabs
from housecall.server.context import Context, context_of
from housecall.server.errors import status_of
from housecall.server.forms import Fields, read_form
from housecall.store import Store
from housecall.store.values import storable

NOTICE_COOKIE = "housecall-notice"
LONGEST_NOTICE = 2400  # bytes; encoded, that fits in a cookie
REFRESH_HEADER = "Housecall-Refresh"
LONGEST_QUERY = 500
_TYPED = ("note", "reason", "question", "wish", "content")


@dataclass(frozen=True)
class Visit:
    request: Request
    context: Context
    actor: Actor
    now: datetime
    form: Fields = field(default_factory=Fields)

    @property
    def store(self) -> Store:
        return self.context.store

    @property
    def home(self) -> Path:
        return self.context.home

    @property
    def address(self) -> str:
        return address_of(self.request)

    def asked(self, name: str) -> str:
        """A parameter of the address."""
        return storable(self.request.query_params.get(name, "")[:LONGEST_QUERY]).strip()

    def typed(self, name: str) -> str:
        return storable(self.form.get(name) or "").strip()


@dataclass(frozen=True)
class Done:
    """A change that was made."""

    target: str
    notice: str = ""
    detail: str = ""  # for the audit log
    then: str = ""  # an address or an anchor; by default the top of the form's own page


Show = Callable[..., View | Response]
S = TypeVar("S", bound=Show)
C = TypeVar("C", bound=Callable[..., Done])


class Pages(APIRouter):
    """Handlers may block. Each takes a `Visit` and the path's parameters."""

    def __init__(self, package: str | None = None) -> None:
        super().__init__()
        self._package = package

    def page(self, path: str) -> Callable[[S], S]:
        def register(show: S) -> S:
            async def answer(request: Request) -> Response:
                visit = _visit(request, await Needs("viewer")(request))
                return await run_in_threadpool(self._show, visit, show, quote(request.scope["path"]))

            self.add_api_route(path, answer, methods=["GET"])
            return show

        return register

    def change(self, path: str, action: str | None, *, on: Show) -> Callable[[C], C]:
        """`path` is that of the page `on`, and a verb. A refusal is shown on that page, with what was typed.

        `action` is None only where the work itself writes the audit entry, as it does for the command line too.
        """

        def register(make: C) -> C:
            async def answer(request: Request) -> Response:
                visit = _visit(request, await _responder(request))
                return await run_in_threadpool(self._change, replace(visit, form=await read_form(request)), *how)

            how = (make, action, on)
            self.add_api_route(path, answer, methods=["POST"])
            if "{" in path:  # or it could hide the page of something with the verb's name
                self.add_api_route(path, _back, methods=["GET"])
            return make

        return register

    def _show(self, visit: Visit, show: Show, path: str, refusal: HousecallError | None = None) -> Response:
        request, store = visit.request, visit.store
        view = show(visit, **_parameters(request))
        if isinstance(view, Response):
            return view
        told = NOTICE_COOKIE in request.cookies and REFRESH_HEADER not in request.headers
        unresolved = store.incidents.list(status="open", noise=False, limit=0).total
        waiting = store.fixes.count(statuses=["waiting"])
        sessions = sum(each.session.acts for each in store.stabilizing.unfinished())
        anchor, _, notice = (_decoded(request.cookies[NOTICE_COOKIE]) if told else "").partition(" ")
        frame = replace(
            Frame.of(request),
            tabs=tabs(request, view.tab, unresolved, store.skills.count_pending(), waiting, sessions),
            stop=store.guard.stopped(),
            path=path,
            query=request.query_params,
            notices={anchor: notice},
            problem=redact(str(refusal)).replace("add --force", "tick the box and send it again") if refusal else "",
            typed=visit.form,
        )
        response = draw(view, frame, status_of(refusal) if refusal else 200, self._package)
        if told:
            response.delete_cookie(NOTICE_COOKIE)
        return response

    def _change(self, visit: Visit, make: Callable[..., Done], action: str | None, on: Show) -> Response:
        request, page = visit.request, _page_of(visit.request)
        _keep_typed(request, visit.form)
        try:
            done = make(visit, **_parameters(request))
        except HousecallError as refusal:
            if isinstance(refusal, UnusableStoreError):
                raise
            return self._show(visit, on, page, refusal)
        if action:
            audit(request, action, done.target, done.detail)
        visit.context.wake()
        response = RedirectResponse(done.then if done.then.startswith("/") else page + done.then, 303)
        if done.notice:
            notice = _encoded(f"{done.then if done.then.startswith('#') else ''} {redact(done.notice)}")
            response.set_cookie(NOTICE_COOKIE, notice, max_age=60, httponly=True, samesite="strict")
        return response


def _encoded(notice: str) -> str:
    return base64.urlsafe_b64encode(notice.encode(errors="replace")[:LONGEST_NOTICE]).decode().rstrip("=")


def _decoded(cookie: str) -> str:
    try:
        return base64.urlsafe_b64decode(f"{cookie}==").decode(errors="ignore")
    except ValueError:
        return ""


def _visit(request: Request, actor: Actor) -> Visit:
    context = context_of(request)
    return Visit(request, context, actor, context.clock())


async def _responder(request: Request) -> Actor:
    try:
        return await Needs("responder")(request)
    except HTTPException as refusal:
        # Only the console's own form is shown again: another site must not get its words onto this page.
        if refusal.status_code in (401, 403) and request.headers.get("sec-fetch-site") == "same-origin":
            _keep_typed(request, await read_form(request))
        raise


def _keep_typed(request: Request, form: Fields) -> None:
    """For the error page, if it comes to that."""
    request.state.unsaved = [form[name] for name in _TYPED if form.get(name)]


async def _back(request: Request) -> Response:
    """A refused form leaves its own address in the browser."""
    await Needs("viewer")(request)
    return RedirectResponse(_page_of(request), 303)


def _page_of(request: Request) -> str:
    return quote(request.scope["path"].rpartition("/")[0])


def _parameters(request: Request) -> dict[str, str]:
    return {name: storable(value) for name, value in request.path_params.items()}
