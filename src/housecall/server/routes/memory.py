"""The runs that agents share."""

from typing import Annotated, Any

from fastapi import Query, Request
from pydantic import Field

from housecall.core.access import SPACE, Actor
from housecall.core.incidents import Page
from housecall.core.records import Record
from housecall.core.trajectories import Added, Hit, Listed, Trajectory
from housecall.server.access import Agent, Viewer, address_of
from housecall.server.context import context_of
from housecall.server.routes.shapes import Name, Paging, Words, new_router
from housecall.server.sharing import Counted, Deleted, Outcome, Overview, Search, Sharer

MOST_RUNS = 1000  # in one request

Space = Annotated[str | None, Query(pattern=f"^{SPACE}$", description="By default, the token's first.")]

router = new_router("memory")


class Runs(Record):
    runs: list[Any] = Field(
        max_length=MOST_RUNS,
        description="Each has `task`, `success`, either `steps` or `messages`, and optionally `id`. "
        "The producer is the token's name; only an administrator may give another as `producer`.",
    )


@router.get("/memory")
def get_memory(request: Request, actor: Viewer, space: Space = None) -> Overview:
    """What a space holds, its producers' standing, and the ranker in use."""
    return _sharer(request, actor).overview(space)


@router.post("/memory/search")
def search_memory(search: Search, request: Request, actor: Viewer, space: Space = None) -> Page[Hit]:
    """The next few steps of successful runs that stood in a like place, best first. They are advice."""
    hits = _sharer(request, actor).search(space, search)
    return Page[Hit](items=tuple(hits), total=len(hits))


@router.post("/memory/outcomes")
def report_outcome(outcome: Outcome, request: Request, actor: Agent, space: Space = None) -> Counted:
    """How a task ended in which hits were used."""
    return _sharer(request, actor).report(space, outcome)


@router.post("/memory/runs")
def add_trajectories(given: Runs, request: Request, actor: Agent, space: Space = None) -> Added:
    """A bad run is listed in `rejected`, by its place from 1, and the others are kept."""
    return _sharer(request, actor).add(space, given.runs)


@router.get("/memory/runs")
def list_trajectories(
    request: Request, actor: Viewer, page: Paging, space: Space = None, producer: Name | None = None, text: Words = ""
) -> Page[Listed]:
    """Newest first, without their steps."""
    with _sharer(request, actor).opened(space) as memory:
        listed, total = memory.listing(producer=producer, containing=text, limit=page.limit, offset=page.offset)
    return Page[Listed](items=tuple(listed), total=total)


@router.get("/memory/runs/{id:path}")
def get_trajectory(
    id: Name, request: Request, actor: Viewer, space: Space = None, producer: Name | None = None
) -> Trajectory:
    """`producer` is needed when several have used the id."""
    return _sharer(request, actor).get(space, id, producer)


@router.delete("/memory/runs/{id:path}")
def delete_trajectory(
    id: Name, request: Request, actor: Agent, space: Space = None, producer: Name | None = None
) -> Deleted:
    """An agent deletes its own, and a responder anyone's."""
    return _sharer(request, actor).delete(space, id, producer)


@router.delete("/memory/producers/{name:path}")
def delete_producer(name: Name, request: Request, actor: Agent, space: Space = None) -> Deleted:
    """All of a producer's runs in the space. An agent deletes its own, and a responder anyone's."""
    return _sharer(request, actor).delete(space, None, name)


def _sharer(request: Request, actor: Actor) -> Sharer:
    return Sharer(context_of(request), actor, address_of(request))
