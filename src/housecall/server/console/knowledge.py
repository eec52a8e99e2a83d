"""The team's documents, and the lessons that corrections have left."""

from housecall.core.errors import HousecallError
from housecall.core.lessons import Lesson
from housecall.server.console.drawing import View
from housecall.server.console.paging import Paging
from housecall.server.console.routes import Done, Pages, Visit

HITS_SHOWN = 10

router = Pages()


@router.page("/knowledge")
def knowledge_page(visit: Visit) -> View:
    from housecall.api import knowledge

    words, show = visit.asked("q"), "lessons" if visit.asked("show") == "lessons" else ""
    hits = knowledge.search(words, limit=HITS_SHOWN, home=visit.home) if words else []
    listed = _lessons(visit) if show else knowledge.documents(home=visit.home)
    paging = Paging.of(visit.asked("page"), len(listed))
    values = {"words": words, "hits": hits, "show": show, "listed": paging.cut(listed), "paging": paging}
    return View("knowledge.html", "knowledge", **values)


def _lessons(visit: Visit) -> list[Lesson]:
    return sorted(visit.store.corrections.lessons(), key=lambda each: (each.status, -each.updated_at.timestamp()))


@router.change("/knowledge/add", "knowledge.add", on=knowledge_page)
def add(visit: Visit) -> Done:
    from housecall.api import knowledge

    services = [name for name in visit.typed("services").split(",") if name.strip()]
    added = knowledge.add_content(visit.typed("name"), visit.typed("content"), services=services, home=visit.home)
    if added.document is None:
        raise HousecallError(f"{added.name}: {added.detail}.")
    said = f"{added.name}: {added.outcome}{f'; {added.detail}' if added.detail else ''}."
    return Done(added.name, said, added.outcome, f"/knowledge/{added.document.id}")


@router.page("/knowledge/{name}")
def document_page(visit: Visit, name: str) -> View:
    from housecall.api import knowledge

    document, sections = knowledge.show(name, home=visit.home)
    paging = Paging.of(visit.asked("page"), len(sections))
    if wanted := [at for at, section in enumerate(sections) if str(section.line) == visit.asked("line")]:
        paging = paging if visit.asked("page") else Paging.holding(wanted[0], len(sections))
    return View("document.html", "knowledge", document=document, sections=paging.cut(sections), paging=paging)


@router.change("/knowledge/{name}/remove", "knowledge.remove", on=document_page)
def remove(visit: Visit, name: str) -> Done:
    from housecall.api import knowledge

    document, _ = knowledge.show(name, home=visit.home)  # `remove` alone would also take the name of a whole folder
    knowledge.remove(document.id, home=visit.home)
    return Done(document.name, f"{document.name} was removed.", then="/knowledge")
