"""Changes that people and pipelines have reported."""

from datetime import UTC

import sqlalchemy as sa
from pydantic import AwareDatetime

from housecall.core.records import Record, Window
from housecall.store.database import Database
from housecall.store.schema import changes
from housecall.store.values import naive, storable


class Change(Record):
    id: int = 0  # given when it is stored
    time: AwareDatetime
    service: str
    namespace: str | None = None
    kind: str
    description: str


class Changes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, change: Change) -> Change:
        """The caller has redacted it. Adding the very same change again, as a retried job does, keeps one."""
        texts = change.model_dump(exclude={"id", "time"})
        row = {name: text and storable(text) for name, text in texts.items()} | {"time": naive(change.time)}
        with self._database.writing() as connection:
            number = connection.scalar(sa.select(changes.c.number).filter_by(**row))
            if number is None:
                number = connection.scalar(changes.insert().values(row).returning(changes.c.number))
        return change.model_copy(update={"id": number})

    def recent(self, limit: int, window: Window | None = None, namespace: str | None = None) -> list[Change]:
        """Newest first. A change with no namespace belongs to all of them."""
        query = sa.select(changes).order_by(changes.c.time.desc(), changes.c.number.desc()).limit(limit)
        if window:
            query = query.where(changes.c.time.between(naive(window.start), naive(window.end)))
        if namespace:
            query = query.where(changes.c.namespace.is_(None) | (changes.c.namespace == storable(namespace)))
        with self._database.reading() as connection:
            rows = [dict(row) for row in connection.execute(query).mappings()]
        return [Change(id=row.pop("number"), time=row.pop("time").replace(tzinfo=UTC), **row) for row in rows]

    def delete(self, number: int) -> bool:
        """Whether there was such a change."""
        with self._database.writing() as connection:
            return connection.execute(changes.delete().where(changes.c.number == number)).rowcount > 0
