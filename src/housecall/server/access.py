"""The role that a route demands, browser sessions, and the audit log."""

import base64
import hmac
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from housecall.core.access import Actor, Role
from housecall.core.errors import HousecallError
from housecall.server.context import context_of
from housecall.server.credentials import SESSION_LIFE, Credentials
from housecall.server.forms import is_form, read_form
from housecall.server.rates import Allowances

CSRF_FIELD = "csrf"
CSRF_HEADER = "X-CSRF-Token"
_READING = ("GET", "HEAD")


class ForbiddenError(HousecallError):
    """The caller has the route's role, but may not do this."""


@dataclass(frozen=True)
class Needs:
    """A dependency that gives the actor, if it holds the role."""

    role: Role

    async def __call__(self, request: Request) -> Actor:
        actor = getattr(request.state, "actor", None) or await self.identify(request)
        return permit(request, actor, self.role)

    async def identify(self, request: Request) -> Actor:
        return await _identify(request)


Sender = Annotated[Actor, Depends(Needs("ingest"))]
Viewer = Annotated[Actor, Depends(Needs("viewer"))]
Agent = Annotated[Actor, Depends(Needs("agent"))]
Responder = Annotated[Actor, Depends(Needs("responder"))]
Admin = Annotated[Actor, Depends(Needs("admin"))]


class GuardedRoute(APIRoute):
    """Demands the role first. FastAPI alone would read and judge a stranger's body before any dependency."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if roles := [demand.role for demand in self._demands()]:
            self.openapi_extra = {"security": [{"token": roles}], **(self.openapi_extra or {})}

    def _demands(self) -> list[Needs]:
        return [each.call for each in self.dependant.dependencies if isinstance(each.call, Needs)]

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, demands = super().get_route_handler(), self._demands()

        async def guarded(request: Request) -> Response:
            if self.body_field:  # `curl -d` labels JSON as a form. The label is no part of the guard against CSRF
                MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            for demand in demands:
                await demand(request)
            return await handle(request)

        return guarded


def permit(request: Request, actor: Actor, role: Role) -> Actor:
    """Raises 403 without the role, and 429 past the rate."""
    counted = hasattr(request.state, "actor")
    request.state.actor = actor
    if not actor.may(role):
        raise HTTPException(403, f"This needs the role {role}, and the token {actor.name} has the role {actor.role}.")
    rates: Allowances = request.app.state.sending_rates if role == "ingest" else request.app.state.rates
    if not counted and not rates.take(actor.name, context_of(request).clock()):
        raise HTTPException(429, "Too many requests with this token. Slow down, or raise server.requests_per_second.")
    return actor


async def holder(request: Request, token: str) -> Actor:
    """Whose token this is. Raises 401 or 429."""
    return await _credentials(request).of_token(token.strip(), address_of(request))


def token_of(request: Request) -> str | None:
    """The bearer token, or else the password, for senders that know only basic authentication."""
    scheme, _, value = request.headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() == "bearer":
        return value
    # A browser repeats a password by itself, also when another site asks it to.
    if scheme.lower() == "basic" and not _from_a_browser(request):
        try:
            return base64.b64decode(value).decode().partition(":")[2]
        except ValueError:
            return None
    return None


async def signed_in(request: Request) -> Actor | None:
    """Whose session the browser has, if any."""
    session = request.cookies.get(_cookie_name(request))
    return await _credentials(request).of_session(session) if session else None


async def sign_in(request: Request, response: Response, token: str) -> Actor:
    """Set a new session's cookie on the response. Raises 401, 403 or 429, with words for the person."""
    _refuse_other_sites(request)
    try:
        actor = permit(request, await holder(request, token), "viewer")
    except HTTPException as refusal:
        if refusal.status_code != 429:  # or guessing would fill the log
            await run_in_threadpool(audit, request, "session.refuse")
        raise
    session = await run_in_threadpool(_credentials(request).begin_session, token.strip())
    await run_in_threadpool(audit, request, "session.begin")
    _set_cookie(request, response, session, int(SESSION_LIFE.total_seconds()))
    return actor


async def sign_out(request: Request, response: Response) -> None:
    if session := request.cookies.get(_cookie_name(request)):
        await run_in_threadpool(_credentials(request).end_session, session)
        await run_in_threadpool(audit, request, "session.end")
    _set_cookie(request, response, "", 0)


def audit(request: Request, action: str, target: str = "", detail: str = "") -> None:
    """Record what the request's actor did. It blocks."""
    context, actor = context_of(request), getattr(request.state, "actor", None)
    name = actor.name if actor else ""
    context.store.access.record(context.clock(), name, action, target, detail, address_of(request))


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


async def _identify(request: Request) -> Actor:
    if (token := token_of(request)) is not None:
        return await holder(request, token)
    if (actor := await signed_in(request)) is None:
        raise HTTPException(401, "Sign in, or send a bearer token. `housecall tokens create` makes one.")
    if request.method not in _READING:
        _refuse_other_sites(request)
        request.state.has_session = True  # so that a large form may be read for its CSRF token
        await _check_csrf(request, actor)
    return actor


async def _check_csrf(request: Request, actor: Actor) -> None:
    sent = request.headers.get(CSRF_HEADER)
    if sent is None and is_form(request):
        sent = (await read_form(request)).get(CSRF_FIELD)
    if not hmac.compare_digest((sent or "").encode(errors="replace"), actor.csrf.encode()):
        raise HTTPException(403, "This form is from an earlier session. Go back, reload the page, and send it again.")


def _refuse_other_sites(request: Request) -> None:
    """This also guards the sign-in form, which has no session to tie a CSRF token to."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site is not None:
        own = site in ("same-origin", "none")
    else:  # browsers send that header to https and localhost alone
        public = urlsplit(context_of(request).server.url or "").netloc
        own = origin is None or origin.partition("://")[2] in filter(None, (request.headers.get("host"), public))
    if not own:
        raise HTTPException(403, "This request came from another site. Behind a proxy, set server.url.")


def _from_a_browser(request: Request) -> bool:
    return "origin" in request.headers or "sec-fetch-site" in request.headers


def _credentials(request: Request) -> Credentials:
    credentials: Credentials = request.app.state.credentials
    return credentials


def _is_secure(request: Request) -> bool:
    return request.scope["scheme"] == "https" or (context_of(request).server.url or "").startswith("https:")


def _cookie_name(request: Request) -> str:
    """A browser lets no neighbouring host set a cookie with this prefix."""
    return "__Host-housecall" if _is_secure(request) else "housecall"


def _set_cookie(request: Request, response: Response, value: str, seconds: int) -> None:
    # Lax, not Strict: a link in a notification must open the incident, not the sign-in page.
    response.set_cookie(
        _cookie_name(request), value, max_age=seconds, secure=_is_secure(request), httponly=True, samesite="lax"
    )
