"""Decide whether a file is a new document or one that is already stored, and keep it."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from housecall.core.documents import Added, Document, Scope
from housecall.knowledge.index import digest_of
from housecall.knowledge.reading import Parsed
from housecall.store.knowledge import Knowledge, Shelf

SAME_LINES = 0.75  # the share of a page that another checkout still has; two pages from one template share fewer


@dataclass(frozen=True)
class Arrival:
    name: str
    origin: str
    parsed: Parsed


def shelve(stored: Knowledge, arrivals: Sequence[Arrival], given: Scope, clock: datetime) -> list[Added]:
    results = []
    with stored.revising() as shelf:
        by_name = {each.name: each for each in shelf.documents}
        by_origin = {each.origin: each for each in shelf.documents if each.origin}
        for arrival in arrivals:
            old = by_origin.get(arrival.origin) or _moved(by_name.get(arrival.name), arrival, given, shelf)
            name = old.name if old else next(each for each in _names(arrival) if each not in by_name)
            new = _document(arrival, name, old, given, clock)
            detail = arrival.parsed.warning
            if old and new.model_copy(update={"updated_at": old.updated_at}) == old:
                results.append(Added(name=name, outcome="unchanged", detail=detail, document=old))
                continue
            shelf.put(new, None if old and old.digest == new.digest else arrival.parsed.sections)
            by_name[name] = new
            by_origin |= {new.origin: new} if new.origin else {}
            results.append(Added(name=name, outcome="updated" if old else "added", detail=detail, document=new))
    return results


def _moved(namesake: Document | None, arrival: Arrival, given: Scope, shelf: Shelf) -> Document | None:
    """Every repository has a docs/runbook.md called "Runbook". In doubt both are kept, since that loses nothing."""
    if namesake is None or not arrival.origin:
        return namesake
    services = {*arrival.parsed.scope.services, *given.services}
    for_others = services and namesake.services and services.isdisjoint(namesake.services)
    if namesake.title != arrival.parsed.title or for_others:
        return None
    if not Path(namesake.origin).is_file():
        return namesake
    old, new = _lines(shelf.texts(namesake)), _lines(each.text for each in arrival.parsed.sections)
    return namesake if "/" in arrival.name and len(old & new) >= SAME_LINES * len(old) else None


def _lines(texts: Iterable[str]) -> set[str]:
    return {line for text in texts for line in text.splitlines() if line.strip()}


def _names(arrival: Arrival) -> Iterator[str]:
    """Its own name, and then ever more of its path."""
    yield arrival.name
    parts = PurePosixPath(arrival.origin).parts
    for count in range(arrival.name.count("/") + 2, len(parts) + 1):
        yield str(PurePosixPath(*parts[-count:]))
    yield f"{arrival.name} ({secrets.token_hex(3)})"


def _document(arrival: Arrival, name: str, old: Document | None, given: Scope, clock: datetime) -> Document:
    earlier, own = old.given if old else Scope(), arrival.parsed.scope
    given = Scope(services=given.services or earlier.services, skills=given.skills or earlier.skills)
    return Document(
        id=old.id if old else secrets.token_hex(6),
        name=name,
        title=arrival.parsed.title,
        origin=arrival.origin,
        services=tuple(dict.fromkeys((*own.services, *given.services))),
        skills=tuple(dict.fromkeys((*own.skills, *given.skills))),
        given=given,
        passages=len(arrival.parsed.sections),
        digest=digest_of(arrival.parsed.sections),
        updated_at=clock,
    )
