"""Probes and metrics."""

import logging

from fastapi import HTTPException, Request, Response
from prometheus_client import generate_latest

from housecall.core.errors import StoreError
from housecall.core.records import Record
from housecall.server.access import Viewer
from housecall.server.context import Context, Here
from housecall.server.routes.shapes import new_router

router = new_router("operations", prefix="")
log = logging.getLogger(__name__)


class Health(Record):
    status: str = "ok"


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def alive() -> Health:
    """The process answers. The database is not asked: a restart would not mend it."""
    return Health()


@router.get("/readyz")
def ready(here: Here) -> Health:
    """This worker can store alerts."""
    if problems := _problems(here):
        log.error("Not ready: %s", " ".join(problems))
        raise HTTPException(503, "This worker is not ready. Its log says why.")
    return Health()


def _problems(here: Context) -> tuple[str, ...]:
    try:
        with here.store.database.reading() as connection:
            here.store.database.revision(connection)
    except StoreError as error:
        return (str(error),)
    return here.service.problems() if here.service else ()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request, _: Viewer) -> Response:
    """In Prometheus' text format."""
    text = generate_latest(request.app.state.meters.registry)
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")
