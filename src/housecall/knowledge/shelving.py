"""Decide whether a file is a new document or one that is already stored, and keep it."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from housecall.core.documents import Added, Document, Scope
from housecall.knowledge.index import digest_of
from housecall.knowledge.reading import Parsed
from housecall.store.knowledge import Knowledge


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
            old = by_origin.get(arrival.origin) or _moved(by_name.get(arrival.name), arrival)
            name = old.name if old else next(each for each in _names(arrival) if each not in by_name)
            new = _document(arrival, name, old, given, clock)
            if old and new.model_copy(update={"updated_at": old.updated_at}) == old:
                results.append(Added(name=name, outcome="unchanged", document=old))
                continue
            shelf.put(new, None if old and old.digest == new.digest else arrival.parsed.sections)
            by_name[name] = new
            by_origin |= {new.origin: new} if new.origin else {}
            results.append(Added(name=name, outcome="updated" if old else "added", document=new))
    return results


def _moved(namesake: Document | None, arrival: Arrival) -> Document | None:
    """Two files may share a name, as every README does. A new export or checkout of a page also shares its title."""
    if namesake is None or not arrival.origin:
        return namesake
    in_a_folder = "/" in arrival.name
    if namesake.title == arrival.parsed.title and (in_a_folder or not Path(namesake.origin).is_file()):
        return namesake
    return None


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
