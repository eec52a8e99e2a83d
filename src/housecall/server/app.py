"""Puts the application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from fastapi import FastAPI
from starlette.types import Lifespan

from housecall.core.config import Settings
from housecall.core.serving import ServerSettings
from housecall.server import health
from housecall.server.console import add_console
from housecall.server.context import Clock, Context
from housecall.server.credentials import Credentials
from housecall.server.edge import Edge
from housecall.server.errors import handle_errors
from housecall.server.intake import Intake
from housecall.server.meters import Metered, Meters
from housecall.server.rates import Allowances
from housecall.server.rollouts.keeper import Keeper
from housecall.server.routes import (
    audit,
    description,
    fixes,
    gates,
    incidents,
    knowledge,
    memory,
    routing,
    runs,
    skills,
    stabilizing,
    webhooks,
)
from housecall.store import Store

if TYPE_CHECKING:
    from housecall.incidents.service.running import Service

BURST_SECONDS = 10  # a token may use this many seconds' requests at once
SENDING_FACTOR = 20  # alerts come in storms, and refusing one only delays it


def create_app(
    settings: Settings,
    store: Store,
    service: "Service | None" = None,
    *,
    token: str | None = None,
    clock: Clock = lambda: datetime.now(UTC),
) -> FastAPI:
    """`token` is an administrator's that is not stored. Raises ConfigError."""
    context = Context(settings, settings.section("server", ServerSettings), store, service, clock)
    app = guarded_app(context, token, _lifespan)
    app.state.intake = Intake(context)
    app.state.keeper = Keeper(context)
    for subject in (
        health,
        webhooks,
        gates,
        incidents,
        runs,
        fixes,
        stabilizing,
        skills,
        knowledge,
        memory,
        routing,
        audit,
        description,
    ):
        app.router.routes += subject.router.routes  # include_router would build each again, during the first requests
    add_console(app)
    return app


def guarded_app(context: Context, token: str | None, lifespan: Lifespan[FastAPI]) -> FastAPI:
    """With tokens, limits and meters, and no route yet. `lifespan` must close its `credentials`."""
    app = FastAPI(title="Housecall", version="1", lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    rate = context.server.requests_per_second
    app.state.context = context
    app.state.credentials = Credentials(context, token)
    app.state.rates = Allowances(rate, rate * BURST_SECONDS)
    app.state.sending_rates = Allowances(rate * SENDING_FACTOR, rate * SENDING_FACTOR * BURST_SECONDS)
    app.state.meters = Meters(context)
    app.add_middleware(Edge)
    app.add_middleware(Metered, meters=app.state.meters)
    handle_errors(app)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with closing(app.state.credentials), closing(app.state.intake), closing(app.state.keeper):
        yield
