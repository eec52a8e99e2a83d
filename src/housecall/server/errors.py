"""Turns whatever went wrong into a status, with JSON for programs and a page for people."""

import logging
import re

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from housecall.core.errors import (
    ConfigError,
    DamagedRecordError,
    HousecallError,
    ModelError,
    SourceError,
    StoreError,
    UnusableStoreError,
)
from housecall.core.offers import NoOfferError
from housecall.core.proposals import RefusedError, StaleError
from housecall.core.redaction import redact
from housecall.server.access import ForbiddenError
from housecall.server.console import error_page
from housecall.server.routes.shapes import Problem
from housecall.store.values import storable

RETRY_SECONDS = 5
DATABASE_DOWN = "The database cannot be used just now. The server's log says why."
WEBHOOKS = "/api/v1/webhooks/"
_FOR_PROGRAMS = re.compile(r"/api(/|$)|/(metrics|healthz|readyz)$")
_PASSING = (408, 429, 500)  # troubles that a later try may not meet

log = logging.getLogger(__name__)


def handle_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, HousecallError):
        app.add_exception_handler(kind, _answer)


def refusal(request: Request, status: int, message: str) -> Response:
    path, message = request.scope["path"], redact(storable(message))
    if path.startswith(WEBHOOKS) and status in _PASSING:
        status = 503  # Alertmanager tries again after a 5xx, and never after a 4xx
    request.state.problem = message
    if _FOR_PROGRAMS.match(path) or not hasattr(request.app.state, "has_console"):
        response: Response = JSONResponse(Problem(error=message).model_dump(), status)
    else:
        response = error_page(request, status, message)
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if status in (429, 503):
        response.headers["Retry-After"] = str(RETRY_SECONDS)
    return response


def status_of(error: HousecallError) -> int:
    if isinstance(error, StoreError):
        return 503 if isinstance(error, UnusableStoreError) else 404
    if isinstance(error, DamagedRecordError):
        return 500
    if isinstance(error, ForbiddenError):
        return 403
    if isinstance(error, NoOfferError):
        return 404
    if isinstance(error, RefusedError | StaleError):
        return 409
    return 503 if isinstance(error, ConfigError | SourceError | ModelError) else 400


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = refusal(request, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        # The values are left out, because one may be a secret.
        problems = (f"{'.'.join(map(str, each['loc']))[:100]}: {each['msg']}" for each in error.errors()[:5])
        return refusal(request, 400, "; ".join(problems) + ".")
    assert isinstance(error, HousecallError)
    if isinstance(error, UnusableStoreError):
        log.error("%s", error)  # it names the database, and whoever asked may be a stranger
        return refusal(request, 503, DATABASE_DOWN)
    return refusal(request, status_of(error), str(error))
