"""Documents and their passages."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from housecall.core.documents import Document, Section
from housecall.core.errors import StoreError
from housecall.store.database import Database
from housecall.store.schema.knowledge import documents, passage_vectors, passages
from housecall.store.values import record_of, storable

IDS_AT_ONCE = 500  # well under either database's limit on parameters
_SECTION = (passages.c.heading, passages.c.line, passages.c.text)


class Shelf:
    """The documents, under the write lock."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self.documents = _documents(connection)

    def texts(self, document: Document) -> list[str]:
        """Of its passages."""
        return list(self._connection.scalars(sa.select(passages.c.text).where(passages.c.document_id == document.id)))

    def put(self, document: Document, sections: Sequence[Section] | None) -> None:
        """Add or replace one. With no `sections`, its passages stay. The caller has redacted both."""
        run = self._connection.execute
        row = {"name": storable(document.name), "record": json.dumps(document.model_dump(mode="json"))}
        if sections is None:
            run(documents.update().where(documents.c.id == document.id), row)
            return
        run(documents.delete().where(documents.c.id == document.id))
        run(documents.insert(), {"id": document.id, **row})
        rows = [
            {"document_id": document.id, "position": place, "line": each.line}
            | {"heading": storable(each.heading), "text": storable(each.text)}
            for place, each in enumerate(sections)
        ]
        run(passages.insert(), rows)


class Knowledge:
    """Wherever a document is asked for, its name, its id or a unique start of its id will do."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def documents(self) -> list[Document]:
        with self._database.reading() as connection:
            return _documents(connection)

    def is_empty(self) -> bool:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(documents.c.id).limit(1)) is None

    @contextmanager
    def revising(self) -> Iterator[Shelf]:
        with self._database.writing() as connection:
            yield Shelf(connection)

    def get(self, name: str) -> tuple[Document, list[Section]]:
        found = _resolve(self.documents(), name)
        if len(found) > 1:
            raise StoreError(f"{name} is a folder of {len(found)} documents. Name one, such as {found[0].name}.")
        return found[0], self.sections([found[0].id]).get(found[0].id, [])

    def sections(self, ids: Sequence[str]) -> dict[str, list[Section]]:
        found: dict[str, list[Section]] = {}
        query = sa.select(passages.c.document_id, *_SECTION).order_by(passages.c.document_id, passages.c.position)
        with self._database.reading() as connection:
            for start in range(0, len(ids), IDS_AT_ONCE):
                chosen = query.where(passages.c.document_id.in_(ids[start : start + IDS_AT_ONCE]))
                for document, heading, line, text in connection.execute(chosen):
                    found.setdefault(document, []).append(Section(heading=heading, line=line, text=text))
        return found

    def section(self, document: str, position: int) -> Section | None:
        query = sa.select(*_SECTION).where(passages.c.document_id == document, passages.c.position == position)
        with self._database.reading() as connection:
            row = connection.execute(query).mappings().first()
        return Section(**row) if row else None

    def remove(self, names: Sequence[str]) -> list[Document]:
        """A folder's name stands for all that is in it. If one name is not found, nothing is removed."""
        with self._database.writing() as connection:
            known = _documents(connection)
            chosen = {each.id: each for name in names for each in _resolve(known, name)}
            if chosen:
                gone = [{"gone": each} for each in chosen]
                connection.execute(documents.delete().where(documents.c.id == sa.bindparam("gone")), gone)
        return list(chosen.values())

    def embedded(self, embedder: str) -> set[str]:
        query = sa.select(passage_vectors.c.document_id).where(passage_vectors.c.embedder == embedder)
        with self._database.reading() as connection:
            return set(connection.scalars(query))

    def vectors(self, embedder: str) -> dict[str, bytes]:
        """By the digest of the passages that they were made from."""
        query = sa.select(passage_vectors.c.digest, passage_vectors.c.vectors)
        with self._database.reading() as connection:
            return {
                row.digest: row.vectors
                for row in connection.execute(query.where(passage_vectors.c.embedder == embedder))
            }

    def put_vectors(self, document: Document, embedder: str, vectors: bytes) -> None:
        """Nothing is kept if the document has changed or gone in the meantime."""
        own = (passage_vectors.c.document_id == document.id) & (passage_vectors.c.embedder == embedder)
        with self._database.writing() as connection:
            if [each.digest for each in _documents(connection, documents.c.id == document.id)] == [document.digest]:
                connection.execute(passage_vectors.delete().where(own))
                row = {"document_id": document.id, "embedder": embedder, "digest": document.digest}
                connection.execute(passage_vectors.insert(), {**row, "vectors": vectors})


def _documents(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Document]:
    rows = connection.execute(sa.select(documents.c.name, documents.c.record).where(*conditions))
    found = [record_of(Document, record, f"Document {name}") for name, record in rows]
    return sorted(found, key=lambda each: each.name)


def _resolve(known: Sequence[Document], name: str) -> list[Document]:
    name = storable(name).strip().removeprefix("./").rstrip("/")
    if not name:
        raise StoreError("Give a document's name or id. `housecall knowledge list` shows them.")
    whole = [each for each in known if name in (each.name, each.id, each.origin)]
    if found := whole or [each for each in known if each.name.startswith(f"{name}/")]:
        return found
    found = [each for each in known if each.id.startswith(name) or each.name.endswith(f"/{name}")]
    if len(found) > 1:
        raise StoreError(f"{len(found)} documents fit '{name}', among them {found[0].name} and {found[1].name}.")
    if not found:
        raise StoreError(f"There is no document '{name}'. `housecall knowledge list` shows them.")
    return found
