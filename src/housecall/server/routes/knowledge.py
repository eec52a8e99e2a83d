"""The team's documents."""

from typing import Annotated

from fastapi import Query, Request
from pydantic import Field

from housecall.core.documents import Added, Document, Hit
from housecall.core.incidents import Page
from housecall.core.records import Record
from housecall.server.access import Responder, Viewer, audit
from housecall.server.context import Here
from housecall.server.routes.shapes import Name, Paging, Words, new_router

MOST_HITS = 50
MOST_GLOBS = 100

router = new_router("knowledge")


class Upload(Record):
    name: Name  # such as runbooks/checkout.md; its ending says how the text is read
    text: str
    services: tuple[Name, ...] = Field(default=(), max_length=MOST_GLOBS)
    skills: tuple[Name, ...] = Field(default=(), max_length=MOST_GLOBS)


@router.get("/knowledge")
def search_knowledge(
    text: Words,
    here: Here,
    _: Viewer,
    service: Name | None = None,
    limit: Annotated[int, Query(ge=1, le=MOST_HITS)] = 5,
) -> Page[Hit]:
    """The passages that bear on the text, best first."""
    from housecall.api import knowledge

    hits = knowledge.search(text, services=[service] if service else [], limit=limit, home=here.home)
    return Page[Hit](items=tuple(hits), total=len(hits))


@router.get("/documents")
def list_documents(here: Here, _: Viewer, page: Paging) -> Page[Document]:
    return page.of(here.store.knowledge.documents())


@router.post("/documents")
def add_document(upload: Upload, request: Request, here: Here, _: Responder) -> Added:
    """It takes the place of a document with the same name."""
    from housecall.api import knowledge

    added = knowledge.add_content(
        upload.name, upload.text, services=upload.services, skills=upload.skills, home=here.home
    )
    audit(request, "knowledge.add", added.name, added.outcome)
    return added


@router.delete("/documents/{id}")
def remove_document(id: Name, request: Request, here: Here, _: Responder) -> Document:
    from housecall.api import knowledge

    document, _sections = here.store.knowledge.get(id)  # by itself, `remove` would also take a whole folder
    knowledge.remove(document.id, home=here.home)
    audit(request, "knowledge.remove", document.name)
    return document
