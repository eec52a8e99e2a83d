"""Serves the tools to one client on standard input and output, or to holders of tokens over HTTP."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime
from pathlib import Path

from fastapi import FastAPI, HTTPException, Request
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from housecall.api.running import start
from housecall.core.access import Actor
from housecall.core.config import Settings
from housecall.core.redaction import distinctive
from housecall.core.serving import ServerSettings
from housecall.server import health
from housecall.server.access import address_of, holder, permit, token_of
from housecall.server.app import guarded_app
from housecall.server.context import Context, context_of
from housecall.server.edge import LARGEST_BODY
from housecall.server.listening import listen
from housecall.server.logs import logging_to
from housecall.server.mcp.protocol import new_server
from housecall.server.mcp.tools import Caller
from housecall.server.running import run_until_stopped
from housecall.server.sharing import Sharer
from housecall.store import Store, open_store

PATH = "/mcp"

log = logging.getLogger(__name__)


def serve_stdio(settings: Settings, actor: Actor, bundles: Path | None) -> None:
    """Until the client closes its end. The SDK points descriptor 1 at standard error, so no stray print is heard."""
    with logging_to(), open_store(settings.home) as store:
        try:
            # In another thread, since cancelling the SDK's reader waits for a line that may never come.
            start(_converse(Caller(Sharer(_context(settings, store), actor), bundles, remote=False))).result()
        except ExceptionGroup as failures:
            if failures.subgroup(BrokenPipeError):  # the client has gone without waiting for its answer
                raise BrokenPipeError from None
            raise


async def _converse(caller: Caller) -> None:
    server = new_server(lambda _: caller)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve_http(settings: Settings, host: str, port: int, token: str | None, bundles: Path | None) -> None:
    """Until SIGINT or SIGTERM. `token` is an administrator's that is not stored."""
    known = distinctive([token or ""])
    with listen(host, port) as listener, logging_to(known=known), open_store(settings.home) as store:
        store.database.serve()
        app = create_mcp_app(settings, store, token, bundles)
        if not token and not store.access.tokens():
            log.warning("No client can connect yet. Make a token: `housecall tokens create NAME --role agent`.")
        run_until_stopped(app, listener, token, path=PATH)


def create_mcp_app(settings: Settings, store: Store, token: str | None = None, bundles: Path | None = None) -> FastAPI:
    def caller_of(request: Request) -> Caller:
        return Caller(Sharer(context_of(request), request.state.actor, address_of(request)), bundles, remote=True)

    # With no sessions, every request shows its token: revoking holds at once, and any worker can answer.
    sessions = StreamableHTTPSessionManager(
        new_server(caller_of), stateless=True, json_response=True, max_request_body_size=LARGEST_BODY
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(app.state.credentials):
            async with sessions.run():
                yield

    app = guarded_app(_context(settings, store), token, lifespan)
    app.router.routes += [Route(PATH, _Door(sessions)), *health.router.routes]
    return app


class _Door:
    def __init__(self, sessions: StreamableHTTPSessionManager) -> None:
        self._sessions = sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        await _admit(request)
        unread = [await request.body()]  # here, where the server's limits on a body become their own statuses

        async def receive_again() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        await self._sessions.handle_request(scope, receive_again, send)


async def _admit(request: Request) -> None:
    """The console's cookie is not taken. Nor is Host believed: a page whose name was rebound sends its own."""
    if request.headers.get("origin") not in (None, context_of(request).server.url):
        raise HTTPException(403, "This request came from a web page. Only the origin in server.url is let in.")
    if (token := token_of(request)) is None:
        raise HTTPException(401, "Send a bearer token. `housecall tokens create NAME --role agent` makes one.")
    permit(request, await holder(request, token), "viewer")


def _context(settings: Settings, store: Store) -> Context:
    return Context(settings, settings.section("server", ServerSettings), store, None, lambda: datetime.now(UTC))
