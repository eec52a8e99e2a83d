"""Draw a page in the console's frame."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment

from housecall.core.access import Actor
from housecall.core.approvals import Stop
from housecall.core.redaction import redact
from housecall.core.times import exact_duration
from housecall.guard.wording import particulars
from housecall.reports import fixes as fix_words
from housecall.reports import routing as routes
from housecall.reports import stabilizing as session_words
from housecall.reports.inspection import story as digest
from housecall.reports.page.frame import templates
from housecall.reports.spending import money
from housecall.server.console.assets import asset
from housecall.server.console.wording import ago, prose, share, tone, took
from housecall.server.context import context_of

_LABELS = {"stabilize": "Stabiliser"}
_TITLES = {
    401: "You are signed out",
    403: "That is not allowed",
    404: "Not found",
    413: "That is too large",
    429: "Too many requests",
    500: "Something went wrong",
    503: "Housecall cannot do that just now",
}


@dataclass(frozen=True)
class Tab:
    name: str
    label: str
    current: bool = False
    count: int = 0
    counted: str = ""  # for a screen reader: what the count is of


@dataclass(frozen=True)
class Frame:
    """What every template knows."""

    now: datetime
    address: str  # of the server
    actor: Actor | None = None
    tabs: tuple[Tab, ...] = ()
    path: str = ""
    query: Mapping[str, str] = field(default_factory=dict)
    notices: Mapping[str, str] = field(default_factory=dict)  # by the anchor at which each is shown
    problem: str = ""
    typed: Mapping[str, str] = field(default_factory=dict)  # the form that was refused
    stop: Stop | None = None

    @classmethod
    def of(cls, request: Request) -> "Frame":
        context = context_of(request)
        address = context.server.url or str(request.base_url)
        return cls(context.clock(), address.rstrip("/"), getattr(request.state, "actor", None))

    @property
    def responder(self) -> bool:
        return self.actor is not None and self.actor.may("responder")

    def link(self, **changes: object) -> str:
        """This page, with some of its query changed."""
        query = urlencode({name: value for name, value in {**self.query, **changes}.items() if value})
        return f"{self.path}?{query}" if query else self.path


class View:
    """A template, and what it is filled with. With `live=True` the browser keeps it up to date."""

    def __init__(self, template: str, tab: str = "", /, **values: object) -> None:
        self.template, self.tab, self.values = template, tab, {"live": False, **values}


def draw(view: View, frame: Frame, status: int = 200, package: str | None = None) -> HTMLResponse:
    """`package` has further templates."""
    page = _templates(package).get_template(view.template).render(frame=frame, **view.values)
    return HTMLResponse(page.encode(errors="replace"), status)


def tabs(
    request: Request, current: str = "", incidents: int = 0, proposals: int = 0, fixes: int = 0, sessions: int = 0
) -> tuple[Tab, ...]:
    counts = {"incidents": (incidents, "open"), "skills": (proposals, "waiting for a decision")}
    counts["fixes"] = (fixes, "waiting for an approval")
    counts["stabilize"] = (sessions, "waiting, acting or not handed back")
    names = (
        "incidents",
        "fixes",
        "stabilize",
        "gates",
        "findings",
        "skills",
        "knowledge",
        "memory",
        "routing",
        "scorecard",
        "handover",
    )
    added = getattr(request.app.state, "added_tabs", ())
    return tuple(
        Tab(name, _LABELS.get(name, name.capitalize()), name == current, *counts.get(name, (0, "")))
        for name in (*added, *names)
    )


def error_page(request: Request, status: int, message: str) -> Response:
    """It reads nothing from the database, which may be what has failed."""
    if status == 401 and request.method == "GET":
        wanted = quote(request.scope["path"]) + (f"?{request.url.query}" if request.url.query else "")
        return RedirectResponse("/sign-in" + (f"?{urlencode({'next': wanted})}" if wanted != "/" else ""), 303)
    if status == 401:
        message = "Your session has ended. Sign in, and send the form again."
    elif message in ("Not Found", "Method Not Allowed"):
        message = "There is no page at this address."
    frame = Frame.of(request)
    if frame.actor and frame.actor.may("viewer"):
        frame = Frame(frame.now, frame.address, frame.actor, tabs(request))
    title, unsaved = _TITLES.get(status, "That did not work"), getattr(request.state, "unsaved", ())
    return draw(View("error.html", status=status, title=title, message=message, unsaved=unsaved), frame, status)


@cache
def _templates(package: str | None) -> Environment:
    environment = templates(*filter(None, [package]), "housecall.server.console", "housecall.reports.inspection")
    environment.globals.update(
        ago=ago,
        asset=asset,
        digest=digest,
        exact_duration=exact_duration,
        fix_words=fix_words,
        money=money,
        particulars=particulars,
        prose=prose,
        routes=routes,
        session_words=session_words,
        share=share,
        tone=tone,
        took=took,
    )
    environment.filters["redacted"] = redact
    environment.tests["web_address"] = lambda link: re.match(r"https?://", link, re.IGNORECASE) is not None
    return environment
