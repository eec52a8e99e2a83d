"""Alerts, changes and Slack's buttons, as their senders post them."""

import logging
from datetime import timedelta
from typing import Any

from fastapi import BackgroundTasks, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from housecall.core.errors import HousecallError
from housecall.core.records import Record
from housecall.core.times import parse_time
from housecall.server.access import Needs, Sender
from housecall.server.context import Here
from housecall.server.intake import Intake
from housecall.server.routes.shapes import new_router
from housecall.server.signatures import check_grafana, check_pagerduty
from housecall.store.changes import Change, new_change
from housecall.store.origin import as_the_service

CLOCK_SKEW = timedelta(minutes=2)
REASONS_GIVEN = 5

router = new_router("webhooks")
log = logging.getLogger(__name__)


class Receipt(Record):
    stored: int  # repeats included
    skipped: int
    reasons: tuple[str, ...]  # for the first few that were skipped


class ChangeEvent(Record):
    service: str
    description: str
    kind: str = "release"
    namespace: str | None = None
    time: str | int | float | None = None  # ISO 8601 or an epoch number; by default, now


def _body(key: str, shape: dict[str, Any]) -> dict[str, Any]:
    """For OpenAPI. These bodies are read by hand, to take all that can be made of them."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": _having(key, shape)}}}}


def _having(key: str, shape: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "required": [key], "properties": {key: shape}}


_LABELS = {"type": "object", "minProperties": 1, "additionalProperties": {"type": "string"}}
_ALERTS = _body("alerts", {"type": "array", "items": _having("labels", _LABELS)})


@router.post("/webhooks/alertmanager", openapi_extra=_ALERTS)
async def receive_alertmanager(request: Request, _: Sender) -> Receipt:
    """Answers 200 only once the alerts are stored, and 503 if they should be sent again."""
    return await _receive(request, "alertmanager")


@router.post("/webhooks/grafana", openapi_extra=_ALERTS)
async def receive_grafana(request: Request, here: Here, _: Sender) -> Receipt:
    """With `server.grafana.secret` set, a signature is needed beside the token."""
    if signing := here.server.grafana:
        check_grafana(signing, request.headers, await request.body(), here.clock())
    return await _receive(request, "grafana")


@router.post("/webhooks/pagerduty", openapi_extra=_body("event", _having("event_type", {"type": "string"})))
async def receive_pagerduty(request: Request, here: Here) -> Receipt:
    """With `server.pagerduty.secret` set, the signature is the credential. Without, a token with the role ingest."""
    if signing := here.server.pagerduty:
        check_pagerduty(signing, request.headers, await request.body())
    else:
        await Needs("ingest")(request)
    return await _receive(request, "pagerduty")


@router.post("/webhooks/changes")
def receive_change(event: ChangeEvent, here: Here, _: Sender) -> Change:
    """Record a release or another change, so that it can be suspected. With a `time`, a repeat is kept once."""
    now = here.clock()
    time = now if event.time is None else parse_time(str(event.time))
    if time > now + CLOCK_SKEW:
        raise HousecallError(
            f"The time is in the future: it is {now:%H:%M} UTC now. One with no offset is read as UTC."
        )
    change = new_change(time, event.service, event.namespace, event.kind, event.description)
    with as_the_service():
        return here.store.changes.add(change)


@router.post("/webhooks/slack", include_in_schema=False)
async def receive_slack(request: Request, here: Here, later: BackgroundTasks) -> Response:
    """Slack's signature is the credential. It wants its answer in three seconds, so the work comes after."""
    from housecall.incidents.notify.slack_clicks import handle

    clicked = await run_in_threadpool(handle, here.settings, request.headers, await request.body(), here.clock())
    if clicked.later:
        later.add_task(clicked.later)
        later.add_task(here.wake)
    return Response(status_code=clicked.status) if clicked.body is None else JSONResponse(clicked.body, clicked.status)


async def _receive(request: Request, source: str) -> Receipt:
    intake: Intake = request.app.state.intake
    counted = request.app.state.meters.alerts
    batch = await intake.read(source, await request.body())
    try:
        await intake.keep(batch.deliveries)
    except (HTTPException, HousecallError):
        counted.labels(source, "shed").inc(len(batch.deliveries))
        raise
    counted.labels(source, "stored").inc(len(batch.deliveries))
    if batch.skipped:
        counted.labels(source, "unreadable").inc(len(batch.skipped))
        log.warning("%d alerts from %s could not be read. %s", len(batch.skipped), source, batch.skipped[0])
    if batch.truncated:
        counted.labels(source, "truncated").inc(min(batch.truncated, 2**31))
        log.warning("%s left alerts out of a webhook. Set its max_alerts to 0.", source.title())
    return Receipt(stored=len(batch.deliveries), skipped=len(batch.skipped), reasons=batch.skipped[:REASONS_GIVEN])
