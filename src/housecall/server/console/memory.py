"""The runs that agents share, and who made them."""

from urllib.parse import urlencode

from housecall.core.errors import HousecallError
from housecall.core.incidents import Page
from housecall.core.trajectories import Listed
from housecall.server.console.drawing import View
from housecall.server.console.paging import Paging, read_page
from housecall.server.console.routes import Done, Pages, Visit
from housecall.server.console.trajectories import fix_of
from housecall.server.sharing import MOST_HITS, Search, Sharer

router = Pages()


@router.page("/memory")
def memory_page(visit: Visit) -> View:
    sharer, words, producer = _sharer(visit), visit.asked("q"), visit.asked("producer")
    overview = sharer.overview(visit.asked("space") or None)

    def runs(limit: int, offset: int) -> Page[Listed]:
        with sharer.opened(overview.space) as memory:
            found, total = memory.listing(producer=producer or None, limit=limit, offset=offset)
        return Page[Listed](items=tuple(found), total=total)

    values: dict[str, object] = {"show": "", "words": words, "producer": producer, "overview": overview}
    if words:
        values["hits"] = sharer.search(overview.space, Search(task=words, limit=MOST_HITS))
    elif visit.asked("show") == "producers":
        paging = Paging.of(visit.asked("page"), len(overview.producers))
        values |= {"show": "producers", "listed": paging.cut(overview.producers), "paging": paging}
    else:
        values["listed"], values["paging"] = read_page(visit.asked("page"), runs)
    return View("memory.html", "memory", **values)


@router.change("/memory/forget", None, on=memory_page)
def forget(visit: Visit) -> Done:
    if not (producer := visit.asked("producer")):
        raise HousecallError("Choose the producer whose runs are to be deleted.")
    _sharer(visit).delete(visit.asked("space") or None, None, producer)
    return Done(producer, f"All runs of {producer} were deleted.", then=_listing(visit, show="producers"))


@router.page("/memory/run")
def run_page(visit: Visit) -> View:
    """An id is its producer's own text, so it is not part of the path."""
    sharer = _sharer(visit)
    space = sharer.space(visit.asked("space") or None)
    run = sharer.get(space, visit.asked("id"), visit.asked("producer") or None)
    with sharer.opened(space) as memory:
        sources = memory.sources(run.id, run.producer)
    paging = Paging.of(visit.asked("page"), len(run.steps))
    values = {"run": run, "space": space, "sources": sources, "fix": fix_of(visit, run)}
    return View("memory_run.html", "memory", paging=paging, **values)


@router.change("/memory/run/delete", None, on=run_page)
def delete(visit: Visit) -> Done:
    if not (visit.asked("id") and visit.asked("producer")):
        raise HousecallError("Choose the run to delete.")
    _sharer(visit).delete(visit.asked("space") or None, visit.asked("id"), visit.asked("producer"))
    return Done(visit.asked("id"), "The run was deleted.", then=_listing(visit))


def _sharer(visit: Visit) -> Sharer:
    return Sharer(visit.context, visit.actor, visit.address)


def _listing(visit: Visit, **query: str) -> str:
    return f"/memory?{urlencode({'space': _sharer(visit).space(visit.asked('space') or None), **query})}"
