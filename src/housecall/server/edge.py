"""What every request passes through: limits on its body, and headers on its answer."""

import asyncio
import logging

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from housecall.server.context import context_of
from housecall.server.errors import WEBHOOKS, refusal

MIB = 2**20
LARGEST_BODY = 8 * MIB  # a pasted runbook of 2 MiB, with every byte escaped
LARGEST_ALERTS = 32 * MIB  # some 30,000 alerts in one group
LARGEST_UNVOUCHED = MIB  # a body that must be read to learn who sent it
MOST_HELD = 128 * MIB  # of all bodies in hand; strangers get half, so that they cannot crowd out alerts
MOST_REQUESTS = 2000  # in hand
BODY_SECONDS = 60.0

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",  # with no-referrer, browsers would give a form's origin as null
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
    "Cache-Control": "no-store",
}
_BUSY = "The server has too much in hand. Try again."

log = logging.getLogger(__name__)


class Edge:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._requests = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, size, answered = Request(scope), 0, False
        deadline = asyncio.get_running_loop().time() + BODY_SECONDS

        async def receive_within_limits() -> Message:
            nonlocal size
            if answered:  # a streamed answer listens for the client's leaving
                return await receive()
            message = await _next_part(request, receive, size, deadline)
            size += (more := len(message.get("body", b"")))
            self._bytes += more
            if self._bytes > (MOST_HELD if hasattr(request.state, "actor") else MOST_HELD // 2):
                raise HTTPException(503, _BUSY)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                _add_headers(request, MutableHeaders(scope=message))
            await send(message)

        self._requests += 1
        try:
            if self._requests > MOST_REQUESTS and scope["path"] != "/healthz":
                await refusal(request, 503, _BUSY)(scope, receive, send_with_headers)
            else:
                await self._app(scope, receive_within_limits, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception:
            log.exception("A request failed")
            if not answered:
                failure = refusal(request, 500, "This is a bug in Housecall. The server's log has the details.")
                await failure(scope, receive, send_with_headers)
        finally:
            self._requests -= 1
            self._bytes -= size


async def _next_part(request: Request, receive: Receive, size: int, deadline: float) -> Message:
    """A chunked body declares no length, so what arrives is counted as well."""
    largest, declared = _largest(request), request.headers.get("content-length", "")
    too_large = HTTPException(413, f"The body is larger than {largest // MIB} MiB.", {"Connection": "close"})
    if declared.isdecimal() and int(declared[:20]) > largest:
        raise too_large
    try:
        async with asyncio.timeout_at(deadline):
            message = await receive()
    except TimeoutError:
        raise HTTPException(408, "The body took too long to arrive.", {"Connection": "close"}) from None
    if size + len(message.get("body", b"")) > largest:
        raise too_large
    return message


def _largest(request: Request) -> int:
    if hasattr(request.state, "actor"):
        return LARGEST_ALERTS if request.scope["path"].startswith(WEBHOOKS) else LARGEST_BODY
    return LARGEST_BODY if getattr(request.state, "has_session", False) else LARGEST_UNVOUCHED


def _add_headers(request: Request, headers: MutableHeaders) -> None:
    for name, value in HEADERS.items():
        headers.setdefault(name, value)
    if (context_of(request).server.url or "").startswith("https:"):
        headers["Strict-Transport-Security"] = "max-age=31536000"
